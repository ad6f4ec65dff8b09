//! Bare driver calls, for baselines. Every wrapper checks its status, as hand-written code would.
//!
//! Handles can be copied. Streams last until `destroy_streams`, and all else for the short life of the program.

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{LazyLock, Mutex};
use std::{fs, ptr};

use cudarc::driver::sys::{self, CUevent, CUfunction, CUstream};

use crate::kernels::PTX;

macro_rules! check {
    ($name:ident($($argument:expr),*)) => {{
        // SAFETY: the handles are live, and each caller passes pointers that fit the call.
        let status = unsafe { sys::$name($($argument),*) };
        assert_eq!(status, sys::CUresult::CUDA_SUCCESS, stringify!($name));
    }};
}

pub fn driver_version() -> String {
    let mut version = 0;
    check!(cuDriverGetVersion(&mut version));
    let kernel_module = fs::read_to_string("/proc/driver/nvidia/version").unwrap_or_default();
    let release = kernel_module
        .split_whitespace()
        .find(|word| word.contains('.') && word.starts_with(char::is_numeric));
    format!(
        "driver {} (CUDA {}.{})",
        release.unwrap_or("of unknown release"),
        version / 1000,
        version % 1000 / 10
    )
}

/// Makes device 0 current on this thread.
pub fn enter() {
    let mut context = ptr::null_mut();
    check!(cuDevicePrimaryCtxRetain(&mut context, 0));
    check!(cuCtxSetCurrent(context));
}

pub fn function(name: &CStr) -> CUfunction {
    static MODULE: LazyLock<AtomicPtr<sys::CUmod_st>> = LazyLock::new(|| {
        let mut module = ptr::null_mut();
        check!(cuModuleLoadData(&mut module, PTX.as_ptr().cast()));
        AtomicPtr::new(module)
    });
    let (module, mut function) = (MODULE.load(Ordering::Relaxed), ptr::null_mut());
    check!(cuModuleGetFunction(&mut function, module, name.as_ptr()));
    function
}

pub fn event() -> CUevent {
    let mut event = ptr::null_mut();
    check!(cuEventCreate(
        &mut event,
        sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32
    ));
    event
}

/// Runs `body` while that many bytes are pinned.
pub fn with_pinned<T>(bytes: usize, body: impl FnOnce() -> T) -> T {
    let mut memory = ptr::null_mut();
    check!(cuMemHostAlloc(&mut memory, bytes, 0));
    let result = body();
    check!(cuMemFreeHost(memory));
    result
}

#[derive(Clone, Copy)]
pub struct Stream(pub CUstream);

// SAFETY: any thread may use a stream.
unsafe impl Send for Stream {}

static STREAMS: Mutex<Vec<Stream>> = Mutex::new(Vec::new());

/// Destroys every stream so far. Each live stream makes some driver calls slower, so those that earlier
/// cases left behind would count against later cases.
pub fn destroy_streams() {
    for stream in STREAMS.lock().unwrap().drain(..) {
        check!(cuStreamDestroy_v2(stream.0));
    }
}

impl Stream {
    pub fn new() -> Self {
        let mut stream = ptr::null_mut();
        check!(cuStreamCreate(
            &mut stream,
            sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32
        ));
        STREAMS.lock().unwrap().push(Self(stream));
        Self(stream)
    }

    #[inline]
    pub fn handle(self) -> CUstream {
        self.0
    }

    pub fn allocate(self, bytes: usize) -> u64 {
        let mut address = 0;
        check!(cuMemAllocAsync(&mut address, bytes, self.0));
        address
    }

    #[inline]
    pub fn free(self, address: u64) {
        check!(cuMemFreeAsync(address, self.0));
    }

    /// `from` is pinned, and left alone until the copy is done.
    pub fn upload(self, from: &[u32], to: u64) {
        check!(cuMemcpyHtoDAsync_v2(
            to,
            from.as_ptr().cast(),
            size_of_val(from),
            self.0
        ));
    }

    /// Likewise.
    pub fn download(self, from: u64, to: &mut [u32]) {
        check!(cuMemcpyDtoHAsync_v2(
            to.as_mut_ptr().cast(),
            from,
            size_of_val(to),
            self.0
        ));
    }

