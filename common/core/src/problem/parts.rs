//! The parts of a problem, each for those who need it.

use serde::Serialize;
use serde_json::Value;

use crate::episode::{Cancel, Episode, Failure, Outcome};
use crate::genome::Genome;
use crate::input::{Invalid, Node};
use crate::view::{Game, Listing, Replay};

/// What workers need.
pub trait Simulator: Send + Sync {
    /// Plays one episode, as a pure function of the genes and the episode.
    ///
    /// Searches propose only genomes of the space. Presets and users' genomes may lie outside it,
    /// such as a strategy that no genes describe.
    fn play(&self, genes: &[f64], episode: Episode, cancel: &Cancel) -> Result<Outcome, Failure>;
}

/// How a genome is written for people.
pub trait Notation: Send + Sync {
    fn write_genome(&self, genes: &[f64]) -> Value;

    /// The inverse of [`write_genome`](Self::write_genome).
    fn read_genome(&self, genome: &Node) -> Result<Genome, Invalid>;

    /// The genome's parts by name, for results, exports and charts. Every genome of the space
    /// gives the same names. Empty where the parts have none.
    fn parameters(&self, genes: &[f64]) -> Vec<(String, Value)>;

    /// A user's `[[start]]` genome in the genes of the space, where those differ.
    fn start_from(&self, genome: &Genome) -> Result<Genome, Invalid> {
        Ok(genome.clone())
    }

    /// The genome for a person to follow, where that takes more than its parameters.
    fn listing(&self, _genes: &[f64]) -> Option<Listing> {
        None
    }
}

/// A genome with a name, which `--genome` accepts.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Preset {
    pub name: &'static str,
    pub summary: &'static str,
    /// Whether a run plays it beside its winner.
    pub baseline: bool,
}

pub trait Presets: Send + Sync {
    fn presets(&self) -> Vec<Preset>;

    /// The genome of one of those.
    fn preset(&self, name: &str) -> Result<Genome, Invalid>;
}

/// Shows what happened in one episode. The genes are of the space, or from [`Notation`] or
/// [`Presets`]; any others may panic.
pub trait Replays: Send + Sync {
    /// In the problem's own terms, for `eval`.
    fn details(&self, genes: &[f64], episode: Episode) -> Value;

    /// As pictures.
    fn replay(&self, genes: &[f64], episode: Episode) -> Replay;
}

/// Lets a person play.
pub trait Games: Send + Sync {
    /// Against `opponent`, if there is one.
    fn game(&self, opponent: Option<Genome>, seed: u64) -> Box<dyn Game + '_>;
}
