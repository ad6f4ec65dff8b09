//! Device memory known only by its address.

use std::sync::Arc;

use super::foreign;
use super::slice::Slice;
use crate::device::{Block, DeviceState};
use crate::driver::{self, Residence};
use crate::error::{Error, Operation, Result};
use crate::order::Span;

/// An address and a size that borrow nothing, for [`LaunchRecorder::read_raw`] and its twin.
///
/// [`LaunchRecorder::read_raw`]: crate::LaunchRecorder::read_raw
///
/// ```
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let x = stream.zeros::<u32>(8)?;
/// let tail = x.slice(2..).as_raw();
/// assert_eq!((tail.address() - x.as_raw().address(), tail.size()), (8, 24));
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawSlice {
    address: u64,
    size: usize,
    /// The device and the generation of the buffer that it was taken from, if it was.
    origin: Option<(usize, u64)>,
    /// What it was taken from, if that is memory whose address does not lead to its record.
    taken_from: Option<&'static str>,
}

impl<T> Slice<T> {
    /// Its address and size. The recorder can tell later whether this buffer has been dropped,
    /// even if another has the address by then.
    pub fn as_raw(&self) -> RawSlice {
        RawSlice {
            address: self.address(),
            size: self.size(),
            origin: Some((self.device().0.index, self.region.generation)),
            taken_from: match self.region.span.allocation() {
                memory if memory.page_pool.is_some() => Some("a page"),
                memory if memory.on_host => Some("pinned memory"),
                _ => None,
            },
        }
    }
}

impl RawSlice {
    /// `size` bytes at `address`, which may or may not be within one of kernelbind's buffers.
    pub fn new(address: u64, size: usize) -> Self {
        Self {
            address,
            size,
            origin: None,
            taken_from: None,
        }
    }

    /// The device address of its first byte.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The live buffer that holds these bytes, or `None` if they are not kernelbind's.
    /// The span is good while the block is kept.
    pub(crate) fn look_up(
        &self,
        device: &DeviceState,
        operation: &Operation,
        argument: &'static str,
    ) -> Result<Option<(Arc<Block>, Span)>> {
        let Self {
            address,
            size,
            origin,
            taken_from,
        } = *self;
        if let Some(taken_from) = taken_from {
            return Err(Error::NotByAddress {
                operation: *operation,
                argument,
                taken_from,
            });
        }
        let wrong_device = |found| Error::WrongDevice {
            operation: *operation,
            argument,
            expected: device.ordinal,
            found,
        };
        let stale = Error::Stale {
            operation: *operation,
            argument,
            address,
        };
        let imported = foreign::block_at(device, address, origin.map(|(_, generation)| generation));
        let Some(block) = imported.or_else(|| Block::at(device, address)) else {
            return match origin.and_then(|(index, _)| DeviceState::opened(index)) {
                Some(theirs) => device.expect(operation, argument, theirs).and(Err(stale)),
                None => match device.call(operation, || driver::residence(address))? {
                    Residence::Device(found) if found != device.ordinal => Err(wrong_device(found)),
                    _ => Ok(None),
                },
            };
        };
        if block
            .occupant()
            .is_none_or(|now| origin.is_some_and(|(_, then)| now != then))
        {
            return Err(stale);
        }
        let offset = (address - block.address()) as usize;
        if size > block.size - offset {
            return Err(Error::Overrun {
                operation: *operation,
                argument,
                size,
                available: block.size - offset,
            });
        }
        let span = block.span().part(offset, size);
        Ok(Some((block, span)))
    }
}
