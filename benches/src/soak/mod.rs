//! A busy server for a given time. Memory must stay level, and drops and queries are timed.

mod gauges;
mod latencies;
mod worker;

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use kernelbind::Device;

use crate::measure::{Driver, driver, median};
use gauges::{GAUGES, Gauges, Sample};
use latencies::Latencies;
use worker::Worker;

const THREADS: u64 = 4;
/// The lines of the memory table. Each is the median of `SAMPLES_PER_LINE`.
const LINES: usize = 18;
const SAMPLES_PER_LINE: usize = 25;
/// A leak that reaches this ends the soak, before it harms the machine.
const MOST_HOST_MIB: f64 = 16384.0;

pub fn run(device: &Device, length: Duration) -> Result<(), String> {
    let weights = device.new_stream().unwrap().upload(&[1]).unwrap();
    let mut workers: Vec<_> = (0..THREADS)
        .map(|seed| Worker::new(device, &weights, seed).unwrap())
        .collect();
    let gauges = Gauges::new(device)?;
    let stop = AtomicBool::new(false);
    let samples = thread::scope(|scope| {
        let threads: Vec<_> = workers
            .iter_mut()
            .map(|worker| scope.spawn(|| worker.run(&stop).unwrap()))
            .collect();
        let samples = watch(&gauges, length, || {
            threads.iter().any(|thread| thread.is_finished())
        });
        stop.store(true, Ordering::Relaxed);
        samples
    });

    let mut latencies = Latencies::default();
    for worker in &workers {
        latencies.merge(&worker.latencies);
    }
    let steps: u32 = workers.iter().map(|worker| worker.steps).sum();
    let results = if driver() == Driver::Stub {
        "no results"
    } else {
        "right results"
    };
    println!("# {steps} steps on {THREADS} threads, with {results}");
    latencies.print();
    judge(&samples?)
}

/// Samples the memory in use for `length`, and prints it as it goes.
fn watch(
    gauges: &Gauges,
    length: Duration,
    has_failed: impl Fn() -> bool,
) -> Result<Vec<Sample>, String> {
    println!(
        "# seconds, and the MiB more than at the start: {}",
        GAUGES.map(|gauge| gauge.name).join(", ")
    );
    let (start, count) = (Instant::now(), LINES * SAMPLES_PER_LINE);
    let mut samples = Vec::with_capacity(count);
    for index in 1..=count {
        thread::sleep(
            length
                .mul_f64(index as f64 / count as f64)
                .saturating_sub(start.elapsed()),
        );
        let sample = gauges.read()?;
        if has_failed() {
            return Err("a thread has failed".into());
        }
        if sample[0] > MOST_HOST_MIB {
            return Err(format!("host memory has grown by over {MOST_HOST_MIB} MiB"));
        }
        samples.push(sample);
        if index % SAMPLES_PER_LINE == 0 {
            let line = medians(&samples[index - SAMPLES_PER_LINE..]).map(|mib| format!("{mib:.1}"));
            println!(
                "soak-memory {:.1} {}",
                start.elapsed().as_secs_f64(),
                line.join(" ")
            );
        }
    }
    Ok(samples)
}

fn medians(samples: &[Sample]) -> Sample {
    std::array::from_fn(|gauge| {
        median(
            &mut samples
                .iter()
                .map(|sample| sample[gauge])
                .collect::<Vec<_>>(),
        )
    })
}

/// Memory is level if the last third of the soak uses hardly more than the middle third. The first
/// third is for caches to fill.
fn judge(samples: &[Sample]) -> Result<(), String> {
    let third = samples.len() / 3;
    let (middle, last) = (
        medians(&samples[third..2 * third]),
        medians(&samples[2 * third..]),
    );
    let mut growing = Vec::new();
    for (index, gauge) in GAUGES.iter().enumerate() {
        // The simulator keeps a history of its own in host memory.
        if gauge.name == "host" && driver() == Driver::Simulated {
            continue;
        }
        let (middle, last) = (middle[index], last[index]);
        if last - middle > gauge.slack_mib.max(middle / 10.0) {
            growing.push(format!(
                "{} memory grew from {middle:.0} to {last:.0} MiB",
                gauge.name
            ));
        }
    }
    if !growing.is_empty() {
        return Err(format!(
            "between the soak's middle third and its last, {}",
            growing.join(", and ")
        ));
    }
    println!("# memory is level");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{Sample, judge};

    fn samples(pinned_at: impl Fn(f64) -> f64) -> Vec<Sample> {
        (0..300)
            .map(|time| [50.0, pinned_at(time.into()), 500.0, 600.0])
            .collect()
    }

    #[test]
    fn steady_growth_fails_and_is_named() {
        let error = judge(&samples(|time| time)).unwrap_err();
        assert!(
            error.ends_with("last, pinned memory grew from 150 to 250 MiB"),
            "{error}"
        );
    }

    #[test]
    fn a_cache_that_fills_early_and_use_that_swings_are_level() {
        assert_eq!(
            judge(&samples(|time| time.min(90.0) + time % 10.0 * 30.0)),
            Ok(())
        );
    }
}
