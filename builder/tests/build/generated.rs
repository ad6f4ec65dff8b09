//! Random structs, and kernels over them whose stores are known.
//!
//! The offsets are judged by a program that the host's compiler builds and that measures real objects.
//! `KERNELBIND_FUZZ_SEED` chooses other structs.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::process::Command;
use std::{env, fs};

use kernelbind_manifest::{Access, Module, Type};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::fixture::{kernel, try_build};

const STRUCTS: usize = 40;
const NUMBERS: [&str; 8] = [
    "char",
    "bool",
    "short",
    "int",
    "float",
    "double",
    "long long",
    "Mode",
];
const POINTERS: [&str; 4] = ["int*", "const int*", "int* __restrict__", "Address"];
const PRELUDE: &str =
    "enum class Mode : unsigned char { A, B };\ntypedef int* Address;\nstruct Empty {};\n";

/// A number or a pointer inside a struct, at any depth.
#[derive(Clone)]
struct Leaf {
    /// What follows the object in C++, such as `.f3[1].f0`.
    path: String,
    is_pointer: bool,
    /// Whether it is a member of a union, and so may be another leaf under a second name.
    is_shared: bool,
}

struct Generator {
    rng: SmallRng,
    types: String,
    /// Those of each struct so far.
    leaves: Vec<Vec<Leaf>>,
    names: usize,
}

impl Generator {
    fn add_struct(&mut self) {
        let index = self.leaves.len();
        let (mut leaves, mut bases, mut body) = (Vec::new(), Vec::new(), String::new());
        if let Some(base) = self.small_struct(0.4) {
            bases.push(format!("S{base}"));
            leaves.extend(self.leaves[base].clone());
        } else if self.rng.random_bool(0.1) {
            bases.push("Empty".into());
        }
        for _ in 0..self.rng.random_range(1..6) {
            match self.rng.random_range(0..12) {
                0 => body += &format!("unsigned b{} : 5; ", self.next_name()),
                1 => {
                    let members = [self.field(true, &mut leaves), self.field(true, &mut leaves)];
                    body += &format!("union {{ {}}}; ", members.concat());
                }
                _ => body += &self.field(false, &mut leaves),
            }
        }
        // A derived struct reuses the tail padding of a base that has a constructor.
        if self.rng.random_bool(0.3) {
            let _ = write!(body, "BOTH S{index}() {{}} ");
        }
        let is_packed = self.rng.random_bool(0.1);
        let colon = if bases.is_empty() { "" } else { ":" };
        self.types += if is_packed {
            "#pragma pack(push, 2)\n"
        } else {
            ""
        };
        let _ = writeln!(
            self.types,
            "struct S{index} {colon} {} {{ {body}}};",
            bases.concat()
        );
        self.types += if is_packed { "#pragma pack(pop)\n" } else { "" };
        self.leaves.push(leaves);
    }

