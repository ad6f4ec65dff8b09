//! A sequence of launches for the tests of batched streams to repeat.

use kernelbind::{Buffer, Result, Slice, Stream};

use crate::program::mixed;
use crate::{batched, mix};

/// Four launches on `x`, which is the fewest that become a graph. The first has `salt`.
///
/// `model` is changed as the launches change `x`.
pub fn step(stream: &Stream, x: &mut Slice<u32>, model: &mut [u32], salt: u32) -> Result<()> {
    for salt in [salt, 1, 2, 3] {
        mixed(model, salt, &vec![0; model.len()], None);
        mix::launch(stream, (salt, None, None, x))?;
    }
    Ok(())
}

/// A batched stream that has made a graph of [`step`] with a salt of 7, and holds the next step back.
///
/// Also returns the step's buffer, and what that will hold after the step.
pub fn holding_a_step<const LEN: usize>() -> Result<(Stream, Buffer<u32>, [u32; LEN])> {
    let (stream, mut model) = (batched(), [0; LEN]);
    let mut x = stream.zeros(LEN)?;
    for _ in 0..3 {
        stream.synchronize()?;
        step(&stream, &mut x, &mut model, 7)?;
    }
    let counted = stream.batch_counters();
    assert_eq!((counted.graphs, counted.replayed), (1, 1));
    Ok((stream, x, model))
}
