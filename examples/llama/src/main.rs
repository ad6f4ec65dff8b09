//! Continues prompts greedily with a Llama-format model.

mod checkpoint;
mod config;
#[cfg(feature = "hub")]
mod hub;
mod serve;
mod source;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Error, Result, ensure};
use clap::Parser;
use kernelbind::{Buffer, CaptureOptions, Device, Stream, bf16};
use kernelbind_examples::serving::Request;
use kernelbind_examples::{Captured, Decoder, State, Weights};
use tokenizers::Tokenizer;

/// Continues prompts with a Llama-format model, always taking the likeliest token.
#[derive(Parser)]
struct Arguments {
    /// The texts to continue, all at once. No chat template is applied.
    #[arg(required = true)]
    prompts: Vec<String>,
    /// A folder, or a model's name on Hugging Face.
    #[arg(long, default_value = "HuggingFaceTB/SmolLM2-135M-Instruct")]
    model: PathBuf,
    /// The most tokens to add.
    #[arg(long, default_value_t = 128, value_parser = clap::value_parser!(u32).range(1..))]
    tokens: u32,
    /// Writes the logits that chose the last token to this file, as a JSON array.
    #[arg(long, value_name = "FILE")]
    logits: Option<PathBuf>,
}

fn run(arguments: &Arguments) -> Result<()> {
    ensure!(
        arguments.prompts.len() == 1 || arguments.logits.is_none(),
        "--logits takes one prompt only"
    );
    let source = source::open(&arguments.model)?;
    // Before any download, which would be wasted without a device.
    let stream = Device::new(0)?.new_stream()?;

    let path = source.get("config.json")?;
    let read = || config::parse(&fs::read(&path)?);
    let (mut config, ends) = read().with_context(|| format!("cannot use {}", path.display()))?;
    let path = source.get("tokenizer.json")?;
    let mut tokenizer = Tokenizer::from_file(&path)
        .map_err(Error::from_boxed)
        .with_context(|| format!("cannot read {}", path.display()))?;
    // A tokenizer that was saved after training may still pad and truncate.
    tokenizer.with_padding(None);
    tokenizer.with_truncation(None).map_err(Error::from_boxed)?;

    let mut requests = Vec::new();
    for text in &arguments.prompts {
        let encoded = tokenizer.encode(&**text, true).map_err(Error::from_boxed)?;
        ensure!(!encoded.is_empty(), "the prompt has no tokens");
        config.check_prompt(encoded.get_ids())?;
        requests.push(Request {
            prompt: encoded.get_ids().to_vec(),
            limit: arguments.tokens as usize,
            ends: ends.clone(),
        });
    }
    // The caches get only the rows that this run can use.
    let rows = requests.iter().map(|one| one.prompt.len() + one.limit - 1);
    config.context = config.context.min(rows.fold(0, usize::max));

    let weights = Arc::new(checkpoint::load(&*source, config, &stream)?);
    if let [request] = &requests[..] {
        return continue_one(
            &stream,
            weights,
            &tokenizer,
            request,
            arguments.logits.as_deref(),
        );
    }
    serve::serve(weights, requests, |tokens| {
        let text = tokenizer.decode(tokens, true).map_err(Error::from_boxed)?;
        Ok(writeln!(io::stdout(), "{text}")?)
    })
}

/// Prints each token as it comes, and writes the last logits to `logits_file`.
fn continue_one(
    stream: &Stream,
    weights: Arc<Weights<Buffer<bf16>>>,
    tokenizer: &Tokenizer,
    Request { prompt, ends, .. }: &Request,
    logits_file: Option<&Path>,
) -> Result<()> {
    let config = weights.config;
    let state = State::new(stream, weights)?;
    let mut decoder = Captured::new(stream, state, CaptureOptions::new())?;
    decoder.start(stream, prompt)?;

    let mut text = tokenizer.decode_stream(true);
    let mut out = io::stdout().lock();
    let mut print = |token| -> Result<()> {
        // A token may end in the middle of a character, and then gives no text yet.
        if let Some(piece) = text.step(token).map_err(Error::from_boxed)? {
            out.write_all(piece.as_bytes())?;
            out.flush()?;
        }
        Ok(())
    };
    prompt.iter().try_for_each(|&token| print(token))?;

    let start = Instant::now();
    let mut passes = 0;
    while passes < config.context {
        decoder.step(stream, passes as u32)?;
        passes += 1;
        if passes >= prompt.len() {
            let token = stream.download(&decoder.state().tokens.slice(passes..=passes))?[0];
            if ends.contains(&token) {
                break;
            }
            print(token)?;
        }
    }
    let rate = passes as f64 / start.elapsed().as_secs_f64();
    writeln!(out)?;
    eprintln!(
        "{passes} tokens, at {rate:.1} a second on {}",
        stream.device().name()
    );

    if let Some(path) = logits_file {
        let logits = serde_json::to_vec(&stream.download(&decoder.state().logits)?)?;
        fs::write(path, logits).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