    fn next_name(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    /// With probability `chance`, an earlier struct that keeps a parameter well under its limit.
    fn small_struct(&mut self, chance: f64) -> Option<usize> {
        let small: Vec<_> = (0..self.leaves.len())
            .filter(|&it| self.leaves[it].len() <= 8)
            .collect();
        small
            .choose(&mut self.rng)
            .copied()
            .filter(|_| self.rng.random_bool(chance))
    }

    /// Declares a field, and adds what is in it to `leaves`.
    fn field(&mut self, is_shared: bool, leaves: &mut Vec<Leaf>) -> String {
        let name = format!("f{}", self.next_name());
        let leaf = |is_pointer| {
            vec![Leaf {
                path: String::new(),
                is_pointer,
                is_shared,
            }]
        };
        let (ty, inner) = match self.small_struct(0.2).filter(|_| !is_shared) {
            Some(index) => (format!("S{index}"), self.leaves[index].clone()),
            None if self.rng.random() => (
                POINTERS.choose(&mut self.rng).unwrap().to_string(),
                leaf(true),
            ),
            None => (
                NUMBERS.choose(&mut self.rng).unwrap().to_string(),
                leaf(false),
            ),
        };
        let (dims, indices): (_, &[&str]) = match self.rng.random_range(0..8) {
            0 => ("[2]", &["[0]", "[1]"]),
            1 => ("[1][3]", &["[0][0]", "[0][1]", "[0][2]"]),
            _ => ("", &[""]),
        };
        for index in indices {
            leaves.extend(inner.iter().map(|leaf| Leaf {
                path: format!(".{name}{index}{}", leaf.path),
                ..*leaf
            }));
        }
        let align = if self.rng.random_bool(0.05) {
            "alignas(32) "
        } else {
            ""
        };
        format!("{align}{ty} {name}{dims}; ")
    }

    /// A kernel over struct `index`, and the paths that it writes through.
    fn kernel(&mut self, name: &str, index: usize, is_plain: bool) -> (String, Vec<String>) {
        let pointers = self.leaves[index].iter().filter(|leaf| leaf.is_pointer);
        let pointers: Vec<&str> = pointers.map(|leaf| &*leaf.path).collect();
        let (mut body, mut written) = (String::new(), Vec::new());
        for path in &pointers {
            let other = pointers.choose(&mut self.rng).unwrap();
            let store = match self.rng.random_range(0..if is_plain { 3 } else { 8 }) {
                0 | 1 => {
                    body += &format!("*out += s{path}[n]; ");
                    continue;
                }
                2 => format!("((int*)s{path})[n] = 1;"),
                3 => format!("put((int*)s{path});"),
                4 => {
                    written.push(other.to_string());
                    format!("*(int*)(n ? s{path} : s{other}) = 1;")
                }
                // These take an array's index from `n`, which is 0, and shift the constant that nvcc sees.
                5 => format!("*(int*)s{} = 1;", path.replace(']', " + n]")),
                6 => format!("*(int*)s{} = 1;", path.replace(']', " + m - 3]")),
                _ => format!("atomicAdd((int*)s{path}, 1);"),
            };
            body += &store;
            written.push(path.to_string());
        }
        let ty = format!("S{index}");
        let (param, arguments) = (format!("{ty} s, int* out, int n, int m"), "out, n, m");
        let constant = format!("const __grid_constant__ {ty} job, int* out, int n, int m");
        let text = match if is_plain { 0 } else { self.rng.random_range(0..6) } {
            0 => format!("__global__ void {name}({param}) {{ {body} }}"),
            1 => format!("__global__ void {name}({constant}) {{ const {ty}& s = job; {body} }}"),
            2 => format!(
                "__device__ __noinline__ void {name}_f({param}) {{ {body} }}
                __global__ void {name}({param}) {{ {name}_f(s, {arguments}); }}"
            ),
            3 => format!(
                "__device__ __noinline__ void {name}_f(const {ty}& s, int* out, int n, int m) {{ {body} }}
                __global__ void {name}({constant}) {{ {name}_f(job, {arguments}); }}"
            ),
            form => {
                let word = if form == 4 { "char" } else { "short" };
                format!(
                    "__global__ void {name}({constant}) {{ __shared__ alignas(32) char bytes[sizeof job + 1];
                    for (int i = threadIdx.x; i < sizeof job / sizeof({word}); i += blockDim.x) (({word}*)bytes)[i] = ((const {word}*)&job)[i];
                    __syncthreads(); const {ty}& s = *({ty}*)bytes; {body} }}"
                )
            }
        };
        (text + "\n", written)
    }

    /// For each struct, the offset of each leaf, as a program on the host measures it.
    fn measure(&self) -> Vec<BTreeMap<String, usize>> {
        let mut program = format!(
            "#include <cstdio>\n#define BOTH\n{}int main() {{\n",
            self.types
        );
        for (index, leaves) in self.leaves.iter().enumerate() {
            let _ = writeln!(program, "static S{index} s{index};");
            for Leaf { path, .. } in leaves {
                let _ = writeln!(
                    program,
                    "printf(\"{index} {path} %d\\n\", int((char*)&s{index}{path} - (char*)&s{index}));"
                );
            }
        }
        let folder = tempfile::tempdir().unwrap();
        let (source, measure) = (folder.path().join("m.cpp"), folder.path().join("m"));
        fs::write(&source, program + "}").unwrap();
        let status = Command::new("c++")
            .arg("-w")
            .arg(source)
            .arg("-o")
            .arg(&measure)
            .status();
        assert!(status.unwrap().success());
        let mut offsets = vec![BTreeMap::new(); self.leaves.len()];
        let output = Command::new(measure).output().unwrap().stdout;
        for line in String::from_utf8(output).unwrap().lines() {
            let [index, path, offset] = line.split(' ').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            offsets[index.parse::<usize>().unwrap()].insert(path.into(), offset.parse().unwrap());
        }
        offsets
    }
}

