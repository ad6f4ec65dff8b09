//! Accesses that are submitted again and again, as a graph's are.

use std::ptr;

use super::{Access, OwnedAccess, Span};

/// Holds the accesses in the form that an operation takes, and as little else as can be: with thousands
/// of buffers, an operation's time goes into bringing this list into the processor's caches.
#[derive(Default)]
pub struct AccessList {
    /// They point into `spans`.
    accesses: Vec<Access<'static>>,
    spans: Vec<Span>,
}

impl AccessList {
    pub fn refill(&mut self, owned: &[OwnedAccess]) {
        self.accesses.clear();
        self.spans.clear();
        self.spans.extend(owned.iter().map(|access| access.span));
        for (access, span) in owned.iter().zip(&self.spans) {
            // SAFETY: `spans` does not change again until the next refill has cleared `accesses`, and
            // `borrowed` ties each access to a borrow of the list.
            let span = unsafe { &*ptr::from_ref(span) };
            self.accesses
                .push(Access::new(access.argument, span, access.mode));
        }
    }

    /// # Safety
    ///
    /// While the result lasts, the caller holds borrows of the buffers that allow these accesses.
    #[inline]
    pub unsafe fn borrowed(&self) -> &[Access<'_>] {
        &self.accesses
    }
}
