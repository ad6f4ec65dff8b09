//! How requests reach the server.

use anyhow::{Result, anyhow, ensure};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use crate::Config;

/// A prompt to continue.
#[derive(Clone, Debug)]
pub struct Request {
    /// Its tokens.
    pub prompt: Vec<u32>,
    /// The most tokens to add. The model's context may allow fewer.
    pub limit: usize,
    /// The tokens that end the reply, and are not part of it.
    pub ends: Vec<u32>,
}

/// A request that has been checked.
#[derive(Debug)]
pub struct Job {
    pub request: Request,
    /// The most passes that it can take. Each needs a row of the cache.
    pub positions: usize,
    pub reply: UnboundedSender<u32>,
}

/// Sends requests to a [`Server`](super::Server), from any task or thread.
#[derive(Clone, Debug)]
pub struct Client {
    pub(super) jobs: UnboundedSender<Job>,
    pub(super) config: Config,
    /// The rows of all pages together.
    pub(super) cache_rows: usize,
}

impl Client {
    /// Returns the reply, token by token. Dropping it cancels the request.
    pub fn submit(&self, request: Request) -> Result<UnboundedReceiver<u32>> {
        self.config.check_prompt(&request.prompt)?;
        ensure!(request.limit > 0, "the request's limit allows no token");
        let positions = (request.prompt.len() - 1)
            .saturating_add(request.limit)
            .min(self.config.context);
        ensure!(
            positions <= self.cache_rows,
            "the request may need {positions} positions, but the whole cache has {}",
            self.cache_rows
        );
        let (reply, tokens) = mpsc::unbounded_channel();
        let job = Job {
            request,
            positions,
            reply,
        };
        let sent = self.jobs.send(job);
        sent.map_err(|_| anyhow!("the server has stopped"))?;
        Ok(tokens)
    }
}
