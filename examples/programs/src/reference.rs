//! The same model on the CPU, in double precision but for its caches.

use std::iter::zip;

use anyhow::{Result, bail, ensure};
use kernelbind::bf16;

use crate::{Config, Layer, Weights};

/// What decoding a prompt should give.
#[derive(Debug)]
pub struct Reference {
    /// The prompt, and then the tokens that follow it.
    pub tokens: Vec<u32>,
    /// The logits at the last position.
    pub logits: Vec<f64>,
    /// The least by which a chosen token's logit beat the next. Rounding must stay well below it.
    pub margin: f64,
}

impl Reference {
    /// Fails at the first of `tokens` that differs.
    pub fn check(&self, tokens: &[u32]) -> Result<()> {
        let (found, expected) = (tokens.len(), self.tokens.len());
        ensure!(
            found == expected,
            "there are {found} tokens, but the CPU has {expected}"
        );
        match zip(tokens, &self.tokens)
            .enumerate()
            .find(|(_, (a, b))| a != b)
        {
            Some((at, (found, expected))) => {
                bail!("token {at} is {found}, but the CPU has {expected}")
            }
            None => Ok(()),
        }
    }
}

/// Decodes from `prompt` until the context is full.
pub fn reference(weights: &Weights<Vec<bf16>>, prompt: &[u32]) -> Result<Reference> {
    let config = weights.config;
    config.check_prompt(prompt)?;
    let (mut tokens, mut logits, mut margin) = (prompt.to_vec(), Vec::new(), f64::INFINITY);
    let mut caches = vec![Vec::new(); config.layers];
    let frequencies = config.frequencies();
    for position in 0..config.context {
        let angles: Vec<f64> = frequencies
            .iter()
            .map(|&frequency| f64::from(frequency) * position as f64)
            .collect();
        let row = &weights.embedding[tokens[position] as usize * config.width..][..config.width];
        let mut x: Vec<f64> = row.iter().map(|&x| x.into()).collect();
        for (layer, cache) in zip(&weights.layers, &mut caches) {
            x = add(&x, &attention(config, layer, &angles, cache, &x));
            x = add(&x, &mlp(config, layer, &x));
        }
        logits = product(weights.classifier(), &norm(config, &x, &weights.norm));
        if position + 1 == tokens.len() {
            let mut ranked: Vec<usize> = (0..logits.len()).collect();
            ranked.sort_by(|&a, &b| logits[b].total_cmp(&logits[a]));
            tokens.push(ranked[0] as u32);
            if let [best, second, ..] = ranked[..] {
                margin = margin.min(logits[best] - logits[second]);
            }
        }
    }
    Ok(Reference {
        tokens,
        logits,
        margin,
    })
}

/// `cache` has the key and the value of each position so far.
fn attention(
    config: Config,
    layer: &Layer<Vec<bf16>>,
    angles: &[f64],
    cache: &mut Vec<[Vec<f64>; 2]>,
    x: &[f64],
) -> Vec<f64> {
    let (x, size) = (norm(config, x, &layer.attention_norm), config.head_size);
    cache.push([
        rounded(&turn(&product(&layer.key, &x), angles)),
        rounded(&product(&layer.value, &x)),
    ]);
    let mut attended = Vec::new();
    for (head, query) in turn(&product(&layer.query, &x), angles)
        .chunks(size)
        .enumerate()
    {
        let start = head * config.cache_heads / config.heads * size;
        let score = |[key, _]: &[Vec<f64>; 2]| dot(&key[start..], query) / (size as f64).sqrt();
        let weights: Vec<f64> = cache.iter().map(|row| score(row).exp()).collect();
        let total: f64 = weights.iter().sum();
        attended.extend((start..start + size).map(|i| {
            let terms = zip(&weights, &*cache).map(|(weight, [_, value])| weight * value[i]);
            terms.sum::<f64>() / total
        }));
    }
    product(&layer.output, &attended)
}

fn mlp(config: Config, layer: &Layer<Vec<bf16>>, x: &[f64]) -> Vec<f64> {
    let x = norm(config, x, &layer.mlp_norm);
    let pairs = zip(product(&layer.gate, &x), product(&layer.up, &x));
    let hidden: Vec<f64> = pairs
        .map(|(gate, up)| gate / (1.0 + (-gate).exp()) * up)
        .collect();
    product(&layer.down, &hidden)
}

fn dot(a: &[impl Copy + Into<f64>], b: &[f64]) -> f64 {
    zip(a, b).map(|(&a, b)| a.into() * b).sum()
}

fn add(a: &[f64], b: &[f64]) -> Vec<f64> {
    zip(a, b).map(|(a, b)| a + b).collect()
}

fn product(matrix: &[bf16], x: &[f64]) -> Vec<f64> {
    matrix.chunks(x.len()).map(|row| dot(row, x)).collect()
}

fn norm(config: Config, x: &[f64], gain: &[bf16]) -> Vec<f64> {
    let rms = (dot(x, x) / x.len() as f64 + f64::from(config.epsilon)).sqrt();
    zip(x, gain)
        .map(|(x, &gain)| x / rms * f64::from(gain))
        .collect()
}

fn turn(x: &[f64], angles: &[f64]) -> Vec<f64> {
    let mut turned = x.to_vec();
    for head in turned.chunks_mut(2 * angles.len()) {
        let (first, second) = head.split_at_mut(angles.len());
        for ((a, b), angle) in zip(zip(first, second), angles) {
            let (sin, cos) = angle.sin_cos();
            (*a, *b) = (*a * cos - *b * sin, *b * cos + *a * sin);
        }
    }
    turned
}

fn rounded(x: &[f64]) -> Vec<f64> {
    x.iter().map(|&x| bf16::from_f32(x as f32).into()).collect()
}
