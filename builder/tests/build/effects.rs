//! What a kernel touches besides its parameters.

use std::fmt::Write;

use kernelbind_manifest::{Kind, Layout, Module, Type};

use crate::fixture::{build, kernel};

/// Compiles each body as `kN(PARAMS)`.
fn kernels<T>(prelude: &str, params: &str, cases: &[(&str, T)]) -> Module {
    let mut source = format!("{prelude}\n");
    for (index, (body, _)) in cases.iter().enumerate() {
        let _ = writeln!(source, "__global__ void k{index}({params}) {{ {body} }}");
    }
    build(&source)
}

#[test]
fn a_kernel_is_opaque_when_it_follows_a_pointer_that_no_parameter_supplies() {
    let cases = [
        ("p[*p] = 1;", false),
        ("*p = table[0] != nullptr;", false),
        ("*p = view.length;", false),
        (
            "extern __shared__ int t[]; int own[9] = {}; own[*p] = t[*p]; *p = own[p[1]];",
            false,
        ),
        ("*p = count++;", false),
        ("*p = **table;", true),
        ("*view.data = 1;", false),
        ("**(int**)view.data = 1;", true),
        ("*(int*)number = 1;", true),
        ("*saved = 1;", true),
        ("*(*p ? p : *table) = 1;", true),
        (
            "long d = (char*)*table - (char*)p; for (int* it = p; it < p + number; it += 3) *(int*)((char*)it + d) = *it;",
            true,
        ),
        ("follow(table);", true),
        ("*p = tex1Dfetch<int>(number, 0);", true),
    ];
    let prelude = "struct View { int* data; int length; };
        __device__ int count, *saved;
        __device__ __noinline__ void follow(int** table) { **table = 1; }";
    let module = kernels(
        prelude,
        "int* p, int** table, View view, unsigned long long number",
        &cases,
    );
    for (index, (body, opaque)) in cases.into_iter().enumerate() {
        assert_eq!(
            kernel(&module, &format!("k{index}")).opaque,
            opaque,
            "{body}"
        );
    }
}

#[test]
fn a_kernel_lists_the_variables_that_it_reads_and_writes() {
    let cases = [
        ("*p = fixed[*p];", ""),
        ("*p = count;", "reads count"),
        ("count = weights[*p][1];", "reads ns::weights, writes count"),
        ("bump();", "writes count"),
        ("*(int**)p = &count;", "writes count"),
        ("*(const void**)p = weights;", "reads ns::weights"),
        ("**counters = 1;", "reads counters, writes count"),
        ("static int calls; *p = calls++;", "writes k7(int*)::calls"),
        ("unified = *p;", "writes unified"),
    ];
    let prelude = "namespace ns { typedef float Real; __constant__ Real weights[2][3]; }
        using ns::weights;
        __device__ const int fixed[] = {3, 1, 4, 1, 5};
        __device__ int count;
        __managed__ int unified;
        __device__ int* counters[] = {&count};
        __device__ __noinline__ void bump() { atomicAdd(&count, 1); }";
    let module = kernels(prelude, "int* p", &cases);
    for (index, (body, expected)) in cases.into_iter().enumerate() {
        let uses = kernel(&module, &format!("k{index}"))
            .variables
            .iter()
            .map(|used| {
                let verb = if used.written { "writes" } else { "reads" };
                format!("{verb} {}", module.variables[used.variable].name)
            });
        let mut uses: Vec<_> = uses.collect();
        uses.sort();
        assert_eq!(uses.join(", "), expected, "{body}");
    }

    let variable = |name| {
        module
            .variables
            .iter()
            .find(|variable| variable.name == name)
            .unwrap()
    };
    let weights = variable("ns::weights");
    assert_eq!(
        (weights.size, weights.constant, weights.declarable),
        (24, true, true)
    );
    assert_eq!(
        weights.ty,
        Some(Type::Value(Layout::new(Kind::Float, 4, 4)))
    );
    assert_eq!(
        variable("counters").ty,
        Some(Type::Pointer(Layout::new(Kind::Signed, 4, 4)))
    );
    assert!(!variable("count").constant && !variable("k7(int*)::calls").declarable);
}
