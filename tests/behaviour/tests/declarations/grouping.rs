//! Cooperative and cluster launches, eager and in graphs.

use kernelbind::{Error, Result, Shape, kernel};
use kernelbind_tests::{message, stream};

#[kernel]
#[source = "grouping.cu"]
#[min_arch = "sm_90"]
unsafe extern "C" {
    #[launch(grid = out.len(), block = 1, cooperative)]
    safe fn rotate_blocks(#[len(out.len())] scratch: &mut [u32], out: &mut [u32]);

    #[launch(grid = out.len(), block = 1, cluster = size)]
    safe fn cluster_ranks(size: u32, out: &mut [u32]);

    #[launch(grid = out.len(), block = 1)]
    safe fn pair_ranks(out: &mut [u32]);

    #[launch(grid = out.len(), block = 1)]
    safe fn sixteen_ranks(out: &mut [u32]);

    #[launch(grid = grid, block = 128)]
    safe fn count_blocks(
        #[launch_only] grid: u32,
        #[len(1)] blocks: &mut [u32],
        #[len(2)] facts: &mut [u32],
    );
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_cooperative_grid_meets_and_must_fit_on_the_device() -> Result<()> {
    let stream = stream();
    let (mut scratch, mut out) = (stream.zeros(1 << 16)?, stream.zeros(1 << 16)?);
    let text = message(rotate_blocks::launch(&stream, (&mut scratch, &mut out)));
    assert!(
        text.contains("blocks in a cooperative launch is 65536"),
        "{text}"
    );
    rotate_blocks::launch(&stream, (&mut scratch, &mut out.slice_mut(..4)))?;
    assert_eq!(stream.download(&out.slice(..4))?, [1, 2, 3, 0]);

    let mut graph = stream.capture((scratch, out), |(scratch, out), stream| {
        rotate_blocks::launch(stream, (scratch, &mut out.slice_mut(..5)))
    })?;
    graph.launch(&stream)?;
    assert_eq!(
        stream.download(&graph.resources().1.slice(..5))?,
        [1, 2, 3, 4, 0]
    );
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn clusters_come_from_the_declaration_the_call_or_the_kernel() -> Result<()> {
    let stream = stream();
    let mut out = stream.zeros(6)?;
    cluster_ranks::launch(&stream, (3, &mut out))?;
    assert_eq!(stream.download(&out)?, [30, 31, 32, 30, 31, 32]);
    pair_ranks::launch(&stream, (&mut out,))?;
    assert_eq!(stream.download(&out)?, [20, 21, 20, 21, 20, 21]);
    let rounded_up = Shape::threads(1).block(1).cluster(6);
    // SAFETY: there are six blocks.
    unsafe { cluster_ranks::launch_with(&stream, rounded_up, (3, &mut out)) }?;
    assert_eq!(stream.download(&out)?, [60, 61, 62, 63, 64, 65]);

    let partial = [
        cluster_ranks::launch(&stream, (4, &mut out)),
        pair_ranks::launch(&stream, (&mut out.slice_mut(1..),)),
    ];
    assert!(
        partial
            .iter()
            .all(|result| matches!(result, Err(Error::PartialCluster { .. })))
    );
    let text = message(cluster_ranks::launch(&stream, (9, &mut out)));
    assert!(
        text.contains("cluster x is 9, but must be from 1 to 8"),
        "{text}"
    );
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_node_keeps_its_cluster() -> Result<()> {
    let stream = stream();
    let mut graph = stream.capture(
        (stream.zeros(6)?, stream.zeros(2)?),
        |(out, pair), stream| {
            pair_ranks::launch(stream, (pair,))?;
            cluster_ranks::launch(stream, (3, &mut out.slice_mut(..3)))
        },
    )?;
    let node = graph.kernel_nodes::<cluster_ranks::Kernel>()[0];
    let text =
        message(graph.update_kernel(node, |(out, _), slot| cluster_ranks::bind(slot, (2, out))));
    assert!(text.contains("cannot change its cluster"), "{text}");
    graph.update_kernel(node, |(out, _), slot| cluster_ranks::bind(slot, (3, out)))?;
    graph.launch(&stream)?;
    assert_eq!(
        stream.download(&graph.resources().0)?,
        [30, 31, 32, 30, 31, 32]
    );
    assert_eq!(stream.download(&graph.resources().1)?, [20, 21]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_kernel_compiled_for_clusters_of_sixteen_launches() -> Result<()> {
    let stream = stream();
    let mut out = stream.zeros(32)?;
    sixteen_ranks::launch(&stream, (&mut out,))?;
    let ranks: Vec<u32> = (0..32).map(|block| 160 + block % 16).collect();
    assert_eq!(stream.download(&out)?, ranks);

    stream.fill(&mut out, 0)?;
    // SAFETY: there are 32 blocks.
    unsafe { sixteen_ranks::launch_with(&stream, Shape::grid(32, 1).cluster(16), (&mut out,)) }?;
    assert_eq!(stream.download(&out)?, ranks);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_grid_counts_blocks_for_a_kernel_with_a_block_size() -> Result<()> {
    let stream = stream();
    let counters = (stream.zeros(1)?, stream.zeros(2)?);
    let mut graph = stream.capture(counters, |(blocks, facts), stream| {
        count_blocks::launch(stream, (6, blocks, facts))
    })?;
    graph.launch(&stream)?;
    let (mut blocks, mut facts) = graph.into_resources();
    assert_eq!(stream.download(&blocks)?, [6]);
    count_blocks::launch(&stream, (4, &mut blocks, &mut facts))?;
    assert_eq!(stream.download(&blocks)?, [6 + 4]);
    let partial = count_blocks::launch(&stream, (3, &mut blocks, &mut facts));
    assert!(matches!(partial, Err(Error::PartialCluster { .. })));

    let has_block_size = stream.download(&facts)?[0] == 1;
    let mut launch = |shape| {
        // SAFETY: the kernel is right with any shape.
        unsafe { count_blocks::launch_with(&stream, shape, (0, &mut blocks, &mut facts)) }
    };
    launch(Shape::threads(512).cluster(2))?;
    if has_block_size {
        let text = message(launch(Shape::grid(2, 64)));
        assert!(
            text.contains("block x is 64, but must be from 128 to 128"),
            "{text}"
        );
    }
    let block = if has_block_size { 128 } else { 256 };
    assert_eq!(stream.download(&facts)?[1], block);
    assert_eq!(stream.download(&blocks)?, [6 + 4 + 512 / block]);
    Ok(())
}
