//! `config.json`, as transformers writes it for a Llama model.

use anyhow::{Context, Result, bail, ensure};
use kernelbind_examples::{Config, RopeScaling};
use serde::Deserialize;
use serde::de::IgnoredAny;

/// What a file says about its family. This is read first, since other families have other fields.
#[derive(Deserialize)]
struct Family {
    model_type: String,
    quantization_config: Option<serde_json::Value>,
}

/// A field that is absent or null has transformers' default.
#[derive(Deserialize)]
struct Fields {
    num_hidden_layers: u16,
    hidden_size: u32,
    intermediate_size: u32,
    num_attention_heads: u16,
    num_key_value_heads: Option<u16>,
    head_dim: Option<u32>,
    vocab_size: u32,
    max_position_embeddings: Option<u32>,
    rms_norm_eps: Option<f32>,
    hidden_act: Option<String>,
    attention_bias: Option<bool>,
    mlp_bias: Option<bool>,
    tie_word_embeddings: Option<bool>,
    eos_token_id: Option<Tokens>,
    /// From transformers 5 on, this takes the place of the next two.
    rope_parameters: Option<Rope>,
    rope_scaling: Option<Rope>,
    rope_theta: Option<f64>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a token or a list of tokens")]
enum Tokens {
    One(u32),
    Many(Vec<u32>),
}

#[derive(Default, Deserialize)]
struct Rope {
    rope_type: Option<String>,
    /// An older name for `rope_type`. Some files have both.
    r#type: Option<String>,
    rope_theta: Option<f64>,
    factor: Option<f64>,
    low_freq_factor: Option<f64>,
    high_freq_factor: Option<f64>,
    original_max_position_embeddings: Option<f64>,
}

impl Rope {
    fn scaling(&self) -> Result<Option<RopeScaling>> {
        match self.rope_type.as_deref().or(self.r#type.as_deref()) {
            None | Some("default") => Ok(None),
            Some("llama3") => {
                let get = |value: Option<f64>, name| {
                    value
                        .filter(|&value| value > 0.0)
                        .with_context(|| format!("`llama3` rope scaling needs a positive `{name}`"))
                };
                Ok(Some(RopeScaling {
                    factor: get(self.factor, "factor")?,
                    slow_turns: get(self.low_freq_factor, "low_freq_factor")?,
                    fast_turns: get(self.high_freq_factor, "high_freq_factor")?,
                    original_context: get(
                        self.original_max_position_embeddings,
                        "original_max_position_embeddings",
                    )?,
                }))
            }
            Some(other) => {
                bail!("the rope type is `{other}`, but only `default` and `llama3` are supported")
            }
        }
    }
}

/// Returns the model's dimensions, and the tokens that end a text.
pub fn parse(json: &[u8]) -> Result<(Config, Vec<u32>)> {
    serde_json::from_slice::<IgnoredAny>(json)
        .context("it is not JSON in UTF-8 without a byte order mark")?;
    let family: Family = serde_json::from_slice(json)?;
    ensure!(
        family.model_type == "llama",
        "the model type is `{}`, but only `llama` is supported",
        family.model_type
    );
    ensure!(
        family.quantization_config.is_none(),
        "the model is quantized, which is not supported"
    );

    let fields: Fields = serde_json::from_slice(json)?;
    let activation = fields.hidden_act.as_deref().unwrap_or("silu");
    ensure!(
        activation == "silu",
        "the activation is `{activation}`, but only `silu` is supported"
    );
    ensure!(
        fields.attention_bias != Some(true) && fields.mlp_bias != Some(true),
        "the model has biases (`attention_bias` or `mlp_bias`), which are not supported"
    );
    let heads = fields.num_attention_heads;
    ensure!(heads > 0, "the model has no attention heads");
    let rope = fields.rope_parameters.or(fields.rope_scaling);
    let rope = rope.unwrap_or_default();
    let rope_base = rope.rope_theta.or(fields.rope_theta).unwrap_or(10_000.0);
    ensure!(
        rope_base > 0.0,
        "`rope_theta` is {rope_base}, but must be positive"
    );

    let config = Config {
        layers: fields.num_hidden_layers.into(),
        width: fields.hidden_size as usize,
        heads: heads.into(),
        cache_heads: fields.num_key_value_heads.unwrap_or(heads).into(),
        head_size: fields
            .head_dim
            .unwrap_or(fields.hidden_size / u32::from(heads)) as usize,
        hidden: fields.intermediate_size as usize,
        vocabulary: fields.vocab_size as usize,
        context: fields.max_position_embeddings.unwrap_or(2048) as usize,
        epsilon: fields.rms_norm_eps.unwrap_or(1e-6),
        rope_base,
        rope_scaling: rope.scaling()?,
        is_tied: fields.tie_word_embeddings.unwrap_or(false),
    };
    config.check()?;
    let ends = match fields.eos_token_id {
        Some(Tokens::One(token)) => vec![token],
        Some(Tokens::Many(tokens)) => tokens,
        None => Vec::new(),
    };
    Ok((config, ends))
}
