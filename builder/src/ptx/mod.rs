//! Reads from PTX which kernels exist and what memory each of them touches.
//!
//! The one promise is that a pointer which a kernel writes through is never called read-only.
//!
//! # The graph
//!
//! The module becomes one data-flow graph (`graph`), with a node for each register and an edge from
//! each value to the values computed from it. The order of instructions is ignored: a register that
//! is assigned twice has both definitions at once. `function` adds each instruction's edges, `link`
//! joins arguments to parameters, and `spills` joins stores to loads in local and shared memory. Each
//! eight bytes of a kernel's parameter are a node too, so a pointer inside a struct is judged like a pointer
//! parameter. `param_addresses` joins those nodes to the loads that go through the struct's address.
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
//! backward search finds the parameter. The search drops a path in only three cases, each argued in
//! `stores`: `Role::LowBits`, `Role::Offset` and `Elements::Numbers`.

mod call_graph;
mod function;
mod graph;
mod lines;
mod link;
mod opcode;
mod origins;
mod param_addresses;
mod params;
mod spills;
mod stores;
mod summary;
mod syntax;
mod tokens;
mod verdicts;

use std::collections::BTreeMap;

use kernelbind_manifest::{Access, VariableUse};

use self::call_graph::CallGraph;
use self::graph::Graph;
pub use self::lines::without_lines;
use self::link::Linker;
use self::opcode::Space;
use self::origins::{Origins, Roots};
use self::stores::{Elements, Stores};
pub use self::syntax::Program;
use self::syntax::{Directives, Statement, Variable};
pub use self::verdicts::ParamUse;
use self::verdicts::Verdicts;

/// What a module's kernels touch.
pub struct Analysis<'a> {
    /// In the order of [`Program::kernels`].
    pub kernels: Vec<Effects<'a>>,
    /// The variables that the host or a kernel can change.
    pub variables: Vec<Global<'a>>,
}

/// What one kernel touches.
pub struct Effects<'a> {
    pub params: Vec<ParamUse<'a>>,
    pub opaque: bool,
    pub variables: Vec<VariableUse>,
    /// Whether it reads no parameter and uses no variable, so that it can do no useful work.
    pub is_idle: bool,
    pub dynamic_shared: bool,
    pub directives: Directives,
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

    /// The functions and variables that the module uses but lacks, apart from those that the driver has.
    pub fn undefined_symbols(&self) -> impl Iterator<Item = &'a str> {
        let is_drivers = |name: &str| {
            ["vprintf", "vfprintf", "malloc", "free"].contains(&name)
                || ["__", "cuda", "cnp"]
                    .iter()
                    .any(|prefix| name.starts_with(prefix))
        };
        let variables = self
            .variables
            .iter()
            .filter(|it| it.is_extern && it.space != Space::Shared);
        let symbols = self
            .extern_functions
            .iter()
            .copied()
            .chain(variables.map(|it| it.name));
        symbols.filter(move |name| !is_drivers(name))
    }

    /// `pointers` gives the offsets at which a parameter holds pointers and tensor maps: `[0]` for a
    /// plain pointer. It is asked about each kernel and parameter, by their indices.
    pub fn analyse(
        &self,
        pointers: impl Fn(usize, usize) -> Vec<usize>,
        writers: impl Fn(&str) -> Writers,
    ) -> Analysis<'a> {
        let mut graph = Graph::default();
        let mut linker = Linker::new(self, &mut graph);
        let functions = self.functions.iter();
        let summaries: Vec<_> = functions
            .map(|function| function::add(function, &mut graph, &mut linker))
            .collect();
        let kernels = || (0..summaries.len()).filter(|&index| self.functions[index].is_kernel);
        // For each kernel's parameter, the slots of each pointer in it.
        let mut pointer_slots = BTreeMap::new();
        for (kernel, index) in kernels().enumerate() {
            for (param, &param_id) in summaries[index].params.iter().enumerate() {
                let (variable, offsets) = (
                    &mut linker.param_variables[param_id],
                    pointers(kernel, param),
                );
                let slots = offsets
                    .iter()
                    .map(|&offset| variable.supply_pointer(&mut graph, offset));
                pointer_slots.insert(param_id, slots.collect::<Vec<_>>());
            }
        }
        linker.finish(&mut graph, &summaries);
        param_addresses::resolve(&mut graph, &mut linker.param_variables);
        for &param_id in pointer_slots.keys() {
            linker.param_variables[param_id].supply_numbers(&mut graph);
        }
        spills::resolve(&mut graph, &linker.module_shared);
        let origins = Origins::find(&graph, Roots::All);
        let stores = Stores::find(&graph, &origins, Elements::MaybePointers);
        let call_graph = CallGraph::new(self, &linker, &summaries, &origins, &stores);

        let changing = self.changing_variables(&call_graph, writers);
        let listed: Vec<usize> = (0..changing.len())
            .filter(|&index| changing[index])
            .collect();
        let is_constant = |index: usize| self.variables[index].space == Space::Const;
        let dereferenced = summaries
            .iter()
            .flat_map(|summary| &summary.dereferenced)
            .copied()
            .collect();
        let verdicts = Verdicts::new(&graph, &origins, &stores, &self.lines, dereferenced);
        let used = |(index, access)| VariableUse {
            variable: listed.partition_point(|&other| other < index),
            written: access != Access::ReadOnly && !is_constant(index),
        };
        let effects = kernels()
            .zip(call_graph.variables(kernels(), &changing))
            .map(|(index, variables)| {
                let (function, opaque) = (&self.functions[index], call_graph.is_opaque(index));
                let param = |(&param_id, declared): (&usize, &Variable<'_>)| {
                    let is_field = declared.size > 8;
                    let slots = pointer_slots[&param_id].iter();
                    let variable = &linker.param_variables[param_id];
                    ParamUse {
                        is_loaded: variable.is_loaded || variable.address_taken.is_some(),
                        pointers: slots
                            .map(|slots| verdicts.pointer(slots, is_field, opaque))
                            .collect(),
                    }
                };
                let params: Vec<_> = summaries[index]
                    .params
                    .iter()
                    .zip(&function.params)
                    .map(param)
                    .collect();
                // A kernel with no parameters may exist only to print.
                let is_idle = if params.is_empty() {
                    !function
                        .body
                        .iter()
                        .any(|it| matches!(it, Statement::Instruction(_)))
                } else {
                    variables.is_empty() && !params.iter().any(|param| param.is_loaded)
                };
                Effects {
                    params,
                    opaque,
                    variables: variables.into_iter().map(used).collect(),
                    is_idle,
                    dynamic_shared: call_graph.uses_dynamic_shared(index),
                    directives: function.directives,
                }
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
