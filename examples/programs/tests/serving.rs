//! Requests that share a batch get the tokens that each gets alone.

use std::sync::Arc;

use anyhow::Result;
use kernelbind::{Buffer, Until, bf16};
use kernelbind_examples::serving::{Capacity, Request, STEPS_AHEAD, Server};
use kernelbind_examples::{Config, Decoder, State, Weights};
use kernelbind_sim_control::Simulator;
use kernelbind_tests::{amount, stream};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::yield_now;

const CONFIG: Config = Config {
    layers: 2,
    // Not the width of the query heads.
    width: 40,
    // Not a multiple of a load's width.
    vocabulary: 61,
    context: 10,
    ..Config::TINY
};

/// Too small for all requests at once, so that pages change hands.
const CAPACITY: Capacity = Capacity {
    sequences: 3,
    pages: 9,
    page_rows: 3,
};

type Model = Arc<Weights<Buffer<bf16>>>;

fn model() -> Result<Model> {
    let (stream, host) = (stream(), Weights::seeded(CONFIG, 3));
    Ok(Arc::new(host.try_map(|tensor| stream.upload(tensor))?))
}

fn runtime() -> Result<Runtime> {
    Ok(Builder::new_current_thread().build()?)
}

/// All tokens that follow `prompt` in the plain decoder, which has no pages and no batch.
fn continuation(model: &Model, prompt: &[u32]) -> Result<Vec<u32>> {
    let stream = stream();
    let mut tokens = State::new(&stream, Arc::clone(model))?.generate(&stream, prompt)?;
    Ok(tokens.split_off(prompt.len()))
}

fn request(prompt: &[u32], limit: usize) -> Request {
    Request {
        prompt: prompt.to_vec(),
        limit,
        ends: Vec::new(),
    }
}

/// Reads up to `count` tokens, and cancels the rest.
async fn read(mut reply: UnboundedReceiver<u32>, count: usize) -> Vec<u32> {
    let mut tokens = Vec::new();
    while tokens.len() < count
        && let Some(token) = reply.recv().await
    {
        tokens.push(token);
    }
    tokens
}

/// Eight requests that come at random times, end in each way, and are sometimes cancelled.
async fn serve_at_random(model: &Model, known: &[(&[u32], Vec<u32>)], seed: u64) -> Result<()> {
    let mut random = SmallRng::seed_from_u64(seed);
    let (server, client) = Server::new(Arc::clone(model), CAPACITY)?;
    let (pool, stream) = (server.pool().clone(), server.stream().clone());
    let server = tokio::spawn(server.run());
    let mut replies = Vec::new();
    for number in 0..8 {
        let (prompt, alone) = &known[random.random_range(0..known.len())];
        let mut request = request(prompt, random.random_range(1..=CONFIG.context));
        if random.random_bool(0.5) {
            request
                .ends
                .push(alone[random.random_range(0..alone.len())]);
        }
        let wanted = match number % 3 {
            2 => random.random_range(0..4),
            _ => usize::MAX,
        };
        let expected: Vec<u32> = (alone.iter().copied())
            .take_while(|token| !request.ends.contains(token))
            .take(request.limit.min(wanted))
            .collect();
        let reply = tokio::spawn(read(client.submit(request)?, wanted));
        replies.push((reply, expected));
        for _ in 0..random.random_range(0..3) {
            yield_now().await;
        }
    }
    drop(client);
    let summary = server.await??;
    for (number, (reply, expected)) in replies.into_iter().enumerate() {
        assert_eq!(reply.await?, expected, "seed {seed}, request {number}");
    }
    assert!(summary.largest_batch > 1, "seed {seed}");
    assert!(stream.batch_counters().replayed > 0, "seed {seed}");
    assert_eq!(pool.free_page_count(), CAPACITY.pages, "seed {seed}");
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn each_request_gets_the_tokens_that_it_gets_alone() -> Result<()> {
    let (model, runtime) = (model()?, runtime()?);
    let mut known = Vec::new();
    for prompt in [&[7][..], &[60, 0], &[3, 14, 15], &[9, 2, 6, 5, 35]] {
        known.push((prompt, continuation(&model, prompt)?));
    }
    let simulator = Simulator::find();
    for seed in 0..amount(
        "KERNELBIND_SEEDS",
        if simulator.is_some() { 4 } else { 200 },
    ) {
        if let Some(simulator) = &simulator {
            simulator.reseed(seed);
        }
        runtime.block_on(serve_at_random(&model, &known, seed))?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_cancelled_request_gives_its_pages_to_one_that_waits() -> Result<()> {
    let model = model()?;
    let expected = continuation(&model, &[5, 6])?;
    let one_page = Capacity {
        pages: 1,
        page_rows: CONFIG.context,
        ..CAPACITY
    };
    let (server, client) = Server::new(model, one_page)?;
    let first = client.submit(request(&[7], usize::MAX))?;
    let second = client.submit(request(&[5, 6], 3))?;
    drop(client);
    runtime()?.block_on(async {
        let server = tokio::spawn(server.run());
        let first = tokio::spawn(read(first, 1));
        assert_eq!(read(second, usize::MAX).await, expected[..3]);
        assert_eq!(first.await?.len(), 1);
        // The first would have taken a step for each position, and the second takes four.
        let summary = server.await??;
        assert!(summary.steps < CONFIG.context + 4, "{summary:?}");
        assert_eq!(summary.largest_batch, 1);
        Ok(())
    })
}

#[test]
#[ignore = "needs a CUDA driver"]
fn steps_are_queued_and_other_tasks_run_while_the_gpu_is_held_up() {
    // Nothing else may load a kernel or free memory while the stream is held.
    kernelbind_tests::alone(|| {
        serve_behind_a_gate().unwrap();
        Ok(())
    });
}

fn serve_behind_a_gate() -> Result<()> {
    let model = model()?;
    let expected = continuation(&model, &[7])?;
    let (server, client) = Server::new(model, CAPACITY)?;
    let stream = server.stream().clone();
    let gate = stream.device().new_signal(0)?;
    runtime()?.block_on(async {
        let server = tokio::spawn(server.run());
        // The first steps load kernels and pin memory, which may wait for the GPU.
        let reply = client.submit(request(&[7], usize::MAX))?;
        assert_eq!(read(reply, usize::MAX).await, expected);

        stream.wait_value(&gate, Until::Equals(1))?;
        let before = stream.batch_counters().batches;
        let reply = client.submit(request(&[7], usize::MAX))?;
        for _ in 0..10 * STEPS_AHEAD {
            yield_now().await;
        }
        let (queued, is_silent) = (stream.batch_counters().batches - before, reply.is_empty());
        gate.set(1);
        assert_eq!((queued, is_silent), (STEPS_AHEAD as u64, true));
        assert_eq!(read(reply, usize::MAX).await, expected);
        drop(client);
        server.await?.map(drop)
    })
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_request_that_cannot_be_served_is_refused() -> Result<()> {
    let small = Capacity {
        pages: 2,
        ..CAPACITY
    };
    let (server, client) = Server::new(model()?, small)?;
    let refusal = |prompt, limit| {
        client
            .submit(request(prompt, limit))
            .unwrap_err()
            .to_string()
    };
    assert!(refusal(&[], 1).contains("has 0 tokens"));
    assert!(refusal(&[61], 1).contains("has token 61"));
    assert!(refusal(&[1], 0).contains("allows no token"));
    assert!(refusal(&[1, 2], 6).contains("may need 7 positions, but the whole cache has 6"));
    drop(server);
    assert!(refusal(&[1, 2], 5).contains("the server has stopped"));
    Ok(())
}
