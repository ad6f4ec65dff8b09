//! One token of a whole decoder, with a wait for each token, against the same kernels captured by hand.

mod by_hand;

use std::sync::Arc;

use kernelbind::{Buffer, CaptureOptions, Device, Stream, StreamOptions, bf16, kernel};
use kernelbind_examples::{Captured, Config, State, Weights};

use self::by_hand::ByHand;
use crate::measure::{Batch, Case, Driver, check, driver, median, timed};

#[kernel]
unsafe extern "C" {
    #[launch(threads = n, block = 256)]
    safe fn seeded(
        #[from(out.len())] n: usize,
        seed: u32,
        least: f32,
        greatest: f32,
        out: &mut [bf16],
    );
}

/// The dimensions of SmolLM2-135M, Qwen3-0.6B, Llama 3.2 1B and Llama 3 8B.
pub const M135: Config = shape([30, 576, 9, 3, 64, 1536, 49152]);
pub const M600: Config = shape([28, 1024, 16, 8, 128, 3072, 151_936]);
pub const B1: Config = shape([16, 2048, 32, 8, 64, 8192, 128_256]);
pub const B8: Config = shape([32, 4096, 32, 8, 128, 14336, 128_256]);

const fn shape(
    [
        layers,
        width,
        heads,
        cache_heads,
        head_size,
        hidden,
        vocabulary,
    ]: [usize; 7],
) -> Config {
    Config {
        layers,
        width,
        heads,
        cache_heads,
        head_size,
        hidden,
        vocabulary,
        // The last position is 256.
        context: 257,
        ..Config::TINY
    }
}

/// What the contenders share.
struct Model {
    stream: Stream,
    weights: Arc<Weights<Buffer<bf16>>>,
    /// The last position, at which every batch ends.
    last: u32,
    /// The bits of the logits that an ordinary stream gives there.
    expected: Vec<u32>,
}

impl Model {
    fn new(device: &Device, config: Config) -> Arc<Self> {
        let config = if driver() == Driver::Simulated {
            Config::TINY
        } else {
            config
        };
        let stream = device.new_stream().unwrap();
        let mut seed = 0;
        let weights = Weights::try_new(config, |tensor| {
            let [least, greatest] = tensor.untrained_range(&config);
            let mut buffer = stream.zeros(tensor.elements())?;
            seed += 1;
            seeded::launch(&stream, (seed, least, greatest, &mut buffer)).map(|()| buffer)
        });
        let mut model = Self {
            stream,
            weights: Arc::new(weights.unwrap()),
            last: config.context as u32 - 1,
            expected: Vec::new(),
        };
        let mut state = model.state();
        state.pass(&model.stream, model.last).unwrap();
        model.expected = model.take_logits(&mut state);
        let is_number = |&bits: &u32| f32::from_bits(bits).is_normal();
        check(model.expected[..8].iter().all(is_number), true);
        Arc::new(model)
    }

    /// A sequence that has reached the last position, with seeded caches.
    fn state(&self) -> State {
        let stream = &self.stream;
        let mut state = State::new(stream, Arc::clone(&self.weights)).unwrap();
        let prompt: Vec<u32> = (0..=self.last).collect();
        state.start(stream, &prompt).unwrap();
        for (cache, seed) in state.caches.iter_mut().flatten().zip(1 << 16..) {
            seeded::launch(stream, (seed, -1.0, 1.0, cache)).unwrap();
        }
        // A contender that comes back to this position then leaves the caches as they are.
        state.pass(stream, self.last - 1).unwrap();
        stream.synchronize().unwrap();
        state
    }

    /// Leaves zeros, so that a batch which does nothing cannot pass its check.
    fn take_logits(&self, state: &mut State) -> Vec<u32> {
        let logits = self.stream.download(&state.logits).unwrap();
        self.stream.fill(&mut state.logits, 0.0).unwrap();
        self.stream.synchronize().unwrap();
        logits.into_iter().map(f32::to_bits).collect()
    }

    fn check(&self, state: &mut State) {
        let found = self.take_logits(state);
        let first_difference = found.iter().zip(&self.expected).position(|(a, b)| a != b);
        check(first_difference, None);
    }

