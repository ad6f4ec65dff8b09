//! Which nvcc and which host compiler a build finds.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs};

use kernelbind_build::{Build, find_nvcc};

use crate::project::Project;

fn project() -> Project {
    Project::new(|| Build::new().file("src/k.cu").compile())
}

#[test]
fn a_change_of_path_that_finds_the_same_nvcc_runs_nothing_again() {
    let project = project();
    let bin = project.path("cuda/bin");
    for (extra, runs) in [("/one", 1), ("/other", 0)] {
        let path = format!("{}:{}:{extra}", bin.display(), env::var("PATH").unwrap());
        let run = project
            .run(|script| script.env_remove("CUDA_HOME").env("PATH", path))
            .ok();
        assert!(!run.says("cargo::rerun-if-env-changed=PATH"), "{run:?}");
        assert!(run.watches(bin.join("nvcc")), "{run:?}");
        assert_eq!(run.nvcc.len(), runs);
    }
}

#[test]
fn nvcc_may_be_on_path_through_a_link() {
    let project = project();
    fs::create_dir(project.path("bin")).unwrap();
    symlink(find_nvcc().unwrap(), project.path("bin/nvcc")).unwrap();
    let path = format!(
        "{}:{}",
        project.path("bin").display(),
        env::var("PATH").unwrap()
    );
    project
        .run(|script| script.env_remove("CUDA_HOME").env("PATH", path))
        .ok();
    assert!(project.ptx(0).contains(".entry"));
}

#[test]
fn with_no_gpu_the_build_is_for_a_portable_default() {
    let project = project();
    let asked = project.path("asked");
    project.program(
        "bin/nvidia-smi",
        &format!("touch '{}'; exit 1", asked.display()),
    );
    let path = format!(
        "{}:{}",
        project.path("bin").display(),
        env::var("PATH").unwrap()
    );
    project.run(|script| script.env("PATH", path)).ok();
    assert!(project.ptx(0).contains(".target sm_75\n") && !asked.exists());
    assert_eq!(project.manifest().modules[0].images[0].cubin, None);
}

#[test]
fn with_no_nvcc_one_message_lists_the_places_and_the_remedy() {
    let project = project();
    let run = project.run(|script| script.env("CUDA_HOME", "/absent").env("PATH", "/absent"));
    // These two cannot be hidden from the build.
    let system = ["/usr/local/cuda/bin/nvcc", "/opt/cuda/bin/nvcc"];
    if let Some(nvcc) = system.iter().find(|nvcc| Path::new(nvcc).is_file()) {
        return assert!(run.watches(nvcc), "{run:?}");
    }
    let error = run.error();
    let home = project.path("home").display().to_string();
    let others = [
        "CUDA_HOME: /absent/bin/nvcc",
        "CUDA_PATH: none",
        "PATH: none",
        &home,
        "`cargo kernelbind nvcc`",
    ];
    for expected in system.into_iter().chain(others) {
        assert!(error.contains(expected), "{error}");
    }
    assert_eq!(error.matches("error").count(), 1, "{error}");
}

#[test]
fn nvcc_is_looked_for_in_the_documented_order() {
    let project = project();
    for toolkit in ["cuda", "chosen", "windows"] {
        project.toolkit(toolkit, &format!("echo this is {toolkit}; exit 1"));
    }
    let found = |changes: &[(&str, &str)]| {
        let changes = changes
            .iter()
            .map(|(name, path)| (name, project.path(path)));
        let run = project.run(|script| {
            script
                .env("CUDA_PATH", project.path("windows"))
                .envs(changes)
        });
        run.error()
    };
    assert!(found(&[]).contains("this is cuda"));
    assert!(found(&[("CUDA_HOME", "absent")]).contains("this is windows"));
    assert!(found(&[("NVCC", "chosen/bin/nvcc")]).contains("this is chosen"));
    assert!(found(&[("NVCC", "absent")]).contains("absent\", which is not a file"));
}

#[test]
fn a_host_compiler_that_is_missing_or_too_new_names_the_setting_that_fixes_it() {
    let project = project();
    project.program("future/g++", "exec g++ -U__GNUC__ -D__GNUC__=99 \"$@\"");
    let with = |compiler, chosen: Option<&str>| {
        project.run(|script| {
            let script = script
                .env("CXX", project.path(compiler))
                .env_remove("NVCC_CCBIN");
            script.envs(chosen.map(|chosen| ("NVCC_CCBIN", chosen)))
        })
    };
    for (compiler, expected) in [
        ("/absent/g++", "/absent/g++"),
        ("future/g++", "unsupported GNU version"),
    ] {
        let error = with(compiler, None).error();
        assert!(
            error.contains(expected) && error.contains("Set NVCC_CCBIN"),
            "{error}"
        );
    }
    with("future/g++", Some("g++")).ok();
}

#[test]
fn an_nvcc_from_the_future_builds_for_an_architecture_from_the_future() {
    let project = project();
    project.toolkit(
        "cuda",
        "[ \"$1\" = --version ] && echo 'Cuda compilation tools, release 99.9, V99.9.9' && exit
        for word; do shift; set -- \"$@\" \"$(printf %s \"$word\" | sed -E 's/(sm|compute)_990/\\1_90/g')\"; done",
    );
    project
        .run(|script| script.env("KERNELBIND_ARCH", "sm_990"))
        .ok();
    assert_eq!(project.manifest().modules[0].kernels[0].archs, ["sm_990"]);
}

#[test]
fn an_architecture_that_nvcc_lacks_lists_the_valid_ones() {
    let project = project();
    for arch in ["sm_81", "hopper"] {
        let error = project
            .run(|script| script.env("KERNELBIND_ARCH", arch))
            .error();
        assert!(
            error.contains(&format!("no architecture `{arch}`")),
            "{error}"
        );
        assert!(error.contains("sm_75, sm_80, sm_86"), "{error}");
    }
}

#[test]
fn docs_are_built_with_no_nvcc() {
    let project = project();
    let run = project
        .run(|script| script.env("DOCS_RS", "1").env("NVCC", "/absent"))
        .ok();
    assert!(run.says("cargo::rerun-if-env-changed=DOCS_RS"));
    assert!(run.nvcc.is_empty() && project.manifest().docs_only);
}
