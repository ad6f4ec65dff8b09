//! Failures that a test has asked for.

use crate::error::Error;

/// A moment at which an injection can strike.
#[derive(Clone, Copy)]
pub enum Occasion {
    Call(&'static str),
    Kernel,
    Wait,
    GridWait,
}

/// The occasions that an injection counts.
pub enum Target {
    /// Calls of this name, or of any.
    Call(Option<String>),
    Kernel,
    Wait,
    GridWait,
}

pub struct Injection {
    pub target: Target,
    /// The number of the only thread that counts, if there is one.
    pub thread: Option<u64>,
    /// Occasions to go, the chosen one included. Zero once it has happened.
    pub countdown: u64,
    pub error: Error,
}

impl Injection {
    /// Counts `occasion` if it is of the right sort, and says whether it is the chosen one.
    pub fn strikes(&mut self, occasion: Occasion, thread: u64) -> bool {
        let counts = match (&self.target, occasion) {
            (Target::Call(Some(wanted)), Occasion::Call(name)) => wanted == name,
            (Target::Call(None), Occasion::Call(name)) => !name.starts_with("cuGetError"),
            (Target::Kernel, Occasion::Kernel)
            | (Target::Wait, Occasion::Wait)
            | (Target::GridWait, Occasion::GridWait) => true,
            _ => false,
        };
        if !counts || self.countdown == 0 || self.thread.is_some_and(|only| only != thread) {
            return false;
        }
        self.countdown -= 1;
        self.countdown == 0
    }
}
