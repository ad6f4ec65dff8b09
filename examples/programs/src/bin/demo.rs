//! Decodes with a small transformer, in each way that the example offers, and checks each token.

use std::env;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use kernelbind::{Buffer, CaptureOptions, Device, StreamOptions, bf16};
use kernelbind_examples::serving::{Capacity, Request, Server};
use kernelbind_examples::{Captured, Config, Decoder, State, Weights, reference};
use kernelbind_sim_control::Simulator;

const SEED: u64 = 1;
const PROMPT: [u32; 3] = [3, 14, 15];

/// Prints the graph of a model with one layer, for Graphviz.
fn draw() -> Result<()> {
    let stream = Device::new(0)?.new_stream()?;
    let host = Weights::seeded(
        Config {
            layers: 1,
            ..Config::TINY
        },
        SEED,
    );
    let weights = Arc::new(host.try_map(|tensor| stream.upload(tensor))?);
    let state = State::new(&stream, weights)?;
    let captured = Captured::new(&stream, state, CaptureOptions::new())?;
    print!("{}", captured.graph.to_dot());
    Ok(())
}

/// Serves three prompts at once. Each is a start of `expected`, which must therefore follow it.
async fn serve(weights: Arc<Weights<Buffer<bf16>>>, expected: &[u32]) -> Result<()> {
    const LIMIT: usize = 4;
    let capacity = Capacity {
        sequences: 3,
        pages: 8,
        page_rows: 4,
    };
    let (server, client) = Server::new(weights, capacity)?;
    let server = tokio::spawn(server.run());
    let mut replies = Vec::new();
    for len in PROMPT.len()..PROMPT.len() + 3 {
        let request = Request {
            prompt: expected[..len].to_vec(),
            limit: LIMIT,
            ends: Vec::new(),
        };
        replies.push((client.submit(request)?, &expected[len..len + LIMIT]));
    }
    drop(client);
    let summary = server.await??;
    for (mut reply, expected) in replies {
        let mut tokens = Vec::new();
        reply.recv_many(&mut tokens, usize::MAX).await;
        ensure!(
            tokens == expected,
            "a reply is {tokens:?}, but the CPU has {expected:?}"
        );
    }
    println!(
        "serve:  the same tokens, for {} requests at once in {} steps",
        summary.largest_batch, summary.steps
    );
    Ok(())
}

fn run() -> Result<()> {
    let config = match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => Config::TINY,
        [word] if word == "dot" => return draw(),
        other => bail!("expected `dot` or no argument, but found {other:?}"),
    };
    let device = Device::new(0)?;
    let stream = device.new_stream()?;
    let is_simulated = Simulator::find().is_some();
    println!("device: {}", device.name());
    println!(
        "model:  {} layers of width {}, with untrained weights",
        config.layers, config.width
    );

    let host = Weights::seeded(config, SEED);
    let expected = reference(&host, &PROMPT)?;
    println!("CPU:    {:?}", expected.tokens);

    let weights = Arc::new(host.try_map(|tensor| stream.upload(tensor))?);
    let mut eager = State::new(&stream, Arc::clone(&weights))?;
    let batched_stream = device.new_stream_with(StreamOptions::new().batched(true))?;
    let mut batched = State::new(&stream, Arc::clone(&weights))?;
    let mut captured = Captured::new(
        &stream,
        State::new(&stream, Arc::clone(&weights))?,
        CaptureOptions::new(),
    )?;
    let (nodes, edges) = (captured.graph.node_count(), captured.graph.edge_count());

    let decoders: [(_, _, &mut dyn Decoder, _); 3] = [
        (
            "eager",
            &stream,
            &mut eager,
            format!("{nodes} launches each"),
        ),
        (
            "batch",
            &batched_stream,
            &mut batched,
            "the same code, on a batched stream".into(),
        ),
        (
            "graph",
            &stream,
            &mut captured,
            format!("one launch each, of {nodes} nodes and {edges} edges"),
        ),
    ];
    // The median leaves out the first run, which loads the kernels.
    let runs = if is_simulated { 1 } else { 21 };
    for (name, stream, decoder, how) in decoders {
        let mut times = Vec::new();
        for _ in 0..runs {
            let start = Instant::now();
            let tokens = decoder.generate(stream, &PROMPT)?;
            times.push(start.elapsed());
            expected.check(&tokens).context(name)?;
        }
        times.sort();
        let rate = config.context as f64 / times[runs / 2].as_secs_f64();
        println!("{name}:  the same tokens, at {rate:.0} a second ({how})");
    }
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    runtime.block_on(serve(weights, &expected.tokens))?;
    if is_simulated {
        println!("These rates come from the simulated driver, and mean nothing.");
    }
    Ok(())
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
