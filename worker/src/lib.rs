//! A stateless worker: compute threads, and the one stream that feeds them.

mod batch;
pub mod dial;
pub mod evaluator;
mod player;
mod pool;
mod remote;

pub use player::{Abilities, Player};
pub use pool::{Outlet, Pool};
pub use remote::{Refused, work_for};
