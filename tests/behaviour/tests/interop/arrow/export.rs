//! Arrays for another library.

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;
use std::sync::Arc;
use std::{mem, thread};

use cudarc::driver::sys;
use kernelbind::arrow::{DeviceArray, Schema};
use kernelbind::{Column, Plain, Result, Stream, Until, f16};
use kernelbind_tests::foreign::{self, address, untracked};
use kernelbind_tests::{
    LARGE, SLOW, alone, counting, device, eventually, message, mix, slow_copy, stream, streams,
};

use super::{CArray, CDeviceArray, CSchema};

// SAFETY: the release may be called on any thread, which is what the tests check.
unsafe impl Send for CArray {}

fn receive(array: DeviceArray) -> CDeviceArray {
    // SAFETY: the layouts are the same.
    unsafe { mem::transmute(array) }
}

/// Releases it on another thread, out of its device array.
fn release(mut array: CArray) {
    let release = move || {
        // SAFETY: this is the live copy.
        unsafe { array.release.unwrap()(&mut array) };
        assert!(array.release.is_none());
    };
    thread::spawn(release).join().unwrap();
}

#[test]
fn a_schema_names_its_type_and_moves() {
    fn format<T: Plain>() -> char {
        // SAFETY: the layouts are the same, and the format is a C string.
        unsafe {
            let mut schema: CSchema = mem::transmute(Schema::of::<T>().unwrap());
            let format = CStr::from_ptr(schema.format).to_str().unwrap().parse();
            assert!(Schema::take(NonNull::from(&mut schema).cast()).holds::<T>());
            assert!(schema.release.is_none());
            format.unwrap()
        }
    }

    assert_eq!(
        [
            format::<i8>(),
            format::<i16>(),
            format::<i32>(),
            format::<i64>()
        ],
        ['c', 's', 'i', 'l']
    );
    assert_eq!(
        [
            format::<u8>(),
            format::<u16>(),
            format::<u32>(),
            format::<u64>()
        ],
        ['C', 'S', 'I', 'L']
    );
    assert_eq!(
        [format::<f16>(), format::<f32>(), format::<f64>()],
        ['e', 'f', 'g']
    );
    assert!(message(Schema::of::<bool>()).contains("no primitive type laid out as `bool`"));
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_array_describes_its_column() -> Result<()> {
    let ours = stream();
    for has_validity in [false, true] {
        let mut column = Column::from(ours.zeros::<f64>(9)?);
        if has_validity {
            column.set_validity(ours.zeros(2)?)?;
        }
        let bitmap = column.validity().map_or(0, |bits| bits.as_raw().address());
        let buffers = [bitmap, column.as_raw().address()];
        let CDeviceArray {
            array,
            device_id,
            device_type,
            reserved,
            ..
        } = receive(ours.export_arrow(column)?);
        assert_eq!((device_type, device_id, reserved), (2, 0, [0; 3]));
        assert_eq!(
            (
                array.length,
                array.offset,
                array.null_count,
                array.n_buffers,
                array.n_children
            ),
            (9, 0, -i64::from(has_validity), 2, 0)
        );
        // SAFETY: it has not been released.
        assert_eq!(unsafe { *array.buffers }, buffers);
        release(array);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_consumer_follows_the_event_and_may_release_early_on_the_export_stream() -> Result<()> {
    let ([a, b], theirs) = (streams(), untracked().new_stream().unwrap());
    // SAFETY: the stream outlives the exports.
    let wrapped = unsafe { device().wrap_stream(theirs.cu_stream().cast()) }?;
    let source = a.upload(&counting(1, LARGE))?;
    for exporter in [&b, &wrapped] {
        let seen = theirs.alloc_zeros::<u32>(LARGE).unwrap();
        let mut column = Column::from(a.zeros(LARGE)?);
        slow_copy::launch(&a, (2 * SLOW, &source, column.try_mut()?))?;
        let shared = Arc::new(column);
        let received = receive(exporter.export_arrow(shared.clone())?);
        theirs.context().bind_to_thread().unwrap();
        // SAFETY: the array is released after this is queued.
        unsafe {
            sys::cuStreamWaitEvent(theirs.cu_stream(), *received.sync_event, 0)
                .result()
                .unwrap();
            foreign::slow_copy(&theirs, (*received.array.buffers)[1], address(&seen), LARGE);
        }
        if *exporter != wrapped {
            theirs.synchronize().unwrap();
        }
        release(received.array);
        a.fill(Arc::into_inner(shared).unwrap().try_mut()?, 0)?;
        assert!(theirs.clone_dtoh(&seen).unwrap() == counting(1, LARGE));
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_round_trip_never_makes_the_host_wait() {
    alone(|| {
        let ([a, b, c], gate) = (streams(), device().new_signal(0)?);
        let mut column = Column::from(a.zeros::<u32>(1)?);
        a.wait_value(&gate, Until::Equals(1))?;
        mix::launch(&a, (4, None, None, column.try_mut()?))?;
        // SAFETY: it is our own export.
        let column =
            unsafe { c.import_arrow::<u32>(&Schema::of::<u32>()?, b.export_arrow(column)?) }?;
        assert!(!c.is_idle()?);
        gate.set(1);
        assert_eq!(a.download(&column)?, [4]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_refused_export_gives_the_column_back() -> Result<()> {
    let ours = stream();
    let mut column = Column::from(ours.upload(&[1u32, 2])?);
    column.reshape(&[1, 2])?;
    let (error, column) = ours.export_arrow(column).unwrap_err().into_parts();
    assert!(
        error
            .to_string()
            .starts_with("Arrow export: the shape is [1, 2]")
    );
    assert_eq!(ours.download(&column)?, [1, 2]);
    let flags = ours.export_arrow(Column::from(ours.zeros::<bool>(1)?));
    assert!(flags.unwrap_err().to_string().contains("`bool`"));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_null_count_is_exported_until_the_bitmap_may_have_changed() -> Result<()> {
    let ours = stream();
    let mut column = Column::from(ours.zeros::<i32>(3)?);
    assert_eq!(column.null_count(), Some(0));
    assert!(message(column.set_null_count(1)).contains("no validity bitmap for 1 nulls"));
    column.set_validity(ours.upload(&[0b101])?)?;
    assert!(message(column.set_null_count(4)).ends_with("the null count is 4"));
    column.set_null_count(1)?;
    column.try_mut_with_validity()?;
    assert_eq!(column.null_count(), None);
    column.set_null_count(1)?;
    column.set_validity(ours.upload(&[0b001])?)?;
    assert_eq!(column.null_count(), None);

    column.set_null_count(2)?;
    let array = receive(ours.export_arrow(column)?).array;
    assert_eq!(array.null_count, 2);
    release(array);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_consumer_may_release_from_its_host_function() {
    unsafe extern "C" fn drop_box(data: *mut c_void) {
        // SAFETY: the test passes this box, once.
        drop(unsafe { Box::from_raw(data.cast::<Box<dyn Send>>()) });
    }

    alone(|| {
        let theirs = untracked().new_stream().unwrap();
        let (unshared, wrapped) = (stream(), Stream::from_cudarc(&theirs)?);
        for exporter in [&unshared, &wrapped] {
            let column = Arc::new(Column::from(exporter.upload(&[7u32])?));
            let array: Box<dyn Send> = Box::new(exporter.export_arrow(column.clone())?);
            let data = Box::into_raw(Box::new(array)).cast();
            // SAFETY: the function takes this box.
            unsafe { sys::cuLaunchHostFunc(theirs.cu_stream(), Some(drop_box), data) }
                .result()
                .unwrap();
            theirs.synchronize().unwrap();
            eventually(|| Arc::strong_count(&column) == 1);
            assert_eq!(exporter.download(&column)?, [7]);
        }
        device().check_health()
    });
}
