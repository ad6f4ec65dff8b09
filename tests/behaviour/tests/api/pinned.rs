//! Pinned memory, with the host as one more user.

use std::mem;

use kernelbind::{Error, Pinned, Result, Until};
use kernelbind_tests::{
    LARGE, SLOW, alone, batched, counting, device, eventually, message, mix, slow_copy, stream,
    streams,
};

#[test]
#[ignore = "needs a CUDA driver"]
fn an_upload_behind_a_slow_kernel_gets_the_original_whatever_happens_to_the_source() -> Result<()> {
    let fates: [fn(Pinned<u32>); 3] = [
        |mut source| source.host_mut().unwrap().fill(0),
        drop,
        mem::forget,
    ];
    for fate in fates {
        let (stream, source) = (stream(), device().pinned_from(&counting(1, LARGE))?);
        let mut x = stream.zeros(LARGE)?;
        slow_copy::launch(&stream, (SLOW, &stream.zeros(LARGE)?, &mut x))?;
        stream.upload_pinned(&source, &mut x)?;
        fate(source);
        let _reuse = device().pinned_zeros::<u32>(LARGE)?;
        assert!(stream.download(&x)? == counting(1, LARGE));
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn the_host_and_other_streams_follow_a_slow_download() -> Result<()> {
    let [a, b] = streams();
    let (source, mut x, mut y) = (
        a.upload(&counting(1, LARGE))?,
        a.zeros(LARGE)?,
        b.zeros(LARGE)?,
    );
    let mut pinned = device().pinned_zeros(LARGE)?;
    slow_copy::launch(&a, (SLOW, &source, &mut x))?;
    a.download_pinned(&x, &mut pinned)?;
    b.upload_pinned(&pinned, &mut y)?;
    assert!(pinned.host()? == counting(1, LARGE) && b.download(&y)? == counting(1, LARGE));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn pinned_memory_is_cached_by_the_cpu_like_any_other() -> Result<()> {
    use cudarc::driver::sys;
    let (pinned, mut flags) = (device().pinned_zeros::<u32>(LARGE)?, 0);
    // SAFETY: both pointers are valid, and the second is only looked up.
    unsafe { sys::cuMemHostGetFlags(&mut flags, pinned.host()?.as_ptr().cast_mut().cast()) }
        .result()
        .unwrap();
    assert_eq!(flags & sys::CU_MEMHOSTALLOC_WRITECOMBINED, 0);
    assert!(pinned.host()? == [0; LARGE]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn sizes_at_the_extremes() -> Result<()> {
    let (stream, mut empty) = (stream(), device().pinned_zeros::<u64>(0)?);
    stream.download_pinned(&stream.zeros(0)?, &mut empty)?;
    stream.upload_pinned(&empty, &mut stream.zeros(0)?)?;
    assert_eq!(empty.host_mut()?, []);
    assert!(matches!(
        stream.upload_pinned(&empty, &mut stream.zeros(1)?),
        Err(Error::LengthMismatch { .. })
    ));
    assert!(matches!(
        device().pinned_zeros::<u64>(usize::MAX),
        Err(Error::OutOfHostMemory { .. })
    ));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn kernels_read_and_write_pinned_memory_in_order_with_the_host() -> Result<()> {
    let [a, b] = streams();
    let (mut input, mut output) = (device().pinned_from(&[1, 2])?, device().pinned_zeros(2)?);
    slow_copy::launch(&a, (SLOW, &input.mapped(), &mut output.mapped_mut()))?;
    mix::launch(&b, (0, None, None, &mut output.mapped_mut()))?;
    input.host_mut()?.fill(0);
    assert_eq!(output.host()?, [31, 62]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn copies_and_fills_take_mapped_memory_too() -> Result<()> {
    for stream in [stream(), batched()] {
        let (mut x, mut y) = (device().pinned_zeros(2)?, device().pinned_zeros(2)?);
        let mut on_device = stream.zeros(2)?;
        slow_copy::launch(&stream, (SLOW, &on_device, &mut x.mapped_mut()))?;
        stream.upload_to(&[1, 2], &mut x.mapped_mut())?;
        stream.copy(&x.mapped(), &mut on_device)?;
        slow_copy::launch(&stream, (SLOW, &on_device, &mut y.mapped_mut()))?;
        stream.fill(&mut y.mapped_mut().slice_mut(1..), 9)?;
        stream.copy(&y.mapped(), &mut x.mapped_mut())?;
        assert_eq!(stream.download(&x.mapped())?, [1, 9]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn asking_for_pinned_memory_never_waits() {
    alone(|| {
        let stream = stream();
        let (mut x, mut pinned) = (stream.upload(&[7])?, device().pinned_from(&[1, 2, 3])?);
        let signal = device().new_signal(0)?;
        stream.wait_value(&signal, Until::Reaches(1))?;
        stream.download_pinned(&x, &mut pinned.slice_mut(..1))?;
        stream.upload_pinned(&pinned.slice(1..2), &mut x)?;
        assert_eq!(pinned.try_host()?, None);
        assert_eq!(pinned.slice(1..).try_host()?, Some(&[2, 3][..]));
        assert_eq!(pinned.slice_mut(1..).try_host_mut()?, None);
        assert_eq!(pinned.slice_mut(2..).try_host_mut()?, Some(&mut [3][..]));
        signal.set(1);
        eventually(|| pinned.try_host_mut().unwrap().is_some());
        assert_eq!(pinned.try_host()?, Some(&[7, 2, 3][..]));
        Ok(())
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn asking_for_pinned_memory_has_the_batch_sent_that_writes_it() -> Result<()> {
    let (stream, mut pinned) = (batched(), device().pinned_zeros(1)?);
    for round in 0..4 {
        for value in 0..4 {
            stream.fill(&mut pinned.mapped_mut(), 4 * round + value)?;
        }
        eventually(|| pinned.try_host().unwrap() == Some(&[4 * round + 3]));
    }
    assert!(stream.batch_counters().replayed > 0);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_callback_is_ordered_by_the_slices_that_it_declares() -> Result<()> {
    let [a, b, c] = streams();
    let (mut input, mut sum) = (device().pinned_zeros(3)?, device().pinned_zeros(1)?);
    let mut result = c.zeros::<u32>(1)?;
    slow_copy::launch(&a, (SLOW, &a.upload(&[1, 2, 3])?, &mut input.mapped_mut()))?;
    b.call_host_with((&input.slice(1..), &mut sum), |(input, sum)| {
        sum[0] = input.iter().sum();
    })?;
    drop(input);
    let _reuse = device().pinned_zeros::<u32>(3)?;
    c.upload_pinned(&sum, &mut result)?;
    assert_eq!(c.download(&result)?, [5]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_graph_needs_the_slices_of_its_callbacks() -> Result<()> {
    let stream = stream();
    let mut graph = stream.capture(device().pinned_zeros::<u32>(1)?, |count, stream| {
        stream.call_host_with(count, |count| count[0] += 1)
    })?;
    graph.launch(&stream)?;
    graph.launch(&stream)?;
    assert_eq!(graph.resources().host()?, [2]);
    let other = device().pinned_zeros(1)?;
    graph.with_resources_mut(|count| *count = other);
    assert!(message(graph.launch(&stream)).contains("`slices` in node 0 (host callback)"));
    Ok(())
}
