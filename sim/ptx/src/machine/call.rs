//! Calls and returns. Arguments and results are copied between frames, which are in local memory.

use super::block::Common;
use super::printf::{self, Reader};
use super::warp::{Frame, Path, Warp};
use super::{Machine, Outcome, POISON, Stop};
use crate::lanes::{lanes, select};
use crate::program::{Addressing, Call, Callee, Op};
use crate::{FaultKind, Memory, Param};

const MAX_DEPTH: usize = 1024;
const MAX_STACK: usize = 512 << 10;

/// Copies values from their places in one frame to their places in another.
fn pass(local: &mut [u8], (from, sources): (Frame, &[Param]), (to, targets): (Frame, &[Param])) {
    for (source, target) in sources.iter().zip(targets) {
        let start = from.local + source.offset;
        local.copy_within(
            start..start + source.size.min(target.size),
            to.local + target.offset,
        );
    }
}

impl<M: Memory> Machine<'_, M> {
    pub(super) fn call(
        &mut self,
        call: &Call,
        path: &mut Path,
        warp: &mut Warp,
        block: &mut Common,
    ) -> Outcome<(), M> {
        let program = self.program;
        let lane = path.lanes.trailing_zeros() as usize;
        let function = match call.callee {
            Callee::Function(function) => function,
            Callee::Pointer => {
                let registers = warp.registers(program, path.frame);
                let pointers = registers.get(path.frame.step(program).sources[0]);
                let (address, others) = (
                    pointers[lane],
                    select(path.lanes, |other| pointers[other] != pointers[lane]),
                );
                if others != 0 {
                    // They will execute the call again.
                    self.instructions -= u64::from(others.count_ones());
                    warp.paths.push(path.split(others));
                }
                let found = program
                    .functions
                    .iter()
                    .position(|function| function.address == address);
                found.ok_or_else(|| {
                    Stop::invalid(format!("there is no function at {address:#x}"), lane)
                })?
            }
            Callee::Printf | Callee::AssertFail => {
                for lane in lanes(path.lanes) {
                    self.call_runtime(call, path.frame, lane, warp, block)?;
                }
                path.resume();
                return Ok(());
            }
        };
        let (caller, callee) = (
            &program.functions[path.frame.function],
            &program.functions[function],
        );
        if function == 0 || call.arguments.len() != callee.params.len() {
            return Err(Stop::invalid(
                "a call does not match the function called",
                lane,
            ));
        }
        let rows = path.frame.rows + caller.registers;
        let local = (path.frame.local + caller.frame_size).next_multiple_of(callee.frame_align);
        if path.callers.len() == MAX_DEPTH || local + callee.frame_size > MAX_STACK {
            return Err(Stop {
                kind: FaultKind::StackOverflow,
                lane,
            });
        }
        let frame = Frame {
            function,
            pc: 0,
            rows,
            local,
        };
        warp.rows
            .resize(warp.rows.len().max(rows + callee.registers), [0; 32]);
        for lane in lanes(path.lanes) {
            warp.local[lane].resize(local + callee.frame_size, POISON);
            pass(
                &mut warp.local[lane],
                (path.frame, &call.arguments),
                (frame, &callee.params),
            );
        }
        path.callers.push(std::mem::replace(&mut path.frame, frame));
        Ok(())
    }

    pub(super) fn return_to_caller(&self, path: &mut Path, warp: &mut Warp) {
        let Some(caller) = path.callers.pop() else {
            return;
        };
        let Op::Call(call) = &caller.step(self.program).op else {
            return;
        };
        let functions = &self.program.functions;
        for lane in lanes(path.lanes) {
            pass(
                &mut warp.local[lane],
                (path.frame, &functions[path.frame.function].results),
                (caller, &call.results),
            );
            warp.local[lane].truncate(caller.local + functions[caller.function].frame_size);
        }
        path.frame = caller;
        path.resume();
    }

    /// One lane's call of `vprintf` or `__assertfail`.
    fn call_runtime(
        &mut self,
        call: &Call,
        frame: Frame,
        lane: usize,
        warp: &mut Warp,
        block: &mut Common,
    ) -> Outcome<(), M> {
        let bytes =
            |place: &Param| frame.local + place.offset..frame.local + place.offset + place.size;
        let value = |place| {
            warp.local[lane][bytes(place)]
                .iter()
                .rfold(0, |value, &byte| value << 8 | u64::from(byte))
        };
        let arguments: Vec<u64> = call.arguments.iter().map(value).collect();
        let mut spaces = self.spaces(&mut block.shared, &mut warp.local);
        let mut reader = Reader(|address, into: &mut [u8]| {
            spaces.read(Addressing::Generic, address, lane, into)
        });
        if let [condition, file, line, function, _] = arguments[..] {
            let mut text = |address| {
                reader
                    .string(address, usize::MAX)
                    .map(|text| String::from_utf8_lossy(&text).into_owned())
            };
            let message = format!(
                "{}:{line}: {}: assertion `{}` failed",
                text(file)?,
                text(function)?,
                text(condition)?
            );
            return Err(Stop {
                kind: FaultKind::Assert(message),
                lane,
            });
        }
        let (text, count) = printf::format(&mut reader, arguments[0], arguments[1])?;
        self.memory.print(&text);
        for result in &call.results {
            warp.local[lane][bytes(result)].copy_from_slice(&count.to_le_bytes());
        }
        Ok(())
    }
}
