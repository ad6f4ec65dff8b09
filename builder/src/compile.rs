//! Compiles one source for one architecture.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;
use std::{env, fs};

use kernelbind_manifest::Image;

use crate::cache::{self, Cache, Compiled};
use crate::describe::Intermediates;
use crate::error::Problem;
use crate::nvcc::{Nvcc, has_flag};
use crate::options::Source;
use crate::unit::Unit;
use crate::{headers, ptx};

/// One compilation. Its fields, nvcc and the content of the input files determine the result.
#[derive(Hash)]
pub struct Job<'a> {
    pub source: &'a Source,
    pub flags: Vec<OsString>,
    pub defines: &'a BTreeMap<String, String>,
    pub arch: &'a str,
    pub cubin: bool,
}

fn package() -> [Option<OsString>; 2] {
    ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(env::var_os)
}

impl Job<'_> {
    pub fn key(&self, nvcc: &Nvcc) -> u64 {
        cache::hash(&(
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
        let wants_lines = has_flag(
            &self.job.flags,
            &["-lineinfo", "--generate-line-info", "-G", "--device-debug"],
        );
        // `-fatbin --keep` leaves the host stubs and the lowered source beside the PTX; `-ptx` does not.
        let mut command = self.front_end("unit", "")?;
        command
            .args(["-fatbin", "--keep", "--keep-dir"])
            .arg(self.scratch);
        command.args((!wants_lines).then_some("-lineinfo"));
        let report = self.nvcc.run(&mut command)?;
        if !report.succeeded && report.output.contains("Unsupported gpu architecture") {
            return Err(self.nvcc.unknown_arch(self.job.arch));
        }
        let mut warnings = report.into_output(&self.name)?;

        let marked = headers::marked(&self.read("unit.cpp1.ii")?).into_iter();
        let mut inputs: Vec<_> = marked
            .filter(|file| !file.starts_with(self.scratch) && file.is_file())
            .collect();
        if !inputs.contains(&self.job.source.path) {
            inputs.push(self.job.source.path.clone());
        }
        let module_id = self.read("unit.module_id")?;
        let read = |name| {
            self.read(name)
                .map(|text| without_id(&text, module_id.trim()))
        };
        let intermediates = Intermediates {
            ptx: &read("unit.ptx")?,
            stubs: &read("unit.cudafe1.stub.c")?,
            lowered: &read("unit.cudafe1.gpu")?,
            inputs: &inputs,
        };
        let mut module = intermediates.describe(
            &self.name,
            self.job.arch,
            &self.job.source.instances,
            |probe| self.probe(probe),
        )?;

        let is_debug = intermediates
            .ptx
            .lines()
            .find(|line| line.starts_with(".target"))
            .is_some_and(|line| line.contains("debug"));
        let ptx = if wants_lines || is_debug {
            intermediates.ptx.into()
        } else {
            ptx::without_lines(intermediates.ptx)
        };
        module.images.push(self.image(ptx, folder, &mut warnings)?);
        Ok(Compiled {
            module,
            warnings,
            inputs,
        })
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
        let stem = cache::hash(&(package(), &self.name, &ptx, &cubin));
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

    /// A command that compiles the unit, with `appendix` at its end, no further than PTX.
    fn front_end(&self, stem: &str, appendix: &str) -> Result<Command, Problem> {
        let input = self.write(
            &format!("{stem}.cu"),
            [&self.unit.text, appendix].concat().as_bytes(),
        )?;
        let arch = self.job.arch.replace("sm_", "compute_");
        let mut command = self.nvcc.command(&self.job.flags);
        command.args(&self.unit.flags);
        command
            .arg(format!("-gencode=arch={arch},code={arch}"))
            .arg(input);
        command
            .arg("-o")
            .arg(self.scratch.join(format!("{stem}.out")));
        Ok(command)
    }

    /// Returns what the front end says of the unit with `probe` appended.
    fn probe(&self, probe: &str) -> Result<String, Problem> {
        let mut command = self.front_end("probe", probe)?;
        command.args([
            "-ptx",
            "-fdevice-syntax-only",
            "-w",
            "-Xcudafe",
            "--error_limit=100000",
        ]);
        Ok(self.nvcc.run(&mut command)?.output)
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
    text.replace(
        &mangled(&format!("_GLOBAL__N_{id}")),
        &mangled("_GLOBAL__N_1"),
    )
    .replace(&mangled(&format!("_INTERNAL{id}")), &mangled("_INTERNAL"))
}
