//! How a genome is written for people.

use serde_json::Value;

use crate::genome::Genome;
use crate::input::{Invalid, Node};
use crate::view::Listing;

pub trait Notation: Send + Sync {
    fn write_genome(&self, genes: &[f64]) -> Value;

    /// The inverse of [`write_genome`](Self::write_genome).
    fn read_genome(&self, genome: &Node) -> Result<Genome, Invalid>;

    /// The genome's parts by name, for results, exports and charts. Every genome of the space
    /// gives the same names. Empty where the parts have none.
    fn parameters(&self, genes: &[f64]) -> Vec<(String, Value)>;

    /// The [parameters](Self::parameters) that need more than six significant digits, with how many.
    fn digits(&self) -> Vec<(String, u32)> {
        Vec::new()
    }

    /// A user's `[[start]]` genome in the genes of the space, where those differ.
    fn start_from(&self, genome: &Genome) -> Result<Genome, Invalid> {
        Ok(genome.clone())
    }

    /// The genome for a person to follow, where that takes more than its parameters.
    fn listing(&self, _genes: &[f64]) -> Option<Listing> {
        None
    }
}
