//! The runtime's `driver` module against cudarc's bindings for every release of CUDA 12 and later.

use std::fs;
use std::mem::offset_of;
use std::path::Path;
use std::sync::LazyLock;

use cudarc::driver::sys;
use kernelbind_abi::{Declarations, Names, differences, releases};

#[path = "../../corpus/sources.rs"]
#[allow(dead_code, reason = "only `package` is needed here")]
mod sources;

const PACKAGE: &str = env!("CARGO_MANIFEST_DIR");

static RELEASES: LazyLock<Vec<(i128, Declarations)>> = LazyLock::new(|| {
    let cudarc = sources::package(&Path::new(PACKAGE).join("Cargo.toml"), "cudarc");
    let bindings = fs::read_to_string(cudarc.join("src/driver/sys/mod.rs")).unwrap();
    releases(&syn::parse_file(&bindings).unwrap())
});

fn read_all(folder: &Path, sources: &mut Vec<String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            read_all(&path, sources);
        } else {
            sources.push(fs::read_to_string(path).unwrap());
        }
    }
}

/// The differences, once `edit` has changed the runtime's source.
fn compare(edit: impl FnOnce(&mut Vec<String>)) -> String {
    let mut sources = Vec::new();
    read_all(
        &Path::new(PACKAGE).join("../../runtime/src/driver"),
        &mut sources,
    );
    edit(&mut sources);
    let names = Names::parse(include_str!("../names.txt"));
    differences(&Declarations::of_runtime(&sources), &names, &RELEASES).join("\n")
}

#[test]
fn every_struct_constant_and_function_agrees_with_cuda() {
    assert_eq!(RELEASES[0].0, 12000);
    let found = compare(|_| {});
    assert!(found.is_empty(), "see tests/abi/names.txt:\n{found}");
}

#[test]
fn each_kind_of_mistake_is_found() {
    let mistakes = [
        ("WarpSize = 10", "WarpSize = 11", "must be the literal [10]"),
        ("NO_DEVICE: u32 = 100", "NO_DEVICE: u32 = 101", "[100]"),
        ("cuInit(c_uint)", "cuInit()", "must have 1 parameters"),
        ("cuInit(c_uint)", "cuInit(u64)", "parameter 0"),
        (
            "cuEventRecord(Event, Stream)",
            "cuEventRecord(Stream, Event)",
            "CUevent_st",
        ),
        (
            "cuMemGetInfo_v2(*mut",
            "cuMemGetInfo_v2(*const",
            "parameter 0",
        ),
        (
            "*const SetParams",
            "*const HostParams",
            "CUDA_MEMSET_NODE_PARAMS",
        ),
        ("rest: [u64; 9]", "rest: [u64; 8]", "must have 88 and 8"),
        (
            "value: c_uint,\n    element_size: c_uint,",
            "element_size: c_uint,\n    value: c_uint,",
            "`element_size` is at 16, but must be at 20",
        ),
        (
            "attribute_count: c_uint",
            "attribute_count: u64",
            "must have 4",
        ),
        (
            "#[repr(C)]\npub struct SetParams",
            "pub struct SetParams",
            "cuGraphAddMemsetNode",
        ),
        (
            "cuInit(c_uint);",
            "cuCtxWaitEvent(Context, Event);",
            "must be optional",
        ),
    ];
    for (right, wrong, message) in mistakes {
        let found = compare(|sources| {
            let source = sources.iter_mut().find(|source| source.contains(right));
            let source = source.unwrap_or_else(|| panic!("the runtime has no `{right}`"));
            *source = source.replace(right, wrong);
        });
        assert!(found.contains(message), "`{wrong}` gave: {found}");
    }
}

#[test]
fn a_new_declaration_that_is_not_compared_fails() {
    let additions = [
        "const NOVEL: u32 = 1;",
        "fn call() { const NOVEL: u32 = 1; }",
        "impl Stream { const NOVEL: Self = Self(3); }",
        "enum Flags { NOVEL = 1 }",
        "#[repr(C)] struct NOVEL { size: usize }",
        "handle! { NOVEL }",
        "functions! { optional { NOVEL(); } }",
        "NOVEL! { A = 1 }",
    ];
    for addition in additions {
        let found = compare(|sources| sources.push(addition.into()));
        assert!(found.contains("NOVEL"), "`{addition}` gave: {found}");
    }
}

#[test]
fn layouts_are_worked_out_as_the_compiler_does() {
    let built = RELEASES
        .iter()
        .find(|(release, _)| *release == sys::CUDA_VERSION.into());
    let (_, bindings) = built.unwrap();
    macro_rules! check {
        ($name:ident, $($field:ident).+) => {
            let layout = bindings.layout_of(stringify!($name)).unwrap();
            assert_eq!(layout.size, size_of::<sys::$name>());
            assert_eq!(layout.align, align_of::<sys::$name>());
            let path = [$(stringify!($field)),+].join(".");
            let field = layout.fields.iter().find(|field| field.path == path).unwrap();
            assert_eq!(field.offset, offset_of!(sys::$name, $($field).+));
        };
    }
    check!(CUDA_MEMCPY3D, dstHost);
    check!(CUlaunchConfig, hStream);
    check!(CUlaunchAttribute, value);
    check!(CUmemPoolProps, location.type_);
    check!(CUtensorMap, opaque);
}
