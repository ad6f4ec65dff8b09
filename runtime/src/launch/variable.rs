//! A module's `__device__` and `__constant__` variables, tracked like buffers.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::marker::PhantomData;
use std::slice;
use std::sync::{Mutex, OnceLock};

use super::module::Module;
use crate::device::{DeviceState, PerDevice};
use crate::driver::Transfer;
use crate::error::{Operation, Result};
use crate::memory::{Slice, same_length};
use crate::order::{Access, Allocation, Mode, Span, VariableLock};
use crate::plain::Plain;
use crate::recorder::trace;
use crate::stream::Stream;
use crate::sync::lock;

/// The variables of one module on one device.
#[derive(Default)]
pub(super) struct Variables {
    pub variable_lock: VariableLock,
    known: Mutex<BTreeMap<&'static CStr, &'static Span>>,
}

impl Variables {
    /// A variable is only ever used whole, so its span need not have its size.
    pub fn span(
        &'static self,
        symbol: &'static CStr,
        device: &'static DeviceState,
    ) -> &'static Span {
        lock(&self.known).entry(symbol).or_insert_with(|| {
            let allocation = Box::leak(Box::new(Allocation::new(device.index, false)));
            allocation.variable_lock = Some(&self.variable_lock);
            Box::leak(Box::new(allocation.span(1)))
        })
    }
}

/// A variable that a kernel uses.
pub struct VariableUse {
    /// Its C++ name.
    pub name: &'static str,
    /// Its symbol in the PTX.
    pub symbol: &'static CStr,
    /// Whether the kernel may write it.
    pub written: bool,
}

impl VariableUse {
    pub(super) fn access(
        &self,
        variables: &'static Variables,
        device: &'static DeviceState,
    ) -> Access<'static> {
        Access {
            argument: self.name,
            span: Some(variables.span(self.symbol, device)),
            mode: if self.written {
                Mode::Write
            } else {
                Mode::Read
            },
        }
    }
}

/// The static that stands behind the declaration of a variable of type `T`.
pub struct Variable<T> {
    name: &'static str,
    symbol: &'static CStr,
    module: &'static Module,
    loaded: PerDevice<OnceLock<Located>>,
    value: PhantomData<T>,
}

struct Located {
    address: u64,
    span: &'static Span,
    variable_lock: &'static VariableLock,
}

impl<T: Plain> Variable<T> {
    /// The variable `symbol` of `module`, known in Rust as `name`. It has the layout of `T`.
    pub const fn new(name: &'static str, symbol: &'static CStr, module: &'static Module) -> Self {
        Self {
            name,
            symbol,
            module,
            loaded: PerDevice::new(),
            value: PhantomData,
        }
    }

    /// Behind `set`. It goes through a buffer so that the variable lock is never held while the driver blocks.
    #[track_caller]
    pub fn set(&self, stream: &Stream, value: &T) -> Result<()> {
        let _site = trace::called();
        self.copy_from(stream, &stream.upload(slice::from_ref(value))?)
    }

    /// Behind `get`.
    #[track_caller]
    pub fn get(&self, stream: &Stream) -> Result<T> {
        let _site = trace::called();
        // SAFETY: the copy writes it before it is read.
        let mut buffer = unsafe { stream.uninit::<T>(1) }?;
        self.copy_to(stream, &mut buffer)?;
        Ok(stream.download(&buffer)?[0])
    }

    /// Behind `copy_from`. `T` is `E` or an array of it.
    #[track_caller]
    pub fn copy_from<E>(&self, stream: &Stream, from: &Slice<E>) -> Result<()> {
        let _site = trace::called();
        let operation = Operation::on_kernel("write", self.name);
        same_length(operation, from.len(), Self::len::<E>())?;
        let Located {
            address,
            span,
            variable_lock,
        } = self.on(stream, &operation)?;
        let to = Access {
            argument: self.name,
            span: Some(span),
            mode: Mode::Write,
        };
        let _guard = variable_lock.lock(Mode::Write);
        // SAFETY: both sides have the size of `T`, and the variable lock is held.
        unsafe {
            stream.transfer(
                &operation,
                &[from.reading("from"), to],
                Transfer::bytes(from.place(), (*address, false), size_of::<T>()),
            )
        }
    }

    /// Behind `copy_to`.
    #[track_caller]
    pub fn copy_to<E>(&self, stream: &Stream, to: &mut Slice<E>) -> Result<()> {
        let _site = trace::called();
        let (operation, target) = (Operation::on_kernel("read", self.name), to.place());
        same_length(operation, Self::len::<E>(), to.len())?;
        let Located {
            address,
            span,
            variable_lock,
        } = self.on(stream, &operation)?;
        let from = Access {
            argument: self.name,
            span: Some(span),
            mode: Mode::Read,
        };
        let _guard = variable_lock.lock(Mode::Read);
        // SAFETY: both sides have the size of `T`, and the variable lock is held.
        unsafe {
            stream.transfer(
                &operation,
                &[from, to.writing("to")],
                Transfer::bytes((*address, false), target, size_of::<T>()),
            )
        }
    }

    fn len<E>() -> usize {
        size_of::<T>() / size_of::<E>().max(1)
    }

    fn on(&self, stream: &Stream, operation: &Operation) -> Result<&Located> {
        let device = stream.inner.device;
        device.check(operation)?;
        let slot = self.loaded.get(device);
        if let Some(located) = slot.get() {
            return Ok(located);
        }
        let (resident, (address, _)) = self.module.find(device, operation, |module| {
            Ok(module
                .variable(self.symbol)?
                .filter(|&(_, size)| size == size_of::<T>()))
        })?;
        Ok(slot.get_or_init(|| Located {
            address,
            span: resident.variables.span(self.symbol, device),
            variable_lock: &resident.variables.variable_lock,
        }))
    }
}
