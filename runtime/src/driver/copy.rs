//! Copies and fills.

use std::ffi::{c_uint, c_void};
use std::ptr;

use super::memory::{MEMORY_DEVICE, MEMORY_HOST};
use super::{Context, Result, Stream, call, relaxed};

/// One side of a copy of rows.
#[derive(Clone, Copy, PartialEq)]
pub struct Rows {
    pub on_host: bool,
    pub address: u64,
    /// Bytes from one row to the next.
    pub pitch: usize,
}

/// A copy or a fill, as a value that can be queued or made a node of a graph.
#[derive(Clone, Copy, PartialEq)]
pub enum Transfer {
    /// `height` rows of `width` bytes.
    Copy {
        from: Rows,
        to: Rows,
        width: usize,
        height: usize,
    },
    /// `to` and `bytes` are multiples of `element_size`, which is 1, 2 or 4.
    Set {
        to: u64,
        value: u32,
        element_size: usize,
        bytes: usize,
    },
}

impl Transfer {
    /// A copy of contiguous bytes. Each side is an address, and whether that is on the host.
    pub fn bytes(from: (u64, bool), to: (u64, bool), bytes: usize) -> Self {
        let row = |(address, on_host)| Rows {
            on_host,
            address,
            pitch: bytes,
        };
        Self::Copy {
            from: row(from),
            to: row(to),
            width: bytes,
            height: 1,
        }
    }

    pub fn is_empty(&self) -> bool {
        match *self {
            Self::Copy { width, height, .. } => width == 0 || height == 0,
            Self::Set { bytes, .. } => bytes == 0,
        }
    }

    /// Whether it copies from host memory to host memory.
    pub fn is_within_host(&self) -> bool {
        matches!(self, Self::Copy { from, to, .. } if from.on_host && to.on_host)
    }

    /// The address that a copy reads from. A fill has none.
    pub fn source(&self) -> Option<u64> {
        match self {
            Self::Copy { from, .. } => Some(from.address),
            Self::Set { .. } => None,
        }
    }

    /// The same copy, from an address that is on the host or not.
    pub fn with_source(mut self, (address, on_host): (u64, bool)) -> Self {
        if let Self::Copy { from, .. } = &mut self {
            from.address = address;
            from.on_host = on_host;
        }
        self
    }

    /// Repeats a pattern of 1, 2 or 4 bytes. CUDA's hosts are little-endian.
    pub fn set(to: u64, pattern: &[u8], bytes: usize) -> Self {
        let value = pattern
            .iter()
            .rev()
            .fold(0, |value, &byte| value << 8 | u32::from(byte));
        Self::Set {
            to,
            value,
            element_size: pattern.len(),
            bytes,
        }
    }
}

/// `CUDA_MEMCPY2D`.
#[repr(C)]
pub struct Copy2d {
    from: Side2d,
    to: Side2d,
    width: usize,
    height: usize,
}

#[repr(C)]
struct Side2d {
    origin: [usize; 2],
    memory_type: c_uint,
    host: usize,
    device: u64,
    array: usize,
    pitch: usize,
}

impl From<Rows> for Side2d {
    fn from(
        Rows {
            on_host,
            address,
            pitch,
        }: Rows,
    ) -> Self {
        let (memory_type, host, device) = if on_host {
            (MEMORY_HOST, address as usize, 0)
        } else {
            (MEMORY_DEVICE, 0, address)
        };
        Self {
            origin: [0; 2],
            memory_type,
            host,
            device,
            array: 0,
            pitch,
        }
    }
}

impl Stream {
    /// # Safety
    ///
    /// The memory is valid, and free of conflicting uses, until the transfer has been made. The two
    /// sides of a copy do not overlap.
    pub unsafe fn transfer(self, transfer: Transfer) -> Result<()> {
        let host = |rows: Rows| ptr::with_exposed_provenance_mut::<c_void>(rows.address as usize);
        // SAFETY: each call touches the bytes that `transfer` describes, which the caller answers for.
        unsafe {
            match transfer {
                Transfer::Copy {
                    from,
                    to,
                    width,
                    height,
                } => match (height, from.on_host, to.on_host) {
                    (1, false, false) => {
                        call!(cuMemcpyDtoDAsync_v2(to.address, from.address, width, self))
                    }
                    (1, true, false) => {
                        relaxed!(cuMemcpyHtoDAsync_v2(to.address, host(from), width, self))
                    }
                    (1, false, true) => {
                        relaxed!(cuMemcpyDtoHAsync_v2(host(to), from.address, width, self))
                    }
                    _ => relaxed!(cuMemcpy2DAsync_v2(
                        &Copy2d {
                            from: from.into(),
                            to: to.into(),
                            width,
                            height
                        },
                        self
                    )),
                },
                Transfer::Set {
                    to,
                    value,
                    element_size,
                    bytes,
                } => match element_size {
                    1 => call!(cuMemsetD8Async(to, value as u8, bytes, self)),
                    2 => call!(cuMemsetD16Async(to, value as u16, bytes / 2, self)),
                    _ => call!(cuMemsetD32Async(to, value, bytes / 4, self)),
                },
            }
        }
    }

    /// Each side is an address and its context.
    ///
    /// # Safety
    ///
    /// As for [`transfer`](Self::transfer).
    pub unsafe fn copy_peer(
        self,
        from: (u64, Context),
        to: (u64, Context),
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the caller keeps both sides valid and free of conflicting uses.
        unsafe { call!(cuMemcpyPeerAsync(to.0, to.1, from.0, from.1, bytes, self)) }
    }
}