    /// Launches `n` threads in blocks of 256. Each parameter is the low bytes of a word.
    pub fn launch_wide<const N: usize>(self, function: CUfunction, n: u32, words: &mut [u64; N]) {
        let mut params = pointers(words);
        check!(cuLaunchKernel(
            function,
            n.div_ceil(256),
            1,
            1,
            256,
            1,
            1,
            0,
            self.0,
            params.as_mut_ptr(),
            ptr::null_mut()
        ));
    }

    /// Allocates one word and sets it.
    pub fn word(self, value: u32) -> u64 {
        self.words(1, value)
    }

    pub fn words(self, len: usize, value: u32) -> u64 {
        let address = self.allocate(4 * len);
        check!(cuMemsetD32Async(address, value, len, self.0));
        self.synchronize();
        address
    }

    pub fn read(self, address: u64) -> u32 {
        let mut value = 0u32;
        check!(cuMemcpyDtoHAsync_v2(
            (&raw mut value).cast(),
            address,
            4,
            self.0
        ));
        self.synchronize();
        value
    }

    pub fn synchronize(self) {
        check!(cuStreamSynchronize(self.0));
    }

    #[inline]
    pub fn record(self, event: CUevent) {
        check!(cuEventRecord(event, self.0));
    }

    #[inline]
    pub fn wait(self, event: CUevent) {
        check!(cuStreamWaitEvent(self.0, event, 0));
    }

    /// Launches one thread of a kernel that takes `N` words.
    #[inline]
    pub fn launch<const N: usize>(self, function: CUfunction, words: &mut [u64; N]) {
        let mut params = pointers(words);
        check!(cuLaunchKernel(
            function,
            1,
            1,
            1,
            1,
            1,
            1,
            0,
            self.0,
            params.as_mut_ptr(),
            ptr::null_mut()
        ));
    }

    /// The same through `cuLaunchKernelEx`, which is what kernelbind calls.
    #[inline]
    pub fn launch_ex<const N: usize>(self, function: CUfunction, words: &mut [u64; N]) {
        let config = sys::CUlaunchConfig {
            gridDimX: 1,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: 1,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: 0,
            hStream: self.0,
            attrs: ptr::null_mut(),
            numAttrs: 0,
        };
        let mut params = pointers(words);
        check!(cuLaunchKernelEx(
            &config,
            function,
            params.as_mut_ptr(),
            ptr::null_mut()
        ));
    }
}

pub struct Graph {
    template: sys::CUgraph,
    executable: sys::CUgraphExec,
    first: sys::CUgraphNode,
}

impl Graph {
    pub fn capture(stream: Stream, body: impl FnOnce()) -> Self {
        let (mut graph, mut executable, mut first) =
            (ptr::null_mut(), ptr::null_mut(), ptr::null_mut());
        check!(cuStreamBeginCapture_v2(
            stream.0,
            sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        ));
        body();
        check!(cuStreamEndCapture(stream.0, &mut graph));
        check!(cuGraphInstantiateWithFlags(&mut executable, graph, 0));
        check!(cuGraphGetRootNodes(graph, &mut first, &mut 1));
        Self {
            template: graph,
            executable,
            first,
        }
    }

    /// Returns how many nodes it had.
    pub fn destroy(self) -> usize {
        let mut nodes = 0;
        check!(cuGraphGetNodes(self.template, ptr::null_mut(), &mut nodes));
        check!(cuGraphExecDestroy(self.executable));
        check!(cuGraphDestroy(self.template));
        nodes
    }

    #[inline]
    pub fn launch(&self, stream: Stream) {
        check!(cuGraphLaunch(self.executable, stream.0));
    }

    /// Gives the first node one block of 256 threads, and these parameters.
    #[inline]
    pub fn update<const N: usize>(&self, function: CUfunction, words: &mut [u64; N]) {
        let mut params = pointers(words);
        let node = sys::CUDA_KERNEL_NODE_PARAMS {
            func: function,
            gridDimX: 1,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: 256,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: 0,
            kernelParams: params.as_mut_ptr(),
            extra: ptr::null_mut(),
            kern: ptr::null_mut(),
            ctx: ptr::null_mut(),
        };
        check!(cuGraphExecKernelNodeSetParams_v2(
            self.executable,
            self.first,
            &node
        ));
    }
}

fn pointers<const N: usize>(words: &mut [u64; N]) -> [*mut c_void; N] {
    words.each_mut().map(|word| ptr::from_mut(word).cast())
}
