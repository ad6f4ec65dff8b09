//! Structs of slices, with `#[derive(Params)]`.

use kernelbind::vector::float2;
use kernelbind::{ByValue, DevicePtr, Error, Params, Plain, Result, Slice, f16, kernel};
use kernelbind_tests::{SLOW, message, slow_copy, stream, streams};

/// In another order than the C++ has.
#[derive(Params)]
struct Job<'a> {
    negate: bool,
    #[len(n)]
    #[align(8)]
    out: &'a mut Slice<f32>,
    n: i32,
    #[len(n)]
    r#in: &'a Slice<f32>,
}

fn job<'a>(r#in: &'a Slice<f32>, out: &'a mut Slice<f32>) -> Job<'a> {
    Job {
        negate: true,
        n: r#in.len() as i32,
        out,
        r#in,
    }
}

/// The same C++ struct, with an output that is not tracked.
#[derive(Params)]
struct BareJob<'a> {
    r#in: &'a Slice<f32>,
    out: DevicePtr<f32>,
    n: i32,
    negate: bool,
}

#[derive(Clone, Copy, ByValue)]
#[repr(u8)]
enum Rounding {
    Down = 3,
    Up = 7,
}

#[derive(Clone, Copy, Plain)]
#[repr(C)]
struct Range {
    low: i16,
    high: f64,
}

/// The same C++ struct, matched by name.
#[derive(Params)]
struct NamedRange {
    high: f64,
    low: i16,
}

#[derive(Params)]
struct Column<'a> {
    #[len(1)]
    values: &'a Slice<i32>,
    weight: i32,
    tag: u8,
}

