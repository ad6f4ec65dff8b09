//! NVIDIA's libraries that come apart from nvcc, and that `cargo kernelbind install` can fetch.

use std::path::PathBuf;

use crate::locate::install_folder;

/// A library whose headers a source may include.
#[derive(Debug)]
pub struct Library {
    /// Its name on the command line.
    pub name: &'static str,
    /// How the paths of its headers start.
    pub headers: &'static [&'static str],
}

/// Every library that can be installed.
pub const LIBRARIES: [Library; 6] = [
    Library::new("cublas", &["cublas"]),
    Library::new("cufft", &["cufft"]),
    Library::new("curand", &["curand"]),
    Library::new("cusolver", &["cusolver"]),
    Library::new("cusparse", &["cusparse"]),
    Library::new("cutlass", &["cutlass/", "cute/"]),
];

impl Library {
    const fn new(name: &'static str, headers: &'static [&'static str]) -> Self {
        Self { name, headers }
    }

    /// Where it is installed, with an `include` folder and perhaps a `lib` folder.
    pub fn folder(&self) -> Option<PathBuf> {
        Some(
            install_folder()?
                .with_file_name("libraries")
                .join(self.name),
        )
    }
}

/// The header folder of each library that is installed.
pub(crate) fn installed() -> Vec<PathBuf> {
    let folders = LIBRARIES.iter().filter_map(Library::folder);
    folders
        .map(|folder| folder.join("include"))
        .filter(|folder| folder.is_dir())
        .collect()
}
