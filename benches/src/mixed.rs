//! What programs really do: 20 kernels over 200 buffers and 100 views, with temporaries between.
//!
//! Launches come in groups of five. The first four each write a temporary that is made for them and
//! dropped when the group ends, and the fifth writes a buffer or a view.

use std::array;
use std::ffi::CString;

use kernelbind::{Buffer, Device, Result, Slice, Stream, StreamOptions, kernel};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::bare;
use crate::kernels::tiny_1;
use crate::launch::STEPS;
use crate::measure::{Batch, Case, check, timed};

const KERNELS: usize = 20;
const BUFFERS: usize = 200;
/// They are the parts of one further buffer.
const VIEWS: usize = 100;
const OPERANDS: usize = BUFFERS + VIEWS;
/// The elements of an operand.
const LEN: usize = 64;
const TEMPORARY_LENS: [usize; 4] = [LEN, 4 * LEN, 16 * LEN, 4 * LEN];
const GROUP: u32 = 5;

type Launch = fn(&Stream, u32, &Slice<u32>, &Slice<u32>, &mut Slice<u32>) -> Result<()>;

macro_rules! kernels {
    ($($name:ident)*) => {
        #[kernel]
        unsafe extern "C" {
            $(
                #[launch(threads = n, block = 256)]
                safe fn $name(n: u32, salt: u32, #[len(n)] a: &[u32], #[len(n)] b: &[u32], #[len(n)] out: &mut [u32]);
            )*
        }

        const LAUNCHES: [Launch; KERNELS] =
            [$(|stream, salt, a, b, out| $name::launch(stream, (LEN as u32, salt, a, b, out))),*];
    };
}

kernels!(mix_0 mix_1 mix_2 mix_3 mix_4 mix_5 mix_6 mix_7 mix_8 mix_9 mix_10 mix_11 mix_12 mix_13 mix_14 mix_15 mix_16 mix_17 mix_18 mix_19);

#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    OneStream,
    /// A second stream makes the buffers, and works beside each batch.
    Multi,
    /// The stream's raw handle has been given out, as for cuBLAS.
    Shared,
    /// The stream is batched, and is flushed after each batch.
    Batched(Pattern),
}

/// How one batch differs from the one before.
#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    Repeating,
    /// The same kernels get other operands and another salt.
    Moving,
    /// The kernels differ too.
    Unrepeated,
}

/// Five launches. With `t` for the temporaries, they compute `t[0]` from the first two inputs, each
/// later `t[i]` from `t[i - 1]` and the next input, and the output from `t[3]` and `t[0]`.
#[derive(Clone, Copy)]
struct Group {
    salt: u32,
    kernels: [usize; 5],
    inputs: [usize; 5],
    output: usize,
}

impl Group {
    fn new(number: usize) -> Self {
        // Neither 7 nor 127 shares a factor with `OPERANDS`, so each operand comes in every place.
        let operand = |place: usize| (7 * number + place) * 127 % OPERANDS;
        Self {
            salt: number as u32,
            kernels: array::from_fn(|place| (5 * number + place) % KERNELS),
            inputs: array::from_fn(operand),
            output: operand(5),
        }
    }
}

/// Hands out groups, and computes on the host what they leave in each operand.
struct Model {
    pattern: Pattern,
    groups: usize,
    values: [u32; OPERANDS],
}

impl Model {
    fn new(setting: Setting) -> Self {
        Self {
            pattern: match setting {
                Setting::Batched(pattern) => pattern,
                _ => Pattern::Moving,
            },
            groups: 0,
            values: [0; OPERANDS],
        }
    }

    fn next_batch(&mut self, steps: u32) -> Vec<Group> {
        let first = if self.pattern == Pattern::Repeating {
            0
        } else {
            self.groups
        };
        self.groups = first + (steps / GROUP) as usize;
        let mut groups: Vec<_> = (first..self.groups).map(Group::new).collect();
        if self.pattern == Pattern::Unrepeated {
            let mut random = SmallRng::seed_from_u64(first as u64);
            for group in &mut groups {
                group.kernels = array::from_fn(|_| random.random_range(0..KERNELS));
            }
        }
        groups
    }

    /// `read` gives the first element of an operand.
    fn check(&mut self, groups: &[Group], read: impl Fn(usize) -> u32) {
        for group in groups {
            let mix = |place: usize, a: u32, b: u32| {
                let factor = 2 * group.kernels[place] as u32 + 1;
                a.wrapping_mul(factor)
                    .wrapping_add(b)
                    .wrapping_add(group.salt)
            };
            let inputs = group.inputs.map(|input| self.values[input]);
            let first = mix(0, inputs[0], inputs[1]);
            let last = (1..4).fold(first, |previous, place| {
                mix(place, previous, inputs[place + 1])
            });
            self.values[group.output] = mix(4, last, first);
        }
        for group in groups {
            check(read(group.output), self.values[group.output]);
        }
    }
}

pub fn case(device: &Device, setting: Setting) -> Case {
    bare::enter();
    let mut peers = Vec::new();
    if matches!(setting, Setting::Multi | Setting::Shared) {
        peers.push(("driver-with-event", driver::<true>(setting)));
    }
    Case {
        steps: STEPS,
        ours: ours(device, setting),
        baseline: driver::<false>(setting),
        peers,
    }
}

/// A batched stream whose batches never repeat beside an ordinary one, each until its work is done.
pub fn unrepeated(device: &Device) -> Case {
    let setting = Setting::Batched(Pattern::Unrepeated);
    Case {
        steps: STEPS,
        ours: on_stream(new_stream(device, setting), setting, Stream::synchronize),
        baseline: on_stream(
            new_stream(device, Setting::OneStream),
            setting,
            Stream::synchronize,
        ),
        peers: Vec::new(),
    }
}

