//! The algorithms, and a run's search around them: islands, migration, racing and validation.
//!
//! A [`Search`] does no I/O and reads no clock. It opens rounds of episodes and hands out jobs, takes
//! both back in any order, and its result does not depend on that order. The plainest driver:
//!
//! ```
//! use archipel_core::episode::Outcome;
//! use archipel_core::input::Files;
//! use archipel_core::spec::Spec;
//! use archipel_search::{Search, registry};
//!
//! let parameters = serde_json::json!({ "x": { "min": -5, "max": 5 } });
//! let problem = serde_json::json!({ "kind": "command", "command": ["-"], "parameters": parameters });
//! let document = serde_json::json!({ "problem": problem });
//! let spec = Spec::of_document(document, &[], Files::none(), &registry())?;
//!
//! let mut search = Search::new(spec.into(), 0);
//! while search.measurement().is_none() {
//!     while search.run_job(0.0) {}
//!     while let Some(pending) = search.poll_round() {
//!         let play = |slot| {
//!             let (genes, _episode) = pending.round.slot(slot);
//!             (slot, Ok(Outcome::new((genes[0] - 2.0).abs())))
//!         };
//!         search.handle_played(pending.round.owner, (0..pending.round.slots()).map(play));
//!     }
//! }
//! let winner = &search.measurement().unwrap().winner;
//! assert!((winner.scored.genome[0] - 2.0).abs() < 1e-6);
//! # Ok::<(), archipel_core::input::Invalid>(())
//! ```

mod algorithms;
pub mod compare;
mod diversity;
mod finals;
pub mod front;
mod frontier;
pub mod history;
mod inheritance;
mod island;
mod job;
mod mailbox;
mod memory;
mod opponents;
mod preprocess;
mod race;
mod record;
mod replay;
mod round;
mod search;
mod state;
mod stopping;
pub mod stored;
#[cfg(test)]
mod tests;
mod trend;
mod verify;

pub use algorithms::registry;
pub use finals::{Baseline, Gain, MeasuredFront, Measurement, Validation, most_final_episodes};
pub use frontier::{Counts, Frontier, Leader};
pub use inheritance::Inheritance;
pub use job::{FinishedJob, Job};
pub use memory::most_memory;
pub use record::{FailureNote, Recorded};
pub use round::{PendingRound, Played, Round, RoundOwner};
pub use search::{RestoreError, Search};
pub use state::{IslandState, SearchChanges, SearchState};
pub use stopping::{Rule, ever_met as rules_ever_met, met as rules_met, progress};
pub use verify::{Mismatch, Verifier};

/// The behaviour of all that lies between the algorithms and the simulator: seeds, racing,
/// migration, stop rules, the finals and the digest. Raise it whenever a release changes what one
/// of those does with the same spec: stored runs pin it.
pub const VERSION: u32 = 2;
