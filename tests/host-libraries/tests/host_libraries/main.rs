//! Other projects' launchers against the CPU: across two streams, and replayed from a graph.

mod attention;
mod quantized;

use kernelbind::{Buffer, Device, Resources, Result, Stream};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

fn streams() -> [Stream; 2] {
    let device = Device::new(0).unwrap();
    [(); 2].map(|()| device.new_stream().unwrap())
}

/// Numbers from -1 to 1.
fn random(seed: u64, len: usize) -> Vec<f32> {
    let mut rng = SmallRng::seed_from_u64(seed);
    (0..len).map(|_| rng.random_range(-1.0..1.0)).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Has `work` fill an output of `T`s from `resources`, first at once and then as a graph.
fn check<R: Resources, T: kernelbind::Plain + Into<f32>>(
    [a, b]: &[Stream; 2],
    resources: R,
    (expected, tolerance): (&[f32], f32),
    work: impl Fn(&mut R, &mut Buffer<T>) -> Result<()>,
) -> Result<()> {
    let compare = |out: &Buffer<T>, how: &str| {
        for (index, (found, expected)) in a.download(out)?.into_iter().zip(expected).enumerate() {
            let found: f32 = found.into();
            assert!(
                (found - expected).abs() <= tolerance,
                "{how}: {found} at {index}, not {expected}"
            );
        }
        Ok(())
    };
    let mut all = (resources, a.zeros(expected.len())?);
    work(&mut all.0, &mut all.1)?;
    compare(&all.1, "at once")?;

    all.1 = b.zeros(expected.len())?;
    let mut graph = a.capture(all, |(resources, out), _| work(resources, out))?;
    graph.launch(b)?;
    compare(&graph.resources().1, "from a graph")
}
