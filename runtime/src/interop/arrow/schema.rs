//! `ArrowSchema`, and the formats of primitive types.

use std::any::type_name;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::{self, NonNull};

use crate::error::{Operation, Result};
use crate::interop::descriptor::refusal;
use crate::layout::Kind;
use crate::plain::Plain;

const NULLABLE: i64 = 2;

/// C's `ArrowSchema`, with the same layout. Dropping it releases it.
///
/// A pointer to C's struct can be borrowed as one. To hand it to C, [write](std::ptr::write) it to
/// the receiver's struct.
///
/// ```
/// let schema = kernelbind::arrow::Schema::of::<f32>()?;
/// assert!(schema.holds::<f32>() && !schema.holds::<i32>());
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Debug)]
#[repr(C)]
pub struct Schema {
    format: *const c_char,
    name: *const c_char,
    metadata: *const c_char,
    flags: i64,
    n_children: i64,
    children: *mut c_void,
    dictionary: *mut c_void,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

const _: () = assert!(size_of::<Schema>() == 72);

// SAFETY: the promise of `take`.
unsafe impl Send for Schema {}
// SAFETY: a shared one is only read.
unsafe impl Sync for Schema {}

impl Schema {
    /// The schema of an unnamed, nullable column of `T`.
    ///
    /// # Errors
    ///
    /// Unless `T` is an integer of up to 64 bits, `f16`, `f32` or `f64`.
    pub fn of<T: Plain>() -> Result<Self> {
        unsafe extern "C" fn release(schema: *mut Schema) {
            // SAFETY: the consumer passes its live struct, whose strings are static.
            unsafe { (*schema).release = None };
        }

        let format = format_of::<T>().map_err(refusal(Operation::new("making an Arrow schema")))?;
        Ok(Self {
            format: format.as_ptr(),
            name: c"".as_ptr(),
            metadata: ptr::null(),
            flags: NULLABLE,
            n_children: 0,
            children: ptr::null_mut(),
            dictionary: ptr::null_mut(),
            release: Some(release),
            private_data: ptr::null_mut(),
        })
    }

    /// Moves a schema out of C's struct, which is then marked as released.
    ///
    /// # Safety
    ///
    /// `source` is an initialised `ArrowSchema`. Unless it is released, its `format` is null or a
    /// C string, and its release callback may be called on any thread.
    pub unsafe fn take(source: NonNull<Self>) -> Self {
        // SAFETY: the caller has said that `source` is initialised. Clearing its `release` leaves the
        // copy as the only owner.
        unsafe {
            let schema = source.read();
            (*source.as_ptr()).release = None;
            schema
        }
    }

    /// Whether its arrays hold elements of type `T`. Dates, times, timestamps and durations hold
    /// `i32` or `i64`.
    pub fn holds<T: Plain>(&self) -> bool {
        self.check::<T>().is_ok()
    }

    pub(super) fn check<T: Plain>(&self) -> Result<(), String> {
        if self.release.is_none() {
            return Err("the schema has been released".into());
        }
        if self.format.is_null() {
            return Err("the schema's format is null".into());
        }
        if self.n_children != 0 || !self.dictionary.is_null() {
            return Err("the schema has children or a dictionary, but must be primitive".into());
        }
        // SAFETY: the promise of `take`.
        let (found, wanted) = (unsafe { CStr::from_ptr(self.format) }, format_of::<T>()?);
        let stored = match found.to_bytes() {
            b"tdD" | b"tts" | b"ttm" => c"i",
            b"tdm" | b"ttu" | b"ttn" | b"tDs" | b"tDm" | b"tDu" | b"tDn" => c"l",
            [b't', b's', b's' | b'm' | b'u' | b'n', b':', ..] => c"l",
            _ => found,
        };
        if stored != wanted {
            let name = type_name::<T>();
            return Err(format!(
                "the format is {found:?}, but must be {wanted:?} for `{name}`"
            ));
        }
        Ok(())
    }
}

/// `bool` has none, since Arrow packs it into bits.
pub(super) fn format_of<T: Plain>() -> Result<&'static CStr, String> {
    let layout = T::LAYOUT;
    let is_scalar = layout.lanes == 1 && layout.indirection == 0;
    Ok(match (is_scalar, layout.kind, layout.size) {
        (true, Kind::Signed, 1) => c"c",
        (true, Kind::Signed, 2) => c"s",
        (true, Kind::Signed, 4) => c"i",
        (true, Kind::Signed, 8) => c"l",
        (true, Kind::Unsigned, 1) => c"C",
        (true, Kind::Unsigned, 2) => c"S",
        (true, Kind::Unsigned, 4) => c"I",
        (true, Kind::Unsigned, 8) => c"L",
        (true, Kind::Float, 2) => c"e",
        (true, Kind::Float, 4) => c"f",
        (true, Kind::Float, 8) => c"g",
        _ => {
            let name = type_name::<T>();
            return Err(format!("Arrow has no primitive type laid out as `{name}`"));
        }
    })
}

impl Drop for Schema {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: this is the struct's only live copy.
            unsafe { release(self) };
        }
    }
}
