//! Runs the conformance cases on a GPU of compute capability 9.0 or later, and prints `tests/conformance/gpu.txt`.
//!
//! Given a path, it also writes every result there, for the test to name the operands at which it differs.

#[path = "../tests/conformance/cases/mod.rs"]
mod cases;
mod gpu;

use cases::{BLOCK, HEADER, THREADS};
use gpu::{Gpu, Result};

fn main() -> Result<()> {
    let gpu = Gpu::open()?;
    println!("# Written by examples/record.rs on {}.", gpu.description);
    let mut raw = Vec::new();
    for cases in cases::all().chunks(100) {
        let mut ptx = HEADER.to_owned();
        for (index, case) in cases.iter().enumerate() {
            ptx += &case.entry(&format!("k{index}"));
        }
        let module = gpu.load(ptx)?;
        for (index, case) in cases.iter().enumerate() {
            let operands = case.operands().into_iter().flatten();
            let operands: Vec<u8> = operands.flat_map(u64::to_le_bytes).collect();
            let shape = [THREADS / BLOCK, BLOCK];
            let bytes = gpu
                .run(module, &format!("k{index}"), shape, &operands, THREADS * 8)
                .map_err(|error| format!("{}: {error}", case.name))?;
            let results = bytes.as_chunks().0.iter();
            let results: Vec<u64> = results.map(|&word| u64::from_le_bytes(word)).collect();
            println!("{}\t{}", case.name, case.summary(&results));
            raw.extend(bytes);
        }
    }
    if let Some(path) = std::env::args_os().nth(1) {
        std::fs::write(path, raw)?;
    }
    Ok(())
}
