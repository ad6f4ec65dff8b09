//! Graphs of several shapes: the time to replay them, and to capture them.

use kernelbind::{Buffer, CaptureOptions, Device, Graph, Stream};

use crate::bare;
use crate::kernels::accumulate;
use crate::measure::{Batch, Case, check, timed, timed_once};

/// Launches of `accumulate`, as written for one stream.
#[derive(Clone)]
pub struct Program {
    /// The buffer that each reads, if any, and the one that it adds to.
    launches: Vec<(Option<usize>, usize)>,
    buffers: usize,
    len: usize,
}

/// Elements in a buffer: one block's worth, 1 MiB, just under what an H100's graphs count as heavy,
/// 6 MB, 16 MiB (a few fit in the L2 cache) and 128 MiB.
pub const SMALL: usize = 256;
pub const MEDIUM: usize = 1 << 18;
pub const NEARLY_HEAVY: usize = 650_000;
pub const HEAVY: usize = 1_500_000;
pub const CACHED: usize = 1 << 22;
pub const LARGE: usize = 1 << 25;

impl Program {
    /// Independent chains, one after the other.
    pub fn chains(count: usize, length: usize, len: usize) -> Self {
        let launches = (0..count * length).map(|index| (None, index / length));
        Self {
            launches: launches.collect(),
            buffers: count,
            len,
        }
    }

    /// Rounds of one launch that writes a buffer, and `width` chains that read it.
    pub fn forks(rounds: usize, width: usize, length: usize, len: usize) -> Self {
        let branches = (0..width * length).map(|index| (Some(0), 1 + index / length));
        let round: Vec<_> = [(None, 0)].into_iter().chain(branches).collect();
        Self {
            launches: round.repeat(rounds),
            buffers: 1 + width,
            len,
        }
    }

    fn steps(&self) -> u32 {
        // About two milliseconds of work.
        (2000 / (self.launches.len() * (2 + self.len / 500_000))).max(1) as u32
    }

    /// Wraps `replay`, which returns the first element of each buffer too, and checks those.
    fn checked(
        &self,
        mut replay: impl FnMut(u32) -> (std::time::Duration, Vec<u32>) + 'static,
    ) -> Batch {
        let (launches, mut model) = (self.launches.clone(), vec![0u32; self.buffers]);
        Box::new(move |steps| {
            let (time, found) = replay(steps);
            for &(from, to) in launches
                .iter()
                .cycle()
                .take(launches.len() * steps as usize)
            {
                model[to] = model[to]
                    .wrapping_add(1)
                    .wrapping_add(from.map_or(0, |from| model[from]));
            }
            check(&found, &model);
            time
        })
    }

    fn allocate(&self, stream: &Stream) -> Vec<Buffer<u32>> {
        (0..self.buffers)
            .map(|_| stream.zeros(self.len).unwrap())
            .collect()
    }

    fn capture(
        &self,
        stream: &Stream,
        buffers: Vec<Buffer<u32>>,
        options: CaptureOptions,
    ) -> Graph<Vec<Buffer<u32>>> {
        let graph = stream.capture_with(options, buffers, |buffers, stream| {
            self.launches.iter().try_for_each(|&(from, to)| {
                let (before, after) = buffers.split_at_mut(to);
                accumulate::launch(stream, (from.map(|from| &*before[from]), &mut after[0]))
            })
        });
        graph.unwrap()
    }

    fn ours(&self, device: &Device, options: CaptureOptions) -> Batch {
        let stream = device.new_stream().unwrap();
        let mut graph = self.capture(&stream, self.allocate(&stream), options);
        self.checked(move |steps| {
            let time = timed(steps, |step| {
                graph.launch(&stream).unwrap();
                if step + 1 == steps {
                    stream.synchronize().unwrap();
                }
            });
            let first = |buffer: &Buffer<u32>| stream.download(&buffer.slice(..1)).unwrap()[0];
            (time, graph.resources().iter().map(first).collect())
        })
    }

