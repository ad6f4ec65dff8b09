//! What concerns a whole device: its limits, and waiting for it.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use kernelbind::{Error, Limit, Result, WaitMode};
use kernelbind_sim_control::{Scope, Simulator};
use kernelbind_tests::{SLOW, alone, counting, device, slow_copy, stream, streams};

#[test]
#[ignore = "needs a CUDA driver"]
fn synchronize_waits_for_every_stream() {
    alone(|| {
        let device = device();
        for mode in [WaitMode::Spin, WaitMode::Sleep] {
            device.set_wait_mode(mode);
            let finished = Arc::new(AtomicUsize::new(0));
            let streams = streams::<3>();
            for stream in &streams {
                slow_copy::launch(stream, (SLOW, &stream.zeros(1)?, &mut stream.zeros(1)?))?;
                let finished = Arc::clone(&finished);
                stream.call_host(move || _ = finished.fetch_add(1, SeqCst))?;
            }
            device.synchronize()?;
            assert_eq!(finished.load(SeqCst), 3);
            assert!(streams.iter().all(|stream| stream.is_idle().unwrap()));
        }
        let refused = stream().capture((), |(), _| device.synchronize());
        assert!(matches!(
            refused.unwrap_err().error(),
            Error::InCapture { .. }
        ));
        Ok(())
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_sleeping_wait_gives_the_same_results_and_never_spins_in_the_driver() {
    alone(|| {
        let (device, stream) = (device(), stream());
        assert_eq!(device.wait_mode(), WaitMode::Spin);
        device.set_wait_mode(WaitMode::Sleep);
        let (x, mut y) = (stream.upload(&counting(1, 9))?, stream.zeros(9)?);
        slow_copy::launch(&stream, (SLOW, &x, &mut y))?;
        assert_eq!(stream.download(&y)?, counting(1, 9));
        slow_copy::launch(&stream, (SLOW, &x, &mut y))?;
        let end = stream.event()?;
        stream.synchronize()?;
        assert!(end.is_done()?);
        if let Some(simulator) = Simulator::find() {
            let made = simulator.calls(Scope::Thread);
            assert_eq!(
                made.get("cuStreamSynchronize") + made.get("cuEventSynchronize"),
                0
            );
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn limits_can_be_raised() {
    alone(|| -> Result<()> {
        let device = device();
        for limit in [Limit::Stack, Limit::Heap, Limit::PrintfBuffer] {
            let wanted = 2 * device.limit(limit)?;
            assert!(wanted > 0);
            device.set_limit(limit, wanted)?;
            assert!(device.limit(limit)? >= wanted, "{limit:?}");
        }
        Ok(())
    });
}
