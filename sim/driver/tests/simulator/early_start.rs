//! Programmatic edges: what a kernel follows before and after `griddepcontrol.wait`.

use cudarc::driver::sys::*;
use kernelbind_sim_control::FindingKind;

use crate::common::child::simulated;
use crate::common::cuda::*;
use crate::common::graph::*;
use crate::{ok, twins};

const WAIT: &str = "griddepcontrol.wait;";
const LOAD: &str = "ld.global.u32 %r, [%from];";
const STORE: &str = "st.global.u32 [%to], %r;";
const EARLY: &str = "before `griddepcontrol.wait`";

/// A kernel that lets its dependents start, and then runs `body`. `%first` is set in thread 0.
fn kernel(body: &[&str]) -> CUfunction {
    let text = format!(
        ".visible .entry step(.param .u64 to, .param .u64 from, .param .u32 value, .param .u32 stride) {{
            .reg .u64 %to, %from;
            .reg .u32 %r;
            .reg .pred %first;
            ld.param.u64 %to, [to];
            ld.param.u64 %from, [from];
            mov.u32 %r, %tid.x;
            setp.eq.u32 %first, %r, 0;
            griddepcontrol.launch_dependents;
            {}
            ret;
        }}",
        body.concat()
    );
    load_sm_90(&text)("step")
}

/// A chain of kernels of two warps each, joined by programmatic edges. Each has a `to` and a `from`.
fn chain(steps: &[(&[&str], u64, u64)]) -> (CUgraphExec, Vec<CUgraphNode>) {
    let graph = new_graph();
    for &(body, to, from) in steps {
        with_kernel(kernel(body), 1, Args::new(to, from), |params| {
            let params = CUDA_KERNEL_NODE_PARAMS {
                blockDimX: 64,
                ..*params
            };
            let mut node = std::ptr::null_mut();
            ok!(cuGraphAddKernelNode_v2(
                &mut node,
                graph,
                std::ptr::null(),
                0,
                &params
            ));
        });
    }
    let nodes = nodes(graph);
    for pair in nodes.windows(2) {
        assert_eq!(connect_with(graph, pair[0], pair[1], PROGRAMMATIC), 0);
    }
    (instantiate(graph), nodes)
}

fn run(steps: &[(&[&str], u64, u64)]) {
    assert_eq!(replay(chain(steps).0, stream()), 0);
}

/// After a kernel that writes, `right` must read cleanly and `wrong` must race.
#[track_caller]
fn readers(right: &[&str], wrong: &[&str], words: &[&str]) {
    twins(FindingKind::Race, words, |_, mended| {
        let x = zeros(4);
        run(&[(&[STORE], x, 0), (if mended { right } else { wrong }, 0, x)]);
    });
}

#[test]
fn a_load_before_the_wait_or_with_no_wait_races() {
    simulated(|| {
        readers(
            &[WAIT, LOAD],
            &[LOAD, WAIT],
            &["in node 0", "in node 1", EARLY],
        );
        readers(&[WAIT, LOAD], &[LOAD], &["in node 0", "in node 1"]);
    });
}

#[test]
fn a_non_coherent_load_races_even_after_the_wait() {
    simulated(|| {
        for load in ["ld.global.nc", "ld.global.cg.nc", "ldu.global"] {
            readers(&[WAIT, LOAD], &[WAIT, load, ".u32 %r, [%from];"], &[EARLY]);
        }
    });
}

#[test]
fn one_threads_wait_covers_the_others_only_through_a_barrier() {
    simulated(|| {
        readers(
            &["@%first ", WAIT, "bar.sync 0;", LOAD],
            &["@%first ", WAIT, LOAD],
            &[EARLY],
        );
    });
}

#[test]
fn a_store_before_the_wait_races_with_the_earlier_kernels_load() {
    simulated(|| {
        twins(
            FindingKind::Race,
            &["reads", "writes", EARLY],
            |_, mended| {
                let x = zeros(4);
                let second = if mended { [WAIT, STORE] } else { [STORE, WAIT] };
                run(&[(&[LOAD], 0, x), (&second, x, 0)]);
            },
        );
    });
}

#[test]
fn order_passes_only_through_a_kernel_that_waits() {
    simulated(|| {
        twins(
            FindingKind::Race,
            &["in node 0", "in node 2"],
            |_, mended| {
                let x = zeros(4);
                let middle = if mended { WAIT } else { "" };
                run(&[(&[STORE], x, 0), (&[middle], 0, 0), (&[WAIT, LOAD], 0, x)]);
            },
        );
    });
}

#[test]
fn an_early_load_may_read_what_was_written_before_the_graph_but_not_earlier_in_it() {
    simulated(|| {
        twins(
            FindingKind::Race,
            &["in node 0", "in node 2", EARLY],
            |_, mended| {
                let (a, x, y) = (stream(), zeros(4), zeros(4));
                assert_eq!(fill(a, y, 1, 4), 0);
                let from = if mended { y } else { x };
                let (graph, _) =
                    chain(&[(&[STORE], x, 0), (&[WAIT], 0, 0), (&[LOAD, WAIT], 0, from)]);
                assert_eq!(replay(graph, a), 0);
            },
        );
    });
}

#[test]
fn a_disabled_node_has_full_edges() {
    simulated(|| {
        twins(
            FindingKind::Race,
            &["in node 0", "in node 2"],
            |_, mended| {
                let x = zeros(4);
                let (graph, nodes) = chain(&[(&[STORE], x, 0), (&[], 0, 0), (&[LOAD], 0, x)]);
                ok!(cuGraphNodeSetEnabled(graph, nodes[1], u32::from(!mended)));
                assert_eq!(replay(graph, stream()), 0);
            },
        );
    });
}
