//! Kernels that start before the kernels that they follow have ended.

use kernelbind::{Buffer, CaptureOptions, Result, Shape, Stream};
use kernelbind_tests::variables::{add_to_total, read_total};
use kernelbind_tests::{SLOW, alone, mix, slow_copy, stream};

use crate::{buffers, edges, replay};

/// `count` on a GPU that can start kernels early, and otherwise none.
fn where_possible(stream: &Stream, count: usize) -> usize {
    if stream.device().compute_capability() >= (9, 0) {
        count
    } else {
        0
    }
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_kernel_behind_two_slow_ones_starts_early_unless_that_is_switched_off() -> Result<()> {
    let stream = stream();
    for (early_start, count) in [(true, 1), (false, 0)] {
        let options = CaptureOptions::new().early_start(early_start);
        let mut graph = stream.capture_with(options, buffers(&stream), |[x, y, z], stream| {
            stream.fill(x, 1)?;
            slow_copy::launch(stream, (SLOW, x, y))?;
            slow_copy::launch(stream, (SLOW / 2, x, z))?;
            mix::launch(stream, (0, Some(y), Some(z), x))
        })?;
        assert_eq!(graph.early_start_count(), where_possible(&stream, count));
        assert_eq!(replay(&mut graph, &stream)?, [31 + 7 + 3, 1, 1]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn order_passes_through_a_node_that_is_updated_or_switched_off() -> Result<()> {
    let stream = stream();
    let options = CaptureOptions::new().program_order(true);
    let mut graph = stream.capture_with(options, buffers(&stream), |[x, y, other], stream| {
        slow_copy::launch(stream, (SLOW, x, y))?;
        mix::launch(stream, (0, None, None, other))?;
        mix::launch(stream, (1, Some(y), None, x))
    })?;
    assert_eq!(graph.early_start_count(), where_possible(&stream, 2));
    let middle = graph.kernel_nodes::<mix::Kernel>()[0];
    let mut x = 0;
    for len in [4, 2, 0, 0, 4] {
        graph.update_kernel(middle, |[.., other], slot| {
            mix::bind(slot, (0, None, None, &mut other.slice_mut(..len)))
        })?;
        let expected = [x * (31 + 7) + 1, x, 0];
        assert_eq!(replay(&mut graph, &stream)?, expected);
        x = expected[0];
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_kernel_that_reaches_a_variable_keeps_full_edges() {
    alone(|| {
        let stream = stream();
        let mut graph = stream.capture([stream.zeros(1)?], |[sum], stream| {
            add_to_total::launch(stream, (5,))?;
            read_total::launch(stream, (sum,))?;
            mix::launch(stream, (0, None, None, sum))
        })?;
        assert_eq!(graph.early_start_count(), 0);
        assert_eq!(replay(&mut graph, &stream)?, [105 * 31]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_cooperative_launch_keeps_full_edges() -> Result<()> {
    let stream = stream();
    let mut graph = stream.capture(buffers(&stream), |[x], stream| {
        mix::launch(stream, (1, None, None, x))?;
        // SAFETY: there is a thread for each element.
        unsafe { mix::launch_with(stream, Shape::grid(1, 32).cooperative(), (0, None, None, x)) }?;
        mix::launch(stream, (0, None, None, x))
    })?;
    assert_eq!(graph.early_start_count(), 0);
    assert_eq!(replay(&mut graph, &stream)?, [31 * 31]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_recapture_may_swap_in_a_kernel_that_cannot_start_early_and_back() {
    alone(|| {
        let stream = stream();
        let body = |reads_variable| {
            move |[x]: &mut [Buffer<u32>; 1], stream: &Stream| {
                if reads_variable {
                    read_total::launch(stream, (x,))?;
                } else {
                    mix::launch(stream, (1, None, None, x))?;
                }
                mix::launch(stream, (0, None, None, x))
            }
        };
        let mut graph = stream.capture([stream.zeros(1)?], body(false))?;
        let last = graph.kernel_nodes::<mix::Kernel>()[1];
        graph.launch(&stream)?;

        graph.recapture(body(true))?;
        assert_eq!(graph.early_start_count(), 0);
        graph.update_kernel(last, |[x], slot| mix::bind(slot, (2, None, None, x)))?;
        assert_eq!(replay(&mut graph, &stream)?, [3102]);

        graph.recapture(body(false))?;
        assert_eq!(graph.early_start_count(), where_possible(&stream, 1));
        assert_eq!(replay(&mut graph, &stream)?, [(3102 * 31 + 1) * 31]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_builder_can_switch_it_off_for_some_nodes() -> Result<()> {
    let stream = stream();
    let mut graph = stream.build_graph(buffers(&stream), |graph| {
        let mut after = Vec::new();
        for early_start in [true, true, false, true] {
            graph.set_early_start(early_start);
            let node = graph.add_kernel(&after, |[x], slot| mix::bind(slot, (1, None, None, x)))?;
            after = vec![node.node()];
        }
        Ok(())
    })?;
    assert_eq!(edges(&graph), [(0, 1), (1, 2), (2, 3)]);
    assert_eq!(graph.early_start_count(), where_possible(&stream, 1));
    assert_eq!(replay(&mut graph, &stream)?, [((31 + 1) * 31 + 1) * 31 + 1]);
    Ok(())
}
