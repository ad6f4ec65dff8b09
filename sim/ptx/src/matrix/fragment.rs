//! Which lane and register hold each element of a matrix.
//!
//! PTX specifies this for `mma` and `ldmatrix`. For `wmma` it does not, but kernels do index fragments, so these are
//! the layouts of compute capability 9.0. Such a GPU runs each `wmma.mma` as `mma`s of 16 rows and 8 columns.
//!
//! Number a matrix's elements row by row, and number the elements that a lane holds from the low bits of its first
//! register on. In every layout, each bit of the lane's number and each bit of the held element's number then moves a
//! fixed distance through the matrix. A layout is the list of those distances.

use crate::lanes::{Mask, Registers, Source};

/// A is `m` by `k`, B is `k` by `n`, and C and D are `m` by `n`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shape {
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

/// How the elements of a matrix are spread over a warp's registers.
#[derive(Clone)]
pub(crate) struct Fragment {
    /// The width of an element.
    bits: usize,
    /// The distance for each bit of a lane's number, lowest first.
    by_lane: [usize; 5],
    /// The distance for each bit of a held element's number. Zero means that the lane holds a second copy.
    by_element: Vec<usize>,
}

impl Fragment {
    /// A as `m` rows of `k`, and B as `n` rows of `k`, so that each result is the dot product of two rows.
    pub fn factors(Shape { m, n, k }: Shape, bits: usize) -> [Self; 2] {
        // A shape of 8 by 32 runs as its transpose, in which B is on the left.
        let swapped = n > m;
        [
            Self::factor(m, k, bits, !swapped),
            Self::factor(n, k, bits, swapped),
        ]
    }

    /// Each register covers eight rows, of which four neighbouring lanes hold one.
    fn factor(rows: usize, k: usize, bits: usize, is_left: bool) -> Self {
        let packed = 32 / bits;
        let mut by_element: Vec<usize> = [1, 2].into_iter().filter(|&step| step < packed).collect();
        let down = (rows > 8).then_some(8 * k);
        let along = (k > 4 * packed).then_some(4 * packed);
        let registers = if is_left {
            [down, along]
        } else {
            [along, down]
        };
        by_element.extend(registers.into_iter().flatten());
        if rows > 16 {
            by_element.push(16 * k);
        }
        Self {
            bits,
            by_lane: [packed, 2 * packed, k, 2 * k, 4 * k],
            by_element,
        }
    }

    /// C or D.
    pub fn accumulator(shape @ Shape { m, n, .. }: Shape, bits: usize) -> Self {
        if n > m {
            return Self::accumulator(
                Shape {
                    m: n,
                    n: m,
                    ..shape
                },
                bits,
            )
            .transposed(n, m);
        }
        let mut by_element = vec![1];
        by_element.extend((m > 8).then_some(8 * n));
        by_element.extend((n > 8).then_some(8));
        by_element.extend((m > 16).then_some(16 * n));
        Self {
            bits,
            by_lane: [2, 4, n, 2 * n, 4 * n],
            by_element,
        }
    }

    /// The four A or B of `m8n8k4`, one below the other, each as eight rows of `k`. Bits 2 and 3 of a lane's number
    /// choose the product. A lane holds one of the rows, or else one element of four rows.
    pub fn fourfold_factor(holds_a_row: bool) -> Self {
        let (by_lane, by_element) = if holds_a_row {
            ([4, 8, 32, 64, 16], vec![1, 2])
        } else {
            ([1, 2, 32, 64, 16], vec![4, 8])
        };
        Self {
            bits: 16,
            by_lane,
            by_element,
        }
    }

    /// The four C or D of `m8n8k4`, one below the other.
    pub fn fourfold_accumulator(bits: usize) -> Self {
        let (by_lane, by_element) = if bits == 16 {
            ([8, 16, 64, 128, 32], vec![1, 2, 4])
        } else {
            ([8, 2, 64, 128, 32], vec![1, 16, 4])
        };
        Self {
            bits,
            by_lane,
            by_element,
        }
    }

    /// The 8 by 8 matrices of `ldmatrix`, one below the other. Each fills one register.
    pub fn squares(count: usize, transposed: bool) -> Self {
        let (by_lane, within_register) = if transposed {
            ([16, 32, 1, 2, 4], 8)
        } else {
            ([2, 4, 8, 16, 32], 1)
        };
        let mut by_element = vec![within_register];
        by_element.extend([64, 128].into_iter().filter(|&step| step < 64 * count));
        Self {
            bits: 16,
            by_lane,
            by_element,
        }
    }

    /// The same fragment, with the elements of its matrix of `rows` by `columns` numbered column by column.
    pub fn transposed(mut self, rows: usize, columns: usize) -> Self {
        for step in self.by_lane.iter_mut().chain(&mut self.by_element) {
            *step = *step % columns * rows + *step / columns;
        }
        self
    }

    /// The same fragment, repeated until it has so many registers.
    pub fn repeated(mut self, registers: usize) -> Self {
        while self.registers() < registers {
            self.by_element.push(0);
        }
        self
    }

    pub fn element_bytes(&self) -> usize {
        self.bits / 8
    }

    pub fn registers(&self) -> usize {
        (self.bits << self.by_element.len()) / 32
    }

    /// The elements of the matrix. Where a lane holds several copies, the first counts.
    pub fn gather(&self, registers: &Registers<'_>, sources: &[Source]) -> Vec<u32> {
        let distinct = self.by_element.iter().filter(|&&step| step != 0).count();
        let mut matrix = vec![0; 32 << distinct];
        let lane_places = self.lane_places();
        for held in 0..1 << distinct {
            let (register, shift) = (held * self.bits / 32, held * self.bits % 32);
            let start = distance(&self.by_element, held);
            for (value, place) in registers.get(sources[register]).iter().zip(lane_places) {
                matrix[start + place] = (*value as u32) >> shift & u32::MAX >> (32 - self.bits);
            }
        }
        matrix
    }

    /// The reverse of `gather`.
    pub fn scatter(&self, matrix: &[u32], registers: &mut Registers<'_>, targets: &[usize]) {
        let packed = 32 / self.bits;
        let lane_places = self.lane_places();
        for (register, &target) in targets.iter().enumerate() {
            let mut row = [0; 32];
            for slot in 0..packed {
                let start = distance(&self.by_element, register * packed + slot);
                for (value, place) in row.iter_mut().zip(lane_places) {
                    *value |= u64::from(matrix[start + place]) << (slot * self.bits);
                }
            }
            registers.set(target, Mask::MAX, |lane| row[lane]);
        }
    }

    /// The place of each lane's first element.
    fn lane_places(&self) -> [usize; 32] {
        std::array::from_fn(|lane| distance(&self.by_lane, lane))
    }
}

/// The sum of the steps whose bit is set in `number`.
fn distance(steps: &[usize], number: usize) -> usize {
    let steps = steps.iter().enumerate();
    steps.map(|(bit, step)| (number >> bit & 1) * step).sum()
}
