//! Operations whose driver calls have been put off.

use std::arch::asm;
use std::ffi::c_void;
use std::ops::Range;

use smallvec::SmallVec;

use crate::driver::{self, Function, Geometry, Grouping, Transfer};
use crate::error::Operation;
use crate::order::{Access, OwnedAccess};
use crate::recorder::{KernelWork, Work};
use crate::variant::Variants;

#[derive(Default)]
pub struct Sequence {
    operations: Vec<Noted>,
    /// The parameters of all kernels, end to end.
    params: Vec<u8>,
    accesses: Vec<OwnedAccess>,
}

pub struct Noted {
    pub work: NotedWork,
    params: Range<usize>,
    accesses: Range<usize>,
}

pub enum NotedWork {
    Kernel(NotedKernel),
    Transfer(Operation, Transfer),
}

pub struct NotedKernel {
    operation: &'static Operation,
    pub function: Function,
    variants: Option<&'static Variants>,
    pub geometry: Geometry,
    param_sizes: &'static [u32],
    is_opaque: bool,
}

/// What two operations must share for one to take the other's node.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Kernel {
        function: Function,
        grouping: Grouping,
        is_opaque: bool,
    },
    Copy {
        from_host: bool,
        to_host: bool,
        has_rows: bool,
    },
    Fill {
        element_size: u8,
    },
}

impl Form {
    /// The form of work that [can be batched](Work::can_be_batched).
    #[inline]
    pub fn of(work: &Work<'_>) -> Self {
        match work {
            Work::Kernel(kernel) => Self::Kernel {
                function: kernel.function,
                grouping: kernel
                    .geometry
                    .map(|geometry| geometry.grouping)
                    .unwrap_or_default(),
                is_opaque: kernel.is_opaque,
            },
            _ => match transfer_of(work) {
                Transfer::Copy {
                    from, to, height, ..
                } => Self::Copy {
                    from_host: from.on_host,
                    to_host: to.on_host,
                    has_rows: height > 1,
                },
                Transfer::Set { element_size, .. } => Self::Fill {
                    element_size: element_size as u8,
                },
            },
        }
    }
}

fn transfer_of(work: &Work<'_>) -> Transfer {
    match work {
        Work::Transfer(transfer) | Work::Upload { copy: transfer, .. } => *transfer,
        _ => unreachable!("no other work is batched"),
    }
}

impl Sequence {
    pub fn operations(&self) -> &[Noted] {
        &self.operations
    }

    pub fn params(&self, noted: &Noted) -> &[u8] {
        &self.params[noted.params.clone()]
    }

    pub fn accesses(&self, noted: &Noted) -> &[OwnedAccess] {
        &self.accesses[noted.accesses.clone()]
    }

    pub fn clear(&mut self) {
        self.operations.clear();
        self.params.clear();
        self.accesses.clear();
    }

    /// Copies work that [can be batched](Work::can_be_batched).
    #[inline]
    pub fn push(&mut self, operation: &Operation, accesses: &[Access<'_>], work: &Work<'_>) {
        let (first_param, first_access) = (self.params.len(), self.accesses.len());
        let work = match work {
            Work::Kernel(kernel) => NotedWork::Kernel(self.push_kernel(kernel)),
            _ => NotedWork::Transfer(*operation, transfer_of(work)),
        };
        self.accesses.reserve(accesses.len());
        for access in accesses {
            if let Some(owned) = access.for_edges() {
                self.accesses.push(owned);
            }
        }
        self.operations.push(Noted {
            work,
            params: first_param..self.params.len(),
            accesses: first_access..self.accesses.len(),
        });
    }

    #[inline]
    fn push_kernel(&mut self, kernel: &KernelWork<'_>) -> NotedKernel {
        let param_sizes = kernel
            .param_sizes()
            .expect("a batched kernel's sizes are known");
        for (&value, &size) in kernel.params.iter().zip(param_sizes) {
            let size = size as usize;
            self.params.reserve(size);
            let from = value.cast::<u8>();
            let to = self.params.spare_capacity_mut().as_mut_ptr().cast::<u8>();
            // SAFETY: the value has the size of its parameter, and the vector has room for that. The
            // bytes may be a struct's padding. The empty assembly block might have written them, so
            // from there on they count as initialised.
            unsafe {
                // With a constant size, the usual copies need no call.
                match size {
                    4 => to.copy_from_nonoverlapping(from, 4),
                    8 => to.copy_from_nonoverlapping(from, 8),
                    _ => to.copy_from_nonoverlapping(from, size),
                }
                asm!("/* {0} */", in(reg) to, options(nostack, preserves_flags));
                self.params.set_len(self.params.len() + size);
            }
        }
        NotedKernel {
            operation: kernel.operation,
            function: kernel.function,
            variants: kernel.variants,
            geometry: *kernel.geometry.expect("a launch of no threads is skipped"),
            param_sizes,
            is_opaque: kernel.is_opaque,
        }
    }

    /// Calls `code` with the operation and the work that `noted` was copied from.
    pub fn with_work<R>(
        &self,
        noted: &Noted,
        code: impl FnOnce(&Operation, &mut Work<'_>) -> R,
    ) -> R {
        match &noted.work {
            NotedWork::Transfer(operation, transfer) => {
                code(operation, &mut Work::Transfer(*transfer))
            }
            NotedWork::Kernel(kernel) => {
                let mut params = kernel.param_pointers(self.params(noted));
                let mut work = Work::Kernel(KernelWork {
                    operation: kernel.operation,
                    function: kernel.function,
                    variants: kernel.variants,
                    geometry: Some(&kernel.geometry),
                    params: &mut params,
                    is_opaque: kernel.is_opaque,
                });
                code(kernel.operation, &mut work)
            }
        }
    }

    /// Makes each operation's own driver call. The context is current.
    ///
    /// # Safety
    ///
    /// They were committed on `stream`, and have not been sent in any other way.
    pub unsafe fn launch_singly(&self, stream: driver::Stream) -> driver::Result<()> {
        for noted in &self.operations {
            // SAFETY: the commit has ordered the stream for this work, and its memory is still allocated.
            self.with_work(noted, |_, work| unsafe { work.enqueue(stream) })?;
        }
        Ok(())
    }
}

impl NotedKernel {
    /// Where each of its parameters lies in `params`. The driver only reads there.
    pub fn param_pointers(&self, mut params: &[u8]) -> SmallVec<[*mut c_void; 32]> {
        let mut pointers = SmallVec::new();
        for &size in self.param_sizes {
            pointers.push(params.as_ptr().cast_mut().cast());
            params = &params[size as usize..];
        }
        pointers
    }
}
