//! The machine code of each kernel's early-start variant touches no memory before its wait.
//!
//! This needs `nvdisasm` on `PATH`, as from NVIDIA's `nvidia-cuda-nvdisasm` wheel.

#[allow(dead_code, reason = "one trigger is enough")]
#[path = "../../../runtime/src/variant/ptx.rs"]
mod ptx;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use kernelbind_manifest::{FOLDER, Manifest};

use crate::ptx::{Outline, Trigger};

/// What `griddepcontrol.wait` becomes.
const WAIT: &str = "ACQBULK";

/// The opcodes that may come before it. They read parameters and special registers, compute in registers,
/// note where a warp will reconverge (`BSSY`), or let later kernels start (`PREEXIT`). A list of those
/// that may not could miss one.
const HARMLESS: &str = "\
    BSSY CS2R F2F F2FP F2I FADD FFMA FMUL FSEL FSETP HADD2 HFMA2 I2F I2FP IABS IADD3 \
    IMAD ISETP LDC LEA LOP3 MOV MUFU NOP P2R PLOP3 PREEXIT PRMT R2UR S2R S2UR SEL \
    SGXT SHF UIADD3 UIMAD UISETP ULDC ULEA ULOP3 UMOV UPLOP3 UPRMT USEL USHF VIADD VIADDMNMX VIMNMX";

fn output(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Assembles `ptx` for an H100, and returns its machine code as text.
fn listing(ptx: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (source, cubin) = (folder.path().join("k.ptx"), folder.path().join("k.cubin"));
    fs::write(&source, ptx).unwrap();
    let ptxas = kernelbind_build::find_nvcc()
        .unwrap()
        .with_file_name("ptxas");
    output(
        Command::new(ptxas)
            .arg("-arch=sm_90")
            .arg(source)
            .arg("-o")
            .arg(&cubin),
    );
    output(
        Command::new("nvdisasm")
            .args(["--print-code", "--no-dataflow"])
            .arg(cubin),
    )
}

/// Says what is wrong with the code of `entry`.
fn flaw(listing: &str, entry: &str) -> Option<String> {
    // A line is an offset in a comment, perhaps a guard, and then the opcode.
    fn opcode(line: &str) -> Option<&str> {
        let (_, instruction) = line.trim().strip_prefix("/*")?.split_once("*/")?;
        instruction
            .split_whitespace()
            .find(|word| !word.starts_with('@'))
    }
    let (_, rest) = listing.split_once(&format!("\n.text.{entry}:")).unwrap();
    // The functions that it calls are in its section.
    let code = rest.split("\n.text.").next().unwrap();
    let mut opcodes = code.lines().filter_map(opcode);
    if let Some(load) = opcodes.find(|opcode| opcode.contains(".CONSTANT")) {
        return Some(format!("has the non-coherent load {load}"));
    }
    let mut opcodes = code.lines().filter_map(opcode);
    let harmless = Vec::from_iter(HARMLESS.split_whitespace());
    let first = opcodes.find(|opcode| !harmless.contains(&opcode.split('.').next().unwrap()));
    (first != Some(WAIT)).then(|| format!("has {first:?} before any wait"))
}

/// Splits a variant before its kernel, unless a function follows the kernel.
fn split_off_kernel(variant: &str) -> (&str, &str) {
    let name = variant.find(".entry ").unwrap();
    if variant[name..].contains(".func ") {
        return (variant, "");
    }
    variant.split_at(variant[..name].rfind('\n').unwrap())
}

#[test]
fn every_variant_waits_before_its_first_access_or_branch() {
    let out_dir = Path::new(env!("OUT_DIR"));
    let (mut checked, mut without, mut flaws) = (0, Vec::new(), Vec::new());
    for module in Manifest::read(out_dir).unwrap().modules {
        if module.source.starts_with("awkward") {
            continue;
        }
        let text = fs::read_to_string(out_dir.join(FOLDER).join(&module.images[0].file)).unwrap();
        let outline = Outline::new(&text);
        // nvdisasm is slow to start, so variants that differ only in their kernels are assembled together.
        let mut by_surroundings = BTreeMap::<String, (String, Vec<&str>)>::new();
        for entry in text
            .split(".entry ")
            .skip(1)
            .map(|rest| rest.split_once('(').unwrap().0)
        {
            let Some(variant) = outline.variant(entry, Trigger::AtStart) else {
                without.push(entry.to_owned());
                continue;
            };
            let (surroundings, kernel) = split_off_kernel(&variant);
            let (kernels, entries) = by_surroundings.entry(surroundings.into()).or_default();
            *kernels += kernel;
            entries.push(entry);
        }
        for (surroundings, (kernels, entries)) in by_surroundings {
            let listing = listing(&(surroundings + &kernels));
            for entry in entries {
                checked += 1;
                flaws.extend(flaw(&listing, entry).map(|flaw| format!("{entry} {flaw}")));
            }
        }
    }
    println!(
        "{checked} variants; {} kernels have none: {without:?}",
        without.len()
    );
    assert!(flaws.is_empty(), "{flaws:#?}");
    assert!(checked > 9 * without.len());
}

#[test]
fn the_check_finds_a_missing_wait_and_a_non_coherent_load() {
    let text = ".version 8.0\n.target sm_90\n.address_size 64
        .visible .entry k(.param .u64 p) {
            .reg .u64 %a; .reg .u32 %r;
            ld.param.u64 %a, [p]; ld.global.nc.u32 %r, [%a]; st.global.u32 [%a+4], %r;
        }";
    let variant = Outline::new(text).variant("k", Trigger::AtStart).unwrap();
    assert_eq!(flaw(&listing(&variant), "k"), None);
    let without_wait = variant.replace("griddepcontrol.wait;", "");
    assert!(
        flaw(&listing(&without_wait), "k")
            .unwrap()
            .contains("before any wait")
    );
    let non_coherent = variant.replace("ld.global", "ld.global.nc");
    assert!(
        flaw(&listing(&non_coherent), "k")
            .unwrap()
            .contains("non-coherent")
    );
}
