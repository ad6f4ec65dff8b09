//! The kernels that build.rs compiled, looked up by name.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::SystemTime;
use std::{env, fs};

use kernelbind_manifest::{Kernel, Manifest, Module};

pub const NOT_BUILT: &str = "no kernels were compiled for this crate; in build.rs, call \
    `kernelbind_build::Build::new().file(\"src/kernels.cu\").compile()` on a source that has some";

pub struct Catalog {
    manifest: Manifest,
    /// For each way to name a kernel, the indices of its module and of the kernel in that module.
    names: HashMap<String, Vec<(usize, usize)>>,
    /// The `OUT_DIR` that the manifest was read from, and when the manifest was last changed.
    origin: (PathBuf, SystemTime),
}

#[derive(Clone, Copy)]
pub struct CompiledKernel<'a> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
}

impl Catalog {
    /// The catalog of the crate being compiled, if its build script compiled any source.
    pub fn load() -> Option<Rc<Self>> {
        thread_local! {
            // A crate may expand the macro hundreds of times, and an editor keeps it loaded for days.
            static LAST: RefCell<Option<Rc<Catalog>>> = const { RefCell::new(None) };
        }
        let out_dir = PathBuf::from(env::var_os("OUT_DIR")?);
        let modified = fs::metadata(Manifest::path(&out_dir))
            .ok()?
            .modified()
            .ok()?;
        let origin = (out_dir, modified);
        LAST.with_borrow_mut(|last| {
            if last.as_ref().is_none_or(|last| last.origin != origin) {
                *last = Some(Rc::new(Self::new(Manifest::read(&origin.0).ok()?, origin)));
            }
            last.clone().filter(|catalog| !catalog.modules().is_empty())
        })
    }

    pub fn new(manifest: Manifest, origin: (PathBuf, SystemTime)) -> Self {
        let mut names: HashMap<_, Vec<(usize, usize)>> = HashMap::new();
        for (m, module) in manifest.modules.iter().enumerate() {
            for (k, kernel) in module.kernels.iter().enumerate() {
                let signature = kernel.signature();
                for name in [&kernel.name, &signature]
                    .into_iter()
                    .chain(&kernel.aliases)
                {
                    let named = names.entry(key(name)).or_default();
                    if named.last() != Some(&(m, k)) {
                        named.push((m, k));
                    }
                }
            }
        }
        Self {
            manifest,
            names,
            origin,
        }
    }

    pub fn modules(&self) -> &[Module] {
        &self.manifest.modules
    }

    /// The kernels with this name, or with this name and parameter list.
    pub fn find(&self, name: &str) -> Vec<CompiledKernel<'_>> {
        let found = self
            .names
            .get(&key(name))
            .into_iter()
            .flatten()
            .map(|&(m, k)| {
                let module = &self.manifest.modules[m];
                CompiledKernel {
                    module,
                    kernel: &module.kernels[k],
                }
            });
        found.collect()
    }

    /// The kernel whose name is most like `name`, where namespaces and template arguments only break ties.
    pub fn nearest(&self, name: &str) -> Option<&Kernel> {
        let kernels = self
            .manifest
            .modules
            .iter()
            .flat_map(|module| &module.kernels);
        kernels.min_by_key(|kernel| {
            (
                strsim::osa_distance(stem(&kernel.name), stem(name)),
                strsim::osa_distance(&kernel.name, name),
            )
        })
    }
}

fn key(name: &str) -> String {
    let name = kernelbind_manifest::without_abi_tags(name);
    name.trim_start_matches("::").split_whitespace().collect()
}

/// A name without its namespaces, template arguments and parameters.
pub fn stem(name: &str) -> &str {
    let path = name.split(['<', '(']).next().unwrap_or(name);
    path.rsplit("::").next().unwrap_or(path)
}
