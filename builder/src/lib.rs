//! Compiles CUDA C++ from `build.rs`, so that `#[kernelbind::kernel]` can declare its kernels.
//!
//! ```no_run
//! kernelbind_build::Build::new().file("src/blas.cu").compile();
//! ```
//!
//! The build needs nvcc and a host C++ compiler. It needs no GPU and no network.

mod arch;
mod cache;
mod cargo;
mod compile;
mod describe;
mod diagnostics;
mod error;
mod fingerprint;
mod headers;
mod host;
mod jobs;
mod libraries;
mod locate;
mod lowered;
mod merge;
mod nvcc;
mod options;
mod output;
mod ptx;
mod set;
mod signature;
mod source_lines;
mod types;
mod unit;
mod watch;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use kernelbind_manifest::{FOLDER, Manifest};

use crate::cargo::Audience;
pub use crate::error::Error;
use crate::error::Problem;
#[doc(hidden)]
pub use crate::libraries::{LIBRARIES, Library};
pub use crate::locate::find_nvcc;
#[doc(hidden)]
pub use crate::locate::install_folder;
use crate::options::Options;

/// A set of source files and the options to compile them with.
///
/// A build script may compile several sets, each with options of its own.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let (source, out_dir) = (folder.path().join("scale.cu"), folder.path().join("out"));
/// std::fs::write(&source, "template <class T> __global__ void scale(T* x) { *x *= FACTOR; }")?;
/// let built = kernelbind_build::Build::new()
///     .instantiate(&source, "scale<float>")
///     .define("FACTOR", "2")
///     .out_dir(&out_dir) // a build script needs none
///     .try_compile();
/// assert!(built.is_ok(), "{built:?}");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Build {
    options: Options,
    out_dir: Option<PathBuf>,
}

impl Build {
    /// Starts an empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a source file. A relative path starts at the package's root.
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.options.source(path.as_ref());
        self
    }

    /// Adds a source file whose host code is compiled and linked too, so that `#[launcher]` can declare its
    /// `extern "C"` functions. Its kernels can be declared like any others.
    ///
    /// The host files of one set may call each other. They need no libcudart, and work on Linux only.
    ///
    /// ```no_run
    /// kernelbind_build::Build::new().host_file("src/sort.cu").compile();
    /// ```
    pub fn host_file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.options.source(path.as_ref()).is_host = true;
        self
    }

    /// Adds a folder to search for headers.
    pub fn include(&mut self, dir: impl AsRef<Path>) -> &mut Self {
        self.options.includes.push(dir.as_ref().into());
        let dir = dir.as_ref().as_os_str();
        // Outside quotes, nvcc takes a comma to start another folder.
        let has_comma = dir.as_encoded_bytes().contains(&b',');
        let quote = OsStr::new(if has_comma { "\"" } else { "" });
        self.options
            .flags
            .extend(["-I".into(), OsString::from_iter([quote, dir, quote])]);
        self
    }

    /// Defines a preprocessor macro. A value of `None` defines it as 1.
    ///
    /// The value reaches the source as it is, with no quoting needed.
    pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        let value = value.into().unwrap_or("1");
        self.options.defines.insert(name.into(), value.into());
        self
    }

    /// Passes one argument to nvcc, such as `--use_fast_math`.
    pub fn flag(&mut self, flag: &str) -> &mut Self {
        self.options.flags.push(flag.into());
        self
    }

    /// Adds a source file and an argument that nvcc gets for it alone, after those of the set.
    pub fn file_flag(&mut self, file: impl AsRef<Path>, flag: &str) -> &mut Self {
        self.options.source(file.as_ref()).flags.push(flag.into());
        self
    }

    /// Adds an architecture, such as `sm_90`. The default is `sm_75`.
    ///
    /// A GPU runs the newest one that it supports. `KERNELBIND_ARCH`, a list separated by commas,
    /// replaces all that are added here.
    pub fn arch(&mut self, arch: &str) -> &mut Self {
        self.options.archs.push(arch.into());
        self
    }

    /// Chooses whether to embed machine code beside the PTX.
    ///
    /// By default there is a cubin for each architecture that is named, and none for the default one.
    pub fn cubins(&mut self, cubins: bool) -> &mut Self {
        self.options.cubins = Some(cubins);
        self
    }

    /// Adds a source file and an instance of a kernel template in it, such as `ns::scale<float, 4>`.
    ///
    /// If the name is overloaded, add the parameter types: `ns::scale<float, 4>(float*, int)`.
    pub fn instantiate(&mut self, file: impl AsRef<Path>, instance: &str) -> &mut Self {
        self.options
            .source(file.as_ref())
            .instances
            .push(instance.into());
        self
    }

    /// Chooses whether the warnings about this set's declarations are errors.
    ///
    /// `#[kernel]` warns of what is probably a mistake, such as parameters or fields in another order
    /// than the C++ has, or a kernel whose body is compiled out.
    pub fn strict(&mut self, strict: bool) -> &mut Self {
        self.options.strict = strict;
        self
    }

    /// Names the set, so that `#[build = "name"]` can choose it when another set has the same file.
    pub fn name(&mut self, name: &str) -> &mut Self {
        self.options.name = Some(name.into());
        self
    }

    /// Writes the results somewhere other than `OUT_DIR`, for use outside a build script.
    pub fn out_dir(&mut self, dir: impl AsRef<Path>) -> &mut Self {
        self.out_dir = Some(dir.as_ref().into());
        self
    }

    /// Compiles the set, or prints what went wrong and ends the build script.
    pub fn compile(&self) {
        if let Err(error) = self.try_compile() {
            eprintln!("error: {error}");
            process::exit(1);
        }
    }

    /// Compiles the set.
    ///
    /// # Errors
    ///
    /// If nvcc is missing, a source cannot be read, or nvcc rejects a source or an option.
    pub fn try_compile(&self) -> Result<(), Error> {
        self.options.check()?;
        let out_dir = self
            .out_dir
            .clone()
            .or_else(|| env::var_os("OUT_DIR").map(PathBuf::from));
        let out_dir = out_dir.ok_or(Problem::NoOutDir)?;
        let folder = out_dir.join(FOLDER);
        fs::create_dir_all(&folder).map_err(Problem::io("create", &folder))?;

        Audience::Cargo.watch_variable("DOCS_RS");
        let (manifest, files) = if env::var_os("DOCS_RS").is_some() {
            (
                Manifest {
                    docs_only: true,
                    ..Manifest::default()
                },
                Vec::new(),
            )
        } else {
            set::compile(&self.options, &folder, Audience::Cargo)
                .inspect_err(|_| output::note_failure(&out_dir))?
        };
        Ok(output::add(&out_dir, manifest, files)?)
    }

    /// Compiles the set into `folder`, outside a build script, and returns what it holds.
    ///
    /// Nothing goes to standard output, and warnings go to standard error. This is for
    /// `cargo kernelbind`, and is no part of the stable interface.
    #[doc(hidden)]
    pub fn inspect(&self, folder: &Path) -> Result<Manifest, Error> {
        self.options.check()?;
        Ok(set::compile(&self.options, folder, Audience::Terminal)?.0)
    }
}
