//! Tensor maps as tracked arguments.

use kernelbind::{
    Error, L2Promotion, Params, Result, Slice, Stream, Swizzle, TensorMap, TensorMapMut, Tiling,
    kernel,
};
use kernelbind_tests::{SLOW, message, slow_copy, stream, streams};

#[derive(Params)]
struct Peek<'a> {
    x: u32,
    y: u32,
    map: TensorMap<'a, f32, 2>,
    #[len(256)]
    out: &'a mut Slice<f32>,
}

#[kernel]
#[source = "tensor_maps.cu"]
#[min_arch = "sm_90"]
unsafe extern "C" {
    #[launch(grid = (from.sizes()[0].div_ceil(16), from.sizes()[1].div_ceil(16)), block = 256)]
    #[launch(requires = from.tile()[0] == 16 && from.tile()[1] == 16 && to.tile()[0] == 16 && to.tile()[1] == 16)]
    #[launch(requires = matches!(from.swizzle(), Swizzle::None) && matches!(to.swizzle(), Swizzle::None))]
    safe fn transpose(from: TensorMap<'_, f32, 2>, to: TensorMapMut<'_, f32, 2>, by: f32);

    #[launch(grid = 1, block = 256, requires = job.map.tile()[0] * job.map.tile()[1] == 256 && job.x % 4 == 0)]
    safe fn peek(job: Peek<'_>);
}

const TILE: [u32; 2] = [16, 16];

fn counting(len: usize) -> Vec<f32> {
    (1..=len).map(|value| value as f32).collect()
}

/// Transposes a dense matrix of that many columns and rows.
fn launch_transpose(
    stream: &Stream,
    from: &Slice<f32>,
    to: &mut Slice<f32>,
    [columns, rows]: [usize; 2],
    by: f32,
) -> Result<()> {
    let from = TensorMap::new(from, Tiling::new([columns, rows], TILE))?;
    let to = TensorMapMut::new(to, Tiling::new([rows, columns], TILE))?;
    transpose::launch(stream, (from, to, by))
}

#[test]
#[ignore = "needs a CUDA driver"]
fn loads_and_stores_on_two_streams_agree_with_the_cpu() -> Result<()> {
    const COLUMNS: usize = 40;
    const ROWS: usize = 28;
    let [first, second] = streams();
    first.device().preload::<transpose::Kernel>()?;
    let host = counting(COLUMNS * ROWS);
    let staged = first.upload(&host)?;
    let (mut a, mut b, mut c) = (
        first.zeros(host.len())?,
        first.zeros(host.len())?,
        first.zeros(host.len())?,
    );
    let (idle, mut other) = (first.zeros(1)?, first.zeros(1)?);

    slow_copy::launch(&first, (SLOW, &idle, &mut other))?;
    first.copy(&staged, &mut a)?;
    launch_transpose(&second, &a, &mut b, [COLUMNS, ROWS], 2.0)?;
    first.fill(&mut a, 0.0)?;
    launch_transpose(&first, &b, &mut c, [ROWS, COLUMNS], 3.0)?;

    let back: Vec<f32> = host.iter().map(|value| 6.0 * value).collect();
    assert_eq!(second.download(&c)?, back);
    let turned = (0..host.len()).map(|index| 2.0 * host[index % ROWS * COLUMNS + index / ROWS]);
    assert_eq!(second.download(&b)?, Vec::from_iter(turned));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_store_leaves_all_outside_the_tensor_alone() -> Result<()> {
    let stream = stream();
    let (from, mut to) = (
        stream.upload(&counting(256))?,
        stream.upload(&[-1.0; 20 * 16])?,
    );
    let from = TensorMap::new(&from, Tiling::new([16, 16], TILE))?;
    let mut map = TensorMapMut::new(&mut to, Tiling::new([12, 5], TILE).strides([1, 20]))?;
    transpose::launch(&stream, (from, map.reborrow(), 5.0))?;
    transpose::launch(&stream, (from, map.reborrow(), 1.0))?;

    let mut out = stream.zeros(256)?;
    let job = Peek {
        x: 0,
        y: 0,
        map: map.as_shared(),
        out: &mut out,
    };
    peek::launch(&stream, (job,))?;
    let expected = |pitch: usize, outside: f32| {
        let element = move |(row, column)| {
            if row < 5 && column < 12 {
                (column * 16 + row + 1) as f32
            } else {
                outside
            }
        };
        Vec::from_iter(
            (0..16 * pitch)
                .map(|index| (index / pitch, index % pitch))
                .map(element),
        )
    };
    assert_eq!(stream.download(&out)?, expected(16, 0.0));
    assert_eq!(stream.download(&to)?, expected(20, -1.0));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_map_in_a_struct_swizzles_its_tile() -> Result<()> {
    let stream = stream();
    let (matrix, mut out) = (stream.upload(&counting(64 * 16))?, stream.zeros(256)?);
    let tiling = Tiling::new([64, 16], [32, 8])
        .swizzle(Swizzle::Bytes128)
        .l2_promotion(L2Promotion::Bytes128);
    let map = TensorMap::new(&matrix, tiling)?;
    peek::launch(
        &stream,
        (Peek {
            x: 32,
            y: 8,
            map,
            out: &mut out,
        },),
    )?;
    // In each row, the number of a 16-byte chunk is combined with the number of the row.
    let expected = (0..256).map(|index| {
        let (row, column) = (index / 32, index % 32);
        ((8 + row) * 64 + 32 + (column ^ (row * 4)) + 1) as f32
    });
    assert_eq!(stream.download(&out)?, Vec::from_iter(expected));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_graph_replays_and_updates_a_node_with_maps() -> Result<()> {
    let stream = stream();
    let buffers = (
        stream.upload(&counting(16))?,
        stream.zeros(16)?,
        stream.zeros(16)?,
    );
    let mut graph = stream.capture(buffers, |(a, b, c), stream| {
        launch_transpose(stream, a, b, [4, 4], 1.0)?;
        launch_transpose(stream, b, c, [4, 4], 1.0)
    })?;
    graph.launch(&stream)?;
    assert_eq!(stream.download(&graph.resources().2)?, counting(16));

    let node = graph.kernel_nodes::<transpose::Kernel>()[1];
    graph.update_kernel(node, |(a, _, c), slot| {
        let tiling = Tiling::new([4, 4], TILE);
        transpose::bind(
            slot,
            (
                TensorMap::new(a, tiling)?,
                TensorMapMut::new(c, tiling)?,
                -1.0,
            ),
        )
    })?;
    graph.launch(&stream)?;
    assert_eq!(
        stream.download(&graph.resources().2.slice(..4))?,
        [-1.0, -5.0, -9.0, -13.0]
    );
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn each_broken_rule_is_named() -> Result<()> {
    let stream = stream();
    let mut memory = stream.zeros::<f32>(64 * 8)?;
    let dense = Tiling::new([64, 8], TILE);
    for (tiling, expected) in [
        (
            Tiling::new([64, 9], TILE),
            "spans 576 elements, but the slice has 512",
        ),
        (
            dense.strides([1, 68]),
            "spans 540 elements, but the slice has 512",
        ),
        (Tiling::new([64, 0], TILE), "dimension 1 has 0 elements"),
        (
            Tiling::new([usize::MAX, 1], TILE),
            "must have from 1 to 4294967296",
        ),
        (
            Tiling::new([6, 8], TILE),
            "dimension 1 is 24 bytes, which must be a multiple of 16",
        ),
        (dense.strides([1, usize::MAX - 3]), "below 2^40"),
        (
            dense.strides([64, 1]),
            "the innermost dimension comes first",
        ),
        (
            Tiling::new([64, 8], [16, 257]),
            "257 elements in dimension 1",
        ),
        (Tiling::new([64, 8], [0, 8]), "0 elements in dimension 0"),
        (
            Tiling::new([64, 8], [6, 8]),
            "a row of the tile has 24 bytes",
        ),
        (
            dense.swizzle(Swizzle::Bytes32),
            "64 bytes, but its swizzle allows 32",
        ),
    ] {
        let error = TensorMap::new(&memory, tiling).unwrap_err();
        assert!(matches!(error, Error::TensorMap { .. }));
        assert!(error.to_string().contains(expected), "{error}");
    }
    let text = message(TensorMap::new(&memory.slice(1..), Tiling::new([16], [16])));
    assert!(text.contains("must be a multiple of 16 bytes"), "{text}");

    let ragged = Tiling::new([13, 8], TILE).strides([1, 64]);
    TensorMap::new(&memory, ragged)?;
    let text = message(TensorMapMut::new(&mut memory, ragged));
    assert!(text.contains("round the size up to 16"), "{text}");
    let text = message(TensorMap::new(&memory, Tiling::new([64, 8], [256, 256])));
    assert!(text.contains("the tile has 262144 bytes"), "{text}");

    let overlapping = dense.strides([1, 32]);
    TensorMap::new(&memory, overlapping)?;
    let text = message(TensorMapMut::new(&mut memory, overlapping));
    assert!(text.contains("is 32, but must be at least 64"), "{text}");
    TensorMapMut::new(
        &mut memory,
        Tiling::new([4, 2, 2, 2, 2], [4, 1, 1, 1, 1]).strides([1, 64, 4, 128, 8]),
    )?;
    Ok(())
}
