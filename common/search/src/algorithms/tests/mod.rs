//! Every algorithm against its contract, and against problems whose optimum is known.

mod contract;
mod quality;

use archipel_core::algorithm::{Algorithm, AlgorithmKind, Setup};
use archipel_core::domain::Domain;
use archipel_core::episode::Outcome;
use archipel_core::fitness::{Fitness, Scored};
use archipel_core::genome::Genome;
use archipel_core::input::{Invalid, Source};
use archipel_core::random::{Stream, derive};
use archipel_core::space::Space;

/// A formula to minimise, with normal noise of deviation `noise`.
struct Toy {
    domain: Domain,
    formula: fn(&[f64]) -> Outcome,
    noise: f64,
}

impl Toy {
    fn new(space: Space, formula: fn(&[f64]) -> Outcome) -> Self {
        Self { domain: Domain::new(space, false), formula, noise: 0.0 }
    }

    fn with_noise(self, noise: f64) -> Self {
        Self { domain: Domain { noisy: noise > 0.0, ..self.domain }, noise, ..self }
    }

    fn suits(&self, kind: &AlgorithmKind) -> bool {
        !self.domain.noisy || !["surrogate", "guided"].contains(&kind.name)
    }

    fn score(&self, genome: Genome, seed: u64) -> Scored {
        let mut outcome = (self.formula)(&genome);
        if self.domain.noisy {
            let seed = genome.iter().fold(seed, |seed, gene| derive(&[seed, gene.to_bits()]));
            outcome.score += self.noise * Stream::new(seed).normal();
        }
        let fitness = match outcome.flaw() {
            Some(_) => Fitness::FAILED,
            None => Fitness { violation: outcome.violation, cost: outcome.score },
        };
        Scored { genome, fitness, values: outcome.values }
    }

    fn generation(&self, algorithm: &mut dyn Algorithm, seed: u64) -> Vec<Scored> {
        let generation: Vec<_> = algorithm
            .ask(&self.domain)
            .into_iter()
            .map(|genome| self.score(genome, seed))
            .collect();
        algorithm.tell(&self.domain, 0, &generation);
        generation
    }

    /// The recommendation's outcome, free of noise, after some evaluations.
    fn search(&self, algorithm: &mut dyn Algorithm, evaluations: usize) -> Outcome {
        let mut spent = 0;
        while spent < evaluations {
            spent += self.generation(algorithm, spent as u64).len();
        }
        (self.formula)(&algorithm.recommend(&self.domain))
    }

    fn setup(&self, population: usize, seed: u64) -> Setup<'_> {
        Setup {
            domain: &self.domain,
            population,
            window: 1,
            stream: Stream::new(seed),
            starts: &[],
        }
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
