//! The fields of structs and the values of enums.

use kernelbind_manifest::{Access, Definition, Kind, Layout, Module, Param, Type};

use crate::fixture::{build, kernel, try_build};

/// Each field of the struct that `key` leads to, as `offset spelling name[dims]`, with `|` on a union's.
fn fields(module: &Module, key: &Option<String>) -> Vec<String> {
    let structure = module.structure(key).expect("a struct");
    let mut lines = Vec::new();
    for field in &structure.fields {
        let dims: Vec<_> = field
            .dims
            .iter()
            .map(|length| format!("[{length}]"))
            .collect();
        let mark = if field.overlaps { "|" } else { "" };
        lines.push(format!(
            "{}{mark} {} {}{}",
            field.offset,
            field.spelling,
            field.name,
            dims.concat()
        ));
    }
    lines.extend(structure.partial.then(|| "...".into()));
    lines
}

fn variants(module: &Module, key: &Option<String>) -> Vec<(String, i128)> {
    let Some(Definition::Enum(found)) = module.definition(key) else {
        panic!("{key:?} is no enum");
    };
    found
        .variants
        .iter()
        .map(|it| (it.name.clone(), it.value))
        .collect()
}

fn params(module: &Module) -> &[Param] {
    &kernel(module, "k").params
}

#[test]
fn fields_are_listed_through_bases_unions_and_arrays() {
    let module = build(
        "#include <cstdint>
        #include <cuda_fp16.h>
        namespace ns { template <class T> struct Tail { T wide; private: char narrow; }; }
        struct Empty {};
        struct Base { using index_t = int64_t; const float* __restrict__ q; void* const k; index_t stride; };
        struct Middle : Base, Empty, ns::Tail<int> { bool flag; };
        struct Inner { short x; Inner* next; };
        struct Job : Middle {
            char after;
            volatile __half* out[2];
            int n[2][3];
            float2 at;
            alignas(32) Inner inner;
            union { int i; float f; };
            const float* const* table;
            float (*rows)[4];
            void (*callback)(int, int);
            static int shared;
        };
        __global__ void k(Job job) {}",
    );
    let job = &params(&module)[0].definition;
    assert_eq!(
        fields(&module, job),
        [
            "0 const float* q",
            "8 void* k",
            "16 long stride",
            "24 int wide",
            "28 char narrow",
            "29 bool flag",
            "30 char after",
            "32 __half* out[2]",
            "48 int n[2][3]",
            "72 float2 at",
            "96 Inner inner",
            "112| int i",
            "112| float f",
            "120 const float* const* table",
            "128 float[4]* rows",
            "136 function* callback",
        ]
    );
    let job = module.structure(job).unwrap();
    assert_eq!((&*job.name, job.size, job.align), ("Job", 160, 32));
    assert_eq!(
        fields(&module, &job.fields[10].definition),
        ["0 short x", "8 Inner* next"]
    );
    assert_eq!(
        job.fields[7].ty,
        Type::Pointer(Layout::new(Kind::Float, 2, 2))
    );
    assert_eq!(job.fields[9].ty.layout().lanes, 2);
    let offsets: Vec<_> = params(&module)[0]
        .fields
        .iter()
        .map(|it| it.offset)
        .collect();
    assert_eq!(offsets, [0, 8, 32, 40, 104, 120, 128]);
}

#[test]
fn a_struct_with_data_that_has_no_offset_is_partial() {
    let module = build(
        "struct Bits { int before; unsigned low : 3, high : 5; int after; };
        struct Base { int n; float kept; };
        struct Hides : Base { short n; };
        struct Shape { __device__ virtual int area() const { return id; } int id; };
        #pragma pack(push, 2)
        struct Packed { char c; int* p; };
        #pragma pack(pop)
        typedef struct { float x; } Unnamed;
        __device__ Unnamed variable[3];
        __global__ void k(Bits, Hides, const Shape* shape, Packed) { variable->x = shape->area(); }",
    );
    let found: Vec<_> = params(&module)
        .iter()
        .map(|it| fields(&module, &it.definition).join(", "))
        .collect();
    assert_eq!(
        found,
        [
            "0 int before, 8 int after, ...",
            "4 float kept, 8 short n, ...",
            "8 int id, ...",
            "0 char c, 2 int* p"
        ]
    );
    assert_eq!(
        fields(&module, &module.variables[0].definition),
        ["0 float x"]
    );
}

