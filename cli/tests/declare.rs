//! The command line of `cargo kernelbind declare`. `tests/corpus` compiles what it prints.
#![cfg(feature = "embedded-simulator")]

use std::fs;
use std::process::Command;

/// Runs the command in a folder with `files`, and returns its standard output or its standard error.
fn declare(files: &[(&str, &str)], arguments: &[&str]) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-kernelbind"));
    command.args(["kernelbind", "declare"]).args(arguments);
    let output = command
        .current_dir(&folder)
        .env_remove("KERNELBIND_ARCH")
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() {
        Ok(text(output.stdout))
    } else {
        assert_eq!(text(output.stdout), "");
        Err(text(output.stderr))
    }
}

#[test]
fn only_declarations_go_to_standard_output() {
    let source = "__global__ void saxpy(unsigned n, float a, float* x, float* y) { int unused; y[n] += a * x[n]; }";
    assert_eq!(
        declare(&[("blas.cu", source)], &["blas.cu"]).unwrap(),
        "use kernelbind::kernel;

// blas.cu
#[kernel]
unsafe extern \"C\" {
    pub fn saxpy(n: u32, a: f32, x: &[f32], y: &mut [f32]);
}
"
    );
}

#[test]
fn options_reach_nvcc_and_an_instance_goes_to_the_file_before_it() {
    let first = "#include <real.cuh>
        #if ON && __CUDA_ARCH__ == 860 && defined(__CUDACC_RELAXED_CONSTEXPR__)
        __global__ void chosen(Real x, INDEX i) {}
        #endif";
    let files = [
        ("a.cu", first),
        ("include/real.cuh", "using Real = double;"),
        (
            "b.cuh",
            "template <class T> __global__ void zero(T* p) { *p = 0; }",
        ),
        ("c.cu", ""),
    ];
    let arguments = "-Iinclude -D ON --define=INDEX=short --arch=8.6 a.cu b.cuh --instantiate zero<int> c.cu \
        -- --expt-relaxed-constexpr";
    let printed = declare(&files, &Vec::from_iter(arguments.split(' '))).unwrap();
    for expected in [
        "pub fn chosen(x: f64, i: i16);",
        "#[name = \"zero<int>\"]\n    pub fn zero(p: &mut [i32]);",
        "// c.cu has no kernels.",
    ] {
        assert!(printed.contains(expected), "{printed}");
    }
}

#[test]
fn bad_input_is_told_its_cause() {
    let files = [
        ("template.cu", "template <class T> __global__ void k(T) {}"),
        ("broken.cu", "\nint x = ;"),
        (
            "cub.cu",
            "#include <cub/util_device.cuh>\n#include \"template.cu\"",
        ),
    ];
    for (arguments, expected) in [
        (&[][..], "name at least one source file"),
        (&["absent.cu"], "cannot read absent.cu"),
        (&["broken.cu", "-I"], "missing argument for option '-I'"),
        (
            &["broken.cu", "-O3"],
            "'-O'; nvcc's own options go after `--`",
        ),
        (
            &["broken.cu", "--arch", "hopper"],
            "no architecture `hopper`",
        ),
        (&["broken.cu"], "broken.cu(2): error"),
        (&["template.cu"], "--instantiate 'scale<float, 4>'"),
        (&["cub.cu"], "--instantiate 'scale<float, 4>'"),
    ] {
        let error = declare(&files, arguments).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
    assert!(declare(&[], &["--help"]).unwrap().starts_with("usage:"));
}

#[test]
fn cubs_types_are_printed_alike_for_every_architecture() {
    let source = "#include <cub/util_type.cuh>
        template <class T> __global__ void best(const T* pairs, int* out) { *out = pairs->key; }
        template __global__ void best(const cub::KeyValuePair<int, float>*, int*);";
    let [old, new] = ["sm_75", "sm_90"]
        .map(|arch| declare(&[("k.cu", source)], &["k.cu", "--arch", arch]).unwrap());
    assert_eq!(old, new);
    assert!(old.contains("pub key: i32,\n    pub value: f32,"), "{old}");
    assert!(
        old.contains("pub fn best(pairs: &[KeyValuePairIntFloat], "),
        "{old}"
    );
}

#[test]
fn a_host_files_launchers_are_printed_with_a_comment_on_each_guess() {
    let source = r#"#include <cstdint>
        struct Job { const float* in; float* out; };
        __global__ void inner() {}
        extern "C" int sort(void* scratch, size_t* bytes, const int* x, cudaStream_t stream) { return 0; }
        extern "C" void run(const Job& job, const float& scale, int64_t stream_) {}"#;
    let printed = declare(&[("k.cu", source)], &["--host", "k.cu"]).unwrap();
    for expected in [
        "pub r#in: &'a Slice<f32>,\n    pub out: &'a mut Slice<f32>,",
        "    #[launcher]
    pub fn run(
        job: Job<'_>,
        scale: &f32,
        // A guess: this `long` is the stream.
        #[stream] stream_: Stream,
    );",
        "add `#[host]` if it is the host's memory.
    #[launcher]
    pub fn sort(
        // A guess: `void*` takes any element type, so change `u8` to yours.
        scratch: &mut [u8],
        // A guess: this points to the host's memory. For the device's, write `&mut [u64]`.
        bytes: &mut usize,
        x: &[i32],
        #[stream] stream: Stream,
    ) -> i32;",
    ] {
        assert!(printed.contains(expected), "{printed}");
    }
    assert!(!printed.contains("inner"), "{printed}");
}
