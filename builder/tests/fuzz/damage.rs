//! Any text gives an answer of the right form, since inline assembly can put any text in PTX.

use std::fs;
use std::process::Command;

use kernelbind_build::find_nvcc;
use rand::Rng;
use rand::seq::IndexedRandom;

use crate::driver;
use crate::ptx::{Program, Writers, without_lines};

const WORDS: &str = "{ } [ ] ( ) , ; : :: @ ! - + = < > | \" // /* */ . é \u{10ffff} 0 1 8 255 0x 0xfff \
    9223372036854775807 18446744073709551615 18446744073709551616 %rd1 %rd2 %SP %r1.x param0 retval0 _ \
    .entry .func .extern .global .const .shared .local .param .reg .align .v4 .v255 .b8 .b64 .b128 .b255x2 \
    .loc .file .pragma .attribute .callprototype .section inlined_at \
    ld st mov add sub mad and or bfi selp shfl cvt cvta call atom cp.async tex alloca count dynamic";

fn compiled(flag: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("sample.ptx");
    let mut nvcc = Command::new(find_nvcc().unwrap());
    nvcc.args(["-ptx", "-arch=sm_80", flag, "tests/fuzz/sample.cu", "-o"]);
    assert!(nvcc.arg(&file).status().unwrap().success());
    let mut text = fs::read_to_string(file).unwrap();
    // Most of a debug build is tables, where damage would be wasted.
    if let Some(start) = text.find(".debug_") {
        text.truncate(text.len().min(start + 500));
    }
    text.into()
}

#[test]
fn damaged_ptx_gets_an_answer_for_every_parameter() {
    let originals = ["-lineinfo", "-G"].map(compiled);
    let words: Vec<&str> = WORDS.split(' ').chain(["\n", " ", "\0"]).collect();
    let mut with_kernels = 0;
    let count = driver::run(500, |rng| {
        let original = originals.choose(rng).unwrap();
        let bytes = driver::damage(rng, original, &words);
        let text = String::from_utf8_lossy(&bytes);
        let writers = [Writers::Nobody, Writers::Kernels, Writers::HostAndKernels];
        let (pointers, writers) = (rng.random::<u8>(), *writers.choose(rng).unwrap());

        let program = Program::parse(&text);
        let analysis = program.analyse(
            |_, param| match pointers >> (param % 8) & 3 {
                0 => vec![],
                1 => vec![0, 8, 20],
                _ => vec![0],
            },
            |_| writers,
        );
        let counts = analysis.kernels.iter().map(|kernel| kernel.params.len());
        assert!(counts.eq(program.kernels().map(|(_, count)| count)));
        for used in analysis.kernels.iter().flat_map(|kernel| &kernel.variables) {
            assert!(used.variable < analysis.variables.len());
        }
        assert!(without_lines(&text).len() <= text.len());
        with_kernels += u64::from(!analysis.kernels.is_empty());
    });
    assert!(with_kernels > count / 2, "{with_kernels} of {count}");
}
