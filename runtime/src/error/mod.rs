//! What can go wrong, and in which operation.

mod details;
mod operation;
mod with;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub use operation::Operation;
pub use with::ErrorWith;

use crate::driver::DriverError;

/// The result of a kernelbind call.
///
/// ```
/// fn round_trip(stream: &kernelbind::Stream, values: &[u8]) -> kernelbind::Result<Vec<u8>> {
///     stream.download(&stream.upload(values)?)
/// }
///
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// assert_eq!(round_trip(&stream, &[1, 2])?, [1, 2]);
/// # Ok::<(), kernelbind::Error>(())
/// ```
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Unless the driver itself failed, or a host launcher did midway, no work was queued.
///
/// ```
/// use kernelbind::Error;
///
/// # let stream = kernelbind::Device::new(0)?.new_stream()?;
/// let error = stream.upload_to(&[1u8, 2], &mut stream.zeros(3)?).unwrap_err();
/// assert!(matches!(error, Error::LengthMismatch { .. }), "{error}");
/// # Ok::<(), kernelbind::Error>(())
/// ```
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
#[allow(
    missing_docs,
    reason = "each variant's message shows what its fields mean"
)]
pub enum Error {
    /// The CUDA driver is not installed, or cannot start.
    #[error(
        "no usable CUDA driver: {reason}; install NVIDIA's driver, version 525 or later, or with no GPU run under `cargo kernelbind sim --`"
    )]
    #[non_exhaustive]
    NoDriver { reason: String },

    /// The process is a forked child of one that had already used CUDA.
    #[error(
        "{operation}: CUDA cannot be used in a child that was forked after its parent had used CUDA; \
         fork before opening a device, or start a new program"
    )]
    #[non_exhaustive]
    Forked {
        operation: Operation,
        #[source]
        cause: DriverError,
    },

    /// The machine has no device of that number.
    #[error("there is no device {ordinal}: the driver sees {count}, numbered from 0")]
    #[non_exhaustive]
    NoSuchDevice { ordinal: usize, count: usize },

    /// A driver call failed.
    #[error("{operation}: {cause}")]
    #[non_exhaustive]
    Driver {
        operation: Operation,
        #[source]
        cause: DriverError,
    },

    /// A kernel has faulted, or the order of work can no longer be established. Every later call
    /// on the device gives this, with the first cause. Only a new process can use it again.
    #[error("{operation}: device {device} is unusable since {cause}; launches that may be to blame: {}", list(.launches))]
    #[non_exhaustive]
    Unhealthy {
        operation: Operation,
        device: usize,
        #[source]
        cause: DriverError,
        launches: Arc<[&'static str]>,
    },

    /// With `KERNELBIND_SYNC=1`, this launch faulted. Later calls give [`Unhealthy`](Self::Unhealthy).
    #[error("{operation} at {site} faulted: {cause}")]
    #[non_exhaustive]
    Faulted {
        operation: Operation,
        site: &'static std::panic::Location<'static>,
        #[source]
        cause: DriverError,
    },

    /// The device has too little free memory, even with all cached blocks given back.
    #[error(
        "{operation}: device {device} has no room for {requested} bytes; the pool's buffers use {used}, \
         and {free} of the device's {total} are free"
    )]
    #[non_exhaustive]
    OutOfMemory {
        operation: Operation,
        device: usize,
        requested: u128,
        used: usize,
        free: usize,
        total: usize,
    },

    /// An allocation would take a pool past its budget.
    #[error(
        "{operation}: {requested} more bytes would exceed the pool's budget of {budget}, of which {used} are in use"
    )]
    #[non_exhaustive]
    OverBudget {
        operation: Operation,
        requested: u128,
        used: usize,
        budget: usize,
    },

    /// The host has too little memory that can be pinned.
    #[error("{operation}: the host cannot pin {requested} bytes")]
    #[non_exhaustive]
    OutOfHostMemory {
        operation: Operation,
        requested: u128,
    },

    /// Memory, a pool or an event of one device was given to an operation on another.
    #[error("{operation}: `{argument}` is on device {found}, but must be on device {expected}")]
    #[non_exhaustive]
    WrongDevice {
        operation: Operation,
        argument: &'static str,
        expected: usize,
        found: usize,
    },

    /// The same, between two contexts of one device.
    #[error(
        "{operation}: `{argument}` belongs to another context of device {device}; use the `Device` of that context"
    )]
    #[non_exhaustive]
    WrongContext {
        operation: Operation,
        argument: &'static str,
        device: usize,
    },

    /// No further context can be wrapped.
    #[error("only {limit} contexts besides the primary ones can be wrapped; share one of those")]
    #[non_exhaustive]
    TooManyContexts { limit: usize },

    /// Foreign memory could not be taken over.
    #[error("{operation}: to device {device}, with {readiness} as its readiness: {reason}")]
    #[non_exhaustive]
    Handoff {
        operation: Operation,
        device: usize,
        readiness: &'static str,
        reason: String,
        #[source]
        cause: Option<DriverError>,
    },

    /// A DLPack or Arrow descriptor is malformed or is not what was asked for, or none can
    /// describe the column.
    #[error("{operation}: {reason}")]
    #[non_exhaustive]
    Descriptor {
        operation: Operation,
        reason: String,
    },

    /// A shape or a validity bitmap does not fit a column.
    #[error("{operation}: the column has {len} elements, but {reason}")]
    #[non_exhaustive]
    ColumnMismatch {
        operation: Operation,
        len: usize,
        reason: String,
    },

    /// Memory that its producer allows only to be read was to be written.
    #[error("this memory was handed over read-only; copy it to a buffer to change it")]
    #[non_exhaustive]
    ReadOnly {},

    /// The two sides of a copy differ in length.
    #[error(
        "{operation}: the source has {from} elements and the destination {to}; slice the longer one"
    )]
    #[non_exhaustive]
    LengthMismatch {
        operation: Operation,
        from: usize,
        to: usize,
    },

    /// A range does not lie within a slice.
    #[error("the range {start}..{end} does not lie within a slice of {len} elements")]
    #[non_exhaustive]
    OutOfBounds { start: u128, end: u128, len: usize },

    /// Two ranges that were to be written at the same time have elements in common.
    #[error("the ranges {first:?} and {second:?} overlap, so they cannot both be written")]
    #[non_exhaustive]
    Overlap {
        first: Range<usize>,
        second: Range<usize>,
    },

    /// A page pool has too few free pages.
    #[error(
        "{operation}: {requested} more pages are needed, but {free} of the pool's {total} are free"
    )]
    #[non_exhaustive]
    OutOfPages {
        operation: Operation,
        requested: usize,
        free: usize,
        total: usize,
    },

    /// A buffer does not divide into pages, or two page sets are of different pools.
    #[error("{operation}: {reason}")]
    #[non_exhaustive]
    Pages {
        operation: Operation,
        reason: String,
    },

    /// A slice is shorter than its `#[len]`.
    #[error(
        "{operation}: `{argument}` has {found} elements, but #[len({expression})] asks for {needed}"
    )]
    #[non_exhaustive]
    TooShort {
        operation: Operation,
        argument: &'static str,
        expression: &'static str,
        needed: u128,
        found: usize,
    },

    /// A slice does not start at a multiple of its `#[align]`.
    #[error(
        "{operation}: `{argument}` starts at {address:#x}, which is no multiple of {needed} bytes"
    )]
    #[non_exhaustive]
    Misaligned {
        operation: Operation,
        argument: &'static str,
        needed: u64,
        address: u64,
    },

    /// A `requires` condition is false.
    #[error("{operation}: the arguments do not meet `{condition}`")]
    #[non_exhaustive]
    Requirement {
        operation: Operation,
        condition: &'static str,
    },

    /// Work inside a host launcher would write to an argument that is declared `&`. The launcher's
    /// earlier work is queued, and that work and the rest are not.
    #[error(
        "{operation}: {work} writes to `{argument}`{}, but that is declared `&`; make it `&mut`, \
         or add `{}` if this write never happens",
        store.as_ref().map_or(String::new(), |line| format!(" at {line}")),
        if argument.contains("::") { "#[params(unsafe(read_only))]" } else { "#[unsafe(read_only)]" }
    )]
    #[non_exhaustive]
    UndeclaredWrite {
        operation: Operation,
        work: String,
        /// A parameter's name, or `Struct::field`.
        argument: &'static str,
        /// The file and line of a kernel's store, if they are known.
        store: Option<String>,
    },

    /// A host launcher made a call to CUDA's runtime that cannot be carried out. Its earlier work is queued.
    #[error("{operation}: {reason}")]
    #[non_exhaustive]
    InnerCall {
        operation: Operation,
        reason: String,
    },

    /// A host launcher threw a C++ exception. Its earlier work is queued.
    #[error("{operation}: the host code threw an exception: {what}")]
    #[non_exhaustive]
    Exception { operation: Operation, what: String },

    /// An expression in a declaration has no valid value for these arguments.
    #[error(
        "{operation}: `{expression}` overflows, divides by zero or is out of range for `{target}`"
    )]
    #[non_exhaustive]
    Arithmetic {
        operation: Operation,
        target: &'static str,
        expression: &'static str,
    },

    /// A launch's shape is outside what the kernel or the device allows.
    #[error("{operation}: {dimension} is {requested}, but must be from {least} to {limit}")]
    #[non_exhaustive]
    Shape {
        operation: Operation,
        dimension: &'static str,
        requested: i128,
        least: u32,
        limit: u64,
    },

    /// A grid does not divide into its clusters.
    #[error(
        "{operation}: {dimension} is {blocks}, but must be a multiple of the cluster's {cluster}"
    )]
    #[non_exhaustive]
    PartialCluster {
        operation: Operation,
        dimension: &'static str,
        blocks: u32,
        cluster: u32,
    },

    /// A launch in clusters was asked of a GPU that has none.
    #[error("{operation}: clusters need sm_90 or later, and this GPU is sm_{capability}")]
    #[non_exhaustive]
    NoClusters {
        operation: Operation,
        capability: u32,
    },

    /// The kernel was not compiled for this GPU.
    #[error(
        "{operation}: the kernel has no code for this sm_{capability} GPU (its source was built for {built}); \
         add `.arch(\"sm_{capability}\")` in build.rs or set KERNELBIND_ARCH"
    )]
    #[non_exhaustive]
    NoCode {
        operation: Operation,
        capability: u32,
        built: String,
    },

    /// The kernel's PTX is newer than the driver, and no cubin of it runs on this GPU.
    #[error(
        "{operation}: the kernel is PTX {ptx}, which is too new for this CUDA {0}.{1} driver{2}",
        .driver.0, .driver.1, details::newer_ptx_advice(.ptx, *.driver, *.capability, *.cubin)
    )]
    #[non_exhaustive]
    NewerPtx {
        operation: Operation,
        ptx: String,
        driver: (u32, u32),
        capability: u32,
        /// Why the driver refused the cubin, if there is one for this GPU.
        #[source]
        cubin: Option<DriverError>,
    },

    /// The driver could not compile the kernel's PTX.
    #[error("{operation}: {cause}: {log}")]
    #[non_exhaustive]
    Load {
        operation: Operation,
        #[source]
        cause: DriverError,
        log: String,
    },

    /// A call was made from inside the closure of another operation.
    #[error("{operation}: called inside the closure of `commit`; move it before or after")]
    #[non_exhaustive]
    Reentry { operation: Operation },

    /// A call was made from a host callback, where the driver allows none.
    #[error("{operation}: called inside a host callback; send the work to another thread")]
    #[non_exhaustive]
    InCallback { operation: Operation },

    /// A host callback of this stream panicked. The stream's other work was not affected.
    #[error("{operation}: a host callback panicked: {message}")]
    #[non_exhaustive]
    CallbackPanicked {
        operation: Operation,
        message: String,
    },

    /// A per-thread stream, or the stream that a capture's body was given, was used by another thread.
    #[error(
        "{operation}: this is another thread's per-thread stream or capture; use a stream of this thread's, or `new_stream`"
    )]
    #[non_exhaustive]
    WrongThread { operation: Operation },

    /// An operation that a graph cannot repeat was called in the body of a capture.
    #[error("{operation}: cannot be captured; do it before or after the capture")]
    #[non_exhaustive]
    InCapture { operation: Operation },

    /// Other code is capturing the stream. Its capture is unharmed.
    #[error(
        "{operation}: other code is capturing this stream, and its graph would not be ordered; use `Stream::capture`"
    )]
    #[non_exhaustive]
    ForeignCapture { operation: Operation },

    /// The driver could not capture what a library, or other code in a commit, queued.
    #[error("{operation}: its work could not be captured: {reason} ({cause})")]
    #[non_exhaustive]
    ForeignWorkNotCaptured {
        operation: Operation,
        reason: &'static str,
        #[source]
        cause: DriverError,
    },

    /// The closure that was to make a graph panicked.
    #[error("{operation}: the closure panicked: {message}")]
    #[non_exhaustive]
    CapturePanicked {
        operation: Operation,
        message: String,
    },

    /// A graph uses memory that its resources do not lend it.
    #[error("{operation}: `{argument}` in node {node} ({work}) {reason}")]
    #[non_exhaustive]
    NotInResources {
        operation: Operation,
        node: usize,
        work: Operation,
        argument: &'static str,
        reason: &'static str,
    },

    /// Two nodes of a graph would use the same bytes, one of them writing, in no order.
    #[error(
        "{operation}: `{argument}` conflicts with node {other} ({work}), and no path of edges orders the two"
    )]
    #[non_exhaustive]
    Unordered {
        operation: Operation,
        argument: &'static str,
        other: usize,
        work: Operation,
    },

    /// A graph cannot be updated to another topology.
    #[error("{operation}: {difference}; make a new graph instead")]
    #[non_exhaustive]
    Topology {
        operation: Operation,
        difference: String,
    },

    /// A node cannot be used or changed in that way.
    #[error("{operation}: node {node} {reason}")]
    #[non_exhaustive]
    Node {
        operation: Operation,
        node: usize,
        reason: &'static str,
    },

    /// The device has no such stream priority.
    #[error(
        "there is no stream priority {requested}; choose from {highest} (most urgent) to {lowest}"
    )]
    #[non_exhaustive]
    Priority {
        requested: i32,
        highest: i32,
        lowest: i32,
    },

    /// A stream cannot be both.
    #[error(
        "a blocking stream cannot be batched, since work on the legacy stream would overtake its open batch; turn one option off"
    )]
    #[non_exhaustive]
    BatchedAndBlocking {},

    /// Every stream of a stream pool is taken.
    #[error("all {capacity} streams of the pool are taken; release one, or make the pool larger")]
    #[non_exhaustive]
    NoFreeStream { capacity: usize },

    /// A stream pool does not know an id.
    #[error("stream id {index} does not resolve: {reason}")]
    #[non_exhaustive]
    UnknownStream { index: usize, reason: &'static str },

    /// The time between two events cannot be given.
    #[error("cannot time these events: {reason}")]
    #[non_exhaustive]
    Timing { reason: &'static str },

    /// A slice cannot be viewed as another type.
    #[error("cannot view {bytes} bytes of `{from}` at {address:#x} as `{to}`: {reason}")]
    #[non_exhaustive]
    Reinterpret {
        from: &'static str,
        to: &'static str,
        address: u64,
        bytes: usize,
        reason: &'static str,
    },

    /// A window does not lie within the rows that it is taken from.
    #[error(
        "columns {columns:?} of rows {rows:?} do not lie within {height} rows of {width} elements"
    )]
    #[non_exhaustive]
    Window {
        columns: Range<u128>,
        rows: Range<u128>,
        width: usize,
        height: usize,
    },

    /// The two sides of a copy of rows differ in width or height.
    #[error("{operation}: the source is {} wide and {} high, and the destination {} and {}", .from.0, .from.1, .to.0, .to.1)]
    #[non_exhaustive]
    WindowMismatch {
        operation: Operation,
        from: (usize, usize),
        to: (usize, usize),
    },

    /// A raw slice refers to a buffer that has been dropped.
    #[error("{operation}: `{argument}` at {address:#x} is part of a buffer that has been dropped")]
    #[non_exhaustive]
    Stale {
        operation: Operation,
        argument: &'static str,
        address: u64,
    },

    /// A raw slice is of memory whose other uses cannot be found from an address.
    #[error(
        "{operation}: `{argument}` is a raw slice of {taken_from}, which cannot be ordered by its address; \
         pass the view itself to `read` or `write`"
    )]
    #[non_exhaustive]
    NotByAddress {
        operation: Operation,
        argument: &'static str,
        taken_from: &'static str,
    },

    /// A raw slice runs past the end of the buffer that it starts in.
    #[error("{operation}: `{argument}` has {size} bytes, but its buffer ends after {available}")]
    #[non_exhaustive]
    Overrun {
        operation: Operation,
        argument: &'static str,
        size: usize,
        available: usize,
    },

    /// A raw slice is not within one of kernelbind's buffers, so its other uses cannot be seen.
    #[error(
        "{operation}: `{argument}` ({bytes} bytes at {address:#x}) is not within one kernelbind buffer; \
         import it with `Stream::import`, or order its other uses yourself and call `.permissive()`"
    )]
    #[non_exhaustive]
    Untracked {
        operation: Operation,
        argument: &'static str,
        address: u64,
        bytes: usize,
    },

    /// A tensor map would break one of the driver's rules, or reach outside its slice.
    #[error("{operation}: {reason}")]
    #[non_exhaustive]
    TensorMap {
        operation: Operation,
        reason: String,
    },

    /// The kernel is declared with a `min_arch` that the build or the GPU does not reach.
    #[error(
        "{operation}: the kernel needs {needed}, and has no code for this sm_{capability} GPU; \
         it takes a GPU that runs {needed}, and `.arch(\"{needed}\")` in build.rs or in KERNELBIND_ARCH"
    )]
    #[non_exhaustive]
    NeedsArch {
        operation: Operation,
        needed: &'static str,
        capability: u32,
    },
}

/// The message, since this is what `unwrap` and a `main` that returns an error show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn list(names: &[&str]) -> String {
    if names.is_empty() {
        "none of kernelbind's".into()
    } else {
        format!("`{}`", names.join("`, `"))
    }
}

/// Wraps an error, and tells the compiler to keep the path to it out of the launch path's way.
#[cold]
#[inline]
pub(crate) fn fail<T>(error: Error) -> Result<T> {
    Err(error)
}
