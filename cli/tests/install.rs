//! Which packages `cargo kernelbind nvcc` and `install` ask for. Shell scripts stand in for pip and conda.
#![cfg(all(feature = "embedded-simulator", target_os = "linux"))]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_cargo-kernelbind");

struct Machine(TempDir);

impl Machine {
    fn new(programs: &[&str]) -> Self {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("bin")).unwrap();
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/installer.sh");
        for program in programs {
            symlink(&script, root.path().join("bin").join(program)).unwrap();
        }
        Self(root)
    }

    /// Runs a command on a driver of that version, and returns its standard output or its standard error.
    fn run(&self, driver: &str, arguments: &[&str]) -> Result<String, String> {
        let output = Command::new(PROGRAM)
            .args(["sim", "--", PROGRAM])
            .args(arguments)
            .env_clear()
            .env("PATH", self.0.path().join("bin"))
            .env("KERNELBIND_HOME", self.0.path().join("home"))
            .env("KERNELBIND_SIM_DRIVER", driver)
            .env("LOG", self.0.path().join("log"))
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap().trim().to_owned();
        if output.status.success() {
            Ok(text(output.stdout))
        } else {
            Err(text(output.stderr))
        }
    }

    /// The release of the nvcc that `cargo kernelbind nvcc ARGUMENTS` prints.
    fn nvcc(&self, driver: &str, arguments: &[&str]) -> String {
        let nvcc = self.run(driver, &[&["nvcc"], arguments].concat()).unwrap();
        let said = Command::new(nvcc).arg("--version").output().unwrap().stdout;
        String::from_utf8(said).unwrap().trim().into()
    }

    fn installs(&self) -> Vec<String> {
        let log = fs::read_to_string(self.0.path().join("log")).unwrap();
        log.lines().map(String::from).collect()
    }
}

#[test]
fn a_driver_of_cuda_12_gets_an_nvcc_12_once() {
    let machine = Machine::new(&["python3", "micromamba"]);
    assert_eq!(machine.nvcc("13000", &["13.1"]), "release 13.1, V0");
    for _ in 0..2 {
        assert_eq!(machine.nvcc("12060", &[]), "release 12.6, V0");
    }
    assert_eq!(machine.nvcc("13000", &["12.8"]), "release 12.8, V0");
    assert_eq!(
        machine.installs(),
        [
            "cuda-toolkit[nvcc,cccl,cudart,crt,nvvm]==13.1.*",
            "cuda-version=12.6",
            "cuda-version=12.8"
        ]
    );
}

#[test]
fn a_library_matches_nvcc_and_lands_where_builds_look() {
    let machine = Machine::new(&["python3"]);
    machine.nvcc("13000", &["13.1"]);
    let folder = machine.run("13000", &["install", "curand"]).unwrap();
    assert!(folder.ends_with("home/libraries/curand"), "{folder}");
    assert!(Path::new(&folder).join("include").is_dir());
    assert!(machine.installs()[1].starts_with("cuda-toolkit[curand]==1"));
}

#[test]
fn what_cannot_be_installed_is_told_its_cause() {
    let machine = Machine::new(&["python3"]);
    for (arguments, expected) in [
        (["nvcc", "11.8"], "from 12.4 on"),
        (["nvcc", "latest"], "such as 12.8"),
        (["nvcc", "12.5"], "needs micromamba, mamba or conda"),
        (["install", "blas"], "choose from cublas, "),
    ] {
        let error = machine.run("13000", &arguments).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}
