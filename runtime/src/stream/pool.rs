//! A bounded set of streams, handed out by id.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Device, Stream, StreamOptions};
use crate::error::{Error, Result};
use crate::sync::lock;

/// Up to a fixed number of streams, made when first needed and then reused.
///
/// ```
/// # let device = kernelbind::Device::new(0)?;
/// let pool = kernelbind::StreamPool::new(&device, 1);
/// let id = pool.acquire()?;
/// let _x = pool.get(id)?.zeros::<f32>(1024)?;
/// assert!(pool.acquire().is_err());
/// pool.release(id)?;
/// assert!(pool.acquire().is_ok());
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Debug)]
pub struct StreamPool {
    identity: u64,
    device: Device,
    options: StreamOptions,
    capacity: usize,
    slots: Mutex<Vec<Slot>>,
}

#[derive(Debug, Default)]
struct Slot {
    stream: Option<Stream>,
    /// The current lease, if the slot is taken.
    lease: Option<u64>,
}

/// One lease of a stream from a [`StreamPool`].
///
/// ```
/// # let device = kernelbind::Device::new(0)?;
/// let pool = kernelbind::StreamPool::new(&device, 1);
/// let id = pool.acquire()?;
/// pool.release(id)?;
/// assert!(pool.acquire()? != id && pool.get(id).is_err());
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StreamId {
    pool: u64,
    index: usize,
    lease: u64,
}

fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl StreamPool {
    /// A pool of at most `capacity` streams like those of [`Device::new_stream`].
    pub fn new(device: &Device, capacity: usize) -> Self {
        Self::with_options(device, capacity, StreamOptions::new())
    }

    /// A pool of at most `capacity` streams with these options.
    pub fn with_options(device: &Device, capacity: usize, options: StreamOptions) -> Self {
        Self {
            identity: unique(),
            device: device.clone(),
            options,
            capacity,
            slots: Mutex::default(),
        }
    }

    /// The most streams that it lends at once.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Takes a stream that nobody else has. Work of its last holder may still be running on it.
    ///
    /// # Errors
    ///
    /// If all are taken, or a new one cannot be made.
    pub fn acquire(&self) -> Result<StreamId> {
        let mut slots = lock(&self.slots);
        let index = slots
            .iter()
            .position(|slot| slot.lease.is_none())
            .unwrap_or(slots.len());
        if index == self.capacity {
            return Err(Error::NoFreeStream {
                capacity: self.capacity,
            });
        }
        if index == slots.len() {
            slots.push(Slot::default());
        }
        let id = StreamId {
            pool: self.identity,
            index,
            lease: *slots[index].lease.insert(unique()),
        };
        if slots[index].stream.is_none() {
            // The driver may block here on a callback, and that callback may use this pool.
            drop(slots);
            let stream = self.device.new_stream_with(self.options.clone());
            let slot = &mut lock(&self.slots)[index];
            slot.stream = Some(stream.inspect_err(|_| slot.lease = None)?);
        }
        Ok(id)
    }

    /// The stream of `id`.
    ///
    /// # Errors
    ///
    /// If the id has been released or is another pool's. No other stream is ever used in its place.
    pub fn get(&self, id: StreamId) -> Result<Stream> {
        self.with_slot(id, |slot| {
            slot.stream
                .clone()
                .expect("a slot has its stream before its id is given out")
        })
    }

    /// Gives a stream back. This does not wait for its work.
    ///
    /// # Errors
    ///
    /// As for [`get`](Self::get).
    pub fn release(&self, id: StreamId) -> Result<()> {
        self.with_slot(id, |slot| slot.lease = None)
    }

    fn with_slot<R>(&self, id: StreamId, action: impl FnOnce(&mut Slot) -> R) -> Result<R> {
        let unknown = |reason| Error::UnknownStream {
            index: id.index,
            reason,
        };
        if id.pool != self.identity {
            return Err(unknown("it is from another pool"));
        }
        let slot = &mut lock(&self.slots)[id.index];
        if slot.lease == Some(id.lease) {
            Ok(action(slot))
        } else {
            Err(unknown("it has been released"))
        }
    }
}
