//! What kernelbind's tests share.

pub mod foreign;
mod gate;
pub mod pages;
pub mod program;
pub mod steps;
pub mod variables;

use std::env;
use std::fmt::Debug;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use kernelbind::{Device, Result, Stream, StreamOptions, kernel};
use kernelbind_sim_control::Simulator;

pub use crate::gate::Gate;

/// Where the builder left its results for this package.
pub const OUT_DIR: &str = env!("OUT_DIR");

/// Long enough, in microseconds, for the host to queue the rest of a race behind it.
pub const SLOW: u32 = 30_000;

/// Enough elements that a copy is not over before a race can show.
pub const LARGE: usize = 20_000;

#[kernel]
unsafe extern "C" {
    /// Copies `from` to `to` after a delay.
    #[launch(grid = 1, block = 128)]
    pub safe fn slow_copy(
        microseconds: u32,
        #[from(to.len())] n: usize,
        #[len(n)] from: &[u32],
        to: &mut [u32],
    );

    /// Sets `out` to `out * 31 + salt + a * 7 + b * 3`, wrapping.
    #[launch(threads = n, block = 32)]
    pub safe fn mix(
        #[from(out.len())] n: usize,
        salt: u32,
        #[len(n)] a: Option<&[u32]>,
        #[len(n)] b: Option<&[u32]>,
        out: &mut [u32],
    );

    /// Exchanges `a` and `b`.
    #[launch(threads = n, block = 32)]
    pub safe fn exchange(#[from(a.len())] n: usize, a: &mut [u32], #[len(n)] b: &mut [u32]);

    /// Writes 42. Its PTX is too new for any driver, and it has cubins.
    #[launch(grid = 1, block = 1)]
    pub safe fn new_ptx_and_cubin(#[len(1)] out: &mut [u32]);

    /// Faults the device.
    #[launch(grid = 1, block = 1)]
    pub safe fn crash(out: &mut [u32]);
}

/// How many times to do something: `usual`, or what the environment variable `name` says.
pub fn amount(name: &str, usual: u64) -> u64 {
    env::var(name).map_or(usual, |text| {
        text.parse()
            .unwrap_or_else(|_| panic!("{name} must be a number"))
    })
}

/// Device 0, with the shared kernels loaded so that no first launch hides a race.
pub fn device() -> Device {
    let device = Device::new(0).unwrap_or_else(|error| panic!("{error}"));
    if env::var_os("KERNELBIND_REQUIRE_GPU").is_some() {
        refuse_simulator();
    }
    device.preload::<slow_copy::Kernel>().unwrap();
    device.preload::<mix::Kernel>().unwrap();
    device.preload::<exchange::Kernel>().unwrap();
    device.preload::<pages::mix_pages::Kernel>().unwrap();
    device
}

/// Fails a test that is meant for a GPU.
pub fn refuse_simulator() {
    assert!(
        Simulator::find().is_none(),
        "this test is meant for a real GPU, but the driver is the simulated one"
    );
}

/// A new stream on [`device`].
pub fn stream() -> Stream {
    device().new_stream().unwrap()
}

/// A new batched stream on [`device`].
pub fn batched() -> Stream {
    let options = StreamOptions::new().batched(true);
    device().new_stream_with(options).unwrap()
}

/// Several new streams on [`device`].
pub fn streams<const N: usize>() -> [Stream; N] {
    std::array::from_fn(|_| stream())
}

/// `start, start + 1, ..`
pub fn counting(start: u32, len: usize) -> Vec<u32> {
    (start..).take(len).collect()
}

/// The text of the error in `result`.
#[track_caller]
pub fn message<T: Debug>(result: Result<T>) -> String {
    result.unwrap_err().to_string()
}

/// Waits for a background thread to make `condition` true. The deadline only turns a hang into a failure.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never came true");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Runs the calling test again in a process of its own, and there returns `None`.
///
/// This is for tests that break the device, or that depend on what else the process does.
pub fn rerun_alone(configure: impl FnOnce(&mut Command)) -> Option<Output> {
    const MARK: &str = "KERNELBIND_TEST_ALONE";
    if env::var_os(MARK).is_some() {
        return None;
    }
    let thread = std::thread::current();
    let test = thread.name().expect("the harness names each test's thread");
    let mut command = Command::new(env::current_exe().unwrap());
    command
        .args([test, "--exact", "--include-ignored", "--nocapture"])
        .env(MARK, "1");
    configure(&mut command);
    let output = command.output().unwrap();
    let (stdout, stderr) = (
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr),
    );
    assert!(
        output.status.success() && stdout.contains("1 passed"),
        "{stdout}{stderr}the test's process ended with {}",
        output.status
    );
    Some(output)
}

/// Runs `test` in a process of its own.
pub fn alone(test: impl FnOnce() -> Result<()>) {
    if rerun_alone(|_| {}).is_none() {
        test().unwrap_or_else(|error| panic!("{error}"));
    }
}
