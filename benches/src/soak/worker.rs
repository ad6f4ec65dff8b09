//! One thread of the soak. All its work adds to one total on the device, which the host predicts.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use kernelbind::{Buffer, Device, ForeignMemory, Graph, Readiness, Result, Slice, Stream};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::latencies::Latencies;
use crate::bare;
use crate::kernels::{accumulate, add_salt, spin, tiny_1, tiny_3};
use crate::measure::{Driver, check, driver};

/// A kernel this long lets the host get far ahead.
const LONG_KERNEL_NANOSECONDS: u64 = 50_000_000;

pub struct Worker<'a> {
    pub latencies: Latencies,
    pub steps: u32,
    rng: SmallRng,
    /// Holds 1, and is shared by all threads.
    weights: &'a Slice<u32>,
    copy: Stream,
    compute: Stream,
    /// Stands for another library's stream.
    foreign: Stream,
    /// A word that the other library owns, which holds 1.
    foreign_word: u64,
    /// Adds its salt to its buffer.
    graph: Graph<Buffer<u32>>,
    total: Buffer<u32>,
    expected: u32,
    callbacks: Arc<AtomicU32>,
}

impl<'a> Worker<'a> {
    pub fn new(device: &Device, weights: &'a Slice<u32>, seed: u64) -> Result<Self> {
        let (copy, compute, foreign) = (
            device.new_stream()?,
            device.new_stream()?,
            device.new_stream()?,
        );
        foreign.to_raw()?;
        let graph = compute.capture(compute.zeros(1)?, |x, stream| {
            stream.fill(x, 0)?;
            add_salt::launch(stream, (0, x))
        });
        bare::enter();
        Ok(Self {
            latencies: Latencies::default(),
            steps: 0,
            rng: SmallRng::seed_from_u64(seed),
            weights,
            foreign_word: bare::Stream::new().word(1),
            graph: graph?,
            total: compute.zeros(1)?,
            expected: 0,
            callbacks: Arc::default(),
            copy,
            compute,
            foreign,
        })
    }

    pub fn run(&mut self, stop: &AtomicBool) -> Result<()> {
        while !stop.load(Ordering::Relaxed) {
            self.steps += 1;
            self.request()?;
            self.queries()?;
            self.sometimes(4, Self::replay)?;
            self.sometimes(16, Self::export)?;
            self.sometimes(16, Self::import)?;
            self.sometimes(64, Self::short_lived_graph)?;
            self.sometimes(128, Self::short_lived_stream)?;
            self.sometimes(128, Self::signal)?;
            self.sometimes(512, Self::long_kernel)?;
            self.sometimes(1024, Self::check_total)?;
        }
        self.check_total()?;
        self.compute.synchronize()?;
        assert_eq!(self.callbacks.load(Ordering::Relaxed), self.steps);
        Ok(())
    }

    fn sometimes(&mut self, one_in: u32, action: fn(&mut Self) -> Result<()>) -> Result<()> {
        if self.rng.random_ratio(1, one_in) {
            action(self)?;
        }
        Ok(())
    }

    /// A length below 2 to the power of `bits`. Each power of two is as likely as any other.
    fn random_len(&mut self, bits: u32) -> usize {
        // The simulator runs kernels on the CPU.
        let bits = if driver() == Driver::Simulated {
            bits.min(10)
        } else {
            bits
        };
        let least = 1 << self.rng.random_range(0..bits);
        self.rng.random_range(least..2 * least)
    }

    /// Adds the first element of `from`, which must be `value`, and 1 to the total.
    fn add(&mut self, from: &Slice<u32>, value: u32) -> Result<()> {
        self.expected = self.expected.wrapping_add(value).wrapping_add(1);
        accumulate::launch(&self.compute, (Some(from), &mut self.total))
    }

