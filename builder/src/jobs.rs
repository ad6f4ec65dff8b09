//! Runs work in parallel, within the limit that cargo's jobserver sets.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock, mpsc};
use std::{env, thread};

use jobserver::Client;

use crate::error::Problem;

static INHERITED: LazyLock<Option<Client>> = LazyLock::new(|| {
    // SAFETY: the descriptors that cargo names in the environment stay open for the life of a build
    // script. The client checks that they are pipes, and works on copies of them.
    unsafe { Client::from_env_ext(true) }.client.ok()
});

/// The results of `work` on each item, in order. After a failure no further item is started, and
/// the error is that of the first item to fail.
pub fn map<T: Sync, R: Send + Sync>(
    items: &[T],
    work: impl Fn(&T) -> Result<R, Problem> + Sync,
) -> Result<Vec<R>, Problem> {
    if items.len() < 2 {
        return items.iter().map(work).collect();
    }
    let client = INHERITED
        .clone()
        .map_or_else(|| Client::new(limit() - 1), Ok);
    let (sender, receiver) = mpsc::channel();
    let tokens = sender.clone();
    let helper = client
        .and_then(|client| client.into_helper_thread(move |token| _ = tokens.send(Some(token))))
        .map_err(Problem::Jobs)?;

    let results: Vec<OnceLock<_>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let drain = || {
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(item) = items.get(index) else { break };
            if results[index].get_or_init(|| work(item)).is_err() {
                next.fetch_max(items.len(), Relaxed);
            }
        }
    };
    thread::scope(|scope| {
        // The first worker uses the process's own jobserver token. Each further worker gets a token
        // from the jobserver, and holds it until no item is left.
        let first = scope.spawn(drain);
        scope.spawn(move || {
            let outcome = first.join();
            let _ = sender.send(None);
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        });
        helper.request_token();
        while let Ok(Some(Ok(token))) = receiver.recv() {
            if next.load(Relaxed) >= items.len() {
                break;
            }
            scope.spawn(move || {
                drain();
                drop(token);
            });
            helper.request_token();
        }
        // Stop asking for tokens: one that arrived now would be kept from cargo's other jobs for nothing.
        drop((helper, receiver));
    });
    results
        .into_iter()
        .map_while(OnceLock::into_inner)
        .collect()
}

/// How many jobs to run where there is no jobserver.
fn limit() -> usize {
    let set = env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok());
    set.or_else(|| thread::available_parallelism().ok())
        .map_or(1, std::num::NonZero::get)
}
