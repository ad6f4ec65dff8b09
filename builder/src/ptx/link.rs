//! Joins functions to each other and to the module's variables.

use std::collections::HashMap;

use super::graph::{Graph, Node, Step};
use super::summary::{Call, Callee, Summary};

use super::opcode::Space;
use super::params::ParamVariable;
use super::syntax::Program;

/// What a name at the top of a module stands for.
#[derive(Clone, Copy)]
pub enum Symbol {
    Function(usize),
    /// In global or constant memory.
    Variable(usize),
    /// The address of a variable in shared memory.
    Private(Node),
}

pub struct Linker<'a> {
    pub symbols: HashMap<&'a str, Symbol>,
    pub param_variables: Vec<ParamVariable>,
    /// For each function, whether its address is taken.
    pub taken: Vec<bool>,
    /// The addresses of the shared variables that belong to no one function.
    pub module_shared: Vec<Node>,
    /// All `extern __shared__` arrays start at this one address.
    pub dynamic_shared: Node,
    pub null: Node,
}

impl<'a> Linker<'a> {
    pub fn new(program: &Program<'a>, graph: &mut Graph) -> Self {
        let dynamic_shared = graph.address(Space::Shared);
        let mut linker = Self {
            symbols: HashMap::new(),
            param_variables: Vec::new(),
            taken: vec![false; program.functions.len()],
            module_shared: vec![dynamic_shared],
            dynamic_shared,
            null: graph.node(),
        };
        for (index, function) in program.functions.iter().enumerate() {
            linker
                .symbols
                .insert(function.name, Symbol::Function(index));
        }
        for (index, variable) in program.variables.iter().enumerate() {
            let symbol = match variable.space {
                Space::Shared if variable.is_extern => Symbol::Private(dynamic_shared),
                Space::Shared => {
                    let address = graph.address(Space::Shared);
                    linker.module_shared.push(address);
                    Symbol::Private(address)
                }
                _ => Symbol::Variable(index),
            };
            linker.symbols.insert(variable.name, symbol);
        }
        for name in program
            .variables
            .iter()
            .flat_map(|variable| &variable.mentions)
        {
            linker.mention(name);
        }
        linker
    }

    pub fn add_param_variable(&mut self) -> usize {
        self.param_variables.push(ParamVariable::default());
        self.param_variables.len() - 1
    }

    /// Looks up a name whose address is being taken.
    pub fn mention(&mut self, name: &str) -> Option<Symbol> {
        let symbol = *self.symbols.get(name)?;
        if let Symbol::Function(index) = symbol {
            self.taken[index] = true;
        }
        Some(symbol)
    }

    /// What a call of `name` reaches. `is_value` says that the caller also uses `name` as a register.
    pub fn callee(&self, name: &str, is_value: bool) -> Callee {
        match (self.symbols.get(name), name) {
            (Some(&Symbol::Function(index)), _) => Callee::Function(index),
            (_, "vprintf" | "__assertfail" | "malloc") => Callee::Reader,
            (_, "free") => Callee::Free,
            _ if is_value => Callee::Indirect,
            _ => Callee::External,
        }
    }

    /// Connects every call to its callee, once all functions are in the graph.
    pub fn finish(&mut self, graph: &mut Graph, summaries: &[Summary]) {
        for call in summaries.iter().flat_map(|summary| &summary.calls) {
            match call.callee {
                Callee::Function(index)
                    if summaries[index].params.len() == call.arguments.len()
                        && summaries[index].results.len() == call.results.len() =>
                {
                    self.connect(graph, call, &summaries[index])
                }
                callee => {
                    if let Callee::Function(index) = callee {
                        self.taken[index] = true;
                    }
                    if !matches!(callee, Callee::Reader) {
                        call.arguments.iter().for_each(|&param_id| {
                            self.param_variables[param_id].escape(graph, call.line)
                        });
                    }
                    call.results
                        .iter()
                        .for_each(|&param_id| self.param_variables[param_id].clobber(graph));
                }
            }
        }
        for (summary, _) in summaries
            .iter()
            .zip(&self.taken)
            .filter(|(_, taken)| **taken)
        {
            summary
                .params
                .iter()
                .for_each(|&param_id| self.param_variables[param_id].clobber(graph));
            summary
                .results
                .iter()
                .for_each(|&param_id| self.param_variables[param_id].escape(graph, None));
        }
        for param_id in &self.param_variables {
            if let Some(line) = param_id.address_taken {
                param_id.escape(graph, line);
                param_id.clobber(graph);
            }
        }
    }

    fn connect(&mut self, graph: &mut Graph, call: &Call, callee: &Summary) {
        for (&argument, &param) in call.arguments.iter().zip(&callee.params) {
            for (index, from) in self.param_variables[argument].slots() {
                let to = self.param_variables[param].slot(graph, index);
                graph.derive(to, Step::Copy, from);
            }
            if self.param_variables[argument].address_taken.is_some() {
                self.param_variables[param]
                    .address_taken
                    .get_or_insert(call.line);
            }
        }
        for (&result, &returned) in call.results.iter().zip(&callee.results) {
            for (index, to) in self.param_variables[result].slots() {
                // The result may stem from another caller's argument.
                let from = self.param_variables[returned].slot(graph, index);
                graph.derive(to, Step::MayCopy, from);
            }
            if self.param_variables[result].address_taken.is_some() {
                self.param_variables[returned]
                    .address_taken
                    .get_or_insert(call.line);
            }
        }
    }
}
