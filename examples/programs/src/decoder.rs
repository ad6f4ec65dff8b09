//! Two ways to run the same pass for each token.

use kernelbind::{CaptureOptions, Graph, KernelNode, Result, Stream};
use kernelbind_kernels::transformer::{argmax, attend, embed, rotation_at, store_in_cache};

use crate::State;

/// Decodes one sequence at a time.
pub trait Decoder {
    /// Its memory.
    fn state(&self) -> &State;

    /// Begins a sequence.
    fn start(&mut self, stream: &Stream, prompt: &[u32]) -> anyhow::Result<()>;

    /// Queues the pass for the token at `position`. Positions are taken in order, from zero.
    fn step(&mut self, stream: &Stream, position: u32) -> Result<()>;

    /// Decodes until the context is full, and returns the prompt with the tokens that follow it.
    fn generate(&mut self, stream: &Stream, prompt: &[u32]) -> anyhow::Result<Vec<u32>> {
        self.start(stream, prompt)?;
        for position in 0..self.state().weights.config.context as u32 {
            self.step(stream, position)?;
        }
        Ok(stream.download(&self.state().tokens)?)
    }
}

/// Launches every kernel for each token. A batched stream turns that into graphs.
impl Decoder for State {
    fn state(&self) -> &State {
        self
    }

    fn start(&mut self, stream: &Stream, prompt: &[u32]) -> anyhow::Result<()> {
        State::start(self, stream, prompt)
    }

    fn step(&mut self, stream: &Stream, position: u32) -> Result<()> {
        self.pass(stream, position)?;
        stream.flush()
    }
}

/// Launches one graph for each token, after updating the nodes that take the position.
#[derive(Debug)]
pub struct Captured {
    /// The graph of one pass.
    pub graph: Graph<State>,
    embed: KernelNode<embed::Kernel>,
    rotation_at: KernelNode<rotation_at::Kernel>,
    /// Each layer's keys, and then its values.
    stores: Vec<KernelNode<store_in_cache::Kernel>>,
    attends: Vec<KernelNode<attend::Kernel>>,
    argmax: KernelNode<argmax::Kernel>,
}

impl Captured {
    /// Captures one pass.
    pub fn new(stream: &Stream, state: State, options: CaptureOptions) -> Result<Self> {
        let graph = stream.capture_with(options, state, |state, stream| state.pass(stream, 0))?;
        Ok(Self {
            embed: graph.kernel_nodes()[0],
            rotation_at: graph.kernel_nodes()[0],
            stores: graph.kernel_nodes(),
            attends: graph.kernel_nodes(),
            argmax: graph.kernel_nodes()[0],
            graph,
        })
    }

    /// Has later launches of the graph run the pass at `position`.
    pub fn move_to(&mut self, position: u32) -> Result<()> {
        let graph = &mut self.graph;
        let config = graph.resources().weights.config;
        let size = config.head_size as u32;
        let cache_heads = config.cache_heads as u32;

        graph.update_kernel(self.embed, |s, slot| {
            embed::bind(slot, (position, &s.tokens, &s.weights.embedding, &mut s.x))
        })?;
        graph.update_kernel(self.rotation_at, |s, slot| {
            rotation_at::bind(slot, (position, &s.frequencies, &mut s.rotation))
        })?;
        for layer in 0..config.layers {
            graph.update_kernel(self.stores[2 * layer], |s, slot| {
                let [keys, _] = &mut s.caches[layer];
                store_in_cache::bind(slot, (size, position, Some(&s.rotation), &s.key, keys))
            })?;
            graph.update_kernel(self.stores[2 * layer + 1], |s, slot| {
                let [_, values] = &mut s.caches[layer];
                store_in_cache::bind(slot, (size, position, None, &s.value, values))
            })?;
            graph.update_kernel(self.attends[layer], |s, slot| {
                let [keys, values] = &s.caches[layer];
                let (query, out) = (&s.rotated_query, &mut s.attended);
                attend::bind(
                    slot,
                    (size, cache_heads, position, query, keys, values, out),
                )
            })?;
        }
        graph.update_kernel(self.argmax, |s, slot| {
            argmax::bind(slot, (s.next(position), &s.logits, &mut s.tokens))
        })
    }
}

impl Decoder for Captured {
    fn state(&self) -> &State {
        self.graph.resources()
    }

    fn start(&mut self, stream: &Stream, prompt: &[u32]) -> anyhow::Result<()> {
        self.graph
            .with_resources_mut(|state| state.start(stream, prompt))
    }

    fn step(&mut self, stream: &Stream, position: u32) -> Result<()> {
        self.move_to(position)?;
        self.graph.launch(stream)
    }
}
