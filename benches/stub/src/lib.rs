//! A stand-in for `libcuda` that runs nothing, so that a benchmark sees kernelbind's own cost.
//!
//! Work is over as soon as it is queued, unless a value wait holds the device back. Nothing is
//! checked, and copies move no data.
//!
//! This file has the functions that must give a result. `build.rs` adds all the others, which
//! succeed and ignore their arguments. To make one of those give a result, define it here.

#![allow(non_snake_case, reason = "the names are CUDA's")]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, Ordering};
use std::{ptr, thread};

type Status = u32;
const SUCCESS: Status = 0;
const NOT_READY: Status = 600;

/// A pointer to a result.
type Out<'a, T> = &'a mut MaybeUninit<T>;

const NAME: &CStr = c"kernelbind stub";
const CONTEXT: u64 = 0x1000;
const MEMORY_BYTES: usize = 80 << 30;

include!(concat!(env!("OUT_DIR"), "/succeeding.rs"));

fn put<T>(out: Out<T>, value: T) -> Status {
    out.write(value);
    SUCCESS
}

/// Gives the start of `bytes` addresses that have never been given before.
fn fresh(out: Out<u64>, bytes: usize) -> Status {
    static NEXT: AtomicU64 = AtomicU64::new(1 << 32);
    let extent = (bytes as u64 + 1).next_multiple_of(512);
    put(out, NEXT.fetch_add(extent, Ordering::Relaxed))
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(out: Out<i32>) -> Status {
    put(out, 13000)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(out: Out<i32>) -> Status {
    put(out, 1)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(out: Out<i32>) -> Status {
    put(out, 0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetName(out: *mut c_char, capacity: i32) -> Status {
    let len = (NAME.count_bytes() + 1).min(capacity as usize);
    // SAFETY: the caller provides `capacity` bytes, and `NAME` has `len` with its NUL.
    unsafe { out.copy_from(NAME.as_ptr(), len) };
    SUCCESS
}

/// An H100's values.
#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(out: Out<i32>, attribute: u32) -> Status {
    let value = match attribute {
        1..=3 => 1024,   // MAX_THREADS_PER_BLOCK, MAX_BLOCK_DIM_X and Y
        4 => 64,         // MAX_BLOCK_DIM_Z
        5 => i32::MAX,   // MAX_GRID_DIM_X
        6 | 7 => 65535,  // MAX_GRID_DIM_Y and Z
        10 => 32,        // WARP_SIZE
        16 => 132,       // MULTIPROCESSOR_COUNT
        38 => 50 << 20,  // L2_CACHE_SIZE
        39 => 2048,      // MAX_THREADS_PER_MULTIPROCESSOR
        75 => 9,         // COMPUTE_CAPABILITY_MAJOR
        97 => 227 << 10, // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
        115 => 1,        // MEMORY_POOLS_SUPPORTED
        _ => 0,
    };
    put(out, value)
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncGetAttribute(out: Out<i32>, attribute: u32) -> Status {
    const MAX_THREADS_PER_BLOCK: u32 = 0;
    put(
        out,
        if attribute == MAX_THREADS_PER_BLOCK {
            1024
        } else {
            0
        },
    )
}

#[unsafe(no_mangle)]
extern "C" fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) -> Status {
    free.write(MEMORY_BYTES);
    put(total, MEMORY_BYTES)
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(out: Out<u64>) -> Status {
    put(out, CONTEXT)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetCurrent(out: Out<u64>) -> Status {
    put(out, CONTEXT)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamGetCtx(_stream: u64, out: Out<u64>) -> Status {
    put(out, CONTEXT)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamGetFlags(_stream: u64, out: Out<u32>) -> Status {
    const NON_BLOCKING: u32 = 1;
    put(out, NON_BLOCKING)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamGetId(stream: u64, out: Out<u64>) -> Status {
    put(out, stream)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamIsCapturing(_stream: u64, out: Out<u32>) -> Status {
    put(out, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetDefaultMemPool(out: Out<u64>) -> Status {
    put(out, CONTEXT + 1)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(out: Out<u64>) -> Status {
    fresh(out, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreateWithPriority(out: Out<u64>) -> Status {
    fresh(out, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(out: Out<u64>) -> Status {
    fresh(out, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemPoolCreate(out: Out<u64>) -> Status {
    fresh(out, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleLoadData(out: Out<u64>) -> Status {
    fresh(out, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleLoadDataEx(out: Out<u64>) -> Status {
    fresh(out, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleGetFunction(out: Out<u64>) -> Status {
    fresh(out, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphCreate(out: Out<u64>) -> Status {
    fresh(out, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphInstantiateWithFlags(out: Out<u64>) -> Status {
    fresh(out, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphAddEmptyNode(out: Out<u64>) -> Status {
    fresh(out, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphAddKernelNode_v2(out: Out<u64>) -> Status {
    fresh(out, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphAddMemcpyNode(out: Out<u64>) -> Status {
    fresh(out, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphAddMemsetNode(out: Out<u64>) -> Status {
    fresh(out, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphAddHostNode(out: Out<u64>) -> Status {
    fresh(out, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuGraphAddChildGraphNode(out: Out<u64>) -> Status {
    fresh(out, 0)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(out: Out<u64>, bytes: usize) -> Status {
    fresh(out, bytes)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocAsync(out: Out<u64>, bytes: usize) -> Status {
    fresh(out, bytes)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocFromPoolAsync(out: Out<u64>, bytes: usize) -> Status {
    fresh(out, bytes)
}

/// Every address is in the memory of device 0.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuPointerGetAttributes(
    count: u32,
    attributes: *const u32,
    results: *const *mut u32,
) -> Status {
    const MEMORY_TYPE: u32 = 2;
    const DEVICE: u32 = 2;
    for index in 0..count as usize {
        // SAFETY: the caller provides `count` of each, and each result has room for at least 4 bytes.
        unsafe {
            let value = if *attributes.add(index) == MEMORY_TYPE {
                DEVICE
            } else {
                0
            };
            (*results.add(index)).write(value);
        }
    }
    SUCCESS
}

/// Pinned memory is ordinary memory. The key is its address.
static PINNED: Mutex<BTreeMap<usize, Vec<u128>>> = Mutex::new(BTreeMap::new());

/// The pinned word of the latest value wait, or null. It holds all streams back while it is zero.
static GATE: AtomicPtr<u32> = AtomicPtr::new(ptr::null_mut());

#[unsafe(no_mangle)]
extern "C" fn cuMemHostAlloc(out: Out<*mut u128>, bytes: usize) -> Status {
    let mut memory = vec![0; bytes / size_of::<u128>() + 1];
    let start = memory.as_mut_ptr();
    PINNED.lock().unwrap().insert(start.addr(), memory);
    put(out, start)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeHost(start: usize) -> Status {
    let mut pinned = PINNED.lock().unwrap();
    if let Some(memory) = pinned.remove(&start)
        && memory
            .as_ptr_range()
            .contains(&GATE.load(Ordering::Relaxed).cast_const().cast())
    {
        GATE.store(ptr::null_mut(), Ordering::Relaxed);
    }
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostGetDevicePointer_v2(out: Out<u64>, address: u64) -> Status {
    put(out, address)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitValue32_v2(_stream: u64, word: *mut u32) -> Status {
    GATE.store(word, Ordering::Relaxed);
    SUCCESS
}

fn query() -> Status {
    if GATE.load(Ordering::Relaxed).is_null() {
        return SUCCESS;
    }
    let _no_frees = PINNED.lock().unwrap();
    let word = GATE.load(Ordering::Relaxed);
    // SAFETY: the word is aligned pinned memory, and `cuMemFreeHost` clears `GATE` under this lock.
    if !word.is_null() && unsafe { AtomicU32::from_ptr(word) }.load(Ordering::Acquire) == 0 {
        return NOT_READY;
    }
    GATE.store(ptr::null_mut(), Ordering::Relaxed);
    SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn cuEventQuery() -> Status {
    query()
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamQuery() -> Status {
    query()
}

/// Calls the function before it returns, on another thread as a real driver does.
#[unsafe(no_mangle)]
extern "C" fn cuLaunchHostFunc(
    _stream: u64,
    function: extern "C" fn(*mut c_void),
    data: *mut c_void,
) -> Status {
    let data = AtomicPtr::new(data);
    thread::spawn(move || function(data.into_inner()))
        .join()
        .unwrap();
    SUCCESS
}
