//! The copies and fills that host code makes.

use std::ptr;

use super::call::Call;
use super::ffi::Side;
use super::memory::{Located, Target};
use crate::driver::{Residence, Transfer};
use crate::error::{Operation, Result};
use crate::order::{Access, Mode};
use crate::recorder::thread;

/// The device's side of a copy or a fill.
#[derive(Clone, Copy)]
struct Range {
    address: u64,
    mode: Mode,
}

impl Call<'_> {
    /// # Safety
    ///
    /// Each side has `size` bytes.
    pub(super) unsafe fn copy(
        &mut self,
        to: (u64, Side),
        from: (u64, Side),
        size: usize,
    ) -> Result<()> {
        if size == 0 {
            return Ok(());
        }
        let operation = &Operation::on_kernel("copy", self.launcher.name);
        if to.0 == 0 || from.0 == 0 {
            return Err(self.refusal(format!("a copy of {size} bytes has a null pointer")));
        }
        let (to_side, from_side) = (self.side(to)?, self.side(from)?);
        let (to, from) = (to.0, from.0);
        let read = Range {
            address: from,
            mode: Mode::Read,
        };
        let written = Range {
            address: to,
            mode: Mode::Write,
        };
        let within_device = |from, to| Transfer::bytes((from, false), (to, false), size);
        // Host memory goes by way of a buffer. The stream's own uploads and downloads then deal with the
        // host's side, and no lock is held while they block.
        // SAFETY: each side has `size` bytes, by the caller's promise or because it is that buffer.
        unsafe {
            match (from_side, to_side) {
                (Side::Host, Side::Host) => {
                    thread::check_uncaptured(operation)?;
                    let pointer =
                        |address: u64| ptr::with_exposed_provenance_mut::<u8>(address as usize);
                    pointer(to).copy_from(pointer(from), size);
                    Ok(())
                }
                (Side::Host, _) => {
                    let staged = self.stream.upload_bytes(operation, from, size)?;
                    let copy = within_device(staged.address(), to);
                    self.transfer(
                        operation,
                        copy,
                        size,
                        &[written],
                        Some(staged.reading("from")),
                    )
                }
                (_, Side::Host) => {
                    thread::check_uncaptured(operation)?;
                    let mut staged = self.stream.allocate_bytes(operation, size)?;
                    let copy = within_device(from, staged.address());
                    self.transfer(operation, copy, size, &[read], Some(staged.writing("to")))?;
                    self.stream
                        .download_raw(&staged, ptr::with_exposed_provenance_mut(to as usize))
                }
                _ => self.transfer(
                    operation,
                    within_device(from, to),
                    size,
                    &[read, written],
                    None,
                ),
            }
        }
    }

    /// # Safety
    ///
    /// `address` has `size` bytes.
    pub(super) unsafe fn fill(&mut self, address: u64, value: u8, size: usize) -> Result<()> {
        if size == 0 {
            return Ok(());
        }
        let operation = &Operation::on_kernel("fill", self.launcher.name);
        let written = Range {
            address,
            mode: Mode::Write,
        };
        // SAFETY: the fill covers the bytes that the caller has promised.
        unsafe {
            self.transfer(
                operation,
                Transfer::set(address, &[value], size),
                size,
                &[written],
                None,
            )
        }
    }

    fn side(&self, (address, given): (u64, Side)) -> Result<Side> {
        // A pointer into an argument is the device's, whatever the host code says.
        if !matches!(self.target(address), Target::Other) {
            return Ok(Side::Device);
        }
        if given == Side::Host || given == Side::Device {
            return Ok(given);
        }
        Ok(match self.stream.device().residence(address)? {
            Residence::Device(_) | Residence::Managed => Side::Device,
            Residence::Pinned | Residence::Unknown => Side::Host,
        })
    }

    /// Checks `ranges`, each of `size` bytes, and queues the work.
    ///
    /// # Safety
    ///
    /// The work touches only `ranges` and `staged`, and the ranges are valid where they are no known memory.
    unsafe fn transfer(
        &self,
        operation: &Operation,
        work: Transfer,
        size: usize,
        ranges: &[Range],
        staged: Option<Access<'_>>,
    ) -> Result<()> {
        let name = operation.name();
        let (mut variables, mut others): (Vec<(&Located, Mode)>, Vec<u64>) = Default::default();
        for &Range { address, mode } in ranges {
            match self.target(address) {
                Target::Listed {
                    argument,
                    is_writable: false,
                    ..
                } if mode == Mode::Write => {
                    return Err(self.undeclared_write(format!("a {name}"), argument, ""));
                }
                Target::Listed { argument, end, .. } if size as u64 > end - address => {
                    let reason =
                        format!("a {name} of {size} bytes goes past the end of `{argument}`");
                    return Err(self.refusal(reason));
                }
                Target::Listed { .. } => {}
                Target::Variable(variable) => variables.push((variable, mode)),
                Target::Other => others.push(address),
            }
        }

        let kept = (!others.is_empty()).then(|| self.kept());
        let mut accesses = self.accesses();
        accesses.extend(staged);
        accesses.extend(
            variables
                .iter()
                .map(|(variable, mode)| variable.access(*mode)),
        );
        others.retain(|&address| {
            !kept
                .as_ref()
                .is_some_and(|kept| kept.add(address, &mut accesses))
        });
        // Variable locks are taken in the order of their addresses, as a graph's launch takes them.
        let mut locks = Vec::from_iter(variables.iter().map(|(variable, _)| variable.lock()));
        locks.sort_by_key(|&lock| ptr::from_ref(lock));
        locks.dedup_by_key(|&mut lock| ptr::from_ref(lock));
        let _guards = Vec::from_iter(locks.into_iter().map(|lock| lock.lock(Mode::Write)));

        // In a graph, which a batch may become, only barriers can order the use of memory that no access names.
        let needs_barriers = !others.is_empty()
            && (thread::active_sink().is_some() || self.stream.inner.is_batching());
        if needs_barriers {
            self.mark_foreign()?;
        }
        // SAFETY: known memory is among the accesses and in bounds, and the caller has vouched for the rest.
        unsafe { self.stream.transfer(operation, &accesses, work) }?;
        if needs_barriers {
            self.mark_foreign()?;
        }
        Ok(())
    }
}
