//! Hand-offs on raw handles.

use std::sync::Arc;
use std::{ptr, thread};

use cudarc::driver::{CudaSlice, CudaStream, sys};
use kernelbind::{
    Device, Error, ForeignMemory, LaunchRecorder, RawSlice, Readiness, Result, Stream, Until,
};
use kernelbind_tests::foreign::{self, Deleter, address, dawdle, untracked};
use kernelbind_tests::{
    LARGE, SLOW, alone, counting, device, message, mix, slow_copy, stream, streams,
};

use crate::each_kind;

fn wrap(theirs: &CudaStream) -> Stream {
    // SAFETY: each test keeps its foreign streams until the end.
    unsafe { device().wrap_stream(theirs.cu_stream().cast()) }.unwrap()
}

fn memory(slice: &CudaSlice<u32>, readiness: Readiness) -> ForeignMemory<u32> {
    // SAFETY: each test keeps the slice, and uses it only as the hand-off allows.
    unsafe { ForeignMemory::new(address(slice), slice.len(), readiness) }
}

/// Counts from 1, once the stream has got round to it.
fn slowly_written(theirs: &Arc<CudaStream>) -> CudaSlice<u32> {
    let (source, mut slice) = (
        theirs.clone_htod(&counting(1, LARGE)).unwrap(),
        theirs.alloc_zeros(LARGE).unwrap(),
    );
    dawdle(theirs);
    theirs.memcpy_dtod(&source, &mut slice).unwrap();
    slice
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_foreign_read_falls_between_two_of_our_writes() -> Result<()> {
    let [a, b] = streams();
    for theirs in each_kind(&untracked()) {
        let (source, mut x) = (a.upload(&counting(1, LARGE))?, a.zeros(LARGE)?);
        let seen = theirs.alloc_zeros::<u32>(LARGE).unwrap();
        slow_copy::launch(&a, (2 * SLOW, &source, &mut x))?;
        let exported = wrap(&theirs).export(x)?;
        // SAFETY: the export and `seen` outlive the copy.
        unsafe {
            foreign::slow_copy(
                &theirs,
                exported.resources().as_raw().address(),
                address(&seen),
                LARGE,
            )
        };
        let (mut x, witness) = exported.finish()?;
        b.fill(&mut x, 0)?;
        witness.wait()?;
        assert!(theirs.clone_dtoh(&seen).unwrap() == counting(1, LARGE));
        assert!(a.download(&x)? == [0; LARGE]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_abandoned_export_still_fences_even_on_another_thread() -> Result<()> {
    let (ours, pool) = (stream(), device().new_pool()?);
    for theirs in each_kind(&untracked()) {
        let seen = theirs.alloc_zeros::<u32>(LARGE).unwrap();
        let exported = wrap(&theirs).export(ours.upload_in(&pool, &counting(1, LARGE))?)?;
        exported.ready().wait()?;
        // SAFETY: the export's drop keeps the memory until the copy is over.
        unsafe {
            foreign::slow_copy(
                &theirs,
                exported.resources().as_raw().address(),
                address(&seen),
                LARGE,
            )
        };
        thread::spawn(move || drop(exported)).join().unwrap();
        let _reused = ours.zeros_in::<u32>(&pool, LARGE)?;
        assert!(theirs.clone_dtoh(&seen).unwrap() == counting(1, LARGE));
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_import_follows_a_stream_or_an_event_with_or_without_the_host() -> Result<()> {
    let [a, b] = streams();
    for theirs in each_kind(&untracked()) {
        for (by_event, blocking) in [(false, false), (false, true), (true, false), (true, true)] {
            let slice = slowly_written(&theirs);
            let event = theirs.record_event(None).unwrap();
            let readiness = if by_event {
                Readiness::Event(event.cu_event().cast())
            } else {
                Readiness::Stream(wrap(&theirs))
            };
            let memory = memory(&slice, readiness);
            let imported = if blocking {
                device().import_ready(memory)
            } else {
                a.import(memory)
            }?;
            assert!(!blocking || event.is_complete());
            assert!(b.download(&imported)? == counting(1, LARGE));
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn the_producer_follows_a_drop_or_a_witness() -> Result<()> {
    let [a, b] = streams();
    let source = a.upload(&counting(5, LARGE))?;
    for theirs in each_kind(&untracked()) {
        for ending in 0..3 {
            let slice = theirs.alloc_zeros(LARGE).unwrap();
            let mut imported = a.import(memory(&slice, Readiness::Stream(wrap(&theirs))))?;
            slow_copy::launch(&b, (SLOW, &source, imported.try_mut()?))?;
            match ending {
                0 => drop(imported),
                1 => thread::spawn(move || drop(imported)).join().unwrap(),
                _ => wrap(&theirs).wait_for(&imported.finish(&a)?)?,
            }
            assert!(theirs.clone_dtoh(&slice).unwrap() == counting(5, LARGE));
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn the_host_never_waits_and_the_owner_goes_once_the_uses_are_over() {
    alone(|| {
        let ([ours, other], theirs, gate) = (
            streams(),
            untracked().new_stream().unwrap(),
            device().new_signal(0)?,
        );
        let (slice, mut out, producer) = (
            theirs.clone_htod(&[1u32]).unwrap(),
            ours.zeros(1)?,
            wrap(&theirs),
        );
        let (deleter, deleted) = Deleter::new();
        producer.wait_value(&gate, Until::Equals(1))?;
        let imported =
            ours.import(memory(&slice, Readiness::Stream(producer)).owner((slice, deleter)))?;
        mix::launch(&other, (0, Some(&imported), None, &mut out))?;
        drop(imported);
        let (out, witness) = wrap(&theirs).export(out)?.finish()?;
        assert!(!witness.is_done()? && deleted.try_recv().is_err());
        gate.set(1);
        assert_eq!(deleted.iter().count(), 1);
        assert!(other.is_idle()?);
        assert_eq!(ours.download(&out)?, [7]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn strict_mode_refuses_foreign_memory_until_it_is_imported() -> Result<()> {
    let (ours, theirs) = (stream(), untracked().new_stream().unwrap());
    let slice = theirs.alloc_zeros::<u32>(4).unwrap();
    let preflight = |raw| {
        let mut recorder = LaunchRecorder::new(&ours, "by hand");
        // SAFETY: nothing is queued.
        unsafe { recorder.read_raw("weights", raw) };
        recorder.preflight().map(drop)
    };
    let bare = RawSlice::new(address(&slice) + 4, 8);
    let text = message(preflight(bare));
    assert!(
        text.contains("`weights`") && text.contains("`Stream::import`"),
        "{text}"
    );
    let imported = ours.import(memory(&slice, Readiness::Stream(wrap(&theirs))))?;
    let raw = imported.as_raw();
    preflight(bare).and(preflight(raw))?;
    drop(imported);
    assert!(matches!(
        (preflight(bare), preflight(raw)),
        (Err(Error::Untracked { .. }), Err(Error::Stale { .. }))
    ));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn imported_memory_serves_a_graph_and_read_only_memory_is_never_written() -> Result<()> {
    let (ours, theirs) = (stream(), untracked().new_stream().unwrap());
    let (x, y) = (
        theirs.clone_htod(&[1u32]).unwrap(),
        theirs.alloc_zeros(1).unwrap(),
    );
    let mut input = ours.import(memory(&x, Readiness::Stream(wrap(&theirs))).read_only())?;
    assert!(input.is_read_only() && matches!(input.try_mut(), Err(Error::ReadOnly { .. })));
    let output = ours.import(memory(&y, Readiness::Stream(wrap(&theirs))))?;
    let mut graph = ours.capture((input, output), |(input, output), stream| {
        assert!(matches!(
            stream.import(memory(&x, Readiness::Now)),
            Err(Error::InCapture { .. })
        ));
        mix::launch(stream, (0, Some(input), None, output.try_mut()?))
    })?;
    graph.launch(&ours)?;
    drop(graph);
    assert_eq!(theirs.clone_dtoh(&y).unwrap(), [7]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn bad_memory_is_refused_with_its_context_and_its_owner_is_dropped() {
    let (ours, theirs, host) = (stream(), untracked().new_stream().unwrap(), [0u32; 4]);
    let slice = theirs.alloc_zeros::<u32>(4).unwrap();
    let good = address(&slice);
    for (address, len, readiness, expected) in [
        (
            0,
            4,
            Readiness::Now,
            "with nothing as its readiness: the address is null",
        ),
        (
            good + 2,
            1,
            Readiness::Stream(wrap(&theirs)),
            "with a stream as its readiness: 0x",
        ),
        (
            good + 2,
            1,
            Readiness::Now,
            "is not aligned to the 4 bytes of `u32`",
        ),
        (
            good,
            usize::MAX / 2,
            Readiness::Now,
            "overflow the address space",
        ),
        (good, 1 << 44, Readiness::Now, "is not in device memory"),
        (
            host.as_ptr() as u64,
            4,
            Readiness::Now,
            "is not in device memory",
        ),
        (
            good,
            4,
            Readiness::Event(ptr::null_mut()),
            "import: to device 0, with an event as its readiness: the event is null",
        ),
    ] {
        let (deleter, deleted) = Deleter::new();
        // SAFETY: it is refused.
        let text =
            message(ours.import(
                unsafe { ForeignMemory::<u32>::new(address, len, readiness) }.owner(deleter),
            ));
        assert!(text.contains(expected), "{text}");
        assert_eq!(deleted.try_iter().count(), 1);
    }
    // SAFETY: there are no elements.
    let empty = ours
        .import(unsafe { ForeignMemory::<u32>::new(0, 0, Readiness::Now) })
        .unwrap();
    assert!(ours.download(&empty).unwrap().is_empty());
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_handle_has_one_identity_and_is_not_destroyed() -> Result<()> {
    let (context, ours) = (untracked(), stream());
    let theirs = context.new_stream().unwrap();
    // SAFETY: the handles outlive the results.
    unsafe {
        assert_eq!(Device::wrap_context(context.cu_ctx().cast())?, device());
        assert_eq!(device().wrap_stream(ours.to_raw()?)?, ours);
    }
    assert_eq!(wrap(&theirs), wrap(&theirs));
    assert_eq!(wrap(&theirs).to_raw()?, theirs.cu_stream().cast());
    assert_eq!(wrap(&context.default_stream()), device().legacy_stream()?);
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
fn a_capture_of_a_shared_stream_is_left_valid_and_delays_a_fence() {
    alone(|| {
        let ([ours, other], theirs) = (streams(), untracked().new_stream().unwrap());
        let mut x = ours.zeros(1)?;
        mix::launch(&ours, (1, None, None, &mut x))?;
        for shared in [ours, wrap(&theirs)] {
            let (handle, (deleter, deleted)) = (shared.to_raw()?.cast(), Deleter::new());
            // SAFETY: there are no elements.
            let imported = other.import(
                unsafe { ForeignMemory::<u32>::new(0, 0, Readiness::Stream(shared.clone())) }
                    .owner(deleter),
            )?;
            // SAFETY: the handle is live.
            unsafe {
                sys::cuStreamBeginCapture_v2(
                    handle,
                    sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL,
                )
            }
            .result()
            .unwrap();
            assert!(matches!(
                mix::launch(&shared, (9, None, None, &mut x)),
                Err(Error::ForeignCapture { .. })
            ));
            assert_eq!(other.download(&x)?, [1]);
            drop(imported);
            assert!(deleted.try_recv().is_err());
            // SAFETY: the handle is live and the out-pointer is valid.
            unsafe { sys::cuStreamEndCapture(handle, &mut ptr::null_mut()) }
                .result()
                .unwrap();
            assert_eq!(deleted.iter().count(), 1);
        }
        device().check_health()
    });
}
