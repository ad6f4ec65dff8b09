//! What a kernel may and may not do around the tensor cores' instructions, and the forms that are not interpreted.

use kernelbind_sim_ptx::{FaultKind, Module, Space};

use crate::cases::HEADER;
use crate::support::{Heap, Outside, shape};

const WORDS: usize = 128;
const TRANSPOSE: &str = "movmatrix.sync.aligned.m8n8.trans.b16 r0, i;";
const LOAD_ROWS: &str = "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r0}, [r1];";
const LOAD_TILE: &str = "wmma.load.c.sync.aligned.row.m16n16k16.f16 {r0, r1, r2, r3}";

/// Runs a body in which `i` is the thread and `base` points to `WORDS` words, and gives each thread's `r0`.
fn run(threads: u32, body: &str) -> Result<Vec<u32>, FaultKind<Outside>> {
    let text = format!(
        "{HEADER} .entry k(.param .u64 out) {{
        .reg .b32 i, r<4>; .reg .b64 base, at; .reg .pred p;
        .shared .align 16 .b8 tile[128]; .local .align 16 .b8 stack[512];
        mov.u32 i, %tid.x; ld.param.u64 base, [out];
        {body}
        mad.wide.u32 at, i, 4, base; st.global.u32 [at], r0;
        }}"
    );
    let mut heap = Heap::default();
    let out = heap.zeros(WORDS);
    let outcome = heap.run(
        &Module::parse(&text).unwrap(),
        "k",
        shape(1, threads),
        &[out],
    );
    outcome.map_err(|fault| fault.kind)?;
    Ok(heap.read_words(out)[..threads as usize].to_vec())
}

#[track_caller]
fn assert_invalid(threads: u32, body: &str, expected: &str) {
    let fault = run(threads, body).unwrap_err();
    assert!(
        matches!(&fault, FaultKind::Invalid(text) if text.contains(expected)),
        "{fault:?}"
    );
}

#[test]
fn lanes_that_arrive_apart_wait_for_each_other() {
    // The odd lanes come by way of a later block, so the even ones reach the instruction first.
    let apart = format!(
        "and.b32 r1, i, 1; setp.ne.u32 p, r1, 0; @p bra detour;
        join: {TRANSPOSE} bra end;
        detour: bra join;
        end:"
    );
    assert_eq!(run(32, &apart).unwrap(), run(32, TRANSPOSE).unwrap());
}

#[test]
fn a_warp_that_is_not_whole_is_a_fault() {
    assert_invalid(48, TRANSPOSE, "only lanes 0x0000ffff");
    let some = "setp.lt.u32 p, i, 8;";
    assert_invalid(
        32,
        &format!("{some} @p exit; {TRANSPOSE}"),
        "only lanes 0xffffff00",
    );
    assert_invalid(
        32,
        &format!("{some} @p {TRANSPOSE}"),
        "only lanes 0x000000ff",
    );
    let in_two_places = format!("{some} @p {TRANSPOSE} @!p {TRANSPOSE}");
    assert_invalid(32, &in_two_places, "all 32 lanes");
}

#[test]
fn a_whole_warp_may_skip_an_instruction() {
    let results = run(
        64,
        &format!("mov.u32 r0, 7; setp.lt.u32 p, i, 32; @p {TRANSPOSE}"),
    )
    .unwrap();
    assert_eq!(results[..32], run(32, TRANSPOSE).unwrap());
    assert_eq!(results[32..], [7; 32]);
}

#[test]
fn ldmatrix_checks_the_rows_that_it_reads_and_no_others() {
    // Only the first eight lanes point into the tile.
    let from = |start: u32| run(32, &format!("mad.lo.u32 r1, i, 16, {start}; {LOAD_ROWS}"));
    assert_eq!(from(0), Ok(vec![0xcdcd_cdcd; 32]));
    let (space, size) = (Space::Shared, 16);
    assert_eq!(
        from(8),
        Err(FaultKind::Misaligned {
            space,
            address: 8,
            size
        })
    );
    assert_eq!(
        from(16),
        Err(FaultKind::OutOfBounds {
            space,
            address: 128,
            size
        })
    );
    let global = "ldmatrix.sync.aligned.m8n8.x1.b16 {r0}, [base];";
    assert_invalid(32, global, "only on shared memory");
}

#[test]
fn wmma_checks_its_address_and_stride() {
    let with = |operands: &str| run(32, &format!("{LOAD_TILE}, {operands};"));
    assert_eq!(with("[base], 16"), Ok(vec![0; 32]));
    // A stride of zero repeats one row, which is how kernels load a bias.
    assert_eq!(with("[base+480], 0"), Ok(vec![0; 32]));
    assert!(matches!(
        with("[base], 24"),
        Err(FaultKind::Memory(Outside(_, 32)))
    ));
    for operands in ["[base+8], 0", "[base], 12"] {
        assert!(
            matches!(with(operands), Err(FaultKind::Misaligned { size: 16, .. })),
            "{operands}"
        );
    }
    for body in [
        format!("{LOAD_TILE}, [base], i;"),
        format!("mad.wide.u32 at, i, 32, base; {LOAD_TILE}, [at], 0;"),
    ] {
        assert_invalid(32, &body, "the same address and stride");
    }
    let local = format!("cvta.local.u64 at, stack; {LOAD_TILE}, [at];");
    assert_invalid(32, &local, "only on global and shared memory");
}

#[test]
fn forms_that_are_not_interpreted_fail_by_name() {
    let types = "only products of f16, bf16, tf32, s8 and u8";
    let squares = "only .m8n8 matrices of .b16";
    for (opcode, reason) in [
        ("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64", types),
        ("mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32", types),
        ("mma.sync.aligned.m16n8k32.row.col.s32.s4.s4.s32", types),
        (
            "mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc",
            types,
        ),
        ("mma.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32", types),
        (
            "mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
            "sparse products",
        ),
        (
            "mma.sync.aligned.m16n8k16.col.col.f32.f16.f16.f32",
            "expected .row.col",
        ),
        (
            "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32",
            "not with these operands",
        ),
        ("wmma.mma.sync.aligned.row.col.m8n8k32.s32.s4.s4.s32", types),
        (
            "wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32.satfinite",
            "unknown modifier .satfinite",
        ),
        ("wmma.load.a.sync.aligned.row.m8n8k4.f64", types),
        ("wmma.load.a.sync.aligned.row.m16n16k8.f16", types),
        ("ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8", squares),
        ("stmatrix.sync.aligned.m16n8.x1.trans.shared.b8", squares),
    ] {
        let fault = run(32, &format!("{opcode} {{r0}}, {{r1}}, {{r2}}, {{r3}};")).unwrap_err();
        let expected = format!("`{opcode}`: {reason}");
        assert!(
            matches!(&fault, FaultKind::Unsupported(text) if text.contains(&expected)),
            "{fault:?}"
        );
    }
}
