//! The program on small checkpoints, sound and damaged.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::Result;
use kernelbind::{bf16, f16};
use kernelbind_examples::{Config, RopeScaling, Weights, reference};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use tempfile::TempDir;

const PROMPT: [u32; 3] = [3, 14, 15];
const CONFIG: Config = Config {
    layers: 2,
    width: 40,
    context: 8,
    rope_base: 50.0,
    rope_scaling: Some(RopeScaling {
        factor: 8.0,
        original_context: 32.0,
        slow_turns: 1.0,
        fast_turns: 4.0,
    }),
    ..Config::TINY
};

/// A seeded model in a folder. Token 7 is the word `w7`.
struct Model {
    folder: TempDir,
    weights: Weights<Vec<bf16>>,
    tensors: BTreeMap<String, (Vec<usize>, Vec<bf16>)>,
}

impl Model {
    fn new(config: Config) -> Result<Self> {
        let mut tensors = BTreeMap::new();
        let mut count = 0u32;
        let weights = Weights::try_new(config, |tensor| {
            let [least, greatest] = tensor.untrained_range(&config);
            let element = |_| {
                count += 1;
                let unit = (f64::from(count).powi(2).sin() as f32 + 1.0) / 2.0;
                // In steps that all three float types hold exactly.
                bf16::from_f32(((least + unit * (greatest - least)) * 32.0).round() / 32.0)
            };
            let elements: Vec<bf16> = (0..tensor.elements()).map(element).collect();
            tensors.insert(tensor.name.into(), (tensor.shape.into(), elements.clone()));
            anyhow::Ok(elements)
        })?;
        let model = Self {
            folder: TempDir::new()?,
            weights,
            tensors,
        };

        let words: BTreeMap<_, _> = (0..config.vocabulary)
            .map(|id| (format!("w{id}"), id))
            .collect();
        model.write(
            "tokenizer.json",
            &json!({
                "pre_tokenizer": {"type": "WhitespaceSplit"},
                "truncation": {"max_length": 2, "strategy": "LongestFirst", "stride": 0},
                "model": {"type": "WordLevel", "vocab": words, "unk_token": "w0"},
            }),
        )?;
        model.write("config.json", &json!({
            "model_type": "llama", "num_hidden_layers": 2, "hidden_size": 40, "intermediate_size": 64,
            "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8, "vocab_size": 512,
            "max_position_embeddings": 8, "rms_norm_eps": 1e-5, "tie_word_embeddings": config.is_tied,
            "rope_theta": 50,
            "rope_scaling": {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1,
                "high_freq_factor": 4, "original_max_position_embeddings": 32},
        }))?;
        model.save("model.safetensors", Dtype::BF16, |_| true)?;
        Ok(model)
    }

    fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    fn write(&self, file: &str, json: &Value) -> Result<()> {
        Ok(fs::write(self.path(file), json.to_string())?)
    }

    fn configure(&self, field: &str, value: Value) -> Result<()> {
        let mut config: Value = serde_json::from_slice(&fs::read(self.path("config.json"))?)?;
        config[field] = value;
        self.write("config.json", &config)
    }

    fn save(&self, file: &str, dtype: Dtype, wanted: impl Fn(&str) -> bool) -> Result<()> {
        let encode = |x: &bf16| match dtype {
            Dtype::F32 => x.to_f32().to_le_bytes().to_vec(),
            Dtype::F16 => f16::from_f32(x.to_f32()).to_le_bytes().to_vec(),
            _ => x.to_le_bytes().to_vec(),
        };
        let mut encoded = Vec::new();
        for (name, (shape, elements)) in self.tensors.iter().filter(|(name, _)| wanted(name)) {
            encoded.push((
                name,
                shape,
                elements.iter().flat_map(encode).collect::<Vec<u8>>(),
            ));
        }
        let mut views = Vec::new();
        for (name, shape, bytes) in &encoded {
            views.push((name, TensorView::new(dtype, shape.to_vec(), bytes)?));
        }
        Ok(fs::write(
            self.path(file),
            safetensors::serialize(views, None)?,
        )?)
    }

    fn run(&self, arguments: &[&str]) -> Output {
        command(self.folder.path())
            .args(arguments)
            .output()
            .unwrap()
    }

