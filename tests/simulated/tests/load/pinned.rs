//! Dropped pinned memory is reused, stays within its bound, and is never freed beside running work.

use kernelbind_sim_control::Scope;
use kernelbind_simulated::{calls, simulator};
use kernelbind_tests::{Gate, alone, batched, device, mix, stream, streams};

const MIB: usize = 1 << 20;

fn frees() -> u64 {
    simulator().calls(Scope::Process).get("cuMemFreeHost")
}

#[test]
#[ignore = "needs the simulated driver"]
fn a_drop_beside_running_work_frees_nothing_until_the_device_is_idle() {
    alone(|| {
        simulator().set_stalls(true);
        let (device, [busy, idle]) = (device(), streams());
        device.set_pinned_cache_limit(0);
        let (mut x, mut y) = (idle.zeros(1)?, busy.zeros(1)?);
        let unused = (device.pinned_zeros::<u8>(MIB)?, device.new_signal(0)?);
        mix::launch(&busy, (1, None, None, &mut y))?;

        drop(unused);
        mix::launch(&idle, (1, None, None, &mut x))?;
        idle.synchronize()?;
        assert_eq!(frees(), 0);
        busy.synchronize()?;
        assert_eq!((frees(), device.cached_pinned_bytes()), (2, 0));
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn staging_with_a_callback_in_each_step_stays_level() {
    alone(|| {
        let stream = stream();
        let mut x = stream.zeros::<u8>(4096)?;
        let mut in_flight = std::collections::VecDeque::new();
        for step in 0..2000 {
            let len = 3600 + step % 400;
            let staging = stream.device().pinned_from(&vec![step as u8; len])?;
            stream.upload_pinned(&staging, &mut x.slice_mut(..len))?;
            stream.call_host(|| ())?;
            in_flight.push_back(stream.event()?);
            if in_flight.len() > 4 {
                in_flight.pop_front().unwrap().wait()?;
            }
        }
        assert!(simulator().live().pinned_bytes() <= 6 * 4096);
        assert_eq!(stream.download(&x.slice(..1))?, [1999u32 as u8]);
        assert!(simulator().findings().is_empty());
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn ever_larger_buffers_stay_within_the_limit() {
    alone(|| {
        let device = device();
        device.set_pinned_cache_limit(2 * MIB);
        for size in (1..=64).map(|step| step * (16 << 10)) {
            drop(device.pinned_zeros::<u8>(size)?);
            assert!(simulator().live().pinned_bytes() as usize <= 2 * MIB + size * 9 / 8);
        }
        assert!(frees() > 0);
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn a_block_is_reused_only_after_its_uses_and_comes_back_zeroed() {
    alone(|| {
        let (device, stream) = (device(), stream());
        let mut x = stream.zeros::<u8>(1000)?;
        let gate = Gate::holding([&stream])?;
        stream.upload_pinned(&device.pinned_from(&[7; 1000])?, &mut x)?;
        let mut kept = Vec::new();
        let mut allocations = || {
            let made = calls(|| {
                device
                    .pinned_zeros::<u8>(999)
                    .map(|pinned| kept.push(pinned))
            });
            made.get("cuMemHostAlloc")
        };
        assert_eq!(allocations(), 1);
        drop(gate);
        stream.synchronize()?;
        assert_eq!(allocations(), 0);
        assert_eq!(kept[1].host()?, [0; 999]);
        assert_eq!(stream.download(&x)?, [7; 1000]);
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn a_stalled_streams_blocks_hide_no_finished_ones() {
    alone(|| {
        let (device, [stalled, busy]) = (device(), streams());
        let (mut x, mut y) = (stalled.zeros::<u8>(4096)?, busy.zeros::<u8>(4096)?);
        let _gate = Gate::holding([&stalled])?;
        for _ in 0..8 {
            stalled.upload_pinned(&device.pinned_zeros(4096)?, &mut x)?;
        }
        let mut previous = busy.event()?;
        for _ in 0..200 {
            // The newest block is always still in use, and those before it are not.
            let gate = Gate::holding([&busy])?;
            busy.upload_pinned(&device.pinned_zeros(4096)?, &mut y)?;
            previous.wait()?;
            drop(device.pinned_zeros::<u8>(4096)?);
            previous = busy.event()?;
            drop(gate);
        }
        let pinned = simulator().live().pinned_bytes();
        assert!(pinned <= 16 * 4096, "{pinned}");
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn uploads_on_a_batched_stream_that_is_never_flushed_pin_a_bounded_amount() {
    alone(|| {
        let stream = batched();
        let mut x = stream.zeros::<u8>(MIB)?;
        for _ in 0..20 {
            stream.upload_to(&vec![1; MIB], &mut x)?;
        }
        assert_eq!(simulator().live().pinned_bytes(), 0);
        stream.device().set_pinned_cache_limit(4 * MIB);
        for _ in 0..10_000 {
            stream.upload_to(&[2], &mut x.slice_mut(..1))?;
            assert!(simulator().live().pinned_bytes() as usize <= 4 * MIB + 4096);
        }
        assert_eq!(stream.download(&x.slice(..2))?, [2, 1]);
        Ok(())
    });
}
