//! Costs that show only under a server's load.

use std::thread;
use std::time::Duration;

use kernelbind::{Buffer, Device, MemoryPool, PagePool, Pointees, Stream};

use crate::busy::Busy;
use crate::kernels::{accumulate, last_page, spin, tiny_1};
use crate::measure::{self, Batch, Case, check, timed};
use crate::scaling::scattered;

/// A kernel of 1 ms and an `.await` of it, against a wait that spins.
pub fn awaiting(device: &Device) -> Case {
    let batch = |awaits: bool| -> Batch {
        let stream = device.new_stream().unwrap();
        let (mut out, mut launches) = (stream.zeros(1).unwrap(), 0);
        Box::new(move |steps| {
            let time = timed(steps, |_| {
                spin::launch(&stream, (1_000_000, &mut out)).unwrap();
                if awaits {
                    pollster::block_on(stream.event().unwrap().into_future()).unwrap();
                } else {
                    stream.synchronize().unwrap();
                }
            });
            launches += steps;
            check(stream.download(&out).unwrap(), [launches]);
            time
        })
    };
    Case {
        steps: 2,
        ours: batch(true),
        baseline: batch(false),
        peers: Vec::new(),
    }
}

/// Eight temporaries of that many bytes and a wait in each step, against keeping the memory.
pub fn temporaries(device: &Device, bytes: usize) -> Case {
    const COUNT: usize = 8;
    let allocate = move |stream: &Stream, pool: &MemoryPool| -> [Buffer<u32>; COUNT] {
        // SAFETY: any bits are a `u32`.
        [(); COUNT].map(|()| unsafe { stream.uninit_in(pool, bytes / size_of::<u32>()) }.unwrap())
    };
    let batch = |keeps: bool, configure: &dyn Fn(&MemoryPool)| -> Batch {
        let (stream, pool) = (device.new_stream().unwrap(), device.new_pool().unwrap());
        configure(&pool);
        let mut kept = keeps.then(|| allocate(&stream, &pool));
        let mut result = stream.zeros(1).unwrap();
        Box::new(move |steps| {
            stream.fill(&mut result, 0).unwrap();
            let time = timed(steps, |_| {
                let mut buffers = kept.take().unwrap_or_else(|| allocate(&stream, &pool));
                for index in 0..COUNT {
                    let (before, after) = buffers.split_at_mut(index);
                    stream.fill(&mut after[0], 0).unwrap();
                    accumulate::launch(&stream, (before.last().map(|from| &**from), &mut after[0]))
                        .unwrap();
                }
                stream
                    .copy(&buffers[COUNT - 1].slice(..1), &mut result)
                    .unwrap();
                if keeps {
                    kept = Some(buffers);
                } else {
                    drop(buffers);
                }
                stream.synchronize().unwrap();
            });
            check(stream.download(&result).unwrap(), [COUNT as u32]);
            time
        })
    };
    let room = (COUNT + 2) * bytes;
    Case {
        steps: 2,
        ours: batch(false, &|_| {}),
        baseline: batch(true, &|_| {}),
        peers: vec![
            (
                "cache-limit",
                batch(false, &|pool| pool.set_cache_limit(room)),
            ),
            (
                "release-threshold",
                batch(false, &|pool| pool.set_release_threshold(room).unwrap()),
            ),
        ],
    }
}

/// A launch on an idle stream after a `Pinned` is dropped during a long kernel, against no drop.
pub fn pinned_drop(device: &Device) -> Case {
    const LONG_KERNEL: Duration = Duration::from_millis(6);
    /// Time for any background thread to act on the drop.
    const PAUSE: Duration = Duration::from_millis(2);
    let batch = |drops: bool| -> Batch {
        let (idle, busy) = (device.new_stream().unwrap(), device.new_stream().unwrap());
        let (mut out, mut launches) = (idle.zeros(1).unwrap(), 0);
        Box::new(move |steps| {
            let pinned = drops.then(|| idle.device().pinned_zeros::<u8>(1 << 20).unwrap());
            let long_kernel = Busy::new(&[&busy], LONG_KERNEL);
            drop(pinned);
            thread::sleep(PAUSE);
            let time = timed(steps, |_| tiny_1::launch(&idle, (&mut out,)).unwrap());
            drop(long_kernel);
            busy.synchronize().unwrap();
            launches += steps;
            check(idle.download(&out).unwrap(), [launches]);
            time
        })
    };
    Case {
        steps: 1,
        ours: batch(true),
        baseline: batch(false),
        peers: Vec::new(),
    }
}

/// Launches on scattered pages of a buffer, on four streams, after the GPU has once been 300 ms
/// behind and before. Returns the two medians. They cannot take turns, as a backlog may last.
pub fn views_after_backlog(device: &Device, batches: usize) -> (f64, f64) {
    const STEPS: usize = 200;
    const PAGE: usize = 16;
    let streams = [(); 4].map(|()| device.new_stream().unwrap());
    let pages = scattered(batches * STEPS);
    let phase = |backlog: bool| {
        let mut cache = streams[0].zeros::<u32>(2 * pages.len() * PAGE).unwrap();
        streams[0].synchronize().unwrap();
        let busy = backlog.then(|| Busy::new(&streams.each_ref(), Duration::from_millis(300)));
        let mut times = Vec::new();
        for batch in pages.chunks(STEPS) {
            let time = timed(STEPS as u32, |step| {
                let (stream, start) = (
                    &streams[step as usize % streams.len()],
                    batch[step as usize] * PAGE,
                );
                tiny_1::launch(stream, (&mut cache.slice_mut(start..start + PAGE),)).unwrap();
            });
            times.push(time.as_secs_f64() * 1e6 / STEPS as f64);
        }
        drop(busy);
        check(
            streams[0].download(&cache).unwrap().iter().sum::<u32>(),
            pages.len() as u32,
        );
        measure::median(&mut times)
    };
    phase(false);
    let before = phase(false);
    phase(true);
    (phase(false), before)
}

/// A launch on a set of 2,048 scattered pages, against one of 16.
pub fn paged(device: &Device) -> Case {
    let batch = |count: usize| -> Batch {
        let stream = device.new_stream().unwrap();
        let pool = PagePool::new(stream.zeros::<u32>(2 * count).unwrap(), 1).unwrap();
        let (mut set, mut other) = (pool.new_set(), pool.new_set());
        for _ in 0..count {
            set.grow(1).and(other.grow(1)).unwrap();
        }
        let (table, mut launches) = (stream.upload(set.pages()).unwrap(), 0);
        Box::new(move |steps| {
            let time = timed(steps, |_| {
                let pages = Pointees::new().write_pages([&mut set]);
                // SAFETY: the table names only pages of the set.
                unsafe { last_page::launch(&stream, (pool.base(), &table, pages)) }.unwrap();
            });
            launches += steps;
            check(stream.download(&set.page(count - 1)).unwrap(), [launches]);
            time
        })
    };
    Case {
        steps: 500,
        ours: batch(2048),
        baseline: batch(16),
        peers: Vec::new(),
    }
}
