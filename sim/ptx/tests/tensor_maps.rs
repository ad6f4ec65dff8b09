//! Copies through tensor maps: when they land, and what stops them.

mod support;

use kernelbind_sim_ptx::{Dimension, FaultKind, Module, TensorMap};
use support::{Heap, Outside, shape};

const LOAD: &str = "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes";
const WAIT: &str = "again: mbarrier.try_wait.parity.shared.b64 p, [barrier], 0; @!p bra again;";

/// Runs `body` in one thread, with `map` describing the first six of the words from 1 to 12 in tiles of four.
/// Returns the tile's words as they are at the end.
fn run(body: &str) -> Result<Vec<u32>, FaultKind<Outside>> {
    let text = format!(
        ".version 8.0 .target sm_90 .address_size 64
        .entry k(.param .u64 first, .param .u64 second) {{
            .reg .b32 r<4>; .reg .b64 map, out; .reg .pred p;
            .shared .align 128 .b8 tile[16]; .shared .align 8 .b8 barrier[8];
            ld.param.u64 map, [first]; ld.param.u64 out, [second];
            st.shared.v4.u32 [tile], {{9, 9, 9, 9}};
            mbarrier.init.shared.b64 [barrier], 1;
            mbarrier.arrive.expect_tx.shared.b64 _, [barrier], 16;
            {body}
            ld.shared.v4.u32 {{r0, r1, r2, r3}}, [tile]; st.global.v4.u32 [out], {{r0, r1, r2, r3}};
        }}"
    );
    let mut heap = Heap::default();
    let map = TensorMap::new(heap.words(1..=12), 0, vec![Dimension::new(6, 4, 4)]);
    let map = heap.words(
        map.encode()
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word)),
    );
    let out = heap.zeros(4);
    let outcome = heap.run(
        &Module::parse(&text).unwrap(),
        "k",
        shape(1, 1),
        &[map, out],
    );
    outcome
        .map(|_| heap.read_words(out))
        .map_err(|fault| fault.kind)
}

#[test]
fn a_load_lands_only_when_its_barrier_is_waited_on() {
    let load = format!("{LOAD} [tile], [map, {{4}}], [barrier];");
    assert_eq!(run(&load), Ok(vec![9; 4]));
    assert_eq!(run(&(load + WAIT)), Ok(vec![5, 6, 0, 0]));
}

#[test]
fn a_store_is_clipped_only_at_a_multiple_of_sixteen_bytes() {
    let stored_at = |word: usize| {
        run(&format!(
            "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [map, {{{word}}}], [tile];
            ld.global.u64 map, [map]; ld.global.v4.u32 {{r0, r1, r2, r3}}, [map+{}];
            st.shared.v4.u32 [tile], {{r0, r1, r2, r3}};",
            4 * word
        ))
    };
    assert_eq!(stored_at(4), Ok(vec![9; 4]));
    assert_eq!(stored_at(8), Ok(vec![9, 10, 11, 12]));
}

#[test]
fn a_copy_that_a_gpu_would_fault_on_says_why() {
    let cases = [
        (
            format!("{LOAD} [tile], [map, {{0}}], [tile];"),
            "no `mbarrier.init`",
        ),
        (
            format!("{LOAD} [tile+16], [map, {{0}}], [barrier];"),
            "Misaligned",
        ),
        (
            format!("{LOAD} [tile+128], [map, {{0}}], [barrier];"),
            "OutOfBounds",
        ),
        (
            format!("{LOAD} [tile], [map, {{1}}], [barrier];"),
            "multiple of 16 bytes",
        ),
        (
            format!("st.global.u32 [map+8], 0; {LOAD} [tile], [map, {{0}}], [barrier];"),
            "not a tensor map",
        ),
        (
            format!(
                "{} [tile], [map, {{0, 0}}], [barrier];",
                LOAD.replace("1d", "2d")
            ),
            "a copy in 2 dimensions uses a tensor map with 1",
        ),
    ];
    for (body, expected) in cases {
        let fault = format!("{:?}", run(&body).unwrap_err());
        assert!(fault.contains(expected), "{fault}");
    }
}
