//! Arrays from another library.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::mpsc::{self, Receiver, Sender};

use kernelbind::arrow::{DeviceArray, Schema};
use kernelbind::{Column, Error, Result, Stream, Until};
use kernelbind_tests::foreign::{address, dawdle, untracked};
use kernelbind_tests::{
    LARGE, SLOW, alone, counting, device, message, mix, slow_copy, stream, streams,
};

use super::{CArray, CDeviceArray, CSchema};

/// A producer's column of `u32`. What it points to is never freed, so a second release shows.
struct Offer {
    schema: CSchema,
    device: CDeviceArray,
    buffers: &'static mut [u64; 2],
    releases: Receiver<()>,
}

impl Offer {
    fn new(validity: u64, data: u64, offset: i64, length: usize) -> Self {
        unsafe extern "C" fn release_schema(schema: *mut CSchema) {
            // SAFETY: the struct is live.
            unsafe { (*schema).release = None };
        }

        unsafe extern "C" fn release(array: *mut CArray) {
            // SAFETY: the struct is live, and the sender is never freed.
            unsafe {
                (*array).release = None;
                let _ = (*(*array).private_data.cast::<Sender<()>>()).send(());
            }
        }

        let (sender, releases) = mpsc::channel::<()>();
        let buffers = Box::leak(Box::new([validity, data]));
        Self {
            schema: CSchema {
                format: c"I".as_ptr(),
                name: ptr::null(),
                metadata: ptr::null(),
                flags: 2,
                n_children: 0,
                children: 0,
                dictionary: 0,
                release: Some(release_schema),
                private_data: ptr::null_mut(),
            },
            device: CDeviceArray {
                array: CArray {
                    length: length as i64,
                    null_count: -1,
                    offset,
                    n_buffers: 2,
                    n_children: 0,
                    buffers: &raw mut *buffers,
                    children: 0,
                    dictionary: 0,
                    release: Some(release),
                    private_data: Box::into_raw(Box::new(sender)).cast::<c_void>(),
                },
                device_id: 0,
                device_type: 2,
                sync_event: ptr::null(),
                reserved: [0; 3],
            },
            buffers,
            releases,
        }
    }

    fn schema(&self) -> &Schema {
        // SAFETY: the layouts are the same.
        unsafe { NonNull::from(&self.schema).cast().as_ref() }
    }

    fn take(&mut self) -> DeviceArray {
        // SAFETY: the layouts are the same, and the pointers are null or valid.
        let array = unsafe { DeviceArray::take(NonNull::from(&mut self.device).cast()) };
        assert!(self.device.array.release.is_none());
        array
    }