#[test]
fn enums_have_their_values_as_parameters_and_as_fields() {
    let module = build(
        "namespace ns { enum class Blend : short { Add, Multiply = 5, Next, Max = -3 }; }
        enum Plain { Least = -2147483647 - 1, Most = 2147483647 };
        enum class Wide : unsigned long long { All = ~0ull };
        typedef enum { OFF, ON } Switch;
        template <class T> struct Job { enum class Mode : unsigned char { A = 'a', B } mode; ns::Blend how[2]; Switch on; };
        __global__ void k(ns::Blend, const Plain*, Wide, Job<int> job, bool* out) { *out = job.mode == Job<int>::Mode::B; }",
    );
    let named = |list: &[(&str, i128)]| -> Vec<_> {
        list.iter()
            .map(|&(name, value)| (name.to_owned(), value))
            .collect()
    };
    let blend = named(&[("Add", 0), ("Multiply", 5), ("Next", 6), ("Max", -3)]);
    let [first, second, third, job, _] = params(&module) else {
        panic!()
    };
    assert_eq!(variants(&module, &first.definition), blend);
    assert_eq!(
        variants(&module, &second.definition),
        named(&[("Least", i32::MIN.into()), ("Most", i32::MAX.into())])
    );
    assert_eq!(
        variants(&module, &third.definition),
        named(&[("All", u64::MAX.into())])
    );
    let fields = &module.structure(&job.definition).unwrap().fields;
    assert_eq!(
        variants(&module, &fields[0].definition),
        named(&[("A", 97), ("B", 98)])
    );
    assert_eq!(variants(&module, &fields[1].definition), blend);
    assert_eq!(fields[1].ty, Type::Value(Layout::new(Kind::Signed, 2, 2)));
    assert_eq!(
        variants(&module, &fields[2].definition),
        named(&[("OFF", 0), ("ON", 1)])
    );
}

#[test]
fn classes_arrays_functions_and_references_have_layouts() {
    let module = build(
        "struct Shape { __device__ virtual float area() const = 0; };
        struct Guarded { int id; __host__ __device__ ~Guarded() {} };
        struct Copied { int* p; __host__ __device__ Copied(const Copied& other) : p(other.p) {} };
        __global__ void k(Shape** shapes, const Guarded* items, Guarded item, float (*f)(float),
                          const unsigned& count, int& total, const float (*rows)[2][4], void (Guarded::*)(), Copied copied) {
            total = *copied.p = count;
        }",
    );
    let behind_a_pointer = |layout| Layout {
        indirection: 1,
        ..layout
    };
    let types: Vec<_> = params(&module).iter().map(|param| param.ty).collect();
    assert_eq!(
        types,
        [
            Type::Pointer(behind_a_pointer(Layout::new(Kind::Struct, 8, 8))),
            Type::ConstPointer(Layout::new(Kind::Struct, 4, 4)),
            Type::Value(Layout::new(Kind::Struct, 4, 4)),
            Type::Value(behind_a_pointer(Layout::new(Kind::Void, 0, 1))),
            Type::ConstPointer(Layout::new(Kind::Unsigned, 4, 4)),
            Type::Pointer(Layout::new(Kind::Signed, 4, 4)),
            Type::ConstPointer(Layout::new(Kind::Struct, 32, 4)),
            Type::Value(Layout::new(Kind::Unsupported, 0, 1)),
            Type::Value(Layout::new(Kind::Struct, 8, 8)),
        ]
    );
    let references: Vec<_> = params(&module)
        .iter()
        .filter(|it| it.is_reference())
        .map(|it| it.access)
        .collect();
    assert_eq!(references, [Access::ReadOnly, Access::Written]);
    assert_eq!(params(&module)[8].access, Access::Written);
    let Some(Definition::Array(rows)) = module.definition(&params(&module)[6].definition) else {
        panic!("{module:#?}")
    };
    assert_eq!((&*rows.spelling, &rows.dims[..]), ("float", &[2, 4][..]));
}

#[test]
fn a_type_with_an_awkward_name_is_described() {
    let module = build(
        "namespace ns { class Number { public: class Stored { public: int v; }; }; }
        namespace { struct Local { char c; }; }
        template <class N, class S = typename N::Stored, const S* Bias = nullptr> struct Cell { struct Packed { S s; }; };
        template <class C, class P = typename C::Packed> __global__ void read(P* cells, Local local) { cells->s.v = local.c; }
        template __global__ void read<Cell<ns::Number>>(Cell<ns::Number>::Packed*, Local);",
    );
    let params = &module.kernels[0].params;
    assert_eq!(
        fields(&module, &params[0].definition),
        ["0 ns::Number::Stored s"]
    );
    assert_eq!(fields(&module, &params[1].definition), ["0 char c"]);
}

#[test]
fn only_what_holds_for_every_architecture_is_kept() {
    let source = "struct Body { float mass; };
        struct Job { const Body* body; float* out; };
        #if __CUDA_ARCH__ >= 900
        struct Pair { int a, b; };
        #else
        struct Pair { int b, a; };
        #endif
        __global__ void k(Job job, Pair) {
        #if __CUDA_ARCH__ >= 900
            *job.out = job.body->mass;
        #endif
        }";
    let module = try_build(source, |build, _| {
        _ = build.arch("sm_80").arch("sm_90").cubins(false)
    })
    .unwrap();
    let [job, pair] = params(&module) else {
        panic!()
    };
    let body = &module.structure(&job.definition).unwrap().fields[0];
    assert_eq!(fields(&module, &body.definition), ["0 float mass"]);
    assert_eq!(fields(&module, &pair.definition), ["..."]);
    let verdicts: Vec<_> = job.fields.iter().map(|it| (it.access, it.used)).collect();
    assert_eq!(
        verdicts,
        [(Access::ReadOnly, true), (Access::Written, true)]
    );
}
