//! Host launchers: their arguments, the runtime calls that they make, and what they are refused.

mod arguments;
mod batches;
mod calls;
mod cub;
mod foreign;
mod graphs;
mod pages;
mod refusals;

use std::env;
use std::process::{Command, Output};

use kernelbind::{Device, Graph, Stream, StreamOptions};
use kernelbind_sim_control::Simulator;

fn stream() -> Stream {
    let is_refused = env::var_os("KERNELBIND_REQUIRE_GPU").is_some() && Simulator::find().is_some();
    assert!(!is_refused, "the driver is the simulated one");
    Device::new(0).unwrap().new_stream().unwrap()
}

fn batched_stream() -> Stream {
    let options = StreamOptions::new().batched(true);
    stream().device().new_stream_with(options).unwrap()
}

/// The edges, as the DOT export has them.
fn edges<R>(graph: &Graph<R>) -> Vec<(usize, usize)> {
    let edge = |line: &str| {
        let (from, rest) = line.trim().split_once(" -> ")?;
        Some((from.parse().ok()?, rest.split(' ').next()?.parse().ok()?))
    };
    let mut edges = Vec::from_iter(graph.to_dot().lines().filter_map(edge));
    edges.sort_unstable();
    edges
}

/// Runs the calling test again in a process that has `variable` set, and there returns `None`.
fn rerun_with(variable: &str, value: &str) -> Option<Output> {
    if env::var(variable).is_ok_and(|set| set == value) {
        return None;
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.arg(std::thread::current().name().unwrap());
    command.args(["--exact", "--include-ignored", "--nocapture"]);
    let output = command.env(variable, value).output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("1 passed"),
        "{output:?}"
    );
    Some(output)
}
