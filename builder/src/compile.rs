//! Compiles one source for one architecture.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;
use std::{env, fs};

use kernelbind_manifest::{Image, Module};

use crate::cache::{Cache, Compiled};
use crate::describe::Intermediates;
use crate::error::Problem;
use crate::host::{self, HostCode};
use crate::nvcc::{Nvcc, find_flag, has_flag};
use crate::options::Source;
use crate::unit::Unit;
use crate::{fingerprint, headers, ptx};

const DEBUG: [&str; 2] = ["-G", "--device-debug"];
const ARCHITECTURE: [&str; 6] = [
    "-arch",
    "--gpu-architecture",
    "-gencode",
    "--generate-code",
    "-code",
    "--gpu-code",
];

/// One compilation. Its fields, nvcc and the content of the input files determine the result.
#[derive(Hash)]
pub struct Job<'a> {
    pub source: &'a Source,
    pub flags: Vec<OsString>,
    pub defines: &'a BTreeMap<String, String>,
    pub arch: &'a str,
    pub cubin: bool,
    /// Whether this is the one job of a host file that compiles its host code.
    pub host: bool,
}

fn package() -> [Option<OsString>; 2] {
    ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(env::var_os)
}

impl Job<'_> {
    pub fn key(&self, nvcc: &Nvcc) -> u64 {
        fingerprint::hash(&(
            self,
            nvcc.identity,
            package(),
            env::current_dir().ok(),
            env!("KERNELBIND_BUILDER"),
        ))
    }

    /// Leaves the image in `folder`, and a record of it in `cache`.
    pub fn run(&self, nvcc: &Nvcc, folder: &Path, cache: &Cache<'_>) -> Result<Compiled, Problem> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let (start, key) = (SystemTime::now(), self.key(nvcc));
        // An nvcc that outlived an interrupted build may still be writing to that build's folder.
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        let scratch = folder.join(format!("{key:016x}.{}.{number}", process::id()));
        fs::create_dir_all(&scratch).map_err(Problem::io("create", &scratch))?;
        let result =
            Unit::new(&self.source.path, self.defines, &self.source.instances).and_then(|unit| {
                let name = self.source.path.display().to_string();
                let compiled = Run {
                    job: self,
                    nvcc,
                    unit,
                    name,
                    scratch: &scratch,
                }
                .compile(folder)?;
                cache.put(key, &compiled, start, &scratch)?;
                Ok(compiled)
            });
        let _ = fs::remove_dir_all(&scratch);
        result
    }
}

struct Run<'a> {
    job: &'a Job<'a>,
    nvcc: &'a Nvcc,
    unit: Unit,
    name: String,
    scratch: &'a Path,
}

