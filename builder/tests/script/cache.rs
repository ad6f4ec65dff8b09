//! When nvcc runs again, and when it does not.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs};

use kernelbind_build::Build;

use crate::project::{Project, Run};

/// Two sources, of which the first reaches `deep.cuh` through two includes.
fn project() -> Project {
    let project = Project::new(|| {
        let mut build = Build::new();
        build
            .file("src/k.cu")
            .file("src/other.cu")
            .include("my héaders");
        build.define("FACTOR", &*env::var("FACTOR").unwrap_or("1".into()));
        build.arch("sm_80").cubins(false).compile();
    });
    project.write(
        "src/k.cu",
        "#include \"near.cuh\"\n__global__ void k(int* p) { *p = VALUE * FACTOR; }",
    );
    project.write("src/near.cuh", "#include <deep.cuh>");
    project.write("my héaders/deep.cuh", "#define VALUE 1001");
    project.write("src/other.cu", "__global__ void other() {}");
    project
}

fn plain(project: &Project) -> Run {
    project.run(|script| script).ok()
}

#[test]
fn only_the_source_whose_content_changed_is_compiled_again() {
    let project = project();
    assert_eq!(plain(&project).nvcc.len(), 2);
    let first = format!("{:?}", project.manifest());

    project.write("my héaders/deep.cuh", "#define VALUE 1001");
    let run = plain(&project);
    assert!(
        run.nvcc.is_empty() && run.watches("my héaders/deep.cuh"),
        "{run:?}"
    );
    assert_eq!(format!("{:?}", project.manifest()), first);

    let stale = project.output(&project.manifest().modules[0].images[0].file);
    project.write("my héaders/deep.cuh", "#define VALUE 2002");
    assert_eq!(plain(&project).nvcc.len(), 1);
    assert!(project.ptx(0).contains("2002") && !stale.exists());

    fs::write(
        project.output(&project.manifest().modules[1].images[0].file),
        "",
    )
    .unwrap();
    assert_eq!(plain(&project).nvcc.len(), 1);
    assert!(project.ptx(1).contains(".entry"));
}

#[test]
fn a_change_of_define_architecture_or_nvcc_compiles_again() {
    let project = project();
    plain(&project);
    project.run(|script| script.env("FACTOR", "3")).ok();
    assert!(project.ptx(0).contains("3003"));

    let changed = || {
        project
            .run(|script| script.env("FACTOR", "3").env("KERNELBIND_ARCH", "86"))
            .ok()
    };
    assert!(changed().says("cargo::rerun-if-env-changed=KERNELBIND_ARCH"));
    assert!(project.ptx(0).contains(".target sm_86"));
    assert_eq!(project.manifest().modules[0].images.len(), 1);

    project.toolkit("cuda", "# an upgrade");
    let run = changed();
    assert!(
        run.nvcc.len() == 2 && run.watches(project.path("cuda/bin/nvcc")),
        "{run:?}"
    );
}

#[test]
fn an_edit_made_while_nvcc_runs_is_not_missed() {
    let project = Project::new(|| Build::new().file("src/k.cu").compile());
    let edit = "echo '__global__ void edited() {}' > src/k.cu";
    project.toolkit(
        "cuda",
        &format!("[ -e once ] || {{ touch once; \"$nvcc\" \"$@\" && {edit}; exit; }}"),
    );
    for expected in ["k", "edited"] {
        plain(&project);
        assert_eq!(project.manifest().modules[0].kernels[0].name, expected);
    }
}

#[test]
fn a_link_that_is_pointed_at_an_older_file_is_seen() {
    let project = Project::new(|| {
        let mut build = Build::new();
        build.file("linked/k.cu").include("current").compile();
    });
    for (version, value) in [("old", 1001), ("new", 2002)] {
        project.write(
            &format!("{version}/value.cuh"),
            &format!("#define VALUE {value}"),
        );
        let source =
            format!("#include <value.cuh>\n__global__ void {version}_k(int* p) {{ *p = VALUE; }}");
        project.write(&format!("{version}.cu"), &source);
    }
    fs::create_dir(project.path("linked")).unwrap();
    for (version, value) in [("new", "2002"), ("old", "1001")] {
        for (link, target) in [
            ("linked/k.cu", format!("{version}.cu")),
            ("current", version.into()),
        ] {
            let _ = fs::remove_file(project.path(link));
            symlink(project.path(&target), project.path(link)).unwrap();
        }
        let run = plain(&project);
        // Cargo looks at a link's own time only in a folder that it watches.
        assert!(run.watches("linked") && run.watches("current"), "{run:?}");
        let ptx = project.ptx(0);
        assert!(ptx.contains(&format!("{version}_k")) && ptx.contains(value));
    }
}

#[test]
fn a_source_that_the_script_generates_is_not_watched_or_compiled_again() {
    let project = Project::new(|| {
        let out_dir = env::var_os("OUT_DIR").unwrap();
        fs::create_dir_all(&out_dir).unwrap();
        let file = Path::new(&out_dir).join("generated.cu");
        fs::write(&file, "#include <k.cu>").unwrap();
        Build::new().file(file).include("src").compile();
    });
    for runs in [1, 0] {
        let run = plain(&project);
        assert_eq!(run.nvcc.len(), runs);
        assert!(run.watches("src/k.cu"), "{run:?}");
        assert!(!run.stdout.contains("generated.cu"), "{run:?}");
    }
}

#[test]
fn an_unchanged_host_file_is_linked_again_with_no_nvcc() {
    let project = Project::new(|| Build::new().host_file("src/k.cu").compile());
    project.write("src/host.h", "#define VALUE 1");
    let source = "#ifndef __CUDA_ARCH__\n#include \"host.h\"\n#endif\nextern \"C\" void run() {}";
    project.write("src/k.cu", source);
    // One run compiles the file, and one the code that calls it.
    for runs in [2, 0] {
        let run = plain(&project);
        assert_eq!(run.nvcc.len(), runs);
        assert!(
            run.stdout.contains("rustc-link-lib=static=kernelbind_"),
            "{run:?}"
        );
        assert!(run.watches("./src/host.h"), "{run:?}");
    }
}