    /// Stages up to 1 MiB, computes in a temporary of up to 32 MiB on both streams, and calls back.
    fn request(&mut self) -> Result<()> {
        let (input_len, temporary_len, value) =
            (self.random_len(18), self.random_len(23), self.steps);
        let mut staging = self.copy.device().pinned_zeros(input_len)?;
        staging.host_mut()?.fill(value);
        let mut input = self.copy.zeros(input_len)?;
        self.copy.upload_pinned(&staging, &mut input)?;
        self.latencies.drop("drop-pinned", staging);

        let mut temporary = self.copy.zeros(temporary_len)?;
        add_salt::launch(&self.compute, (3, &mut temporary))?;
        let last = input.slice(input_len - 1..);
        tiny_3::launch(
            &self.compute,
            (&last, self.weights, &mut temporary.slice_mut(..1)),
        )?;
        self.add(&temporary, value.wrapping_add(4))?;
        self.latencies.drop("drop-buffer", input);
        self.latencies.drop("drop-buffer", temporary);

        let callbacks = self.callbacks.clone();
        self.compute
            .call_host_once(move || _ = callbacks.fetch_add(1, Ordering::Relaxed))
    }

    fn queries(&mut self) -> Result<()> {
        let device = self.compute.device();
        let (event, pool) = (self.compute.event()?, device.current_pool()?);
        self.latencies.control();
        self.latencies.time("query-event", || event.is_done())?;
        self.latencies
            .time("query-stream", || self.compute.is_idle())?;
        self.latencies
            .time("query-pool", || pool.used_bytes() + pool.cached_bytes());
        self.latencies
            .time("query-health", || device.check_health())?;
        self.latencies.drop("drop-event", event);
        Ok(())
    }

    fn replay(&mut self) -> Result<()> {
        let (node, salt) = (self.graph.kernel_nodes::<add_salt::Kernel>()[0], self.steps);
        self.graph
            .update_kernel(node, |x, slot| add_salt::bind(slot, (salt, x)))?;
        self.graph.launch(&self.copy)?;
        self.expected = self.expected.wrapping_add(salt).wrapping_add(1);
        accumulate::launch(
            &self.compute,
            (Some(self.graph.resources()), &mut self.total),
        )
    }

    /// The buffer is given away, so its drop has to follow the consumer's work.
    fn export(&mut self) -> Result<()> {
        let len = self.random_len(18);
        let mut buffer = self.compute.zeros(len)?;
        tiny_1::launch(&self.compute, (&mut buffer,))?;
        self.add(&buffer, 1)?;
        let exported = self.foreign.export(buffer)?;
        self.latencies.drop("drop-exported", exported);
        Ok(())
    }

    fn import(&mut self) -> Result<()> {
        let readiness = Readiness::Stream(self.foreign.clone());
        // SAFETY: the word is never freed, and nothing writes it.
        let memory = unsafe { ForeignMemory::new(self.foreign_word, 1, readiness) };
        let imported = self.compute.import(memory.read_only())?;
        self.add(&imported, 1)?;
        self.latencies.drop("drop-imported", imported);
        Ok(())
    }

    fn short_lived_graph(&mut self) -> Result<()> {
        let len = self.random_len(18);
        let mut graph = self.compute.capture(self.compute.zeros(1)?, |x, stream| {
            let mut temporary = stream.zeros(len)?;
            add_salt::launch(stream, (5, &mut temporary))?;
            stream.copy(&temporary.slice(..1), x)
        })?;
        graph.launch(&self.compute)?;
        self.add(graph.resources(), 5)?;
        self.latencies.drop("drop-graph", graph);
        Ok(())
    }

    fn short_lived_stream(&mut self) -> Result<()> {
        let stream = self.compute.device().new_stream()?;
        tiny_1::launch(&stream, (&mut self.total,))?;
        self.expected = self.expected.wrapping_add(1);
        self.latencies.drop("drop-stream", stream);
        Ok(())
    }

    fn signal(&mut self) -> Result<()> {
        let signal = self.compute.device().new_signal(0)?;
        self.compute.write_value(&signal, 1)?;
        self.latencies.drop("drop-signal", signal);
        Ok(())
    }

    fn long_kernel(&mut self) -> Result<()> {
        self.expected = self.expected.wrapping_add(1);
        spin::launch(&self.compute, (LONG_KERNEL_NANOSECONDS, &mut self.total))
    }

    /// This is the thread's only host wait. It is a copy to pageable memory, which can hold up others.
    fn check_total(&mut self) -> Result<()> {
        check(self.compute.download(&self.total)?, [self.expected]);
        Ok(())
    }
}
