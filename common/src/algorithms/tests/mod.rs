//! Every algorithm against its contract, and against problems whose optimum is known.

mod contract;
mod quality;

use serde_json::Value;

use crate::algorithm::{Algorithm, AlgorithmKind, Setup};
use crate::episode::{Cancel, Episode, Failure, Outcome};
use crate::fitness::{Fitness, Goal, Scored};
use crate::genome::Genome;
use crate::input::{Invalid, Node, Source};
use crate::problem::Problem;
use crate::random::{Stream, derive};
use crate::space::Space;

/// A formula to minimise, with normal noise of deviation `noise`.
struct Toy {
    space: Space,
    formula: fn(&[f64]) -> Outcome,
    noise: f64,
}

impl Toy {
    fn new(space: Space, formula: fn(&[f64]) -> Outcome) -> Self {
        Self { space, formula, noise: 0.0 }
    }

    fn score(&self, genome: Genome, seed: u64) -> Scored {
        let outcome = self.play(&genome, Episode { index: 0, seed }, &Cancel::default()).unwrap();
        let fitness = match outcome.flaw() {
            Some(_) => Fitness::FAILED,
            None => Fitness { violation: outcome.violation, cost: outcome.score },
        };
        Scored { genome, fitness }
    }

    fn generation(&self, algorithm: &mut dyn Algorithm, seed: u64) -> Vec<Scored> {
        let generation: Vec<_> =
            algorithm.ask(self).into_iter().map(|genome| self.score(genome, seed)).collect();
        algorithm.tell(self, &generation);
        generation
    }

    /// The recommendation's outcome, free of noise, after some evaluations.
    fn search(&self, algorithm: &mut dyn Algorithm, evaluations: usize) -> Outcome {
        let mut spent = 0;
        while spent < evaluations {
            spent += self.generation(algorithm, spent as u64).len();
        }
        (self.formula)(&algorithm.recommend(self))
    }

    fn setup(&self, population: usize, seed: u64) -> Setup<'_> {
        Setup { problem: self, population, stream: Stream::new(seed), starts: &[] }
    }
}

impl Problem for Toy {
    fn space(&self) -> &Space {
        &self.space
    }

    fn goal(&self) -> Goal {
        Goal::Minimize
    }

    fn noisy(&self) -> bool {
        self.noise > 0.0
    }

    fn search_defaults(&self) -> String {
        String::new()
    }

    fn play(&self, genes: &[f64], episode: Episode, _: &Cancel) -> Result<Outcome, Failure> {
        let mut outcome = (self.formula)(genes);
        if self.noisy() {
            let seed =
                genes.iter().fold(episode.seed, |seed, gene| derive(&[seed, gene.to_bits()]));
            outcome.score += self.noise * Stream::new(seed).normal();
        }
        Ok(outcome)
    }

    fn write_genome(&self, genes: &[f64]) -> Value {
        genes.into()
    }

    fn read_genome(&self, genome: &Node) -> Result<Genome, Invalid> {
        genome.list()?.iter().map(|gene| gene.number(f64::MIN..=f64::MAX)).collect()
    }
}

fn create(kind: &AlgorithmKind, keys: &str, setup: Setup) -> Result<Box<dyn Algorithm>, Invalid> {
    Source::new("island.toml", keys).read_toml(|root| {
        let mut table = root.table()?;
        let algorithm = (kind.create)(&mut table, setup)?;
        table.finish()?;
        Ok(algorithm)
    })
}

fn kind(name: &str) -> AlgorithmKind {
    super::builtin().into_iter().find(|kind| kind.name == name).unwrap()
}

/// The squared distance from all ones.
fn bowl(genes: &[f64]) -> Outcome {
    Outcome::new(genes.iter().map(|gene| (gene - 1.0) * (gene - 1.0)).sum())
}
