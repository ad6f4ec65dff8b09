//! What stops a launch, and what the caller's memory sees.

mod support;

use kernelbind_sim_ptx::{Fault, FaultKind, Launch, Module, Space};
use support::{Heap, Outside, shape};

/// The line on which `module` puts a body.
const BODY: u32 = 6;

/// A kernel `k` in which `i` is the thread, `base` the argument and `at` the thread's word from there.
fn module(body: &str) -> Module {
    let text = format!(
        ".version 8.0 .target sm_80 .address_size 64
        .extern .func (.param .b64 pointer) malloc(.param .b64 size);
        .entry other() {{ ret; }}
        .entry k(.param .u64 out) {{ .reg .b32 i, r<4>; .reg .b64 base, at; .reg .pred p;
        mov.u32 i, %tid.x; ld.param.u64 base, [out]; mad.wide.u32 at, i, 4, base;
        {body}
        }}"
    );
    Module::parse(&text).unwrap()
}

/// Runs a body in 64 threads, on 64 words.
fn run(body: &str) -> (Heap, u64, Result<u64, Fault<Outside>>) {
    let mut heap = Heap::default();
    let out = heap.zeros(64);
    let outcome = heap.run(&module(body), "k", shape(1, 64), &[out]);
    (heap, out, outcome)
}

fn fault(body: &str) -> Fault<Outside> {
    let fault = run(body).2.unwrap_err();
    assert_eq!(fault.line, BODY, "{fault:?}");
    fault
}

#[test]
fn instructions_are_counted_for_each_thread_that_reaches_them() {
    let (.., count) = run(
        "setp.lt.u32 p, i, 10; @p bra end; mov.b64 {r0, r1}, at; add.cc.u32 r0, r0, r1; end: ret;",
    );
    assert_eq!(count, Ok(64 * 6 + 54 * 2));
}

#[test]
fn a_warps_neighbouring_accesses_reach_memory_as_one() {
    let (heap, out, _) = run("ld.global.u32 r0, [base]; st.global.u32 [at], i;");
    assert_eq!(heap.calls, 4);
    assert_eq!(heap.read_words(out), (0..64).collect::<Vec<_>>());
}

#[test]
fn merging_touches_no_byte_between_accesses() {
    let (heap, out, _) = run("st.global.u16 [at], -1;");
    assert_eq!(heap.calls, 64);
    assert_eq!(heap.read_words(out), [0xffff; 64]);
}

#[test]
fn a_refused_access_is_pinned_on_its_thread() {
    for access in [
        "ld.global.u32 r0, [at+4];",
        "st.u32 [at+4], i;",
        "red.global.add.u32 [at+4], 1;",
    ] {
        let (_, out, outcome) = run(access);
        let fault = outcome.unwrap_err();
        assert_eq!(fault.kind, FaultKind::Memory(Outside(out + 256, 4)));
        assert_eq!((fault.thread, fault.line), ([63, 0, 0], BODY));
    }
}

#[test]
fn shared_local_and_parameter_memory_are_checked_to_the_byte() {
    let cases = [
        (
            ".shared .b8 s[63]; st.shared.u8 [i], 1; ld.shared.u8 r0, [s];",
            Space::Shared,
            63,
        ),
        (".local .b8 l[63]; ld.local.u8 r0, [i];", Space::Local, 63),
        (
            ".local .b8 l[5]; cvta.local.u64 at, l; st.u8 [at+5], 1;",
            Space::Local,
            5,
        ),
        ("ld.param.u8 r0, [out+8];", Space::Param, 8),
    ];
    for (body, space, address) in cases {
        assert_eq!(
            fault(body).kind,
            FaultKind::OutOfBounds {
                space,
                address,
                size: 1
            }
        );
    }
}

#[test]
fn a_misaligned_access_fails_in_every_space() {
    let cases = [
        ("ld.global.v2.u32 {r0, r1}, [at];", Space::Global),
        ("atom.global.add.u32 r0, [at+2], 1;", Space::Global),
        (
            ".shared .align 4 .b8 s[16]; st.shared.u32 [s+2], i;",
            Space::Shared,
        ),
        (
            ".local .align 4 .b8 l[16]; ld.local.u16 r0, [l+1];",
            Space::Local,
        ),
        ("ld.param.u32 r0, [out+2];", Space::Param),
    ];
    for (body, expected) in cases {
        let kind = fault(body).kind;
        assert!(
            matches!(kind, FaultKind::Misaligned { space, .. } if space == expected),
            "{kind:?}"
        );
    }
}

