//! Runs nvcc.

use std::env::{self, consts::EXE_SUFFIX};
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::cargo::Audience;
use crate::error::{Error, Problem};
use crate::fingerprint::{self, Stamp};
use crate::locate::{find_nvcc, on_path, setting, unlinked};
use crate::{diagnostics, libraries};

/// The variables that choose nvcc, and those that it or its preprocessor reads.
const PLACES: [&str; 4] = ["NVCC", "CUDA_HOME", "CUDA_PATH", "KERNELBIND_HOME"];
const FLAGS: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];
const OTHERS: [&str; 4] = ["NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH", "INCLUDE"];

pub struct Nvcc {
    path: PathBuf,
    /// The host compiler, unless nvcc is told of one by other means.
    host: Option<PathBuf>,
    /// What the host compiler needs in its environment, as MSVC does.
    host_env: Vec<(OsString, OsString)>,
    /// The options for the host code of host files.
    pub host_flags: Vec<OsString>,
    /// The header folders of the libraries that `cargo kernelbind install` has fetched.
    libraries: Vec<PathBuf>,
    /// Changes when the toolkit, the host compiler or a setting does.
    pub identity: u64,
}

/// What a run of nvcc printed, and whether it succeeded.
pub struct Report {
    pub succeeded: bool,
    pub output: String,
}

impl Nvcc {
    /// Starts no nvcc process.
    pub fn find(audience: Audience) -> Result<Self, Error> {
        for name in PLACES.iter().chain(&FLAGS).chain(&OTHERS) {
            audience.watch_variable(name);
        }
        // `PATH` is not watched. It differs between an editor and a shell, which would take turns to rebuild.
        let path = unlinked(find_nvcc()?);

        // Where cc finds no compiler, nvcc tries its own default and reports on that.
        let mut finder = Self::host_build();
        finder.cargo_metadata(audience == Audience::Cargo);
        let tool = finder.try_get_compiler().ok();
        let host_flags = host_flags(tool.as_ref().map_or(&[], cc::Tool::args));
        let tool = tool.filter(|_| setting("NVCC_CCBIN").is_none());
        let host = tool.as_ref().map(|tool| tool.path().to_owned());
        let host_env = tool
            .iter()
            .flat_map(cc::Tool::get_envs)
            .map(|(name, value)| (name.into(), value.into()))
            .collect();

        let real = fs::canonicalize(&path).unwrap_or_else(|_| path.clone());
        let helpers = ["ptxas", "../nvvm/bin/cicc"]
            .map(|name| real.with_file_name(format!("{name}{EXE_SUFFIX}")));
        let compiler = setting("NVCC_CCBIN")
            .or(host.clone())
            .unwrap_or("gcc".into());
        let compiler = on_path(&compiler).unwrap_or(compiler);
        let programs = [&path, &compiler]
            .into_iter()
            .chain(&helpers)
            .filter(|program| program.is_file());
        let programs: Vec<_> = programs
            .inspect(|program| audience.watch(program))
            .map(|program| (program, Stamp::of(program)))
            .collect();
        let settings: Vec<_> = FLAGS.iter().chain(&OTHERS).map(env::var_os).collect();
        let identity = fingerprint::hash(&(programs, settings, &host, &host_env));
        Ok(Self {
            path,
            host,
            host_env,
            host_flags,
            libraries: libraries::installed(),
            identity,
        })
    }

    /// The cc crate's settings for host code. It takes the rest from cargo, and from `CXX` and `CXXFLAGS`.
    pub fn host_build() -> cc::Build {
        let mut build = cc::Build::new();
        build.cpp(true).cargo_warnings(false);
        build.warnings(false).debug(false).pic(true);
        // Outside a build script, cc has no variables to learn these from.
        if env::var_os("TARGET").is_none() {
            let platform = env!("KERNELBIND_PLATFORM");
            build.target(platform).host(platform).opt_level(0);
        }
        build
    }

    pub fn command(&self, flags: &[OsString]) -> Command {
        let mut command = Command::new(&self.path);
        command.args(flags).envs(self.host_env.iter().cloned());
        // These are searched after the user's folders and the toolkit's.
        for folder in &self.libraries {
            command.arg("-isystem").arg(folder);
        }
        if let Some(host) = self
            .host
            .as_ref()
            .filter(|_| !has_flag(flags, &["-ccbin", "--compiler-bindir"]))
        {
            command.arg("-ccbin").arg(host);
        }
        command
    }

    /// A command that has none of the options `unwanted`, from `flags` or from the environment.
    pub fn command_without(&self, flags: &[OsString], unwanted: &[&str]) -> Command {
        let mut flags = flags.to_vec();
        flags.retain(|flag| !unwanted.iter().any(|name| flag == name));
        let mut command = self.command(&flags);
        for name in FLAGS {
            if let Ok(setting) = env::var(name) {
                let words = setting.split(' ').filter(|word| !unwanted.contains(word));
                command.env(name, words.collect::<Vec<_>>().join(" "));
            }
        }
        command
    }

    pub fn run(&self, command: &mut Command) -> Result<Report, Problem> {
        let result = command.output().map_err(Problem::io("run", &self.path))?;
        let output = String::from_utf8_lossy(&[result.stdout, result.stderr].concat()).into_owned();
        Ok(Report {
            succeeded: result.status.success(),
            output,
        })
    }

    /// The error for an architecture that this nvcc lacks.
    pub fn unknown_arch(&self, arch: &str) -> Problem {
        let listing = self.run(Command::new(&self.path).arg("--list-gpu-arch"));
        let listing = match listing.and_then(|report| report.into_output("--list-gpu-arch")) {
            Ok(listing) => listing,
            Err(problem) => return problem,
        };
        let numbers = listing
            .lines()
            .filter_map(|line| line.trim().strip_prefix("compute_")?.parse().ok());
        let mut known: Vec<u32> = numbers.collect();
        known.sort_unstable();
        let valid: Vec<String> = known.iter().map(|number| format!("sm_{number}")).collect();
        Problem::UnknownArch {
            nvcc: self.path.clone(),
            arch: arch.into(),
            valid: valid.join(", "),
        }
    }
}

/// The options that have nvcc pass cc's `flags` to the host compiler.
fn host_flags(flags: &[OsString]) -> Vec<OsString> {
    // Launchers' signatures are read from the debug information, and symbols are renamed in machine code.
    let flags = flags.iter().map(|flag| flag.to_string_lossy());
    let all = flags.chain(["-g".into(), "-fno-lto".into()]);
    // nvcc splits the value at commas.
    all.map(|flag| format!("-Xcompiler={}", flag.replace(',', "\\,")).into())
        .collect()
}

/// The first of the options `names` that nvcc will get, among `flags` or from its environment.
pub fn find_flag(flags: &[OsString], names: &[&'static str]) -> Option<&'static str> {
    let settings = FLAGS.iter().filter_map(env::var_os);
    settings.chain(flags.iter().cloned()).find_map(|text| {
        let text = text.to_string_lossy();
        let mut words = text.split([' ', '=']);
        words.find_map(|word| names.iter().copied().find(|name| *name == word))
    })
}

pub fn has_flag(flags: &[OsString], names: &[&'static str]) -> bool {
    find_flag(flags, names).is_some()
}

impl Report {
    /// The output of a run that succeeded, or else the error for `subject`.
    pub fn into_output(self, subject: &str) -> Result<String, Problem> {
        if self.succeeded {
            return Ok(self.output);
        }
        Err(diagnostics::explain(subject, self.output))
    }
}
