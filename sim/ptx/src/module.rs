//! A parsed module and its kernels.

use std::collections::HashMap;
use std::fmt::{self, Debug, Formatter};
use std::sync::{Arc, OnceLock};

use crate::program::Program;
use crate::symbols::{Reach, Symbol, Symbols};
use crate::syntax::{self, Header, Item};
use crate::{Fault, FaultKind, Launch, Memory, ParseError, decode, machine};

/// Bounds on what one block may ask the host for.
const MAX_THREADS: u128 = 1024;
const MAX_SHARED: usize = 1 << 24;

/// A parsed PTX module.
pub struct Module {
    header: Header,
    source: Arc<Source>,
    kernels: Vec<Kernel>,
    kernels_by_name: HashMap<String, usize>,
}

/// What kernels are decoded from.
struct Source {
    text: String,
    symbols: Symbols,
}

impl Module {
    /// Parses PTX text. Instructions are not judged until their kernel is launched.
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        let mut symbols = Symbols::default();
        let mut entries = Vec::new();
        let header = syntax::parse_items(text, |item| {
            if let Item::Function(function) = &item
                && function.is_kernel
                && function.body.is_some()
            {
                entries.push(Entry::new(function));
            }
            symbols.add(&item)
        })?;
        let source = Arc::new(Source {
            text: text.to_owned(),
            symbols,
        });
        let kernels_by_name = entries
            .iter()
            .map(|entry| entry.name.clone())
            .zip(0..)
            .collect();
        let kernels = entries
            .into_iter()
            .map(|mut entry| {
                if let Symbol::Function(index) = source.symbols.by_name[&entry.name] {
                    entry.reach = source.symbols.reach(index);
                }
                Kernel {
                    source: source.clone(),
                    entry: Arc::new(entry),
                }
            })
            .collect();
        Ok(Self {
            header,
            source,
            kernels,
            kernels_by_name,
        })
    }
    /// The `.version`, as major and minor.
    pub fn version(&self) -> (u32, u32) {
        self.header.version
    }
    /// The architecture in `.target`, such as `sm_80` or `sm_90a`.
    pub fn target(&self) -> &str {
        &self.header.target
    }
    /// The `.global` and `.const` variables, which the caller allocates and initialises.
    pub fn variables(&self) -> &[Variable] {
        &self.source.symbols.variables
    }
    /// Every kernel, in the order of the text.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }
    /// The kernel with this (mangled) name.
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels_by_name
            .get(name)
            .map(|&index| &self.kernels[index])
    }
}

/// A `.global` or `.const` variable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// Its name in the PTX.
    pub name: String,
    /// Its size in bytes.
    pub size: usize,
    /// Its alignment in bytes.
    pub align: usize,
    /// Whether it is `.const`.
    pub constant: bool,
    /// Its first bytes; the rest, up to `size`, are zero.
    pub init: Vec<u8>,
    /// The parts of `init` that depend on the address of a variable.
    pub relocations: Vec<Relocation>,
}

impl Variable {
    /// All `size` initial bytes with the relocations applied, given the address of each of the module's variables.
    ///
    /// # Panics
    ///
    /// If `addresses` lacks a variable that this one points to.
    pub fn image(&self, addresses: &[u64]) -> Vec<u8> {
        let mut image = vec![0; self.size];
        image[..self.init.len()].copy_from_slice(&self.init);
        for Relocation {
            offset,
            target,
            addend,
            bytes,
        } in &self.relocations
        {
            let address = addresses[*target]
                .wrapping_add_signed(*addend)
                .to_le_bytes();
            image[*offset..][..bytes.len()].copy_from_slice(&address[bytes.clone()]);
        }
        image
    }
}

/// An address inside a variable's initial value. [`Variable::image`] applies it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Relocation {
    /// Where it goes in the variable.
    pub offset: usize,
    /// The index of the variable pointed to.
    pub target: usize,
    /// Added to that variable's address.
    pub addend: i64,
    /// Which bytes of the little-endian sum are stored: PTX may spell a pointer a byte at a time.
    pub bytes: std::ops::Range<usize>,
}

/// A kernel. Cloning is cheap, and a clone outlives its module.
#[derive(Clone)]
pub struct Kernel {
    source: Arc<Source>,
    entry: Arc<Entry>,
}

struct Entry {
    name: String,
    params: Vec<Param>,
    max_threads: Option<[u32; 3]>,
    required_threads: Option<[u32; 3]>,
    cluster: ClusterDirectives,
    reach: Reach,
    program: OnceLock<Result<Program, ParseError>>,
}

impl Entry {
    fn new(function: &syntax::Function<'_>) -> Self {
        let mut end = 0usize;
        let params = function.params.iter().map(|param| {
            let offset = end.next_multiple_of(param.align);
            end = offset + param.size;
            Param {
                offset,
                size: param.size,
            }
        });
        Self {
            name: function.name.to_owned(),
            params: params.collect(),
            max_threads: function.max_threads,
            required_threads: function.required_threads,
            cluster: function.cluster,
            reach: Reach::default(),
            program: OnceLock::new(),
        }
    }
}

