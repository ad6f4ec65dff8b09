//! Times builds of candle's kernels against bare nvcc.
//!
//! `cargo bench -p kernelbind-build --profile dev --bench build [-- [host] [ROUNDS]]`
//!
//! The `dev` profile is that of a build script, whatever the profile of its package. Linux only.

#[path = "../../tests/corpus/sources.rs"]
mod sources;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::Instant;
use std::{env, fs, thread};

use kernelbind_build::{Build, find_nvcc};
use kernelbind_manifest::Manifest;

use crate::sources::{CANDLE as FILES, CANDLE_FLAGS as FLAGS, package};

const SOURCES: &str = "../tests/third-party/sources/Cargo.toml";

fn main() {
    let mut arguments = env::args().skip(1).filter(|argument| argument != "--bench");
    match arguments.next().as_deref() {
        Some("script") => candle(Path::new("src")).compile(),
        Some("host-script") => host(Path::new(&arguments.next().expect("a source"))).compile(),
        Some("host") => compare_host(rounds(arguments.next().as_deref())),
        text => compare(rounds(text)),
    }
}

fn rounds(text: Option<&str>) -> usize {
    text.map_or(3, |text| text.parse().expect("a number of rounds"))
}

fn host(file: &Path) -> Build {
    let mut build = Build::new();
    FLAGS.iter().for_each(|flag| _ = build.flag(flag));
    build.host_file(file).arch("sm_80");
    build
}

fn candle(folder: &Path) -> Build {
    let mut build = Build::new();
    FILES
        .iter()
        .for_each(|name| _ = build.file(folder.join(format!("{name}.cu"))));
    FLAGS.iter().for_each(|flag| _ = build.flag(flag));
    build.arch("sm_80").cubins(false);
    build
}

/// The seconds that `work` takes by the clock, and those that its child processes spend on a CPU.
fn time(work: impl FnOnce()) -> [f64; 2] {
    let cpu = || -> f64 {
        let stat = fs::read_to_string("/proc/self/stat").unwrap();
        let fields = stat.rsplit_once(')').unwrap().1.split_whitespace();
        fields
            .skip(13)
            .take(2)
            .map(|ticks| ticks.parse::<f64>().unwrap() / 100.0)
            .sum()
    };
    let (start, before) = (Instant::now(), cpu());
    work();
    [start.elapsed().as_secs_f64(), cpu() - before]
}

fn run(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// Prints the medians of both clocks. Each round has our times, and then nvcc's.
fn report(case: &str, times: &[[[f64; 2]; 2]]) {
    for (clock, suffix) in ["", "-cpu"].iter().enumerate() {
        let [ours, bare] = [0, 1].map(|side| {
            let mut seconds: Vec<f64> = times.iter().map(|round| round[side][clock]).collect();
            seconds.sort_by(f64::total_cmp);
            seconds[times.len() / 2]
        });
        println!("{case}{suffix} {ours:.2} {bare:.2} {:.2}", ours / bare);
    }
}

/// Both sides make a cubin, PTX and an object, for a large file of launchers and for a small one.
fn compare_host(rounds: usize) {
    let folder = package(SOURCES.as_ref(), "candle-kernels").join("src");
    for (case, name) in [
        ("build-host", "mmvq_gguf.cu"),
        ("build-host-small", "moe/moe_gguf.cu"),
    ] {
        let (root, file) = (tempfile::tempdir().unwrap(), folder.join(name));
        let round = |number: usize| {
            let mut script = Command::new(env::current_exe().unwrap());
            script.arg("host-script").arg(&file);
            script.env("OUT_DIR", root.path().join(number.to_string()));
            let mut bare = Command::new(find_nvcc().unwrap());
            bare.args(FLAGS)
                .args(["-arch=sm_80", "-Xcompiler=-fPIC", "-c"]);
            bare.arg(&file).current_dir(root.path());
            [script, bare].map(|mut command| time(|| run(&mut command)))
        };
        report(case, &Vec::from_iter((0..rounds).map(round)));
    }
}

fn compare(rounds: usize) {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    run(Command::new("cp")
        .arg("-r")
        .arg(package(SOURCES.as_ref(), "candle-kernels").join("src"))
        .arg(root));
    // Both sides run nvcc through this, which counts the runs.
    let nvcc = root.join("nvcc");
    fs::write(
        &nvcc,
        format!(
            "#!/bin/sh\necho >> runs\nexec '{}' \"$@\"\n",
            find_nvcc().unwrap().display()
        ),
    )
    .unwrap();
    fs::set_permissions(&nvcc, fs::Permissions::from_mode(0o755)).unwrap();
    let jobs = thread::available_parallelism().unwrap().get();

    let ours = |out_dir: usize| {
        fs::write(root.join("runs"), "").unwrap();
        let mut script = Command::new(env::current_exe().unwrap());
        script
            .arg("script")
            .current_dir(root)
            .env("NVCC", &nvcc)
            .env("NUM_JOBS", jobs.to_string());
        script
            .env("OUT_DIR", root.join(out_dir.to_string()))
            .env_remove("CARGO_MAKEFLAGS");
        (
            time(|| run(&mut script)),
            fs::read(root.join("runs")).unwrap().len(),
        )
    };
    let bare = || {
        let files = Mutex::new(FILES.iter());
        let next = || files.lock().unwrap().next();
        let drain = || {
            while let Some(name) = next() {
                let mut command = Command::new(&nvcc);
                command
                    .current_dir(root)
                    .args(FLAGS)
                    .args(["-arch=compute_80", "-ptx"]);
                run(command.arg(format!("src/{name}.cu")));
            }
        };
        time(|| thread::scope(|scope| (0..jobs).for_each(|_| _ = scope.spawn(drain))))
    };

    let times: Vec<_> = (0..rounds).map(|round| [ours(round).0, bare()]).collect();
    report("build-cold", &times);
    // The line information that the analysis uses must not have changed the code.
    let code = |path: PathBuf| {
        let text = fs::read_to_string(path).unwrap();
        // The unit's name, the `__FILE__` of an `assert` and a label for debuggers are not code.
        let is_name = |line: &str| {
            ["_INTERNAL", ".b8 $str", "$L__func_"]
                .iter()
                .any(|name| line.contains(name))
        };
        let lines = text
            .lines()
            .map(str::trim)
            .filter(|line| !["", "\0"].contains(line) && !is_name(line));
        lines.map(String::from).collect::<Vec<_>>()
    };
    let modules = Manifest::read(&root.join("0")).unwrap().modules;
    let same = modules.iter().zip(FILES).filter(|(module, name)| {
        code(root.join("0/kernelbind").join(&module.images[0].file))
            == code(root.join(format!("{name}.ptx")))
    });
    println!(
        "same PTX as bare nvcc in {} of {} files",
        same.count(),
        FILES.len()
    );

    let ([wall, cpu], runs) = ours(0);
    println!("build-warm unchanged: {runs} nvcc runs, {wall:.2} s, {cpu:.2} s of CPU");
    let edited = root.join("src/fill.cu");
    fs::write(
        &edited,
        fs::read_to_string(&edited).unwrap() + "\n// edited\n",
    )
    .unwrap();
    let ([wall, cpu], runs) = ours(0);
    println!("build-warm one file changed: {runs} nvcc runs, {wall:.2} s, {cpu:.2} s of CPU");
}
