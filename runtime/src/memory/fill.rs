//! Setting every element to one value.

use std::{ptr, slice};

use super::Slice;
use crate::driver::Transfer;
use crate::error::{Operation, Result};
use crate::plain::Plain;
use crate::recorder::trace;
use crate::stream::Stream;

const FILL: Operation = Operation::new("fill");

/// How many bytes of a wide fill are made on the host. The driver takes this much without waiting.
const SEED_BYTES: usize = 4096;

impl Stream {
    /// Queues setting every element of `to` to `value`.
    ///
    /// ```
    /// # let stream = kernelbind::Device::new(0)?.new_stream()?;
    /// let mut x = stream.zeros::<f64>(3)?;
    /// stream.fill(&mut x.slice_mut(1..), 0.5)?;
    /// assert_eq!(stream.download(&x)?, [0.0, 0.5, 0.5]);
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `to` is on another device.
    #[track_caller]
    pub fn fill<T: Plain>(&self, to: &mut Slice<T>, value: T) -> Result<()> {
        let _site = trace::called();
        let is_aligned = |pattern: &&[u8]| to.address().is_multiple_of(pattern.len() as u64);
        if let Some(pattern) = short_pattern(&value).filter(is_aligned) {
            return self.write_pattern(&FILL, to, pattern);
        }
        // The driver's memset takes four bytes at most, so seed the start and keep doubling it.
        let seed = vec![value; SEED_BYTES.div_ceil(size_of::<T>().max(1)).min(to.len())];
        let mut done = seed.len();
        self.upload_as(&FILL, &seed, &mut to.slice_mut(..done))?;
        while done < to.len() {
            let more = done.min(to.len() - done);
            let (filled, mut rest) = to.split_at_mut(done);
            self.copy_slice(&FILL, &filled.slice(..more), &mut rest.slice_mut(..more))?;
            done += more;
        }
        Ok(())
    }

    /// Repeats `pattern`, whose length is 1, 2 or 4 and divides the size of `T` and the address.
    pub(super) fn write_pattern<T>(
        &self,
        operation: &Operation,
        to: &mut Slice<T>,
        pattern: &[u8],
    ) -> Result<()> {
        let set = Transfer::set(to.address(), pattern, to.size());
        // SAFETY: the range is `to`.
        unsafe { self.transfer(operation, &[to.writing("to")], set) }
    }
}

/// The 1, 2 or 4 bytes that `value` repeats, if it does.
fn short_pattern<T: Plain>(value: &T) -> Option<&[u8]> {
    if T::PADDED {
        return None;
    }
    // SAFETY: a type without padding has only initialised bytes.
    let bytes = unsafe { slice::from_raw_parts(ptr::from_ref(value).cast::<u8>(), size_of::<T>()) };
    let mut patterns = [1, 2, 4]
        .into_iter()
        .filter_map(|length| bytes.get(..length));
    patterns.find(|&pattern| bytes.chunks(pattern.len()).all(|chunk| chunk == pattern))
}
