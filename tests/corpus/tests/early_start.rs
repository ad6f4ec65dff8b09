//! The machine code of each kernel's early-start variant touches no memory before its wait.
//!
//! This needs `nvdisasm` on `PATH`, as from NVIDIA's `nvidia-cuda-nvdisasm` wheel.

#[allow(dead_code, reason = "one trigger is enough")]
#[path = "../../../runtime/src/variant/ptx.rs"]
mod ptx;

use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::{fs, thread};

use kernelbind_manifest::{FOLDER, Manifest};

use crate::ptx::{Outline, Trigger};

/// What `griddepcontrol.wait` becomes.
const WAIT: &str = "ACQBULK";

/// The opcodes that may come before it. They read parameters and special registers, do arithmetic, or
/// let later kernels start (`PREEXIT`). A list of those that may not could miss one.
const HARMLESS: [&str; 16] = [
    "CS2R", "HFMA2", "IADD3", "IMAD", "ISETP", "LDC", "LOP3", "MOV", "NOP", "PREEXIT", "S2R",
    "S2UR", "UIADD3", "ULDC", "UMOV", "VIADD",
];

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

/// Assembles `ptx` for an H100, and says what is wrong with the code of `entry`.
fn flaw(ptx: &str, entry: &str) -> Option<String> {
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
    let listing = output(
        Command::new("nvdisasm")
            .args(["--print-code", "--no-dataflow"])
            .arg(cubin),
    );

    // A line is an offset in a comment, perhaps a guard, and then the opcode.
    fn opcode(line: &str) -> Option<&str> {
        let (_, instruction) = line.trim().strip_prefix("/*")?.split_once("*/")?;
        instruction
            .split_whitespace()
            .find(|word| !word.starts_with('@'))
    }
    let mut opcodes = listing.lines().filter_map(opcode);
    if let Some(load) = opcodes.find(|opcode| opcode.contains(".CONSTANT")) {
        return Some(format!("has the non-coherent load {load}"));
    }
    let (_, code) = listing.split_once(&format!(".text.{entry}:")).unwrap();
    let mut opcodes = code.lines().filter_map(opcode);
    let first = opcodes.find(|opcode| !HARMLESS.contains(&opcode.split('.').next().unwrap()));
    (first != Some(WAIT)).then(|| format!("has {first:?} before any wait"))
}

#[test]
fn every_variant_waits_before_its_first_access_or_branch() {
    let out_dir = Path::new(env!("OUT_DIR"));
    let (mut variants, mut without) = (Vec::new(), Vec::new());
    for module in Manifest::read(out_dir).unwrap().modules {
        if module.source.starts_with("awkward") {
            continue;
        }
        let text = fs::read_to_string(out_dir.join(FOLDER).join(&module.images[0].file)).unwrap();
        let outline = Outline::new(&text);
        for entry in text
            .split(".entry ")
            .skip(1)
            .map(|rest| rest.split_once('(').unwrap().0)
        {
            match outline.variant(entry, Trigger::AtStart) {
                Some(variant) => variants.push((entry.to_owned(), variant)),
                None => without.push(entry.to_owned()),
            }
        }
    }
    let checked = variants.len();

    // Each takes half a second, so all cores share them.
    let (left, flaws) = (Mutex::new(variants), Mutex::new(Vec::new()));
    let take_one = || left.lock().unwrap().pop();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while let Some((entry, variant)) = take_one() {
                    if let Some(flaw) = flaw(&variant, &entry) {
                        flaws.lock().unwrap().push(format!("{entry} {flaw}"));
                    }
                }
            });
        }
    });
    let flaws = flaws.into_inner().unwrap();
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
    assert_eq!(flaw(&variant, "k"), None);
    let without_wait = variant.replace("griddepcontrol.wait;", "");
    assert!(
        flaw(&without_wait, "k")
            .unwrap()
            .contains("before any wait")
    );
    let non_coherent = variant.replace("ld.global", "ld.global.nc");
    assert!(flaw(&non_coherent, "k").unwrap().contains("non-coherent"));
}