#[test]
fn fresh_shared_memory_is_not_zero() {
    let (heap, out, _) = run(".shared .u32 s; ld.shared.u32 r0, [s]; st.global.u32 [at], r0;");
    assert_eq!(heap.read_words(out), [0xcdcd_cdcd; 64]);
}

#[test]
fn a_trap_names_its_thread() {
    let fault = fault("setp.eq.u32 p, i, 37; @p trap;");
    assert_eq!((fault.kind, fault.thread), (FaultKind::Trap, [37, 0, 0]));
}

#[test]
fn waits_that_cannot_end_are_deadlocks() {
    let warps_disagree = "shr.u32 r0, i, 5; bar.sync r0;";
    let too_many_expected = "bar.sync 0, 96;";
    let lanes_disagree = "setp.eq.u32 p, i, 3; @p bar.warp.sync -1; bar.sync 0;";
    for body in [warps_disagree, too_many_expected, lanes_disagree] {
        assert_eq!(fault(body).kind, FaultKind::Deadlock);
    }
}

#[test]
fn a_table_of_branches_picks_by_index_and_traps_past_its_end() {
    let body =
        "table: .branchtargets a, b; brx.idx r0, table; a: st.u32 [at], 5; ret; b: st.u32 [at], 6;";
    let (heap, out, _) = run(&format!("and.b32 r0, i, 1; {body}"));
    assert_eq!(heap.read_words(out), [5, 6].repeat(32));
    assert_eq!(
        fault(&format!("mov.u32 r0, 2; {body}")).kind,
        FaultKind::Trap
    );
}

#[test]
fn what_is_unsupported_fails_by_name_before_anything_runs() {
    let cases = [
        (
            "wgmma.fence.sync.aligned;",
            "`wgmma.fence.sync.aligned`: unknown opcode",
        ),
        (
            "add.wrap.u32 r0, i, i;",
            "`add.wrap.u32`: unknown modifier .wrap",
        ),
        (
            "cp.async.bulk.prefetch.L2.global [at], 16;",
            "`cp.async.bulk.prefetch.L2.global`: bulk copies",
        ),
        ("mov.u32 r0, %gridid;", "unknown name `%gridid`"),
        ("add.u32 r4, i, i;", "`r4` is not a scalar register"),
        (
            "add.u32 r0, i, (1 << 3);",
            "`add.u32`: not with these operands",
        ),
        (
            "tex.1d.v4.s32.s32 {r0, r1, r2, r3}, [at, {i}];",
            "`tex.1d.v4.s32.s32`",
        ),
        (
            ".param .b64 n, result; call (result), malloc, (n);",
            "does not define `malloc`",
        ),
    ];
    for (body, expected) in cases {
        let body = format!("st.global.u32 [at], 1; ret; {body}");
        let (mut heap, _, outcome) = run(&body);
        let fault = outcome.unwrap_err();
        assert!(
            matches!(&fault.kind, FaultKind::Unsupported(text) if text.contains(expected)),
            "{fault:?}"
        );
        assert_eq!((fault.line, heap.calls), (BODY, 0));
        assert_eq!(heap.run(&module(&body), "other", shape(1, 1), &[]), Ok(1));
    }
}

#[test]
fn a_launch_that_does_not_fit_the_kernel_is_refused() {
    let module = module("ret;");
    let fits = Launch {
        params: &[0; 8],
        ..shape(1, 1)
    };
    let misfits = [
        Launch {
            params: &[0; 4],
            ..fits
        },
        Launch {
            block: [0, 1, 1],
            ..fits
        },
        Launch {
            block: [u32::MAX; 3],
            ..fits
        },
        Launch {
            dynamic_shared_bytes: u32::MAX,
            ..fits
        },
    ];
    for launch in misfits {
        let fault = module
            .kernel("k")
            .unwrap()
            .run(&launch, &mut Heap::default())
            .unwrap_err();
        assert!(matches!(fault.kind, FaultKind::Invalid(_)), "{fault:?}");
    }
}
