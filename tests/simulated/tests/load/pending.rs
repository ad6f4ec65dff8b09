//! Device memory that is waiting to be freed is bounded, and goes back to the driver.

use std::thread;

use kernelbind::{MemoryPool, Result};
use kernelbind_sim_control::BlockedBy;
use kernelbind_simulated::{calls, simulator};
use kernelbind_tests::{Gate, alone, device, eventually, stream, streams};

const KIB: usize = 1 << 10;

/// Makes temporaries of `sizes` that two held-back streams use, and returns the most that was reserved.
pub fn most_reserved(pool: &MemoryPool, sizes: &[usize]) -> Result<usize> {
    let [first, second] = streams();
    let mut results = second.zeros::<u8>(60)?;
    let gate = Gate::holding([&first, &second])?;
    let mut most = 0;
    for step in 0..60 {
        let mut temporary = first.alloc_in::<u8>(pool, sizes[step % sizes.len()])?;
        first.fill(&mut temporary, step as u8)?;
        second.copy(&temporary.slice(..1), &mut results.slice_mut(step..=step))?;
        most = most.max(pool.reserved_bytes()?);
    }
    drop(gate);
    assert_eq!(second.download(&results)?, Vec::from_iter(0..60));
    assert!(simulator().findings().is_empty());
    Ok(most)
}

#[test]
#[ignore = "needs the simulated driver"]
fn temporaries_on_two_streams_stay_within_the_budget() {
    alone(|| {
        for sizes in [
            &[64 * KIB][..],
            &[64 * KIB, 24 * KIB, 40 * KIB, 8 * KIB, 100 * KIB],
        ] {
            let pool = device().new_pool()?;
            pool.set_cache_limit(128 * KIB);
            pool.set_budget(Some(512 * KIB));
            let most = most_reserved(&pool, sizes)?;
            assert!(
                (256 * KIB..=512 * KIB).contains(&most),
                "{most} with {sizes:?}"
            );
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn with_no_budget_they_stay_within_the_pending_limit() {
    alone(|| {
        let pool = device().new_pool()?;
        assert_eq!(
            pool.pending_limit(),
            device().properties()?.total_memory / 16
        );
        pool.set_cache_limit(0);
        pool.set_pending_limit(256 * KIB);
        assert_eq!(most_reserved(&pool, &[64 * KIB])?, 320 * KIB);
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn a_large_temporary_of_one_stream_is_reused_with_no_driver_call() {
    alone(|| {
        let stream = stream();
        stream.device().current_pool()?.set_cache_limit(0);
        let _gate = Gate::holding([&stream])?;
        let made = calls(|| (0..100).try_for_each(|_| stream.zeros::<u8>(KIB).map(drop)));
        // The cleaner may be looking at the block just when it is wanted.
        assert!(made.get("cuMemAllocFromPoolAsync") < 5, "{made:?}");
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn after_a_drop_any_host_wait_returns_the_memory() {
    alone(|| {
        let (device, stream) = (device(), stream());
        let pool = device.current_pool()?;
        pool.set_cache_limit(KIB);
        let small = stream.zeros::<u8>(1)?;
        let waits: [&dyn Fn() -> Result<()>; 4] = [
            &|| stream.synchronize(),
            &|| device.synchronize(),
            &|| stream.event()?.wait(),
            &|| stream.download(&small).map(drop),
        ];
        for wait in waits {
            for is_finished in [true, false] {
                let large = stream.zeros::<u8>(64 * KIB)?;
                if is_finished {
                    stream.synchronize()?;
                }
                drop(large);
                wait()?;
                assert_eq!(pool.reserved_bytes()?, 1);
            }
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn with_no_host_wait_it_is_freed_in_the_background() {
    alone(|| {
        let stream = stream();
        let pool = stream.device().current_pool()?;
        pool.set_cache_limit(0);
        let gate = Gate::holding([&stream])?;
        drop(stream.zeros::<u8>(KIB)?);
        assert_eq!(pool.pending_bytes(), KIB);
        drop(gate);
        eventually(|| pool.pending_bytes() == 0 && simulator().live().device_bytes() == 0);
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn running_out_waits_for_another_pools_dropped_buffers() {
    alone(|| {
        let (device, [ours, theirs]) = (device(), streams());
        simulator().set_memory_limit(Some(100 * KIB as u64));
        let other = device.new_pool()?;
        thread::scope(|scope| {
            let gate = Gate::holding([&theirs])?;
            drop(theirs.zeros_in::<u8>(&other, 80 * KIB)?);
            let allocating = scope.spawn(|| ours.zeros::<u8>(80 * KIB));
            simulator().wait_until_blocked(BlockedBy::Work);
            drop(gate);
            assert_eq!(allocating.join().unwrap()?.len(), 80 * KIB);
            Ok(())
        })
    });
}
