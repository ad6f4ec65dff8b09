//! The control crate.

use std::panic::catch_unwind;
use std::ptr::null_mut;

use cudarc::driver::sys::*;
use kernelbind_sim_control::{FindingKind, Injection, Live, Scope};

use crate::common::child::simulated;
use crate::common::cuda::*;
use crate::{code, ok, simulator, twins};

#[test]
fn calls_are_counted_for_the_process_and_for_the_thread() {
    simulated(|| {
        let (sim, _gpu, stream) = (simulator(), Gpu::open(0), stream());
        let before = [sim.calls(Scope::Process), sim.calls(Scope::Thread)];
        ok!(cuStreamQuery(stream));
        on_new_thread(|| ok!(cuStreamQuery(stream)));
        ok!(cuStreamDestroy_v2(stream));
        let process = sim.calls(Scope::Process).since(&before[0]);
        let thread = sim.calls(Scope::Thread).since(&before[1]);
        assert_eq!(
            Vec::from_iter(process.iter()),
            [("cuStreamDestroy", 1), ("cuStreamQuery", 2)]
        );
        assert_eq!((thread.get("cuStreamQuery"), thread.total()), (1, 2));
        assert_eq!(
            thread.get("cuStreamDestroy_v2"),
            thread.get("cuStreamDestroy")
        );
        assert_eq!(thread.get("cuLaunchKernel"), 0);
        assert!(catch_unwind(|| thread.get("cuLaunchKernal")).is_err());
    });
}

#[test]
fn the_chosen_call_fails_once_and_does_nothing() {
    simulated(|| {
        let (sim, _gpu, x) = (simulator(), Gpu::open(0), zeros(4));
        let failure = sim.inject(Scope::Process, Injection::fail_call(2, 999));
        assert_eq!((fill(LEGACY, x, 1, 1), failure.happened()), (0, false));
        assert_eq!((fill(LEGACY, x, 2, 2), failure.happened()), (999, true));
        assert_eq!(download(LEGACY, x, 1), [1]);

        let _named = sim.inject(
            Scope::Process,
            Injection::fail_named_call("cuMemcpyHtoDAsync_v2", 2, 2),
        );
        let codes = [(); 3].map(|()| (fill(LEGACY, x, 0, 4), upload(LEGACY, x, &[1])));
        assert_eq!(codes, [(0, 0), (0, 2), (0, 0)]);
    });
}

#[test]
fn an_injection_keeps_to_its_scope_and_its_lifetime() {
    simulated(|| {
        let (sim, _gpu, stream) = (simulator(), Gpu::open(0), stream());
        drop(sim.inject(Scope::Process, Injection::fail_call(1, 999)));
        let _ours = sim.inject(Scope::Thread, Injection::fail_call(1, 2));
        on_new_thread(|| ok!(cuStreamQuery(stream)));
        assert_eq!(code!(cuStreamQuery(stream)), 2);
        let _anyones = sim.inject(Scope::Process, Injection::fail_call(1, 1));
        on_new_thread(|| assert_eq!(code!(cuStreamQuery(stream)), 1));
    });
}

#[test]
fn memory_runs_out_at_the_limit() {
    simulated(|| {
        let (sim, _gpu) = (simulator(), Gpu::open(0));
        sim.set_memory_limit(Some(1000));
        let x = allocate(LEGACY, 600);
        assert_eq!(code!(cuMemAllocAsync(&mut 0, 401, LEGACY)), 2);
        ok!(cuMemAllocAsync(&mut 0, 400, LEGACY));
        free(LEGACY, x);
        assert_eq!(code!(cuMemAlloc_v2(&mut 0, 600)), 2);
        ok!(cuStreamSynchronize(LEGACY));
        ok!(cuMemAlloc_v2(&mut 0, 600));
        sim.set_memory_limit(None);
        ok!(cuMemAllocAsync(&mut 0, 60 << 30, LEGACY));
    });
}

#[test]
fn the_chosen_kernel_faults_its_own_context_only() {
    simulated(|| {
        let (sim, other, gpu, host) = (simulator(), Gpu::open(1), Gpu::open(0), pinned(1));
        let (add, args) = (gpu.kernel("add"), Args::new(host as u64, host as u64));
        poke(host, 0);
        let _fault = sim.inject(Scope::Thread, Injection::fault_kernel(3));
        let codes = [(); 4].map(|()| launch(add, [1; 3], [1; 3], 0, LEGACY, args));
        assert_eq!(codes[..3], [0; 3]);
        assert_eq!(code!(cuCtxSynchronize()), 719);
        assert_eq!(code!(cuEventCreate(&mut null_mut(), 0)), 719);
        assert_eq!((peek(host), sim.findings()), (2, vec![]));
        ok!(cuCtxSetCurrent(other.context));
        assert_eq!(download(LEGACY, zeros(4), 1), [0]);
    });
}

#[test]
fn ignoring_a_needed_wait_shows_the_race() {
    simulated(|| {
        twins(FindingKind::Race, &[], |_, mended| {
            let (a, b, x) = (stream(), stream(), zeros(4));
            let ignored = simulator().inject(
                Scope::Thread,
                Injection::ignore_wait(if mended { 1 } else { 2 }),
            );
            order(a, b);
            fill(a, x, 1, 4);
            order(a, b);
            fill(b, x, 2, 4);
            assert!(ignored.happened());
        });
    });
}

#[test]
fn live_objects_are_counted() {
    simulated(|| {
        let (sim, gpu) = (simulator(), Gpu::open(0));
        let (_streams, _events) = ([(); 2].map(|()| stream()), [(); 3].map(|()| event()));
        let (x, _host) = (zeros(100), pinned(1));
        let live = sim.live();
        assert_eq!((live.modules(), live.streams(), live.events()), (1, 2, 3));
        assert_eq!((live.device_allocations(), live.device_bytes()), (1, 100));
        assert_eq!(live.pinned_allocations(), 1);
        free(LEGACY, x);
        gpu.close();
        assert_eq!(sim.live(), Live::default());
    });
}

#[test]
fn pinned_bytes_and_sleeping_waits_are_counted() {
    simulated(|| {
        let (_gpu, sim) = (Gpu::open(0), simulator());
        let host = pinned(25);
        assert_eq!(sim.live().pinned_bytes(), 100);
        ok!(cuMemFreeHost(host.cast()));
        assert_eq!(sim.live().pinned_bytes(), 0);

        ok!(cuEventSynchronize(event()));
        assert_eq!(sim.sleeping_waits(), 0);
        let blocking_sync = get(|out| code!(cuEventCreate(out, 1)));
        ok!(cuEventSynchronize(blocking_sync));
        assert_eq!(sim.sleeping_waits(), 1);
    });
}
