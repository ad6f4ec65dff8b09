//! A device with no pools, one that reads pageable memory itself, an older driver, peers, and a forked child.

use kernelbind::{Device, Error, Result};
use kernelbind_sim_control::Scope;
use kernelbind_simulated::{calls, simulator};
use kernelbind_tests::program::{self, Commons};
use kernelbind_tests::{
    Gate, alone, counting, device, message, mix, new_ptx_and_cubin, rerun_alone, stream,
};

use crate::pending::most_reserved;

const KIB: usize = 1 << 10;

/// Runs `test` in a process whose simulator has a setting changed.
fn with_setting(name: &str, value: &str, test: impl FnOnce() -> Result<()>) {
    if rerun_alone(|command| _ = command.env(name, value)).is_none() {
        test().unwrap_or_else(|error| panic!("{error}"));
        assert!(simulator().findings().is_empty());
    }
}

fn random_programs() -> Result<()> {
    let device = device();
    (0..200).try_for_each(|seed| program::run(&device, &Commons::new(&device, 0)?, seed, 50))
}

#[test]
#[ignore = "needs the simulated driver"]
fn random_programs_run_on_a_device_with_no_pools() {
    with_setting("KERNELBIND_SIM_POOLS", "0", || {
        random_programs()?;
        assert!(simulator().calls(Scope::Process).get("cuMemAlloc") > 0);
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn with_no_pools_memory_is_still_cached_bounded_and_returned() {
    with_setting("KERNELBIND_SIM_POOLS", "0", || {
        let (device, stream) = (device(), stream());
        let made = calls(|| (0..10).try_for_each(|_| stream.zeros::<u8>(KIB).map(drop)));
        assert_eq!(made.get("cuMemAlloc"), 1);

        let pool = device.new_pool()?;
        pool.set_cache_limit(0);
        pool.set_budget(Some(512 * KIB));
        assert_eq!(most_reserved(&pool, &[64 * KIB])?, 512 * KIB);
        device.synchronize()?;
        device.current_pool()?.trim(0)?;
        assert_eq!(simulator().live().device_bytes(), 0);

        simulator().set_memory_limit(Some(100 * KIB as u64));
        drop(stream.zeros::<u8>(80 * KIB)?);
        let _larger = stream.zeros::<u8>(90 * KIB)?;
        assert!(matches!(
            stream.zeros::<u8>(20 * KIB),
            Err(Error::OutOfMemory { .. })
        ));
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn an_upload_has_read_its_source_where_the_device_reads_pageable_memory() {
    with_setting("KERNELBIND_SIM_PAGEABLE", "1", || {
        let stream = stream();
        // A small one does not wait for the stream either.
        let gate = Gate::holding([&stream])?;
        let mut host = counting(0, 100);
        let small = stream.upload(&host)?;
        host.fill(0);
        drop(gate);
        let mut host = counting(0, 2 << 20);
        let large = stream.upload(&host)?;
        host.fill(0);
        assert!(stream.download(&small)? == counting(0, 100));
        assert!(stream.download(&large)? == counting(0, 2 << 20));
        random_programs()
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn a_forked_child_is_told_of_the_fork() {
    alone(|| {
        let stream = stream();
        // SAFETY: the process has no other thread that holds a lock, and the child ends with `_exit`.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let errors = [
                Device::count().err(),
                Device::new(1).err(),
                stream.zeros::<u8>(1).err(),
                stream.synchronize().err(),
            ];
            let names_the_fork = |error: &Option<Error>| matches!(error, Some(error @ Error::Forked { .. }) if error.to_string().contains("forked"));
            let wrong = errors.iter().filter(|error| !names_the_fork(error)).count();
            // SAFETY: it ends the process.
            unsafe { libc::_exit(wrong as i32) };
        }
        let mut status = -1;
        // SAFETY: the pointer is valid.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!(status, 0);
        stream.synchronize()
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn an_older_driver_is_told_which_nvcc_suits_it_and_why_the_cubin_failed() {
    with_setting("KERNELBIND_SIM_DRIVER", "12000", || {
        let device = Device::new(0)?;
        let text = message(device.preload::<mix::Kernel>());
        assert!(text.contains("build with nvcc 12.0 or older"), "{text}");

        let error = device.preload::<new_ptx_and_cubin::Kernel>().unwrap_err();
        let text = error.to_string();
        assert!(text.contains("NO_BINARY_FOR_GPU"), "{text}");
        assert!(
            text.contains("nvcc 12.0") && !text.contains(".arch"),
            "{text}"
        );
        Ok(())
    });
}

/// Copies each way between two devices twice, and returns how many contexts and pools were opened.
fn opened_by_copies() -> Result<[u64; 2]> {
    let (here, there) = (stream(), Device::new(1)?.new_stream()?);
    let (mut x, mut y) = (here.upload(&[7u32])?, there.zeros(1)?);
    let made = calls(|| {
        (0..2).try_for_each(|_| {
            here.copy_between_devices(&x, &mut y)?;
            here.copy_between_devices(&y, &mut x)
        })
    });
    assert_eq!(there.download(&y)?, [7]);
    Ok(["cuCtxEnablePeerAccess", "cuMemPoolSetAccess"].map(|name| made.get(name)))
}

#[test]
#[ignore = "needs the simulated driver"]
fn the_first_copy_between_devices_enables_peer_access() {
    alone(|| opened_by_copies().map(|opened| assert_eq!(opened, [2, 2])));
}

#[test]
#[ignore = "needs the simulated driver"]
fn devices_that_are_not_peers_still_copy() {
    with_setting("KERNELBIND_SIM_PEERS", "0", || {
        opened_by_copies().map(|opened| assert_eq!(opened, [0, 0]))
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn peer_access_can_be_turned_off() {
    with_setting("KERNELBIND_PEER_ACCESS", "0", || {
        opened_by_copies().map(|opened| assert_eq!(opened, [0, 0]))
    });
}
