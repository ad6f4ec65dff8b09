//! Libraries and hand-offs beside a stream that holds its work back.

use kernelbind::arrow::Schema;
use kernelbind::dlpack::{Abi, Tensor};
use kernelbind::{Column, ForeignMemory, Readiness, Result};
use kernelbind_tests::foreign::{self, address, untracked};
use kernelbind_tests::steps::{holding_a_step, step};
use kernelbind_tests::{alone, batched, stream};

#[test]
#[ignore = "needs a CUDA driver"]
fn the_launches_between_two_library_calls_are_replayed() -> Result<()> {
    let (ours, mut model) = (batched(), [0]);
    // SAFETY: it is used only in the lending closure.
    let handle = unsafe { ours.to_cudarc_for_lending() }?;
    let (mut x, mut y) = (ours.zeros(1)?, ours.zeros(1)?);
    ours.flush()?;
    for _ in 0..5 {
        step(&ours, &mut x, &mut model, 7)?;
        let copied = ours.lend_to_cudarc("copy", (&x, &mut y), |_, (x, mut y)| {
            handle.memcpy_dtod(&x, &mut y)
        });
        copied?.unwrap();
    }
    assert!(ours.is_batched());
    assert_eq!(ours.batch_counters().replayed, 4);
    assert_eq!(stream().download(&y)?, model);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn to_cudarc_ends_batching_even_after_to_cudarc_for_lending() -> Result<()> {
    let (ours, x, model) = holding_a_step::<1>()?;
    // SAFETY: it is not used before `to_cudarc`.
    let for_lending = unsafe { ours.to_cudarc_for_lending() }?;
    let theirs = ours.to_cudarc()?;
    assert!(!ours.is_batched() && theirs == for_lending);
    let seen = theirs.alloc_zeros::<u32>(1).unwrap();
    // SAFETY: both outlive the download below.
    unsafe { foreign::slow_copy(&theirs, x.as_raw().address(), address(&seen), 1) };
    assert_eq!(theirs.clone_dtoh(&seen).unwrap(), model);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn lending_without_the_promise_ends_batching() -> Result<()> {
    let (ours, x, _) = holding_a_step::<1>()?;
    ours.lend_to_cudarc("nothing", &x, |_, _| ())?;
    assert!(!ours.is_batched());
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_dlpack_consumer_sees_the_work_that_was_held_back() {
    // A wait for the whole context would hide the races of other tests.
    alone(export_to_each_kind_of_consumer);
}

fn export_to_each_kind_of_consumer() -> Result<()> {
    let theirs = untracked().new_stream().unwrap();
    for number in [theirs.cu_stream() as i64, -1] {
        let (ours, x, model) = holding_a_step::<1>()?;
        let (data, seen) = (x.as_raw().address(), theirs.alloc_zeros::<u32>(1).unwrap());
        // SAFETY: the stream outlives the tensor.
        let tensor = unsafe { Tensor::export(Column::from(x), Some(number), Abi::Versioned) }?;
        if number == -1 {
            // Such a consumer orders its own work.
            theirs.context().synchronize().unwrap();
        }
        // SAFETY: the tensor outlives the download below.
        unsafe { foreign::slow_copy(&theirs, data, address(&seen), 1) };
        assert_eq!(theirs.clone_dtoh(&seen).unwrap(), model);
        drop(tensor);
        assert!(ours.is_batched());
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_arrow_arrays_event_covers_the_work_that_was_held_back() -> Result<()> {
    let (ours, x, model) = holding_a_step::<1>()?;
    let (array, consumer) = (ours.export_arrow(Column::from(x))?, stream());
    // SAFETY: it is our own export.
    let column = unsafe { consumer.import_arrow::<u32>(&Schema::of::<u32>()?, array) }?;
    assert_eq!(consumer.download(&column)?, model);
    assert!(ours.is_batched());
    Ok(())
}

/// The import is another allocation, so a graph would have no edge between its uses and the buffer's.
#[test]
#[ignore = "needs a CUDA driver"]
fn no_batch_spans_the_end_of_a_hand_off() -> Result<()> {
    let (ours, mut model) = (batched(), [0]);
    let mut x = ours.zeros::<u32>(1)?;
    for _ in 0..4 {
        let readiness = Readiness::Stream(ours.clone());
        // SAFETY: the buffer is left alone until the import has ended.
        let memory = unsafe { ForeignMemory::new(x.as_raw().address(), 1, readiness) };
        let mut imported = ours.import(memory)?;
        step(&ours, imported.try_mut()?, &mut model, 7)?;
        drop(imported);
        step(&ours, &mut x, &mut model, 7)?;
    }
    assert_eq!(ours.download(&x)?, model);
    assert!(ours.batch_counters().replayed > 0);
    Ok(())
}