    fn expected(&self) -> Result<Vec<u32>> {
        Ok(reference(&self.weights, &PROMPT)?.tokens)
    }

    #[track_caller]
    fn assert_prints(&self, arguments: &[&str], tokens: &[u32]) {
        let output = self.run(&[&[&*text(&PROMPT)], arguments].concat());
        assert!(output.status.success(), "{output:?}");
        assert_eq!(String::from_utf8_lossy(&output.stdout), text(tokens) + "\n");
    }
}

fn command(model: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_llama"));
    command.arg("--model").arg(model);
    command
}

fn text(tokens: &[u32]) -> String {
    let words: Vec<String> = tokens.iter().map(|token| format!("w{token}")).collect();
    words.join(" ")
}

#[track_caller]
fn assert_refused(output: &Output, cause: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{message}");
    assert!(message.contains(cause), "`{cause}` is not in: {message}");
}

#[test]
#[ignore = "needs a CUDA driver"]
fn tied_and_untied_models_print_the_cpus_tokens_until_a_limit_or_an_end() -> Result<()> {
    let tied = Model::new(Config {
        is_tied: true,
        ..CONFIG
    })?;
    tied.assert_prints(&[], &tied.expected()?);

    let model = Model::new(CONFIG)?;
    let expected = model.expected()?;
    model.assert_prints(&[], &expected);
    model.assert_prints(&["--tokens", "2"], &expected[..5]);
    model.configure("eos_token_id", json!([PROMPT[1], expected[6]]))?;
    model.assert_prints(&[], &expected[..6]);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn several_prompts_each_get_their_own_line() -> Result<()> {
    let model = Model::new(CONFIG)?;
    let (first, second) = (model.expected()?, reference(&model.weights, &[5])?.tokens);
    let output = model.run(&[&text(&PROMPT), "w5", "--tokens", "3"]);
    assert!(output.status.success(), "{output:?}");
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        format!("{}\n{}\n", text(&first[..6]), text(&second[..4]))
    );
    let output = model.run(&["w1", "w2", "--logits", "unused.json"]);
    assert_refused(&output, "--logits takes one prompt only");
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn shards_of_other_floats_and_the_newer_rope_fields_give_the_same_logits() -> Result<()> {
    let model = Model::new(CONFIG)?;
    let expected = reference(&model.weights, &PROMPT)?;
    fs::remove_file(model.path("model.safetensors"))?;
    let shard = |name: &str| {
        if name.contains("mlp") {
            "a.safetensors"
        } else {
            "b.safetensors"
        }
    };
    for (file, dtype) in [("a.safetensors", Dtype::F32), ("b.safetensors", Dtype::F16)] {
        model.save(file, dtype, |name| shard(name) == file)?;
    }
    let map: BTreeMap<_, _> = model
        .tensors
        .keys()
        .map(|name| (name, shard(name)))
        .collect();
    model.write("model.safetensors.index.json", &json!({"weight_map": map}))?;
    model.configure("rope_theta", Value::Null)?;
    model.configure("rope_scaling", Value::Null)?;
    model.configure(
        "rope_parameters",
        json!({"rope_type": "llama3", "rope_theta": 50.0, "factor": 8.0,
        "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 32}),
    )?;

    let file = model.path("logits.json");
    model.assert_prints(&["--logits", file.to_str().unwrap()], &expected.tokens);
    let logits: Vec<f64> = serde_json::from_slice(&fs::read(file)?)?;
    assert_eq!(logits.len(), CONFIG.vocabulary);
    for (found, expected) in logits.iter().zip(&expected.logits) {
        assert!((found - expected).abs() < 1e-2, "{found} is not {expected}");
    }

    fs::remove_file(model.path("b.safetensors"))?;
    assert_refused(&model.run(&["w1"]), "has no b.safetensors");
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_config_that_is_unsupported_or_does_not_fit_the_weights_is_refused() -> Result<()> {
    for (field, value, cause) in [
        ("model_type", json!("gpt2"), "the model type is `gpt2`"),
        ("quantization_config", json!({"bits": 4}), "quantized"),
        ("hidden_act", json!("gelu"), "the activation is `gelu`"),
        ("attention_bias", json!(true), "biases"),
        (
            "rope_scaling",
            json!({"type": "yarn"}),
            "the rope type is `yarn`",
        ),
        (
            "rope_scaling",
            json!({"rope_type": "llama3"}),
            "a positive `factor`",
        ),
        ("head_dim", json!(12), "the head size is 12"),
        ("num_attention_heads", json!(0), "no attention heads"),
        (
            "num_key_value_heads",
            json!(3),
            "4 query heads cannot share 3",
        ),
        ("num_hidden_layers", json!(1), "more layers than the 1"),
        ("num_hidden_layers", json!(3), "no tensor `model.layers.2."),
        (
            "intermediate_size",
            json!(72),
            "[64, 40], but config.json calls for [72, 40]",
        ),
    ] {
        let model = Model::new(CONFIG)?;
        model.configure(field, value)?;
        assert_refused(&model.run(&["w1"]), cause);
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_damaged_or_missing_file_is_named() -> Result<()> {
    let mut model = Model::new(CONFIG)?;
    let weights = fs::read(model.path("model.safetensors"))?;
    for (file, contents, cause) in [
        (
            "model.safetensors",
            &weights[..weights.len() - 1],
            "model.safetensors is damaged",
        ),
        ("model.safetensors", b"", "model.safetensors is damaged"),
        (
            "model.safetensors",
            b"version https://git-lfs.github.com/spec/v1\n",
            "git lfs pull",
        ),
        ("config.json", b"\xef\xbb\xbf{}", "byte order mark"),
        (
            "config.json",
            br#"{"model_type": "llama"}"#,
            "missing field `num_hidden_layers`",
        ),
        ("tokenizer.json", b"{", "tokenizer.json: "),
    ] {
        let sound = fs::read(model.path(file))?;
        fs::write(model.path(file), contents)?;
        assert_refused(&model.run(&["w1"]), cause);
        fs::remove_file(model.path(file))?;
        assert_refused(&model.run(&["w1"]), &format!(" {file}"));
        fs::write(model.path(file), sound)?;
    }
    assert_refused(&model.run(&[" "]), "the prompt has no tokens");
    assert_refused(&model.run(&[&text(&[1; 9])]), "the prompt has 9 tokens");

    model.save("model.safetensors", Dtype::I16, |_| true)?;
    assert_refused(&model.run(&["w1"]), "its type is I16");
    model.tensors.get_mut("model.norm.weight").unwrap().1[3] = bf16::NAN;
    model.save("model.safetensors", Dtype::BF16, |_| true)?;
    assert_refused(&model.run(&["w1"]), "`model.norm.weight`: it holds a NaN");
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_path_that_is_no_folder_is_explained() -> Result<()> {
    for (model, cause) in [
        ("./no/folder", "neither a folder nor a name"),
        ("Cargo.toml", "give the folder"),
    ] {
        assert_refused(&command(model.as_ref()).arg("w1").output()?, cause);
    }
    Ok(())
}

#[test]
#[cfg(feature = "hub")]
#[ignore = "needs a CUDA driver"]
fn a_refusal_by_the_hub_is_explained() -> Result<()> {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    let home = TempDir::new()?;
    for (status, cause) in [
        (401, "set HF_TOKEN"),
        (404, "Hugging Face has no config.json"),
        (400, "cannot download config.json of some/one"),
    ] {
        let hub = TcpListener::bind("127.0.0.1:0")?;
        let address = hub.local_addr()?;
        std::thread::spawn(move || -> Result<()> {
            let (mut socket, _) = hub.accept()?;
            let request = BufReader::new(&socket).lines().map_while(Result::ok);
            request.take_while(|line| !line.is_empty()).for_each(drop);
            Ok(write!(
                socket,
                "HTTP/1.1 {status} No\r\ncontent-length: 0\r\n\r\n"
            )?)
        });
        let output = command("some/one".as_ref())
            .arg("w1")
            .env("HF_ENDPOINT", format!("http://{address}"))
            .env("HF_HOME", home.path())
            .env_remove("HF_TOKEN")
            .output()?;
        assert_refused(&output, cause);
    }
    Ok(())
}
