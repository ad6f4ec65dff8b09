//! The device memory that a launcher's pointers lead into: its arguments, its allocations and its variables.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use smallvec::SmallVec;

use super::call::Call;
use super::ffi;
use super::kernels::module;
use crate::device::PerDevice;
use crate::error::{Error, Operation, Result};
use crate::memory::Buffer;
use crate::order::{Access, Mode, Span, VariableLock};
use crate::recorder::thread;
use crate::sync::lock;

/// What the accesses to a launcher's own allocations are called.
const ALLOCATED: &str = "memory that the launcher allocated";

pub type Allocations = SmallVec<[Buffer<u8>; 2]>;
pub type Accesses<'a> = SmallVec<[Access<'a>; 16]>;

/// The allocations that have outlived the calls that made them, by address. Real code keeps workspaces in statics.
///
/// No borrow says who may use one, so an operation that does holds this lock while it is queued.
static KEPT: PerDevice<Mutex<BTreeMap<u64, Buffer<u8>>>> = PerDevice::new();

/// A variable whose address the host code has.
pub struct Located {
    name: &'static str,
    addresses: Range<u64>,
    span: &'static Span,
    lock: &'static VariableLock,
}

/// What an address leads into.
pub enum Target<'a> {
    /// An argument or an allocation of this call. Every inner operation lists these.
    Listed {
        argument: &'static str,
        end: u64,
        is_writable: bool,
    },
    Variable(&'a Located),
    /// An allocation that an earlier call has kept, or memory that we know nothing of.
    Other,
}

impl Located {
    pub fn access(&self, mode: Mode) -> Access<'static> {
        Access::new(self.name, self.span, mode)
    }

    pub fn lock(&self) -> &'static VariableLock {
        self.lock
    }
}

#[inline]
fn addresses(span: &Span) -> Range<u64> {
    let start = span.allocation().address + span.bytes.start as u64;
    start..start + span.size() as u64
}

/// A write of the whole of `buffer`. Its owner is the host code, whose calls come one at a time.
fn writing(buffer: &Buffer<u8>) -> Access<'_> {
    Access {
        mode: Mode::Write,
        ..buffer.reading(ALLOCATED)
    }
}

/// The kept allocations of a device, locked.
pub struct Kept(MutexGuard<'static, BTreeMap<u64, Buffer<u8>>>);

impl Kept {
    /// Adds a write of the allocation that holds `address`, and returns whether there is one.
    pub fn add<'a>(&'a self, address: u64, accesses: &mut Accesses<'a>) -> bool {
        // A graph may use only what is among its resources, so in a capture this is unknown memory.
        let before = self.0.range(..=address).next_back();
        let found = before.filter(|(start, buffer)| address - **start < buffer.len() as u64);
        let found = found.filter(|_| thread::active_sink().is_none());
        accesses.extend(found.map(|(_, buffer)| writing(buffer)));
        found.is_some()
    }
}

impl Call<'_> {
    /// What every inner operation lists.
    pub(super) fn accesses(&self) -> Accesses<'_> {
        let mut accesses = Accesses::from_slice(self.declared);
        accesses.extend(self.allocations.iter().map(writing));
        accesses
    }

    pub(super) fn kept(&self) -> Kept {
        Kept(lock(KEPT.get(self.stream.inner.device)))
    }

    /// Whether an argument covers `address`, and is `&mut` if it must be.
    #[inline]
    pub(super) fn declares(&self, address: u64, is_written: bool) -> bool {
        self.declared.iter().any(|access| {
            let covers = |span| addresses(span).contains(&address);
            (!is_written || access.mode == Mode::Write) && access.span.is_some_and(covers)
        })
    }

    /// Several accesses may cover one address: shared views may overlap, and every page set spans its whole pool.
    /// A writable one is chosen first, and then the one that reaches furthest.
    pub(super) fn target(&self, address: u64) -> Target<'_> {
        let own = self.allocations.iter().map(writing);
        let mut best = None;
        for access in self.declared.iter().copied().chain(own) {
            if let Some(range) = access.span.map(addresses)
                && range.contains(&address)
            {
                let is_writable =
                    access.mode == Mode::Write || self.launcher.vouches_for(access.argument);
                let rank = (is_writable, range.end);
                if best.is_none_or(|(best_rank, _)| rank > best_rank) {
                    best = Some((rank, access.argument));
                }
            }
        }
        if let Some(((is_writable, end), argument)) = best {
            return Target::Listed {
                argument,
                end,
                is_writable,
            };
        }
        let mut variables = self.variables.iter();
        let variable = variables.find(|variable| variable.addresses.contains(&address));
        variable.map_or(Target::Other, Target::Variable)
    }

    /// The error for a write by `work` to the `&` argument `argument`. `store` is its line, if that is known.
    #[cold]
    pub(super) fn undeclared_write(
        &self,
        work: String,
        argument: &'static str,
        store: &str,
    ) -> Error {
        Error::UndeclaredWrite {
            operation: self.launcher.operation,
            work,
            argument,
            store: (!store.is_empty()).then(|| store.into()),
        }
    }

    pub(super) fn allocate(&mut self, size: usize) -> Result<u64> {
        if size == 0 {
            return Ok(0);
        }
        let operation = Operation::on_kernel("allocation", self.launcher.name);
        let buffer = self.stream.allocate_bytes(&operation, size)?;
        let address = buffer.address();
        self.allocations.push(buffer);
        Ok(address)
    }

    /// Like any buffer's drop, this frees the memory only once its uses are over.
    pub(super) fn release(&mut self, address: u64) -> Result<()> {
        let mut own = self.allocations.iter();
        if let Some(index) = own.position(|buffer| buffer.address() == address) {
            self.allocations.remove(index);
            return Ok(());
        }
        // The graph would go on using the memory, and could not free it at each launch.
        thread::check_uncaptured(&self.launcher.operation)?;
        let kept = self.kept().0.remove(&address);
        let Some(buffer) = kept else {
            return Err(self.refusal(format!(
                "it frees {address:#x}, which no launcher has allocated"
            )));
        };
        // Work that reached it through a pointer table or a library has not listed it, but is in this stream.
        self.allocations.push(buffer);
        let marked = self.mark_foreign();
        self.allocations.pop();
        marked
    }

    pub(super) fn keep_allocations(&mut self) {
        if !self.allocations.is_empty() {
            let mut kept = self.kept();
            let buffers = self.allocations.drain(..);
            kept.0
                .extend(buffers.map(|buffer| (buffer.address(), buffer)));
        }
    }

    /// The address of a variable.
    pub(super) fn locate(&mut self, variable: &'static ffi::Variable) -> Result<u64> {
        let (device, symbol) = (self.stream.inner.device, variable.symbol.c_str());
        let look_up = |module: crate::driver::Module| module.variable(symbol);
        let (resident, (address, size)) =
            module(&variable.images).find(device, &self.launcher.operation, look_up)?;
        if !matches!(self.target(address), Target::Variable(_)) {
            self.variables.push(Located {
                name: variable.name.get(),
                addresses: address..address + size as u64,
                span: resident.variables.span(symbol, device),
                lock: &resident.variables.variable_lock,
            });
        }
        Ok(address)
    }
}
