//! Measures kernelbind beside bare driver calls and its peers. See docs/benchmarks.md.

mod alloc;
mod bare;
mod busy;
mod cases;
mod crowd;
mod handoff;
mod instructions;
mod kernels;
mod launch;
mod launcher;
mod load;
mod measure;
mod mixed;
mod model;
mod peer;
mod pipeline;
mod replay;
mod scaling;
mod soak;
mod threads;
mod update;

use std::env;
use std::process::ExitCode;
use std::time::Duration;

use kernelbind::Device;
use kernelbind_sim_control::Simulator;

use crate::measure::{DRIVER, Driver};

/// Goes before the other arguments, and lets them run on the simulated driver.
const CHECK: &str = "--check";

fn soak_length(arguments: &[&str]) -> Result<Duration, String> {
    if arguments.is_empty() {
        return Ok(Duration::from_secs(120));
    }
    let text = arguments.join(" ");
    match text.parse::<u32>() {
        Ok(seconds @ 1..) => Ok(Duration::from_secs(seconds.into())),
        _ => Err(format!(
            "`soak` takes a whole number of seconds, not `{text}`"
        )),
    }
}

fn run(arguments: &[&str]) -> Result<(), String> {
    let device = Device::new(0).map_err(|error| error.to_string())?;
    let driver = *DRIVER.get_or_init(|| match Simulator::find() {
        Some(_) => Driver::Simulated,
        None if device.name() == "kernelbind stub" => Driver::Stub,
        None => Driver::Real,
    });
    let arguments = match (arguments, driver) {
        ([CHECK, rest @ ..], Driver::Simulated) => rest,
        ([CHECK, ..], _) => return Err(format!("`{CHECK}` is for the simulated driver")),
        (_, Driver::Simulated) => {
            return Err(format!(
                "this is the simulated driver, whose timings mean nothing; run on a GPU, or give `{CHECK}` first to check results alone"
            ));
        }
        _ => arguments,
    };
    if let [instructions::SUBJECT, name, size] = arguments {
        instructions::run_subject(
            &device,
            name,
            size.parse().map_err(|_| "a subject's size is a number")?,
        );
        return Ok(());
    }
    if let [cases::ALONE, name] = arguments {
        cases::run_alone(&device, name);
        return Ok(());
    }
    println!("# {}, {}", device.name(), bare::driver_version());
    match arguments {
        ["instructions", wanted @ ..] if driver == Driver::Stub => instructions::report(wanted),
        ["growth", wanted @ ..] if driver == Driver::Stub => instructions::check_growth(wanted),
        ["instructions" | "growth", ..] => Err(
            "instructions are counted on the stub driver: run `cargo xtask stub instructions`"
                .into(),
        ),
        ["soak", length @ ..] => soak::run(&device, soak_length(length)?),
        [] if driver == Driver::Stub => {
            Err("name the cases for the stub driver, such as `instructions` or `scaling`".into())
        }
        wanted => cases::run(&device, wanted),
    }
}

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    run(&arguments.iter().map(String::as_str).collect::<Vec<_>>())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
