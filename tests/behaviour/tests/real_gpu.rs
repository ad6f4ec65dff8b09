//! What the simulated driver cannot show. Names end in `on_a_real_gpu`, by which xtask skips them.

use std::{ptr, thread};

use cudarc::driver::sys;
use kernelbind::{Device, DevicePtr, Error, Limit, PagePool, Pointees, Result, Until, kernel};
use kernelbind_tests::pages::set_of;
use kernelbind_tests::{
    SLOW, alone, device, eventually, new_ptx_and_cubin, refuse_simulator, slow_copy, stream,
    streams,
};

#[kernel]
unsafe extern "C" {
    #[launch(threads = n)]
    safe fn last_indices(n: usize, #[len(8)] out: &mut [usize]);

    #[launch(grid = 1, block = 1)]
    safe fn deep_stack(index: u32, #[len(1)] out: &mut [u32]);

    #[launch(grid = 1, block = 1)]
    fn meet(arrivals: DevicePtr<u32>, pool: DevicePtr<u32>, element: u32, pages: Pointees);
}

#[test]
#[ignore = "needs a real GPU"]
fn more_threads_than_fit_in_32_bits_are_covered_on_a_real_gpu() -> Result<()> {
    refuse_simulator();
    let stream = stream();
    let (n, mut out) = ((1 << 32) + 5, stream.zeros(8)?);
    last_indices::launch(&stream, (n, &mut out))?;
    assert_eq!(stream.download(&out)?, (n - 8..n).collect::<Vec<_>>());
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn ptx_that_is_too_new_runs_from_its_cubin_on_a_real_gpu() -> Result<()> {
    refuse_simulator();
    let stream = stream();
    let mut out = stream.zeros(1)?;
    new_ptx_and_cubin::launch(&stream, (&mut out,))?;
    assert_eq!(stream.download(&out)?, [42]);
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn nodes_fill_and_copy_more_than_4_gib_on_a_real_gpu() -> Result<()> {
    refuse_simulator();
    let (stream, len) = (stream(), (1 << 32) + 5);
    let mut graph = stream.capture(
        (stream.zeros::<u8>(len)?, stream.zeros(len)?),
        |(x, y), stream| {
            stream.fill(x, 7)?;
            stream.copy(x, y)
        },
    )?;
    graph.launch(&stream)?;
    assert_eq!(
        stream.download(&graph.resources().1.slice(len - 8..))?,
        [7; 8]
    );
    Ok(())
}

#[test]
#[ignore = "needs a real GPU"]
fn a_context_that_is_not_primary_counts_as_a_device_on_a_real_gpu() {
    refuse_simulator();
    alone(|| {
        let mut context = ptr::null_mut();
        let ours = stream();
        // SAFETY: the out-pointer is valid, and the context is never destroyed.
        let device = unsafe {
            sys::cuCtxCreate_v4(&mut context, ptr::null_mut(), 0, 0)
                .result()
                .unwrap();
            Device::wrap_context(context.cast())
        }?;
        assert!(device.ordinal() == 0 && device != *ours.device());
        let [a, b] = [device.new_stream()?, device.new_stream()?];
        let (x, mut y, mut z) = (a.upload(&[5])?, a.zeros(1)?, ours.zeros(1)?);
        slow_copy::launch(&a, (SLOW, &x, &mut y))?;
        assert!(matches!(
            ours.copy(&y, &mut z),
            Err(Error::WrongContext {
                argument: "from",
                ..
            })
        ));
        // SAFETY: `ours` outlives the call.
        let wrapped = unsafe { device.wrap_stream(ours.to_raw()?) };
        assert!(matches!(wrapped, Err(Error::WrongContext { .. })));
        b.copy_between_devices(&y, &mut z)?;
        assert_eq!((b.download(&y)?, ours.download(&z)?), (vec![5], vec![5]));
        Ok(())
    });
}

#[test]
#[ignore = "needs a real GPU"]
fn kernels_on_disjoint_page_sets_run_at_the_same_time_on_a_real_gpu() {
    refuse_simulator();
    // Alone, since the streams of other tests could share a hardware queue with these.
    alone(|| {
        let streams = streams::<2>();
        let first = &streams[0];
        first.device().preload::<meet::Kernel>()?;
        let (pool, arrivals) = (PagePool::new(first.zeros(2)?, 1)?, first.zeros(1)?);
        first.synchronize()?;
        let mut sets = [set_of(&pool, 1)?, set_of(&pool, 1)?];
        for (stream, set) in streams.iter().zip(&mut sets) {
            let (page, pages) = (set.pages()[0], Pointees::new().write_pages([set]));
            // SAFETY: each writes its own page, and `arrivals` is used atomically and outlasts both.
            unsafe { meet::launch(stream, (arrivals.device_ptr(), pool.base(), page, pages)) }?;
        }
        for set in &sets {
            assert_eq!(first.download(&set.page(0))?, [2]);
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a real GPU"]
fn a_preloaded_kernel_with_a_large_stack_launches_beside_a_value_wait_on_a_real_gpu() {
    refuse_simulator();
    alone(|| {
        let (device, [held, ours]) = (device(), streams());
        device.preload::<deep_stack::Kernel>()?;
        assert!(device.limit(Limit::Stack)? >= 32 << 10);
        let (gate, mut out) = (device.new_signal(0)?, ours.zeros(1)?);
        held.wait_value(&gate, Until::Equals(1))?;
        let launch =
            thread::spawn(move || deep_stack::launch(&ours, (77, &mut out)).map(|()| (ours, out)));
        eventually(|| launch.is_finished());
        gate.set(1);
        let (ours, out) = launch.join().unwrap()?;
        assert_eq!(ours.download(&out)?, [77]);
        Ok(())
    });
}
