//! Copies through tensor maps, and the `mbarrier` objects that they report to.
//!
//! A load reads global memory at once, and lands as late as it may: when a thread waits on its
//! barrier. So a kernel that forgets to wait reads stale bytes. A store is done at once.

use std::collections::BTreeMap;

use super::block::Common;
use super::spaces::Spaces;
use super::warp::{Frame, Warp};
use super::{Machine, Outcome, Stop};
use crate::lanes::{Mask, lanes};
use crate::program::{Addressing, Step, TensorOp, Window};
use crate::{FaultKind, Memory, Space, TensorMap};

const SHARED: Addressing = Addressing::Within(Window::Shared);

/// A block's `mbarrier` objects, by their shared addresses.
pub(super) type Mbarriers = BTreeMap<u64, Mbarrier>;

#[derive(Default)]
pub(super) struct Mbarrier {
    /// The arrivals that each phase needs.
    count: u64,
    arrived: u64,
    /// The bytes that were announced and have not landed.
    expected: i64,
    phase: u64,
    /// The shared address and the bytes of each element that has yet to land.
    in_flight: Vec<(u64, Vec<u8>)>,
}

impl Mbarrier {
    fn advance_if_complete(&mut self) {
        if self.arrived == self.count && self.expected == 0 {
            self.arrived = 0;
            self.phase += 1;
        }
    }
}

impl<M: Memory> Machine<'_, M> {
    pub(super) fn tensor(
        &mut self,
        op: TensorOp,
        step: &Step,
        frame: Frame,
        active: Mask,
        warp: &mut Warp,
        block: &mut Common,
    ) -> Outcome<(), M> {
        let mut registers = frame.registers(self.program, &mut warp.rows);
        let mut spaces = self.spaces(&mut block.shared, &mut warp.local);
        let mut done = [0; 32];
        for lane in lanes(active) {
            let sources: Vec<u64> = step
                .sources
                .iter()
                .map(|&source| registers.get(source)[lane])
                .collect();
            done[lane] = execute(op, &sources, lane, &mut spaces, &mut block.mbarriers)?.into();
        }
        if op == TensorOp::Wait {
            registers.set(step.targets[0], active, |lane| done[lane]);
            self.poll(warp);
        }
        Ok(())
    }
}

/// One thread's instruction. For a wait, it says whether the phase is over.
fn execute<M: Memory>(
    op: TensorOp,
    sources: &[u64],
    lane: usize,
    spaces: &mut Spaces<'_, M>,
    mbarriers: &mut Mbarriers,
) -> Outcome<bool, M> {
    let (at, value) = (in_shared(sources[0]), u64::from(sources[1] as u32));
    if op == TensorOp::Store {
        let mut tile = Tile::new(sources, lane, spaces)?;
        let mut bytes = vec![0; tile.map.element_bytes()];
        // As seen on an H200, a store runs on past a row's end to the next multiple of 16 bytes.
        let row = &mut tile.map.dimensions[0];
        row.size = row.size.next_multiple_of(16 / row.stride);
        for (shared, global) in tile.map.elements(&tile.corner, tile.shared) {
            spaces.read(SHARED, shared, lane, &mut bytes)?;
            if let Some(global) = global {
                spaces.write(Addressing::Global, global, lane, &bytes)?;
            }
        }
        return Ok(false);
    }
    if op == TensorOp::Init {
        check_alignment::<M>(Space::Shared, at % Window::SIZE, 8, lane)?;
        spaces.write(SHARED, at, lane, &[0; 8])?;
        mbarriers.insert(
            at,
            Mbarrier {
                count: value,
                ..Mbarrier::default()
            },
        );
        return Ok(false);
    }

    let Some(barrier) = mbarriers.get_mut(&at) else {
        return Err(Stop::invalid(
            "no `mbarrier.init` of this block has that address",
            lane,
        ));
    };
    match op {
        TensorOp::Load => {
            let tile = Tile::new(sources, lane, spaces)?;
            for (shared, global) in tile.map.elements(&tile.corner, tile.shared) {
                let mut bytes = vec![0; tile.map.element_bytes()];
                // A bad target is reported here, not at the wait.
                spaces.read(SHARED, shared, lane, &mut bytes)?;
                match global {
                    Some(global) => spaces.read(Addressing::Global, global, lane, &mut bytes)?,
                    None => bytes.fill(0),
                }
                barrier.in_flight.push((shared, bytes));
            }
        }
        TensorOp::Wait => {
            for (shared, bytes) in barrier.in_flight.drain(..) {
                spaces.write(SHARED, shared, lane, &bytes)?;
                barrier.expected -= bytes.len() as i64;
            }
        }
        _ => {
            barrier.expected += value as i64;
            barrier.arrived += u64::from(op == TensorOp::Arrive);
        }
    }
    barrier.advance_if_complete();
    Ok(barrier.phase % 2 != value % 2)
}

/// The operands of one copy.
struct Tile {
    map: TensorMap,
    corner: Vec<i32>,
    shared: u64,
}

impl Tile {
    fn new<M: Memory>(
        sources: &[u64],
        lane: usize,
        spaces: &mut Spaces<'_, M>,
    ) -> Outcome<Self, M> {
        let (shared, address, corner) = (in_shared(sources[1]), sources[2], &sources[3..]);
        check_alignment::<M>(Space::Shared, shared % Window::SIZE, 128, lane)?;
        if matches!(
            Window::containing(address),
            Some(Window::Local | Window::Shared)
        ) {
            return Err(Stop::invalid(
                "a tensor map must be a `__grid_constant__` parameter, or in constant or global memory",
                lane,
            ));
        }
        let mut bytes = [0; 128];
        spaces.read(Addressing::Generic, address, lane, &mut bytes)?;
        let Some(map) = TensorMap::decode(&bytes) else {
            return Err(Stop::invalid("these bytes are not a tensor map", lane));
        };
        if map.dimensions.len() != corner.len() {
            let why = format!(
                "a copy in {} dimensions uses a tensor map with {}",
                corner.len(),
                map.dimensions.len()
            );
            return Err(Stop::invalid(why, lane));
        }
        let row = usize::from(map.dimensions[0].tile) * map.element_bytes();
        if map.swizzle != 0 && row != usize::from(map.swizzle) {
            return Err(Stop::invalid(
                "a tile whose rows are shorter than its swizzle is not interpreted",
                lane,
            ));
        }
        let corner: Vec<i32> = corner.iter().map(|&at| at as i32).collect();
        if i64::from(corner[0]) * map.element_bytes() as i64 % 16 != 0 {
            return Err(Stop::invalid(
                "a tile must start at a multiple of 16 bytes in its first dimension",
                lane,
            ));
        }
        Ok(Self {
            map,
            corner,
            shared,
        })
    }
}

/// The generic address of a shared one.
fn in_shared(address: u64) -> u64 {
    Window::Shared.base() + address % Window::SIZE
}

fn check_alignment<M: Memory>(
    space: Space,
    address: u64,
    size: u32,
    lane: usize,
) -> Outcome<(), M> {
    if address.is_multiple_of(size.into()) {
        return Ok(());
    }
    Err(Stop {
        kind: FaultKind::Misaligned {
            space,
            address,
            size,
        },
        lane,
    })
}