#[derive(Params)]
struct Everything<'a, 'out> {
    count: u32,
    small: i8,
    strides: [[i64; 3]; 2],
    rounding: Rounding,
    point: float2,
    range: Range,
    columns: [Column<'a>; 2],
    #[len(1)]
    extras: [[Option<&'a Slice<i32>>; 2]; 2],
    roundings: [Rounding; 3],
    scale: f16,
    #[name = "numRows"]
    num_rows: i32,
    as_float: f32,
    #[len(14)]
    out: &'out mut Slice<f64>,
    #[len(1)]
    count_out: Option<&'out mut Slice<i32>>,
}

#[derive(Params)]
#[params(zero_omitted)]
struct Sparse<'a> {
    #[len(1)]
    out: &'a mut Slice<i64>,
}

#[derive(Params)]
struct Affine<'a, T> {
    #[len(n)]
    data: &'a mut Slice<T>,
    mul: T,
    add: T,
    n: u32,
}

#[kernel]
#[source = "params.cu"]
unsafe extern "C" {
    #[launch(threads = job.n)]
    safe fn run_job(job: Job<'_>);

    #[name = "run_job"]
    #[launch(threads = job.n)]
    fn run_bare_job(job: BareJob<'_>);

    #[launch(grid = 1, block = first.n, requires = first.n == second.n)]
    safe fn chain_jobs(first: Job<'_>, #[len(1)] offset: &[f32], second: Job<'_>);

    #[launch(grid = 1, block = 1)]
    safe fn list_fields(all: Everything<'_, '_>);

    #[launch(grid = 1, block = 1)]
    safe fn sum_sparse(sparse: Sparse<'_>);

    #[name = "affine_in_place<{T}>"]
    #[members(T = [u8, f64])]
    #[members(T = f32, min_arch = "sm_100")]
    #[launch(grid = 1, block = affine.data.len())]
    safe fn affine_in_place<T>(affine: Affine<'_, T>);

    #[launch(grid = 1, block = 1)]
    safe fn put_range(range: NamedRange, #[len(1)] out: &mut [f64]);

    #[launch(grid = 1, block = block, requires = warps <= 4)]
    safe fn block_size(
        #[launch_only] warps: u32,
        #[launch_only]
        #[from(32 * warps)]
        block: u32,
        #[len(1)] out: &mut [u32],
    );
}

#[test]
#[ignore = "needs a CUDA driver"]
fn every_kind_of_field_arrives() -> Result<()> {
    let stream = stream();
    let numbers = stream.upload(&[10, 20, 30])?;
    let (first, second, third) = (numbers.slice(..1), numbers.slice(1..), numbers.slice(2..));
    let (mut out, mut count) = (stream.zeros(14)?, stream.zeros(1)?);
    let column = |values, weight, tag| Column {
        values,
        weight,
        tag,
    };
    let all = Everything {
        count: 4_000_000_000,
        small: 5,
        strides: [[1, 2, 3], [4, 5, 1 << 40]],
        rounding: Rounding::Up,
        point: float2::from([8.5, 2.0]),
        range: Range {
            low: -3,
            high: 0.25,
        },
        columns: [column(&first, 2, 1), column(&second, 3, 2)],
        extras: [[Some(&first), None], [Some(&third), None]],
        roundings: [Rounding::Up, Rounding::Up, Rounding::Down],
        scale: f16::from_f32(1.5),
        num_rows: -9,
        as_float: 0.125,
        out: &mut out,
        count_out: Some(&mut count),
    };
    list_fields::Args { all }.launch(&stream)?;
    let strides = 2.0 + (1u64 << 40) as f64;
    let expected = [
        4e9, 5.0, strides, 7.0, 6.5, -2.75, 21.0, 62.0, -1.0, 30.0, 3.0, 1.5, -9.0, 0.125,
    ];
    assert_eq!(stream.download(&out)?, expected);
    assert_eq!(stream.download(&count)?, [14]);

    put_range::launch(&stream, (NamedRange { high: 0.5, low: 2 }, &mut out))?;
    assert_eq!(stream.download(&out.slice(..1))?, [2.5]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn omitted_fields_and_bit_fields_are_zero() -> Result<()> {
    let stream = stream();
    let mut out = stream.zeros(1)?;
    sum_sparse::launch(&stream, (Sparse { out: &mut out },))?;
    assert_eq!(stream.download(&out)?, [100]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn each_member_of_a_family_has_its_own_offsets() -> Result<()> {
    fn run<T: affine_in_place::Member + Plain + From<u8>>() -> Result<Vec<T>> {
        let stream = stream();
        let mut data = stream.upload(&[1, 2, 3].map(T::from))?;
        let affine = Affine {
            data: &mut data,
            mul: 10.into(),
            add: 4.into(),
            n: 2,
        };
        affine_in_place::launch(&stream, (affine,))?;
        stream.download(&data)
    }
    assert_eq!(run::<u8>()?, [14, 24, 3]);
    assert_eq!(run::<f64>()?, [14.0, 24.0, 3.0]);
    assert!(matches!(run::<f32>(), Err(Error::NeedsArch { .. })));
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn conditions_on_fields_name_the_field_and_queue_nothing() -> Result<()> {
    let stream = stream();
    let (x, mut y) = (stream.upload(&[1.0; 4])?, stream.zeros(5)?);
    let short = run_job::launch(&stream, (job(&x, &mut y.slice_mut(..3)),));
    assert!(matches!(
        short,
        Err(Error::TooShort {
            argument: "Job::out",
            needed: 4,
            found: 3,
            ..
        })
    ));
    let odd = run_job::launch(&stream, (job(&x, &mut y.slice_mut(1..)),));
    assert!(matches!(
        odd,
        Err(Error::Misaligned {
            argument: "Job::out",
            needed: 8,
            ..
        })
    ));
    assert_eq!(stream.download(&y)?, [0.0; 5]);

    let (one, mut out) = (stream.upload(&[1])?, stream.zeros(14)?);
    let none = one.slice(..0);
    for (values, extra, name) in [
        (&*none, &*one, "`Column::values`"),
        (&*one, &*none, "`Everything::extras`"),
    ] {
        let all = Everything {
            count: 0,
            small: 0,
            strides: [[0; 3]; 2],
            rounding: Rounding::Up,
            point: float2::from([0.0; 2]),
            range: Range { low: 0, high: 0.0 },
            columns: [&*one, values].map(|values| Column {
                values,
                weight: 0,
                tag: 0,
            }),
            extras: [[None, None], [None, Some(extra)]],
            roundings: [Rounding::Up; 3],
            scale: f16::ZERO,
            num_rows: 0,
            as_float: 0.0,
            out: &mut out,
            count_out: None,
        };
        let text = message(list_fields::launch(&stream, (all,)));
        assert!(text.contains(name), "{text}");
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn slices_in_structs_are_ordered_across_streams() -> Result<()> {
    let [first, second] = streams();
    first.device().preload::<chain_jobs::Kernel>()?;
    let (source, offset) = (first.upload(&[1.0, 2.0])?, first.upload(&[10.0])?);
    let (mut x, mut y, mut z) = (first.zeros(2)?, first.zeros(2)?, first.zeros(2)?);
    let (idle, mut other) = (first.zeros(1)?, first.zeros(1)?);

    slow_copy::launch(&first, (SLOW, &idle, &mut other))?;
    first.copy(&source, &mut x)?;
    run_job::launch(&second, (job(&x, &mut y),))?;
    assert_eq!(first.download(&y)?, [-1.0, -2.0]);

    slow_copy::launch(&second, (SLOW, &idle, &mut other))?;
    chain_jobs::launch(&second, (job(&source, &mut y), &offset, job(&x, &mut z)))?;
    first.fill(&mut x, 0.0)?;
    assert_eq!(first.download(&z)?, [12.0, 14.0]);
    Ok(())
}

/// The edges of a graph, as `to_dot` writes them.
fn edges<R>(graph: &kernelbind::Graph<R>) -> usize {
    graph.to_dot().matches("->").count()
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_graph_takes_its_edges_from_fields_and_its_nodes_can_be_updated() -> Result<()> {
    let stream = stream();
    let buffers = (
        stream.upload(&[1.0, 2.0])?,
        stream.zeros(2)?,
        stream.zeros(2)?,
        stream.zeros(2)?,
    );
    let mut graph = stream.capture(buffers, |(a, b, c, d), stream| {
        run_job::launch(stream, (job(a, b),))?;
        run_job::launch(stream, (job(a, c),))?;
        run_job::launch(stream, (job(b, d),))
    })?;
    assert_eq!(edges(&graph), 1);
    graph.launch(&stream)?;
    assert_eq!(stream.download(&graph.resources().3)?, [1.0, 2.0]);

    let node = graph.kernel_nodes::<run_job::Kernel>()[2];
    graph.update_kernel(node, |(_, b, _, d), slot| {
        run_job::bind(
            slot,
            (Job {
                negate: false,
                ..job(b, d)
            },),
        )
    })?;
    graph.launch(&stream)?;
    assert_eq!(stream.download(&graph.resources().3)?, [-1.0, -2.0]);

    let unordered =
        graph.update_kernel(node, |(_, _, c, d), slot| run_job::bind(slot, (job(c, d),)));
    let text = message(unordered);
    assert!(text.contains("Job::in"), "{text}");
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_bare_address_in_a_field_keeps_the_kernel_opaque() -> Result<()> {
    let stream = stream();
    let buffers = (
        stream.upload(&[1.0, 2.0])?,
        stream.zeros(2)?,
        stream.zeros(2)?,
    );
    let mut graph = stream.capture(buffers, |(a, b, c), stream| {
        let bare = BareJob {
            r#in: a,
            out: b.device_ptr(),
            n: 2,
            negate: true,
        };
        // SAFETY: both have two elements, and the graph owns `b`.
        unsafe { run_bare_job::launch(stream, (bare,)) }?;
        run_job::launch(stream, (job(b, c),))
    })?;
    assert_eq!(edges(&graph), 1);
    graph.launch(&stream)?;
    assert_eq!(stream.download(&graph.resources().2)?, [1.0, 2.0]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_launch_only_parameter_shapes_the_launch() -> Result<()> {
    let stream = stream();
    let mut out = stream.zeros(1)?;
    block_size::launch(&stream, (3, &mut out))?;
    assert_eq!(stream.download(&out)?, [96]);
    let too_many = block_size::Args {
        warps: 5,
        out: &mut out,
    }
    .launch(&stream);
    assert!(matches!(too_many, Err(Error::Requirement { .. })));
    Ok(())
}
