//! Hashes names, so that a `const fn` can compare two in one step.

use crate::syntax::loose_name;

/// FNV-1a. A derive and `#[kernel]` may run in different crates, so the function must be a fixed one.
pub fn exact_hash(name: &str) -> u64 {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    name.bytes().fold(0xcbf2_9ce4_8422_2325, step)
}

/// The same for names that differ only in case and underscores.
pub fn loose_hash(name: &str) -> u64 {
    exact_hash(&loose_name(name))
}
