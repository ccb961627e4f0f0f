//! What the games' tests share.

use archipel_core::genome::Genome;
use archipel_core::input::{Invalid, Source};
use archipel_core::problem::{self, Problem, ProblemKind};

/// `settings` is TOML.
pub fn build(kind: &dyn ProblemKind, settings: &str) -> Result<Problem, Invalid> {
    Source::new("settings", settings).read_toml(|root| problem::build(kind, root))
}

pub trait ByName {
    fn preset(&self, name: &str) -> Result<Genome, Invalid>;
}

impl ByName for Problem {
    fn preset(&self, name: &str) -> Result<Genome, Invalid> {
        self.presets.as_ref().expect("it has presets").preset(name)
    }
}
