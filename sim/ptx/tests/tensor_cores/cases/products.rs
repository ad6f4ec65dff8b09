//! `mma` and `wmma.mma`.

use super::{Case, WMMA, list, load_registers, share, store_registers, wmma_share};

const LAYOUTS: [&str; 4] = ["row.col", "row.row", "col.col", "col.row"];

pub fn add(cases: &mut Vec<Case>) {
    for (k, factor, sum) in [
        (8, "f16", "f16"),
        (8, "f16", "f32"),
        (16, "f16", "f16"),
        (16, "f16", "f32"),
        (8, "bf16", "f32"),
        (16, "bf16", "f32"),
        (4, "tf32", "f32"),
        (8, "tf32", "f32"),
    ] {
        cases.push(mma([16, 8, k], "row.col", [sum, factor, factor, sum]));
    }
    for layouts in LAYOUTS {
        for [d, c] in [["f16", "f16"], ["f32", "f16"], ["f32", "f32"]] {
            cases.push(mma([8, 8, 4], layouts, [d, "f16", "f16", c]));
        }
    }
    for shape in [[8, 8, 16], [16, 8, 16], [16, 8, 32]] {
        for modifiers in ["row.col", "row.col.satfinite"] {
            for [a, b] in [["s8", "s8"], ["s8", "u8"], ["u8", "s8"], ["u8", "u8"]] {
                cases.push(mma(shape, modifiers, ["s32", a, b, "s32"]));
            }
        }
    }
    for (shape, factors, _) in WMMA {
        for layouts in LAYOUTS {
            for &factor in factors {
                add_wmma(cases, shape, layouts, factor);
            }
        }
    }
}

fn mma([m, n, k]: [usize; 3], modifiers: &str, types: [&'static str; 4]) -> Case {
    let [d, a, b, c] = types;
    // A warp computes four products of this shape at once.
    let copies = if [m, n, k] == [8, 8, 4] { 4 } else { 1 };
    let counts = [(m * n, d), (m * k, a), (k * n, b), (m * n, c)];
    let opcode = format!("mma.sync.aligned.m{m}n{n}k{k}.{modifiers}.{d}.{a}.{b}.{c}");
    product(
        opcode,
        counts.map(|(elements, ty)| share(copies * elements, ty)),
        [a, b, c],
    )
}

fn add_wmma(cases: &mut Vec<Case>, [m, n, k]: [usize; 3], layouts: &str, factor: &'static str) {
    let mut add = |suffix: String, d, c| {
        let opcode = format!("wmma.mma.sync.aligned.{layouts}.m{m}n{n}k{k}.{suffix}");
        let counts = [
            share(m * n, d),
            wmma_share(m * k, factor),
            wmma_share(k * n, factor),
            share(m * n, c),
        ];
        cases.push(product(opcode, counts, [factor, factor, c]));
    };
    match factor {
        "f16" => {
            for [d, c] in [
                ["f16", "f16"],
                ["f16", "f32"],
                ["f32", "f16"],
                ["f32", "f32"],
            ] {
                add(format!("{d}.{c}"), d, c);
            }
        }
        "bf16" | "tf32" => add(format!("f32.{factor}.{factor}.f32"), "f32", "f32"),
        _ => {
            add(format!("s32.{factor}.{factor}.s32"), "s32", "s32");
            add(format!("s32.{factor}.{factor}.s32.satfinite"), "s32", "s32");
        }
    }
}

/// `d`, `a`, `b` and `c` count the operands' registers.
fn product(opcode: String, [d, a, b, c]: [usize; 4], types: [&'static str; 3]) -> Case {
    let operands = [
        list('d', 0..d),
        list('r', 0..a),
        list('r', 8..8 + b),
        list('r', 16..16 + c),
    ]
    .join(", ");
    Case {
        body: format!(
            "{}{opcode} {operands};\n{}",
            load_registers(24),
            store_registers(d)
        ),
        name: opcode,
        types: Some(types),
    }
}
