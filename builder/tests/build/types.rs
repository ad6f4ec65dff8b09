//! The layouts of parameters.

use kernelbind_manifest::{Kind, Layout, Type};

use crate::fixture::{build, kernel};

#[test]
fn the_compiler_gives_the_layout_of_other_types() {
    let module = build(
        "#include <cuda_fp16.h>
        struct alignas(16) Quad { float v[4]; };
        namespace ns { struct Padded { char c; double d; short s; }; enum class Mode : unsigned char {}; }
        template <class A, class B> struct Pair { A a; B b; };
        struct Incomplete;
        extern \"C\" __global__ void k(Quad, const ns::Padded*, ns::Mode, Pair<short, int>*, Incomplete*,
                                     const float**, const volatile __half*, float (*)[3], const void*) {}",
    );
    let types: Vec<Type> = kernel(&module, "k")
        .params
        .iter()
        .map(|param| param.ty)
        .collect();
    assert_eq!(
        types,
        [
            Type::Value(Layout::new(Kind::Struct, 16, 16)),
            Type::ConstPointer(Layout::new(Kind::Struct, 24, 8)),
            Type::Value(Layout::new(Kind::Unsigned, 1, 1)),
            Type::Pointer(Layout::new(Kind::Struct, 8, 4)),
            Type::Pointer(Layout::new(Kind::Void, 0, 1)),
            Type::Pointer(Layout {
                indirection: 1,
                ..Layout::new(Kind::Float, 4, 4)
            }),
            Type::ConstPointer(Layout::new(Kind::Float, 2, 2)),
            Type::Pointer(Layout::new(Kind::Struct, 12, 4)),
            Type::ConstPointer(Layout::new(Kind::Void, 0, 1)),
        ]
    );
}

#[test]
fn the_sources_macros_do_not_disturb_the_question_about_types() {
    let names = [
        "T", "P", "size", "align", "Float", "Kind", "Layout", "Number", "type", "value",
    ];
    let module = build(&format!(
        "struct Pair {{ int a, b; }};\n__global__ void k(const Pair*) {{}}\n{}",
        names.map(|name| format!("#define {name} 3\n")).concat()
    ));
    let ty = kernel(&module, "k").params[0].ty;
    assert_eq!(ty, Type::ConstPointer(Layout::new(Kind::Struct, 8, 4)));
}
