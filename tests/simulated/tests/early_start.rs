//! When variants are compiled, and what happens where they cannot be.

use std::env;

use kernelbind::__private::{Image, Kernel, Module};
use kernelbind::{Buffer, CaptureOptions, Device, Graph, Result, Shape, Stream};
use kernelbind_sim_control::{Injection, Scope};
use kernelbind_simulated::{calls, simulator};
use kernelbind_tests::{alone, mix, rerun_alone, stream};

const LOAD: &str = "cuModuleLoadDataEx";

/// Captures and checks a chain of two kernels over `len` elements.
fn chain(stream: &Stream, len: usize) -> Result<Graph<Buffer<u32>>> {
    let mut graph = stream.capture(stream.zeros(len)?, |x, stream| {
        mix::launch(stream, (1, None, None, x))?;
        mix::launch(stream, (2, None, None, x))
    })?;
    graph.launch(stream)?;
    assert_eq!(stream.download(graph.resources())?, vec![33; len]);
    Ok(graph)
}

/// A stream on which `mix` has been launched, and not preloaded.
fn after_a_launch() -> Result<Stream> {
    let stream = Device::new(0)?.new_stream()?;
    mix::launch(&stream, (1, None, None, &mut stream.zeros(1)?))?;
    Ok(stream)
}

#[test]
#[ignore = "needs the simulated driver"]
fn few_blocks_and_many_short_blocks_each_compile_their_variant_once() {
    alone(|| {
        let stream = after_a_launch()?;
        for (len, loads) in [(4, 1), (40, 0), (32_000, 1), (64_000, 0)] {
            let made = calls(|| chain(&stream, len).map(drop));
            assert_eq!(made.get(LOAD), loads, "{len}");
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn a_preloaded_kernel_compiles_nothing_in_a_capture() {
    alone(|| {
        let stream = stream();
        for len in [4, 32_000] {
            assert_eq!(calls(|| chain(&stream, len).map(drop)).get(LOAD), 0);
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn a_variant_that_does_not_compile_leaves_the_original_on_full_edges() {
    alone(|| {
        let stream = after_a_launch()?;
        let refused = simulator().inject(Scope::Thread, Injection::fail_named_call(LOAD, 1, 218));
        assert_eq!(chain(&stream, 4)?.early_start_count(), 0);
        assert!(refused.happened());
        Ok(())
    });
}

#[test]
#[ignore = "needs the simulated driver"]
fn a_driver_before_edge_data_gets_full_edges() -> Result<()> {
    // What nvcc makes is too new for such a driver.
    static MODULE: Module = Module {
        images: &[Image {
            arch: "sm_75",
            id: "nothing",
            ptx: b".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry nothing() { ret; }\0",
            cubin: None,
        }],
    };
    static NOTHING: Kernel = Kernel::new("nothing", c"nothing", &MODULE);

    for version in ["12020", "12030"] {
        if rerun_alone(|command| _ = command.env("KERNELBIND_SIM_DRIVER", version)).is_some() {
            continue;
        }
        let stream = Device::new(0)?.new_stream()?;
        let options = CaptureOptions::new().program_order(true);
        let mut graph = stream.capture_with(options, (), |(), stream| {
            // SAFETY: the kernel has no parameters and does nothing.
            (0..2).try_for_each(|_| unsafe {
                NOTHING.launch(stream, &Shape::grid(1, 1), [], &mut [])
            })
        })?;
        let has_edge_data = env::var("KERNELBIND_SIM_DRIVER").unwrap() == "12030";
        assert_eq!(graph.early_start_count(), usize::from(has_edge_data));
        graph.launch(&stream)?;
        return stream.synchronize();
    }
    Ok(())
}