    fn import(&mut self, stream: &Stream) -> Result<Column<u32>> {
        let array = self.take();
        // SAFETY: each test keeps the memory, and leaves it alone until the uses are over.
        unsafe { stream.import_arrow(self.schema(), array) }
    }
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_offset_moves_the_values_and_the_bitmap_and_survives_an_export() -> Result<()> {
    let ours = stream();
    let (bits, values) = (
        ours.upload(&[1u8, 2, 3, 4])?,
        ours.upload(&counting(0, 32))?,
    );
    ours.synchronize()?;
    let mut offer = Offer::new(bits.as_raw().address(), values.as_raw().address(), 11, 6);
    let mut column = offer.import(&ours)?;
    for _ in 0..2 {
        assert!(matches!(
            column.try_mut_with_validity(),
            Err(Error::ReadOnly { .. })
        ));
        assert_eq!(ours.download(&column)?, counting(11, 6));
        assert_eq!(ours.download(column.validity().unwrap())?, [2, 3]);
        assert_eq!(column.validity_offset(), 3);
        // SAFETY: it is our own export.
        column = unsafe { ours.import_arrow(&Schema::of::<u32>()?, ours.export_arrow(column)?) }?;
    }
    assert!(offer.releases.try_recv().is_err());
    drop(column);
    offer.releases.recv().unwrap();
    assert!(offer.releases.try_recv().is_err());

    let empty = Offer::new(0, 0, 3, 0).import(&ours)?;
    assert!(empty.is_empty() && empty.validity().is_none());
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_array_follows_its_event_and_is_released_after_a_slow_read() -> Result<()> {
    let ([a, b], theirs) = (streams(), untracked().new_stream().unwrap());
    let source = theirs.clone_htod(&counting(1, LARGE)).unwrap();
    let (mut slice, mut seen) = (theirs.alloc_zeros(LARGE).unwrap(), a.zeros(LARGE)?);
    dawdle(&theirs);
    theirs.memcpy_dtod(&source, &mut slice).unwrap();
    let ready = theirs.record_event(None).unwrap();
    let (handle, mut offer) = (ready.cu_event(), Offer::new(0, address(&slice), 0, LARGE));
    offer.device.sync_event = &handle;
    slow_copy::launch(&b, (SLOW, &*offer.import(&a)?, &mut seen))?;
    offer.releases.recv().unwrap();
    theirs.memset_zeros(&mut slice).unwrap();
    assert!(a.download(&seen)? == counting(1, LARGE));
    assert!(offer.releases.try_recv().is_err());
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_writable_array_is_kept_for_a_use_of_its_bitmap_alone_and_the_host_never_waits() {
    alone(|| {
        let ([a, b], gate) = (streams(), device().new_signal(0)?);
        let (bits, values) = (a.zeros::<u8>(1)?, a.zeros::<u32>(2)?);
        // The driver may wait for the device as it loads a fill's own kernel.
        a.fill(&mut a.zeros::<u8>(1)?, 1)?;
        a.synchronize()?;
        let mut offer = Offer::new(bits.as_raw().address(), values.as_raw().address(), 0, 2);
        let array = offer.take();
        // SAFETY: the buffers are left alone until the release.
        let mut column = unsafe { a.import_arrow_mut::<u32>(offer.schema(), array) }?;
        let (elements, validity) = column.try_mut_with_validity()?;
        a.fill(elements, 1)?;
        mix::launch(&a, (0, None, None, elements))?;
        a.synchronize()?;
        b.wait_value(&gate, Until::Equals(1))?;
        b.fill(validity.unwrap(), 0b10)?;
        drop(column);
        assert!(offer.releases.try_recv().is_err());
        gate.set(1);
        offer.releases.recv().unwrap();
        assert_eq!(
            (a.download(&bits)?, a.download(&values)?),
            (vec![0b10], vec![31; 2])
        );
        Ok(())
    });
}

#[test]
fn temporal_types_hold_integers() {
    let mut offer = Offer::new(0, 0, 0, 0);
    for (format, expected) in [
        (c"tdD", (true, false)),
        (c"ttm", (true, false)),
        (c"ttu", (false, true)),
        (c"tDs", (false, true)),
        (c"tsn:UTC", (false, true)),
        (c"tin", (false, false)),
        (c"", (false, false)),
    ] {
        offer.schema.format = format.as_ptr();
        let schema = offer.schema();
        assert_eq!((schema.holds::<i32>(), schema.holds::<i64>()), expected);
    }
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_malformed_array_is_refused_and_released_once() -> Result<()> {
    type Damage = fn(&mut Offer);
    let ours = stream();
    let memory = ours.zeros::<u32>(8)?;
    let cases: [(Damage, &str); 21] = [
        (|o| o.schema.release = None, "the schema has been released"),
        (|o| o.schema.format = ptr::null(), "format is null"),
        (
            |o| o.schema.format = c"f".as_ptr(),
            r#"is "f", but must be "I" for `u32`"#,
        ),
        (
            |o| o.schema.dictionary = 8,
            "the schema has children or a dictionary",
        ),
        (
            |o| drop(o.take()),
            "Arrow import: the array has been released",
        ),
        (|o| o.device.device_type = 1, "in host memory"),
        (|o| o.device.device_id = 1 << 32, "on device 4294967296"),
        (|o| o.device.array.n_children = 1, "the array has children"),
        (|o| o.device.array.n_buffers = 3, "`n_buffers` is 3"),
        (
            |o| o.device.array.buffers = ptr::null_mut(),
            "`buffers` is null",
        ),
        (
            |o| o.device.array.length = -1,
            "length -1 or offset 0 is negative",
        ),
        (|o| o.device.array.offset = -1, "offset -1 is negative"),
        (|o| o.device.array.offset = i64::MAX, "overflows"),
        (|o| o.device.array.length = 1 << 62, "overflows"),
        (|o| o.device.array.length = 1 << 44, "not in device memory"),
        (|o| o.device.array.null_count = 5, "`null_count` is 5"),
        (
            |o| o.device.array.null_count = 2,
            "2 nulls, but no validity bitmap",
        ),
        (|o| o.buffers[1] = 0, "data pointer is null"),
        (|o| o.buffers[1] += 1, "not aligned to the 4 bytes"),
        (
            |o| o.buffers[0] = o.schema.format as u64,
            "not in device memory",
        ),
        (
            |o| o.device.sync_event = const { &ptr::null_mut() },
            "the event is null",
        ),
    ];
    for (damage, expected) in cases {
        let mut offer = Offer::new(0, memory.as_raw().address(), 0, 4);
        damage(&mut offer);
        let text = message(offer.import(&ours));
        assert!(text.contains(expected), "{text}");
        assert_eq!(offer.releases.try_iter().count(), 1);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_array_goes_back_with_its_null_count_and_its_aligned_bitmap() -> Result<()> {
    let ours = stream();
    let (bits, values) = (ours.zeros::<u8>(64)?, ours.zeros::<u32>(64)?);
    ours.synchronize()?;
    let buffers = [bits.as_raw().address(), values.as_raw().address()];
    let mut offer = Offer::new(buffers[0], buffers[1], 8, 56);
    offer.device.array.null_count = 56;
    let exported = ours.export_arrow(offer.import(&ours)?)?;
    // SAFETY: the layouts are the same.
    let array = unsafe {
        &NonNull::from(&exported)
            .cast::<CDeviceArray>()
            .as_ref()
            .array
    };
    assert_eq!((array.length, array.offset, array.null_count), (56, 8, 56));
    // SAFETY: it has not been released.
    assert_eq!(unsafe { *array.buffers }, buffers);
    Ok(())
}
