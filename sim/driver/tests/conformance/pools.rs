//! Memory pools and pinned memory. Sizes are multiples of what a real pool reserves at a time.

use std::ptr::null_mut;

use cudarc::driver::sys::CUmemPool_attribute::*;
use cudarc::driver::sys::*;

use crate::common::cuda::*;
use crate::{code, conforms, ok};

const CHUNK: u64 = 32 << 20;

#[test]
fn a_device_allocates_from_its_current_pool() {
    conforms(|| {
        Gpu::open(0);
        let current = || get(|out| code!(cuDeviceGetMemPool(out, 0)));
        let (default, own) = (
            get(|out| code!(cuDeviceGetDefaultMemPool(out, 0))),
            new_pool(0),
        );
        same!(current(), default);
        returns!(cuMemPoolDestroy(default), 1);
        returns!(cuDeviceSetMemPool(0, own), 0);
        let x = zeros(1024);
        let used = |pool| pool_attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT);
        same!((current(), used(own), used(default)), (own, 1024, 0));
        returns!(cuMemPoolDestroy(own), 0);
        same!(current(), default);
        same!(download(LEGACY, x, 1), vec![0]);
        same!(free(LEGACY, x), 0);
        returns!(cuCtxSynchronize(), 0);
    });
}

#[test]
fn pool_calls_check_their_arguments() {
    conforms(|| {
        Gpu::open(0);
        let pool = new_pool(0);
        returns!(cuDeviceGetDefaultMemPool(&mut null_mut(), 99), 101);
        returns!(cuDeviceGetMemPool(&mut null_mut(), 99), 1);
        returns!(cuDeviceSetMemPool(99, pool), 1);
        returns!(cuDeviceSetMemPool(0, null_mut()), 1);
        returns!(cuMemPoolCreate(&mut null_mut(), &pool_properties(99, 0)), 1);
        returns!(cuMemPoolTrimTo(null_mut(), 0), 1);
        returns!(cuMemPoolDestroy(null_mut()), 1);
        returns!(cuMemAllocFromPoolAsync(&mut 0, 4, null_mut(), LEGACY), 1);
        same!(
            set_pool_attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, 1),
            1
        );
        same!(
            set_pool_attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, 0),
            1
        );
        same!(pool_attribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD), 0);
        for flag in [
            CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES,
            CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC,
            CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES,
        ] {
            same!(pool_attribute(pool, flag), 1);
            same!(set_pool_attribute(pool, flag, 0), 0);
            same!(pool_attribute(pool, flag), 0);
        }
        let small = get(|out| code!(cuMemPoolCreate(out, &pool_properties(0, CHUNK as usize))));
        allocate_from(small, LEGACY, CHUNK as usize);
        returns!(cuMemAllocFromPoolAsync(&mut 0, 4, small, LEGACY), 2);
    });
}

#[test]
fn reserved_memory_goes_back_at_a_synchronize_or_a_trim() {
    conforms(|| {
        Gpu::open(0);
        let (pool, stream) = (new_pool(0), stream());
        let cycle = || same!(free(stream, allocate_from(pool, stream, CHUNK as usize)), 0);
        cycle();
        same!(reserved(pool), CHUNK);
        same!(pool_attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT), 0);
        ok!(cuStreamSynchronize(stream));
        same!(reserved(pool), 0);

        same!(
            set_pool_attribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, u64::MAX),
            0
        );
        for _ in 0..3 {
            cycle();
            cycle();
            ok!(cuStreamSynchronize(stream));
            same!(reserved(pool), CHUNK);
        }
        ok!(cuMemPoolTrimTo(pool, CHUNK as usize));
        same!(reserved(pool), CHUNK);
        ok!(cuMemPoolTrimTo(pool, 0));
        same!(reserved(pool), 0);
        for high in [
            CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH,
            CU_MEMPOOL_ATTR_USED_MEM_HIGH,
        ] {
            same!(pool_attribute(pool, high), CHUNK);
            same!(set_pool_attribute(pool, high, 0), 0);
            same!(pool_attribute(pool, high), 0);
        }
    });
}

#[test]
fn pinned_memory_reports_its_flags_and_is_mapped_at_its_own_address() {
    conforms(|| {
        Gpu::open(0);
        for flags in 0..8 {
            let host = get(|out| code!(cuMemHostAlloc(out, 64, flags)));
            let inside = host.wrapping_byte_add(8);
            same!(get(|out| code!(cuMemHostGetFlags(out, inside))), flags | 2);
            let mapped = get(|out| code!(cuMemHostGetDevicePointer_v2(out, inside, 0)));
            // Write-combined memory may have a second address.
            same!(mapped == inside as u64 || flags & 4 != 0, true);
            returns!(cuMemHostGetDevicePointer_v2(&mut 0, host, 1), 1);
            returns!(cuMemFreeHost(host), 0);
        }
        let mut pageable = 0u32;
        for other in [(&raw mut pageable).cast(), zeros(4) as *mut _] {
            returns!(cuMemHostGetFlags(&mut 0, other), 1);
            returns!(cuMemHostGetDevicePointer_v2(&mut 0, other, 0), 1);
        }
    });
}

#[test]
fn only_a_synchronize_that_covers_the_free_gives_memory_back() {
    conforms(|| {
        Gpu::open(0);
        let (pool, freeing, other, event) = (new_pool(0), stream(), stream(), event());
        same!(free(freeing, allocate_from(pool, freeing, 64 << 20)), 0);
        ok!(cuEventRecord(event, freeing));
        while code!(cuEventQuery(event)) != 0 {}
        ok!(cuStreamSynchronize(other));
        same!(reserved(pool) >= 64 << 20, true);
        ok!(cuEventSynchronize(event));
        same!(reserved(pool), 0);
    });
}