struct Operands {
    buffers: Vec<Buffer<u32>>,
    viewed: Buffer<u32>,
}

impl Operands {
    fn with<T>(&self, operand: usize, code: impl FnOnce(&Slice<u32>) -> T) -> T {
        match operand.checked_sub(BUFFERS) {
            None => code(&self.buffers[operand]),
            Some(view) => code(&self.viewed.slice(view * LEN..(view + 1) * LEN)),
        }
    }

    fn with_mut<T>(&mut self, operand: usize, code: impl FnOnce(&mut Slice<u32>) -> T) -> T {
        match operand.checked_sub(BUFFERS) {
            None => code(&mut self.buffers[operand]),
            Some(view) => code(&mut self.viewed.slice_mut(view * LEN..(view + 1) * LEN)),
        }
    }

    fn launch(&mut self, stream: &Stream, group: &Group) -> Result<()> {
        let launch = |place: usize, a: &Slice<u32>, b: &Slice<u32>, out: &mut Slice<u32>| {
            LAUNCHES[group.kernels[place]](stream, group.salt, a, b, out)
        };
        let [a, b, c, d, e] = group.inputs;
        let mut first = stream.alloc(TEMPORARY_LENS[0])?;
        self.with(a, |a| self.with(b, |b| launch(0, a, b, &mut first)))?;
        let mut second = stream.alloc(TEMPORARY_LENS[1])?;
        self.with(c, |c| launch(1, &first, c, &mut second))?;
        let mut third = stream.alloc(TEMPORARY_LENS[2])?;
        self.with(d, |d| launch(2, &second, d, &mut third))?;
        let mut fourth = stream.alloc(TEMPORARY_LENS[3])?;
        self.with(e, |e| launch(3, &third, e, &mut fourth))?;
        self.with_mut(group.output, |out| launch(4, &fourth, &first, out))
    }
}

fn new_stream(device: &Device, setting: Setting) -> Stream {
    let options = StreamOptions::new().batched(matches!(setting, Setting::Batched(_)));
    device.new_stream_with(options).unwrap()
}

pub fn ours(device: &Device, setting: Setting) -> Batch {
    on_stream(new_stream(device, setting), setting, Stream::flush)
}

/// `end` follows the last launch of each batch, and is timed with it.
fn on_stream(stream: Stream, setting: Setting, end: fn(&Stream) -> Result<()>) -> Batch {
    let other = (setting == Setting::Multi).then(|| stream.device().new_stream().unwrap());
    if setting == Setting::Shared {
        stream.to_raw().unwrap();
    }
    let maker = other.as_ref().unwrap_or(&stream);
    let mut operands = Operands {
        buffers: (0..BUFFERS).map(|_| maker.zeros(LEN).unwrap()).collect(),
        viewed: maker.zeros(VIEWS * LEN).unwrap(),
    };
    let (mut side, mut model) = (maker.zeros(1).unwrap(), Model::new(setting));
    Box::new(move |steps| {
        if let Some(other) = &other {
            tiny_1::launch(other, (&mut side,)).unwrap();
        }
        let groups = model.next_batch(steps);
        let time = timed(steps / GROUP, |group| {
            operands.launch(&stream, &groups[group as usize]).unwrap();
            if group as usize + 1 == groups.len() {
                end(&stream).unwrap();
            }
        });
        model.check(&groups, |operand| {
            operands.with(operand, |slice| stream.download(slice).unwrap()[0])
        });
        time
    })
}

/// Bare launches on memory that is allocated beforehand.
fn driver<const WITH_EVENT: bool>(setting: Setting) -> Batch {
    let (stream, event) = (bare::Stream::new(), bare::event());
    let other = (setting == Setting::Multi).then(bare::Stream::new);
    let functions: [_; KERNELS] =
        array::from_fn(|k| bare::function(&CString::new(format!("mix_{k}")).unwrap()));
    let (beside, side) = (bare::function(c"tiny_1"), stream.word(0));
    let viewed = stream.words(VIEWS * LEN, 0);
    let operands: [u64; OPERANDS] = array::from_fn(|operand| match operand.checked_sub(BUFFERS) {
        None => stream.words(LEN, 0),
        Some(view) => viewed + (view * LEN * size_of::<u32>()) as u64,
    });
    let temporaries = TEMPORARY_LENS.map(|len| stream.words(len, 0));
    let mut model = Model::new(setting);
    Box::new(move |steps| {
        if let Some(other) = other {
            other.launch(beside, &mut [side]);
        }
        let groups = model.next_batch(steps);
        let time = timed(steps / GROUP, |group| {
            let group = &groups[group as usize];
            let launch = |place: usize, a: u64, b: u64, out: u64| {
                let mut words = [LEN as u64, group.salt.into(), a, b, out];
                stream.launch_wide(functions[group.kernels[place]], LEN as u32, &mut words);
                if WITH_EVENT {
                    stream.record(event);
                }
            };
            let mut previous = operands[group.inputs[0]];
            for (place, &temporary) in temporaries.iter().enumerate() {
                launch(
                    place,
                    previous,
                    operands[group.inputs[place + 1]],
                    temporary,
                );
                previous = temporary;
            }
            launch(4, previous, temporaries[0], operands[group.output]);
        });
        model.check(&groups, |operand| stream.read(operands[operand]));
        time
    })
}
