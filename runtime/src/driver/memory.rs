//! Allocating memory, and asking where an address lies.

use std::ffi::{c_int, c_uint};
use std::ptr;

use super::{Pool, Result, Stream, call, relaxed};

pub(super) const MEMORY_HOST: c_uint = 1;
pub(super) const MEMORY_DEVICE: c_uint = 2;

const POINTER_MEMORY_TYPE: c_uint = 2;
const POINTER_IS_MANAGED: c_uint = 8;
const POINTER_DEVICE_ORDINAL: c_uint = 9;

const HOST_PORTABLE: c_uint = 1;
const HOST_DEVICE_MAP: c_uint = 2;

/// What kind of memory an address lies in.
///
/// ```
/// use kernelbind::Residence;
///
/// # let device = kernelbind::Device::new(0)?;
/// # let stream = device.new_stream()?;
/// let x = stream.zeros::<u8>(1)?;
/// assert_eq!(device.residence(x.as_raw().address())?, Residence::Device(0));
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Residence {
    /// The memory of the device of that number.
    Device(usize),
    /// Page-locked host memory.
    Pinned,
    /// Memory that the driver moves between the host and devices.
    Managed,
    /// Ordinary host memory, or no memory at all.
    Unknown,
}

pub fn residence(address: u64) -> Result<Residence> {
    let mut attributes = [
        POINTER_MEMORY_TYPE,
        POINTER_IS_MANAGED,
        POINTER_DEVICE_ORDINAL,
    ];
    let mut values: [c_int; 3] = [0; 3];
    let mut outs = values.each_mut().map(|value| ptr::from_mut(value).cast());
    // SAFETY: no attribute is wider than an int, and `address` is only looked up.
    unsafe {
        call!(cuPointerGetAttributes(
            3,
            attributes.as_mut_ptr(),
            outs.as_mut_ptr(),
            address
        ))
    }?;
    Ok(match values[0] as c_uint {
        _ if values[1] != 0 => Residence::Managed,
        MEMORY_HOST => Residence::Pinned,
        MEMORY_DEVICE => Residence::Device(values[2] as usize),
        _ => Residence::Unknown,
    })
}

/// The device's free and total bytes.
pub fn memory_info() -> Result<(usize, usize)> {
    let (mut free, mut total) = (0, 0);
    // SAFETY: the out-pointers are valid.
    unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total)) }.map(|()| (free, total))
}

/// Page-locked memory that every device can reach, and that the CPU caches as usual.
pub fn allocate_pinned(bytes: usize) -> Result<u64> {
    let mut host = ptr::null_mut();
    // SAFETY: the out-pointer is valid.
    unsafe {
        relaxed!(cuMemHostAlloc(
            &mut host,
            bytes,
            HOST_PORTABLE | HOST_DEVICE_MAP
        ))
    }
    .map(|()| host.expose_provenance() as u64)
}

/// The address at which the device sees pinned memory.
pub fn device_address(pinned: u64) -> Result<u64> {
    let mut address = 0;
    // SAFETY: the out-pointer is valid, and `pinned` is only looked up.
    unsafe {
        call!(cuMemHostGetDevicePointer_v2(
            &mut address,
            pinned as *mut _,
            0
        ))
    }
    .map(|()| address)
}

/// # Safety
///
/// Every use of the allocation is complete, and there is none afterwards.
pub unsafe fn free_pinned(address: u64) -> Result<()> {
    // SAFETY: the caller has seen every use end.
    unsafe { relaxed!(cuMemFreeHost(address as *mut _)) }
}

/// Device memory from no pool, which any stream may use at once.
pub fn allocate_plain(bytes: usize) -> Result<u64> {
    let mut address = 0;
    // SAFETY: the out-pointer is valid.
    unsafe { relaxed!(cuMemAlloc_v2(&mut address, bytes)) }.map(|()| address)
}

/// # Safety
///
/// As for [`free_pinned`].
pub unsafe fn free_plain(address: u64) -> Result<()> {
    // SAFETY: the caller has seen every use end.
    unsafe { relaxed!(cuMemFree_v2(address)) }
}

impl Stream {
    pub fn allocate(self, pool: Pool, bytes: usize) -> Result<u64> {
        let mut address = 0;
        // SAFETY: the handles are live and the out-pointer is valid.
        unsafe { relaxed!(cuMemAllocFromPoolAsync(&mut address, bytes, pool, self)) }
            .map(|()| address)
    }

    /// # Safety
    ///
    /// The stream follows every use of the allocation, and there is none afterwards.
    pub unsafe fn free(self, address: u64) -> Result<()> {
        // SAFETY: the caller has ordered the stream after every use.
        unsafe { relaxed!(cuMemFreeAsync(address, self)) }
    }
}
