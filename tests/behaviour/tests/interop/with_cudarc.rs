//! cudarc's slices in our launchers, and ours in its calls.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;
use std::thread;

use cudarc::driver::{CudaContext, result, sys};
use kernelbind::{Error, ForeignMemory, Readiness, Result, Stream};
use kernelbind_tests::foreign::{address, dawdle, untracked};
use kernelbind_tests::{LARGE, SLOW, alone, counting, device, mix, slow_copy, stream, streams};

use crate::each_kind;

#[test]
#[ignore = "needs a CUDA driver"]
fn borrowed_slices_are_ordered_both_ways_with_tracking_on_or_off() -> Result<()> {
    let [a, b] = streams();
    for context in [CudaContext::new(0).unwrap(), untracked()] {
        for theirs in each_kind(&context) {
            for borrower in [Stream::from_cudarc(&theirs)?, a.clone()] {
                let source = theirs.clone_htod(&counting(1, LARGE)).unwrap();
                let [mut x, mut y] = [(); 2].map(|()| theirs.alloc_zeros::<u32>(LARGE).unwrap());
                dawdle(&theirs);
                theirs.memcpy_dtod(&source, &mut x).unwrap();
                borrower.borrow_from_cudarc(
                    (&x.slice(1..), &mut y.slice_mut(..LARGE - 1)),
                    |(x, y)| slow_copy::launch(&b, (SLOW, x, y)),
                )?;
                theirs.memset_zeros(&mut x).unwrap();
                assert!(theirs.clone_dtoh(&y).unwrap()[..LARGE - 1] == counting(2, LARGE - 1));
            }
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn with_tracking_on_cudarcs_other_streams_are_ordered_too() -> Result<()> {
    let (ours, context) = (stream(), CudaContext::new(0).unwrap());
    let [home, before, after] = [(); 3].map(|()| context.new_stream().unwrap());
    let source = before.clone_htod(&counting(1, LARGE)).unwrap();
    let [mut x, mut y] = [(); 2].map(|()| home.alloc_zeros::<u32>(LARGE).unwrap());
    dawdle(&before);
    before.memcpy_dtod(&source, &mut x).unwrap();
    ours.borrow_from_cudarc((&x, &mut y), |(x, y)| {
        slow_copy::launch(&ours, (SLOW, x, y))
    })?;
    after.memset_zeros(&mut x).unwrap();
    assert!(after.clone_dtoh(&y).unwrap() == counting(1, LARGE));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_borrow_that_panics_is_still_fenced() -> Result<()> {
    let (ours, theirs) = (stream(), untracked().per_thread_stream());
    let (source, mut y) = (
        ours.upload(&counting(1, LARGE))?,
        theirs.alloc_zeros::<u32>(LARGE).unwrap(),
    );
    let borrow = || {
        ours.borrow_from_cudarc(&mut y, |y| {
            slow_copy::launch(&ours, (SLOW, &source, y)).map(|()| panic!("out of cheese"))
        })
    };
    assert!(panic::catch_unwind::<_, Result<()>>(AssertUnwindSafe(borrow)).is_err());
    assert!(theirs.clone_dtoh(&y).unwrap() == counting(1, LARGE));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_imported_slice_and_a_wrapped_stream_outlive_their_cudarc_handles() -> Result<()> {
    let theirs = CudaContext::new(0).unwrap().new_stream().unwrap();
    let (wrapped, ours) = (Stream::from_cudarc(&theirs)?, stream());
    let imported = ours.import_from_cudarc(theirs.clone_htod(&counting(1, LARGE)).unwrap())?;
    drop(theirs);
    let mut out = ours.zeros(LARGE)?;
    slow_copy::launch(&ours, (SLOW, &imported, &mut out))?;
    drop(imported);
    assert!(wrapped.download(&out)? == counting(1, LARGE));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn lent_slices_are_ordered_on_the_lenders_stream_and_on_any_other() -> Result<()> {
    let ([a, b, c], elsewhere) = (streams(), untracked().new_stream().unwrap());
    for is_elsewhere in [false, true] {
        let (source, mut x, mut y) = (
            a.upload(&counting(1, LARGE))?,
            a.zeros(LARGE)?,
            a.zeros::<u32>(LARGE)?,
        );
        slow_copy::launch(&a, (2 * SLOW, &source, &mut x))?;
        let copied = b.lend_to_cudarc(
            "copy",
            (&x.slice(1..), &mut y.slice_mut(1..)),
            |cuda, (x, mut y)| {
                let on = if is_elsewhere { &elsewhere } else { cuda };
                dawdle(on);
                on.memcpy_dtod(&x, &mut y)
            },
        );
        copied?.unwrap();
        c.fill(&mut x, 0)?;
        assert!(c.download(&y)?[1..] == counting(2, LARGE - 1));
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_handle_made_before_a_capture_works_inside_it() {
    alone(|| {
        for ours in [
            stream(),
            Stream::from_cudarc(&untracked().per_thread_stream())?,
        ] {
            let handle = ours.to_cudarc()?;
            let mut graph = ours.capture((ours.zeros(1)?, ours.zeros(1)?), |(x, y), stream| {
                mix::launch(stream, (1, None, None, x))?;
                let refused = stream.lend_to_cudarc("copy", &*x, |_, _| ());
                assert!(matches!(refused, Err(Error::InCapture { .. })));
                // SAFETY: the copy uses only the lent slices.
                unsafe {
                    stream.lend_to_cudarc_capturable("copy", (&*x, &mut *y), |_, (x, mut y)| {
                        handle.memcpy_dtod(&x, &mut y)
                    })
                }?
                .unwrap();
                mix::launch(stream, (0, None, None, y))
            })?;
            for expected in [31, 32 * 31] {
                graph.launch(&stream())?;
                assert_eq!(ours.download(&graph.resources().1)?, [expected]);
            }
        }
        let on_legacy = device()
            .legacy_stream()?
            .capture(stream().zeros::<u8>(1)?, |x, stream| {
                // SAFETY: nothing is queued.
                unsafe { stream.lend_to_cudarc_capturable("nothing", x, |_, _| ()) }
            });
        assert!(matches!(
            on_legacy.unwrap_err().error(),
            Error::InCapture { .. }
        ));
        Ok(())
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn our_stream_as_cudarcs_may_outlive_ours() -> Result<()> {
    let theirs = stream().to_cudarc()?;
    assert_eq!(
        theirs
            .clone_dtoh(&theirs.clone_htod(&[3u8]).unwrap())
            .unwrap(),
        [3]
    );
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_borrow_that_cannot_fence_waits() {
    alone(|| {
        let (ours, home) = (stream(), untracked().new_stream().unwrap());
        let (source, mut y) = (
            ours.upload(&counting(1, LARGE))?,
            home.alloc_zeros::<u32>(LARGE).unwrap(),
        );
        let launched = ours.borrow_from_cudarc(&mut y, |y| {
            slow_copy::launch(&ours, (SLOW, &source, y))?;
            home.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)
                .unwrap();
            ours.event()
        })?;
        assert!(launched.is_done()?);
        // SAFETY: the handle is live and the out-pointer is valid.
        unsafe { sys::cuStreamEndCapture(home.cu_stream(), &mut std::ptr::null_mut()) }
            .result()
            .unwrap();
        assert!(home.clone_dtoh(&y).unwrap() == counting(1, LARGE));
        Ok(())
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_refused_import_hands_the_slice_back() -> Result<()> {
    let (theirs, mut back) = (untracked().new_stream().unwrap(), None);
    let slice = theirs.clone_htod(&[3u8]).unwrap();
    stream().capture((), |(), stream| {
        back = Some(stream.import_from_cudarc(slice).unwrap_err().into_parts().1);
        Ok(())
    })?;
    assert_eq!(theirs.clone_dtoh(&back.unwrap()).unwrap(), [3]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn cudarc_orders_its_slices_between_two_of_our_streams() -> Result<()> {
    let [a, b] = streams();
    let (first, second) = (a.to_cudarc()?, b.to_cudarc()?);
    let source = first.clone_htod(&counting(1, LARGE)).unwrap();
    let mut x = first.alloc_zeros::<u32>(LARGE).unwrap();
    dawdle(&first);
    first.memcpy_dtod(&source, &mut x).unwrap();
    assert!(second.clone_dtoh(&x).unwrap() == counting(1, LARGE));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_shared_borrow_does_not_hide_cudarcs_read_on_another_stream() -> Result<()> {
    let context = CudaContext::new(0).unwrap();
    let [home, other] = [(); 2].map(|()| context.new_stream().unwrap());
    let ours = Stream::from_cudarc(&home)?;
    let mut x = home.clone_htod(&counting(1, LARGE)).unwrap();
    let mut seen = other.alloc_zeros::<u32>(LARGE).unwrap();
    let mut copy = ours.zeros::<u32>(LARGE)?;
    dawdle(&other);
    other.memcpy_dtod(&x, &mut seen).unwrap();
    ours.borrow_from_cudarc(&x, |x| ours.copy(x, &mut copy))?;
    ours.borrow_from_cudarc(&mut x, |x| ours.fill(x, 0))?;
    assert!(other.clone_dtoh(&seen).unwrap() == counting(1, LARGE));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_owner_is_dropped_with_its_context_current() {
    /// Reports the current context when it is dropped.
    struct Owner(mpsc::Sender<usize>);

    impl Drop for Owner {
        fn drop(&mut self) {
            let current = result::ctx::get_current().unwrap();
            let _ = self.0.send(current.map_or(0, |context| context.addr()));
        }
    }

    alone(|| {
        let context = CudaContext::new(0).unwrap();
        let theirs = context.default_stream();
        let ours = Stream::from_cudarc(&theirs)?;
        for readiness in [Readiness::Now, Readiness::Stream(ours.clone())] {
            let slice = theirs.alloc_zeros::<u32>(8).unwrap();
            theirs.synchronize().unwrap();
            let (sender, receiver) = mpsc::channel();
            // SAFETY: the slice is ready, and becomes the owner.
            let memory = unsafe { ForeignMemory::<u32>::new(address(&slice), 8, readiness) };
            let imported = ours.import(memory.owner((slice, Owner(sender))))?;
            // A new thread has no context.
            thread::spawn(move || drop(imported)).join().unwrap();
            assert_eq!(receiver.recv().unwrap(), context.cu_ctx().addr());
            context.check_err().unwrap();
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_handle_of_another_stream_in_a_capture_is_named() {
    alone(|| {
        let ours = stream();
        let others = [untracked().new_stream().unwrap(), stream().to_cudarc()?];
        for other in others {
            let buffers = (ours.upload(&[7u32])?, ours.zeros::<u32>(1)?);
            let captured = ours.capture(buffers, |(x, y), stream| {
                // SAFETY: the copy uses only the lent slices.
                unsafe {
                    stream.lend_to_cudarc_capturable("copy", (&*x, y), |_, (x, mut y)| {
                        other.memcpy_dtod(&x, &mut y).unwrap()
                    })
                }
            });
            let (error, (_, y)) = captured.unwrap_err().into_parts();
            let text = error.to_string();
            assert!(text.contains("used on another stream; make the"), "{text}");
            // Nothing ran, and both streams still work.
            assert_eq!(ours.download(&y)?, [0]);
            other.synchronize().unwrap();
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_wait_in_a_captured_library_call_is_named() {
    alone(|| {
        let ours = stream();
        let captured = ours.capture(ours.zeros::<u32>(1)?, |x, stream| {
            // SAFETY: nothing is queued.
            unsafe { stream.lend_to_cudarc_capturable("wait", x, |cuda, _| _ = cuda.synchronize()) }
        });
        let text = captured.unwrap_err().to_string();
        assert!(text.contains("it waited, allocated or used"), "{text}");
        ours.synchronize()
    });
}
