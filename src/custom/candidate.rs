use std::fmt;

use archipel_core::parameters::{Parameter, Parameters};
use archipel_core::problem::Notation;
use archipel_core::space::{Block, Gene};

/// A value for each [`Parameter`](crate::Parameter), read by name.
///
/// # Panics
///
/// Each method panics if no parameter has that name and type, which fails the candidate with a
/// message that says so.
pub struct Candidate<'a> {
    pub(super) parameters: &'a Parameters,
    pub(super) genes: &'a [f64],
}

impl Candidate<'_> {
    /// The value of a [`real`](crate::Parameter::real).
    #[track_caller]
    pub fn real(&self, name: &str) -> f64 {
        only(name, self.reals(name))
    }

    /// The values of a [`real`](crate::Parameter::real) with a length.
    #[track_caller]
    pub fn reals(&self, name: &str) -> &[f64] {
        self.find(name, "real").1
    }

    /// The value of an [`integer`](crate::Parameter::integer).
    #[track_caller]
    pub fn integer(&self, name: &str) -> i64 {
        only(name, self.find(name, "integer").1) as i64
    }

    /// The values of an [`integer`](crate::Parameter::integer) with a length.
    #[track_caller]
    pub fn integers(&self, name: &str) -> Vec<i64> {
        self.find(name, "integer").1.iter().map(|&gene| gene as i64).collect()
    }

    /// The name that a [`choice`](crate::Parameter::choice) fell on.
    #[track_caller]
    pub fn choice(&self, name: &str) -> &str {
        only(name, &self.choices(name))
    }

    /// The names of a [`choice`](crate::Parameter::choice) with a length.
    #[track_caller]
    pub fn choices(&self, name: &str) -> Vec<&str> {
        let (parameter, genes) = self.find(name, "choice");
        genes.iter().filter_map(|&gene| parameter.choices()[gene as usize].as_str()).collect()
    }

    /// The ordering of a [`permutation`](crate::Parameter::permutation).
    #[track_caller]
    pub fn permutation(&self, name: &str) -> Vec<usize> {
        self.find(name, "permutation").1.iter().map(|&gene| gene as usize).collect()
    }

    #[track_caller]
    fn find(&self, name: &str, wanted: &str) -> (&Parameter, &[f64]) {
        let Some((parameter, genes)) = self.parameters.get(name, self.genes) else {
            panic!("the problem has no parameter `{name}`");
        };
        let declared = match parameter.block() {
            Block::Genes { gene: Gene::Real { .. }, .. } => "real",
            Block::Genes { gene: Gene::Integer { .. }, .. } => "integer",
            Block::Genes { gene: Gene::Choice { .. }, .. } => "choice",
            _ => "permutation",
        };
        assert!(declared == wanted, "`{name}` is no {wanted}: read it with `{declared}`");
        (parameter, genes)
    }
}

#[track_caller]
fn only<T: Copy>(name: &str, values: &[T]) -> T {
    assert!(values.len() == 1, "`{name}` is a list: read it with the method that ends in `s`");
    values[0]
}

/// Shows the genome as JSON, which `--genome` reads.
impl fmt::Debug for Candidate<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.parameters.write_genome(self.genes))
    }
}
