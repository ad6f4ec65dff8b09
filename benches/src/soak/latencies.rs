//! The times that drops and queries take, in a fixed amount of memory.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

const MILLISECOND: u64 = 1_000_000;
const LONGEST: Duration = Duration::from_secs(1000);

/// Nanoseconds, by kind of call.
#[derive(Default)]
pub struct Latencies(BTreeMap<&'static str, Histogram<u64>>);

impl Latencies {
    fn of(&mut self, kind: &'static str) -> &mut Histogram<u64> {
        let new =
            || Histogram::new_with_max(LONGEST.as_nanos() as u64, 2).expect("the bounds are valid");
        self.0.entry(kind).or_insert_with(new)
    }

    pub fn time<T>(&mut self, kind: &'static str, call: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = call();
        let time = start.elapsed();
        self.of(kind).saturating_record(time.as_nanos() as u64);
        result
    }

    pub fn drop<T>(&mut self, kind: &'static str, value: T) {
        self.time(kind, || drop(value));
    }

    /// Times a few microseconds of arithmetic. Whatever more they take is the scheduler's noise.
    pub fn control(&mut self) {
        self.time("control", || (0..4000u64).map(black_box).sum::<u64>());
    }

    pub fn merge(&mut self, other: &Self) {
        for (kind, times) in &other.0 {
            self.of(kind).add(times).expect("all have the same bounds");
        }
    }

    pub fn print(&self) {
        println!(
            "# call, count, microseconds at 50%, 99%, 99.9% and the slowest, and how many took over 1 ms"
        );
        for (kind, times) in &self.0 {
            let quantiles = [0.5, 0.99, 0.999, 1.0]
                .map(|quantile| format!("{:.1}", times.value_at_quantile(quantile) as f64 / 1e3));
            let slow = times.count_between(MILLISECOND, u64::MAX);
            println!("soak-{kind} {} {} {slow}", times.len(), quantiles.join(" "));
        }
    }
}
