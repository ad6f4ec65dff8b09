//! Words that streams write and wait on.

use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};

use super::pinned::Pinned;
use crate::driver::{self, ValueTest};
use crate::error::{Operation, Result};
use crate::recorder::{self, Work, trace};
use crate::stream::{Device, Stream};

/// A word in pinned memory that the host and streams can set, and that streams can wait on.
///
/// Uses of a signal are not ordered with each other, which is its purpose. The recorder only keeps
/// its memory alive.
///
/// Neither CUDA nor the recorder can see what a wait depends on. A stream that is waiting blocks
/// whatever needs it or the whole device, such as a kernel's first use, and may block streams that
/// share its hardware queue. So `preload` kernels first, and never let setting the signal depend
/// on such work. A wait that nothing satisfies lasts for ever, even if the signal is dropped.
///
/// ```
/// # let device = kernelbind::Device::new(0)?;
/// # let stream = device.new_stream()?;
/// let progress = device.new_signal(0)?;
/// stream.write_value(&progress, 1)?;
/// stream.synchronize()?;
/// assert_eq!(progress.get(), 1);
/// # Ok::<(), kernelbind::Error>(())
/// ```
pub struct Signal {
    word: Pinned<u32>,
    address: u64,
}

/// What a stream waits for a [`Signal`] to be.
///
/// ```
/// # let device = kernelbind::Device::new(0)?;
/// # let stream = device.new_stream()?;
/// let gate = device.new_signal(0)?;
/// stream.wait_value(&gate, kernelbind::Until::Reaches(2))?;
/// assert!(!stream.is_idle()?);
/// gate.set(3);
/// stream.synchronize()?;
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Until {
    /// At or past this count. Counts wrap, so that means ahead by less than 2^31.
    Reaches(u32),
    /// Exactly this value.
    Equals(u32),
    /// Any value with at least one of these bits.
    HasAnyBit(u32),
}

impl Device {
    /// Creates a signal.
    pub fn new_signal(&self, value: u32) -> Result<Signal> {
        let word = self.pinned_from(&[value])?;
        let address = self.0.call(&Operation::new("creating a signal"), || {
            driver::device_address(word.address())
        })?;
        Ok(Signal { word, address })
    }
}

impl Signal {
    /// Its value now.
    pub fn get(&self) -> u32 {
        self.atomic().load(Ordering::SeqCst)
    }

    /// Sets it now. This works in a host callback too.
    pub fn set(&self, value: u32) {
        self.atomic().store(value, Ordering::SeqCst);
    }

    fn atomic(&self) -> &AtomicU32 {
        // SAFETY: the word is aligned and lives as long as `self`, and is only ever accessed whole.
        unsafe { AtomicU32::from_ptr(self.word.pointer()) }
    }
}

impl fmt::Debug for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Signal").field(&self.get()).finish()
    }
}

impl Stream {
    /// Queues setting `signal` to `value`, after the stream's earlier work.
    #[track_caller]
    pub fn write_value(&self, signal: &Signal, value: u32) -> Result<()> {
        let _site = trace::called();
        const OPERATION: Operation = Operation::new("write_value");
        // A write and a wait both count as reads, which orders them before the free and not with each other.
        let accesses = [signal.word.reading("signal")];
        let address = signal.address;
        let mut work = Work::WriteValue { address, value };
        // SAFETY: the access keeps the word allocated until the write is done.
        unsafe { recorder::perform(&self.inner, &OPERATION, &accesses, &mut work) }.map(drop)
    }

    /// Holds back the stream's later work until `signal` is as `until` says. Other streams that
    /// need this one's earlier work are not held back.
    #[track_caller]
    pub fn wait_value(&self, signal: &Signal, until: Until) -> Result<()> {
        let _site = trace::called();
        const OPERATION: Operation = Operation::new("wait_value");
        let (test, value) = match until {
            Until::Reaches(count) => (ValueTest::Reaches, count),
            Until::Equals(value) => (ValueTest::Equals, value),
            Until::HasAnyBit(bits) => (ValueTest::HasAnyBit, bits),
        };
        let accesses = [signal.word.reading("signal")];
        let address = signal.address;
        let mut work = Work::WaitValue {
            address,
            value,
            test,
        };
        // SAFETY: the access keeps the word allocated until the wait is over.
        unsafe { recorder::perform(&self.inner, &OPERATION, &accesses, &mut work) }.map(drop)
    }
}
