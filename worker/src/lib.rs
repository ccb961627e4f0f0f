//! A stateless worker: compute threads, and the one stream that feeds them.

mod batch;
pub mod dial;
pub mod evaluator;
mod pool;
mod remote;
mod runner;

pub use pool::{MessageSink, Pool};
pub use remote::{WorkerError, work_for};
pub use runner::{Capabilities, Runner};
