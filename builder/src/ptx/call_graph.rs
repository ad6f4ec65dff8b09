//! Gathers for each kernel what the functions that it can call do.

use std::collections::{BTreeMap, HashSet};

use kernelbind_manifest::Access;

use super::link::{Linker, Symbol};
use super::origins::Origins;
use super::stores::Stores;
use super::summary::{Callee, Summary};
use super::syntax::Program;

/// Which functions and variables each function can reach.
///
/// The vertices are the functions, then the variables (an initialiser may point to another variable),
/// and last one vertex that stands for the target of every indirect call.
pub struct CallGraph {
    next: Vec<Vec<usize>>,
    previous: Vec<Vec<usize>>,
    /// The variables that each vertex names, and what it does to them.
    uses: Vec<Vec<(usize, Access)>>,
    opaque: Vec<bool>,
    dynamic_shared: Vec<bool>,
}

impl CallGraph {
    pub fn new(
        program: &Program<'_>,
        linker: &Linker<'_>,
        summaries: &[Summary],
        origins: &Origins,
        stores: &Stores,
    ) -> Self {
        let first_variable = summaries.len();
        let indirect = first_variable + program.variables.len();
        let mut next = vec![Vec::new(); indirect + 1];
        let mut uses = vec![Vec::new(); indirect + 1];
        let mut opaque = Vec::new();
        for (index, summary) in summaries.iter().enumerate() {
            for call in &summary.calls {
                match call.callee {
                    Callee::Function(callee) => next[index].push(callee),
                    Callee::Indirect => next[index].push(indirect),
                    Callee::External => opaque.push(index),
                    Callee::Reader | Callee::Free => {}
                }
            }
            for &(variable, node) in &summary.variables {
                next[index].push(first_variable + variable);
                uses[index].push((variable, stores.access_through(node).0));
            }
            if !summary
                .dereferenced
                .iter()
                .all(|&address| origins.is_pointer(address))
            {
                opaque.push(index);
            }
            if linker.taken[index] && !program.functions[index].is_kernel {
                next[indirect].push(index);
            }
        }
        for (index, variable) in program.variables.iter().enumerate() {
            for name in &variable.mentions {
                if let Some(&Symbol::Variable(target)) = linker.symbols.get(name) {
                    next[first_variable + index].push(first_variable + target);
                    uses[first_variable + index].push((target, Access::Unknown));
                }
            }
        }
        let mut previous = vec![Vec::new(); next.len()];
        for (from, targets) in next.iter().enumerate() {
            targets.iter().for_each(|&to| previous[to].push(from));
        }
        let opaque = leading_to(&previous, opaque);
        let users = (0..summaries.len()).filter(|&index| summaries[index].dynamic_shared);
        let dynamic_shared = leading_to(&previous, users.collect());
        Self {
            next,
            previous,
            uses,
            opaque,
            dynamic_shared,
        }
    }

    pub fn uses_dynamic_shared(&self, function: usize) -> bool {
        self.dynamic_shared[function]
    }

    pub fn is_opaque(&self, function: usize) -> bool {
        self.opaque[function]
    }

    /// Every mention of a variable, with what is done to it there.
    pub fn all_uses(&self) -> impl Iterator<Item = (usize, Access)> {
        self.uses.iter().flatten().copied()
    }

    /// For each of `functions`, the most that it does to each of the `wanted` variables that it can reach.
    pub fn variables(
        &self,
        functions: impl Iterator<Item = usize>,
        wanted: &[bool],
    ) -> Vec<BTreeMap<usize, Access>> {
        // Code that leads to no such variable is not walked again for each kernel.
        let users = (0..self.uses.len()).filter(|&vertex| {
            self.uses[vertex]
                .iter()
                .any(|&(variable, _)| wanted[variable])
        });
        let relevant = leading_to(&self.previous, users.collect());
        let walk = |function: usize| {
            let (mut found, mut seen, mut pending) =
                (BTreeMap::new(), HashSet::new(), vec![function]);
            while let Some(vertex) = pending.pop() {
                if !relevant[vertex] || !seen.insert(vertex) {
                    continue;
                }
                pending.extend(&self.next[vertex]);
                for &(variable, access) in self.uses[vertex]
                    .iter()
                    .filter(|(variable, _)| wanted[*variable])
                {
                    let most = found.entry(variable).or_insert(access);
                    *most = access.max(*most);
                }
            }
            found
        };
        functions.map(walk).collect()
    }
}

/// For each vertex, whether a path leads from it to a vertex in `pending`.
fn leading_to(previous: &[Vec<usize>], mut pending: Vec<usize>) -> Vec<bool> {
    let mut leads = vec![false; previous.len()];
    while let Some(vertex) = pending.pop() {
        if !std::mem::replace(&mut leads[vertex], true) {
            pending.extend(&previous[vertex]);
        }
    }
    leads
}
