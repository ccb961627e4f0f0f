//! The problems and algorithms that one binary knows.

use std::sync::Arc;

use crate::algorithm::{AlgorithmKind, StartOptimizer};
use crate::plan::{Features, Plan};
use crate::problem::ProblemKind;

#[derive(Clone)]
pub struct Registry {
    pub problems: Vec<Arc<dyn ProblemKind>>,
    pub algorithms: Vec<AlgorithmKind>,
    pub plan: fn(Features) -> Plan,
    pub start_optimizer: StartOptimizer,
}

impl Registry {
    /// Adds a kind of problem, in place of any with its name.
    pub fn with(mut self, kind: impl ProblemKind + 'static) -> Self {
        self.problems.retain(|known| known.name() != kind.name());
        self.problems.push(Arc::new(kind));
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
}
