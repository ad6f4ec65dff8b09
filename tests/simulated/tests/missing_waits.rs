//! The checker catches our recorder with any one kind of wait left out.

use kernelbind::{Buffer, Result, Stream};
use kernelbind_sim_control::{FindingKind, Injection, Scope};
use kernelbind_simulated::{calls, simulator};
use kernelbind_tests::{alone, device, mix, streams};

type Step = fn(&Stream, &mut Option<Buffer<u32>>) -> Result<()>;

const ALLOCATE: Step = |stream, x| {
    // SAFETY: any bits are a `u32`.
    unsafe { stream.uninit(64) }.map(|buffer| *x = Some(buffer))
};
const WRITE: Step = |stream, x| mix::launch(stream, (1, None, None, x.as_mut().unwrap()));
const WRITE_PART: Step = |stream, x| stream.fill(&mut x.as_mut().unwrap().slice_mut(63..), 1);
const READ: Step = |stream, x| {
    let mut out = stream.zeros(64)?;
    mix::launch(stream, (1, x.as_deref(), None, &mut out))?;
    // So that its free makes no wait of its own.
    std::mem::forget(out);
    Ok(())
};

/// Runs `earlier` steps and then `last`, each on a stream of its own: first as they are, and then
/// with the `nth` wait of the last step ignored.
fn is_caught(earlier: &[Step], last: Step, nth: u64, expected: FindingKind) {
    alone(|| {
        device().current_pool()?.set_cache_limit(0);
        for sabotage in [false, true] {
            let (streams, mut x) = (streams::<4>(), None);
            ALLOCATE(&streams[3], &mut x)?;
            streams[3].synchronize()?;
            earlier
                .iter()
                .zip(&streams)
                .try_for_each(|(step, stream)| step(stream, &mut x))?;
            if sabotage {
                let ignored = simulator().inject(Scope::Thread, Injection::ignore_wait(nth));
                let _ = last(&streams[3], &mut x);
                assert!(ignored.happened());
                assert_eq!(
                    simulator().findings().first().map(|finding| finding.kind()),
                    Some(expected)
                );
            } else {
                assert!(calls(|| last(&streams[3], &mut x)).get("cuStreamWaitEvent") >= nth);
                assert!(simulator().findings().is_empty());
            }
        }
        Ok(())
    });
}

macro_rules! cases {
    ($($name:ident: $earlier:expr, $last:expr, $nth:expr, $kind:ident;)*) => {$(
        #[test]
        #[ignore = "needs the simulated driver"]
        fn $name() {
            is_caught(&$earlier, $last, $nth, FindingKind::$kind);
        }
    )*};
}

cases! {
a_read_after_a_write: [WRITE], READ, 1, Race;
a_read_after_a_write_to_a_part: [WRITE_PART], READ, 1, Race;
a_write_after_a_write: [WRITE], WRITE, 1, Race;
a_write_to_a_part_after_a_read: [READ], WRITE_PART, 1, Race;
a_write_after_one_of_two_reads: [READ, READ], WRITE, 1, Race;
a_write_after_the_other_of_two_reads: [READ, READ], WRITE, 2, Race;
a_use_after_the_allocation: [ALLOCATE], WRITE, 1, UseBeforeAllocation;
}

#[test]
#[ignore = "needs the simulated driver"]
fn the_wait_of_a_kernel_that_starts_early() {
    alone(|| {
        let [stream] = streams();
        let mut graph = stream.capture(stream.zeros(64)?, |x, stream| {
            mix::launch(stream, (1, None, None, x))?;
            mix::launch(stream, (2, None, None, x))
        })?;
        for sabotage in [false, true] {
            let _ignored =
                sabotage.then(|| simulator().inject(Scope::Thread, Injection::ignore_grid_wait(1)));
            let outcome = graph.launch(&stream).and_then(|()| stream.synchronize());
            assert_eq!(outcome.is_err(), sabotage);
            assert_eq!(
                simulator().findings().first().map(|finding| finding.kind()),
                sabotage.then_some(FindingKind::Race)
            );
        }
        Ok(())
    });
}

/// A free makes no wait of its own: it relies on those that the host has seen end.
#[test]
#[ignore = "needs the simulated driver"]
fn a_free_after_two_reads() {
    alone(|| {
        device().current_pool()?.set_cache_limit(0);
        for sabotage in [false, true] {
            let ([first, second], mut x) = (streams(), None);
            ALLOCATE(&first, &mut x)?;
            READ(&second, &mut x).and_then(|()| READ(&first, &mut x))?;
            let read = first.event()?;
            let _ignored =
                sabotage.then(|| simulator().inject(Scope::Thread, Injection::ignore_wait(1)));
            second.wait_for(&read).and_then(|()| second.synchronize())?;
            drop(x);
            device().current_pool()?.trim(0)?;
            assert_eq!(
                simulator().findings().first().map(|finding| finding.kind()),
                sabotage.then_some(FindingKind::UseAfterFree)
            );
        }
        Ok(())
    });
}
