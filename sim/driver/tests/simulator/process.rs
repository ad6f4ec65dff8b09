//! Settings, devices, threads, and the end of the process.

use std::ffi::CStr;
use std::ptr::null_mut;

use cudarc::driver::sys::*;

use crate::common::child::{Driver, Outcome, run, simulated};
use crate::common::cuda::*;
use crate::{code, ok, simulator};

#[test]
fn settings_choose_the_seed_and_the_devices() {
    let settings = [
        ("KERNELBIND_SIM_SEED", "77"),
        ("KERNELBIND_SIM_DEVICES", "3"),
    ];
    let outcome = run(Driver::Simulated, &settings, || {
        assert_eq!(simulator().seed(), 77);
        ok!(cuInit(0));
        assert_eq!(get(|out| code!(cuDeviceGetCount(out))), 3);
        let mut name = [0u8; 64];
        ok!(cuDeviceGetName(name.as_mut_ptr().cast(), 64, 2));
        let name = CStr::from_bytes_until_nul(&name).unwrap();
        assert!(name.to_string_lossy().contains("kernelbind simulated"));
    });
    outcome.iter().for_each(Outcome::assert_success);
}

#[test]
fn a_machine_can_have_no_devices() {
    let outcome = run(
        Driver::Simulated,
        &[("KERNELBIND_SIM_DEVICES", "0")],
        || {
            assert_eq!(code!(cuInit(0)), 100);
        },
    );
    outcome.iter().for_each(Outcome::assert_success);
}

#[test]
fn a_bad_setting_fails_init_and_is_named() {
    for (name, value) in [
        ("KERNELBIND_SIM_SEED", "abc"),
        ("KERNELBIND_SIM_DEVICES", "17"),
        ("KERNELBIND_SIM_POOLS", "no"),
    ] {
        let outcome = run(Driver::Simulated, &[(name, value)], || {
            assert_eq!(code!(cuInit(0)), 1)
        });
        let Some(outcome) = outcome else { return };
        outcome.assert_success();
        let message = format!("{name} is \"{value}\", but must be a whole number from 0 to");
        assert!(outcome.stderr.contains(&message), "{}", outcome.stderr);
    }
}

#[test]
fn a_race_left_in_the_queue_fails_the_process() {
    for seed in ["0", "1", "2", "3"] {
        let outcome = run(Driver::Simulated, &[("KERNELBIND_SIM_SEED", seed)], || {
            Gpu::open(0);
            let (a, b, x) = (stream(), stream(), zeros(4));
            assert_eq!((fill(a, x, 1, 4), fill(b, x, 2, 4)), (0, 0));
        });
        let Some(outcome) = outcome else { return };
        assert_eq!((outcome.passed, outcome.status), (true, Some(1)));
        let title = format!("kernelbind-sim: race (KERNELBIND_SIM_SEED={seed})");
        for part in [&title, "on stream 1 ", "on stream 2 ", "bytes 0..4"] {
            assert!(outcome.stderr.contains(part), "{}", outcome.stderr);
        }
    }
}

#[test]
fn objects_keep_to_their_device_but_events_order_across_devices() {
    simulated(|| {
        let (_far_gpu, far, y) = (Gpu::open(1), stream(), zeros(4));
        let (gpu, near, x) = (Gpu::open(0), stream(), zeros(4));
        assert_eq!(code!(cuEventRecord(event(), far)), 400);
        assert_eq!(gpu.add(far, y, y, 1), 400);
        assert_eq!(gpu.add(near, x, x, 1), 0);
        order(near, far);
        assert_eq!(copy(far, y, x, 4), 0);
        assert_eq!(download(far, y, 1), [1]);
    });
}

#[test]
fn what_would_crash_a_real_driver_or_is_not_simulated_is_an_error() {
    simulated(|| {
        let (gpu, stream, event) = (Gpu::open(0), stream(), event());
        assert_eq!(code!(cuStreamQuery(event.cast())), 400);
        ok!(cuStreamDestroy_v2(stream));
        assert_eq!(code!(cuStreamQuery(stream)), 400);
        assert_eq!(code!(cuCtxSetCurrent(event.cast())), 201);
        assert_eq!(
            code!(cuModuleGetGlobal_v2(
                &mut 0,
                &mut 0,
                gpu.module,
                c"z".as_ptr()
            )),
            500
        );
        assert_eq!(
            code!(cuModuleLoadData(
                &mut null_mut(),
                c"\x7fELF".as_ptr().cast()
            )),
            209
        );
        let add = gpu.kernel("add");
        ok!(cuModuleUnload(gpu.module));
        assert_eq!(launch(add, [1; 3], [1; 3], 0, LEGACY, Args::default()), 400);
    });
}

#[test]
fn threads_share_the_driver_and_may_call_it_as_they_end() {
    struct FreedWithThread(u64);
    impl Drop for FreedWithThread {
        fn drop(&mut self) {
            assert_eq!(free(PER_THREAD, self.0), 0);
        }
    }
    thread_local!(static SLOT: std::cell::Cell<Option<FreedWithThread>> = const { std::cell::Cell::new(None) });

    simulated(|| {
        let work = || {
            // Touched first, so that it is destroyed after any thread-local of the driver's.
            SLOT.set(None);
            let (gpu, x) = (Gpu::open(0), zeros(4));
            for _ in 0..500 {
                assert_eq!(gpu.add(PER_THREAD, x, x, 1), 0);
            }
            assert_eq!(download(PER_THREAD, x, 1), [500]);
            assert_eq!(fill(PER_THREAD, x, 0, 4), 0);
            SLOT.set(Some(FreedWithThread(x)));
        };
        for thread in [(); 8].map(|()| std::thread::spawn(work)) {
            thread.join().unwrap();
        }
        assert_eq!(simulator().findings(), []);
        assert_eq!(simulator().live().device_allocations(), 0);
    });
}

#[test]
fn a_cubin_is_refused_on_its_magic_number_alone() {
    simulated(|| {
        const SPAN: usize = 1 << 16;
        Gpu::open(0);
        // SAFETY: the mapping is fresh, and the magic number is put just before its closed half.
        let image = unsafe {
            let (access, flags) = (
                libc::PROT_READ | libc::PROT_WRITE,
                libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
            );
            let end = libc::mmap(null_mut(), 2 * SPAN, access, flags, -1, 0).add(SPAN);
            assert_eq!(libc::mprotect(end, SPAN, libc::PROT_NONE), 0);
            end.sub(4).cast::<[u8; 4]>().write(*b"\x7fELF");
            end.sub(4)
        };
        assert_eq!(code!(cuModuleLoadData(&mut null_mut(), image)), 209);
        assert_eq!(
            code!(cuModuleLoadDataEx(
                &mut null_mut(),
                image,
                0,
                null_mut(),
                null_mut()
            )),
            209
        );
    });
}
