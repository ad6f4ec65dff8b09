//! Compares every form of every instruction with what a GPU computed, as recorded in `gpu.txt`.
//!
//! If `KERNELBIND_GPU_RESULTS` names the file of full results that `examples/record.rs` can write, a failure also
//! shows the operands at which the two differ.

mod bounds;
mod cases;
#[path = "../support/mod.rs"]
mod support;

use cases::{BLOCK, Case, HEADER, THREADS};
use kernelbind_sim_ptx::Module;
use support::{Heap, assert_none_differ, records, shape};

fn words(bytes: &[u8]) -> Vec<u64> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| u64::from_le_bytes(bytes))
        .collect()
}

fn run(case: &Case) -> Result<Vec<u64>, String> {
    let module = Module::parse(&(HEADER.to_owned() + &case.entry("case")))
        .map_err(|error| error.to_string())?;
    let mut heap = Heap::default();
    let operands = heap.bytes(
        case.operands()
            .into_iter()
            .flatten()
            .flat_map(u64::to_le_bytes)
            .collect(),
    );
    let results = heap.zeros(THREADS * 2);
    let shape = shape((THREADS / BLOCK) as u32, BLOCK as u32);
    heap.run(&module, "case", shape, &[operands, results])
        .map_err(|fault| format!("{fault:?}"))?;
    Ok(words(heap.read(results)))
}

/// Describes the first few of some threads, each given with the GPU's result.
fn describe(case: &Case, results: &[u64], wrong: impl Iterator<Item = (usize, u64)>) -> String {
    let operands = case.operands();
    let lines = wrong.take(4).map(|(thread, gpu)| {
        let operands = &operands[thread][..case.types.len() - 1];
        format!(
            "\n    {operands:x?} gives {:x}, and {gpu:x} on the GPU",
            results[thread]
        )
    });
    lines.collect()
}

/// Checks the cases of one kind. `compare` takes a case's number, the case, its results and its record.
fn check(approximate: bool, compare: impl Fn(usize, &Case, &[u64], &str) -> Result<(), String>) {
    let cases = cases::all();
    let records = records(include_str!("gpu.txt"), cases.iter().map(|case| &case.name));
    let chosen = cases
        .iter()
        .enumerate()
        .filter(|(_, case)| case.is_approximate() == approximate);
    let failures = chosen.filter_map(|(number, case)| {
        let outcome =
            run(case).and_then(|results| compare(number, case, &results, records[number]));
        outcome.err().map(|error| format!("{}: {error}", case.name))
    });
    assert_none_differ(&Vec::from_iter(failures));
}

#[test]
fn exact_instructions_give_the_gpus_bits() {
    let full =
        std::env::var_os("KERNELBIND_GPU_RESULTS").map(|path| words(&std::fs::read(path).unwrap()));
    check(false, |number, case, results, digest| {
        if case.summary(results) == digest {
            return Ok(());
        }
        let Some(full) = &full else {
            return Err("the digests differ".into());
        };
        let gpu = full[number * THREADS..][..THREADS]
            .iter()
            .copied()
            .enumerate();
        Err(describe(
            case,
            results,
            gpu.filter(|&(thread, gpu)| results[thread] != gpu),
        ))
    });
}

#[test]
fn approximate_instructions_are_within_their_stated_error_of_the_gpu() {
    check(true, |_, case, results, values| {
        let operands = case.operands();
        let values: Vec<_> = values
            .split(' ')
            .map(|value| u64::from_str_radix(value, 16).unwrap())
            .collect();
        assert_eq!(values.len(), cases::sample().count());
        let gpu = cases::sample().zip(values);
        let wrong = gpu.filter(|&(thread, gpu)| {
            !bounds::agree(case, operands[thread][0], results[thread], gpu)
        });
        Some(describe(case, results, wrong))
            .filter(|text| !text.is_empty())
            .map_or(Ok(()), Err)
    });
}
