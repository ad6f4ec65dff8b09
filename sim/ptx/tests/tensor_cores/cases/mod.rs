//! Small generated kernels, one for each form of a tensor-core instruction. The test and the recorder share them.
//!
//! A block is one warp. Fragments go between registers and memory with plain loads and stores, so a case shows which
//! lane and register hold each element, and no instruction can hide another's mistake.

#[path = "../../support/digest.rs"]
mod digest;
mod moves;
mod products;
mod values;

use std::ops::Range;

use values::{Kind, Random};

/// The start of a module of cases.
pub const HEADER: &str = ".version 8.3\n.target sm_90\n.address_size 64\n";

/// The size of a block's operands, and of its results.
pub const BYTES: usize = 4096;

/// The registers `r0` to `r31` that each lane loads from the operands.
const REGISTERS: usize = BYTES / 32 / 4;

/// A few lines of PTX, which find their block's operands at `in` and leave results at `out`.
pub struct Case {
    pub name: String,
    body: String,
    /// The types of a product's A, B and C, which start at `r0`, `r8` and `r16`. Other cases get random bytes.
    types: Option<[&'static str; 3]>,
}

impl Case {
    pub fn blocks(&self) -> usize {
        if self.types.is_some() {
            Kind::ALL.len() * 6
        } else {
            4
        }
    }

    /// The bytes of every block's operands. The blocks of a product take turns at the kinds of value.
    pub fn operands(&self) -> Vec<u8> {
        let mut random = Random::default();
        let mut bytes = Vec::new();
        for &kind in Kind::ALL.iter().cycle().take(self.blocks()) {
            for register in (0..REGISTERS).cycle().take(BYTES / 4) {
                let word = match self.types {
                    Some(types) if register < 24 => random.register(kind, types, register / 8),
                    _ => random.bits(32),
                };
                bytes.extend(word.to_le_bytes());
            }
        }
        bytes
    }

    /// A kernel that takes the operands and the zeroed results.
    pub fn entry(&self, name: &str) -> String {
        let body = &self.body;
        format!(
            ".visible .entry {name}(.param .u64 operands, .param .u64 results) {{
.reg .b64 in, out, at; .reg .b32 lane, t, r<{REGISTERS}>, d<8>;
.shared .align 32 .b8 tile[{BYTES}];
mov.u32 lane, %tid.x; mov.u32 t, %ctaid.x;
ld.param.u64 in, [operands]; mad.wide.u32 in, t, {BYTES}, in;
ld.param.u64 out, [results]; mad.wide.u32 out, t, {BYTES}, out;
{body}
ret;
}}
"
        )
    }
}

/// Every case, in a fixed order.
pub fn all() -> Vec<Case> {
    let mut cases = Vec::new();
    products::add(&mut cases);
    moves::add(&mut cases);
    cases
}

/// What is kept of a run.
pub fn digest(results: &[u8]) -> String {
    let words = results.as_chunks().0.iter();
    digest::of_words(words.map(|&word| u64::from_le_bytes(word)))
}

/// The shapes of `wmma`, each with its types of factor and of accumulator.
const WMMA: [([usize; 3], &[&str], &[&str]); 4] = [
    (
        [16, 16, 16],
        &["f16", "bf16", "s8", "u8"],
        &["f16", "f32", "s32"],
    ),
    (
        [8, 32, 16],
        &["f16", "bf16", "s8", "u8"],
        &["f16", "f32", "s32"],
    ),
    (
        [32, 8, 16],
        &["f16", "bf16", "s8", "u8"],
        &["f16", "f32", "s32"],
    ),
    ([16, 16, 8], &["tf32"], &["f32"]),
];

fn bytes_of(ty: &str) -> usize {
    match ty {
        "s8" | "u8" => 1,
        "f16" | "bf16" => 2,
        _ => 4,
    }
}

/// The registers that each lane needs for its share of so many elements.
fn share(elements: usize, ty: &str) -> usize {
    elements * bytes_of(ty) / 32 / 4
}

/// The same for a factor of `wmma`, where `f16` always has eight.
fn wmma_share(elements: usize, ty: &str) -> usize {
    if ty == "f16" { 8 } else { share(elements, ty) }
}

/// A list such as `{r8, r9}`.
fn list(prefix: char, numbers: Range<usize>) -> String {
    let names: Vec<_> = numbers.map(|number| format!("{prefix}{number}")).collect();
    format!("{{{}}}", names.join(", "))
}

/// Loads `r0` and onwards from the lane's part of the operands.
fn load_registers(count: usize) -> String {
    let mut text = format!("mad.wide.u32 at, lane, {}, in;\n", REGISTERS * 4);
    for first in (0..count).step_by(4) {
        let registers = list('r', first..first + 4);
        text += &format!("ld.global.v4.b32 {registers}, [at+{}];\n", first * 4);
    }
    text
}

/// Stores `d0` and onwards in the lane's part of the results.
fn store_registers(count: usize) -> String {
    let mut text = format!("mad.wide.u32 at, lane, {}, out;\n", REGISTERS * 4);
    for number in 0..count {
        text += &format!("st.global.b32 [at+{}], d{number};\n", number * 4);
    }
    text
}
