//! What only the simulator does: its schedule, its checker and its controls.

#![allow(
    clippy::macro_metavars_in_unsafe,
    reason = "the macros exist to make raw calls short"
)]

mod callbacks;
#[path = "../common/mod.rs"]
mod common;
mod control;
mod early_start;
mod graphs;
mod lifetimes;
mod other_drivers;
mod peers;
mod pools;
mod process;
mod races;
mod random;
mod schedule;
mod stalls;
mod transfers;
mod values;
mod variables;
mod with_cudarc;
mod with_cudart;
mod writes;

use cudarc::driver::sys::cuCtxSynchronize;
use kernelbind_sim_control::{FindingKind, Simulator};

use common::cuda::Gpu;

const SEEDS: u64 = 24;

fn simulator() -> Simulator {
    Simulator::find().expect("the test runs on the simulator")
}

/// Runs `program` to its end in a fresh context, and returns its finding if it has one.
fn verdict(seed: u64, program: impl FnOnce(&Gpu)) -> Option<(FindingKind, String)> {
    let sim = simulator();
    let earlier = sim.findings().len();
    let gpu = Gpu::open(0);
    sim.reseed(seed);
    program(&gpu);
    let failed = code!(cuCtxSynchronize()) != 0;
    gpu.close();
    let findings = &sim.findings()[earlier..];
    assert_eq!(findings.len(), usize::from(failed), "{findings:?}");
    findings
        .first()
        .map(|found| (found.kind(), found.to_string()))
}

/// Under every seed, `program` must be clean when told to be mended, and have this finding, with
/// all of `words` in its report, when not.
#[track_caller]
fn twins(kind: FindingKind, words: &[&str], program: impl Fn(&Gpu, bool)) {
    for seed in 0..SEEDS {
        assert_eq!(verdict(seed, |gpu| program(gpu, true)), None);
        let broken = verdict(seed, |gpu| program(gpu, false));
        let (found, report) = broken.unwrap_or_else(|| panic!("no finding under seed {seed}"));
        assert_eq!(found, kind, "{report}");
        assert!(report.contains(&format!("KERNELBIND_SIM_SEED={seed})")));
        for word in words {
            assert!(report.contains(word), "`{word}` is not in: {report}");
        }
    }
}
