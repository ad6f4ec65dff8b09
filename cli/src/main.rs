//! `cargo kernelbind`: tools for crates that use kernelbind.

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use cargo_kernelbind::{declare, library, nvcc, sim};

const USAGE: &str = "\
usage: cargo kernelbind COMMAND

  declare FILE...  print the declarations for the kernels of C++ sources; see `declare --help`
  nvcc [RELEASE]   find or install an nvcc that suits the driver, or one such as 12.8, and print its path
  install LIBRARY  install cublas, curand, cutlass or another of NVIDIA's libraries, and print its folder
  sim -- CMD...    run a command with the simulated driver in place of the real one";

const SIMULATOR: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/simulator"));

fn run() -> Result<()> {
    // Cargo passes the subcommand's own name first.
    let arguments: Vec<_> = env::args_os()
        .skip(1)
        .skip_while(|argument| argument == "kernelbind")
        .collect();
    match (
        arguments.first().and_then(|command| command.to_str()),
        arguments.len(),
    ) {
        (Some("declare"), _) => {
            let text = declare::run(&arguments[1..], tempfile::tempdir()?.path())?;
            match io::stdout().write_all(text.as_bytes()) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
                result => result?,
            }
        }
        (Some("nvcc"), 1 | 2) => {
            let release = arguments.get(1).map(|release| release.to_string_lossy());
            println!("{}", nvcc::choose(release.as_deref())?.display());
        }
        (Some("install"), 2) => {
            let folder = library::install(&arguments[1].to_string_lossy())?;
            println!("{}", folder.display());
        }
        (Some("sim"), _) => match sim::exec(SIMULATOR, &arguments[1..])? {},
        (Some("help" | "--help" | "-h"), _) => println!("{USAGE}"),
        _ => bail!("expected a command\n\n{USAGE}"),
    }
    Ok(())
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
