//! Buffers, views, copies and fills.

use std::fmt::Debug;
use std::ops::Bound;

use kernelbind::{Device, Error, Plain, Result, f16};
use kernelbind_tests::{counting, device, message, mix, stream};

#[test]
#[ignore = "needs a CUDA driver"]
fn views_address_their_own_elements() -> Result<()> {
    let stream = stream();
    let mut x = stream.upload(&counting(0, 8))?;
    stream.upload_to(&[20, 30], &mut x.slice_mut(1..).slice_mut(1..=2))?;
    let tail = stream.upload(&[5, 60, 70])?;
    stream.copy(&tail.slice(1..), &mut x.slice_mut(6..))?;
    let mut host = [0; 7];
    stream.download_to(&x.slice(1..), &mut host)?;
    assert_eq!(host, [1, 20, 30, 4, 5, 60, 70]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn fill_sets_any_type_and_stays_inside_its_view() -> Result<()> {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Plain)]
    #[repr(C)]
    struct Padded(u8, u32);

    fn check<T: Plain + Debug + Default + PartialEq>(value: T) -> Result<()> {
        let stream = stream();
        for len in [1, 2, 513, 10_001] {
            let mut x = stream.zeros::<T>(len + 2)?;
            stream.fill(&mut x.slice_mut(1..=len), value)?;
            assert_eq!(
                stream.download(&x)?,
                [vec![T::default()], vec![value; len], vec![T::default()]].concat()
            );
        }
        Ok(())
    }
    check(7u8)?;
    check(true)?;
    check(f16::from_f32(-1.5))?;
    check(0.1f32)?;
    check(-1i64)?;
    check(std::f64::consts::PI)?;
    check([1u8, 2, 1])?;
    check([1u8, 2, 3, 4])?;
    check(Padded(1, 2))
}

