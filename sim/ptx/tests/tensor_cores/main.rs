//! Compares every form of the tensor cores' instructions with what a GPU computed, as recorded in `gpu.txt`.
//!
//! If `KERNELBIND_GPU_RESULTS` names the file of full results that `examples/record_tensor_cores.rs` can write, a
//! failure also shows the first results that differ.

mod cases;
mod misuse;
#[path = "../support/mod.rs"]
mod support;

use cases::{BYTES, Case, HEADER, digest};
use kernelbind_sim_ptx::Module;
use support::{Heap, assert_none_differ, records, shape};

fn run(case: &Case) -> Vec<u8> {
    let module = Module::parse(&(HEADER.to_owned() + &case.entry("case"))).unwrap();
    let mut heap = Heap::default();
    let operands = heap.bytes(case.operands());
    let results = heap.bytes(vec![0; case.blocks() * BYTES]);
    let outcome = heap.run(
        &module,
        "case",
        shape(case.blocks() as u32, 32),
        &[operands, results],
    );
    outcome.unwrap_or_else(|fault| panic!("{}: {fault:?}", case.name));
    heap.read(results).to_vec()
}

/// Describes the first word that differs in each of the first few blocks that have one.
fn describe(results: &[u8], gpu: &[u8]) -> String {
    let blocks = results.chunks(BYTES).zip(gpu.chunks(BYTES)).enumerate();
    let lines = blocks.filter_map(|(block, (ours, gpu))| {
        let word = ours.iter().zip(gpu).position(|(ours, gpu)| ours != gpu)? / 4;
        let [ours, gpu] = [ours, gpu].map(|bytes| u32::from_le_bytes(bytes.as_chunks().0[word]));
        Some(format!(
            "\n    word {word} of block {block} is {ours:08x}, and {gpu:08x} on the GPU"
        ))
    });
    lines.take(6).collect()
}

#[test]
fn every_form_gives_the_gpus_bits() {
    let cases = cases::all();
    let records = records(include_str!("gpu.txt"), cases.iter().map(|case| &case.name));
    let full = std::env::var_os("KERNELBIND_GPU_RESULTS").map(|path| std::fs::read(path).unwrap());
    let mut start = 0;
    let mut failures = Vec::new();
    for (case, recorded) in cases.iter().zip(records) {
        let results = run(case);
        if digest(&results) != recorded {
            let details = full.as_ref().map(|full| describe(&results, &full[start..]));
            failures.push(case.name.clone() + &details.unwrap_or_default());
        }
        start += results.len();
    }
    assert_none_differ(&failures);
}
