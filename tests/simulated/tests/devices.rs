//! Two devices.

use std::env;

use kernelbind::{Device, Error, LaunchRecorder, RawSlice, Result};
use kernelbind_sim_control::{Injection, Scope};
use kernelbind_simulated::{calls, queued_work, simulator};
use kernelbind_tests::{
    LARGE, SLOW, alone, counting, crash, eventually, message, mix, rerun_alone, slow_copy, stream,
};

#[test]
#[ignore = "needs the simulated driver"]
fn memory_of_another_device_is_named_and_nothing_is_queued() -> Result<()> {
    let (here, abroad) = (stream(), Device::new(1)?);
    let (mut ours, mut theirs) = (here.zeros::<u32>(4)?, abroad.new_stream()?.zeros::<u32>(4)?);
    // After this the stream has used both, which must not pass for a licence to launch on both.
    here.copy_between_devices(&ours, &mut theirs)?;
    here.copy_between_devices(&theirs, &mut ours)?;
    let (pool, event) = (abroad.default_pool()?, abroad.new_stream()?.timed_event()?);
    let now = here.timed_event()?;

    let made = calls(|| {
        assert_eq!(
            message(mix::launch(&here, (1, None, Some(&theirs), &mut ours))),
            "launch of `mix`: `b` is on device 1, but must be on device 0"
        );
        let raw = |slice| {
            let mut recorder = LaunchRecorder::new(&here, "by hand").permissive();
            // SAFETY: nothing is queued.
            unsafe { recorder.read_raw("raw", slice) };
            recorder.preflight().map(drop)
        };
        let results = [
            ("raw", raw(theirs.as_raw())),
            ("raw", raw(RawSlice::new(theirs.as_raw().address(), 4))),
            ("out", mix::launch(&here, (1, None, None, &mut theirs))),
            (
                "out",
                mix::launch(&here, (1, None, None, &mut theirs.slice_mut(..0))),
            ),
            ("to", here.fill(&mut theirs, 1)),
            ("from", here.copy(&theirs, &mut ours)),
            ("from", here.download(&theirs).map(drop)),
            ("pool", here.zeros_in::<u8>(&pool, 1).map(drop)),
            ("pool", here.device().set_current_pool(&pool)),
            ("earlier", now.elapsed_since(&event).map(drop)),
        ];
        for (name, result) in results {
            assert!(
                matches!(result, Err(Error::WrongDevice { argument, expected: 0, found: 1, .. }) if argument == name),
                "{result:?}"
            );
        }
        Ok(())
    });
    assert_eq!(queued_work(&made), 0, "{made:?}");
    Ok(())
}

#[test]
#[ignore = "needs the simulated driver"]
fn copies_pinned_memory_and_events_are_ordered_across_devices() -> Result<()> {
    let (here, there) = (stream(), Device::new(1)?.new_stream()?);
    there.device().current_pool()?.set_cache_limit(0);
    for carrier in [&here, &there] {
        let (source, mut x, mut y) = (
            here.upload(&counting(1, LARGE))?,
            here.zeros(LARGE)?,
            there.zeros(LARGE)?,
        );
        let (mut z, mut pinned) = (there.zeros(LARGE)?, here.device().pinned_zeros(LARGE)?);
        slow_copy::launch(&here, (SLOW, &source, &mut x))?;
        carrier.copy_between_devices(&x, &mut y)?;
        slow_copy::launch(&there, (SLOW, &y, &mut z))?;
        there.download_pinned(&z, &mut pinned)?;
        carrier.copy_between_devices(&x, &mut y)?;
        drop(y);
        here.upload_pinned(&pinned, &mut x)?;
        there.wait_for(&here.event()?)?;
        there.synchronize()?;
        assert!(here.is_idle()? && here.download(&x)? == counting(1, LARGE));
    }
    Ok(())
}

#[test]
#[ignore = "needs the simulated driver"]
fn work_on_one_device_leaves_another_current() -> Result<()> {
    let (here, abroad) = (stream(), Device::new(1)?);
    let _guard = abroad.make_current()?;
    let made = calls(|| {
        let mut x = here.upload(&[1])?;
        mix::launch(&here.device().legacy_stream()?, (1, None, None, &mut x))?;
        mix::launch(&here, (1, None, None, &mut x))?;
        assert_eq!(here.download(&x)?, [993]);
        Ok(())
    });
    assert!(
        made.get("cuCtxSetCurrent") == 0
            && made.get("cuCtxPushCurrent") == made.get("cuCtxPopCurrent")
    );
    assert!(made.get("cuCtxPushCurrent") > 0);
    Ok(())
}

#[test]
#[ignore = "needs the simulated driver"]
fn a_fault_spoils_only_its_own_device_and_its_teardown_still_runs() {
    alone(|| {
        let (here, there) = (stream(), Device::new(1)?.new_stream()?);
        let (mut ours, mut theirs) = (here.upload(&[1])?, there.zeros(1)?);
        let pool = there.device().current_pool()?;
        pool.set_cache_limit(0);
        assert!(
            crash::launch(&there, (&mut theirs,))
                .and_then(|()| there.synchronize())
                .is_err()
        );

        let refused = calls(|| {
            let results = [
                here.copy_between_devices(&theirs, &mut ours),
                there.fill(&mut theirs, 1),
            ];
            assert!(
                results
                    .iter()
                    .all(|result| matches!(result, Err(Error::Unhealthy { device: 1, .. })))
            );
            Ok(())
        });
        assert_eq!(refused.total(), 0);
        let before = simulator().calls(Scope::Process);
        drop((theirs, there));
        let teardown = || simulator().calls(Scope::Process).since(&before);
        eventually(|| teardown().get("cuStreamDestroy") > 0 && pool.pending_bytes() == 0);
        let teardown = teardown();
        assert_eq!(
            (
                teardown.get("cuStreamDestroy"),
                teardown.get("cuMemFreeAsync")
            ),
            (1, 0)
        );
        assert_eq!(here.download(&ours)?, [1]);
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn a_fault_does_not_spread_through_pinned_memory() {
    for noticed_first in [false, true] {
        const SETTING: &str = "KERNELBIND_TEST_NOTICED";
        if rerun_alone(|command| _ = command.env(SETTING, noticed_first.to_string())).is_some() {
            continue;
        }
        let test = || -> Result<()> {
            let (here, there) = (stream(), Device::new(1)?.new_stream()?);
            let (mut ours, mut theirs) = (here.upload(&[1])?, there.zeros(1)?);
            let mut pinned = here.device().pinned_zeros(1)?;
            // With this stream idle, the only event that the upload needs is the other device's.
            here.synchronize()?;
            there.download_pinned(&theirs, &mut pinned)?;
            let _failure;
            if env::var(SETTING).unwrap() == "true" {
                let crashed = crash::launch(&there, (&mut theirs,));
                assert!(crashed.and_then(|()| there.synchronize()).is_err());
            } else {
                let illegal_address = Injection::fail_named_call("cuEventRecord", 1, 700);
                _failure = simulator().inject(Scope::Thread, illegal_address);
            }
            let result = here.upload_pinned(&pinned, &mut ours);
            assert!(
                matches!(result, Err(Error::Unhealthy { device: 1, .. })),
                "{result:?}"
            );
            assert_eq!(here.download(&ours)?, [1]);
            Ok(())
        };
        return test().unwrap();
    }
}
