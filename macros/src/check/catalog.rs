//! The kernels that build.rs compiled, looked up by name.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::SystemTime;
use std::{env, fs, io};

use kernelbind_manifest::{Kernel, Manifest, Module, Param, stem};

const NOT_BUILT: &str = "no kernels were compiled for this crate; in build.rs, call \
    `kernelbind_build::Build::new().file(\"src/kernels.cu\").compile()` on a source that has some";

/// Why a crate has no catalog.
pub enum Missing {
    NotBuilt,
    /// The manifest is there but cannot be read, for this reason.
    Damaged(PathBuf, io::Error),
}

impl Missing {
    pub fn message(&self) -> String {
        match self {
            Self::NotBuilt => NOT_BUILT.into(),
            Self::Damaged(path, cause) => format!(
                "the build's manifest {} is damaged ({cause}); run `cargo clean -p {}` to have it made again",
                path.display(),
                env::var("CARGO_PKG_NAME").as_deref().unwrap_or("PACKAGE")
            ),
        }
    }
}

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
    /// For a launcher, its function.
    pub kernel: &'a Kernel,
    /// What a launcher returns.
    pub result: Option<&'a Param>,
}

impl Catalog {
    /// The catalog of the crate being compiled.
    pub fn load() -> Result<Rc<Self>, Missing> {
        let out_dir = env::var_os("OUT_DIR").ok_or(Missing::NotBuilt)?;
        Self::load_from(out_dir.into())
    }

    fn load_from(out_dir: PathBuf) -> Result<Rc<Self>, Missing> {
        thread_local! {
            // A crate may expand the macro hundreds of times, and an editor keeps it loaded for days.
            static LAST: RefCell<Option<Rc<Catalog>>> = const { RefCell::new(None) };
        }
        let path = Manifest::path(&out_dir);
        let missing = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => Missing::NotBuilt,
            _ => Missing::Damaged(path.clone(), error),
        };
        let modified = fs::metadata(&path).and_then(|metadata| metadata.modified());
        let origin = (out_dir, modified.map_err(missing)?);
        if let Some(last) = LAST.with_borrow(Clone::clone)
            && last.origin == origin
        {
            return Ok(last);
        }
        let manifest = Manifest::read(&origin.0).map_err(missing)?;
        if manifest.modules.is_empty() {
            return Err(Missing::NotBuilt);
        }
        let catalog = Rc::new(Self::new(manifest, origin));
        LAST.set(Some(Rc::clone(&catalog)));
        Ok(catalog)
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
                    result: None,
                }
            });
        found.collect()
    }

    /// The kernel whose name is most like `name`, if it is within two typing errors.
    /// Namespaces and template arguments only break ties.
    pub fn nearest(&self, name: &str) -> Option<&Kernel> {
        let kernels = self
            .manifest
            .modules
            .iter()
            .flat_map(|module| &module.kernels);
        let distance = |kernel: &Kernel| strsim::osa_distance(stem(&kernel.name), stem(name));
        let nearest = kernels
            .min_by_key(|kernel| (distance(kernel), strsim::osa_distance(&kernel.name, name)))?;
        (distance(nearest) <= 2).then_some(nearest)
    }
}

fn key(name: &str) -> String {
    let name = kernelbind_manifest::without_abi_tags(name);
    name.trim_start_matches("::").split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_manifest_is_told_from_a_missing_one_in_one_line() {
        let out_dir = tempfile::tempdir().unwrap();
        let message = || match Catalog::load_from(out_dir.path().into()) {
            Ok(_) => panic!("there is nothing to load"),
            Err(missing) => missing.message(),
        };
        assert_eq!(message(), NOT_BUILT);

        let path = Manifest::path(out_dir.path());
        fs::create_dir(path.parent().unwrap()).unwrap();
        for (bytes, cause) in [
            (&b""[..], "EOF while parsing"),
            (b"{\"modules\":[{\"sour", "EOF while parsing"),
            (b"\0\0\0\n\xff", "expected value"),
            (b"{}", "missing field `modules`"),
        ] {
            fs::write(&path, bytes).unwrap();
            let message = message();
            for part in [path.to_str().unwrap(), cause, "cargo clean -p"] {
                assert!(message.contains(part), "{message}");
            }
            assert_eq!(message.lines().count(), 1);
        }
    }
}
