//! The structs of `builder/src/host/interface.h`. The builder generates the tables, which are statics.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::slice;
use std::sync::atomic::AtomicPtr;

use super::kernels::Bound;

/// The function through which a launcher is called: with a [`Context`], a pointer to each argument, and
/// room for its result.
pub type EntryPoint = unsafe extern "C" fn(*const c_void, *mut *mut c_void, *mut c_void);

/// A `cudaError_t`.
pub type Status = c_int;

/// A static array.
#[repr(C)]
pub struct List<T> {
    items: *const T,
    count: usize,
}

impl<T> List<T> {
    #[inline]
    pub fn get(&self) -> &'static [T] {
        if self.count == 0 {
            return &[];
        }
        // SAFETY: only the builder makes a list, from a static array of that length which nothing changes.
        unsafe { slice::from_raw_parts(self.items, self.count) }
    }
}

/// A string literal.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn c_str(&self) -> &'static CStr {
        // SAFETY: only the builder makes a text, from a string literal.
        unsafe { CStr::from_ptr(self.0) }
    }

    pub fn get(&self) -> &'static str {
        self.c_str().to_str().expect("the builder writes UTF-8")
    }
}

/// A file's code for one architecture, as in [`launch::Image`](crate::launch::Image).
#[repr(C)]
pub struct Image {
    pub arch: Text,
    pub id: Text,
    pub ptx: List<u8>,
    /// Empty if there is none.
    pub cubin: List<u8>,
}

/// A pointer among a kernel's arguments that the kernel may follow.
#[repr(C)]
pub struct Pointer {
    pub param: usize,
    /// Its distance in bytes from the start of that parameter.
    pub offset: usize,
    /// The `file:line` of a store through it, or nothing.
    pub store: Text,
    /// Whether the kernel is known to write through it.
    pub is_written: bool,
}

#[repr(C)]
pub struct VariableUse {
    pub name: Text,
    pub symbol: Text,
    pub is_written: bool,
}

#[repr(C)]
pub struct Kernel {
    /// The name that the host code registers it under.
    registered: Text,
    /// Its C++ name, without namespaces and template arguments.
    pub name: Text,
    /// Its symbol in the images.
    pub entry: Text,
    pub images: List<Image>,
    pub param_count: usize,
    pub pointers: List<Pointer>,
    pub variables: List<VariableUse>,
    /// Whether it may follow pointers that are not among `pointers`.
    pub is_opaque: bool,
    /// Null at first, and then the runtime's own.
    pub cache: AtomicPtr<Bound>,
}

#[repr(C)]
pub struct Variable {
    registered: Text,
    pub name: Text,
    pub symbol: Text,
    pub images: List<Image>,
    pub size: usize,
}

#[repr(C)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Zeros for no clusters.
    pub cluster: [u32; 3],
    pub is_cooperative: bool,
    pub shared: usize,
}

/// Where one side of a copy is.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
pub enum Side {
    Host,
    Device,
    #[expect(dead_code, reason = "C++ makes it, for `cudaMemcpyDefault`")]
    Unknown,
}

#[repr(C)]
pub struct DeviceInfo {
    pub name: [u8; 256],
    pub free_bytes: usize,
    pub total_bytes: usize,
}

/// A [`Call`](super::call::Call), which C++ only hands back.
pub type State = *mut c_void;

/// What the host code can ask for. Each is the method of `Call` that has its name.
#[repr(C)]
pub struct Services {
    pub launch: unsafe extern "C" fn(State, &'static Kernel, &Shape, *mut *mut c_void) -> Status,
    pub copy: unsafe extern "C" fn(State, u64, Side, u64, Side, usize) -> Status,
    pub fill: unsafe extern "C" fn(State, u64, u8, usize) -> Status,
    pub allocate: unsafe extern "C" fn(State, usize, &mut u64) -> Status,
    pub release: unsafe extern "C" fn(State, u64) -> Status,
    pub locate: unsafe extern "C" fn(State, &'static Variable, &mut u64) -> Status,
    pub synchronize: unsafe extern "C" fn(State, bool) -> Status,
    pub record_event: unsafe extern "C" fn(State, &mut Option<Box<crate::Event>>) -> Status,
    pub follow_event: unsafe extern "C" fn(State, &crate::Event) -> Status,
    pub finish_event: unsafe extern "C" fn(State, &crate::Event, bool) -> Status,
    pub time_events: unsafe extern "C" fn(State, &crate::Event, &crate::Event, &mut f32) -> Status,
    pub destroy_event: unsafe extern "C" fn(State, Box<crate::Event>) -> Status,
    pub count_devices: unsafe extern "C" fn(State, &mut c_int) -> Status,
    pub device_attribute: unsafe extern "C" fn(State, c_int, c_int, &mut c_int) -> Status,
    pub device_info: unsafe extern "C" fn(State, c_int, &mut DeviceInfo) -> Status,
    pub kernel_attribute: unsafe extern "C" fn(State, &'static Kernel, c_int, &mut c_int) -> Status,
    pub set_kernel_attribute: unsafe extern "C" fn(State, &'static Kernel, c_int, c_int) -> Status,
    pub occupancy: unsafe extern "C" fn(State, &'static Kernel, c_int, usize, &mut c_int) -> Status,
    pub refuse: unsafe extern "C" fn(State, *const c_char, *const c_char),
    pub report_exception: unsafe extern "C" fn(State, *const c_char),
}

/// C++'s `Call`: what the host code knows of the launcher that is running.
#[repr(C)]
pub struct Context {
    pub(super) services: &'static Services,
    pub(super) state: State,
    /// The handle that stands for the caller's stream.
    pub(super) stream: usize,
    pub(super) device: c_int,
    pub(super) is_capturing: bool,
}
