//! Runs the tensor cores' instructions, and checks what PTX demands of their lanes and addresses.

use super::addresses::Addresses;
use super::block::Common;
use super::warp::{Frame, Warp};
use super::{Machine, Outcome, Stop};
use crate::Memory;
use crate::lanes::{Mask, Registers, Row};
use crate::matrix::{MatrixOp, RowStarts, Transfer};
use crate::program::{Step, Window};

/// The GPU moves the rows of a matrix in pieces of this many bytes, to which they must be aligned.
const ROW_ALIGNMENT: usize = 16;

impl<M: Memory> Machine<'_, M> {
    pub(super) fn matrix(
        &mut self,
        op: &MatrixOp,
        step: &Step,
        frame: Frame,
        active: Mask,
        warp: &mut Warp,
        block: &mut Common,
    ) -> Outcome<(), M> {
        if active != Mask::MAX {
            let why = format!(
                "all 32 lanes of a warp must execute a tensor-core instruction together, but only lanes {active:#010x} do"
            );
            return Err(Stop::invalid(why, active.trailing_zeros() as usize));
        }
        let mut registers = frame.registers(self.program, &mut warp.rows);
        let mut spaces = self.spaces(&mut block.shared, &mut warp.local);
        match op {
            MatrixOp::Multiply(product) => {
                product.run(&mut registers, &step.sources, &step.targets)
            }
            MatrixOp::Rearrange(from, to) => {
                let matrix = from.gather(&registers, &step.sources);
                to.scatter(&matrix, &mut registers, &step.targets);
            }
            MatrixOp::Load(transfer) => {
                let starts = row_starts(transfer, step, &registers)?;
                let mut bytes = vec![0; transfer.rows * transfer.row_bytes];
                for (number, row) in bytes.chunks_mut(transfer.row_bytes).enumerate() {
                    spaces.read(transfer.access.addressing, starts[number], number, row)?;
                }
                let elements = bytes.chunks(transfer.fragment.element_bytes());
                let matrix: Vec<u32> = elements
                    .map(|bytes| {
                        bytes
                            .iter()
                            .rfold(0, |value, &byte| value << 8 | u32::from(byte))
                    })
                    .collect();
                transfer
                    .fragment
                    .scatter(&matrix, &mut registers, &step.targets);
            }
            MatrixOp::Store(transfer) => {
                let starts = row_starts(transfer, step, &registers)?;
                let mut bytes = Vec::with_capacity(transfer.rows * transfer.row_bytes);
                for element in transfer.fragment.gather(&registers, &step.sources[2..]) {
                    bytes.extend(&element.to_le_bytes()[..transfer.fragment.element_bytes()]);
                }
                for (number, row) in bytes.chunks(transfer.row_bytes).enumerate() {
                    spaces.write(transfer.access.addressing, starts[number], number, row)?;
                }
            }
        }
        Ok(())
    }
}

/// The generic address of each row. A fault in a row is put down to the lane with that row's number.
fn row_starts<E>(
    transfer: &Transfer,
    step: &Step,
    registers: &Registers<'_>,
) -> Result<Row, Stop<E>> {
    let [bases, strides] = [0, 1].map(|index| registers.get(step.sources[index]));
    let rows = Mask::MAX >> (32 - transfer.rows);
    let alignment = ROW_ALIGNMENT.min(transfer.row_bytes);
    let locate = |bases: &Row, lanes| Addresses::new(&transfer.access, bases, alignment, lanes);
    let addresses = match transfer.row_starts {
        RowStarts::OneForEachLane => {
            let addresses = locate(bases, rows);
            let is_elsewhere = |&address: &u64| Window::containing(address) != Some(Window::Shared);
            if let Some(lane) = addresses.of_lane[..transfer.rows]
                .iter()
                .position(is_elsewhere)
            {
                return Err(Stop::invalid(
                    "`ldmatrix` and `stmatrix` work only on shared memory",
                    lane,
                ));
            }
            addresses
        }
        RowStarts::Strided => {
            let firsts = locate(bases, Mask::MAX).of_lane;
            let given = |lane: usize| (firsts[lane], strides[lane] as u32);
            if let Some(lane) = (1..32).find(|&lane| given(lane) != given(0)) {
                let why = "all lanes of a warp must give `wmma` the same address and stride";
                return Err(Stop::invalid(why, lane));
            }
            if Window::containing(firsts[0]).is_some_and(|window| window != Window::Shared) {
                return Err(Stop::invalid(
                    "`wmma` works only on global and shared memory",
                    0,
                ));
            }
            let pitch = u64::from(strides[0] as u32) * transfer.fragment.element_bytes() as u64;
            locate(
                &std::array::from_fn(|row| bases[0].wrapping_add(row as u64 * pitch)),
                rows,
            )
        }
    };
    addresses.check_alignment()?;
    Ok(addresses.of_lane)
}