    /// With `forked`, each buffer's launches go on a stream of their own, which suits only chains.
    fn by_hand(&self, forked: bool) -> Batch {
        let (stream, function, event) = (
            bare::Stream::new(),
            bare::function(c"accumulate"),
            bare::event(),
        );
        let buffers: Vec<_> = (0..self.buffers)
            .map(|_| stream.words(self.len, 0))
            .collect();
        let branches: Vec<_> = buffers
            .iter()
            .filter(|_| forked)
            .map(|_| bare::Stream::new())
            .collect();
        let graph = bare::Graph::capture(stream, || {
            stream.record(event);
            branches.iter().for_each(|branch| branch.wait(event));
            for &(from, to) in &self.launches {
                let mut words = [
                    self.len as u64,
                    from.map_or(0, |from| buffers[from]),
                    buffers[to],
                ];
                branches.get(to).unwrap_or(&stream).launch_wide(
                    function,
                    self.len as u32,
                    &mut words,
                );
            }
            for branch in &branches {
                branch.record(event);
                stream.wait(event);
            }
        });
        self.checked(move |steps| {
            let time = timed(steps, |step| {
                graph.launch(stream);
                if step + 1 == steps {
                    stream.synchronize();
                }
            });
            (
                time,
                buffers.iter().map(|&buffer| stream.read(buffer)).collect(),
            )
        })
    }
}

/// Chains of small launches, against the same code captured by hand.
pub fn against_hand(device: &Device, count: usize, length: usize) -> Case {
    bare::enter();
    let program = Program::chains(count, length, SMALL);
    Case {
        steps: program.steps(),
        ours: program.ours(device, CaptureOptions::new()),
        baseline: program.by_hand(false),
        peers: Vec::from_iter((count > 1).then(|| ("edges-by-hand", program.by_hand(true)))),
    }
}

/// Edges from data, against program order. Kernels start early in both.
pub fn against_order(device: &Device, program: Program) -> Case {
    let late = CaptureOptions::new().early_start(false);
    Case {
        steps: program.steps(),
        ours: program.ours(device, CaptureOptions::new()),
        baseline: program.ours(device, CaptureOptions::new().program_order(true)),
        peers: vec![
            ("no-early-start", program.ours(device, late.clone())),
            (
                "in-order-no-early-start",
                program.ours(device, late.program_order(true)),
            ),
        ],
    }
}

/// Capturing and instantiating that many nodes, against the driver's capture of the same graph.
pub fn capturing(device: &Device, nodes: usize) -> Case {
    let ours = |early_start| -> Batch {
        let stream = device.new_stream().unwrap();
        let program = Program::forks(nodes / 25, 4, 6, SMALL);
        Box::new(move |_| {
            let buffers = program.allocate(&stream);
            let options = CaptureOptions::new().early_start(early_start);
            let (time, graph) = timed_once(|| program.capture(&stream, buffers, options));
            assert_eq!(graph.node_count(), nodes);
            time
        })
    };
    bare::enter();
    Case {
        steps: 1,
        // With programmatic edges it would not be the same graph.
        ours: ours(false),
        baseline: capturing_by_hand(nodes),
        peers: vec![("early-start", ours(true))],
    }
}

/// The same nodes and edges, through the driver's capture.
fn capturing_by_hand(nodes: usize) -> Batch {
    let [stream, branches @ ..] = [(); 5].map(|()| bare::Stream::new());
    let (function, event) = (bare::function(c"accumulate"), bare::event());
    let [root, outs @ ..] = [(); 5].map(|()| stream.words(SMALL, 0));
    let add = move |on: bare::Stream, from, to| {
        on.launch_wide(function, SMALL as u32, &mut [SMALL as u64, from, to])
    };
    let round = move || {
        add(stream, 0, root);
        stream.record(event);
        branches.iter().for_each(|branch| branch.wait(event));
        for (branch, out) in branches.into_iter().zip(outs) {
            (0..6).for_each(|_| add(branch, root, out));
            branch.record(event);
            stream.wait(event);
        }
    };
    Box::new(move |_| {
        let (time, graph) =
            timed_once(|| bare::Graph::capture(stream, || (0..nodes / 25).for_each(|_| round())));
        check(graph.destroy(), nodes);
        time
    })
}