#[test]
#[ignore = "needs a CUDA driver"]
fn empty_buffers_work_in_every_operation() -> Result<()> {
    let stream = stream();
    let (empty, mut other, mut full) = (
        stream.upload::<u32>(&[])?,
        stream.zeros(0)?,
        stream.upload(&[1, 2])?,
    );
    stream.fill(&mut other, 9)?;
    stream.fill(&mut stream.zeros(0)?, 0.1f64)?;
    stream.fill(&mut full.slice_mut(2..), 9)?;
    stream.copy(&empty, &mut other)?;
    stream.copy(&empty, &mut full.slice_mut(1..1))?;
    stream.upload_to(&[], &mut other)?;
    stream.download_to(&empty, &mut [])?;
    mix::launch(&stream, (1, Some(&empty), None, &mut other))?;
    assert_eq!(stream.download(&other)?, []);
    assert_eq!(stream.download(&stream.zeros::<[u8; 0]>(3)?)?, [[]; 3]);
    assert_eq!(stream.download(&full)?, [1, 2]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn copies_of_unequal_length_are_refused() -> Result<()> {
    let stream = stream();
    let (three, mut two) = (stream.upload(&[1, 2, 3])?, stream.upload(&[8, 9])?);
    let sizes = "the source has 3 elements and the destination 2; slice the longer one";
    assert_eq!(
        message(stream.copy(&three, &mut two)),
        format!("copy: {sizes}")
    );
    assert_eq!(
        message(stream.upload_to(&[1, 2, 3], &mut two)),
        format!("upload: {sizes}")
    );
    assert_eq!(
        message(stream.download_to(&three, &mut [0; 2])),
        format!("download: {sizes}")
    );
    assert_eq!(stream.download(&two)?, [8, 9]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_range_out_of_bounds_is_refused() -> Result<()> {
    let mut x = stream().zeros::<u8>(4)?;
    assert_eq!(
        message(x.try_slice(2..5)),
        "the range 2..5 does not lie within a slice of 4 elements"
    );
    assert!(x.try_slice_mut(..=usize::MAX).is_err());
    assert!(
        x.try_slice((Bound::Included(3), Bound::Excluded(2)))
            .is_err()
    );
    assert!(x.slice(1..3).try_slice(..3).is_err());
    assert!(std::panic::catch_unwind(|| x.slice(5..).len()).is_err());
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_allocation_too_large_is_an_error_with_its_size() -> Result<()> {
    let stream = stream();
    for len in [1 << 40, usize::MAX] {
        let error = stream.zeros::<u64>(len).unwrap_err();
        assert!(
            matches!(error, Error::OutOfMemory { requested, .. } if requested == len as u128 * 8),
            "{error}"
        );
    }
    assert_eq!(stream.download(&stream.zeros::<u64>(1)?)?, [0]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_device_opened_twice_is_one_device() -> Result<()> {
    let x = device().new_stream()?.upload(&[1, 2])?;
    assert_eq!(x.device(), Device::new(0)?);
    assert_eq!(Device::new(0)?.new_stream()?.download(&x)?, [1, 2]);
    assert!(message(Device::new(1000)).starts_with("there is no device 1000: the driver sees "));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_fill_needs_no_more_alignment_than_its_type() -> Result<()> {
    let stream = stream();
    let mut x = stream.zeros::<u8>(10)?;
    stream.fill(&mut x.slice_mut(1..9).reinterpret_mut()?, [1u8, 2, 3, 4])?;
    assert_eq!(stream.download(&x)?, [0, 1, 2, 3, 4, 1, 2, 3, 4, 0]);
    stream.fill(&mut x.slice_mut(3..7).reinterpret_mut()?, [8u8, 9])?;
    assert_eq!(stream.download(&x)?, [0, 1, 2, 8, 9, 8, 9, 3, 4, 0]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn alloc_gives_a_buffer_that_work_then_writes() -> Result<()> {
    let (stream, pool) = (stream(), device().new_pool()?);
    let x = stream.upload(&[[1.5f32, 2.5]; 3])?;
    for mut y in [stream.alloc(3)?, stream.alloc_in(&pool, 3)?] {
        stream.copy(&x, &mut y)?;
        assert_eq!(stream.download(&y)?, [[1.5, 2.5]; 3]);
    }
    assert_eq!(pool.cached_bytes(), 24);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_download_of_several_staging_buffers_arrives_whole() -> Result<()> {
    const STAGING: usize = 1 << 20;
    let stream = stream();
    let host = counting(0, 3 * STAGING + 6);
    let x = stream.upload(&host)?;
    for len in [STAGING - 1, STAGING, STAGING + 1, 2 * STAGING, host.len()] {
        assert!(stream.download(&x.slice(..len))? == host[..len], "{len}");
    }
    // Many short rows, and a few that are each longer than a staging buffer.
    for (pitch, rows) in [(1000, 3000), (STAGING + 3, 2)] {
        let mut found = vec![u32::MAX; rows * (pitch + 1)];
        stream.download_2d(
            &x.window_with_pitch(pitch, 1.., ..rows)?,
            &mut found,
            pitch + 1,
        )?;
        for (found, row) in found.chunks(pitch + 1).zip(host.chunks(pitch)) {
            assert!(found[..pitch - 1] == row[1..] && found[pitch - 1..] == [u32::MAX; 2]);
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn an_empty_window_may_have_any_pitch() -> Result<()> {
    let stream = stream();
    let (mut x, mut y) = (stream.upload(&[1u32; 4])?, stream.zeros::<u32>(4)?);
    for columns in [0..usize::MAX, 0..0, 1..3] {
        let window = x.window_with_pitch(usize::MAX, columns.clone(), ..)?;
        assert_eq!((window.width(), window.height()), (columns.len(), 0));
        stream.download_2d(&window, &mut [], usize::MAX)?;
        stream.copy_2d(
            &window,
            &mut y.window_with_pitch_mut(usize::MAX, columns.clone(), ..)?,
        )?;
        stream.upload_2d(
            &[],
            0,
            &mut x.window_with_pitch_mut(usize::MAX, columns, ..)?,
        )?;
    }
    assert_eq!(
        (stream.download(&x)?, stream.download(&y)?),
        (vec![1; 4], vec![0; 4])
    );
    Ok(())
}
