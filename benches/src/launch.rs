//! The host time of a tiny launch with `N` buffers, of which one is written.

use std::ffi::CString;

use cudarc::driver::sys::CUfunction;
use kernelbind::Device;

use crate::kernels::{tiny_1, tiny_3, tiny_8};
use crate::measure::{self, Batch, Case, timed};
use crate::{bare, peer};

/// Several times a stream's reserve of events, so that each batch pays for reusing them.
pub const STEPS: u32 = 400;

#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    OneStream,
    /// A second stream makes the buffers, and works beside each batch.
    Multi,
    /// Also, launches take turns over two outputs, so that each needs an event of its own.
    Varied,
    /// One stream, and the output is a view that is made for each launch.
    View,
    /// One stream, whose raw handle has been given out.
    Shared,
}

impl Setting {
    fn is_multi(self) -> bool {
        matches!(self, Self::Multi | Self::Varied)
    }

    fn output(self, step: u32) -> usize {
        usize::from(self == Self::Varied && step % 2 == 1)
    }
}

pub fn case<const N: usize>(device: &Device, setting: Setting) -> Case {
    bare::enter();
    let mut peers = vec![
        ("cudarc", cudarc::<N>(setting, true)),
        ("cudarc-untracked", cudarc::<N>(setting, false)),
        ("driver-ex", driver::<N>(setting, bare::Stream::launch_ex)),
    ];
    if setting == Setting::Varied {
        let event = bare::event();
        let with_event = driver::<N>(setting, move |stream, function, words| {
            stream.launch(function, words);
            stream.record(event);
        });
        peers.push(("driver-with-event", with_event));
    }
    Case {
        steps: STEPS,
        ours: ours::<N>(device, setting),
        baseline: driver::<N>(setting, bare::Stream::launch),
        peers,
    }
}

/// Checks the outputs that a contender's launches have left so far.
pub fn checker<const N: usize>() -> impl FnMut(u32, [u32; 2]) {
    let mut launches = 0;
    move |steps, outputs| {
        launches += steps;
        measure::check(outputs[0] + outputs[1], launches * (N as u32 - 1));
    }
}

pub fn ours<const N: usize>(device: &Device, setting: Setting) -> Batch {
    let stream = device.new_stream().unwrap();
    let other = setting.is_multi().then(|| device.new_stream().unwrap());
    let maker = other.as_ref().unwrap_or(&stream);
    let inputs: Vec<_> = (1..N).map(|_| maker.upload(&[1]).unwrap()).collect();
    let len = if setting == Setting::View { 2 } else { 1 };
    let [mut side, mut outputs @ ..] = [(); 3].map(|()| maker.zeros(len).unwrap());
    if setting == Setting::Shared {
        stream.to_raw().unwrap();
    }
    let mut check = checker::<N>();
    Box::new(move |steps| {
        other
            .iter()
            .for_each(|other| tiny_1::launch(other, (&mut side,)).unwrap());
        let time = timed(steps, |step| {
            match (&inputs[..], &mut outputs[setting.output(step)]) {
                ([a, b], out) if N == 3 && setting == Setting::View => {
                    tiny_3::launch(&stream, (a, b, &mut out.slice_mut(..1))).unwrap()
                }
                ([a, b], out) if N == 3 => tiny_3::launch(&stream, (a, b, out)).unwrap(),
                ([a, b, c, d, e, f, g], out) if N == 8 => {
                    tiny_8::launch(&stream, (a, b, c, d, e, f, g, out)).unwrap()
                }
                _ => unreachable!("there is no kernel with {N} buffers"),
            }
        });
        check(
            steps,
            outputs
                .each_ref()
                .map(|out| stream.download(out).unwrap()[0]),
        );
        time
    })
}

pub fn driver<const N: usize>(
    setting: Setting,
    launch: impl Fn(bare::Stream, CUfunction, &mut [u64; N]) + 'static,
) -> Batch {
    let (stream, other) = (
        bare::Stream::new(),
        setting.is_multi().then(bare::Stream::new),
    );
    let (function, beside) = (
        bare::function(&CString::new(format!("tiny_{N}")).unwrap()),
        bare::function(c"tiny_1"),
    );
    let mut words = [std::array::from_fn(|_| stream.word(1)); 2];
    words
        .iter_mut()
        .for_each(|words| words[N - 1] = stream.word(0));
    let side = stream.word(0);
    let mut check = checker::<N>();
    Box::new(move |steps| {
        other
            .iter()
            .for_each(|other| other.launch(beside, &mut [side]));
        let time = timed(steps, |step| {
            launch(stream, function, &mut words[setting.output(step)])
        });
        check(steps, words.map(|words| stream.read(words[N - 1])));
        time
    })
}

fn cudarc<const N: usize>(setting: Setting, tracking: bool) -> Batch {
    let (context, function) = peer::open(tracking, &format!("tiny_{N}"));
    // cudarc starts to track once any stream is created, so its one-stream case is the default stream.
    let stream = if setting.is_multi() || !tracking {
        context.new_stream().unwrap()
    } else {
        context.default_stream()
    };
    let other = setting.is_multi().then(|| context.new_stream().unwrap());
    let inputs: Vec<_> = (1..N).map(|_| stream.clone_htod(&[1]).unwrap()).collect();
    let [mut side, mut outputs @ ..] = [(); 3].map(|()| stream.alloc_zeros(1).unwrap());
    stream.synchronize().unwrap();
    let mut check = checker::<N>();
    Box::new(move |steps| {
        other
            .iter()
            .for_each(|other| peer::launch(other, &function, &inputs, &mut side));
        let time = timed(steps, |step| {
            peer::launch(
                &stream,
                &function,
                &inputs,
                &mut outputs[setting.output(step)],
            )
        });
        check(
            steps,
            outputs
                .each_ref()
                .map(|out| stream.clone_dtoh(out).unwrap()[0]),
        );
        other.iter().for_each(|other| other.synchronize().unwrap());
        time
    })
}
