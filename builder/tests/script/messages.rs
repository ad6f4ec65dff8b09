//! What the user is told of a source, whatever its path and its line endings.

use kernelbind_build::Build;

use crate::project::Project;

#[test]
fn an_error_and_a_warning_come_with_their_file_and_line() {
    let project = Project::new(|| Build::new().file("src/k.cu").compile());
    project.write("src/k.cu", "\n__global__ void k() { int idle; }");
    // The second run finds the source in the cache.
    for _ in 0..2 {
        let run = project.run(|script| script).ok();
        let is_warning = |line: &str| {
            line.starts_with("cargo::warning=") && line.contains("src/k.cu(2): warning")
        };
        assert!(run.stdout.lines().any(is_warning), "{run:?}");
    }

    project.write("src/k.cu", "#include \"broken.cuh\"");
    project.write("src/broken.cuh", "\n\nint x = ;");
    let error = project.run(|script| script).error();
    assert!(error.contains("src/broken.cuh(3): error"), "{error}");
}

#[test]
fn odd_paths_crlf_and_a_byte_order_mark_change_nothing() {
    const FOLDERS: [&str; 3] = ["clean", "größe & raum", "a, b #1"];
    let project = Project::new(|| {
        for folder in FOLDERS {
            let mut build = Build::new();
            build
                .file(format!("{folder}/k.cu"))
                .include(format!("{folder}/include"))
                .compile();
        }
    });
    let source = "#include <value.cuh>\n#define BODY \\\n *p = VALUE;\n__global__ void k(int* p) {\nBODY }\n";
    for folder in FOLDERS {
        for (file, text) in [("k.cu", source), ("include/value.cuh", "#define VALUE 7\n")] {
            let odd = format!("\u{feff}{}", text.replace('\n', "\r\n"));
            project.write(
                &format!("{folder}/{file}"),
                if folder == "clean" { text } else { &odd },
            );
        }
    }
    let run = project.run(|script| script).ok();
    let modules = project.manifest().modules;
    for (index, folder) in FOLDERS.into_iter().enumerate() {
        assert_eq!(project.ptx(index), project.ptx(0));
        let param = &modules[index].kernels[0].params[0];
        assert_eq!(param.name.as_deref(), Some("p"));
        assert_eq!(param.store, Some(format!("{folder}/k.cu:5")));
        assert!(
            run.watches(format!("{folder}/include/value.cuh")),
            "{folder}"
        );
    }
}

#[test]
fn an_apostrophe_in_an_include_path_is_named_as_the_cause() {
    let project = Project::new(|| Build::new().file("src/k.cu").include("ada's").compile());
    let error = project.run(|script| script).error();
    assert!(error.contains("cannot search ada's for headers"), "{error}");
}

#[test]
fn a_source_may_have_an_apostrophe_in_its_path() {
    let project = Project::new(|| Build::new().file("ada's/k.cu").compile());
    project.write("ada's/k.cu", "__global__ void engine() {}");
    project.run(|script| script).ok();
    assert_eq!(project.manifest().modules[0].kernels[0].name, "engine");
}

#[test]
fn a_question_about_types_that_goes_wrong_is_an_error() {
    let project = Project::new(|| Build::new().file("src/k.cu").compile());
    project.write(
        "src/k.cu",
        "struct Pair { int a, b; };\n__global__ void k(const Pair*) {}",
    );
    // An nvcc that answers, but with other numbers.
    project.toolkit(
        "cuda",
        r#"case "$*" in *.cup*) "$nvcc" "$@" 2>&1 | sed s/2ULL/4ULL/g; exit 1;; esac"#,
    );
    let error = project.run(|script| script).error();
    assert!(
        error.contains("could not describe parameter types such as `const Pair*`"),
        "{error}"
    );
}

#[test]
fn asking_about_types_neither_preprocesses_nor_instantiates_again() {
    let project = Project::new(|| Build::new().file("src/k.cu").compile());
    let source = "#warning preprocessed
        struct Job { int* out; };
        template <class T> [[deprecated(\"instantiated\")]] __device__ void heavy(T) {}
        template <class T> __global__ void k(T job) { heavy(job); }
        void host(Job job) { k<<<1, 1>>>(job); }";
    project.write("src/k.cu", source);
    // Each run's warnings are turned on and logged.
    let log = project.path("said");
    let commands = format!(
        r#"for word; do shift; [ "$word" = -w ] || set -- "$@" "$word"; done; "$nvcc" "$@" 2>&1 | tee -a '{}'; exit"#,
        log.display()
    );
    project.toolkit("cuda", &commands);
    assert_eq!(project.run(|script| script).ok().nvcc.len(), 2);
    assert_eq!(
        project.manifest().modules[0].kernels[0].params[0]
            .fields
            .len(),
        1
    );
    let said = std::fs::read_to_string(log).unwrap();
    for sign in [
        "warning: #warning preprocessed",
        "deprecated (\"instantiated\")",
    ] {
        assert_eq!(said.matches(sign).count(), 1, "{sign} in {said}");
    }
}

#[test]
fn a_source_in_utf_16_gets_one_line() {
    let project = Project::new(|| Build::new().file("src/k.cu").compile());
    let text = "\u{feff}__global__ void k(int* p) { *p = 1; }\n".encode_utf16();
    let bytes: Vec<u8> = text.flat_map(u16::to_le_bytes).collect();
    std::fs::write(project.path("src/k.cu"), bytes).unwrap();
    let error = project.run(|script| script).error();
    assert_eq!(error.lines().count(), 1, "{error}");
    assert!(error.contains("src/k.cu, as it does in UTF-16"), "{error}");
}

#[test]
fn a_missing_library_names_the_command_whose_headers_are_then_found() {
    let project = Project::new(|| Build::new().file("src/k.cu").compile());
    // No toolkit has these, whichever libraries it came with.
    for (header, library) in [
        ("cublas_v9.h", "cublas"),
        ("curand_v9.h", "curand"),
        ("cute/v9.hpp", "cutlass"),
    ] {
        project.write("src/k.cu", &format!("#include <{header}>"));
        let error = project.run(|script| script).error();
        let command = format!("`cargo kernelbind install {library}`");
        assert!(error.contains(&command), "{error}");
    }
    project.write("home/libraries/cutlass/include/cute/v9.hpp", "");
    project.run(|script| script).ok();
}

#[test]
fn an_architecture_in_the_environment_points_to_the_method() {
    let project = Project::new(|| Build::new().file("src/k.cu").compile());
    let run = project.run(|script| script.env("NVCC_APPEND_FLAGS", "-O3 -arch=sm_80"));
    let error = run.error();
    assert!(error.contains("`-arch` is among the flags"), "{error}");
}

#[test]
fn an_option_for_the_assembler_warns_unless_a_cubin_is_built() {
    let project = Project::new(|| {
        let flag = std::env::var("FLAG").unwrap();
        Build::new().file("src/k.cu").flag(&flag).compile();
    });
    for (flag, arch, warns) in [
        ("-maxrregcount=32", "", true),
        ("-Xptxas=-O1", "", true),
        ("-maxrregcount=32", "sm_80", false),
    ] {
        let run = project.run(|script| script.env("FLAG", flag).env("KERNELBIND_ARCH", arch));
        let run = run.ok();
        assert_eq!(run.stdout.contains("has no effect"), warns, "{run:?}");
        let assembles = |line: &String| line.contains("-cubin") && line.contains(flag);
        assert_eq!(run.nvcc.iter().any(assembles), !warns);
    }
}
