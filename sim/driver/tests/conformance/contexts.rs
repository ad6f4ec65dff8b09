//! Devices, contexts, streams and events.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::*;

use crate::common::cuda::*;
use crate::{code, conforms, ok};

#[test]
fn only_versions_and_error_names_work_before_init() {
    conforms(|| {
        same!(get(|out| code!(cuDriverGetVersion(out))) >= 13000, true);
        let name = get(|out| code!(cuGetErrorName(CUresult::CUDA_ERROR_NOT_READY, out)));
        // SAFETY: the driver gave a C string.
        same!(unsafe { CStr::from_ptr(name) }, c"CUDA_ERROR_NOT_READY");
        returns!(cuGetErrorString(CUresult::CUDA_SUCCESS, &mut null()), 0);
        returns!(cuDeviceGetCount(&mut 0), 3);
        returns!(cuCtxGetCurrent(&mut null_mut()), 3);
        returns!(cuStreamCreate(&mut null_mut(), 0), 3);
        returns!(cuInit(1), 1);
        returns!(cuInit(0), 0);
        returns!(cuInit(0), 0);
    });
}

#[test]
fn the_device_has_an_h100s_limits() {
    conforms(|| {
        Gpu::open(0);
        for (attribute, expected) in [
            (CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024),
            (CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1024),
            (CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1024),
            (CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64),
            (CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, i32::MAX),
            (CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65535),
            (CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65535),
            (CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 49152),
            (
                CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                232448,
            ),
            (
                CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
                233472,
            ),
            (CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, 1024),
            (CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, 65536),
            (CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32),
            (CU_DEVICE_ATTRIBUTE_MAX_PITCH, i32::MAX),
            (CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 65536),
            (CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132),
            (CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048),
            (CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, 32),
            (CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9),
            (CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0),
            (CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1),
            (CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 1),
            (CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 1),
            (CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, 512),
            (CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, 32),
            (CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS, 1),
            (CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR, 1),
        ] {
            let found = get(|out| code!(cuDeviceGetAttribute(out, attribute, 0)));
            same!(found, expected, format!("{attribute:?}"));
        }
        let (mut least, mut greatest) = (1, 1);
        ok!(cuCtxGetStreamPriorityRange(&mut least, &mut greatest));
        same!((least, greatest), (0, -5));

        let count = get(|out| code!(cuDeviceGetCount(out)));
        returns!(cuDeviceGet(&mut 0, count), 101);
        returns!(cuDeviceGet(&mut 0, -1), 101);
        returns!(cuDeviceGet(null_mut(), 0), 1);
        returns!(
            cuDeviceGetAttribute(&mut 0, CU_DEVICE_ATTRIBUTE_WARP_SIZE, count),
            101
        );
        returns!(cuDevicePrimaryCtxRetain(&mut null_mut(), count), 101);
    });
}

#[test]
fn each_thread_has_a_stack_of_contexts() {
    conforms(|| {
        let gpu = Gpu::open(0);
        let current = || get(|out| code!(cuCtxGetCurrent(out)));
        on_new_thread(|| {
            same!(current(), null_mut());
            returns!(cuCtxPopCurrent_v2(&mut null_mut()), 201);
            returns!(cuCtxPushCurrent_v2(null_mut()), 1);
            returns!(cuCtxSetCurrent(null_mut()), 0);
            ok!(cuCtxPushCurrent_v2(gpu.context));
            ok!(cuCtxPushCurrent_v2(gpu.context));
            ok!(cuCtxSetCurrent(null_mut()));
            same!(get(|out| code!(cuCtxPopCurrent_v2(out))), gpu.context);
            same!(current(), null_mut());
        });
        same!(current(), gpu.context);
    });
}

