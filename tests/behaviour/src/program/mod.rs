//! Random programs over every operation, each with the result that running it in order gives.

mod paged;

use std::ops::Range;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver};

use kernelbind::{
    Buffer, Device, Event, LaunchRecorder, MemoryPool, Pinned, Result, Stream, StreamOptions,
    StreamPool, Until,
};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use self::paged::Paged;
use crate::{exchange, mix, slow_copy};

const MOST_STREAMS: usize = 8;

/// Few, so that dropped blocks are reused.
const LENGTHS: [usize; 4] = [0, 8, 24, 48];

/// A buffer, and what it must hold once all work so far has run.
pub struct Modelled(Buffer<u32>, Vec<u32>);

/// What the programs of several threads have in common.
pub struct Commons {
    /// Streams that they all use.
    pub streams: Vec<Stream>,
    constant: Modelled,
    /// Buffers that one thread has left, with work still queued, for another to take.
    passed: Mutex<Vec<Modelled>>,
    lender: StreamPool,
}

impl Commons {
    /// With that many shared streams, of which the second is batched.
    pub fn new(device: &Device, streams: usize) -> Result<Self> {
        let constant: Vec<u32> = (100..148).collect();
        Ok(Self {
            constant: Modelled(device.new_stream()?.upload(&constant)?, constant),
            streams: (0..streams)
                .map(|index| device.new_stream_with(StreamOptions::new().batched(index == 1)))
                .collect::<Result<_>>()?,
            passed: Mutex::default(),
            lender: StreamPool::new(device, 64),
        })
    }
}

/// Runs the program of `seed` for `steps` operations, and panics if any result is wrong.
pub fn run(device: &Device, commons: &Commons, seed: u64, steps: usize) -> Result<()> {
    let mut random = SmallRng::seed_from_u64(seed);
    let mut program = Program {
        seed,
        most_streams: random.random_range(1..=MOST_STREAMS),
        random,
        device,
        commons,
        streams: commons.streams.clone(),
        buffers: Vec::new(),
        pinned: None,
        pool: None,
        paged: None,
        events: Vec::new(),
        callbacks: Vec::new(),
    };
    (0..steps).try_for_each(|_| program.step())?;
    program.finish()
}

struct Program<'a> {
    seed: u64,
    random: SmallRng,
    device: &'a Device,
    commons: &'a Commons,
    most_streams: usize,
    streams: Vec<Stream>,
    buffers: Vec<Modelled>,
    pinned: Option<(Pinned<u32>, Vec<u32>)>,
    pool: Option<MemoryPool>,
    paged: Option<Paged>,
    events: Vec<Event>,
    callbacks: Vec<(Stream, Receiver<()>)>,
}

/// What [`mix`] does.
pub fn mixed(out: &mut [u32], salt: u32, a: &[u32], b: Option<&[u32]>) {
    for (i, out) in out.iter_mut().enumerate() {
        let inputs = a[i]
            .wrapping_mul(7)
            .wrapping_add(b.map_or(0, |b| b[i].wrapping_mul(3)));
        *out = out.wrapping_mul(31).wrapping_add(salt).wrapping_add(inputs);
    }
}

