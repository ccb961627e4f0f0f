//! The contract between a simulator and everything else.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::episode::{Cancel, Episode, Failure, Outcome};
use crate::fitness::Goal;
use crate::genome::Genome;
use crate::input::{Files, Invalid, Node, Source, Table};
use crate::program::Program;
use crate::random::Stream;
use crate::space::Space;
use crate::view::{Game, Listing, Replay};

/// A family of problems: what `[problem] kind` names.
pub trait ProblemKind: Send + Sync {
    fn name(&self) -> &str;

    /// One line for `archipel problems`.
    fn summary(&self) -> &str;

    /// Raise it whenever a release changes an outcome or an operator: stored runs pin it.
    fn version(&self) -> u32;

    /// Reads the settings. It asks for every key on every path, since the questions are also the
    /// documentation, the defaults and the list of keys that are not typos.
    fn build(&self, settings: &mut Table, files: &Files) -> Result<Box<dyn Problem>, Invalid>;

    /// TOML for the settings that have no default, so that `init` prints a spec that runs.
    fn starter(&self) -> &str {
        ""
    }

    /// TOML settings of a few problems whose episodes take under a millisecond. A worker gets work
    /// only if its outcomes on them equal the run's.
    fn probes(&self) -> &[&str] {
        &[""]
    }

    /// TOML for the settings whose defaults differ in `archipel play`.
    fn game_settings(&self) -> &str {
        ""
    }

    /// Fits the kind's model to a user's recordings, for `archipel fit`, and returns TOML.
    fn fit(&self, _recordings: &Source, _settings: &mut Table) -> Result<String, Invalid> {
        Err(Invalid::new(
            format!("`{}` has no model to fit", self.name()),
            "see `archipel problems`",
        ))
    }
}

/// Whether a score was reached in real episodes or inferred from bounded work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    #[default]
    Played,
    Estimated,
}

/// A genome with a name, which `--genome` accepts.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Preset {
    pub name: &'static str,
    pub summary: &'static str,
    /// Whether a run plays it beside its winner.
    pub baseline: bool,
}

/// A simulator with its settings.
///
/// Searches propose only genomes of [`space`](Self::space). Presets and users' genomes may lie
/// outside it, such as a strategy that no genes describe, as long as the problem can play them.
pub trait Problem: Send + Sync {
    fn space(&self) -> &Space;

    fn goal(&self) -> Goal;

    /// Whether the outcome depends on the episode.
    fn noisy(&self) -> bool;

    /// TOML for the `[[islands]]`, `[migration]`, `[evaluation]` and `[stop]` that search it well.
    /// A user's island takes the keys that it leaves out from the first one here with its algorithm.
    fn search_defaults(&self) -> String;

    /// Plays one episode, as a pure function of the genes and the episode.
    fn play(&self, genes: &[f64], episode: Episode, cancel: &Cancel) -> Result<Outcome, Failure>;

    /// The genome as users see it.
    fn write_genome(&self, genes: &[f64]) -> Value;

    /// The inverse of [`write_genome`](Self::write_genome).
    fn read_genome(&self, genome: &Node) -> Result<Genome, Invalid>;

    /// The user's program that plays the episodes in place of [`play`](Self::play).
    fn program(&self) -> Option<&Program> {
        None
    }

    /// What the score counts, such as "lines".
    fn unit(&self) -> &str {
        ""
    }

    fn method(&self) -> Method {
        Method::Played
    }

    /// How many validation episodes there are, where they come from a list and then repeat.
    fn validation_cases(&self) -> Option<u32> {
        None
    }

    /// Whether validation plays episodes that no search meets.
    fn holds_out(&self) -> bool {
        self.noisy()
    }

    fn presets(&self) -> Vec<Preset> {
        Vec::new()
    }

    /// The genome of one of the [`presets`](Self::presets).
    fn preset(&self, name: &str) -> Result<Genome, Invalid> {
        Err(Invalid::new(format!("there is no preset `{name}`"), "see `archipel problems`"))
    }

    /// The genome of the space from which to search around a user's `[[start]]` genome.
    fn start_from(&self, genome: &Genome) -> Result<Genome, Invalid> {
        if self.space().contains(genome) {
            return Ok(genome.clone());
        }
        Err(Invalid::new(
            "this genome lies outside the space that is searched",
            "start from a genome within the problem's bounds",
        ))
    }

    /// The genome's parts by name, for results, exports and charts. Every genome of the space
    /// gives the same names. Empty where the parts have none.
    fn parameters(&self, _genes: &[f64]) -> Vec<(String, Value)> {
        Vec::new()
    }

    /// The genome for a person to follow, where that takes more than its parameters.
    fn listing(&self, _genes: &[f64]) -> Option<Listing> {
        None
    }

    /// The problem's own account of one episode, for `eval`.
    fn details(&self, _genes: &[f64], _episode: Episode) -> Value {
        Value::Null
    }

    /// One episode as pictures.
    fn replay(&self, _genes: &[f64], _episode: Episode) -> Option<Replay> {
        None
    }

    /// A game for a person, against `opponent` if there is one.
    fn game(&self, _opponent: Option<Genome>, _seed: u64) -> Option<Box<dyn Game + '_>> {
        None
    }

    /// A random genome of the space.
    fn sample(&self, stream: &mut Stream) -> Vec<f64> {
        self.space().sample(stream)
    }

    /// As [`Space::mutate`]. The result lies in the space.
    fn mutate(&self, genes: &mut Vec<f64>, strength: f64, stream: &mut Stream) {
        self.space().mutate(genes, strength, stream);
    }

    /// As [`Space::cross`]. The result lies in the space.
    fn cross(&self, mother: &[f64], father: &[f64], child: &mut Vec<f64>, stream: &mut Stream) {
        self.space().cross(mother, father, child, stream);
    }
}
