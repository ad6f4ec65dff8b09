//! The cases that have a baseline, and how each driver runs them.

use std::env;
use std::process::Command;

use kernelbind::Device;

use crate::launch::Setting::{Multi, OneStream, Varied};
use crate::measure::{self, Case, Driver, driver};
use crate::replay::{
    CACHED, HEAVY, LARGE, MEDIUM, NEARLY_HEAVY, Program, SMALL, against_hand, against_order,
};
use crate::{
    alloc, crowd, handoff, launch, launcher, load, mixed, model, pipeline, replay, scaling,
    threads, update,
};

type Prepare = fn(&Device) -> Case;

/// The argument that has the program run one case for its parent.
pub const ALONE: &str = "--alone";

const AWAIT: &str = "await";
const LARGEST_MODEL: &str = "model-graph-8b";
/// It is not among `CASES`, since its two sides cannot take turns.
const BACKLOG: &str = "views-backlog";

/// The simulated driver gets a small size.
fn size(usual: usize, small: usize) -> usize {
    if driver() == Driver::Simulated {
        small
    } else {
        usual
    }
}

const CASES: &[(&str, Prepare)] = &[
    ("launch-3", |device| launch::case::<3>(device, OneStream)),
    ("launch-8", |device| launch::case::<8>(device, OneStream)),
    ("launch-3-multi", |device| launch::case::<3>(device, Multi)),
    ("launch-8-multi", |device| launch::case::<8>(device, Multi)),
    ("launch-3-varied", |device| {
        launch::case::<3>(device, Varied)
    }),
    ("mixed", |device| {
        mixed::case(device, mixed::Setting::OneStream)
    }),
    ("mixed-multi", |device| {
        mixed::case(device, mixed::Setting::Multi)
    }),
    ("mixed-shared", |device| {
        mixed::case(device, mixed::Setting::Shared)
    }),
    ("mixed-batched", |device| {
        mixed::case(device, mixed::Setting::Batched(mixed::Pattern::Repeating))
    }),
    ("mixed-batched-moving", |device| {
        mixed::case(device, mixed::Setting::Batched(mixed::Pattern::Moving))
    }),
    ("mixed-unrepeated", mixed::unrepeated),
    ("launcher", launcher::case),
    ("handoff", handoff::case),
    ("threads-8", threads::case),
    ("alloc", alloc::case),
    ("pipeline", pipeline::case),
    ("model-graph-135m", |device| {
        model::graph_case(device, model::M135)
    }),
    ("model-graph-600m", |device| {
        model::graph_case(device, model::M600)
    }),
    ("model-graph-1b", |device| {
        model::graph_case(device, model::B1)
    }),
    (LARGEST_MODEL, |device| model::graph_case(device, model::B8)),
    ("model-batched-135m", |device| {
        model::batched_case(device, model::M135)
    }),
    ("model-batched-600m", |device| {
        model::batched_case(device, model::M600)
    }),
    ("model-batched-1b", |device| {
        model::batched_case(device, model::B1)
    }),
    ("model-batched-8b", |device| {
        model::batched_case(device, model::B8)
    }),
    ("crowd-500", |device| crowd::case(device, 500)),
    ("crowd-5000", |device| crowd::case(device, 5000)),
    ("graph-chain", |device| against_hand(device, 1, 256)),
    ("graph-wide", |device| against_hand(device, 8, 32)),
    ("graph-update", update::case),
    ("graph-buffers", |device| {
        scaling::buffers_case(device, size(1000, 10))
    }),
    ("graph-capture", |device| {
        replay::capturing(device, size(10_000, 100))
    }),
    ("order-pair", |device| {
        against_order(device, Program::chains(2, 1, SMALL))
    }),
    ("order-fan", |device| {
        against_order(device, Program::chains(64, 1, SMALL))
    }),
    ("order-diamonds", |device| {
        against_order(device, Program::forks(32, 2, 1, SMALL))
    }),
    ("order-forks", |device| {
        against_order(device, Program::forks(8, 4, 4, SMALL))
    }),
    ("order-medium", |device| {
        against_order(device, Program::chains(8, 8, MEDIUM))
    }),
    ("order-nearly-heavy", |device| {
        against_order(device, Program::chains(32, 8, NEARLY_HEAVY))
    }),
    ("order-heavy", |device| {
        against_order(device, Program::chains(32, 8, HEAVY))
    }),
    ("order-cached", |device| {
        against_order(device, Program::chains(8, 8, CACHED))
    }),
    ("order-large", |device| {
        against_order(device, Program::chains(4, 2, LARGE))
    }),
    ("order-large-diamonds", |device| {
        against_order(device, Program::forks(2, 2, 1, LARGE))
    }),
    (AWAIT, load::awaiting),
    ("temporaries", |device| {
        load::temporaries(device, size(100 << 20, 4096))
    }),
    ("pinned-drop", load::pinned_drop),
    ("paged", load::paged),
];