impl Program<'_> {
    fn step(&mut self) -> Result<()> {
        let stream = self.stream()?;
        if self.buffers.len() < 2 {
            return self.allocate(&stream);
        }
        if stream.is_batched() && self.random.random_bool(0.15) {
            return self.repeat(&stream);
        }
        if self.seed.is_multiple_of(3) && self.random.random_bool(0.5) {
            return self.on_pages(&stream);
        }
        // The operation writes `target`, which is then put back, and may read any of the others.
        let index = self.random.random_range(0..self.buffers.len());
        let mut target = self.buffers.swap_remove(index);
        match self.random.random_range(0..100) {
            0..8 => return Ok(()),
            8..10 => {
                let passed = &mut *self.commons.passed.lock().unwrap();
                self.buffers.extend(passed.pop());
                passed.push(target);
                return Ok(());
            }
            10..18 => self.allocate(&stream)?,
            18..20 => {
                let Modelled(buffer, mut model) = target;
                let middle = self.random.random_range(0..=model.len());
                let (first, second) = buffer.into_split(middle);
                self.buffers.push(Modelled(second, model.split_off(middle)));
                target = Modelled(first, model);
            }
            20..62 => self.between_buffers(&stream, &mut target)?,
            62..80 => self.within_buffer(&stream, &mut target)?,
            80..90 => self.through_pinned(&stream, &mut target)?,
            _ => self.coordinate(&stream)?,
        }
        self.buffers.push(target);
        Ok(())
    }

    /// Runs one sequence of kinds of operation a few times. Now and then an operation gets other memory,
    /// so that the same kernels conflict in other ways.
    fn repeat(&mut self, stream: &Stream) -> Result<()> {
        let mut sequence: Vec<_> = (0..self.random.random_range(4..8))
            .map(|_| (self.random.random_range(0..6), self.random.random::<u64>()))
            .collect();
        let changes = [0.0, 0.2, 1.0][self.random.random_range(0..3)];
        for _ in 0..self.random.random_range(2..7) {
            stream.flush()?;
            for (kind, memory) in &mut sequence {
                if self.random.random_bool(changes) {
                    *memory = self.random.random();
                }
                self.repeatable(stream, *kind, *memory)?;
            }
        }
        Ok(())
    }

    /// One operation on runs of four elements, which the seed `memory` picks.
    fn repeatable(&mut self, stream: &Stream, kind: u32, memory: u64) -> Result<()> {
        let salt = self.random.random_range(1..3);
        let mut runs: Vec<_> = (self.buffers.iter_mut())
            .flat_map(|Modelled(buffer, model)| {
                buffer.chunks_mut(4).zip(model.chunks_exact_mut(4)).take(2)
            })
            .take(6)
            .collect();
        if runs.len() < 2 {
            return Ok(());
        }
        let mut random = SmallRng::seed_from_u64(memory);
        let mut take_run = || runs.swap_remove(random.random_range(0..runs.len()));
        let ((mut from, from_model), (mut to, to_model)) = (take_run(), take_run());
        match kind {
            0 => {
                to_model.swap_with_slice(from_model);
                exchange::launch(stream, (&mut from, &mut to))
            }
            1 => {
                to_model.copy_from_slice(from_model);
                stream.copy(&from, &mut to)
            }
            2 => {
                to_model.copy_from_slice(&[salt, 1, 2, 3]);
                stream.upload_to(to_model, &mut to)
            }
            3 => {
                let mut temporary = stream.zeros(4)?;
                let mut temporary_model = [0; 4];
                mixed(&mut temporary_model, salt, from_model, None);
                mixed(to_model, salt, &temporary_model, None);
                mix::launch(stream, (salt, Some(&from), None, &mut temporary))?;
                mix::launch(stream, (salt, Some(&temporary), None, &mut to))
            }
            _ => {
                mixed(to_model, salt, from_model, None);
                mix::launch(stream, (salt, Some(&from), None, &mut to))
            }
        }
    }

    fn finish(mut self) -> Result<()> {
        for Modelled(buffer, model) in std::mem::take(&mut self.buffers) {
            assert_eq!(
                self.stream()?.download(&buffer)?,
                model,
                "seed {}",
                self.seed
            );
        }
        self.check_pages()?;
        if let Some((pinned, model)) = &self.pinned {
            assert_eq!(pinned.host()?, model, "seed {}", self.seed);
        }
        for (stream, ran) in &self.callbacks {
            stream.synchronize()?;
            assert_eq!(ran.try_recv(), Ok(()), "seed {}", self.seed);
        }
        Ok(())
    }

    /// Picks a stream, and now and then drops one or makes one of any kind.
    fn stream(&mut self) -> Result<Stream> {
        if !self.streams.is_empty() && self.random.random_bool(0.04) {
            self.streams
                .swap_remove(self.random.random_range(0..self.streams.len()));
        }
        if self.streams.is_empty()
            || (self.streams.len() < self.most_streams && self.random.random_bool(0.4))
        {
            self.streams.push(match self.random.random_range(0..20) {
                0 => self.device.legacy_stream()?,
                1 => self.device.per_thread_stream()?,
                2 => self
                    .device
                    .new_stream_with(StreamOptions::new().blocking(true).priority(-1))?,
                3 if self.commons.streams.len() > 1 => {
                    let id = self.commons.lender.acquire()?;
                    let stream = self.commons.lender.get(id)?;
                    self.commons.lender.release(id).map(|()| stream)?
                }
                4..11 => self
                    .device
                    .new_stream_with(StreamOptions::new().batched(true))?,
                _ => self.device.new_stream()?,
            });
        }
        Ok(self.streams[self.random.random_range(0..self.streams.len())].clone())
    }

    /// Ranges of one length within `a` and `b` elements, often as long as they can be.
    fn ranges(&mut self, a: usize, b: usize) -> (Range<usize>, Range<usize>) {
        let len = if self.random.random() {
            a.min(b)
        } else {
            self.random.random_range(0..=a.min(b))
        };
        let mut within = |total: usize| self.random.random_range(0..=total - len);
        let (a, b) = (within(a), within(b));
        (a..a + len, b..b + len)
    }

    fn allocate(&mut self, stream: &Stream) -> Result<()> {
        let len = LENGTHS[self.random.random_range(0..LENGTHS.len())];
        let model: Vec<u32> = (0..len).map(|_| self.random.random()).collect();
        self.buffers
            .push(match (self.random.random_range(0..4), &mut self.pool) {
                (0, _) => Modelled(stream.zeros(len)?, vec![0; len]),
                (1, Some(pool)) => Modelled(stream.upload_in(pool, &model)?, model),
                (1, pool) => {
                    // With next to no cache, drops become frees.
                    let pool = pool.insert(self.device.new_pool()?);
                    pool.set_cache_limit(self.random.random_range(0..200));
                    Modelled(stream.upload_in(pool, &model)?, model)
                }
                _ => Modelled(stream.upload(&model)?, model),
            });
        Ok(())
    }

    fn between_buffers(
        &mut self,
        stream: &Stream,
        Modelled(to, to_model): &mut Modelled,
    ) -> Result<()> {
        let index = self.random.random_range(0..self.buffers.len());
        let (source, target) = self.ranges(self.buffers[index].1.len(), to_model.len());
        let Modelled(from, from_model) = &mut self.buffers[index];
        let (from_model, to_model) = (
            &mut from_model[source.clone()],
            &mut to_model[target.clone()],
        );
        let (mut from, mut to) = (from.slice_mut(source), to.slice_mut(target));
        let salt = self.random.random();
        match self.random.random_range(0..12) {
            0..5 => {
                let Modelled(constant, constant_model) = &self.commons.constant;
                let both = self.random.random();
                mixed(
                    to_model,
                    salt,
                    from_model,
                    Some(&constant_model[..]).filter(|_| both),
                );
                return mix::launch(
                    stream,
                    (
                        salt,
                        Some(&from),
                        Some(&**constant).filter(|_| both),
                        &mut to,
                    ),
                );
            }
            5 => {
                to_model.swap_with_slice(from_model);
                return exchange::launch(stream, (&mut from, &mut to));
            }
            6 => {
                let (pitch, rows) = (4, 0..to_model.len() / 4);
                for row in rows.clone() {
                    to_model[row * pitch..][..2]
                        .copy_from_slice(&from_model[row * pitch + 1..][..2]);
                }
                let from = from.window_with_pitch(pitch, 1..3, rows.clone())?;
                return stream.copy_2d(&from, &mut to.window_with_pitch_mut(pitch, ..2, rows)?);
            }
            7 => slow_copy::launch(stream, (salt % 300, &from, &mut to))?,
            8 => stream.copy(&from.reinterpret::<u8>()?, &mut to.reinterpret_mut()?)?,
            9 if Device::count()? > 1 => {
                let other = Device::new(1)?.new_stream()?;
                let mut abroad = other.zeros(from.len())?;
                stream.copy_between_devices(&from, &mut abroad)?;
                other.copy_between_devices(&abroad, &mut to)?;
            }
            _ => stream.copy(&from, &mut to)?,
        }
        to_model.copy_from_slice(from_model);
        Ok(())
    }

    fn within_buffer(
        &mut self,
        stream: &Stream,
        Modelled(buffer, model): &mut Modelled,
    ) -> Result<()> {
        let (range, _) = self.ranges(model.len(), model.len());
        let (mut view, model) = (buffer.slice_mut(range.clone()), &mut model[range]);
        let (value, half) = (self.random.random::<u32>(), model.len() / 2);
        match self.random.random_range(0..7) {
            0 => {
                model.fill(value);
                stream.fill(&mut view, value)?;
            }
            1 => {
                model[..2 * half]
                    .chunks_mut(2)
                    .for_each(|pair| pair.copy_from_slice(&[value, 1]));
                stream.fill(
                    &mut view.slice_mut(..2 * half).reinterpret_mut()?,
                    [value, 1],
                )?;
            }
            2 => {
                model
                    .iter_mut()
                    .for_each(|element| *element = self.random.random());
                stream.upload_to(model, &mut view)?;
            }
            3 => {
                let ((low, mut high), (low_model, high_model)) = (
                    view.split_at_mut(model.len() - half),
                    model.split_at_mut(model.len() - half),
                );
                mixed(high_model, value, low_model, None);
                mix::launch(stream, (value, Some(&low), None, &mut high))?;
            }
            4 => {
                for (mut chunk, model) in view.chunks_mut(10).zip(model.chunks_mut(10)) {
                    mixed(model, value, &[0; 10], None);
                    mix::launch(&self.stream()?, (value, None, None, &mut chunk))?;
                }
            }
            5 => {
                // Queues nothing, but later uses on other streams must come through it unharmed.
                let mut recorder = LaunchRecorder::new(stream, "by hand");
                // SAFETY: the view is borrowed exclusively until the commit returns.
                unsafe { recorder.write_raw("view", view.as_raw()) };
                recorder.preflight()?.commit(drop)?;
            }
            _ => assert_eq!(stream.download(&view)?, model, "seed {}", self.seed),
        }
        Ok(())
    }

    fn through_pinned(
        &mut self,
        stream: &Stream,
        Modelled(buffer, model): &mut Modelled,
    ) -> Result<()> {
        let (here, there) = self.ranges(48, model.len());
        let (pinned, pinned_model) = match &mut self.pinned {
            Some(pinned) => pinned,
            none => none.insert((self.device.pinned_from(&[7; 48])?, vec![7; 48])),
        };
        let (mut host, host_model) = (pinned.slice_mut(here.clone()), &mut pinned_model[here]);
        match self.random.random_range(0..13) {
            0..3 => {
                model[there.clone()].copy_from_slice(host_model);
                stream.upload_pinned(&host, &mut buffer.slice_mut(there))?;
            }
            3..6 => {
                host_model.copy_from_slice(&model[there.clone()]);
                stream.download_pinned(&buffer.slice(there), &mut host)?;
            }
            6 => assert_eq!(host.host()?, host_model, "seed {}", self.seed),
            7 => {
                host_model.fill(self.random.random());
                host.host_mut()?.copy_from_slice(host_model);
            }
            8 => {
                mixed(host_model, 1, &model[there.clone()], None);
                let from = buffer.slice(there);
                mix::launch(stream, (1, Some(&from), None, &mut host.mapped_mut()))?;
            }
            9 => {
                mixed(&mut model[there.clone()], 2, host_model, None);
                let mut to = buffer.slice_mut(there);
                mix::launch(stream, (2, Some(&host.mapped()), None, &mut to))?;
            }
            10 => {
                host_model.reverse();
                stream.call_host_with(&mut host, |elements| elements.reverse())?;
            }
            11 => {
                if let Some(elements) = host.try_host()? {
                    assert_eq!(elements, host_model, "seed {}", self.seed);
                }
            }
            _ => self.pinned = None,
        }
        Ok(())
    }

    fn coordinate(&mut self, stream: &Stream) -> Result<()> {
        match (self.random.random_range(0..12), self.events.pop()) {
            (0, _) => stream.synchronize()?,
            (1, _) => _ = stream.is_idle()?,
            (2, _) => self
                .pool
                .take()
                .map_or_else(|| self.device.current_pool(), Ok)?
                .trim(0)?,
            (3, _) => {
                let (sender, ran) = mpsc::channel();
                let garbage = self.buffers.pop();
                stream.call_host_once(move || drop((sender.send(()), garbage)))?;
                self.callbacks.push((stream.clone(), ran));
            }
            (4, _) => {
                // The write goes first, since streams may share a queue in the hardware.
                let signal = self.device.new_signal(0)?;
                stream.write_value(&signal, 5)?;
                self.stream()?.wait_value(&signal, Until::Reaches(3))?;
            }
            (5..8, Some(event)) => stream.wait_for(&event)?,
            (8, Some(event)) => _ = event.is_done()?,
            (9, Some(event)) => event.wait()?,
            (10, _) => self.events.push(stream.timed_event()?),
            _ => self.events.push(stream.event()?),
        }
        Ok(())
    }
}
