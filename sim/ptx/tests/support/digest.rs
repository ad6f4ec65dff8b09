//! The hash that seeds the cases' operands, and that shortens their results for `gpu.txt`.

/// Scrambles 64 bits.
pub fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ value >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
    let value = (value ^ value >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
    value ^ value >> 32
}

/// Twelve hexadecimal digits that depend on all of `words`, and on their order.
pub fn of_words(words: impl Iterator<Item = u64>) -> String {
    let digest = words.fold(0, |digest, word| mix(digest ^ word));
    format!("{:012x}", digest >> 16)
}
