//! Allocating and dropping 4 KiB, with another stream in use.

use kernelbind::Device;

use crate::kernels::tiny_1;
use crate::measure::{Batch, Case, check, timed};
use crate::{bare, peer};

const BYTES: usize = 4096;

pub fn case(device: &Device) -> Case {
    bare::enter();
    Case {
        steps: 2000,
        ours: ours(device),
        baseline: driver(),
        peers: vec![
            ("cudarc", cudarc(true)),
            ("cudarc-untracked", cudarc(false)),
        ],
    }
}

pub fn ours(device: &Device) -> Batch {
    let (stream, other) = (device.new_stream().unwrap(), device.new_stream().unwrap());
    let mut side = other.zeros(1).unwrap();
    Box::new(move |steps| {
        tiny_1::launch(&other, (&mut side,)).unwrap();
        // SAFETY: any bits are a `u8`.
        let allocate = || unsafe { stream.uninit::<u8>(BYTES) }.unwrap();
        let time = timed(steps, |_| drop(std::hint::black_box(allocate())));
        let mut last = allocate();
        stream.fill(&mut last, 7).unwrap();
        check(stream.download(&last).unwrap(), [7; BYTES]);
        time
    })
}

fn driver() -> Batch {
    let (stream, other, beside) = (
        bare::Stream::new(),
        bare::Stream::new(),
        bare::function(c"tiny_1"),
    );
    // This also keeps the pool from releasing its memory between batches.
    let side = other.word(0);
    Box::new(move |steps| {
        other.launch(beside, &mut [side]);
        let time = timed(steps, |_| stream.free(stream.allocate(BYTES)));
        let last = stream.word(7);
        check(stream.read(last), 7);
        stream.free(last);
        time
    })
}

fn cudarc(tracking: bool) -> Batch {
    let (context, function) = peer::open(tracking, "tiny_1");
    let (stream, other) = (context.new_stream().unwrap(), context.new_stream().unwrap());
    let mut side = other.alloc_zeros(1).unwrap();
    Box::new(move |steps| {
        peer::launch(&other, &function, &[], &mut side);
        let time = timed(steps, |_| {
            // SAFETY: the memory is not read.
            drop(unsafe { stream.alloc::<u8>(BYTES) }.unwrap())
        });
        check(
            stream
                .clone_dtoh(&stream.clone_htod(&[7u8; BYTES]).unwrap())
                .unwrap(),
            [7; BYTES],
        );
        time
    })
}
