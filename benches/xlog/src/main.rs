//! Runs the launch benchmarks with xlog-cuda's recorder as one more peer. See docs/benchmarks.md.

#[path = "../../src/bare.rs"]
#[allow(dead_code, reason = "other benchmarks use the rest")]
mod bare;
#[path = "../../src/handoff.rs"]
mod handoff;
#[path = "../../src/kernels.rs"]
#[allow(dead_code, reason = "other benchmarks use the rest")]
mod kernels;
#[path = "../../src/launch.rs"]
#[allow(dead_code, reason = "other benchmarks use the rest")]
mod launch;
#[path = "../../src/measure.rs"]
#[allow(dead_code, reason = "other benchmarks use the rest")]
mod measure;
#[path = "../../src/peer.rs"]
mod peer;

mod contender;
mod recorder;

use std::process::ExitCode;

use kernelbind::Device;
use kernelbind_sim_control::Simulator;

use crate::launch::Setting::{self, Multi, OneStream};
use crate::measure::{Batch, Case};

type Prepare = fn(&Device) -> Case;

const CASES: &[(&str, Prepare)] = &[
    ("launch-3", |device| launch::<3>(device, OneStream)),
    ("launch-8", |device| launch::<8>(device, OneStream)),
    ("launch-3-multi", |device| launch::<3>(device, Multi)),
    ("launch-8-multi", |device| launch::<8>(device, Multi)),
    ("handoff", |device| {
        with_xlog(handoff::case(device), contender::handoff())
    }),
];

fn launch<const N: usize>(device: &Device, setting: Setting) -> Case {
    with_xlog(
        launch::case::<N>(device, setting),
        contender::launch::<N>(setting == Multi),
    )
}

fn with_xlog(mut case: Case, xlog: Batch) -> Case {
    case.peers.push(("xlog", xlog));
    case
}

/// Runs two batches each of the baseline, ours and xlog's, for their checks alone.
fn check(name: &str, mut case: Case) {
    let (_, xlog) = case.peers.pop().unwrap();
    for mut batch in [case.baseline, case.ours, xlog] {
        batch(case.steps);
        batch(case.steps);
    }
    println!("{name}: right results, and no timings on the simulated driver");
}

fn run() -> kernelbind::Result<()> {
    let device = Device::new(0)?;
    if Simulator::find().is_some() {
        CASES
            .iter()
            .for_each(|(name, case)| check(name, case(&device)));
        return Ok(());
    }
    println!("# {}, {}", device.name(), bare::driver_version());
    println!("# case, its time and the baseline's in microseconds, and their ratio");
    for (name, case) in CASES {
        measure::report(name, || case(&device));
    }
    Ok(())
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
