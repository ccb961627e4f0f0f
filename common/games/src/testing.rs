//! What the games' tests share.

use archipel_core::episode::{Cancel, Episode, Outcome};
use archipel_core::genome::Genome;
use archipel_core::input::{Invalid, Source};
use archipel_core::problem::{self, Problem, ProblemKind};
use archipel_core::view::{Frame, Tile};

/// `settings` is TOML.
pub fn build(kind: &dyn ProblemKind, settings: &str) -> Result<Problem, Invalid> {
    Source::new("settings", settings).read_toml(|root| problem::build(kind, root))
}

/// Plays a validation episode of the seed 1.
pub fn play(problem: &Problem, genes: &[f64], index: u32) -> Outcome {
    let episode = Episode::validation(1, index);
    problem.simulator().unwrap().play(genes, episode, &Cancel::default()).unwrap()
}

/// A frame's rows, from the top.
pub fn text(frame: &Frame) -> Vec<String> {
    let row = |tiles: &[Tile]| -> String { tiles.iter().flat_map(|tile| tile.text).collect() };
    frame.tiles.chunks(frame.width).map(row).collect()
}

pub trait ByName {
    fn preset(&self, name: &str) -> Result<Genome, Invalid>;
}

impl ByName for Problem {
    fn preset(&self, name: &str) -> Result<Genome, Invalid> {
        self.presets.as_ref().expect("it has presets").preset(name)
    }
}
