//! Writes the declarations for all that some sources hold.

mod instances;
mod items;
mod launchers;
mod names;
mod options;
mod pointers;
mod types;

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, ensure};

use self::items::Writer;
pub use self::options::USAGE;

/// What `cargo kernelbind declare ARGUMENTS` prints. nvcc's results go in `folder`.
pub fn run(arguments: &[OsString], folder: &Path) -> Result<String> {
    let Some(build) = options::parse(arguments)? else {
        return Ok(format!("{USAGE}\n"));
    };
    let mut modules = build.inspect(folder)?.modules;
    for module in &mut modules {
        // Including CUB brings in this kernel, whose attributes tell CUB the architecture.
        let is_cubs = |name: &str| name.starts_with("cub::") && name.contains("::EmptyKernel<");
        module.kernels.retain(|kernel| !is_cubs(&kernel.name));
    }
    ensure!(
        modules
            .iter()
            .any(|module| module.is_host || !module.kernels.is_empty()),
        "nvcc found no kernel; a template has none until you name one, as in \
         `--instantiate 'scale<float, 4>'`, and others may need an `--arch` or a `-D`; \
         for host launchers, write `--host FILE`"
    );
    Ok(Writer::new(&modules).write())
}
