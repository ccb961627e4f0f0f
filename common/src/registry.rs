//! The problems and algorithms that one binary knows.

use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

use crate::algorithm::AlgorithmKind;
use crate::episode::{Cancel, Episode};
use crate::input::{Files, Invalid, Source};
use crate::problem::{Problem, ProblemKind};
use crate::random::Stream;
use crate::{algorithms, problems};

#[derive(Clone)]
pub struct Registry {
    pub problems: Vec<Arc<dyn ProblemKind>>,
    pub algorithms: Vec<AlgorithmKind>,
}

impl Registry {
    pub fn builtin() -> Self {
        Self { problems: problems::builtin(), algorithms: algorithms::builtin() }
    }

    /// Adds a kind of problem, in place of any with its name.
    pub fn with(mut self, kind: Arc<dyn ProblemKind>) -> Self {
        self.problems.retain(|known| known.name() != kind.name());
        self.problems.push(kind);
        self
    }

    pub fn problem(&self, name: &str) -> Option<&Arc<dyn ProblemKind>> {
        self.problems.iter().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }

    pub fn algorithm(&self, name: &str) -> Option<&AlgorithmKind> {
        self.algorithms.iter().find(|kind| kind.name.eq_ignore_ascii_case(name))
    }

    pub fn problem_names(&self) -> Vec<&str> {
        self.problems.iter().map(|kind| kind.name()).collect()
    }

    pub fn algorithm_names(&self) -> Vec<&str> {
        self.algorithms.iter().map(|kind| kind.name).collect()
    }
}

/// Builds a problem from TOML settings that name no file.
pub fn build(kind: &dyn ProblemKind, settings: &str) -> Result<Box<dyn Problem>, Invalid> {
    Source::new("settings", settings).read_toml(|root| {
        let mut table = root.table()?;
        let problem = kind.build(&mut table, &Files::none())?;
        table.finish()?;
        Ok(problem)
    })
}

/// A hash of the outcomes of a kind's [probes](ProblemKind::probes), which tells two simulators
/// apart even if nobody raised the version.
pub fn fingerprint(kind: &dyn ProblemKind) -> u64 {
    let mut hash = Xxh3::new();
    for problem in kind.probes().iter().filter_map(|settings| build(kind, settings).ok()) {
        let mut stream = Stream::new(0);
        let mut genomes: Vec<_> = (0..3).map(|_| problem.sample(&mut stream).into()).collect();
        let baselines = problem.presets().into_iter().filter(|preset| preset.baseline);
        genomes.extend(baselines.filter_map(|preset| problem.preset(preset.name).ok()));
        for (index, genome) in (0..).zip(genomes) {
            let played = problem.play(&genome, Episode::validation(0, index), &Cancel::default());
            let outcome = played.unwrap_or_default();
            for word in [outcome.score.to_bits(), outcome.violation.to_bits(), outcome.steps] {
                hash.update(&word.to_le_bytes());
            }
        }
    }
    hash.digest()
}
