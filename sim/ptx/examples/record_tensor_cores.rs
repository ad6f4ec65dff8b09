//! Runs the tensor cores' cases on a GPU of compute capability 9.0, and prints `tests/tensor_cores/gpu.txt`.
//!
//! Given a path, it also writes every result there, for the test to name the results that differ.

#[path = "../tests/tensor_cores/cases/mod.rs"]
mod cases;
mod gpu;

use cases::{BYTES, HEADER, digest};
use gpu::{Gpu, Result};

fn main() -> Result<()> {
    let gpu = Gpu::open()?;
    println!(
        "# Written by examples/record_tensor_cores.rs on {}.",
        gpu.description
    );
    let cases = cases::all();
    let mut ptx = HEADER.to_owned();
    for (index, case) in cases.iter().enumerate() {
        ptx += &case.entry(&format!("k{index}"));
    }
    let module = gpu.load(ptx)?;
    let mut raw = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        let blocks = case.blocks();
        let results = gpu
            .run(
                module,
                &format!("k{index}"),
                [blocks, 32],
                &case.operands(),
                blocks * BYTES,
            )
            .map_err(|error| format!("{}: {error}", case.name))?;
        println!("{}\t{}", case.name, digest(&results));
        raw.extend(results);
    }
    if let Some(path) = std::env::args_os().nth(1) {
        std::fs::write(path, raw)?;
    }
    Ok(())
}
