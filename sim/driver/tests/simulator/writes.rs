//! The record of which parameters kernels write through.

use cudarc::driver::sys::*;
use kernelbind_sim_control::SeenKernel;

use crate::common::KERNELS;
use crate::common::child::{Driver, run, simulated};
use crate::common::cuda::*;
use crate::{code, simulator};

fn written(name: &str) -> Option<Vec<usize>> {
    let mut kernels = simulator().kernels().into_iter();
    kernels
        .find(|kernel| kernel.name() == name)
        .map(|kernel| kernel.written().to_vec())
}

#[test]
fn a_write_is_put_down_to_the_one_pointer_nearest_below_it() {
    simulated(|| {
        let (gpu, x) = (Gpu::open(0), zeros(64));
        assert_eq!(written("add"), None);
        assert_eq!(gpu.add(LEGACY, x, x, 4), 0);
        assert_eq!(written("add"), Some(vec![]));
        assert_eq!(gpu.add(LEGACY, x + 16, x, 4), 0);
        assert_eq!(gpu.add(LEGACY, x, x + 16, 4), 0);
        assert_eq!(written("add"), Some(vec![0]));
        assert_eq!(gpu.add(LEGACY, x, x + 12, 4), 0);
        assert_eq!(written("add"), Some(vec![0, 1]));
    });
}

#[test]
fn atomics_and_fields_count_and_writes_through_a_table_do_not() {
    simulated(|| {
        let (gpu, x, table) = (Gpu::open(0), zeros(16), zeros(8));
        assert_eq!(upload(LEGACY, table, &[x as u32, (x >> 32) as u32]), 0);
        assert_eq!(gpu.launch("indirect", LEGACY, 1, Args::new(table, 0)), 0);
        assert_eq!(gpu.launch("count", LEGACY, 1, Args::new(x, table)), 0);
        let field = load_sm_90(
            ".entry field(.param .u64 below, .param .align 8 .b8 pair[16]) {
                .reg .u64 %a;
                ld.param.u64 %a, [pair];
                st.global.u32 [%a], 1;
            }",
        )("field");
        assert_eq!(
            launch(field, [1; 3], [1; 3], 0, LEGACY, Args::new(x, x + 8)),
            0
        );
        assert_eq!(written("count"), Some(vec![0]));
        assert_eq!(written("indirect"), Some(vec![]));
        assert_eq!(written("field"), Some(vec![]));
        let kernels = simulator().kernels();
        let field = kernels.iter().find(|kernel| kernel.name() == "field");
        assert_eq!(field.unwrap().written_fields(), [(1, 0)]);
    });
}

#[test]
fn processes_append_what_is_new_to_the_named_file() {
    let path = format!(
        "{}/writes-{}",
        env!("CARGO_TARGET_TMPDIR"),
        std::process::id()
    );
    for _ in 0..2 {
        let outcome = run(
            Driver::Simulated,
            &[("KERNELBIND_SIM_WRITES", &path)],
            || {
                let (gpu, x, y) = (Gpu::open(0), zeros(4), zeros(4));
                for from in [x, y, y] {
                    assert_eq!(gpu.add(LEGACY, x, from, 1), 0);
                }
            },
        );
        let Some(outcome) = outcome else { return };
        outcome.assert_success();
    }
    let text = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    assert_eq!(
        text,
        format!("add\t{0}\t\nadd\t{0}\t0\n", KERNELS.len()).repeat(2)
    );
    let last = SeenKernel::from_line(text.lines().last().unwrap()).unwrap();
    assert_eq!(
        (last.module_bytes(), last.written()),
        (KERNELS.len(), &[0][..])
    );
}

#[test]
fn a_file_that_cannot_be_opened_fails_init() {
    let folder = [("KERNELBIND_SIM_WRITES", env!("CARGO_TARGET_TMPDIR"))];
    let outcome = run(Driver::Simulated, &folder, || {
        assert_eq!(code!(cuInit(0)), 1)
    });
    let Some(outcome) = outcome else { return };
    outcome.assert_success();
    assert!(outcome.stderr.contains("KERNELBIND_SIM_WRITES is"));
}
