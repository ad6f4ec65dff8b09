//! Ownership of a managed tensor.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use super::ffi::{DataType, Description, Header, Legacy, MAJOR, READ_ONLY, Versioned};
use crate::plain::Plain;

/// Which of DLPack's two structs a tensor is.
///
/// ```
/// use kernelbind::dlpack::{Abi, Tensor};
///
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let shared = std::sync::Arc::new(kernelbind::Column::from(stream.zeros::<f32>(4)?));
/// // SAFETY: no stream handle is given.
/// let export = |abi| unsafe { Tensor::export(shared.clone(), None, abi) };
/// // Only a versioned tensor can say that it is read-only.
/// assert!(export(Abi::Versioned).is_ok() && export(Abi::Legacy).is_err());
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Abi {
    /// `DLManagedTensorVersioned`, whose Python capsule is named `dltensor_versioned`.
    Versioned,
    /// `DLManagedTensor`, whose capsule is named `dltensor`. It has no read-only flag.
    Legacy,
}

/// A managed tensor. Dropping it calls its deleter.
///
/// ```
/// use kernelbind::dlpack::{Abi, Tensor};
///
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let column = kernelbind::Column::from(stream.zeros::<f32>(4)?);
/// // SAFETY: no stream handle is given.
/// let tensor = unsafe { Tensor::export(column, None, Abi::Versioned) }?;
/// assert!(tensor.holds::<f32>() && tensor.abi() == Abi::Versioned);
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "dropping this calls its deleter"]
pub struct Tensor {
    managed: NonNull<c_void>,
    abi: Abi,
}

// SAFETY: the promise of `from_raw`.
unsafe impl Send for Tensor {}
// SAFETY: a shared one is only read.
unsafe impl Sync for Tensor {}

impl Tensor {
    /// Takes ownership of a managed tensor. Its contents are checked by the import.
    ///
    /// # Safety
    ///
    /// `managed` points to the struct of `abi`, whose `shape` and `strides` are each null or `ndim`
    /// long. Nothing else changes it or calls its deleter, which may be called on any thread.
    pub unsafe fn from_raw(managed: NonNull<c_void>, abi: Abi) -> Self {
        Self { managed, abi }
    }

    /// The struct, whose deleter is now the receiver's to call.
    #[must_use = "the tensor is leaked unless its deleter is called"]
    pub fn into_raw(self) -> NonNull<c_void> {
        ManuallyDrop::new(self).managed
    }

    /// Which struct it is.
    pub fn abi(&self) -> Abi {
        self.abi
    }

    /// Whether its version is known and its elements are of type `T`.
    pub fn holds<T: Plain>(&self) -> bool {
        self.read()
            .is_ok_and(|(description, _)| DataType::of::<T>() == Ok(description.dtype))
    }

    /// Its description, and whether it is read-only.
    pub(super) fn read(&self) -> Result<(Description, bool), String> {
        if self.abi == Abi::Legacy {
            // SAFETY: the promise of `from_raw`.
            return Ok((unsafe { self.view::<Legacy>() }.description, false));
        }
        // SAFETY: every version starts with this.
        let Header { major, minor, .. } = *unsafe { self.view::<Header>() };
        if major != MAJOR {
            return Err(format!(
                "the tensor is of version {major}.{minor}; ask its producer for version {MAJOR}"
            ));
        }
        // SAFETY: this is the struct of that major version.
        let versioned = unsafe { self.view::<Versioned>() };
        Ok((versioned.description, versioned.flags & READ_ONLY != 0))
    }

    /// # Safety
    ///
    /// The struct starts with an `S`.
    unsafe fn view<S>(&self) -> &S {
        // SAFETY: the caller has said that the struct starts with an `S`, and it lives as long as
        // `self`.
        unsafe { self.managed.cast().as_ref() }
    }
}

impl Drop for Tensor {
    fn drop(&mut self) {
        // SAFETY: the promise of `from_raw`, and this is the last use of the struct.
        unsafe {
            let deleter = match self.abi {
                Abi::Versioned => self.view::<Header>().deleter,
                Abi::Legacy => self.view::<Legacy>().deleter,
            };
            if let Some(deleter) = deleter {
                deleter(self.managed.as_ptr());
            }
        }
    }
}
