//! CUB's algorithms, unedited, against the CPU.

use kernelbind::{Buffer, Result, Stream};
use kernelbind_launchers::{running_sum, select_even, sort_keys};
use kernelbind_sim_control::Simulator;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::{batched_stream, stream};

/// Calls a launcher once for the size of its scratch memory, and once to do its work.
fn with_scratch(
    stream: &Stream,
    mut call: impl FnMut(Option<&mut kernelbind::Slice<u8>>, &mut usize) -> Result<i32>,
) -> Result<()> {
    let mut bytes = 0;
    assert_eq!(call(None, &mut bytes)?, 0);
    assert_eq!(call(Some(&mut stream.zeros(bytes)?), &mut bytes)?, 0);
    Ok(())
}

/// Sorts on one stream, then sums and selects on the other.
fn run(
    [keys, sorted, sums, even, count]: &mut [Buffer<i32>; 5],
    a: &Stream,
    b: &Stream,
) -> Result<()> {
    // SAFETY: each output is as long as its input, and the scratch memory has the size that CUB asked for.
    unsafe {
        with_scratch(a, |scratch, bytes| {
            sort_keys::launch(a, (scratch, bytes, keys, sorted))
        })?;
        with_scratch(b, |scratch, bytes| {
            running_sum::launch(b, (scratch, bytes, sorted, sums))
        })?;
        with_scratch(b, |scratch, bytes| {
            select_even::launch(b, (scratch, bytes, sorted, even, count))
        })
    }
}

fn check(buffers: &[Buffer<i32>; 5], stream: &Stream) -> Result<()> {
    let [mut keys, sorted, sums, even, count] =
        buffers.each_ref().map(|it| stream.download(it).unwrap());
    keys.sort_unstable();
    assert!(sorted == keys);
    let expected = keys.iter().scan(0_i32, |sum, key| {
        *sum = sum.wrapping_add(*key);
        Some(*sum)
    });
    assert!(expected.eq(sums));
    keys.retain(|key| key % 2 == 0);
    assert!(even[..count[0] as usize] == keys);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn sort_scan_and_select_agree_with_the_cpu_across_streams_and_in_a_graph() -> Result<()> {
    let [a, b] = [stream(), stream()];
    let mut rng = SmallRng::seed_from_u64(14);
    // CUB sorts a small input in one block, and a larger one in several passes.
    let large = if Simulator::find().is_some() {
        6000
    } else {
        1_000_000
    };
    for len in [100, large] {
        let mut keys = || Vec::from_iter((0..len).map(|_| rng.random::<i32>()));
        let mut buffers = [
            a.upload(&keys())?,
            a.zeros(len)?,
            a.zeros(len)?,
            a.zeros(len)?,
            a.zeros(1)?,
        ];
        run(&mut buffers, &a, &b)?;
        check(&buffers, &a)?;

        let mut graph = a.capture(buffers, |buffers, stream| run(buffers, stream, &b))?;
        let fresh = b.upload(&keys())?;
        graph.with_resources_mut(|[keys, ..]| b.copy(&fresh, keys))?;
        graph.launch(&a)?;
        check(graph.resources(), &b)?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn sort_scan_and_select_are_replayed_on_a_batched_stream() -> Result<()> {
    let (batched, other) = (batched_stream(), stream());
    let mut rng = SmallRng::seed_from_u64(6);
    let len = match Simulator::find() {
        Some(_) => 100,
        None => 1_000_000,
    };
    let mut buffers = [len, len, len, len, 1].map(|len| other.zeros(len).unwrap());
    for _ in 0..4 {
        buffers[0] = other.upload(&Vec::from_iter((0..len).map(|_| rng.random::<i32>())))?;
        other.synchronize()?;
        run(&mut buffers, &batched, &batched)?;
        batched.flush()?;
        check(&buffers, &other)?;
    }
    let counters = batched.batch_counters();
    assert!(counters.replayed >= 2, "{counters:?}");
    Ok(())
}
