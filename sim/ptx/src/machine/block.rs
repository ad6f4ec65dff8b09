//! A block: its warps' turns, and its barriers.

use super::access::Staging;
use super::tensor::Mbarriers;
use super::warp::{State, Warp};
use super::{Machine, POISON, Stop, coordinates};
use crate::lanes::{Mask, select};
use crate::program::{Barrier, Op, Program};
use crate::{Fault, FaultKind, Launch, Memory};

pub(super) const BARRIERS: usize = 16;

#[derive(Default)]
pub(super) struct Block {
    common: Common,
    /// Those past `warp_count` are left over from a larger block.
    warps: Vec<Warp>,
    warp_count: usize,
    barriers: [Arrivals; BARRIERS],
}

/// What a block's threads share.
#[derive(Default)]
pub(super) struct Common {
    pub index: [u32; 3],
    pub rank: usize,
    pub shared: Vec<u8>,
    pub staging: Staging,
    pub mbarriers: Mbarriers,
}

/// How a block's turn ended.
pub(super) enum Turn {
    Ended,
    Rested,
    /// Every thread waits, and only the cluster's barrier could change that.
    Stuck,
}

/// Those that have reached a barrier since it last opened.
#[derive(Clone, Copy, Default)]
struct Arrivals {
    /// A barrier counts a warp as 32 threads, however many are left in it.
    warps: u32,
    /// The threads to wait for, or zero for all.
    expected: u32,
    /// The warps that wait, one bit each.
    waiting: u32,
    yes: u32,
    no: u32,
    /// Whether one of them was past `griddepcontrol.wait`.
    past_grid_wait: bool,
}

impl Block {
    pub fn start(&mut self, program: &Program, launch: &Launch<'_>, index: [u32; 3], rank: usize) {
        let threads = launch.block.iter().product::<u32>() as usize;
        (self.common.index, self.common.rank) = (index, rank);
        self.common.shared.clear();
        self.common.shared.resize(
            program.dynamic_shared + launch.dynamic_shared_bytes as usize,
            POISON,
        );
        self.barriers = Default::default();
        self.common.mbarriers.clear();
        self.warp_count = threads.div_ceil(32);
        self.warps
            .resize_with(self.warp_count.max(self.warps.len()), Warp::default);
        for (index, warp) in self.warps[..self.warp_count].iter_mut().enumerate() {
            warp.start(
                program,
                index,
                Mask::MAX >> (32 - (threads - index * 32).min(32)),
            );
        }
    }

    pub fn swap_shared(&mut self, shared: &mut Vec<u8>) {
        std::mem::swap(&mut self.common.shared, shared);
    }

    pub fn warps(&mut self) -> &mut [Warp] {
        &mut self.warps[..self.warp_count]
    }

    /// The warps that have not ended, one bit each.
    fn live_warps(&self) -> u32 {
        self.warps[..self.warp_count]
            .iter()
            .rfold(0, |live, warp| live << 1 | u32::from(warp.alive != 0))
    }

    /// Counts a warp in if all its lanes are at one barrier, and says whether it did.
    fn arrive(&mut self, program: &Program, index: usize) -> bool {
        let warp = &mut self.warps[index];
        let Some(state @ State::Barrier(number)) = warp.paths.first().map(|path| path.state) else {
            return false;
        };
        if warp.arrived || warp.paths.iter().any(|path| path.state != state) {
            return false;
        }
        let arrivals = &mut self.barriers[number];
        arrivals.warps += 1;
        arrivals.past_grid_wait |= warp.past_grid_wait != 0;
        for position in 0..warp.paths.len() {
            let (frame, lanes) = (warp.paths[position].frame, warp.paths[position].lanes);
            let (step, registers) = (frame.step(program), warp.registers(program, frame));
            let votes = registers.get(step.sources[2]);
            let yes = select(lanes, |lane| votes[lane] & 1 != 0);
            arrivals.yes += yes.count_ones();
            arrivals.no += (lanes & !yes).count_ones();
            arrivals.expected =
                registers.get(step.sources[1])[lanes.trailing_zeros() as usize] as u32;
            if matches!(step.op, Op::Barrier(Barrier::Arrive)) {
                warp.paths[position].resume();
            } else {
                warp.arrived = true;
                arrivals.waiting |= 1 << index;
            }
        }
        true
    }

