//! `CUresult` codes, and messages for standard error.

use std::ffi::CStr;
use std::fmt::Display;
use std::io::Write;

/// A `CUresult` other than success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error(pub u32);

pub type Result<T = ()> = std::result::Result<T, Error>;

/// Returns `error` unless `condition` holds.
pub fn require(condition: bool, error: Error) -> Result {
    if condition { Ok(()) } else { Err(error) }
}

/// Writes to standard error, in one piece.
pub fn report(message: impl Display) {
    // There is nowhere else to say that standard error is closed.
    let _ = std::io::stderr().write_all(format!("kernelbind-sim: {message}\n").as_bytes());
}

/// Refuses something that a real driver would do, and says so.
pub fn unsupported(what: impl Display) -> Error {
    report(format_args!("{what} is not simulated"));
    Error::NOT_SUPPORTED
}

macro_rules! errors {
    ($($code:literal $name:ident $text:literal,)*) => {
        #[allow(dead_code, reason = "a test can inject any of them, and then asks for its name")]
        impl Error {
            $(pub const $name: Self = Self($code);)*
        }

        /// The name and the description of a `CUresult`.
        pub fn describe(code: u32) -> Option<(&'static CStr, &'static CStr)> {
            let (name, text) = match code {
                0 => ("CUDA_SUCCESS\0", c"no error"),
                $($code => (concat!("CUDA_ERROR_", stringify!($name), "\0"), $text),)*
                _ => return None,
            };
            Some((CStr::from_bytes_with_nul(name.as_bytes()).ok()?, text))
        }
    };
}

errors! {
    1 INVALID_VALUE c"invalid argument",
    2 OUT_OF_MEMORY c"out of memory",
    3 NOT_INITIALIZED c"the driver is not initialized",
    4 DEINITIALIZED c"the driver is shutting down",
    34 STUB_LIBRARY c"the driver is a stub library",
    36 CALL_REQUIRES_NEWER_DRIVER c"the call needs a newer driver",
    46 DEVICE_UNAVAILABLE c"the device is busy or unavailable",
    100 NO_DEVICE c"there is no CUDA device",
    101 INVALID_DEVICE c"invalid device ordinal",
    200 INVALID_IMAGE c"the kernel image is invalid",
    201 INVALID_CONTEXT c"invalid device context",
    205 MAP_FAILED c"a mapping failed",
    209 NO_BINARY_FOR_GPU c"no kernel image suits the device",
    214 ECC_UNCORRECTABLE c"uncorrectable ECC error",
    215 UNSUPPORTED_LIMIT c"the device has no such limit",
    216 CONTEXT_ALREADY_IN_USE c"another thread holds the context",
    217 PEER_ACCESS_UNSUPPORTED c"these devices cannot be peers",
    218 INVALID_PTX c"the PTX did not compile",
    221 JIT_COMPILER_NOT_FOUND c"the PTX compiler was not found",
    222 UNSUPPORTED_PTX_VERSION c"the PTX is newer than the driver",
    223 JIT_COMPILATION_DISABLED c"PTX compilation is disabled",
    300 INVALID_SOURCE c"the kernel source is invalid",
    301 FILE_NOT_FOUND c"file not found",
    302 SHARED_OBJECT_SYMBOL_NOT_FOUND c"a shared object lacks a symbol",
    303 SHARED_OBJECT_INIT_FAILED c"a shared object did not initialize",
    304 OPERATING_SYSTEM c"an operating system call failed",
    400 INVALID_HANDLE c"invalid resource handle",
    401 ILLEGAL_STATE c"the resource is in the wrong state",
    402 LOSSY_QUERY c"the answer would leave out some of the graph",
    500 NOT_FOUND c"named symbol not found",
    600 NOT_READY c"device not ready",
    700 ILLEGAL_ADDRESS c"illegal memory access",
    701 LAUNCH_OUT_OF_RESOURCES c"the launch needs too many resources",
    702 LAUNCH_TIMEOUT c"the launch timed out",
    704 PEER_ACCESS_ALREADY_ENABLED c"peer access is already enabled",
    705 PEER_ACCESS_NOT_ENABLED c"peer access is not enabled",
    708 PRIMARY_CONTEXT_ACTIVE c"the primary context is already active",
    709 CONTEXT_IS_DESTROYED c"context is destroyed",
    710 ASSERT c"a device-side assert failed",
    712 HOST_MEMORY_ALREADY_REGISTERED c"the host memory is already registered",
    713 HOST_MEMORY_NOT_REGISTERED c"the host memory is not registered",
    714 HARDWARE_STACK_ERROR c"hardware stack error",
    715 ILLEGAL_INSTRUCTION c"illegal instruction",
    716 MISALIGNED_ADDRESS c"misaligned address",
    717 INVALID_ADDRESS_SPACE c"wrong address space for the instruction",
    718 INVALID_PC c"invalid program counter",
    719 LAUNCH_FAILED c"unspecified launch failure",
    720 COOPERATIVE_LAUNCH_TOO_LARGE c"too many blocks for a cooperative launch",
    800 NOT_PERMITTED c"operation not permitted",
    801 NOT_SUPPORTED c"operation not supported",
    802 SYSTEM_NOT_READY c"the system is not ready",
    803 SYSTEM_DRIVER_MISMATCH c"the display driver and the CUDA driver do not match",
    804 COMPAT_NOT_SUPPORTED_ON_DEVICE c"the device lacks forward compatibility",
    900 STREAM_CAPTURE_UNSUPPORTED c"not allowed during a capture",
    901 STREAM_CAPTURE_INVALIDATED c"an earlier error invalidated the capture",
    902 STREAM_CAPTURE_MERGE c"two captures would be merged",
    903 STREAM_CAPTURE_UNMATCHED c"the capture began on another stream",
    904 STREAM_CAPTURE_UNJOINED c"the capture has unjoined work",
    905 STREAM_CAPTURE_ISOLATION c"a dependency would cross the capture's boundary",
    906 STREAM_CAPTURE_IMPLICIT c"the legacy stream would depend on a capture",
    907 CAPTURED_EVENT c"the event was last recorded in a capture",
    908 STREAM_CAPTURE_WRONG_THREAD c"the capture began on another thread",
    909 TIMEOUT c"the wait timed out",
    910 GRAPH_EXEC_UPDATE_FAILURE c"the graph cannot be updated in this way",
    912 INVALID_CLUSTER_SIZE c"invalid cluster size",
    999 UNKNOWN c"unknown error",
}
