//! Graphs with `n` nodes.

use kernelbind::{Buffer, CaptureOptions, Device, Graph, Result, Slice, Slot, Stream};

use super::scattered;
use crate::bare;
use crate::kernels::{tiny_1, tiny_3};
use crate::measure::{Batch, Case, check, timed, timed_once};

fn sum(stream: &Stream, buffer: &Slice<u32>) -> usize {
    let elements = stream.download(buffer).unwrap();
    elements.into_iter().map(|element| element as usize).sum()
}

fn bind_element(x: &mut Buffer<u32>, slot: Slot<'_, tiny_1::Kernel>, at: usize) -> Result<()> {
    tiny_1::bind(slot, (&mut x.slice_mut(at..=at),))
}

/// The host's time to replay a graph over ten times `n` buffers, against the same over `n`.
pub fn buffers_case(device: &Device, n: usize) -> Case {
    bare::enter();
    Case {
        steps: 1,
        ours: replay_over_buffers(device, 10 * n),
        baseline: replay_over_buffers(device, n),
        peers: vec![
            ("full-edges", replaying(device, 10 * n, true, false)),
            ("full-edges-tenth", replaying(device, n, true, false)),
            ("by-hand", replay_by_hand(10 * n)),
            ("by-hand-tenth", replay_by_hand(n)),
        ],
    }
}

/// A replay that comes straight after another.
pub fn replay_over_buffers(device: &Device, n: usize) -> Batch {
    replaying(device, n, true, true)
}

/// A replay that comes after some other operation.
pub fn replay_after_a_download(device: &Device, n: usize) -> Batch {
    replaying(device, n, false, true)
}

/// Each node reads a buffer of its own, and adds it to one total.
fn replaying(device: &Device, n: usize, repeats: bool, early_start: bool) -> Batch {
    let stream = device.new_stream().unwrap();
    let weights: Vec<_> = (0..n).map(|_| stream.upload(&[1]).unwrap()).collect();
    let graph = stream.capture_with(
        CaptureOptions::new().early_start(early_start),
        (weights, stream.zeros(1).unwrap()),
        |(weights, total), stream| {
            weights
                .iter()
                .try_for_each(|weight| tiny_3::launch(stream, (weight, weight, total)))
        },
    );
    let (mut graph, mut replays) = (graph.unwrap(), 0);
    Box::new(move |steps| {
        if repeats {
            graph.launch(&stream).unwrap();
            stream.synchronize().unwrap();
            replays += 1;
        }
        let time = timed(steps, |_| graph.launch(&stream).unwrap());
        replays += steps as usize;
        check(sum(&stream, &graph.resources().1), 2 * n * replays);
        time
    })
}

fn replay_by_hand(n: usize) -> Batch {
    let (stream, function) = (bare::Stream::new(), bare::function(c"tiny_3"));
    let (weights, total) = (stream.words(n, 1), stream.word(0));
    let graph = bare::Graph::capture(stream, || {
        for weight in (weights..).step_by(size_of::<u32>()).take(n) {
            stream.launch(function, &mut [weight, weight, total]);
        }
    });
    let mut replays = 0;
    Box::new(move |steps| {
        graph.launch(stream);
        stream.synchronize();
        let time = timed(steps, |_| graph.launch(stream));
        replays += 1 + steps;
        check(stream.read(total), 2 * n as u32 * replays);
        time
    })
}

/// Times `make`, whose graph must add `expected` in all to a zeroed buffer of `len` elements.
fn making(
    device: &Device,
    len: usize,
    expected: usize,
    make: impl Fn(&Stream, Buffer<u32>) -> Graph<Buffer<u32>> + 'static,
) -> Batch {
    let stream = device.new_stream().unwrap();
    Box::new(move |_| {
        let x = stream.zeros(len).unwrap();
        let (time, mut graph) = timed_once(|| make(&stream, x));
        graph.launch(&stream).unwrap();
        check(sum(&stream, graph.resources()), expected);
        time
    })
}

pub fn capture_scattered_views(device: &Device, n: usize) -> Batch {
    let places = scattered(n);
    making(device, 2 * n, n, move |stream, x| {
        let graph = stream.capture(x, |x, stream| {
            places
                .iter()
                .try_for_each(|&at| tiny_1::launch(stream, (&mut x.slice_mut(at..=at),)))
        });
        graph.unwrap()
    })
}

/// The body makes `n` temporaries of many sizes, and drops each when the next has been written.
pub fn capture_temporaries(device: &Device, n: usize) -> Batch {
    making(device, 1, 1, move |stream, x| {
        let graph = stream.capture(x, |x, stream| {
            let mut previous = stream.upload(&[1])?;
            for index in 0..n {
                // SAFETY: any bits are a `u32`.
                let mut next = unsafe { stream.uninit(1 + index % 1000) }?;
                stream.copy(&previous.slice(..1), &mut next.slice_mut(..1))?;
                previous = next;
            }
            stream.copy(&previous.slice(..1), x)
        });
        graph.unwrap()
    })
}

/// `n` independent nodes, a node that joins them, and `n` more after that.
pub fn build_fan_join_fan(device: &Device, n: usize) -> Batch {
    making(device, n, 2 * n, move |stream, x| {
        let graph = stream.build_graph(x, |graph| {
            let mut fan = Vec::new();
            for at in 0..n {
                fan.push(
                    graph
                        .add_kernel(&[], |x, slot| bind_element(x, slot, at))?
                        .node(),
                );
            }
            let join = graph.add_empty(&fan)?;
            for at in 0..n {
                graph.add_kernel(&[join], |x, slot| bind_element(x, slot, at))?;
            }
            Ok(())
        });
        graph.unwrap()
    })
}

pub fn move_a_view(device: &Device, n: usize) -> Batch {
    moving(device, n, false)
}

/// On a GPU this includes `cuGraphLaunch`, which has a growth of its own.
pub fn move_a_view_and_launch(device: &Device, n: usize) -> Batch {
    moving(device, n, true)
}

/// Each node writes one element of a buffer. The last moves between two further elements.
fn moving(device: &Device, n: usize, launches: bool) -> Batch {
    let stream = device.new_stream().unwrap();
    let graph = stream.capture(stream.zeros(n + 2).unwrap(), |x, stream| {
        (0..n).try_for_each(|at| tiny_1::launch(stream, (&mut x.slice_mut(at..=at),)))
    });
    let mut graph = graph.unwrap();
    let node = graph.kernel_nodes::<tiny_1::Kernel>()[n - 1];
    let (mut moves, mut replays) = (0, 0);
    Box::new(move |steps| {
        let time = timed(steps, |_| {
            moves += 1;
            graph
                .update_kernel(node, |x, slot| bind_element(x, slot, n + moves % 2))
                .unwrap();
            if launches {
                graph.launch(&stream).unwrap();
                replays += 1;
            }
        });
        graph.launch(&stream).unwrap();
        replays += 1;
        check(sum(&stream, &graph.resources().slice(n..)), replays);
        time
    })
}
