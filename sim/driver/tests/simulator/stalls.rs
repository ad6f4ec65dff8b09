//! Which calls a blocked call holds up. The expectations were measured on an H200 under driver 580.

use std::thread;

use cudarc::driver::sys::*;
use kernelbind_sim_control::BlockedBy;

use crate::common::child::{simulated, simulated_with};
use crate::common::cuda::*;
use crate::common::graph;
use crate::{code, ok, simulator};

const DEPTH: usize = 4;

/// A stream that a value wait holds back, and objects for other threads to use meanwhile.
struct Scene {
    gpu: Gpu,
    gate: *mut u32,
    held: CUstream,
    idle: CUstream,
    event: CUevent,
    executable: CUgraphExec,
    x: u64,
    y: u64,
    pooled: u64,
    plain: u64,
    pinned: [*mut u32; 2],
}

// SAFETY: driver handles belong to no thread, and only the thread that made the scene writes the gate.
unsafe impl Sync for Scene {}

type Call = fn(&Scene) -> u32;

impl Scene {
    fn new() -> Self {
        let gpu = Gpu::open(0);
        let (held, idle, x) = (stream(), stream(), zeros(4));
        let template = get(|out| code!(cuGraphCreate(out, 0)));
        let scene = Self {
            gpu,
            gate: flag(),
            held,
            idle,
            event: event(),
            executable: graph::instantiate(template),
            x,
            y: zeros(4),
            pooled: zeros(4),
            plain: plain_zeros(4),
            pinned: [pinned(1), pinned(1)],
        };
        assert_eq!(wait_value(held, scene.gate as u64, 1), 0);
        scene
    }

    fn make(&self, call: Call) {
        ok!(cuCtxSetCurrent(self.gpu.context));
        assert!(matches!(call(self), 0 | 600));
    }
}

/// Whether `call` is held up while another thread is blocked in `blocker`, for this `cause`.
fn is_held_up(blocker: Call, cause: BlockedBy, call: Call) -> bool {
    let (scene, sim) = (Scene::new(), simulator());
    thread::scope(|scope| {
        scope.spawn(|| scene.make(blocker));
        sim.wait_until_blocked(cause);
        let caller = scope.spawn(|| scene.make(call));
        while !caller.is_finished() && sim.blocked_calls().len() < 2 {
            thread::yield_now();
        }
        let held_up = sim
            .blocked_calls()
            .iter()
            .any(|call| call.cause() == BlockedBy::OtherCall);
        poke(scene.gate, 1);
        held_up
    })
}

fn fill_the_queue(scene: &Scene) -> u32 {
    (0..DEPTH)
        .map(|_| scene.gpu.add(scene.held, scene.x, scene.x, 1))
        .sum()
}

fn download_behind_the_gate(scene: &Scene) -> u32 {
    download(scene.held, scene.x, 1)[0]
}

const NEED_THE_CONTEXT: &[(&str, Call)] = &[
    ("create an event", |_| {
        code!(cuEventCreate(&mut std::ptr::null_mut(), 0))
    }),
    ("destroy an event", |scene| {
        code!(cuEventDestroy_v2(scene.event))
    }),
    ("create a stream", |_| {
        code!(cuStreamCreate(&mut std::ptr::null_mut(), 1))
    }),
    ("destroy a stream", |scene| {
        code!(cuStreamDestroy_v2(scene.idle))
    }),
    ("destroy a graph", |scene| {
        code!(cuGraphExecDestroy(scene.executable))
    }),
    ("allocate pinned", |_| {
        code!(cuMemHostAlloc(&mut std::ptr::null_mut(), 4, 0))
    }),
    ("allocate plainly", |_| code!(cuMemAlloc_v2(&mut 0, 4))),
    ("free pinned", |scene| {
        code!(cuMemFreeHost(scene.pinned[0].cast()))
    }),
    ("free plainly", |scene| code!(cuMemFree_v2(scene.plain))),
];

const QUEUE_ON_THE_STREAM: &[(&str, Call)] = &[
    ("record", |scene| {
        code!(cuEventRecord(scene.event, scene.held))
    }),
    ("launch", |scene| {
        scene.gpu.add(scene.held, scene.y, scene.y, 1)
    }),
];

const PASS_A_DOWNLOAD: &[(&str, Call)] = &[
    ("query", |scene| code!(cuStreamQuery(scene.held))),
    ("free", |scene| free(scene.held, scene.pooled)),
];

