//! Host code that runs in stream order.

use std::sync::Arc;

use super::Stream;
use crate::error::{Operation, Result};
use crate::order::Access;
use crate::recorder::callback::{Callback, Code};
use crate::recorder::{self, Work, trace};

const OPERATION: Operation = Operation::new("host callback");

impl Stream {
    /// Queues `code` to run on a thread of the driver's, after the stream's earlier work and
    /// before its later work.
    ///
    /// Inside it, kernelbind's calls return [`Error::InCallback`](crate::Error::InCallback), but
    /// values may be dropped. A panic is caught, and reported by the next [`synchronize`](Self::synchronize) or
    /// [`is_idle`](Self::is_idle).
    /// Callbacks of different streams may run one at a time, so one should not wait for another.
    /// After a fault, `code` is neither run nor dropped.
    ///
    /// In a capture it becomes a node, which runs at every launch of the graph.
    ///
    /// ```
    /// # let stream = kernelbind::Device::new(0)?.new_stream()?;
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// stream.call_host(move || sender.send("reached").unwrap())?;
    /// stream.synchronize()?;
    /// assert_eq!(receiver.try_recv(), Ok("reached"));
    /// # Ok::<(), kernelbind::Error>(())
    /// ```
    #[track_caller]
    pub fn call_host(&self, code: impl FnMut() + Send + 'static) -> Result<()> {
        let _site = trace::called();
        self.queue_callback(Code::Repeatable(Box::new(code)), &[])
    }

    /// Like [`call_host`](Self::call_host), for code that can run only once, and so cannot be captured.
    #[track_caller]
    pub fn call_host_once<F: FnOnce() + Send + 'static>(&self, code: F) -> Result<()> {
        let _site = trace::called();
        self.queue_callback(Code::Once(Box::new(code)), &[])
    }

    pub(crate) fn queue_callback(&self, code: Code, accesses: &[Access<'_>]) -> Result<()> {
        let mut callback = Some(Callback {
            code,
            panics: Arc::clone(&self.shared.panics),
        });
        let mut work = Work::Callback(&mut callback);
        // SAFETY: the code is `Send`, and borrows nothing but the memory of `accesses`.
        unsafe { recorder::perform(&self.inner, &OPERATION, accesses, &mut work) }.map(drop)
    }
}