/// Runs the cases and the rows of the scaling table that are `wanted`, or all of them.
pub fn run(device: &Device, wanted: &[&str]) -> Result<(), String> {
    let mut names: Vec<&str> = CASES.iter().map(|(name, _)| *name).collect();
    names.extend([BACKLOG, "scaling"]);
    let is_known = |name: &&str| names.contains(name) || !scaling::rows(name).is_empty();
    if let Some(unknown) = wanted.iter().find(|name| !is_known(name)) {
        return Err(format!(
            "there is no case `{unknown}`; choose from {} or one of its rows, or give `soak` or `instructions` first",
            names.join(", ")
        ));
    }
    let is_wanted = |name: &str| wanted.is_empty() || wanted.contains(&name);
    let is_simulated = driver() == Driver::Simulated;
    if !is_simulated {
        println!("# case, its time and the baseline's in microseconds, and their ratio");
    }

    for &(name, prepare) in CASES.iter().filter(|(name, _)| is_wanted(name)) {
        if is_simulated {
            let case = prepare(device);
            let peers = case.peers.into_iter().map(|(_, batch)| batch);
            check_only(name, case.steps, peers.chain([case.baseline, case.ours]));
            continue;
        }
        let (ours, baseline) = measure::report(name, || prepare(device));
        if name == AWAIT {
            println!("# `.await` wakes {:.1} microseconds late", ours - baseline);
        }
        if name == LARGEST_MODEL {
            model::report_bandwidth(device, model::B8, baseline);
        }
    }
    if is_wanted(BACKLOG) {
        if is_simulated {
            load::views_after_backlog(device, 2);
            check_only(BACKLOG, 0, []);
        } else {
            start_alone(BACKLOG)?;
        }
    }
    for row in scaling::ROWS
        .iter()
        .filter(|row| is_wanted("scaling") || is_wanted(row.name))
    {
        if is_simulated {
            check_only(row.name, row.steps.min(20), [(row.prepare)(device, 20)]);
        } else {
            start_alone(row.name)?;
        }
    }
    Ok(())
}

/// Gives a case a process of its own. What earlier cases left behind would slow both of its sides,
/// and so hide the very growth that it looks for.
fn start_alone(name: &str) -> Result<(), String> {
    let status = env::current_exe()
        .and_then(|program| Command::new(program).args([ALONE, name]).status())
        .map_err(|error| format!("cannot start a process for `{name}`: {error}"))?;
    if !status.success() {
        return Err(format!("`{name}` ended with {status}"));
    }
    Ok(())
}

/// Runs in the process that `start_alone` starts.
pub fn run_alone(device: &Device, name: &str) {
    if name == BACKLOG {
        let (after, before) = load::views_after_backlog(device, 100);
        measure::print_line(BACKLOG, after, before);
    }
    for row in scaling::rows(name) {
        row.report(device);
    }
}

/// Runs each batch twice, for the checks that it makes.
fn check_only(name: &str, steps: u32, batches: impl IntoIterator<Item = measure::Batch>) {
    for mut batch in batches {
        batch(steps);
        batch(steps);
    }
    println!("{name}: right results");
}
