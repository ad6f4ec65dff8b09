//! Writes random PTX while running it on real numbers, and holds the analysis against the stores seen.

use std::collections::HashMap;
use std::fmt::Write;

use kernelbind_manifest::Access;
use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

use crate::driver;
use crate::ptx::{Program, Writers};

const POINTERS: usize = 4;
const REGISTERS: usize = 8;
/// How far from a parameter an address counts as being in its memory.
const EXTENT: u64 = 1 << 16;

const PRELUDE: &str = "
.global .u64 kept[4];
.func (.param .b64 r) second(.param .b8 p[16]) { ld.param.b64 %a, [p+8]; st.param.b64 [r], %a; }
.func put(.param .b64 p) { ld.param.b64 %a, [p]; st.u32 [%a], 1; }
.func fill(.param .b64 p, .param .b64 v) { ld.param.b64 %a, [p]; ld.param.b64 %b, [v]; st.u64 [%a], %b; }
.entry k(.param .u64 p0, .param .u64 p1, .param .u64 p2, .param .u64 p3, .param .u64 n) {
.local .b8 depot[32]; .shared .b8 tile[32];
ld.param.u64 %eight, [n]; setp.eq.u64 %yes, %eight, 8;
";

struct Machine {
    text: String,
    pointers: [u64; POINTERS],
    registers: [u64; REGISTERS],
    /// What each variable holds at each offset.
    memory: HashMap<(&'static str, u64), u64>,
    written: [bool; POINTERS],
}

impl Machine {
    fn new(rng: &mut SmallRng) -> Self {
        let mut machine = Self {
            text: PRELUDE.into(),
            pointers: rng.random(),
            registers: [0; REGISTERS],
            memory: HashMap::new(),
            written: [false; POINTERS],
        };
        for register in 0..REGISTERS {
            let (value, text) = match machine.pointers.get(register) {
                Some(&pointer) => (
                    pointer,
                    format!("ld.param.u64 %r{register}, [p{register}];"),
                ),
                None => (8, format!("mov.u64 %r{register}, %eight;")),
            };
            machine.registers[register] = value;
            let _ = writeln!(machine.text, "{text}");
        }
        machine
    }

    fn step(&mut self, rng: &mut SmallRng) {
        let [d, a, b] = [(); 3].map(|()| rng.random_range(0..REGISTERS));
        let text = match rng.random_range(0..10) {
            0 => self.write_through(rng, a),
            1..=3 => self.use_memory(rng, d, a),
            _ => {
                let (value, text) = compute(rng, self.registers[a], self.registers[b]);
                self.registers[d] = value;
                text.into()
            }
        };
        let named = [("$d", d), ("$a", a), ("$b", b)].into_iter();
        let text = named.fold(text, |text, (name, register)| {
            text.replace(name, &format!("%r{register}"))
        });
        let _ = writeln!(self.text, "{{ .reg .b64 t, u; .reg .b32 lo, hi; {text} }}");
    }

    /// Stores through the register, unless that would fault.
    fn write_through(&mut self, rng: &mut SmallRng, register: usize) -> String {
        let is_near = |pointer: &u64| pointer.abs_diff(self.registers[register]) < EXTENT;
        let Some(param) = self.pointers.iter().position(is_near) else {
            return String::new();
        };
        self.written[param] = true;
        let stores = [
            "st.global.u32 [$a], 1;",
            "@%yes st.v2.u32 [$a+8], {1, 2};",
            "atom.add.u32 lo, [$a], 1;",
            "red.global.add.u32 [$a], 1;",
            "cp.async.bulk.global.shared::cta.bulk_group [$a], [tile], 16;",
            "unheard.of $a;",
            ".param .b64 x; st.param.b64 [x], $a; call put, (x);",
            ".param .b64 x; st.param.b64 [x], $a; mov.u64 t, put; call t, (x), prototype;",
        ];
        stores.choose(rng).unwrap().to_string()
    }

    /// Saves register `a` in a variable, or loads register `d` from one.
    fn use_memory(&mut self, rng: &mut SmallRng, d: usize, a: usize) -> String {
        let places = [("local", "depot"), ("shared", "tile"), ("global", "kept")];
        let (space, name) = *places.choose(rng).unwrap();
        let offset = rng.random_range(1..3) * 8;
        let (space, address) = match rng.random_range(0..3) {
            0 => (format!(".{space}"), format!("mov.u64 t, {name};")),
            1 => (String::new(), format!("cvta.{space}.u64 t, {name};")),
            _ => (
                format!(".{space}"),
                format!("mov.u64 u, {name}; sub.u64 u, u, 8; add.u64 t, u, %eight;"),
            ),
        };
        let forms: &[&str] = match self.memory.get(&(name, offset)) {
            Some(&value) if rng.random() => {
                self.registers[d] = value;
                &[
                    "ld$s.u64 $d, [t+$o];",
                    "ld$s.u32 lo, [t+$o]; ld$s.u32 hi, [t+$o+4]; mov.b64 $d, {lo, hi};",
                    "atom$s.add.u64 $d, [t+$o], 0;",
                ]
            }
            _ => {
                self.memory.insert((name, offset), self.registers[a]);
                let forms = &[
                    "st$s.u64 [t+$o], $a;",
                    "mov.b64 {lo, hi}, $a; st$s.v2.u32 [t+$o], {lo, hi};",
                    "atom$s.exch.b64 u, [t+$o], $a;",
                    ".param .b64 x; .param .b64 y; add.u64 u, t, $o; st.param.b64 [x], u; \
                     st.param.b64 [y], $a; call fill, (x, y);",
                ];
                // `fill` takes a generic address.
                &forms[..if space.is_empty() { 4 } else { 3 }]
            }
        };
        let form = forms.choose(rng).unwrap().replace("$s", &space);
        address + &form.replace("$o", &offset.to_string())
    }
}

/// An instruction that sets `$d`, and what it gives when `$a` and `$b` are `a` and `b`.
fn compute(rng: &mut SmallRng, a: u64, b: u64) -> (u64, &'static str) {
    let (sum, difference) = (a.wrapping_add(b), a.wrapping_sub(b));
    let forms = [
        (a, "mov.u64 $d, $a;"),
        (a, "cvta.to.global.u64 $d, $a;"),
        (a, "shfl.sync.idx.b64 $d, $a, 0, 31, -1;"),
        (a, "selp.u64 $d, $a, $b, %yes;"),
        (b, "selp.u64 $d, $a, $b, !%yes;"),
        (a.max(b), "max.u64 $d, $a, $b;"),
        (a.wrapping_add(16), "add.u64 $d, $a, 16;"),
        (sum, "add.u64 $d, $a, $b;"),
        (sum, "mad.lo.u64 $d, $a, 1, $b;"),
        (difference, "sub.u64 $d, $a, $b;"),
        (difference, "neg.s64 t, $b; add.s64 $d, t, $a;"),
        (a, "sub.u64 t, $a, $b; add.u64 $d, $b, t;"),
        (b, "sub.u64 t, $a, $b; sub.u64 $d, $a, t;"),
        (a ^ b, "xor.b64 $d, $a, $b;"),
        (!a, "not.b64 $d, $a;"),
        (a & 0xff, "and.b64 $d, $a, 255;"),
        (a & !15, "and.b64 $d, $a, -16;"),
        (a >> 4 << 4, "shr.u64 t, $a, 4; shl.b64 $d, t, 4;"),
        (a, "mov.b64 {lo, hi}, $a; mov.b64 $d, {lo, hi};"),
        (a & 0xffff_ffff, "cvt.u32.u64 lo, $a; cvt.u64.u32 $d, lo;"),
        (a & !15 | b & 15, "bfi.b64 $d, $b, $a, 0, 4;"),
        (
            b,
            ".param .b8 x[16]; .param .b64 y; st.param.b64 [x], $a; st.param.b64 [x+8], $b; \
             call (y), second, (x); ld.param.b64 $d, [y];",
        ),
    ];
    *forms.choose(rng).unwrap()
}

#[test]
fn a_pointer_that_a_random_program_writes_through_is_never_read_only() {
    let (mut written, mut proved) = (0, 0);
    let count = driver::run(3000, |rng| {
        let mut machine = Machine::new(rng);
        for _ in 0..rng.random_range(1..60) {
            machine.step(rng);
        }
        let text = machine.text + "}";
        let analysis = Program::parse(&text).analyse(
            |_, param| if param < POINTERS { vec![0] } else { vec![] },
            |_| Writers::Kernels,
        );
        for (param, was_written) in machine.written.into_iter().enumerate() {
            let is_read_only = analysis.kernels[0].params[param].access() == Access::ReadOnly;
            assert!(!(was_written && is_read_only), "p{param} in {text}");
            written += u64::from(was_written);
            proved += u64::from(is_read_only);
        }
    });
    println!("{written} pointers were written and {proved} proved read-only");
    // Neither programs that store nothing nor an analysis that proves nothing would show much.
    assert!(written > count / 2 && proved > count / 2);
}
