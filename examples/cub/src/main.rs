//! The mean magnitude of some samples, without the largest tenth: a kernel, CUB's sort, CUB's sum, and a kernel.

use kernelbind::{Buffer, Device, Result, Stream, kernel};

#[kernel]
unsafe extern "C" {
    #[launch(threads = n)]
    safe fn magnitudes(#[from(x.len())] n: i32, x: &[f32], #[len(n)] out: &mut [f32]);

    #[launch(grid = 1, block = 1)]
    safe fn divide(#[len(1)] x: &mut [f32], divisor: f32);

    #[launcher]
    safe fn sort_keys(
        #[len(*bytes)] scratch: Option<&mut [u8]>,
        bytes: &mut usize,
        x: &[f32],
        #[len(n)] sorted: &mut [f32],
        #[from(x.len())] n: i32,
        #[stream] stream: Stream,
    ) -> i32;

    #[launcher]
    safe fn sum(
        #[len(*bytes)] scratch: Option<&mut [u8]>,
        bytes: &mut usize,
        x: &[f32],
        #[len(1)] total: &mut [f32],
        #[from(x.len())] n: i32,
        #[stream] stream: Stream,
    ) -> i32;
}

const SAMPLES: usize = 1000;
const KEPT: usize = SAMPLES * 9 / 10;

fn trimmed_mean([samples, mean]: &mut [Buffer<f32>; 2], stream: &Stream) -> Result<()> {
    let (mut unsorted, mut sorted) = (stream.zeros(SAMPLES)?, stream.zeros(SAMPLES)?);
    magnitudes::launch(stream, (samples, &mut unsorted))?;

    let mut bytes = 0;
    sort_keys::launch(stream, (None, &mut bytes, &unsorted, &mut sorted))?;
    let mut scratch = stream.zeros(bytes)?;
    let status = sort_keys::launch(
        stream,
        (Some(&mut scratch), &mut bytes, &unsorted, &mut sorted),
    )?;
    assert_eq!(status, 0, "CUB could not sort");

    let kept = sorted.slice(..KEPT);
    sum::launch(stream, (None, &mut bytes, &kept, mean))?;
    let mut scratch = stream.zeros(bytes)?;
    let status = sum::launch(stream, (Some(&mut scratch), &mut bytes, &kept, mean))?;
    assert_eq!(status, 0, "CUB could not sum");

    divide::launch(stream, (mean, KEPT as f32))
}

fn main() -> Result<()> {
    let stream = Device::new(0)?.new_stream()?;
    // The magnitudes are 0 to 999 in a shuffled order, so the smallest 900 have a mean of 449.5.
    let samples = (0..SAMPLES).map(|index| -((index * 377 % SAMPLES) as f32));
    let mut buffers = [stream.upload(&Vec::from_iter(samples))?, stream.zeros(1)?];

    trimmed_mean(&mut buffers, &stream)?;
    let at_once = stream.download(&buffers[1])?[0];
    println!("at once: {at_once}");

    stream.fill(&mut buffers[1], 0.0)?;
    let mut graph = stream.capture(buffers, trimmed_mean)?;
    graph.launch(&stream)?;
    let replayed = stream.download(&graph.resources()[1])?[0];
    println!("from a graph of {} nodes: {replayed}", graph.node_count());

    assert_eq!([at_once, replayed], [449.5; 2]);
    Ok(())
}
