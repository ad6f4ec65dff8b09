//! A warp's state, and the choice of which of its paths runs next.

use std::cmp::Ordering;

use super::POISON;
use super::pipeline::Pipeline;
use crate::lanes::{Mask, Registers, Row, lanes};
use crate::program::{Meeting, Program, Step};

/// What a warp may spend before the path at hand has to rest. Each turn of a loop costs one.
const PATIENCE: u32 = 4096;

/// What a sign of waiting for another thread costs.
const POLL_COST: u32 = 256;

/// One call of a function.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Frame {
    pub function: usize,
    pub pc: usize,
    /// Its first register.
    pub rows: usize,
    /// Its first byte of local memory.
    pub local: usize,
}

impl Frame {
    pub fn step(self, program: &Program) -> &Step {
        &program.functions[self.function].code[self.pc]
    }

    #[inline]
    pub fn registers<'a>(self, program: &'a Program, rows: &'a mut [Row]) -> Registers<'a> {
        Registers {
            rows: &mut rows[self.rows..],
            constants: &program.functions[self.function].constants,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Ready,
    /// Could run, but lets the ready paths go first.
    Resting,
    Meeting(Meeting),
    /// At the barrier of this number.
    Barrier(usize),
    /// At the cluster's barrier.
    Cluster,
}

/// Lanes that are at the same step, by way of the same calls.
pub(super) struct Path {
    pub lanes: Mask,
    pub frame: Frame,
    pub callers: Vec<Frame>,
    pub state: State,
}

impl Path {
    /// Takes some lanes out into a path of their own.
    pub fn split(&mut self, lanes: Mask) -> Self {
        self.lanes &= !lanes;
        Self {
            lanes,
            callers: self.callers.clone(),
            ..*self
        }
    }

    /// Goes on to the step after the one that it waited at.
    pub fn resume(&mut self) {
        self.frame.pc += 1;
        self.state = State::Ready;
    }

    fn progress(&self, other: &Self) -> Ordering {
        self.callers
            .iter()
            .chain([&self.frame])
            .cmp(other.callers.iter().chain([&other.frame]))
    }
}

#[derive(Default)]
pub(super) struct Warp {
    pub index: usize,
    pub alive: Mask,
    /// Lanes in different functions use the same rows, which is harmless as each keeps to its own column.
    pub rows: Vec<Row>,
    pub local: [Vec<u8>; 32],
    /// Every path but the one that is running.
    pub paths: Vec<Path>,
    /// Whether its arrival at a barrier has been counted.
    pub arrived: bool,
    /// The lanes that have arrived at the cluster's barrier since it last opened.
    pub at_cluster: Mask,
    /// The lanes for which it has opened, and that have yet to wait for it.
    pub past_cluster: Mask,
    /// The lanes that have run `griddepcontrol.wait`, or have since met one that has at a barrier.
    pub past_grid_wait: Mask,
    pub pipeline: Pipeline,
    spent: u32,
}

impl Warp {
    pub fn start(&mut self, program: &Program, index: usize, alive: Mask) {
        let kernel = &program.functions[0];
        (self.index, self.alive, self.arrived, self.spent) = (index, alive, false, 0);
        (self.at_cluster, self.past_cluster) = (0, 0);
        self.past_grid_wait = 0;
        self.pipeline.clear();
        self.rows.clear();
        self.rows.resize(kernel.registers, [0; 32]);
        for lane in lanes(alive) {
            self.local[lane].clear();
            self.local[lane].resize(kernel.frame_size, POISON);
        }
        self.paths.clear();
        self.paths.push(Path {
            lanes: alive,
            frame: Frame::default(),
            callers: Vec::new(),
            state: State::Ready,
        });
    }

    #[inline]
    pub fn registers<'a>(&'a mut self, program: &'a Program, frame: Frame) -> Registers<'a> {
        frame.registers(program, &mut self.rows)
    }

    /// Takes out the ready path that is furthest behind, merged with any at the same place. Also gives the step at
    /// which it would catch up with another.
    pub fn next_path(&mut self) -> Option<(Path, usize)> {
        if self.paths.iter().all(|path| path.state != State::Ready) {
            for path in self
                .paths
                .iter_mut()
                .filter(|path| path.state == State::Resting)
            {
                path.state = State::Ready;
            }
        }
        let ready = self
            .paths
            .iter()
            .enumerate()
            .filter(|(_, path)| path.state == State::Ready);
        let (position, _) = ready.min_by(|(_, a), (_, b)| a.progress(b))?;
        let mut path = self.paths.swap_remove(position);
        let mut catches_up = usize::MAX;
        self.paths.retain(|other| {
            let depth = path.callers.len();
            let runnable = matches!(other.state, State::Ready | State::Resting);
            if !runnable || !other.callers.starts_with(&path.callers) {
                return true;
            }
            if other.callers.len() == depth && other.frame == path.frame {
                path.lanes |= other.lanes;
                return false;
            }
            let pc = other.callers.get(depth).unwrap_or(&other.frame).pc;
            if pc > path.frame.pc {
                catches_up = catches_up.min(pc);
            }
            true
        });
        Some((path, catches_up))
    }

    pub fn note_poll(&mut self) {
        self.spent = self.spent.saturating_add(POLL_COST);
    }

    /// Pays for one turn of a loop, and says whether it is time to rest.
    pub fn tires(&mut self) -> bool {
        self.spent = if self.spent < PATIENCE {
            self.spent + 1
        } else {
            0
        };
        self.spent == 0
    }
}
