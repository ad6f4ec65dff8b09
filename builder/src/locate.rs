//! Finds nvcc.

use std::env::{self, consts::EXE_SUFFIX};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Error, Problem};

pub(crate) fn setting(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// Where the command-line tool installs nvcc, from NVIDIA's wheels or from conda-forge.
pub fn install_folder() -> Option<PathBuf> {
    let default = || Some(env::home_dir()?.join(".cache").join("kernelbind"));
    Some(setting("KERNELBIND_HOME").or_else(default)?.join("cuda"))
}

/// Returns the nvcc that a [`Build`](crate::Build) would run.
///
/// That is `NVCC` if it is set. Otherwise it is the first found under `CUDA_HOME`, `CUDA_PATH`,
/// `PATH`, `/usr/local/cuda`, `/opt/cuda` and the folder that `cargo kernelbind nvcc` installs into.
///
/// # Errors
///
/// If there is none. The error lists the places tried.
pub fn find_nvcc() -> Result<PathBuf, Error> {
    if let Some(chosen) = setting("NVCC") {
        let found = if chosen.is_file() {
            Some(chosen.clone())
        } else {
            on_path(&chosen)
        };
        return Ok(found.ok_or(Problem::WrongNvcc(chosen))?);
    }
    let name = PathBuf::from(format!("nvcc{EXE_SUFFIX}"));
    let under = |root: PathBuf| root.join("bin").join(&name);
    let places = [
        ("CUDA_HOME", setting("CUDA_HOME").map(under)),
        ("CUDA_PATH", setting("CUDA_PATH").map(under)),
        ("PATH", on_path(&name)),
        ("system", Some(under("/usr/local/cuda".into()))),
        ("system", Some(under("/opt/cuda".into()))),
        (
            "KERNELBIND_HOME",
            install_folder().map(|dir| under(dir.join("nvidia").join("cu13"))),
        ),
        ("KERNELBIND_HOME", install_folder().map(under)),
    ];
    let mut tried = String::new();
    for (origin, place) in places {
        let _ = match place {
            Some(file) if file.is_file() => return Ok(file),
            Some(file) => writeln!(tried, "  {origin}: {}", file.display()),
            None => writeln!(tried, "  {origin}: none"),
        };
    }
    Err(Problem::NoNvcc { tried }.into())
}

/// The file that running the program `name` would start.
pub(crate) fn on_path(name: &Path) -> Option<PathBuf> {
    let mut with_suffix = name.as_os_str().to_owned();
    with_suffix.push(EXE_SUFFIX);
    let path = env::var_os("PATH")?;
    env::split_paths(&path)
        .flat_map(|dir| [dir.join(name), dir.join(&with_suffix)])
        .find(|file| file.is_file())
}

/// The path by which to run `nvcc`, which looks for its toolkit beside the name that it was run by.
///
/// A link to anything but a toolkit's nvcc is kept, since a program such as ccache goes by its name.
pub(crate) fn unlinked(nvcc: PathBuf) -> PathBuf {
    let is_in_toolkit = |nvcc: &Path| nvcc.with_file_name("nvcc.profile").is_file();
    match fs::canonicalize(&nvcc) {
        Ok(real) if !is_in_toolkit(&nvcc) && is_in_toolkit(&real) => real,
        _ => nvcc,
    }
}
