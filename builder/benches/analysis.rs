//! Times the analysis on PTX of one size and of ten times that.
//!
//! `cargo bench -p kernelbind-build --profile dev --bench analysis`

#[allow(dead_code, unused_imports)]
#[path = "../src/ptx/mod.rs"]
mod ptx;

use std::fmt::Write;
use std::time::Instant;

use kernelbind_manifest::Access;

/// Each step moves two pointers on, spills one, and passes the other to a function.
fn module(kernels: usize, steps: usize) -> String {
    let mut text = String::from(
        ".global .u32 count;\n.func put(.param .b64 p) { ld.param.b64 %p, [p]; st.u32 [%p], 1; red.add.u32 [count], 1; }\n",
    );
    for kernel in 0..kernels {
        let _ = writeln!(
            text,
            ".entry k{kernel}(.param .u64 a, .param .u64 b) {{ .local .b8 depot[{}];
            mov.u64 %sp, depot; ld.param.u64 %a0, [a]; ld.param.u64 %b0, [b];",
            steps * 8
        );
        for step in 0..steps {
            let (next, slot) = (step + 1, step * 8);
            let _ = writeln!(
                text,
                ".loc 1 {next} 1
                st.local.u64 [%sp+{slot}], %a{step}; ld.local.u64 %a{next}, [%sp+{slot}];
                ld.global.u64 %i{step}, [%a{next}]; add.s64 %b{next}, %b{step}, %i{step};
                {{ .param .b64 param0; st.param.b64 [param0], %b{next}; call.uni put, (param0); }}"
            );
        }
        let _ = writeln!(text, "mov.u64 %a0, %a{steps}; mov.u64 %b0, %b{steps}; }}");
    }
    text
}

fn seconds(text: &str) -> f64 {
    let start = Instant::now();
    let analysis =
        ptx::Program::parse(text).analyse(|_, _| vec![0], |_| ptx::Writers::HostAndKernels);
    let seconds = start.elapsed().as_secs_f64();
    assert!(!analysis.kernels.is_empty());
    for kernel in &analysis.kernels {
        assert_eq!(
            [kernel.params[0].access(), kernel.params[1].access()],
            [Access::ReadOnly, Access::Written]
        );
        assert!(!kernel.opaque && kernel.variables[0].written);
    }
    seconds
}

fn main() {
    for (case, small, large) in [
        ("more-kernels", (100, 20), (1000, 20)),
        ("longer-kernel", (1, 2000), (1, 20_000)),
    ] {
        let [small, large] = [small, large].map(|(kernels, steps)| module(kernels, steps));
        // The two take turns, and the least time counts, since other load only ever adds to one.
        let (first, second) = (0..15).fold((f64::MAX, f64::MAX), |(first, second), _| {
            (first.min(seconds(&small)), second.min(seconds(&large)))
        });
        println!(
            "{case} {} bytes {first:.3} s, {} bytes {second:.3} s, ratio {:.1}",
            small.len(),
            large.len(),
            second / first
        );
    }
}
