//! Reads from PTX which kernels exist and what memory each of them touches.
//!
//! The one promise is that a pointer which a kernel writes through is never called read-only.
//!
//! # The graph
//!
//! The module becomes one data-flow graph (`graph`), with a node for each register and an edge from
//! each value to the values computed from it. The order of instructions is ignored: a register that
//! is assigned twice has both definitions at once. `function` adds each instruction's edges, `link`
//! joins arguments to parameters, and `spills` joins stores to loads in local and shared memory.
//!
//! # The two searches
//!
//! `stores` searches backwards from each store's address. A pointer parameter that it reaches by
//! pointer arithmetic alone is *written*. One that it reaches in any other way is *unknown*. The search
//! also starts at each value that *escapes*, which means that it goes where the graph has no edge:
//! into global memory, to a function with no body, or to an instruction that `opcode` does not list.
//! A pointer reached from there is unknown too. Any other pointer is *read-only*.
//!
//! `origins` searches forwards from the pointers that a launch supplies. If a kernel uses an address
//! that this search does not reach, the kernel is *opaque*.
//!
//! ```text
//! ld.param.u64  %a, [p];      ld.param.u64  %b, [q];
//! ld.global.u64 %i, [%a];     add.u64       %c, %b, %i;     st.global.u32 [%c], 1;
//! ```
//!
//! Backwards from `%c` the search reaches `%b`, so `q` is written. It also reaches `%i`, and stops
//! there, because a loaded value has no edge from the address that it was loaded from. So `p` is read-only.
//!
//! # Why read-only is safe to say
//!
//! For a kernel to write through a pointer, the pointer's bits must travel from the parameter to the
//! address of a store. Each step of that way is either an edge of the graph or an escape, so the
//! backward search finds the parameter. The search drops a path in only two cases, in which the bits
//! that remain cannot locate the pointer's memory: see `Role::LowBits` and `Role::Offset` in `stores`.

mod call_graph;
mod function;
mod graph;
mod lines;
mod link;
mod opcode;
mod origins;
mod params;
mod spills;
mod stores;
mod summary;
mod syntax;
mod tokens;

use kernelbind_manifest::{Access, VariableUse};

use self::call_graph::CallGraph;
use self::graph::{Graph, NUMBER, Step};
pub use self::lines::without_lines;
use self::link::Linker;
use self::opcode::Space;
use self::origins::{Origins, Roots};
use self::stores::Stores;
pub use self::syntax::Program;

/// What a module's kernels touch.
pub struct Analysis<'a> {
    /// In the order of [`Program::kernels`].
    pub kernels: Vec<Effects<'a>>,
    /// The variables that the host or a kernel can change.
    pub variables: Vec<Global<'a>>,
}

pub struct Effects<'a> {
    pub params: Vec<PointerUse<'a>>,
    pub opaque: bool,
    pub variables: Vec<VariableUse>,
}

/// What a kernel does through a parameter, assuming that the parameter is a pointer.
pub struct PointerUse<'a> {
    pub access: Access,
    /// The file and line of a store or an escape, then those of the calls that it was inlined into.
    pub stack: Vec<(&'a str, u32)>,
}

pub struct Global<'a> {
    pub symbol: &'a str,
    pub size: usize,
    pub align: usize,
    pub constant: bool,
}

/// Who may change a variable, going by its C++ declaration.
#[derive(Clone, Copy)]
pub enum Writers {
    /// It is `const`, or the compiler made it.
    Nobody,
    Kernels,
    HostAndKernels,
}

impl<'a> Program<'a> {
    /// The symbol of each kernel, and how many parameters it has.
    pub fn kernels(&self) -> impl Iterator<Item = (&'a str, usize)> {
        let kernels = self.functions.iter().filter(|function| function.is_kernel);
        kernels.map(|kernel| (kernel.name, kernel.params.len()))
    }

    /// `is_pointer` is asked about each kernel and parameter, by their indices.
    pub fn analyse(
        &self,
        is_pointer: impl Fn(usize, usize) -> bool,
        writers: impl Fn(&str) -> Writers,
    ) -> Analysis<'a> {
        let mut graph = Graph::default();
        let mut linker = Linker::new(self, &mut graph);
        let functions = self.functions.iter();
        let summaries: Vec<_> = functions
            .map(|function| function::add(function, &mut graph, &mut linker))
            .collect();
        let kernels = || (0..summaries.len()).filter(|&index| self.functions[index].is_kernel);
        for (kernel, index) in kernels().enumerate() {
            for (param, &param_id) in summaries[index].params.iter().enumerate() {
                let first = linker.param_variables[param_id].slot(&mut graph, 0);
                if is_pointer(kernel, param) {
                    graph.derive(first, Step::Supplied, NUMBER);
                } else {
                    linker.param_variables[param_id].clobber(&mut graph);
                }
            }
        }
        linker.finish(&mut graph, &summaries);
        spills::resolve(&mut graph, &linker.module_shared);
        let origins = Origins::find(&graph, Roots::All);
        let stores = Stores::find(&graph, &origins);
        let call_graph = CallGraph::new(self, &linker, &summaries, &origins, &stores);

        let changing = self.changing_variables(&call_graph, writers);
        let listed: Vec<usize> = (0..changing.len())
            .filter(|&index| changing[index])
            .collect();
        let is_constant = |index: usize| self.variables[index].space == Space::Const;
        let through = |param: &usize| {
            let slots = linker.param_variables[*param].slots().into_iter();
            let (access, line) = slots
                .map(|(_, node)| stores.access_through(node))
                .max()
                .unwrap_or((Access::ReadOnly, None));
            PointerUse {
                access,
                stack: line.map(|line| self.lines.stack(line)).unwrap_or_default(),
            }
        };
        let used = |(index, access)| VariableUse {
            variable: listed.partition_point(|&other| other < index),
            written: access != Access::ReadOnly && !is_constant(index),
        };
        let effects = kernels()
            .zip(call_graph.variables(kernels(), &changing))
            .map(|(index, variables)| Effects {
                params: summaries[index].params.iter().map(through).collect(),
                opaque: call_graph.is_opaque(index),
                variables: variables.into_iter().map(used).collect(),
            });
        let global = |&index: &usize| {
            let variable = &self.variables[index];
            Global {
                symbol: variable.name,
                size: variable.size,
                align: variable.align,
                constant: is_constant(index),
            }
        };
        Analysis {
            kernels: effects.collect(),
            variables: listed.iter().map(global).collect(),
        }
    }

    fn changing_variables(
        &self,
        call_graph: &CallGraph,
        writers: impl Fn(&str) -> Writers,
    ) -> Vec<bool> {
        let mut most = vec![Access::ReadOnly; self.variables.len()];
        for (index, access) in call_graph.all_uses() {
            most[index] = most[index].max(access);
        }
        let variables = self.variables.iter().zip(most);
        let changing =
            variables.map(
                |(variable, most)| match (variable.space, writers(variable.name)) {
                    (Space::Global | Space::Const, Writers::HostAndKernels) => true,
                    (Space::Global, Writers::Kernels) => most != Access::ReadOnly,
                    // A `const` object may have `mutable` members.
                    (Space::Global, Writers::Nobody) => most == Access::Written,
                    _ => false,
                },
            );
        changing.collect()
    }
}
