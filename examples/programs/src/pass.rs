//! One token's pass through the model, written for one stream.

use std::sync::Arc;

use kernelbind::{Buffer, Resources, Result, Stream, bf16};
use kernelbind_kernels::transformer::{
    argmax, attend, embed, matvec, rms_norm, rope, rotation_at, store_in_cache, swiglu,
};

use crate::Weights;

/// The device memory of one sequence. Any number of them can share the weights.
#[derive(Debug, Resources)]
#[allow(missing_docs, reason = "the vectors have their usual names")]
pub struct State {
    pub weights: Arc<Weights<Buffer<bf16>>>,
    prompt_len: u32,
    /// The prompt, then the tokens decoded so far. Each pass reads its token here and writes the
    /// next, so the host need not wait between passes.
    pub tokens: Buffer<u32>,
    /// Each layer's keys and values.
    pub caches: Vec<[Buffer<bf16>; 2]>,
    pub frequencies: Buffer<f32>,
    pub rotation: Buffer<f32>,
    pub x: Buffer<f32>,
    pub normed: Buffer<f32>,
    pub query: Buffer<f32>,
    pub rotated_query: Buffer<f32>,
    pub key: Buffer<f32>,
    pub value: Buffer<f32>,
    pub attended: Buffer<f32>,
    pub gate: Buffer<f32>,
    pub up: Buffer<f32>,
    pub logits: Buffer<f32>,
}

impl State {
    /// Allocates the memory.
    pub fn new(stream: &Stream, weights: Arc<Weights<Buffer<bf16>>>) -> Result<Self> {
        let config = weights.config;
        let cache = || stream.zeros(config.context * config.cache_width());
        Ok(Self {
            weights,
            prompt_len: 0,
            tokens: stream.zeros(config.context + 1)?,
            caches: (0..config.layers)
                .map(|_| Ok([cache()?, cache()?]))
                .collect::<Result<_>>()?,
            frequencies: stream.upload(&config.frequencies())?,
            rotation: stream.zeros(config.head_size)?,
            x: stream.zeros(config.width)?,
            normed: stream.zeros(config.width)?,
            query: stream.zeros(config.query_width())?,
            rotated_query: stream.zeros(config.query_width())?,
            key: stream.zeros(config.cache_width())?,
            value: stream.zeros(config.cache_width())?,
            attended: stream.zeros(config.query_width())?,
            gate: stream.zeros(config.hidden)?,
            up: stream.zeros(config.hidden)?,
            logits: stream.zeros(config.vocabulary)?,
        })
    }

    /// Begins a sequence.
    pub fn start(&mut self, stream: &Stream, prompt: &[u32]) -> anyhow::Result<()> {
        self.weights.config.check_prompt(prompt)?;
        let mut tokens = prompt.to_vec();
        tokens.resize(self.tokens.len(), 0);
        stream.upload_to(&tokens, &mut self.tokens)?;
        self.prompt_len = prompt.len() as u32;
        Ok(())
    }

    /// Where a pass puts its token. Those within the prompt overwrite the place that follows it.
    pub fn next(&self, position: u32) -> u32 {
        self.prompt_len.max(position.saturating_add(1))
    }

    /// Queues the pass for the token at `position`. Positions are taken in order, from zero.
    pub fn pass(&mut self, stream: &Stream, position: u32) -> Result<()> {
        let next = self.next(position);
        let Self {
            weights,
            tokens,
            caches,
            frequencies,
            rotation,
            x,
            normed,
            query,
            rotated_query,
            key,
            value,
            attended,
            gate,
            up,
            logits,
            ..
        } = self;
        let epsilon = weights.config.epsilon;
        let size = weights.config.head_size as u32;
        let cache_heads = weights.config.cache_heads as u32;

        embed::launch(stream, (position, tokens, &weights.embedding, x))?;
        rotation_at::launch(stream, (position, frequencies, rotation))?;
        for (layer, [keys, values]) in weights.layers.iter().zip(caches) {
            rms_norm::launch(stream, (epsilon, x, &layer.attention_norm, normed))?;
            matvec::launch(stream, (false, &layer.query, normed, query))?;
            matvec::launch(stream, (false, &layer.key, normed, key))?;
            matvec::launch(stream, (false, &layer.value, normed, value))?;
            rope::launch(stream, (rotation, query, rotated_query))?;
            store_in_cache::launch(stream, (size, position, Some(rotation), key, keys))?;
            store_in_cache::launch(stream, (size, position, None, value, values))?;
            attend::launch(
                stream,
                (
                    size,
                    cache_heads,
                    position,
                    rotated_query,
                    keys,
                    values,
                    attended,
                ),
            )?;
            matvec::launch(stream, (true, &layer.output, attended, x))?;

            rms_norm::launch(stream, (epsilon, x, &layer.mlp_norm, normed))?;
            matvec::launch(stream, (false, &layer.gate, normed, gate))?;
            matvec::launch(stream, (false, &layer.up, normed, up))?;
            swiglu::launch(stream, (up, gate))?;
            matvec::launch(stream, (true, &layer.down, gate, x))?;
        }
        rms_norm::launch(stream, (epsilon, x, &weights.norm, normed))?;
        matvec::launch(stream, (false, weights.classifier(), normed, logits))?;
        argmax::launch(stream, (next, logits, tokens))
    }
}
