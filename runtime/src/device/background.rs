//! Threads that finish what a drop or a future has left. Each starts when it is first needed.
//!
//! They poll. A driver callback could do without that, but it would hold up its stream, and it is
//! never called after a fault.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use crate::sync::lock;

/// Wakes tasks that await an event.
pub static WAKER: Worker = Worker::new("kernelbind-waker", 10, 200);

/// Finds out when dropped memory is no longer in use, and frees it. Its jobs never block.
pub static CLEANER: Worker = Worker::new("kernelbind-cleaner", 500, 5000);

/// Makes the calls that may block, such as destroying a stream, and drops the user's values.
pub static DESTROYER: Worker = Worker::new("kernelbind-destroyer", 500, 5000);

/// A pause is this part of the time since the newest job came, within the worker's bounds.
const PAUSE_DIVISOR: u32 = 64;

static IS_EXITING: AtomicBool = AtomicBool::new(false);
static RUNNING_JOBS: AtomicUsize = AtomicUsize::new(0);

/// Returns whether it is finished.
type Job = Box<dyn FnMut() -> bool + Send>;

pub struct Worker {
    name: &'static str,
    shortest_pause: Duration,
    longest_pause: Duration,
    jobs: Mutex<Option<Sender<Job>>>,
}

impl Worker {
    const fn new(name: &'static str, shortest_micros: u64, longest_micros: u64) -> Self {
        Self {
            name,
            shortest_pause: Duration::from_micros(shortest_micros),
            longest_pause: Duration::from_micros(longest_micros),
            jobs: Mutex::new(None),
        }
    }

    /// Calls `job` until it returns `true`. Returns `false` if no thread could be started for it.
    pub fn repeat(&'static self, job: impl FnMut() -> bool + Send + 'static) -> bool {
        let mut jobs = lock(&self.jobs);
        if jobs.is_none() {
            let (sender, receiver) = mpsc::channel();
            let builder = thread::Builder::new().name(self.name.into());
            if builder.spawn(move || self.work(&receiver)).is_ok() {
                *jobs = Some(sender);
            }
        }
        match &*jobs {
            Some(sender) => sender.send(Box::new(job)).is_ok(),
            None => false,
        }
    }

    /// Calls `job` once, soon. If no thread can be started, the job and what it holds are leaked.
    pub fn run(&'static self, job: impl FnOnce() + Send + 'static) {
        let mut job = std::mem::ManuallyDrop::new(Some(job));
        self.repeat(move || {
            if let Some(job) = job.take() {
                job();
            }
            true
        });
    }

    fn work(&self, new_jobs: &Receiver<Job>) {
        sleep_exactly();
        let mut jobs: Vec<Job> = Vec::new();
        let mut newest = Instant::now();
        loop {
            let next = if jobs.is_empty() {
                new_jobs.recv().ok()
            } else {
                let pause = newest.elapsed() / PAUSE_DIVISOR;
                let pause = pause.clamp(self.shortest_pause, self.longest_pause);
                new_jobs.recv_timeout(pause).ok()
            };
            if let Some(job) = next {
                newest = Instant::now();
                jobs.push(job);
                jobs.extend(new_jobs.try_iter());
            }
            jobs.retain_mut(|job| !run_job(job));
        }
    }
}

/// Runs a job that may block for long on a thread of its own, so that it holds up no other job. Returns
/// `false` if no thread could be started.
pub fn run_alone(name: &str, mut job: impl FnMut() + Send + 'static) -> bool {
    let mut job: Job = Box::new(move || {
        job();
        true
    });
    let builder = thread::Builder::new().name(name.into());
    builder.spawn(move || run_job(&mut job)).is_ok()
}

/// Returns whether the job is finished.
fn run_job(job: &mut Job) -> bool {
    RUNNING_JOBS.fetch_add(1, SeqCst);
    // A job may run the user's code, whose panic must not strand the other jobs.
    let is_finished =
        !IS_EXITING.load(SeqCst) && panic::catch_unwind(AssertUnwindSafe(job)).unwrap_or(true);
    RUNNING_JOBS.fetch_sub(1, SeqCst);
    is_finished
}

/// Keeps the workers out of the driver while its own exit handlers take it apart. Those were
/// registered when it was initialised, and so run after this one.
pub(super) fn stop_at_exit() {
    #[cfg(unix)]
    {
        extern "C" fn stop() {
            IS_EXITING.store(true, SeqCst);
            // A job may be blocked for good, and in a forked child no worker runs at all.
            let deadline = Instant::now() + Duration::from_millis(200);
            while RUNNING_JOBS.load(SeqCst) > 0 && Instant::now() < deadline {
                thread::sleep(Duration::from_micros(100));
            }
        }
        // SAFETY: `stop` takes no arguments and does not unwind.
        unsafe { libc::atexit(stop) };
    }
}

/// By default Linux lets each of a thread's sleeps run 50 µs over.
fn sleep_exactly() {
    #[cfg(target_os = "linux")]
    // SAFETY: this option takes one number, in nanoseconds, and changes only this thread.
    unsafe {
        libc::prctl(libc::PR_SET_TIMERSLACK, 1000 as libc::c_ulong)
    };
}