impl Run<'_> {
    fn compile(&self, folder: &Path) -> Result<Compiled, Problem> {
        let (job, name) = (self.job, &self.name);
        let is_debug = has_flag(&job.flags, &DEBUG);
        let wants_lines = is_debug || has_flag(&job.flags, &["-lineinfo", "--generate-line-info"]);
        let mut command = self.nvcc.command(&job.flags);
        command.args((!wants_lines).then_some("-lineinfo"));
        let mut warnings = self.compile_unit("unit", command, job.host)?;
        let ptx = self.read_without_id("unit", "ptx")?;

        let mut marked = headers::marked(&self.read("unit.cpp1.ii")?);
        if job.host {
            marked.extend(headers::marked(&self.read("unit.cpp4.ii")?));
        }
        let mut inputs: Vec<_> = marked
            .into_iter()
            .filter(|file| !file.starts_with(self.scratch) && file.is_file())
            .collect();
        if !inputs.contains(&job.source.path) {
            inputs.push(job.source.path.clone());
        }

        // A debug build keeps its pointers in memory, where the analysis loses them. What a kernel
        // reads and writes follows from its source, so an optimised build of that source is judged.
        let (mut stem, mut optimised) = ("unit", None);
        if is_debug {
            let mut command = self.nvcc.command_without(&job.flags, &DEBUG);
            command.args(["-lineinfo", "-D__CUDACC_DEBUG__", "-w"]);
            stem = "optimised";
            self.compile_unit(stem, command, false)?;
            optimised = Some(self.read_without_id(stem, "ptx")?);
        }
        let intermediates = Intermediates {
            file: name,
            arch: job.arch,
            ptx: optimised.as_ref().unwrap_or(&ptx),
            stubs: &self.read_without_id(stem, "cudafe1.stub.c")?,
            lowered: &self.read_without_id(stem, "cudafe1.gpu")?,
            inputs: &inputs,
        };
        let mut module =
            intermediates.describe(&job.source.instances, |probe| self.probe(stem, probe))?;

        // `-G` may also have come from an options file.
        let target = ptx.lines().find(|line| line.starts_with(".target"));
        let ptx = if wants_lines || target.is_some_and(|line| line.contains("debug")) {
            ptx
        } else {
            ptx::without_lines(&ptx)
        };
        module.images.push(self.image(ptx, folder, &mut warnings)?);
        let host = job.host.then(|| self.host_code(&mut module, folder));
        Ok(Compiled {
            host: host.transpose()?,
            module,
            warnings,
            inputs,
        })
    }

    /// Keeps the unit's object, and adds its launchers to `module`.
    fn host_code(&self, module: &mut Module, folder: &Path) -> Result<HostCode, Problem> {
        let path = self.scratch.join("unit.out");
        let object = fs::read(&path).map_err(Problem::io("read", &path))?;
        let name = format!("{:016x}.o", fingerprint::hash(&(package(), &object)));
        let id = self.read("unit.module_id")?;
        let code = HostCode::new(name, &self.read("unit.ptx")?, |symbol| {
            without_id(symbol, id.trim())
        });
        host::add_launchers(module, &code, &object).map_err(|cause| Problem::DebugInformation {
            file: self.name.clone(),
            cause: cause.to_string(),
        })?;
        let kept = folder.join(&code.object);
        fs::rename(&path, &kept).map_err(Problem::io("write", &kept))?;
        Ok(code)
    }

    /// Compiles the unit to PTX, leaves nvcc's intermediate files under `stem`, and returns the warnings.
    ///
    /// With `host`, the output is an object file.
    fn compile_unit(
        &self,
        stem: &str,
        mut command: Command,
        host: bool,
    ) -> Result<String, Problem> {
        let input = self.write(&format!("{stem}.cu"), self.unit.text.as_bytes())?;
        command.args(&self.unit.flags);
        self.add_files(&mut command, &input);
        // `-fatbin --keep` leaves the host stubs and the lowered source beside the PTX; `-ptx` does not.
        command.arg(if host { "-c" } else { "-fatbin" });
        command.args(["--keep", "--keep-dir"]).arg(self.scratch);
        let report = self.nvcc.run(&mut command)?;

        // With a second architecture, nvcc gives its intermediate files other names, or refuses.
        if !self.scratch.join(format!("{stem}.cpp1.ii")).exists()
            && (report.succeeded || report.output.contains("nvcc fatal"))
            && let Some(flag) = find_flag(&self.job.flags, &ARCHITECTURE)
        {
            return Err(Problem::ArchFlag(flag));
        }
        if !report.succeeded && report.output.contains("Unsupported gpu architecture") {
            return Err(self.nvcc.unknown_arch(self.job.arch));
        }
        report.into_output(&self.name)
    }

    fn image(&self, ptx: String, folder: &Path, warnings: &mut String) -> Result<Image, Problem> {
        let arch = self.job.arch;
        let mut cubin = None;
        if self.job.cubin {
            let (input, output) = (
                self.write("image.ptx", ptx.as_bytes())?,
                self.scratch.join("image.cubin"),
            );
            let mut command = self.nvcc.command(&self.job.flags);
            command
                .args(["-cubin", &format!("-arch={arch}")])
                .arg(&input)
                .arg("-o")
                .arg(&output);
            let said = self.nvcc.run(&mut command)?;
            *warnings += &said.into_output(&format!("{} for {arch}", self.name))?;
            cubin = Some(fs::read(&output).map_err(Problem::io("read", &output))?);
        }
        let stem = fingerprint::hash(&(package(), &self.name, &ptx, &cubin));
        let publish = |extension: &str, bytes: &[u8]| {
            let name = format!("{stem:016x}.{arch}.{extension}");
            let path = folder.join(&name);
            fs::rename(self.write(&name, bytes)?, &path).map_err(Problem::io("write", &path))?;
            Ok(name)
        };
        Ok(Image {
            arch: arch.into(),
            file: publish("ptx", (ptx + "\0").as_bytes())?,
            cubin: cubin.map(|bytes| publish("cubin", &bytes)).transpose()?,
        })
    }

    /// Adds the job's virtual architecture, `input`, and an output beside it.
    fn add_files(&self, command: &mut Command, input: &Path) {
        let arch = self.job.arch.replace("sm_", "compute_");
        command.arg(format!("-gencode=arch={arch},code={arch}"));
        command
            .arg(input)
            .arg("-o")
            .arg(input.with_extension("out"));
    }

    /// Returns what the front end says of the preprocessed unit with `probe` appended.
    fn probe(&self, stem: &str, probe: &str) -> Result<String, Problem> {
        let path = self.scratch.join(format!("{stem}.cpp1.ii"));
        let mut text = fs::read(&path).map_err(Problem::io("read", &path))?;
        text.extend(probe.as_bytes());
        // nvcc takes a `.cup` file to be preprocessed already.
        let input = self.write("probe.cup", &text)?;
        let mut command = self.nvcc.command(&self.job.flags);
        self.add_files(&mut command, &input);
        command.args(["-ptx", "-w", "-Xcudafe", "--error_limit=1000000"]);
        Ok(self.nvcc.run(&mut command)?.output)
    }

    fn read_without_id(&self, stem: &str, extension: &str) -> Result<String, Problem> {
        let id = self.read(&format!("{stem}.module_id"))?;
        Ok(without_id(
            &self.read(&format!("{stem}.{extension}"))?,
            id.trim(),
        ))
    }

    fn read(&self, name: &str) -> Result<String, Problem> {
        let path = self.scratch.join(name);
        let bytes = fs::read(&path).map_err(Problem::io("read", &path))?;
        Ok(String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf, Problem> {
        let path = self.scratch.join(name);
        fs::write(&path, bytes).map_err(Problem::io("write", &path))?;
        Ok(path)
    }
}

/// Takes nvcc's name for the unit out of the symbols that have internal linkage.
///
/// That name varies from run to run, while a kernel must have one symbol in all of its images.
fn without_id(text: &str, id: &str) -> String {
    let mangled = |name: &str| format!("{}{name}", name.len());
    // `-rdc` puts this before each such symbol.
    text.replace(&format!("__nv_static_{}_{id}_", id.len()), "")
        .replace(
            &mangled(&format!("_GLOBAL__N_{id}")),
            &mangled("_GLOBAL__N_1"),
        )
        .replace(&mangled(&format!("_INTERNAL{id}")), &mangled("_INTERNAL"))
}
