//! Operations among `n` imports, live buffers, or dropped buffers that are still in use.

use std::time::Duration;

use kernelbind::{
    Buffer, Device, ForeignMemory, Imported, LaunchRecorder, Pointees, RawSlice, Readiness, Stream,
};

use crate::bare;
use crate::busy::Busy;
use crate::kernels::{launch_listing, tiny_1};
use crate::measure::{Batch, check, timed};

/// The bytes from one import to the next.
const STRIDE: usize = 256;

/// Zeroed memory from the bare driver, with room for `n` imports. It is never freed.
fn foreign_memory(n: usize) -> u64 {
    bare::enter();
    bare::Stream::new().words(n * STRIDE / size_of::<u32>(), 0)
}

fn import(device: &Device, memory: u64, index: usize) -> Imported<u32> {
    // SAFETY: the word is inside `foreign_memory`, which is ready, stays allocated and has no other user.
    let word = unsafe { ForeignMemory::new(memory + (index * STRIDE) as u64, 1, Readiness::Now) };
    device.import_ready(word).unwrap()
}

/// The recorder finds an import by its address alone.
pub fn raw_slice_among_imports(device: &Device, n: usize) -> Batch {
    let (stream, memory) = (device.new_stream().unwrap(), foreign_memory(n));
    let imports: Vec<_> = (0..n).map(|index| import(device, memory, index)).collect();
    Box::new(move |steps| {
        timed(steps, |step| {
            let index = step as usize * 7919 % imports.len();
            let mut recorder = LaunchRecorder::new(&stream, "nothing");
            // SAFETY: nothing is queued, so nothing uses the memory.
            unsafe { recorder.read_raw("x", RawSlice::new(memory + (index * STRIDE) as u64, 4)) };
            // A strict recorder fails here unless it has found the import.
            recorder.preflight().unwrap().commit(|_| ()).unwrap();
        })
    })
}

/// An import, a launch on it, and its drop.
pub fn import_among_imports(device: &Device, n: usize) -> Batch {
    let (stream, memory) = (device.new_stream().unwrap(), foreign_memory(2 * n));
    let others: Vec<_> = (0..n)
        .map(|index| import(device, memory, 2 * index))
        .collect();
    let (reader, mut batches) = (bare::Stream::new(), 0);
    Box::new(move |steps| {
        let time = timed(steps, |step| {
            let mut word = import(
                stream.device(),
                memory,
                2 * (step as usize % others.len()) + 1,
            );
            tiny_1::launch(&stream, (word.try_mut().unwrap(),)).unwrap();
        });
        stream.synchronize().unwrap();
        batches += steps.div_ceil(n as u32);
        check(reader.read(memory + STRIDE as u64), batches);
        time
    })
}

fn uninit(stream: &Stream, len: usize) -> Buffer<u32> {
    // SAFETY: any bits are a `u32`.
    unsafe { stream.uninit(len) }.unwrap()
}

/// A length for each index. There are more of them than a pool's cache has places.
fn varied_len(index: usize) -> usize {
    128 * (1 + index % 400)
}

/// Allocates and drops buffers of changing sizes.
fn allocate_and_drop(stream: &Stream, steps: u32) -> Duration {
    timed(steps, |step| {
        drop(std::hint::black_box(uninit(
            stream,
            varied_len(step as usize),
        )))
    })
}

fn check_an_allocation(stream: &Stream) {
    let mut last = uninit(stream, varied_len(0));
    stream.fill(&mut last, 7).unwrap();
    check(stream.download(&last).unwrap()[0], 7);
}

pub fn allocate_among_live(device: &Device, n: usize) -> Batch {
    let stream = device.new_stream().unwrap();
    let live: Vec<_> = (0..n)
        .map(|index| uninit(&stream, varied_len(index % 16)))
        .collect();
    Box::new(move |steps| {
        let _alive = &live;
        let time = allocate_and_drop(&stream, steps);
        check_an_allocation(&stream);
        time
    })
}

/// Gives `measure` a stream, and `n` of its buffers that unfinished work on another stream reads.
fn with_buffers_in_use(
    device: &Device,
    n: usize,
    measure: impl Fn(&Stream, &mut Vec<Buffer<u32>>, u32) -> Duration + 'static,
) -> Batch {
    let (stream, user) = (device.new_stream().unwrap(), device.new_stream().unwrap());
    let (mut out, mut launches) = (user.zeros(1).unwrap(), 0);
    Box::new(move |steps| {
        let mut buffers: Vec<_> = (0..n)
            .map(|index| uninit(&stream, varied_len(index % 16)))
            .collect();
        let busy = Busy::new(&[&user], Duration::from_micros(5000 + 10 * n as u64));
        let listed = Pointees::new().read_all(buffers.iter().map(|buffer| &**buffer));
        launch_listing(&user, &mut out, listed);
        let time = measure(&stream, &mut buffers, steps);
        drop(busy);
        launches += 1;
        check(user.download(&out).unwrap(), [launches]);
        check_an_allocation(&stream);
        time
    })
}

pub fn allocate_among_pending(device: &Device, n: usize) -> Batch {
    with_buffers_in_use(device, n, |stream, buffers, steps| {
        buffers.clear();
        allocate_and_drop(stream, steps)
    })
}

/// With no cache, every drop takes the costlier way. The cache would take half of 500 buffers, and hardly any of 5,000.
pub fn drop_pending(device: &Device, n: usize) -> Batch {
    device.current_pool().unwrap().set_cache_limit(0);
    with_buffers_in_use(device, n, |_, buffers, _| timed(1, |_| buffers.clear()))
}

/// A pinned staging buffer is made, uploaded and dropped.
pub fn pinned_among_live(device: &Device, n: usize) -> Batch {
    let stream = device.new_stream().unwrap();
    let live: Vec<_> = (0..n)
        .map(|_| device.pinned_zeros::<u32>(16).unwrap())
        .collect();
    let mut out = stream.zeros(16).unwrap();
    Box::new(move |steps| {
        let _alive = &live;
        let time = timed(steps, |step| {
            let staging = stream.device().pinned_from(&[step; 16]).unwrap();
            stream.upload_pinned(&staging, &mut out).unwrap();
        });
        check(stream.download(&out).unwrap(), [steps - 1; 16]);
        time
    })
}
