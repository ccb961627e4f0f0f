//! The contract between a search algorithm and its island.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::domain::Domain;
use crate::fitness::Scored;
use crate::genome::Genome;
use crate::input::{Invalid, Table};
use crate::random::Stream;
use crate::space::Space;

/// One generation is `ask`, then `tell`, then perhaps `immigrate`. The state, random stream
/// included, is a pure function of the [`Setup`] and those calls, and may be saved between any two.
pub trait Algorithm: Saved + Send {
    /// Exactly `population` genomes of the problem's space.
    ///
    /// On a noisy problem the first is what [`recommend`](Self::recommend) returns, since its fresh
    /// score is the island's honest one, and whatever else the algorithm still relies on plays
    /// again too. Without noise nothing needs playing twice.
    fn ask(&mut self, domain: &Domain) -> Vec<Genome>;

    /// The asked genomes, in order, with their fitness. Any or all may have failed. On a noisy
    /// problem, fitness compares only within one call: the episodes change every generation.
    fn tell(&mut self, domain: &Domain, generation: &[Scored]);

    /// Genomes from other islands, best first. On a noisy problem their fitness is stale.
    fn immigrate(&mut self, domain: &Domain, migrants: &[Scored]);

    /// The best guess so far. Called only after a `tell`.
    fn recommend(&self, domain: &Domain) -> Genome;

    /// Under noise: the share of a generation, the best, that the search goes on from. A race
    /// spends its episodes on the candidates around the end of that share.
    fn favoured_share(&self) -> f64 {
        GRADED_SHARE
    }
}

/// The [favoured share](Algorithm::favoured_share) of a search that gives every rank its own weight.
pub const GRADED_SHARE: f64 = 0.25;

/// Checkpointing, which every cloneable and serialisable algorithm has.
pub trait Saved {
    /// A copy that another thread can encode while the search goes on.
    fn snapshot(&self) -> Box<dyn Algorithm>;

    /// The state as CBOR.
    fn save(&self) -> Vec<u8>;
}

impl<A: Algorithm + Clone + Serialize + 'static> Saved for A {
    fn snapshot(&self) -> Box<dyn Algorithm> {
        Box::new(self.clone())
    }

    fn save(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        ciborium::into_writer(self, &mut bytes).expect("plain data encodes into memory");
        bytes
    }
}

/// An algorithm of any kind, or why its saved state cannot be read.
pub type Restored = Result<Box<dyn Algorithm>, String>;

/// The inverse of [`Saved::save`], for [`AlgorithmKind::restore`].
pub fn restore<A: Algorithm + DeserializeOwned + 'static>(bytes: &[u8]) -> Restored {
    match ciborium::from_reader::<A, _>(bytes) {
        Ok(algorithm) => Ok(Box::new(algorithm)),
        Err(error) => Err(error.to_string()),
    }
}

/// What an island gives a new algorithm.
pub struct Setup<'a> {
    pub domain: &'a Domain,
    /// Candidates per generation.
    pub population: usize,
    pub stream: Stream,
    /// Genomes of the space on which to centre the first population. Often none.
    pub starts: &'a [Genome],
}

/// Reads an algorithm's own keys of an `[[islands]]` table.
pub type Create = fn(&mut Table, Setup) -> Result<Box<dyn Algorithm>, Invalid>;

/// What `[[islands]] algorithm` names.
#[derive(Clone, Copy)]
pub struct AlgorithmKind {
    pub name: &'static str,
    /// One line for `archipel algorithms`.
    pub summary: &'static str,
    /// Raise it whenever a release changes what is asked: stored runs pin it.
    pub version: u32,
    pub suits: fn(&Space) -> bool,
    pub min_population: usize,
    /// The population where neither the spec nor the problem gives one.
    pub default_population: fn(&Domain) -> usize,
    /// Checking a spec calls it too, so the heavy work belongs in the first `ask`.
    pub create: Create,
    pub restore: fn(&[u8]) -> Restored,
}
