//! The simulator's form of a `CUtensorMap`, which its driver writes and its kernels read.
//!
//! A real map's bytes are not documented, and no kernel looks into them, so these are our own.

/// Tells a map from other bytes.
const MARK: u64 = u64::from_le_bytes(*b"tensrmap");

/// A tensor in global memory, and the tile that one copy moves. Dimensions are innermost first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TensorMap {
    /// The address of the first element.
    pub address: u64,
    /// The bytes in a row of the swizzle pattern, or zero for none.
    pub swizzle: u8,
    /// One to five dimensions. The first one's stride is the size of an element.
    pub dimensions: Vec<Dimension>,
}

/// One dimension of a [`TensorMap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dimension {
    /// The tensor's elements.
    pub size: u64,
    /// The bytes from one element to the next, below 2^40.
    pub stride: u64,
    /// The tile's elements.
    pub tile: u16,
}

impl Dimension {
    /// A dimension with these fields.
    pub fn new(size: u64, stride: u64, tile: u16) -> Self {
        Self { size, stride, tile }
    }
}

impl TensorMap {
    /// A tiled map with these fields.
    pub fn new(address: u64, swizzle: u8, dimensions: Vec<Dimension>) -> Self {
        Self {
            address,
            swizzle,
            dimensions,
        }
    }

    /// The bytes of the `CUtensorMap`. The address is a word of its own, like a pointer in a struct.
    pub fn encode(&self) -> [u8; 128] {
        let mut words = vec![
            self.address,
            MARK,
            self.swizzle.into(),
            self.dimensions.len() as u64,
        ];
        for dimension in &self.dimensions {
            words.extend([
                dimension.size,
                u64::from(dimension.tile) << 48 | dimension.stride,
            ]);
        }
        let mut bytes = [0; 128];
        for (chunk, word) in bytes.as_chunks_mut().0.iter_mut().zip(words) {
            *chunk = word.to_le_bytes();
        }
        bytes
    }

    pub(crate) fn decode(bytes: &[u8; 128]) -> Option<Self> {
        let words: Vec<u64> = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&chunk| u64::from_le_bytes(chunk))
            .collect();
        let [address, MARK, swizzle, rank @ 1..=5, ref rest @ ..] = words[..] else {
            return None;
        };
        let dimensions = rest.as_chunks().0[..rank as usize]
            .iter()
            .map(|&[size, packed]| Dimension {
                size,
                stride: packed & ((1 << 48) - 1),
                tile: (packed >> 48) as u16,
            });
        Some(Self {
            address,
            swizzle: swizzle as u8,
            dimensions: dimensions.collect(),
        })
    }

    pub(crate) fn element_bytes(&self) -> usize {
        self.dimensions[0].stride as usize
    }

    /// Each element of the tile whose corner is at `corner`: its shared address if the tile is at
    /// `shared`, and its global address unless it lies outside the tensor.
    pub(crate) fn elements(
        &self,
        corner: &[i32],
        shared: u64,
    ) -> impl Iterator<Item = (u64, Option<u64>)> {
        let count: u64 = self
            .dimensions
            .iter()
            .map(|dimension| u64::from(dimension.tile))
            .product();
        (0..count).map(move |index| {
            let (mut rest, mut global) = (index, Some(self.address));
            for (dimension, &start) in self.dimensions.iter().zip(corner) {
                let tile = u64::from(dimension.tile);
                let inside = (rest % tile)
                    .checked_add_signed(start.into())
                    .filter(|&at| at < dimension.size);
                global = global
                    .zip(inside)
                    .map(|(address, at)| address.wrapping_add(at.wrapping_mul(dimension.stride)));
                rest /= tile;
            }
            (
                self.swizzled(shared + index * self.dimensions[0].stride),
                global,
            )
        })
    }

    /// A swizzle exchanges the 16-byte chunks of a row, by the low bits of its 128-byte line's number.
    fn swizzled(&self, address: u64) -> u64 {
        let chunks = u64::from(self.swizzle / 16).max(1);
        address ^ (address / 128 % chunks * 16)
    }
}
