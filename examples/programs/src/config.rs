//! A model's dimensions.

use std::f64::consts::TAU;

use anyhow::{Result, ensure};
use kernelbind_kernels::transformer::{CHUNK, LONGEST_HEAD};

/// A model's dimensions and constants.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Config {
    /// The number of layers.
    pub layers: usize,
    /// The length of a token's vector.
    pub width: usize,
    /// The number of query heads.
    pub heads: usize,
    /// The number of heads of keys and of values.
    pub cache_heads: usize,
    /// The length of a head.
    pub head_size: usize,
    /// The width of the gated MLP.
    pub hidden: usize,
    /// The number of different tokens.
    pub vocabulary: usize,
    /// The number of positions. Decoding them all gives one token more than this.
    pub context: usize,
    /// What the RMS norm adds to the mean square.
    pub epsilon: f32,
    /// The base of the rotary embedding's frequencies.
    pub rope_base: f64,
    /// How those frequencies are lowered for a longer context.
    pub rope_scaling: Option<RopeScaling>,
    /// Whether the embedding is also the matrix that gives the logits.
    pub is_tied: bool,
}

/// Llama 3's rule, which lowers the slow frequencies and leaves the fast ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RopeScaling {
    /// What a slow frequency is divided by.
    pub factor: f64,
    /// The context that the model was first trained on.
    pub original_context: f64,
    /// A frequency is slow if it makes fewer turns than this over the original context.
    pub slow_turns: f64,
    /// A frequency is fast if it makes more turns than this. Those in between are blended.
    pub fast_turns: f64,
}

impl RopeScaling {
    fn apply(&self, frequency: f64) -> f64 {
        let turns = frequency * self.original_context / TAU;
        let kept = (turns - self.slow_turns) / (self.fast_turns - self.slow_turns);
        let kept = kept.clamp(0.0, 1.0);
        frequency * (kept + (1.0 - kept) / self.factor)
    }
}

impl Config {
    /// Small enough for the simulated driver.
    pub const TINY: Self = Self {
        layers: 4,
        width: 32,
        heads: 4,
        cache_heads: 2,
        head_size: 8,
        hidden: 64,
        vocabulary: 512,
        context: 24,
        epsilon: 1e-5,
        rope_base: 10_000.0,
        rope_scaling: None,
        is_tied: false,
    };

    /// The length of all query heads together.
    pub fn query_width(&self) -> usize {
        self.heads * self.head_size
    }

    /// The length of a row of keys or of values.
    pub fn cache_width(&self) -> usize {
        self.cache_heads * self.head_size
    }

    /// For each pair in a head, the angle in radians that one position turns it by.
    pub fn frequencies(&self) -> Vec<f32> {
        let pairs = self.head_size / 2;
        let of_pair = |pair| {
            let frequency = self.rope_base.powf(-(pair as f64) / pairs as f64);
            match self.rope_scaling {
                Some(scaling) => scaling.apply(frequency) as f32,
                None => frequency as f32,
            }
        };
        (0..pairs).map(of_pair).collect()
    }

    /// Fails if the kernels cannot run a model of these dimensions.
    pub fn check(&self) -> Result<()> {
        for (name, size) in [
            ("width", self.width),
            ("head size", self.head_size),
            ("MLP's width", self.hidden),
        ] {
            ensure!(
                size > 0 && size % CHUNK as usize == 0,
                "the {name} is {size}, but the kernels need a positive multiple of {CHUNK}"
            );
        }
        ensure!(
            self.head_size <= LONGEST_HEAD as usize,
            "the head size is {}, but the kernels take at most {LONGEST_HEAD}",
            self.head_size
        );
        ensure!(
            self.heads > 0 && self.heads.is_multiple_of(self.cache_heads),
            "{} query heads cannot share {} heads of keys and values equally",
            self.heads,
            self.cache_heads
        );
        Ok(())
    }

    /// Fails if the model cannot take `prompt`.
    pub fn check_prompt(&self, prompt: &[u32]) -> Result<()> {
        let Self {
            context,
            vocabulary,
            ..
        } = *self;
        ensure!(
            (1..=context).contains(&prompt.len()),
            "the prompt has {} tokens, but must have from 1 to {context}",
            prompt.len()
        );
        for &token in prompt {
            ensure!(
                (token as usize) < vocabulary,
                "the prompt has token {token}, but the vocabulary has only {vocabulary}"
            );
        }
        Ok(())
    }
}
