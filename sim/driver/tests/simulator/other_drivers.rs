//! Devices and drivers that differ from an H100 under CUDA 13, and a forked child.

use std::ffi::{CStr, CString, c_void};
use std::ptr::{null, null_mut};

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::*;

use crate::common::child::{simulated, simulated_with};
use crate::common::cuda::*;
use crate::{SEEDS, code, ok, simulator};

fn attribute(attribute: CUdevice_attribute) -> i32 {
    get(|out| code!(cuDeviceGetAttribute(out, attribute, 0)))
}

#[test]
fn a_device_without_pools_allocates_only_plainly() {
    simulated_with(&[("KERNELBIND_SIM_POOLS", "0")], || {
        let (gpu, stream) = (Gpu::open(0), stream());
        assert_eq!(attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED), 0);
        let x = plain_zeros(4);
        let codes = [
            code!(cuDeviceGetDefaultMemPool(&mut null_mut(), 0)),
            code!(cuDeviceGetMemPool(&mut null_mut(), 0)),
            code!(cuMemPoolCreate(&mut null_mut(), &pool_properties(0, 0))),
            code!(cuMemAllocAsync(&mut 0, 4, stream)),
            code!(cuMemAllocFromPoolAsync(&mut 0, 4, null_mut(), stream)),
            free(stream, x),
        ];
        assert_eq!(codes, [801; 6]);
        assert_eq!(gpu.add(stream, x, x, 1), 0);
        assert_eq!(download(stream, x, 1), [1]);
        ok!(cuMemFree_v2(x));
        assert_eq!(simulator().live().device_allocations(), 0);
    });
}

fn load_version(version: &str) -> u32 {
    let text = CString::new(format!(
        ".version {version}\n.target sm_75\n.address_size 64\n"
    ))
    .unwrap();
    code!(cuModuleLoadData(&mut null_mut(), text.as_ptr().cast()))
}

#[test]
fn an_older_driver_refuses_newer_ptx() {
    for driver in ["12000", "12040", "12060", "12080", "12090"] {
        simulated_with(&[("KERNELBIND_SIM_DRIVER", driver)], || {
            ok!(cuInit(0));
            let context = get(|out| code!(cuDevicePrimaryCtxRetain(out, 0)));
            ok!(cuCtxSetCurrent(context));
            let version = get(|out| code!(cuDriverGetVersion(out)));
            assert_eq!(
                Ok(version.to_string()),
                std::env::var("KERNELBIND_SIM_DRIVER")
            );
            let (newest, too_new) = match version {
                12000 => ("8.0", "8.1"),
                12040 => ("8.4", "8.5"),
                12060 => ("8.5", "8.6"),
                12080 => ("8.7", "8.8"),
                _ => ("8.8", "9.0"),
            };
            assert_eq!((load_version(newest), load_version(too_new)), (0, 222));
        });
    }
}

#[test]
fn an_older_driver_refuses_newer_functions() {
    type ElapsedTime = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> u32;
    simulated_with(&[("KERNELBIND_SIM_DRIVER", "12040")], || {
        let (_gpu, event) = (Gpu::open(0), timed_event());
        ok!(cuEventRecord(event, stream()));
        let elapsed_time = |name: &CStr| {
            // SAFETY: both names are functions of this type, in a library that stays loaded.
            unsafe {
                let library = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW);
                let function = libc::dlsym(library, name.as_ptr());
                std::mem::transmute::<*mut c_void, ElapsedTime>(function)(&mut 0.0, event, event)
            }
        };
        assert_eq!(elapsed_time(c"cuEventElapsedTime"), 0);
        assert_eq!(elapsed_time(c"cuEventElapsedTime_v2"), 36);
    });
}

#[test]
fn a_device_that_accesses_pageable_memory_does_so_when_the_copy_runs() {
    simulated_with(&[("KERNELBIND_SIM_PAGEABLE", "1")], || {
        let (_gpu, stream, x, gate) = (Gpu::open(0), stream(), zeros(8), flag());
        assert_eq!(attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS), 1);
        assert_eq!(
            attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES),
            1
        );
        let (mut source, mut target) = (1u32, [0u32; 2]);
        let (source, target) = (&raw mut source, (&raw mut target).cast::<u32>());
        let row = rows(
            (CUmemorytype::CU_MEMORYTYPE_DEVICE, x + 4, 4),
            (CUmemorytype::CU_MEMORYTYPE_HOST, source as u64, 4),
            4,
            1,
        );
        assert_eq!(wait_value(stream, gate as u64, 1), 0);
        ok!(cuMemcpyHtoDAsync_v2(x, source.cast(), 4, stream));
        ok!(cuMemcpy2DAsync_v2(&row, stream));
        ok!(cuMemcpyDtoHAsync_v2(target.cast(), x, 8, stream));
        poke(source, 2);
        assert_eq!(peek(target), 0);
        poke(gate, 1);
        ok!(cuStreamSynchronize(stream));
        assert_eq!([peek(target), peek(target.wrapping_add(1))], [2, 2]);

        for seed in 0..SEEDS {
            simulator().reseed(seed);
            poke(source, 3);
            ok!(cuMemcpyHtoD_v2(x, source.cast(), 4));
            poke(source, 4);
            ok!(cuMemcpyDtoH_v2(target.cast(), x, 4));
            assert_eq!(
                peek(target),
                3,
                "a copy without `Async` is over when it returns"
            );
        }
    });
}

/// Runs `body` in a forked child, which then exits with its result as the status.
fn in_fork(body: impl FnOnce() -> u32) -> i32 {
    // SAFETY: the child makes only driver calls and exits, and `status` is writable.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::exit(body() as i32);
        }
        let mut status = 0;
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
        assert!(libc::WIFEXITED(status));
        libc::WEXITSTATUS(status)
    }
}

#[test]
fn a_child_that_is_forked_after_init_cannot_use_the_driver() {
    simulated(|| {
        ok!(cuDriverGetVersion(&mut 0));
        assert_eq!(in_fork(|| code!(cuInit(0))), 0);
        let (_gpu, stream) = (Gpu::open(0), stream());
        assert_eq!(in_fork(|| code!(cuInit(0))), 3);
        assert_eq!(in_fork(|| code!(cuStreamQuery(stream))), 3);
        assert_eq!(
            in_fork(|| code!(cuGetErrorName(
                CUresult::CUDA_ERROR_NOT_INITIALIZED,
                &mut null()
            ))),
            0
        );
        ok!(cuStreamQuery(stream));
    });
}
