//! Continues several prompts at once.

use std::sync::Arc;

use anyhow::Result;
use kernelbind::{Buffer, bf16};
use kernelbind_examples::Weights;
use kernelbind_examples::serving::{Capacity, Request, Server};

const MOST_SEQUENCES: usize = 16;
const PAGE_ROWS: usize = 16;

/// Calls `print` with each prompt's tokens and its reply's, in the order of the requests.
pub fn serve(
    weights: Arc<Weights<Buffer<bf16>>>,
    requests: Vec<Request>,
    mut print: impl FnMut(&[u32]) -> Result<()>,
) -> Result<()> {
    let sequences = requests.len().min(MOST_SEQUENCES);
    let capacity = Capacity {
        sequences,
        pages: sequences * weights.config.context.div_ceil(PAGE_ROWS),
        page_rows: PAGE_ROWS,
    };
    let (server, client) = Server::new(weights, capacity)?;
    let mut replies = Vec::new();
    for request in requests {
        replies.push((request.prompt.clone(), client.submit(request)?));
    }
    drop(client);

    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    runtime.block_on(async {
        let server = tokio::spawn(server.run());
        for (mut tokens, mut reply) in replies {
            while let Some(token) = reply.recv().await {
                tokens.push(token);
            }
            print(&tokens)?;
        }
        let summary = server.await??;
        eprintln!(
            "{} steps, with up to {} prompts in each",
            summary.steps, summary.largest_batch
        );
        Ok(())
    })
}
