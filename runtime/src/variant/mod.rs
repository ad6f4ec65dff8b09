//! Variants of kernels that may start before the kernels that they follow have ended.
//!
//! From sm_90 on, a *programmatic* edge lets the GPU schedule a kernel while its predecessor is still
//! running. The kernel must then run `griddepcontrol.wait` before it touches memory, which returns once
//! its predecessors have ended and their writes are visible. A variant is the kernel with that
//! instruction before all of its own. Every thread of a variant waits, so a variant ends after its
//! predecessors do, and a path of edges still orders its two ends.
//!
//! A variant is compiled from the embedded PTX when a graph first needs it. Any failure only means
//! that the original runs, on full edges.

mod params;
mod ptx;
#[cfg(test)]
mod tests;

use std::ffi::{CStr, CString};
use std::sync::OnceLock;

pub use self::ptx::Trigger;
use self::ptx::{FIRST_ARCH, Outline};
use crate::device::DeviceState;
use crate::driver::{self, Function, FunctionAttribute};
use crate::error::Operation;

/// The most blocks in a variant's cluster. More need a setting that only the original kernel has.
pub const LARGEST_CLUSTER: u32 = 8;

const COMPILE: Operation = Operation::new("compiling a kernel for an early start");

/// The PTX of a module, which all of its kernels share.
pub struct Source {
    ptx: &'static [u8],
    outline: OnceLock<Option<Outline<'static>>>,
}

impl Source {
    /// `ptx` ends with a NUL.
    pub fn new(ptx: &'static [u8]) -> Self {
        Self {
            ptx,
            outline: OnceLock::new(),
        }
    }

    fn outline(&self) -> Option<&Outline<'static>> {
        let outline = self.outline.get_or_init(|| {
            let text = CStr::from_bytes_until_nul(self.ptx).ok()?.to_str().ok()?;
            Some(Outline::new(text))
        });
        outline.as_ref()
    }
}

/// One kernel's variants on one device.
pub struct Variants {
    source: &'static Source,
    entry: &'static CStr,
    original: Function,
    /// For each `Trigger`.
    compiled: [OnceLock<Option<Function>>; 2],
    param_sizes: OnceLock<Option<Box<[u32]>>>,
}

impl Variants {
    /// `original` is the kernel `entry` of `source`, with its attributes set.
    pub fn new(source: &'static Source, entry: &'static CStr, original: Function) -> Self {
        Self {
            source,
            entry,
            original,
            compiled: Default::default(),
            param_sizes: OnceLock::new(),
        }
    }

    /// The variant with that trigger, if the kernel can have one. The first call compiles it.
    pub fn get(&self, device: &DeviceState, trigger: Trigger) -> Option<Function> {
        *self.compiled[trigger as usize].get_or_init(|| self.compile(device, trigger))
    }

    /// The size of each parameter, which the kernel and its variants share.
    #[inline]
    pub fn param_sizes(&self) -> Option<&[u32]> {
        let read = || params::sizes(self.source.outline()?.text_of(self.entry.to_str().ok()?)?);
        self.param_sizes.get_or_init(read).as_deref()
    }

    /// Compiles all of them now.
    pub fn preload(&self, device: &DeviceState) {
        self.get(device, Trigger::AtStart);
        self.get(device, Trigger::AtEnd);
    }

    fn compile(&self, device: &DeviceState, trigger: Trigger) -> Option<Function> {
        if device.capability < FIRST_ARCH || !driver::Graph::has_programmatic_edges() {
            return None;
        }
        let entry = self.entry.to_str().ok()?;
        let ptx = CString::new(self.source.outline()?.variant(entry, trigger)?).ok()?;
        let loaded = device.call(&COMPILE, || {
            let module = driver::Module::load(&ptx).map_err(|(cause, _)| cause)?;
            match module.function(self.entry)? {
                Some(variant) if self.adopt(variant)? => Ok(Some(variant)),
                _ => Ok(None),
            }
        });
        loaded.ok().flatten()
    }

    /// Gives `variant` the original's settings, and says whether it can run wherever the original can.
    /// Launches are checked against the original, and occupancy queries answer for the original.
    fn adopt(&self, variant: Function) -> driver::Result<bool> {
        use FunctionAttribute::{
            ClusterX, ClusterY, ClusterZ, Local, MaxDynamicShared, MaxThreads, Registers,
        };
        let original = self.original;
        variant.set_attribute(MaxDynamicShared, original.attribute(MaxDynamicShared)?)?;
        // A thread is given registers eight at a time, and up to 32 never limit the resident threads.
        let registers = original.attribute(Registers)?.next_multiple_of(8).max(32);
        let mut cluster = 1;
        for side in [ClusterX, ClusterY, ClusterZ] {
            cluster *= original.attribute(side)?.max(1);
        }
        Ok(cluster <= LARGEST_CLUSTER
            && variant.attribute(Registers)? <= registers
            && variant.attribute(MaxThreads)? >= original.attribute(MaxThreads)?
            && variant.attribute(Local)? <= original.attribute(Local)?)
    }
}
