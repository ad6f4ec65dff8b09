//! Asynchronous copies. Each reads its source at once and lands as late as it may: when its thread waits for it.

use super::addresses::Addresses;
use super::block::Common;
use super::warp::{Frame, Warp};
use super::{Machine, Outcome, Stop};
use crate::Memory;
use crate::lanes::{Mask, lanes, select};
use crate::program::{Addressing, AsyncCopy, Step, Window};

const SHARED: Addressing = Addressing::Within(Window::Shared);

/// A warp's copies that have not landed.
#[derive(Default)]
pub(super) struct Pipeline {
    /// How many groups each lane has committed.
    committed: [u64; 32],
    pending: Vec<Pending>,
}

struct Pending {
    lane: usize,
    group: u64,
    to: u64,
    size: usize,
    bytes: [u8; 16],
}

impl Pipeline {
    /// Groups are only counted relative to each other, so their numbers can carry on.
    pub fn clear(&mut self) {
        self.pending.clear();
    }

    pub fn commit(&mut self, active: Mask) {
        lanes(active).for_each(|lane| self.committed[lane] += 1);
    }
}

impl<M: Memory> Machine<'_, M> {
    pub(super) fn start_copies(
        &mut self,
        copy: &AsyncCopy,
        step: &Step,
        frame: Frame,
        active: Mask,
        warp: &mut Warp,
        block: &mut Common,
    ) -> Outcome<(), M> {
        let size = copy.size;
        let registers = frame.registers(self.program, &mut warp.rows);
        let [to, from, lengths] = [0, 1, 2].map(|index| registers.get(step.sources[index]));
        let to = Addresses::new(&copy.to, to, size, active);
        to.check_alignment()?;
        let reading = select(active, |lane| lengths[lane] as u32 != 0);
        let from = Addresses::new(&copy.from, from, size, reading);
        from.check_alignment()?;
        let mut spaces = self.spaces(&mut block.shared, &mut warp.local);
        for lane in lanes(active) {
            let (to, length, mut bytes) =
                (to.of_lane[lane], lengths[lane] as u32 as usize, [0; 16]);
            if length > size {
                let why = format!("a {size}-byte `cp.async` cannot read {length} bytes");
                return Err(Stop::invalid(why, lane));
            }
            // A bad target is reported here, not at the wait.
            spaces.read(SHARED, to, lane, &mut [0; 16][..size])?;
            if length > 0 {
                spaces.read(
                    Addressing::Global,
                    from.of_lane[lane],
                    lane,
                    &mut bytes[..length],
                )?;
            }
            let group = warp.pipeline.committed[lane];
            warp.pipeline.pending.push(Pending {
                lane,
                group,
                to,
                size,
                bytes,
            });
        }
        Ok(())
    }

    /// Lands every committed group of the `active` lanes but their `spared` latest.
    pub(super) fn land_copies(
        &mut self,
        spared: u32,
        active: Mask,
        warp: &mut Warp,
        block: &mut Common,
    ) -> Outcome<(), M> {
        let Pipeline { committed, pending } = &mut warp.pipeline;
        let is_due = |copy: &mut Pending| {
            active >> copy.lane & 1 != 0 && copy.group + u64::from(spared) < committed[copy.lane]
        };
        let mut spaces = self.spaces(&mut block.shared, &mut warp.local);
        pending
            .extract_if(.., is_due)
            .try_for_each(|copy| spaces.write(SHARED, copy.to, copy.lane, &copy.bytes[..copy.size]))
    }
}