/// Adds the path and the offset of each leaf that the manifest has in a struct at `start`.
fn flatten(
    module: &Module,
    key: &Option<String>,
    prefix: &str,
    start: usize,
    leaves: &mut BTreeMap<String, usize>,
) {
    for field in &module.structure(key).unwrap().fields {
        let mut paths = vec![format!("{prefix}.{}", field.name)];
        for &length in &field.dims {
            paths = paths
                .iter()
                .flat_map(|path| (0..length).map(move |at| format!("{path}[{at}]")))
                .collect();
        }
        for (index, path) in paths.into_iter().enumerate() {
            let offset = start + field.offset + index * field.stride();
            if matches!(field.ty, Type::Value(_)) && module.structure(&field.definition).is_some() {
                flatten(module, &field.definition, &path, offset, leaves);
            } else {
                leaves.insert(path, offset);
            }
        }
    }
}

#[test]
fn every_offset_is_right_and_no_written_field_is_read_only() {
    let seed = env::var("KERNELBIND_FUZZ_SEED").map_or(0, |seed| seed.parse().unwrap());
    let mut generator = Generator {
        rng: SmallRng::seed_from_u64(seed),
        types: PRELUDE.into(),
        leaves: Vec::new(),
        names: 0,
    };
    let (mut kernels, mut cases) = (String::new(), Vec::new());
    for index in 0..STRUCTS {
        generator.add_struct();
        for number in 0..3 {
            let name = format!("k{index}_{number}");
            let (text, written) = generator.kernel(&name, index, number == 0);
            kernels += &text;
            cases.push((name, text, index, number == 0, written));
        }
    }
    let source = format!(
        "#define BOTH __host__ __device__\n{}__device__ __noinline__ void put(int* p) {{ *p = 1; }}\n{kernels}",
        generator.types
    );
    let module = try_build(&source, |build, _| _ = build.flag("-w")).unwrap();
    let offsets = generator.measure();

    let (mut written_count, mut read_count, mut proved) = (0, 0, 0);
    for (name, text, index, is_plain, written) in cases {
        let (param, offsets) = (&kernel(&module, &name).params[0], &offsets[index]);
        let mut found = BTreeMap::new();
        flatten(&module, &param.definition, "", 0, &mut found);
        assert_eq!(
            &found, offsets,
            "S{index} with seed {seed}:\n{}",
            generator.types
        );
        for leaf in generator.leaves[index]
            .iter()
            .filter(|leaf| leaf.is_pointer)
        {
            let access = param.field_at(offsets[&leaf.path]).unwrap().access;
            if written.contains(&leaf.path) {
                assert_ne!(
                    access,
                    Access::ReadOnly,
                    "{} with seed {seed} in {text}{}",
                    leaf.path,
                    generator.types
                );
                written_count += 1;
            } else if is_plain && !leaf.is_shared {
                read_count += 1;
                proved += usize::from(access == Access::ReadOnly);
            }
        }
    }
    println!(
        "{written_count} fields were written, and {proved} of {read_count} read ones were proved read-only"
    );
    // Neither kernels that store nothing nor an analysis that proves nothing would show much.
    assert!(written_count > STRUCTS && proved * 10 > read_count * 8);
}
