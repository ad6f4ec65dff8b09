//! Two-dimensional copies and memsets. Pageable memory is treated as in `copy`.

use super::copy::{check_range, copy_later, is_pageable};
use super::{Status, required, stream_call, waiting_call};
use crate::check::Use;
use crate::driver::Driver;
use crate::error::{Error, Result, require, unsupported};
use crate::graph::Operation;
use crate::limits;
use crate::lock::Lock;
use crate::pitched::{Pitched, Rows, Source, Target};
use crate::settings::settings;
use crate::table::Handle;
use crate::work::{Pageable, Work};

const HOST: u32 = 1;
const DEVICE: u32 = 2;
const ARRAY: u32 = 3;
const UNIFIED: u32 = 4;

/// The source's or the destination's fields of `CUDA_MEMCPY2D`.
#[repr(C)]
pub struct Side {
    pub x: usize,
    pub y: usize,
    pub memory_type: u32,
    pub host: u64,
    pub device: u64,
    pub array: Handle,
    pub pitch: usize,
}

/// `CUDA_MEMCPY2D`.
#[repr(C)]
pub struct Copy2D {
    pub from: Side,
    pub to: Side,
    pub width: usize,
    pub height: usize,
}

/// The distance from the first byte of the first row to the end of the last.
fn span(pitch: usize, width: usize, height: usize) -> Result<usize> {
    let last = pitch.checked_mul(height - 1);
    required(last.and_then(|last| last.checked_add(width)))
}

impl Copy2D {
    /// Checks one side, and returns its rows and whether they are pageable.
    fn locate(
        &self,
        side: &Side,
        driver: &mut Driver,
        stream: Option<Handle>,
        usage: Use,
    ) -> Result<(Rows, bool)> {
        let base = match side.memory_type {
            HOST => side.host,
            DEVICE | UNIFIED => side.device,
            ARRAY => return Err(unsupported("a copy of a CUDA array")),
            _ => return Err(Error::INVALID_VALUE),
        };
        let pitch = side.pitch;
        let unspecified = pitch == 0 && self.height == 1 && side.y == 0;
        let fits = unspecified || required(side.x.checked_add(self.width))? <= pitch;
        require(
            base != 0 && fits && pitch <= limits::MAX_PITCH as usize,
            Error::INVALID_VALUE,
        )?;
        let offset = span(pitch, side.x, required(side.y.checked_add(1))?)?;
        let address = required(base.checked_add(offset as u64))?;
        let len = span(pitch, self.width, self.height)?;
        let pageable = side.memory_type != DEVICE && is_pageable(driver, base);
        if !pageable {
            check_range(driver, stream, address, len, usage)?;
        }
        Ok((Rows { address, pitch }, pageable))
    }

    /// Checks a copy that is not empty.
    ///
    /// # Safety
    ///
    /// A pageable source must be readable, and a pageable destination writable, in every row and
    /// whenever the result is staged or run.
    pub unsafe fn describe(&self, driver: &mut Driver, stream: Option<Handle>) -> Result<Pitched> {
        // SAFETY: the caller vouches for the rows.
        let lend = |rows: Rows| unsafe { Pageable::new(rows.address as *mut u8) };
        let from = match self.locate(&self.from, driver, stream, Use::Read)? {
            (rows, true) => Source::Pageable {
                start: lend(rows),
                pitch: rows.pitch,
            },
            (rows, false) => Source::Memory(rows),
        };
        let to = match self.locate(&self.to, driver, stream, Use::Write)? {
            (rows, true) => Target::Pageable {
                start: lend(rows),
                pitch: rows.pitch,
            },
            (rows, false) => Target::Memory(rows),
        };
        Ok(Pitched {
            from,
            to,
            width: self.width,
            height: self.height,
        })
    }

    /// # Safety
    ///
    /// As for `describe`, until the copy has run, which in a capture is at every launch of the graph.
    unsafe fn enqueue(&self, driver: &mut Lock, stream: Handle) -> Result {
        driver.wait_for_stream_lock(stream);
        let stream = driver.capturable_stream(stream)?;
        if self.width == 0 || self.height == 0 {
            return Ok(());
        }
        // SAFETY: the caller keeps the rows until the copy has run, as `describe` requires.
        let mut rows = unsafe { self.describe(driver, Some(stream)) }?;
        if driver.is_capturing(stream) || settings().accesses_pageable {
            return copy_later(driver, stream, rows);
        }
        rows.stage();
        let waits = matches!(rows.to, Target::Pageable { .. });
        driver.enqueue(stream, Work::Pitched(rows));
        if waits {
            driver.wait_for_download(stream)
        } else {
            Ok(())
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpy2DAsync_v2(copy: Option<&Copy2D>, stream: Handle) -> Status {
    waiting_call("cuMemcpy2DAsync", |driver| {
        // SAFETY: the caller provides the rows that it describes.
        unsafe { required(copy)?.enqueue(driver, stream) }
    })
}

/// Checks a memset that is not empty. `value` is one element.
pub fn fill_rows(
    driver: &mut Driver,
    to: Rows,
    value: &[u8],
    [count, height]: [usize; 2],
    stream: Option<Handle>,
) -> Result<Pitched> {
    let size = value.len();
    let width = required(count.checked_mul(size))?;
    let pitch_suits = height == 1 || (to.pitch >= width && to.pitch.is_multiple_of(size));
    require(
        pitch_suits && to.address.is_multiple_of(size as u64),
        Error::INVALID_VALUE,
    )?;
    let len = span(to.pitch, width, height)?;
    check_range(driver, stream, to.address, len, Use::Write)?;
    let from = Source::Pattern(std::array::from_fn(|i| value[i % size]));
    Ok(Pitched {
        from,
        to: Target::Memory(to),
        width,
        height,
    })
}

pub fn fill<const SIZE: usize>(
    driver: &mut Driver,
    to: Rows,
    value: [u8; SIZE],
    extent: [usize; 2],
    stream: Handle,
) -> Result {
    let stream = driver.capturable_stream(stream)?;
    if extent.contains(&0) {
        return Ok(());
    }
    let rows = fill_rows(driver, to, &value, extent, Some(stream))?;
    if driver.is_capturing(stream) {
        return driver.capture(
            stream,
            Operation::Memset {
                rows,
                element: SIZE,
            },
        );
    }
    driver.enqueue(stream, Work::Pitched(rows));
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD2D8Async(
    address: u64,
    pitch: usize,
    value: u8,
    width: usize,
    height: usize,
    stream: Handle,
) -> Status {
    stream_call("cuMemsetD2D8Async", stream, |driver| {
        let to = Rows { address, pitch };
        fill(driver, to, value.to_le_bytes(), [width, height], stream)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD2D16Async(
    address: u64,
    pitch: usize,
    value: u16,
    width: usize,
    height: usize,
    stream: Handle,
) -> Status {
    stream_call("cuMemsetD2D16Async", stream, |driver| {
        let to = Rows { address, pitch };
        fill(driver, to, value.to_le_bytes(), [width, height], stream)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD2D32Async(
    address: u64,
    pitch: usize,
    value: u32,
    width: usize,
    height: usize,
    stream: Handle,
) -> Status {
    stream_call("cuMemsetD2D32Async", stream, |driver| {
        let to = Rows { address, pitch };
        fill(driver, to, value.to_le_bytes(), [width, height], stream)
    })
}
