//! Unpacks wheels with pip.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, bail, ensure};

/// Unpacks `wheels` into `target`, whose parent is a scratch folder. `options` go to `pip install`.
pub fn install(wheels: &str, options: &[&str], target: &Path) -> Result<()> {
    let status = pip(&target.with_file_name("venv"))?
        .args(["install", "--quiet", "--no-compile", "--only-binary=:all:"])
        .args(options)
        .args([wheels, "--target"])
        .arg(target)
        .env("PIP_ROOT_USER_ACTION", "ignore")
        .stdout(io::stderr())
        .status()?;
    ensure!(status.success(), "pip could not install {wheels}");
    Ok(())
}

/// Whether `command` can be run and succeeds.
pub fn works(command: &mut Command) -> bool {
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
    status.is_ok_and(|status| status.success())
}

/// pip itself, or else the one in a new virtual environment at `environment`.
fn pip(environment: &Path) -> Result<Command> {
    let pip_of = |python: &Path| {
        let mut command = Command::new(python);
        command.args(["-m", "pip"]);
        command
    };
    for python in ["python3", "python"].map(Path::new) {
        if works(pip_of(python).arg("--version")) {
            return Ok(pip_of(python));
        }
        if works(Command::new(python).args(["-m", "venv"]).arg(environment)) {
            return Ok(pip_of(&environment.join(if cfg!(windows) {
                "Scripts/python"
            } else {
                "bin/python"
            })));
        }
    }
    bail!("this needs Python 3 with pip or venv")
}
