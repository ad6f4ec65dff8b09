//! Calls host launchers: C++ functions that launch kernels themselves.
//!
//! The builder links a launcher against a CUDA runtime of our own (`builder/src/host/cudart.cpp`) in place of
//! libcudart. That runtime is thin. It turns each call into one of the [`services`], which a [`Call`] carries
//! out on the caller's stream.
//!
//! Each inner launch, copy and fill is an ordinary operation, so it runs, or joins a capture or a batch, as
//! any other does. It lists *all* the launcher's accesses, and the memory that the launcher has allocated. So
//! the launcher's work keeps its order, and to others it is one use of those buffers.
//!
//! The build cannot see which argument reaches which kernel. So the tags are checked here: [`memory`] finds
//! the argument that each pointer leads into, and refuses a write to one that was declared `&`.
//!
//! The first failure is kept, nothing is queued after it, and the launcher's `launch` returns it.

mod arguments;
mod call;
mod ffi;
mod kernels;
mod library;
mod memory;
mod queries;
mod services;
mod transfers;

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::ptr;

pub use self::arguments::{Aligned, HostPointer, with_pointees};
use self::call::Call;
use self::ffi::EntryPoint;
use super::{Kernel, Module};
use crate::error::Result;
use crate::order::Access;
use crate::recorder::{self, trace};
use crate::reflect::Part;
use crate::stream::Stream;

/// The static that stands behind the declaration of a launcher.
pub struct Launcher {
    name: &'static str,
    /// It is never launched. It checks the declaration's conditions under the launcher's name.
    conditions: Kernel,
    entry: EntryPoint,
    /// The position of the parameter that gets the stream.
    stream_index: Option<usize>,
    /// The `&` arguments that the declaration vouches are only read.
    vouched: &'static [&'static str],
    /// The struct parameters, if any has a field that is vouched for in that way.
    vouching_structs: &'static [Part],
    is_foreign: bool,
    has_pointees: bool,
}

impl Launcher {
    /// The launcher behind `entry`, known in Rust as `name`.
    pub const fn new(name: &'static str, entry: EntryPoint) -> Self {
        static NO_CODE: Module = Module { images: &[] };
        Self {
            name,
            conditions: Kernel::new(name, c"", &NO_CODE),
            entry,
            stream_index: None,
            vouched: &[],
            vouching_structs: &[],
            is_foreign: false,
            has_pointees: false,
        }
    }

    /// Says which parameter gets the stream.
    pub const fn with_stream(mut self, index: usize) -> Self {
        self.stream_index = Some(index);
        self
    }

    /// Names the `&` arguments whose tags are not to be checked.
    pub const fn vouched(mut self, arguments: &'static [&'static str]) -> Self {
        self.vouched = arguments;
        self
    }

    /// Describes the struct parameters, whose fields may be vouched for too.
    pub const fn with_structs(mut self, structs: &'static [Part]) -> Self {
        if Part::any_vouches(structs) {
            self.vouching_structs = structs;
        }
        self
    }

    /// Whether the declaration vouches that the `&` argument or field `name` is only read.
    fn vouches_for(&self, name: &str) -> bool {
        let mut structs = self.vouching_structs.iter();
        self.vouched.contains(&name) || structs.any(|part| part.vouches_for(name))
    }

    /// Says that its host code may also queue work through another library.
    pub const fn foreign(mut self) -> Self {
        self.is_foreign = true;
        self
    }

    /// Says that each call lists the memory behind its pointer tables.
    pub const fn with_pointees(mut self) -> Self {
        self.has_pointees = true;
        self
    }

    /// Runs the host code, and returns its result.
    ///
    /// # Safety
    ///
    /// `params` points to one value of the right type for each parameter but the stream's, and `R` is the
    /// result's type. With those, the host code is sound, and its work touches no device memory but its own
    /// and `accesses`, as they are tagged.
    #[inline]
    #[track_caller]
    pub unsafe fn call<R>(
        &'static self,
        stream: &Stream,
        accesses: &[Access<'_>],
        params: &mut [*mut c_void],
    ) -> Result<R> {
        let mut result = MaybeUninit::<R>::uninit();
        // An empty C++ struct has a byte, which a unit struct has no room for.
        let place = match size_of::<R>() {
            0 => ptr::null_mut(),
            _ => result.as_mut_ptr().cast(),
        };
        // SAFETY: `place` has room for the result, which the entry point has stored unless the call failed.
        unsafe {
            self.run(stream, accesses, params, place)?;
            Ok(result.assume_init())
        }
    }

    /// # Safety
    ///
    /// As for [`call`](Self::call), where `result` is null or has room for the result.
    #[track_caller]
    unsafe fn run(
        &'static self,
        stream: &Stream,
        accesses: &[Access<'_>],
        params: &mut [*mut c_void],
        result: *mut c_void,
    ) -> Result<()> {
        let _site = trace::called();
        drop(recorder::preflight(
            &stream.inner,
            &self.operation,
            accesses,
        )?);
        let mut call = Call::new(self, stream, accesses);
        let mut handle = call.begin()?;
        if let Some(index) = self.stream_index {
            params[index] = ptr::from_mut(&mut handle).cast();
        }
        let context = services::context(&mut call, handle);
        // SAFETY: the arguments match, by the caller's promise. `call` is not touched until the entry point
        // returns, and no exception leaves that.
        unsafe { (self.entry)(ptr::from_ref(&context).cast(), params.as_mut_ptr(), result) };
        call.finish()
    }
}

impl Deref for Launcher {
    type Target = Kernel;

    fn deref(&self) -> &Kernel {
        &self.conditions
    }
}
