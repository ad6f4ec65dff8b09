//! A launcher's inner work on a batched stream.

use kernelbind::{BatchCounters, Result, Stream};
use kernelbind_launchers::*;

use crate::{batched_stream, stream};

const STEPS: i32 = 5;

/// Runs the steps, each followed by a flush, and returns what they added to the counters.
fn repeat(stream: &Stream, mut step: impl FnMut(i32) -> Result<()>) -> Result<BatchCounters> {
    stream.flush()?;
    let before = stream.batch_counters();
    for number in 0..STEPS {
        step(number)?;
        stream.flush()?;
    }
    let mut added = stream.batch_counters();
    added.batches -= before.batches;
    added.operations -= before.operations;
    added.unflushed -= before.unflushed;
    Ok(added)
}

#[test]
#[ignore = "needs a CUDA driver"]
fn inner_launches_join_the_batch_and_are_replayed_with_the_host_codes_new_arguments() -> Result<()>
{
    let stream = batched_stream();
    let (mut x, mut y) = (stream.zeros(STEPS as usize)?, stream.zeros(STEPS as usize)?);
    let counters = repeat(&stream, |step| {
        on_default_stream::launch(&stream, (&mut x.slice_mut(..=step as usize),))?;
        scale::launch(&stream, (&x, &mut y))
    })?;
    assert_eq!(stream.download(&y)?, [1110, 888, 666, 444, 222]);
    assert_eq!((counters.batches, counters.operations), (5, 20));
    assert_eq!((counters.replayed, counters.graphs), (4, 1));
    assert_eq!(counters.updated_nodes, 3 * 3);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn inner_uploads_and_temporaries_are_replayed_with_each_calls_host_data() -> Result<()> {
    let stream = batched_stream();
    let (mut y, mut all) = (stream.zeros(1)?, stream.zeros(STEPS as usize)?);
    let counters = repeat(&stream, |step| {
        upload_and_scale::launch(&stream, (&[10 + step], &mut y))?;
        stream.copy(&y, &mut all.slice_mut(step as usize..=step as usize))
    })?;
    assert_eq!(stream.download(&all)?, [20, 22, 24, 26, 28]);
    assert_eq!((counters.replayed, counters.unflushed), (4, 0));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_inner_copy_to_the_host_sends_the_batch() -> Result<()> {
    let stream = batched_stream();
    let mut x = stream.zeros(2)?;
    let counters = repeat(&stream, |step| {
        on_default_stream::launch(&stream, (&mut x,))?;
        let sum = sum_on_host::launch(&stream, (&x,))?;
        assert_eq!(sum, i64::from(444 * (step + 1)));
        Ok(())
    })?;
    assert_eq!((counters.unflushed, counters.replayed), (5, 4));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_inner_wait_sends_the_batch() -> Result<()> {
    let stream = batched_stream();
    let mut x = stream.zeros(2)?;
    // SAFETY: one thread uses one element.
    let counters = repeat(&stream, |_| unsafe {
        exits_on_error::launch(&stream, (&mut x, 1))
    })?;
    assert_eq!((counters.unflushed, counters.replayed), (5, 4));
    assert_eq!(stream.download(&x)?, [555, 0]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_refusal_comes_at_the_call_and_earlier_inner_work_still_runs() -> Result<()> {
    let (batched, other) = (batched_stream(), stream());
    let (mut first, second) = (batched.zeros(1)?, batched.upload(&[5, 6])?);
    let counters = repeat(&batched, |_| {
        on_default_stream::launch(&batched, (&mut first,))?;
        // SAFETY: the wrong write is refused.
        let refused = unsafe { writes_both::launch(&batched, (&mut first, &second, 0)) };
        assert!(refused.unwrap_err().to_string().contains("`second`"));
        Ok(())
    })?;
    assert_eq!(counters.replayed, 4);
    assert_eq!(other.download(&first)?, [5 * 112]);
    assert_eq!(other.download(&second)?, [5, 6]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_fill_of_memory_that_no_argument_names_keeps_its_place() -> Result<()> {
    let stream = batched_stream();
    let (mut x, mut y) = (stream.zeros(1)?, stream.zeros(1)?);
    for byte in 0..STEPS {
        on_default_stream::launch(&stream, (&mut x,))?;
        // SAFETY: only this stream uses `x`, which outlives the download.
        unsafe { fill_word::launch(&stream, (x.device_ptr(), byte)) }?;
        scale::launch(&stream, (&x, &mut y))?;
        assert_eq!(stream.download(&y)?, [2 * 0x0101_0101 * byte]);
    }
    Ok(())
}
