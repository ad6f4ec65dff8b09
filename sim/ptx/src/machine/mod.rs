//! Runs a [`Program`].
//!
//! A warp executes one step for many lanes at once. Where its lanes disagree about a branch it splits into paths,
//! and always runs the path that is furthest behind, so that paths catch up with each other and merge.
//!
//! Nothing is interleaved unless it has to be: a warp runs until it ends or waits, and a block until it ends. A loop
//! that goes on for long, or that shows signs of waiting for another thread, makes its path rest. The other paths and
//! warps then get a turn, and if whole blocks are waiting, more blocks are started beside them.

mod access;
mod addresses;
mod block;
mod call;
mod cluster;
mod matrix;
mod meet;
mod pipeline;
mod printf;
mod random;
mod spaces;
mod step;
mod tensor;
mod warp;

use std::cell::Cell;

use cluster::Cluster;
pub(crate) use cluster::MAX_BLOCKS;
use random::Random;

use crate::program::Program;
use crate::{Fault, FaultKind, Launch, Memory};

/// Clusters start in a random order within each group of this many. Kernels that wait for earlier blocks count on the
/// GPU starting them roughly in order.
const GROUP: u64 = 64;

/// The threads that may be alive at once, unless the launch is cooperative. It is about what a large GPU holds.
const RESIDENT_THREADS: usize = 1 << 18;

/// What fresh shared and local memory holds, so that a kernel which counts on zeros is noticed.
const POISON: u8 = 0xcd;

thread_local! {
    /// A finished cluster, kept for its allocations.
    static SPARE: Cell<Option<Box<Cluster>>> = const { Cell::new(None) };
}

/// What all the threads of a launch share.
struct Machine<'a, M> {
    program: &'a Program,
    launch: &'a Launch<'a>,
    memory: &'a mut M,
    grid_words: [u8; 8],
    /// The shared memory of the running cluster's other blocks, by rank.
    peers: Vec<Vec<u8>>,
    random: Random,
    instructions: u64,
    clock: u64,
    /// Whether a thread has shown signs of waiting since this was last cleared.
    polled: bool,
}

/// A fault, and the lane of the warp at hand that caused it.
struct Stop<E> {
    kind: FaultKind<E>,
    lane: usize,
}

impl<E> Stop<E> {
    /// The lane did something that PTX does not allow.
    fn invalid(why: impl Into<String>, lane: usize) -> Self {
        Self {
            kind: FaultKind::Invalid(why.into()),
            lane,
        }
    }
}

type Outcome<T, M> = Result<T, Stop<<M as Memory>::Error>>;

pub(crate) fn run<M: Memory>(
    program: &Program,
    launch: &Launch<'_>,
    memory: &mut M,
) -> Result<u64, Fault<M::Error>> {
    let random = Random::new(launch.seed);
    let mut machine = Machine {
        program,
        launch,
        memory,
        grid_words: [0; 8],
        peers: Vec::new(),
        random,
        instructions: 0,
        clock: 0,
        polled: false,
    };
    let threads = launch.block.iter().product::<u32>() as usize;
    let capacity = if launch.cooperative {
        usize::MAX
    } else {
        RESIDENT_THREADS / (threads.next_multiple_of(32) * launch.cluster_blocks())
    };
    let mut waiting = cluster_order(launch);
    let mut resident = Vec::new();
    // The slot is gone if the thread is ending.
    let mut spare = SPARE.try_with(Cell::take).ok().flatten();
    let mut wanted = 1;
    loop {
        for index in waiting.by_ref().take(wanted) {
            let mut cluster = spare.take().unwrap_or_default();
            cluster.start(program, launch, index);
            resident.push(cluster);
        }
        if resident.is_empty() {
            let _ = SPARE.try_with(|slot| slot.set(spare));
            return Ok(machine.instructions);
        }
        let mut all_wait = true;
        for position in (0..resident.len()).rev() {
            machine.polled = false;
            if machine.run_cluster(&mut resident[position])? {
                spare = Some(resident.swap_remove(position));
            } else {
                all_wait &= machine.polled;
            }
        }
        wanted = if all_wait {
            resident.len().max(1).min(capacity - resident.len())
        } else {
            0
        };
    }
}

fn cluster_order(launch: &Launch<'_>) -> impl Iterator<Item = [u32; 3]> {
    let grid: [u32; 3] =
        std::array::from_fn(|axis| launch.grid[axis] / launch.cluster_shape()[axis]);
    let count = grid
        .iter()
        .fold(1u64, |count, &extent| count.saturating_mul(extent.into()));
    let mut random = Random::new(!launch.seed);
    let mut group = [0; GROUP as usize];
    (0..count).map(move |position| {
        let first = position - position % GROUP;
        if position == first {
            random.permutation(&mut group[..(count - first).min(GROUP) as usize]);
        }
        coordinates(first + u64::from(group[(position % GROUP) as usize]), grid)
    })
}

/// The place of the `index`th element in a box, with x changing fastest.
fn coordinates(index: u64, extents: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = extents.map(u64::from);
    if index < x {
        return [index as u32, 0, 0];
    }
    [index % x, index / x % y, index / x / y].map(|coordinate| coordinate as u32)
}
