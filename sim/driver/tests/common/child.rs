//! Runs a test's body in a process of its own, with the simulator as its `libcuda`.
//!
//! A fault lasts as long as its context and the loader reads its path only at start, so each test
//! runs its own binary again, filtered down to itself.

use std::env;
use std::path::Path;
use std::process::Command;

const IN_CHILD: &str = "KERNELBIND_TEST_CHILD";

pub struct Outcome {
    /// Whether the body returned.
    pub passed: bool,
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn assert_success(&self) {
        let Self {
            passed,
            status,
            stdout,
            stderr,
        } = self;
        assert!(
            *passed && *status == Some(0),
            "status {status:?}\n{stdout}\n{stderr}"
        );
    }
}

pub enum Driver {
    Simulated,
    Installed,
}

/// Runs `body`, which must be a closure written in the test function, with these variables set.
///
/// Returns `None` in the child, where the test has nothing more to do.
pub fn run<F: FnOnce()>(driver: Driver, variables: &[(&str, &str)], body: F) -> Option<Outcome> {
    if env::var_os(IN_CHILD).is_some() {
        body();
        return None;
    }
    let path = std::any::type_name::<F>().trim_end_matches("::{{closure}}");
    let (_, test) = path.split_once("::").unwrap();
    let binary = env::current_exe().unwrap();
    let mut command = Command::new(&binary);
    command
        .args([test, "--exact", "--nocapture", "--include-ignored"])
        .env(IN_CHILD, "1");
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("KERNELBIND_SIM_") && text != "KERNELBIND_SIM_COMPARE" {
            command.env_remove(&name);
        }
    }
    command.envs(variables.iter().copied());

    let output = match driver {
        Driver::Installed => command.output(),
        Driver::Simulated => {
            let library = binary.with_file_name("libkernelbind_sim.so");
            assert!(library.exists(), "{} has not been built", library.display());
            let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
                .join(format!("{}-{test}", std::process::id()).replace(':', "-"));
            std::fs::create_dir_all(&folder).unwrap();
            for name in ["libcuda.so", "libcuda.so.1"] {
                std::os::unix::fs::symlink(&library, folder.join(name)).unwrap();
            }
            let inherited = env::var_os("LD_LIBRARY_PATH");
            let search = [folder.clone()]
                .into_iter()
                .chain(inherited.iter().flat_map(env::split_paths));
            let output = command
                .env("LD_LIBRARY_PATH", env::join_paths(search).unwrap())
                .output();
            std::fs::remove_dir_all(folder).unwrap();
            output
        }
    };
    let output = output.unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    Some(Outcome {
        passed: stdout.contains("1 passed"),
        status: output.status.code(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        stdout,
    })
}

/// Runs `body` on the simulator, and passes if it does.
#[track_caller]
pub fn simulated(body: impl FnOnce()) {
    simulated_with(&[], body);
}

/// Like `simulated`, with these variables set.
#[track_caller]
pub fn simulated_with(variables: &[(&str, &str)], body: impl FnOnce()) {
    if let Some(outcome) = run(Driver::Simulated, variables, body) {
        outcome.assert_success();
    }
}
