//! Launches that alternate between two streams over one buffer.

use kernelbind::Device;

use crate::kernels::tiny_1;
use crate::launch::STEPS;
use crate::measure::{Batch, Case, check, timed};
use crate::{bare, peer};

pub fn case(device: &Device) -> Case {
    bare::enter();
    let peers = vec![
        ("cudarc", cudarc(true)),
        ("cudarc-untracked", cudarc(false)),
        ("driver-ex", driver(bare::Stream::launch_ex)),
    ];
    Case {
        steps: STEPS,
        ours: ours(device),
        baseline: driver(bare::Stream::launch),
        peers,
    }
}

pub fn ours(device: &Device) -> Batch {
    let streams = [device.new_stream().unwrap(), device.new_stream().unwrap()];
    let (mut out, mut launches) = (streams[0].zeros(1).unwrap(), 0);
    Box::new(move |steps| {
        let time = timed(steps, |step| {
            tiny_1::launch(&streams[step as usize % 2], (&mut out,)).unwrap()
        });
        launches += steps;
        check(streams[1].download(&out).unwrap(), [launches]);
        time
    })
}

fn driver(
    launch: impl Fn(bare::Stream, cudarc::driver::sys::CUfunction, &mut [u64; 1]) + 'static,
) -> Batch {
    let (streams, function, event) = (
        [bare::Stream::new(), bare::Stream::new()],
        bare::function(c"tiny_1"),
        bare::event(),
    );
    let (mut words, mut launches) = ([streams[0].word(0)], 0);
    Box::new(move |steps| {
        let time = timed(steps, |step| {
            let stream = streams[step as usize % 2];
            stream.wait(event);
            launch(stream, function, &mut words);
            stream.record(event);
        });
        launches += steps;
        check(streams[1].read(words[0]), launches);
        time
    })
}

fn cudarc(tracking: bool) -> Batch {
    let (context, function) = peer::open(tracking, "tiny_1");
    let streams = [context.new_stream().unwrap(), context.new_stream().unwrap()];
    let by_hand = (!tracking).then(|| context.new_event(None).unwrap());
    let (mut out, mut launches) = (streams[0].alloc_zeros(1).unwrap(), 0);
    Box::new(move |steps| {
        let time = timed(steps, |step| {
            let stream = &streams[step as usize % 2];
            by_hand.iter().for_each(|event| stream.wait(event).unwrap());
            peer::launch(stream, &function, &[], &mut out);
            by_hand
                .iter()
                .for_each(|event| event.record(stream).unwrap());
        });
        launches += steps;
        check(streams[1].clone_dtoh(&out).unwrap(), [launches]);
        time
    })
}
