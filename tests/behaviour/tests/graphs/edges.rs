//! Which nodes follow which.

use kernelbind::{Buffer, CaptureOptions, Pointees, Result, Stream};
use kernelbind_tests::variables::{
    WEIGHTS, add_to_total, gather_rows, gather_unlisted, read_total, total, weigh,
};
use kernelbind_tests::{alone, mix, stream, streams};

use crate::{buffers, edges, replay};

#[test]
#[ignore = "needs a CUDA driver"]
fn edges_come_from_data_unless_program_order_is_asked_for() -> Result<()> {
    let stream = stream();
    for (program_order, expected) in [
        (false, &[(0, 1), (0, 2), (1, 3), (2, 3)][..]),
        (true, &[(0, 1), (1, 2), (2, 3)]),
    ] {
        let options = CaptureOptions::new().program_order(program_order);
        let mut graph = stream.capture_with(options, buffers(&stream), |[x, y, z], stream| {
            stream.fill(x, 1)?;
            mix::launch(stream, (0, Some(x), None, y))?;
            mix::launch(stream, (0, None, Some(x), z))?;
            mix::launch(stream, (0, Some(y), Some(z), x))
        })?;
        assert_eq!(edges(&graph), expected);
        assert_eq!(replay(&mut graph, &stream)?, [31 + 49 + 9, 7, 3]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn the_picture_names_kernels_and_the_argument_behind_each_edge() -> Result<()> {
    let stream = stream();
    let graph = stream.capture(buffers(&stream), |[x, y], stream| {
        stream.fill(x, 1)?;
        mix::launch(stream, (0, None, Some(x), y))?;
        stream.call_host(|| ())
    })?;
    let expected = r#"digraph {
  0 [label="0: fill", shape=ellipse];
  1 [label="1: mix", shape=box];
  0 -> 1 [label="b"];
  2 [label="2: host callback", shape=ellipse];
  1 -> 2 [style=dashed];
}
"#;
    assert_eq!(graph.to_dot(), expected);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn work_on_further_streams_joins_by_itself() -> Result<()> {
    let [a, b] = streams();
    let mut graph = a.capture(buffers(&a), |[x, y, z], stream| {
        stream.fill(x, 1)?;
        b.copy(x, y)?;
        stream.device().new_stream()?.fill(z, 3)
    })?;
    assert_eq!(edges(&graph), [(0, 1)]);
    assert_eq!(replay(&mut graph, &a)?, [1, 1, 3]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn heavy_nodes_keep_their_order_even_through_an_update() -> Result<()> {
    let stream = stream();
    let heavy = stream.device().properties()?.l2_cache as usize / 4;
    let body = |len| {
        move |[x, y, z]: &mut [Buffer<u32>; 3], stream: &Stream| {
            mix::launch(stream, (1, None, None, &mut x.slice_mut(..len)))?;
            mix::launch(stream, (2, None, None, y))?;
            stream.fill(&mut z.slice_mut(..len), 3)
        }
    };
    let mut graph = stream.capture(
        [stream.zeros(heavy)?, stream.zeros(1)?, stream.zeros(heavy)?],
        body(heavy),
    )?;
    assert_eq!(edges(&graph), [(0, 2)]);
    graph.recapture(body(1))?;
    assert_eq!(replay(&mut graph, &stream)?, [1, 2, 3]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_read_makes_a_node_heavy_only_while_an_earlier_use_has_the_data_cached() -> Result<()> {
    let stream = stream();
    let properties = stream.device().properties()?;
    // Each input is two fifths of the cache. Nothing is launched, so the sizes cost little.
    let len = properties.l2_cache as usize / 10;
    let threads = 32 * properties.multiprocessors as usize;
    for (reads, expected) in [
        (&[0, 1, 2, 3][..], &[][..]),
        (&[0, 0, 1, 1], &[(1, 3)]),
        (&[0, 1, 2, 0, 1], &[]),
    ] {
        let allocate = |len| {
            (0..5)
                .map(|_| stream.zeros(len))
                .collect::<Result<Vec<_>>>()
        };
        let resources = (allocate(len)?, allocate(threads)?);
        let graph = stream.capture(resources, |(inputs, outputs), stream| {
            for (&read, out) in reads.iter().zip(outputs) {
                mix::launch(stream, (1, Some(&inputs[read]), None, out))?;
            }
            Ok(())
        })?;
        assert_eq!(edges(&graph), expected, "{reads:?}");
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn disjoint_views_are_not_ordered() -> Result<()> {
    let stream = stream();
    let graph = stream.capture(buffers(&stream), |[x, y], stream| {
        x.chunks_mut(2)
            .try_for_each(|mut half| stream.fill(&mut half, 1))?;
        stream.copy(&x.slice(2..), &mut y.slice_mut(..2))
    })?;
    assert_eq!(edges(&graph), [(1, 2)]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn variables_order_the_nodes_and_the_replays_that_use_them() {
    alone(|| {
        let [a, b] = streams();
        let mut graph = a.capture([a.zeros(1)?, a.zeros(8)?], |[sum, weights], stream| {
            add_to_total::launch(stream, (5,))?;
            read_total::launch(stream, (sum,))?;
            weigh::launch(stream, (weights,))
        })?;
        assert_eq!(edges(&graph), [(0, 1)]);
        graph.launch(&a)?;
        WEIGHTS::set(&b, &[[9; 4]; 2])?;
        assert_eq!(
            (total::get(&b)?, b.download(&graph.resources()[1])?[0]),
            (105, 1)
        );
        add_to_total::launch(&b, (1000,))?;
        assert_eq!(replay(&mut graph, &a)?, [1110, 9]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_kernel_with_unlisted_pointees_is_a_barrier() -> Result<()> {
    let stream = stream();
    for (listed, expected) in [(true, &[(0, 2)][..]), (false, &[(0, 2), (1, 2), (2, 3)])] {
        let data = buffers::<4>(&stream);
        let (from, to) = (
            stream.upload(&[data[0].device_ptr()])?,
            stream.upload(&[data[2].device_ptr()])?,
        );
        let mut graph = stream.capture(
            (data, from, to),
            |([x, before, y, after], from, to), stream| {
                stream.fill(x, 5)?;
                stream.fill(before, 1)?;
                // SAFETY: the tables point into the resources, which only the graph uses until it is over.
                unsafe {
                    match listed {
                        true => gather_rows::launch(
                            stream,
                            (from, to, Pointees::new().read(x).write(y)),
                        ),
                        false => gather_unlisted::launch(stream, (from, to)),
                    }
                }?;
                stream.fill(after, 1)
            },
        )?;
        assert_eq!(edges(&graph), expected);
        graph.launch(&stream)?;
        stream.synchronize()?;
        assert_eq!(stream.download(&graph.resources().0[2])?, [5, 0, 0, 0]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn the_edge_count_stays_linear() -> Result<()> {
    let stream = stream();
    for nodes in [1000, 10_000] {
        // Naively, every writer of the second half follows every reader of the first.
        let graph = stream.capture(
            (stream.zeros::<u32>(nodes / 2)?, stream.zeros(nodes / 2)?),
            |(x, y), stream| {
                y.chunks_mut(1)
                    .try_for_each(|mut one| mix::launch(stream, (1, Some(x), None, &mut one)))?;
                x.chunks_mut(1)
                    .try_for_each(|mut one| stream.fill(&mut one, 1))
            },
        )?;
        assert_eq!(graph.node_count(), nodes);
        assert!(graph.edge_count() <= nodes + 32 * 32, "{graph:?}");
    }
    Ok(())
}
