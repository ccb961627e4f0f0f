mod players;
mod tables;

use archipel_core::episode::Episode;
use archipel_core::genome::Genome;
use archipel_core::input::{Bundle, Files, Invalid, Source};
use archipel_core::problem::{Problem, ProblemKind};
use serde_json::Value;

use super::Kind;
use crate::testing::{build, play};

fn kind() -> Kind {
    Kind::new(&archipel_search::registry())
}

fn problem(settings: &str) -> Problem {
    build(&kind(), settings).unwrap()
}

fn read(problem: &Problem, genome: &Value) -> Result<Genome, Invalid> {
    Source::new("genome.json", &genome.to_string())
        .read_json(|root| problem.notation.read_genome(&root))
}

fn score(problem: &Problem, genes: &[f64], index: u32) -> f64 {
    play(problem, genes, index).score
}

/// One side's moves in the first match.
fn moves(problem: &Problem, genes: &[f64], side: &str) -> String {
    problem.replays.as_ref().unwrap().details(genes, Episode::validation(1, 0))["matches"][0][side]
        .as_str()
        .unwrap()
        .into()
}

fn against_recording(text: &str) -> Result<Problem, Invalid> {
    let mut bundle = Bundle::default();
    bundle.contents.insert("game.txt".into(), text.as_bytes().to_vec().into());
    Source::new("spec", "rounds = 7\nopponents = ['recorded:game.txt']")
        .read_toml(|root| kind().build(&mut root.table()?, &Files::bundled(bundle)))
}
