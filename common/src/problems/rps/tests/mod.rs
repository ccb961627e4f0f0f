mod players;
mod tables;

use serde_json::Value;

use super::Kind;
use crate::episode::{Cancel, Episode};
use crate::genome::Genome;
use crate::input::{Bundle, Files, Invalid, Source};
use crate::problem::{Problem, ProblemKind};
use crate::registry::build;

fn problem(settings: &str) -> Box<dyn Problem> {
    build(&Kind, settings).unwrap()
}

fn read(problem: &dyn Problem, genome: &Value) -> Result<Genome, Invalid> {
    Source::new("genome.json", &genome.to_string()).read_json(|root| problem.read_genome(&root))
}

fn score(problem: &dyn Problem, genes: &[f64], index: u32) -> f64 {
    problem.play(genes, Episode::validation(1, index), &Cancel::default()).unwrap().score
}

/// One side's moves in the first match.
fn moves(problem: &dyn Problem, genes: &[f64], side: &str) -> String {
    problem.details(genes, Episode::validation(1, 0))["matches"][0][side].as_str().unwrap().into()
}

fn against_recording(text: &str) -> Result<Box<dyn Problem>, Invalid> {
    let mut bundle = Bundle::default();
    bundle.contents.insert("game.txt".into(), text.as_bytes().to_vec().into());
    Source::new("spec", "rounds = 7\nopponents = ['recorded:game.txt']")
        .read_toml(|root| Kind.build(&mut root.table()?, &Files::bundled(bundle)))
}
