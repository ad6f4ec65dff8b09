//! A model's weights, on the host or on a device.

use std::convert::Infallible;

use kernelbind::{Resources, bf16};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::Config;

const EMBEDDING: &str = "model.embed_tokens.weight";

/// A model whose tensors are each a `T`. Matrices are stored by rows.
#[derive(Debug, Resources)]
pub struct Weights<T> {
    /// Its dimensions.
    #[resources(skip)]
    pub config: Config,
    /// A row for each token.
    pub embedding: T,
    /// In the order in which they run.
    pub layers: Vec<Layer<T>>,
    /// The gain of the last norm.
    pub norm: T,
    untied_classifier: Option<T>,
}

/// The gains and matrices of one layer.
#[derive(Debug, Resources)]
#[allow(missing_docs, reason = "the fields have their usual names")]
pub struct Layer<T> {
    pub attention_norm: T,
    pub query: T,
    pub key: T,
    pub value: T,
    pub output: T,
    pub mlp_norm: T,
    pub gate: T,
    pub up: T,
    pub down: T,
}

/// One tensor that a model needs.
#[derive(Clone, Copy, Debug)]
pub struct Tensor<'a> {
    /// Its name in a Llama-format checkpoint.
    pub name: &'a str,
    /// A gain's length, or a matrix's rows and columns.
    pub shape: &'a [usize],
}

impl Tensor<'_> {
    /// The number of its elements.
    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    /// The least and the greatest of its uniformly random values in an untrained model.
    pub fn untrained_range(&self, config: &Config) -> [f32; 2] {
        let (mean, variance) = match *self.shape {
            // As strong as all the layers together, or a deep model would repeat one token.
            _ if self.name == EMBEDDING => (0.0, config.layers.max(1) as f32),
            // Such a matrix keeps the variance of what it multiplies.
            [_, columns] => (0.0, 1.0 / columns as f32),
            _ => (1.0, 0.02),
        };
        let reach = f32::sqrt(3.0 * variance);
        [mean - reach, mean + reach]
    }
}

impl<T> Weights<T> {
    /// Has `make` supply each tensor of the model.
    pub fn try_new<E>(
        config: Config,
        mut make: impl FnMut(Tensor<'_>) -> Result<T, E>,
    ) -> Result<Self, E> {
        let Config {
            width,
            hidden,
            vocabulary,
            ..
        } = config;
        let mut tensor = |name: &str, shape: &[usize]| make(Tensor { name, shape });
        let mut layers = Vec::new();
        for index in 0..config.layers {
            let mut part = |name: &str, shape: &[usize]| {
                tensor(&format!("model.layers.{index}.{name}.weight"), shape)
            };
            layers.push(Layer {
                attention_norm: part("input_layernorm", &[width])?,
                query: part("self_attn.q_proj", &[config.query_width(), width])?,
                key: part("self_attn.k_proj", &[config.cache_width(), width])?,
                value: part("self_attn.v_proj", &[config.cache_width(), width])?,
                output: part("self_attn.o_proj", &[width, config.query_width()])?,
                mlp_norm: part("post_attention_layernorm", &[width])?,
                gate: part("mlp.gate_proj", &[hidden, width])?,
                up: part("mlp.up_proj", &[hidden, width])?,
                down: part("mlp.down_proj", &[width, hidden])?,
            });
        }
        Ok(Self {
            config,
            layers,
            embedding: tensor(EMBEDDING, &[vocabulary, width])?,
            norm: tensor("model.norm.weight", &[width])?,
            untied_classifier: if config.is_tied {
                None
            } else {
                Some(tensor("lm_head.weight", &[vocabulary, width])?)
            },
        })
    }

    /// The matrix that gives the logits.
    pub fn classifier(&self) -> &T {
        self.untied_classifier.as_ref().unwrap_or(&self.embedding)
    }

    /// The same model with each tensor converted, as by `|tensor| stream.upload(tensor)`.
    pub fn try_map<U, E>(&self, convert: impl Fn(&T) -> Result<U, E>) -> Result<Weights<U>, E> {
        let layer = |layer: &Layer<T>| {
            Ok(Layer {
                attention_norm: convert(&layer.attention_norm)?,
                query: convert(&layer.query)?,
                key: convert(&layer.key)?,
                value: convert(&layer.value)?,
                output: convert(&layer.output)?,
                mlp_norm: convert(&layer.mlp_norm)?,
                gate: convert(&layer.gate)?,
                up: convert(&layer.up)?,
                down: convert(&layer.down)?,
            })
        };
        Ok(Weights {
            config: self.config,
            embedding: convert(&self.embedding)?,
            layers: self.layers.iter().map(layer).collect::<Result<_, E>>()?,
            norm: convert(&self.norm)?,
            untied_classifier: self.untied_classifier.as_ref().map(&convert).transpose()?,
        })
    }
}

impl Weights<Vec<bf16>> {
    /// An untrained model, the same for the same seed.
    pub fn seeded(config: Config, seed: u64) -> Self {
        let mut random = SmallRng::seed_from_u64(seed);
        let Ok(weights) = Self::try_new(config, |tensor| {
            let [least, greatest] = tensor.untrained_range(&config);
            let element = |_| bf16::from_f32(random.random_range(least..=greatest));
            Ok::<_, Infallible>((0..tensor.elements()).map(element).collect())
        });
        weights
    }
}
