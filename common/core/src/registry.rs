//! The problems and algorithms that one binary knows.

use std::sync::Arc;

use crate::algorithm::AlgorithmKind;
use crate::command;
use crate::defaults::SearchDefaults;
use crate::domain::Domain;
use crate::encoding::Encoding;
use crate::genome::Genome;
use crate::problem::ProblemKind;
use crate::spec::Width;

/// Turns any problem's defaults into those for a spec with `search.parallel`, and with the
/// `evaluation.episodes` that it may have.
pub type Widen = fn(SearchDefaults, &Domain, Width, Option<u32>) -> SearchDefaults;

/// The defaults for a problem's own domain, its encoding and its first start.
pub type Defaults = fn(&Domain, &Encoding, Option<&Genome>) -> SearchDefaults;

#[derive(Clone)]
pub struct Registry {
    pub problems: Vec<Arc<dyn ProblemKind>>,
    pub algorithms: Vec<AlgorithmKind>,
    /// For a problem without defaults of its own.
    pub defaults: Defaults,
    pub widen: Widen,
}

impl Registry {
    /// Its only kind of problem is `command`.
    pub fn new(algorithms: Vec<AlgorithmKind>, defaults: Defaults, widen: Widen) -> Self {
        Self { problems: vec![Arc::new(command::Kind)], algorithms, defaults, widen }
    }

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

    pub fn algorithm_names(&self) -> Vec<&str> {
        self.algorithms.iter().map(|kind| kind.name).collect()
    }
}