    /// Opens the barriers that have all their threads, or lack only some that have ended. Says whether any opened.
    fn open_barriers(&mut self, program: &Program) -> bool {
        let live = self.live_warps();
        let mut opened = false;
        for barrier in self
            .barriers
            .iter_mut()
            .filter(|barrier| barrier.warps != 0)
        {
            let is_full = barrier.expected != 0 && barrier.warps * 32 >= barrier.expected;
            let ended = self.warp_count as u32 - live.count_ones();
            let lacks_only_ended =
                barrier.waiting == live && (barrier.warps + ended) * 32 >= barrier.expected;
            if !is_full && !lacks_only_ended {
                continue;
            }
            opened = true;
            let arrivals = std::mem::take(barrier);
            for index in (0..self.warp_count).filter(|index| arrivals.waiting >> index & 1 != 0) {
                release(&mut self.warps[index], program, arrivals);
            }
        }
        opened
    }
}

fn release(warp: &mut Warp, program: &Program, arrivals: Arrivals) {
    warp.arrived = false;
    if arrivals.past_grid_wait {
        warp.past_grid_wait = Mask::MAX;
    }
    for position in 0..warp.paths.len() {
        let path = &mut warp.paths[position];
        let (frame, lanes) = (path.frame, path.lanes);
        if !matches!(path.state, State::Barrier(_)) {
            continue;
        }
        path.resume();
        let step = frame.step(program);
        let result = match step.op {
            Op::Barrier(Barrier::Count) => arrivals.yes.into(),
            Op::Barrier(Barrier::All) => (arrivals.no == 0).into(),
            Op::Barrier(Barrier::Any) => (arrivals.yes != 0).into(),
            _ => continue,
        };
        warp.registers(program, frame)
            .set(step.targets[0], lanes, |_| result);
    }
}

impl<M: Memory> Machine<'_, M> {
    pub(super) fn run_block(&mut self, block: &mut Block) -> Result<Turn, Fault<M::Error>> {
        let order = &mut [0; 32][..block.warp_count];
        loop {
            let (mut rested, mut moved) = (false, false);
            self.random.permutation(order);
            for index in order.iter().map(|&index| usize::from(index)) {
                match self.run_warp(&mut block.warps[index], &mut block.common) {
                    Ok(rests) => rested |= rests,
                    Err((stop, line)) => return Err(self.fault(block, index, stop, line)),
                }
                moved |= block.arrive(self.program, index);
                moved |= block.open_barriers(self.program);
            }
            if block.live_warps() == 0 {
                return Ok(Turn::Ended);
            } else if rested {
                return Ok(Turn::Rested);
            } else if !moved {
                return Ok(Turn::Stuck);
            }
        }
    }

    /// The fault of a block that is stuck for good.
    pub(super) fn deadlock(&self, block: &Block) -> Fault<M::Error> {
        let index = block.live_warps().trailing_zeros() as usize;
        let path = &block.warps[index].paths[0];
        let stop = Stop {
            kind: FaultKind::Deadlock,
            lane: path.lanes.trailing_zeros() as usize,
        };
        self.fault(block, index, stop, path.frame.step(self.program).line)
    }

    fn fault(
        &self,
        block: &Block,
        warp: usize,
        Stop { kind, lane }: Stop<M::Error>,
        line: u32,
    ) -> Fault<M::Error> {
        let thread = coordinates((warp * 32 + lane) as u64, self.launch.block);
        Fault {
            kind,
            block: block.common.index,
            thread,
            line,
        }
    }
}
