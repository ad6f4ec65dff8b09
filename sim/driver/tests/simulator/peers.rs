//! Kernels that use another device's memory.

use cudarc::driver::sys::CUmemAccess_flags::*;
use cudarc::driver::sys::*;
use kernelbind_sim_control::FindingKind::OutOfBounds;

use crate::common::child::{simulated, simulated_with};
use crate::common::cuda::*;
use crate::{code, ok, twins};

/// A `CUmemAccessDesc` that lets `device` read and write. Its first two words are the location.
fn read_write(device: i32) -> [i32; 3] {
    [1, device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE as i32]
}

fn grant(pool: CUmemoryPool, device: i32) -> u32 {
    code!(cuMemPoolSetAccess(
        pool,
        read_write(device).as_ptr().cast(),
        1
    ))
}

fn access(pool: CUmemoryPool, device: i32) -> CUmemAccess_flags {
    get(|out| {
        code!(cuMemPoolGetAccess(
            out,
            pool,
            read_write(device).as_mut_ptr().cast()
        ))
    })
}

fn can_access(device: i32, peer: i32) -> i32 {
    get(|out| code!(cuDeviceCanAccessPeer(out, device, peer)))
}

#[test]
fn plain_memory_is_reached_once_peer_access_is_enabled() {
    simulated(|| {
        let (far, x) = (Gpu::open(1), plain_zeros(4));
        twins(OutOfBounds, &["cannot reach"], |gpu, mended| {
            if mended {
                ok!(cuCtxEnablePeerAccess(far.context, 0));
            }
            gpu.add(stream(), x, x, 1);
        });
    });
}

#[test]
fn a_pools_memory_needs_the_pools_own_access() {
    simulated(|| {
        let far = Gpu::open(1);
        twins(OutOfBounds, &["cannot reach"], |gpu, mended| {
            let (pool, stream) = (new_pool(1), stream());
            let x = allocate_from(pool, stream, 4);
            ok!(cuCtxEnablePeerAccess(far.context, 0));
            assert_eq!(access(pool, 0), CU_MEM_ACCESS_FLAGS_PROT_NONE);
            if mended {
                assert_eq!(grant(pool, 0), 0);
                assert_eq!(access(pool, 0), CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
            }
            gpu.add(stream, x, x, 1);
        });
    });
}

#[test]
fn access_is_enabled_once_and_never_to_the_same_device() {
    simulated(|| {
        let (far, near) = (Gpu::open(1), Gpu::open(0));
        assert_eq!((can_access(0, 1), can_access(0, 0)), (1, 0));
        assert_eq!(code!(cuCtxEnablePeerAccess(near.context, 0)), 217);
        assert_eq!(code!(cuCtxDisablePeerAccess(far.context)), 705);
        ok!(cuCtxEnablePeerAccess(far.context, 0));
        assert_eq!(code!(cuCtxEnablePeerAccess(far.context, 0)), 704);
        ok!(cuCtxDisablePeerAccess(far.context));
    });
}

#[test]
fn devices_that_cannot_be_peers_still_copy() {
    simulated_with(&[("KERNELBIND_SIM_PEERS", "0")], || {
        let (far, y) = (Gpu::open(1), zeros(4));
        let (near, x, stream) = (Gpu::open(0), zeros(4), stream());
        assert_eq!(can_access(0, 1), 0);
        assert_eq!(code!(cuCtxEnablePeerAccess(far.context, 0)), 217);
        assert_eq!(grant(new_pool(1), 0), 101);
        assert_eq!(upload(stream, x, &[7]), 0);
        ok!(cuMemcpyPeerAsync(
            y,
            far.context,
            x,
            near.context,
            4,
            stream
        ));
        assert_eq!(download(stream, y, 1), [7]);
    });
}