    /// Takes turns over the last two positions, so that the position changes with every token.
    fn position(&self, step: u32, steps: u32) -> u32 {
        self.last - (steps - 1 - step) % 2
    }

    /// The pass as plain launches on a new stream.
    fn launched(self: &Arc<Self>, options: StreamOptions) -> Batch {
        let stream = self.stream.device().new_stream_with(options).unwrap();
        let (model, mut state) = (Arc::clone(self), self.state());
        Box::new(move |steps| {
            let time = timed(steps, |step| {
                state.pass(&stream, model.position(step, steps)).unwrap();
                stream.synchronize().unwrap();
            });
            model.check(&mut state);
            time
        })
    }

    /// Like the baseline, the graph stays at the last position unless it `moves`.
    fn graph(self: &Arc<Self>, options: CaptureOptions, moves: bool) -> Batch {
        let model = Arc::clone(self);
        let mut captured = Captured::new(&self.stream, self.state(), options).unwrap();
        captured.move_to(self.last).unwrap();
        Box::new(move |steps| {
            let time = timed(steps, |step| {
                if moves {
                    captured.move_to(model.position(step, steps)).unwrap();
                }
                captured.graph.launch(&model.stream).unwrap();
                model.stream.synchronize().unwrap();
            });
            captured
                .graph
                .with_resources_mut(|state| model.check(state));
            time
        })
    }

    /// The baseline.
    fn captured_by_hand(self: &Arc<Self>) -> Batch {
        let (model, mut state, by_hand) = (Arc::clone(self), self.state(), ByHand::new());
        let graph = by_hand.capture(&state, self.last);
        Box::new(move |steps| {
            let time = timed(steps, |_| {
                graph.launch(by_hand.stream());
                by_hand.stream().synchronize();
            });
            model.check(&mut state);
            time
        })
    }

    fn launched_by_cudarc(self: &Arc<Self>) -> Batch {
        let (model, mut state, by_hand) = (Arc::clone(self), self.state(), ByHand::new());
        Box::new(move |steps| {
            let time = timed(steps, |step| {
                by_hand.pass(&state, model.position(step, steps));
                by_hand.stream().synchronize();
            });
            model.check(&mut state);
            time
        })
    }
}

pub fn graph_case(device: &Device, config: Config) -> Case {
    let model = Model::new(device, config);
    let options = CaptureOptions::new;
    Case {
        steps: 2,
        ours: model.graph(options(), false),
        baseline: model.captured_by_hand(),
        peers: vec![
            (
                "no-early-start",
                model.graph(options().early_start(false), false),
            ),
            ("updated", model.graph(options(), true)),
        ],
    }
}

/// Plain launches, of which a fifth take the position by value.
pub fn batched_case(device: &Device, config: Config) -> Case {
    let model = Model::new(device, config);
    Case {
        steps: 2,
        ours: model.launched(StreamOptions::new().batched(true)),
        baseline: model.captured_by_hand(),
        peers: vec![
            ("eager", model.launched(StreamOptions::new())),
            ("cudarc-eager", model.launched_by_cudarc()),
        ],
    }
}

/// Prints how quickly a token of that many microseconds reads the matrices, beside a plain copy.
pub fn report_bandwidth(device: &Device, config: Config, microseconds: f64) {
    const COPIED: usize = 1 << 30;
    let stream = device.new_stream().unwrap();
    let [from, mut to] = [(); 2].map(|()| stream.zeros::<u8>(COPIED).unwrap());
    let mut copy = |_| {
        stream.copy(&from, &mut to).unwrap();
        stream.synchronize().unwrap();
    };
    let mut seconds: Vec<f64> = (0..21).map(|_| timed(1, &mut copy).as_secs_f64()).collect();
    // A copy reads each byte and writes it.
    let peak = 2.0 * COPIED as f64 / median(&mut seconds) / 1e9;

    let rows = 2 * config.query_width() + 2 * config.cache_width() + 3 * config.hidden;
    let bytes = size_of::<bf16>() * config.width * (config.layers * rows + config.vocabulary);
    let rate = bytes as f64 / microseconds / 1e3;
    println!(
        "# the baseline reads its weights at {rate:.0} GB/s, which is {:.0}% of a copy's {peak:.0}",
        100.0 * rate / peak
    );
}