#[test]
fn without_a_current_context_only_calls_on_created_objects_work() {
    conforms(|| {
        let gpu = Gpu::open(0);
        let (stream, event, x, host) = (stream(), event(), zeros(64), pinned(1));
        let (nothing, plain) = (
            gpu.kernel("nothing"),
            get(|out| code!(cuMemAlloc_v2(out, 4))),
        );
        on_new_thread(|| {
            returns!(cuCtxSynchronize(), 201);
            returns!(cuStreamCreate(&mut null_mut(), 0), 201);
            returns!(cuEventCreate(&mut null_mut(), 0), 201);
            returns!(cuMemAlloc_v2(&mut 0, 4), 201);
            returns!(cuMemAllocHost_v2(&mut null_mut(), 4), 201);
            returns!(cuMemAllocAsync(&mut 0, 4, LEGACY), 201);
            returns!(cuStreamSynchronize(LEGACY), 201);
            returns!(cuStreamSynchronize(PER_THREAD), 201);
            returns!(cuEventRecord(event, LEGACY), 201);
            returns!(cuModuleLoadData(&mut null_mut(), c"".as_ptr().cast()), 201);
            same!(
                launch(nothing, [1; 3], [1; 3], 0, LEGACY, Args::default()),
                201
            );

            same!(
                launch(nothing, [1; 3], [1; 3], 0, stream, Args::default()),
                0
            );
            returns!(cuEventRecord(event, stream), 0);
            returns!(cuStreamWaitEvent(stream, event, 0), 0);
            returns!(cuEventSynchronize(event), 0);
            returns!(cuEventQuery(event), 0);
            returns!(cuMemAllocAsync(&mut 0, 4, stream), 0);
            same!(fill(stream, x, 0, 4), 0);
            same!(copy(stream, x, x + 4, 4), 0);
            same!(upload(stream, x, &[1]), 0);
            returns!(cuMemcpyDtoHAsync_v2(host.cast(), x, 4, stream), 0);
            same!(free(stream, x), 0);
            returns!(cuStreamSynchronize(stream), 0);
            returns!(cuStreamQuery(stream), 0);
            returns!(
                cuModuleGetFunction(&mut null_mut(), gpu.module, c"add".as_ptr()),
                0
            );
            let threads = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
            returns!(cuFuncGetAttribute(&mut 0, threads, nothing), 0);
            let shared = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            returns!(cuFuncSetAttribute(nothing, shared, 0), 0);
            returns!(cuMemFree_v2(plain), 0);
            returns!(cuMemFreeHost(host.cast()), 0);
            returns!(cuEventDestroy_v2(event), 0);
            returns!(cuStreamDestroy_v2(stream), 0);
            returns!(cuModuleUnload(gpu.module), 0);
        });
    });
}

#[test]
fn the_last_release_destroys_the_context_but_leaves_it_current() {
    conforms(|| {
        let gpu = Gpu::open(0);
        let context = gpu.context;
        gpu.close();
        same!(get(|out| code!(cuCtxGetCurrent(out))), context);
        returns!(cuStreamCreate(&mut null_mut(), 0), 709);
        returns!(cuCtxSynchronize(), 709);
        returns!(cuDevicePrimaryCtxRelease_v2(0), 201);
        same!(Gpu::open(0).context, context);
    });
}

#[test]
fn streams_and_events_check_their_arguments() {
    conforms(|| {
        Gpu::open(0);
        let (stream, event) = (stream(), event());
        returns!(cuStreamCreate(&mut null_mut(), 2), 1);
        returns!(cuStreamCreate(null_mut(), 0), 1);
        returns!(cuEventCreate(&mut null_mut(), 4), 1);
        returns!(cuEventCreate(&mut null_mut(), 64), 1);
        returns!(cuStreamWaitEvent(stream, event, 1), 401);
        returns!(cuStreamWaitEvent(stream, event, 2), 1);
        returns!(cuStreamWaitEvent(stream, null_mut(), 0), 400);
        returns!(cuEventRecord(null_mut(), stream), 400);
        returns!(cuEventQuery(null_mut()), 400);
        returns!(cuEventDestroy_v2(null_mut()), 400);
        returns!(cuStreamDestroy_v2(LEGACY), 400);
        returns!(cuStreamDestroy_v2(PER_THREAD), 400);
    });
}

#[test]
fn an_event_that_was_never_recorded_is_complete() {
    conforms(|| {
        Gpu::open(0);
        returns!(cuEventQuery(event()), 0);
        returns!(cuEventSynchronize(event()), 0);
        returns!(cuStreamWaitEvent(stream(), event(), 0), 0);
        returns!(cuStreamQuery(stream()), 0);
    });
}

#[test]
fn work_outlives_its_stream() {
    conforms(|| {
        let gpu = Gpu::open(0);
        let (stream, x) = (stream(), zeros(4));
        same!(gpu.add(stream, x, x, 1), 0);
        ok!(cuStreamDestroy_v2(stream));
        ok!(cuCtxSynchronize());
        same!(download(LEGACY, x, 1), vec![1]);
    });
}

#[test]
fn limits_have_defaults_and_keep_what_is_set() {
    conforms(|| {
        use CUlimit::{CU_LIMIT_MALLOC_HEAP_SIZE as HEAP, CU_LIMIT_STACK_SIZE as STACK};
        Gpu::open(0);
        let limit = |limit| get(|out| code!(cuCtxGetLimit(out, limit)));
        same!((limit(STACK), limit(HEAP)), (1 << 10, 8 << 20));
        returns!(cuCtxSetLimit(STACK, 4096), 0);
        returns!(cuCtxSetLimit(HEAP, 32 << 20), 0);
        returns!(cuCtxSetLimit(STACK, 1 << 20), 1);
        same!((limit(STACK), limit(HEAP)), (4096, 32 << 20));
    });
}

#[test]
fn a_streams_id_is_never_reused() {
    conforms(|| {
        Gpu::open(0);
        let id = |stream| get(|out| code!(cuStreamGetId(stream, out)));
        let mut ids = std::collections::BTreeSet::from([id(LEGACY), id(PER_THREAD)]);
        for _ in 0..8 {
            let stream = stream();
            same!(id(stream), id(stream));
            ids.insert(id(stream));
            ok!(cuStreamDestroy_v2(stream));
        }
        same!(ids.len(), 10);
    });
}
