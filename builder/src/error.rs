//! What can stop a build.

use std::io;
use std::path::{Path, PathBuf};

/// Why a build failed. Its text names the cause and the remedy.
///
/// ```
/// # let out_dir = tempfile::tempdir()?;
/// let error = kernelbind_build::Build::new().file("missing.cu").out_dir(&out_dir).try_compile().unwrap_err();
/// assert!(error.to_string().contains("missing.cu"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(#[from] Problem);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("there is nothing to compile; add a source with `.file(\"src/kernels.cu\")`")]
    NoSources,
    #[error("OUT_DIR is not set; call this from build.rs, or choose a folder with `.out_dir(..)`")]
    NoOutDir,
    #[error(
        "nvcc was not found. Looked in:\n{tried}\
         Install the CUDA toolkit, or run `cargo kernelbind nvcc` to get nvcc alone \
         (`cargo xtask nvcc` in kernelbind's own checkout). \
         If it is installed elsewhere, set NVCC to its path."
    )]
    NoNvcc { tried: String },
    #[error(
        "NVCC is set to {0:?}, which is not a file; correct it, or unset it to search for nvcc"
    )]
    WrongNvcc(PathBuf),
    #[error("{nvcc} has no architecture `{arch}`; choose from {valid}")]
    UnknownArch {
        nvcc: PathBuf,
        arch: String,
        valid: String,
    },
    #[error(
        "nvcc cannot search {0} for headers, because it garbles apostrophes; \
         give a relative path without one, or rename the folder"
    )]
    Apostrophe(PathBuf),
    #[error(
        "nvcc's `{0}` is among the flags, or in NVCC_APPEND_FLAGS or NVCC_PREPEND_FLAGS; remove it, and \
         choose architectures with `.arch(\"sm_90\")` or KERNELBIND_ARCH"
    )]
    ArchFlag(&'static str),
    #[error("nvcc failed on {subject}:\n{output}{hint}")]
    Nvcc {
        subject: String,
        output: String,
        hint: String,
    },
    #[error(
        "the compiler found NUL characters in {0}, as it does in UTF-16; save the file as UTF-8"
    )]
    Nul(String),
    #[error(
        "cannot define `{name}` as {value:?}; a name is an identifier, perhaps with parameters, \
         and a value is one line that does not end with a backslash"
    )]
    Define { name: String, value: String },
    #[error("`{instance}` in {file} is not a kernel; `.instantiate` takes a `__global__` function")]
    NotAKernel { instance: String, file: String },
    #[error(
        "{file} uses `{symbol}`, which it does not define. Each file is a module of its own, and device \
         code is not linked across files; define it in a header, or `#include` the file that does"
    )]
    Undefined { symbol: String, file: String },
    #[error("`.host_file` works only for Linux; use `.file`, and launch the kernels from Rust")]
    HostPlatform,
    #[error(
        "{file} calls `{calls}`, which kernelbind's CUDA runtime for host launchers does not have; \
         make that call from Rust, or leave the code that makes it out of the host files"
    )]
    RuntimeCall { file: String, calls: String },
    #[error("cannot link the host files: {0}")]
    Link(String),
    #[error(
        "cannot read the launchers of {file} from the host compiler's debug information: {cause}; \
         remove flags that compress, split or reduce that information"
    )]
    DebugInformation { file: String, cause: String },
    #[error("cannot share jobs with cargo: {0}")]
    Jobs(io::Error),
    #[error("cannot {action} {path}: {cause}")]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error(
        "nvcc gave no usable C++ signature for kernel `{entry}` of {file}, so declarations cannot \
         be checked; please report this with the output of `nvcc --version`"
    )]
    NoSignature { entry: String, file: String },
    #[error(
        "nvcc could not describe parameter types such as `{first}`, so declarations cannot be \
         checked; unless the source has names of its own that start with `kernelbind_`, please \
         report this with the output of `nvcc --version`. nvcc said:\n{output}"
    )]
    Probe { first: String, output: String },
    #[error(
        "{file} has `{first}` for one architecture and `{second}` for another, with parameters \
         that differ in type or size; one declaration cannot match both"
    )]
    SignatureVaries {
        file: String,
        first: String,
        second: String,
    },
}

impl Problem {
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io {
            action,
            path: path.into(),
            cause,
        }
    }
}
