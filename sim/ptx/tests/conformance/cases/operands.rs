//! Operands for the cases: every pair of edge values, then seeded ones.

use super::THREADS;
use super::digest::mix;

const EDGES: usize = 32;

/// Each thread's operands of the given types.
pub fn generate(types: &[String]) -> Vec<[u64; 4]> {
    let mut rows = vec![[0; 4]; THREADS];
    for (thread, row) in rows.iter_mut().enumerate() {
        for (position, ty) in types.iter().enumerate() {
            let seed = mix((thread * 4 + position) as u64);
            let edge = (thread < EDGES * EDGES).then_some(match position {
                0 => thread % EDGES,
                1 => (thread + thread / EDGES) % EDGES,
                _ => seed as usize % EDGES,
            });
            row[position] = value(ty, edge, seed);
        }
    }
    rows
}

fn value(ty: &str, edge: Option<usize>, seed: u64) -> u64 {
    match ty {
        "pred" => seed >> 40 & 1,
        "e4m3x2" | "e5m2x2" => seed & 0xffff,
        "f16" => float(5, 10, edge, seed),
        "bf16" => float(8, 7, edge, seed),
        "f32" => float(8, 23, edge, seed),
        "f64" => float(11, 52, edge, seed),
        _ => match ty.strip_suffix("x2") {
            Some(half) => value(half, edge, seed) | value(half, None, mix(seed)) << 16,
            // The register of an 8-bit operand has 16 bits, and the instruction must ignore the rest.
            None => integer(ty[1..].parse::<u32>().unwrap().max(16), edge, seed),
        },
    }
}

fn integer(bits: u32, edge: Option<usize>, seed: u64) -> u64 {
    let top = 1u64 << (bits - 1);
    #[rustfmt::skip]
    let edges: [u64; EDGES] = [
        0, 1, 2, 3, 7, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 255, 256, 0x7fff, 0x8000, 0xffff,
        0x7f_ffff, 0x80_0000, 0x100_0001, top - 1, top, top + 1, !0, !1, !127, !128,
    ];
    let random = mix(seed) >> (64 - bits);
    let shift = (seed >> 8) % u64::from(bits);
    let value = match (edge, seed % 5) {
        (Some(edge), _) => edges[edge],
        (_, 0) => random >> shift,
        (_, 1) => !(random >> shift),
        (_, 2) => random << shift,
        (_, 3) => random % 40,
        _ => random,
    };
    value & u64::MAX >> (64 - bits)
}

fn float(exponent_bits: u32, fraction_bits: u32, edge: Option<usize>, seed: u64) -> u64 {
    let bias = (1i64 << (exponent_bits - 1)) - 1;
    let unit = 1u64 << fraction_bits;
    let power = |exponent: i64| (exponent + bias).clamp(0, 2 * bias) as u64 * unit;
    let sign = unit << exponent_bits;
    let (one, infinity) = (power(0), sign - unit);
    if let Some(edge) = edge {
        #[rustfmt::skip]
        let sizes: [u64; EDGES / 2] = [
            0, 1, unit - 1, unit, power(-1 - i64::from(fraction_bits)), power(-1), one - 1, one, one + 1,
            one + unit / 2, power(1) + unit / 4, power(1) + unit / 2, infinity - 1, infinity,
            infinity + unit / 2 + unit / 8 + 5, infinity + unit / 4 + 3,
        ];
        return sizes[edge / 2] | (sign * (edge as u64 % 2));
    }
    let between = |low: i64, high: i64| low + (seed >> 16) as i64 % (high - low + 1);
    let exponent = match seed % 10 {
        0 => between(-bias, bias),
        1 => between(-bias, 3 - bias),
        2 => between(bias - 2, bias),
        3 => between(-26, 17),
        4 => between(5, 65),
        5 => between(-152, -120).max(between(-bias, 8 - bias)),
        _ => between(-3, 3),
    };
    // Runs of zeros or ones at the end make ties and carries in narrower formats.
    let tail = (1 << (mix(!seed) % u64::from(fraction_bits + 1))) - 1;
    let fraction = match seed >> 8 & 3 {
        0 => mix(seed) & !tail,
        1 => mix(seed) | tail,
        _ => mix(seed),
    };
    (sign * (seed >> 12 & 1)) | power(exponent) | (fraction % unit)
}