const ON_ANOTHER_STREAM: &[(&str, Call)] = &[
    ("query another", |scene| code!(cuStreamQuery(scene.idle))),
    ("record on another", |scene| {
        code!(cuEventRecord(scene.event, scene.idle))
    }),
    ("launch on another", |scene| {
        scene.gpu.add(scene.idle, scene.y, scene.y, 1)
    }),
    ("allocate on another", |scene| {
        code!(cuMemAllocAsync(&mut 0, 4, scene.idle))
    }),
    ("free on another", |scene| free(scene.idle, scene.pooled)),
];

const NEED_NO_LOCK: &[(&str, Call)] = &[
    ("query an event", |scene| code!(cuEventQuery(scene.event))),
    ("read flags", |scene| {
        code!(cuStreamGetFlags(scene.held, &mut 0))
    }),
    ("read free memory", |_| {
        code!(cuMemGetInfo_v2(&mut 0, &mut 0))
    }),
];

/// Checks that `blocker` holds up exactly the calls of the lists in `stopped`.
fn holds_up(blocker: Call, cause: BlockedBy, stopped: &[&[(&str, Call)]]) {
    simulator().set_queue_depth(DEPTH);
    let all = [
        NEED_THE_CONTEXT,
        QUEUE_ON_THE_STREAM,
        PASS_A_DOWNLOAD,
        ON_ANOTHER_STREAM,
        NEED_NO_LOCK,
    ];
    for (name, call) in all.concat() {
        let expected = stopped.concat().iter().any(|(stopped, _)| *stopped == name);
        assert_eq!(is_held_up(blocker, cause, call), expected, "{name}");
        ok!(cuCtxSynchronize());
    }
    assert_eq!(simulator().blocked_calls(), []);
}

#[test]
fn a_launch_into_a_full_queue_holds_up_its_stream_and_the_contexts_objects() {
    simulated(|| {
        simulator().set_stalls(true);
        holds_up(
            fill_the_queue,
            BlockedBy::FullQueue,
            &[NEED_THE_CONTEXT, QUEUE_ON_THE_STREAM, PASS_A_DOWNLOAD],
        );
    });
}

#[test]
fn a_pageable_download_holds_up_the_same_but_for_queries_and_frees() {
    simulated_with(&[("KERNELBIND_SIM_STALLS", "1")], || {
        holds_up(
            download_behind_the_gate,
            BlockedBy::Work,
            &[NEED_THE_CONTEXT, QUEUE_ON_THE_STREAM],
        );
    });
}

#[test]
fn a_pinned_or_plain_free_holds_up_every_stream() {
    simulated(|| {
        simulator().set_stalls(true);
        let stopped = [
            NEED_THE_CONTEXT,
            QUEUE_ON_THE_STREAM,
            PASS_A_DOWNLOAD,
            ON_ANOTHER_STREAM,
        ];
        holds_up(
            |scene| code!(cuMemFreeHost(scene.pinned[1].cast())),
            BlockedBy::Work,
            &stopped,
        );
        let launch = |scene: &Scene| scene.gpu.add(scene.idle, scene.y, scene.y, 1);
        assert!(is_held_up(
            |scene| code!(cuMemFree_v2(scene.plain)),
            BlockedBy::Work,
            launch
        ));
    });
}

#[test]
fn a_synchronize_holds_up_nothing() {
    simulated(|| {
        simulator().set_stalls(true);
        holds_up(
            |scene| code!(cuStreamSynchronize(scene.held)),
            BlockedBy::Work,
            &[],
        );
    });
}

#[test]
fn nothing_is_held_up_unless_stalls_are_on() {
    simulated(|| holds_up(fill_the_queue, BlockedBy::FullQueue, &[]));
}

#[test]
fn records_take_room_in_the_queue() {
    simulated_with(
        &[
            ("KERNELBIND_SIM_STALLS", "1"),
            ("KERNELBIND_SIM_QUEUE", "3"),
        ],
        || {
            let scene = Scene::new();
            let record = |scene: &Scene| code!(cuEventRecord(scene.event, scene.held));
            scene.make(record);
            scene.make(record);
            thread::scope(|scope| {
                scope.spawn(|| scene.make(record));
                assert_eq!(
                    simulator().wait_until_blocked(BlockedBy::FullQueue).name(),
                    "cuEventRecord"
                );
                poke(scene.gate, 1);
            });
        },
    );
}
