//! What an operator may want to be told of.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use super::Coordinator;
use crate::dispatch::RunId;
use crate::status::Status;

impl Coordinator {
    /// Each run that ends in this process from now on, once that is stored, until it is closed.
    pub fn endings(&self) -> Receiver<Status> {
        let (sender, receiver) = mpsc::channel();
        self.0.checkpointer.lock().endings = Some(sender);
        receiver
    }

    /// As [`Engine::stalled`](crate::engine::Engine::stalled).
    pub fn stalled(&self, patience: Duration) -> Vec<RunId> {
        self.with_engine(|engine, now| engine.stalled(patience, now))
    }
}
