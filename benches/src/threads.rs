//! Eight threads, each launching on a stream of its own, all reading one buffer.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use kernelbind::Device;

use crate::bare;
use crate::kernels::tiny_3;
use crate::launch::STEPS;
use crate::measure::{Batch, Case, check, timed};

const THREADS: usize = 8;

pub fn case(device: &Device) -> Case {
    bare::enter();
    Case {
        steps: STEPS,
        ours: ours(device),
        baseline: driver(),
        peers: Vec::new(),
    }
}

/// Runs `step` for each worker on a thread of its own, and returns the slowest one's time.
fn together<W: Send>(workers: &mut [W], steps: u32, step: impl Fn(&mut W) + Sync) -> Duration {
    let start = Barrier::new(workers.len());
    let work = |worker: &mut W| {
        bare::enter();
        start.wait();
        timed(steps, |_| step(worker))
    };
    thread::scope(|scope| {
        let threads: Vec<_> = workers
            .iter_mut()
            .map(|worker| scope.spawn(|| work(worker)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .max()
            .unwrap()
    })
}

fn ours(device: &Device) -> Batch {
    let streams = [(); THREADS].map(|()| device.new_stream().unwrap());
    let shared = streams[0].upload(&[1]).unwrap();
    let (mut workers, mut launches) = (streams.map(|stream| (stream.zeros(1).unwrap(), stream)), 0);
    Box::new(move |steps| {
        let time = together(&mut workers, steps, |(out, stream)| {
            tiny_3::launch(stream, (&shared, &shared, out)).unwrap()
        });
        launches += steps;
        workers
            .iter()
            .for_each(|(out, stream)| check(stream.download(out).unwrap(), [2 * launches]));
        time
    })
}

fn driver() -> Batch {
    let streams = [(); THREADS].map(|()| bare::Stream::new());
    let (shared, function) = (streams[0].word(1), bare::function(c"tiny_3") as usize);
    let (mut workers, mut launches) = (
        streams.map(|stream| ([shared, shared, stream.word(0)], stream)),
        0,
    );
    Box::new(move |steps| {
        let time = together(&mut workers, steps, |(words, stream)| {
            stream.launch(function as _, words)
        });
        launches += steps;
        workers
            .iter()
            .for_each(|(words, stream)| check(stream.read(words[2]), 2 * launches));
        time
    })
}
