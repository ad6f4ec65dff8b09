//! Small generated kernels, one for each form of an instruction. The test and the recorder share them.

mod convert;
#[path = "../../support/digest.rs"]
mod digest;
mod float;
mod integer;
mod operands;
mod parallel;

/// Threads that run each case, each with operands of its own.
pub const THREADS: usize = 2048;
/// Threads in a block.
pub const BLOCK: usize = 256;

const SOURCES: [&str; 4] = ["a", "b", "c", "e"];

/// A few lines of PTX that compute `d` from `a`, `b`, `c` and `e`.
pub struct Case {
    pub name: String,
    /// The type of `d`, then of each source.
    pub types: Vec<String>,
    body: String,
}

impl Case {
    /// Whether PTX only bounds the error, so that values are recorded in place of a digest.
    pub fn is_approximate(&self) -> bool {
        self.name.contains(".approx") || self.name.contains(".full")
    }

    /// Four operands for each thread.
    pub fn operands(&self) -> Vec<[u64; 4]> {
        operands::generate(&self.types[1..])
    }

    /// A kernel that takes the operands and a zeroed `u64` for each thread's result.
    pub fn entry(&self, name: &str) -> String {
        let mut loads = String::new();
        for (index, (source, ty)) in SOURCES.iter().zip(&self.types[1..]).enumerate() {
            let at = format!("[in+{}]", index * 8);
            loads += &match register(ty) {
                "pred" => format!(
                    ".reg .pred {source}; ld.global.u32 t, {at}; setp.ne.u32 {source}, t, 0;\n"
                ),
                width => format!(".reg .{width} {source}; ld.global.{width} {source}, {at};\n"),
            };
        }
        let result = register(&self.types[0]);
        let store = match result {
            "pred" => "selp.u32 t, 1, 0, d; st.global.u32 [out], t;".to_owned(),
            width => format!("st.global.{width} [out], d;"),
        };
        let body = &self.body;
        format!(
            ".visible .entry {name}(.param .u64 operands, .param .u64 results) {{
.reg .b64 in, out; .reg .b32 t, u, thread; .reg .pred p, q; .reg .{result} d;
mov.u32 t, %ctaid.x; mov.u32 u, %tid.x; mad.lo.u32 thread, t, {BLOCK}, u;
ld.param.u64 in, [operands]; mad.wide.u32 in, thread, 32, in;
ld.param.u64 out, [results]; mad.wide.u32 out, thread, 8, out;
{loads}{body}
{store}
ret;
}}
"
        )
    }

    /// What is kept of a run: a digest, or a sample of the values of an approximate instruction.
    pub fn summary(&self, results: &[u64]) -> String {
        if self.is_approximate() {
            let values: Vec<_> = sample()
                .map(|thread| format!("{:x}", results[thread]))
                .collect();
            return values.join(" ");
        }
        digest::of_words(results.iter().copied())
    }
}

/// The start of a module of cases.
pub const HEADER: &str = ".version 8.3\n.target sm_90\n.address_size 64\n";

/// The threads whose values are kept for an approximate instruction: some edge cases and some seeded ones.
pub fn sample() -> impl Iterator<Item = usize> {
    (0..32)
        .chain((32..1024).step_by(31))
        .chain(THREADS - 128..THREADS)
}

/// Every case, in a fixed order.
pub fn all() -> Vec<Case> {
    let mut cases = Cases(Vec::new());
    integer::add(&mut cases);
    float::add(&mut cases);
    convert::add(&mut cases);
    parallel::add(&mut cases);
    cases.0
}

struct Cases(Vec<Case>);

impl Cases {
    /// Adds each instruction that `pattern` spells. `types` lists the result's and the sources', as in [`resolve`].
    fn instructions(&mut self, pattern: &str, types: &str) {
        let sources = SOURCES[..types.split(' ').count() - 1].join(", ");
        self.snippets(pattern, "", types, &format!("OP d, {sources};"));
    }

    /// Like `instructions`, with a body in which `OP` is the instruction, `TYPE` its type and `BITS` that type's register.
    fn snippets(&mut self, pattern: &str, label: &str, types: &str, body: &str) {
        for opcode in expand(pattern) {
            let ty = resolve("T", &opcode);
            self.0.push(Case {
                name: format!("{opcode} {label}").trim_end().to_owned(),
                types: types.split(' ').map(|ty| resolve(ty, &opcode)).collect(),
                body: body
                    .replace("OP", &opcode)
                    .replace("TYPE", &ty)
                    .replace("BITS", register(&ty)),
            });
        }
    }
}

/// `T` is an opcode's last type, `D` the one before it, and `W` twice as wide as `T`.
fn resolve(ty: &str, opcode: &str) -> String {
    let part = |back| opcode.rsplit('.').nth(back).unwrap().to_owned();
    match ty {
        "T" => part(0),
        "D" => part(1),
        "W" => part(0).replace("32", "64").replace("16", "32"),
        _ => ty.to_owned(),
    }
}

/// Multiplies out the braces in `add{,.sat}.{s32,u32}`.
fn expand(pattern: &str) -> Vec<String> {
    let Some((before, rest)) = pattern.split_once('{') else {
        return vec![pattern.to_owned()];
    };
    let (choices, after) = rest.split_once('}').unwrap();
    choices
        .split(',')
        .flat_map(|choice| expand(&format!("{before}{choice}{after}")))
        .collect()
}

/// The type of register that holds a value.
fn register(ty: &str) -> &'static str {
    match ty {
        "pred" => "pred",
        "e4m3x2" | "e5m2x2" => "b16",
        _ if ty.ends_with("64") => "b64",
        _ if ty.ends_with("16") || ty.ends_with('8') => "b16",
        _ => "b32",
    }
}