impl Kernel {
    /// Its name in the PTX.
    pub fn name(&self) -> &str {
        &self.entry.name
    }
    /// Where each argument goes in [`Launch::params`].
    pub fn params(&self) -> &[Param] {
        &self.entry.params
    }
    /// The length of [`Launch::params`].
    pub fn param_bytes(&self) -> usize {
        self.params()
            .last()
            .map_or(0, |last| last.offset + last.size)
    }
    /// The shared memory that it declares with a size.
    pub fn static_shared_bytes(&self) -> u32 {
        self.entry.reach.static_shared as u32
    }
    /// Its `.maxntid`, whose product limits the threads in a block.
    pub fn max_threads(&self) -> Option<[u32; 3]> {
        self.entry.max_threads
    }
    /// Its `.reqntid`, the only block shape allowed.
    pub fn required_threads(&self) -> Option<[u32; 3]> {
        self.entry.required_threads
    }
    /// What it demands of clusters.
    pub fn cluster(&self) -> ClusterDirectives {
        self.entry.cluster
    }
    /// The length of its module's text, which helps to tell kernels of one name apart.
    pub fn module_bytes(&self) -> usize {
        self.source.text.len()
    }
    /// Whether it, or a function that it can call, has `griddepcontrol.wait`.
    pub fn has_grid_wait(&self) -> bool {
        self.program().is_ok_and(|program| program.has_grid_wait)
    }
    /// Runs it to completion and returns the number of instructions executed, summed over threads.
    ///
    /// An empty grid runs nothing, but still fails if the kernel has an unsupported instruction.
    pub fn run<M: Memory>(
        &self,
        launch: &Launch<'_>,
        memory: &mut M,
    ) -> Result<u64, Fault<M::Error>> {
        let before_start = |kind, line| Fault {
            kind,
            block: [0; 3],
            thread: [0; 3],
            line,
        };
        let program = self.program().map_err(|error| {
            before_start(FaultKind::Unsupported(error.message.clone()), error.line)
        })?;
        if let Some(problem) = self.misfit(launch) {
            return Err(before_start(FaultKind::Invalid(problem), program.line));
        }
        machine::run(program, launch, memory)
    }

    fn program(&self) -> Result<&Program, &ParseError> {
        let Source { text, symbols } = &*self.source;
        let entry = &*self.entry;
        let decode = || decode::program(text, symbols, &entry.reach, &entry.params);
        entry.program.get_or_init(decode).as_ref()
    }

    fn misfit(&self, launch: &Launch<'_>) -> Option<String> {
        let threads: u128 = launch
            .block
            .iter()
            .map(|&extent| u128::from(extent))
            .product();
        let shared = self.entry.reach.dynamic_shared + launch.dynamic_shared_bytes as usize;
        let variables = self.source.symbols.variables.len();
        let (what, expected, found) = if launch.params.len() < self.param_bytes() {
            (
                "bytes of arguments",
                self.param_bytes().to_string(),
                launch.params.len().to_string(),
            )
        } else if launch.variables.len() < variables {
            (
                "addresses of variables",
                variables.to_string(),
                launch.variables.len().to_string(),
            )
        } else if !(1..=MAX_THREADS).contains(&threads) {
            (
                "threads in a block",
                format!("1 to {MAX_THREADS}"),
                threads.to_string(),
            )
        } else if !(1..=machine::MAX_BLOCKS).contains(&launch.cluster_blocks()) {
            (
                "blocks in a cluster",
                format!("1 to {}", machine::MAX_BLOCKS),
                launch.cluster_blocks().to_string(),
            )
        } else if (0..3).any(|axis| !launch.grid[axis].is_multiple_of(launch.cluster_shape()[axis]))
        {
            (
                "blocks",
                format!("a multiple of {:?}", launch.cluster_shape()),
                format!("{:?}", launch.grid),
            )
        } else if shared > MAX_SHARED {
            (
                "bytes of shared memory",
                format!("at most {MAX_SHARED}"),
                shared.to_string(),
            )
        } else {
            return None;
        };
        Some(format!(
            "`{}` takes {expected} {what}, but the launch has {found}",
            self.name()
        ))
    }
}

/// What a kernel demands of clusters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClusterDirectives {
    /// `.explicitcluster`: a launch must have a cluster shape.
    pub explicit: bool,
    /// `.reqnctapercluster`: the only shape allowed.
    pub required: Option<[u32; 3]>,
    /// `.maxclusterrank`: the most blocks allowed.
    pub max_blocks: Option<u32>,
    /// `.blocksareclusters`: the grid that the driver is given counts clusters.
    pub grid_counts_clusters: bool,
}

/// The place of one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    /// Its first byte.
    pub offset: usize,
    /// Its size in bytes.
    pub size: usize,
}

impl Debug for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module")
            .field("target", &self.target())
            .field("kernels", &self.kernels)
            .finish_non_exhaustive()
    }
}

impl Debug for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.name()).finish()
    }
}
