//! The inner loop: one path, step after step.

use super::block::{BARRIERS, Common};
use super::warp::{Frame, Path, State, Warp};
use super::{Machine, Outcome, Stop, coordinates};
use crate::lanes::{Mask, select};
use crate::program::{Op, Special, Step, Window};
use crate::{FaultKind, Memory};

/// How far the clocks move each time a warp reads them: 100 µs, at one cycle a nanosecond.
const TICK: u64 = 100_000;

impl<M: Memory> Machine<'_, M> {
    /// Runs a warp until it ends or waits, or until a path rests, which gives true. A fault comes with its line.
    pub(super) fn run_warp(
        &mut self,
        warp: &mut Warp,
        block: &mut Common,
    ) -> Result<bool, (Stop<M::Error>, u32)> {
        while let Some((mut path, catches_up)) = warp.next_path() {
            let rests = self
                .run_path(&mut path, catches_up, warp, block)
                .map_err(|stop| (stop, path.frame.step(self.program).line))?;
            if path.lanes != 0 {
                warp.paths.push(path);
            }
            warp.hold_meetings(self.program);
            if rests {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Runs a path until the warp has to choose again, and says whether that is because lanes rest.
    fn run_path(
        &mut self,
        path: &mut Path,
        catches_up: usize,
        warp: &mut Warp,
        block: &mut Common,
    ) -> Outcome<bool, M> {
        let program = self.program;
        let code = &program.functions[path.frame.function].code;
        let threads = u64::from(path.lanes.count_ones());
        while path.frame.pc < catches_up {
            let frame = path.frame;
            let step = &code[frame.pc];
            self.instructions += threads * u64::from(step.counts);
            let mut registers = frame.registers(program, &mut warp.rows);
            let active = match step.guard {
                None => path.lanes,
                Some((predicate, wanted)) => {
                    let row = &registers.rows[predicate];
                    select(path.lanes, |lane| (row[lane] & 1 != 0) == wanted)
                }
            };
            if program.has_grid_wait {
                let may_move = matches!(&step.op, Op::Load(access) if access.is_non_coherent);
                self.memory
                    .set_before_grid_wait(may_move || active & !warp.past_grid_wait != 0);
            }
            match &step.op {
                _ if active == 0 => {}
                Op::Compute(compute) => {
                    compute(&mut registers, step.targets[0], &step.sources, active)
                }
                Op::Special(special) => self.special(*special, step, frame, active, warp, block),
                Op::Load(access) => self.load(access, step, frame, active, warp, block)?,
                Op::Store(access) => self.store(access, step, frame, active, warp, block)?,
                Op::Atomic(..) => self.atomic(step, frame, active, warp, block)?,
                Op::StartCopies(copy) => {
                    self.start_copies(copy, step, frame, active, warp, block)?
                }
                Op::CommitCopies => warp.pipeline.commit(active),
                &Op::LandCopies(spared) => self.land_copies(spared, active, warp, block)?,
                &Op::Tensor(op) => self.tensor(op, step, frame, active, warp, block)?,
                Op::Matrix(op) => self.matrix(op, step, frame, active, warp, block)?,
                Op::ClusterArrive => warp.at_cluster |= active,
                Op::GridWait => warp.past_grid_wait |= active,
                Op::Poll => self.poll(warp),
                Op::Nothing => {}
                &Op::Branch(target) => {
                    let rests = target <= frame.pc && warp.tires();
                    let diverges = leave_behind(path, active, warp);
                    path.frame.pc = target;
                    if rests {
                        path.state = State::Resting;
                    }
                    if rests || diverges {
                        return Ok(rests);
                    }
                    continue;
                }
                op => {
                    leave_behind(path, active, warp);
                    self.suspend(op, path, warp, block)?;
                    return Ok(false);
                }
            }
            path.frame.pc += 1;
        }
        Ok(false)
    }

    /// Executes a step after which the path waits, ends or is in another function.
    fn suspend(
        &mut self,
        op: &Op,
        path: &mut Path,
        warp: &mut Warp,
        block: &mut Common,
    ) -> Outcome<(), M> {
        let lane = path.lanes.trailing_zeros() as usize;
        match op {
            Op::Call(call) => self.call(call, path, warp, block)?,
            Op::Return if !path.callers.is_empty() => self.return_to_caller(path, warp),
            Op::Return | Op::Exit => warp.alive &= !std::mem::take(&mut path.lanes),
            Op::Meet(meeting) => path.state = State::Meeting(*meeting),
            Op::ClusterWait => path.state = State::Cluster,
            Op::Barrier(_) => {
                let source = path.frame.step(self.program).sources[0];
                let number =
                    warp.registers(self.program, path.frame).get(source)[lane] as u32 as usize;
                if number >= BARRIERS {
                    return Err(Stop::invalid(format!("there is no barrier {number}"), lane));
                }
                path.state = State::Barrier(number);
            }
            _ => {
                return Err(Stop {
                    kind: FaultKind::Trap,
                    lane,
                });
            }
        }
        Ok(())
    }

    /// Notes a sign that the warp is waiting for another thread.
    pub(super) fn poll(&mut self, warp: &mut Warp) {
        self.polled = true;
        warp.note_poll();
    }

    fn special(
        &mut self,
        special: Special,
        step: &Step,
        frame: Frame,
        active: Mask,
        warp: &mut Warp,
        block: &Common,
    ) {
        let launch = self.launch;
        let (target, first_thread) = (step.targets[0], warp.index as u64 * 32);
        let mut registers = warp.registers(self.program, frame);
        let value = match special {
            Special::Lane => return registers.set(target, active, |lane| lane as u64),
            Special::Thread(axis) => {
                let thread =
                    |lane| coordinates(first_thread + lane as u64, launch.block)[axis].into();
                return registers.set(target, active, thread);
            }
            Special::BlockSize(axis) => launch.block[axis].into(),
            Special::Block(axis) => block.index[axis].into(),
            Special::GridSize(axis) => launch.grid[axis].into(),
            Special::ClusterSize(axis) => launch.cluster_shape()[axis].into(),
            Special::ClusterBlocks => launch.cluster_blocks() as u64,
            Special::Rank => block.rank as u64,
            Special::HasClusters => launch.cluster.is_some().into(),
            Special::Warp => first_thread / 32,
            Special::ActiveMask => active.into(),
            Special::DynamicShared => launch.dynamic_shared_bytes.into(),
            Special::Clock => {
                self.clock += TICK;
                self.clock
            }
            Special::GridWords if launch.cooperative => Window::Grid.base(),
            Special::GridWords => 0,
            Special::Frame => frame.local as u64,
            Special::Variable(index) => launch.variables[index],
        };
        registers.set(target, active, |_| value);
    }
}

/// Sends the lanes that a guard excludes on to the next step, and says whether there were any.
fn leave_behind(path: &mut Path, active: Mask, warp: &mut Warp) -> bool {
    let excluded = path.lanes & !active;
    if excluded != 0 {
        let mut rest = path.split(excluded);
        rest.resume();
        warp.paths.push(rest);
    }
    excluded != 0
}
