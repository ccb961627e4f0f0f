//! The contract between a search algorithm and its island.

use std::sync::Arc;

use crate::domain::Domain;
use crate::fitness::Scored;
use crate::genome::Genome;
use crate::input::{Invalid, Table};
use crate::prior::Prior;
use crate::random::Stream;
use crate::space::Space;
use crate::stored::{DecodeError, Form, decode, encode};

/// One generation is `ask`, then `tell`, then perhaps `immigrate`. The state, random stream
/// included, is a pure function of the [`Setup`] and those calls, and may be saved between any two.
///
/// With a [window](Setup::window) above 1, further asks come before the first one's `tell`. Those
/// that have not been told are *open*, and any of them may be told next.
pub trait Algorithm: Duplicate + Send + Sync {
    /// Exactly `population` genomes of the problem's space.
    ///
    /// On a noisy problem the first is what [`recommend`](Self::recommend) returns, since its fresh
    /// score is the island's honest one, and whatever else the algorithm still relies on plays
    /// again too. Without noise nothing needs playing twice.
    fn ask(&mut self, domain: &Domain) -> Vec<Genome>;

    /// With `versus`: an opponent for each genome of the last ask, on seeds of its own. With `None`
    /// its island picks opponents that all of them play.
    fn opponents(&self, _domain: &Domain) -> Option<Vec<Genome>> {
        None
    }

    /// The genomes of the open ask at `position`, counted from the oldest, with their fitness. Any or
    /// all may have failed. On a noisy problem, fitness compares only within one call: the episodes
    /// change every generation.
    fn tell(&mut self, domain: &Domain, position: usize, generation: &[Scored]);

    /// Genomes from other islands, best first. On a noisy problem their fitness is stale.
    fn immigrate(&mut self, domain: &Domain, migrants: &[Scored]);

    /// Genomes that its island has played without its asking, such as the starts. It may come before
    /// the first `ask`.
    fn learn(&mut self, _domain: &Domain, _played: &[Scored]) {}

    /// Goes on from where an earlier search was. It comes before the first `ask`, after a `learn` of the
    /// prior's evaluations, whose scores all hold. The first of its starts is the prior's best.
    fn inherit(&mut self, _domain: &Domain, _prior: &Prior) {}

    /// The best guess so far. Called only after a `tell`.
    fn recommend(&self, domain: &Domain) -> Genome;

    /// With several objectives: the genomes that it holds and that none of them dominates. Under noise
    /// their values are means over all that each has played.
    fn front(&self, _domain: &Domain) -> Vec<Scored> {
        Vec::new()
    }

    /// Under noise: the share of a generation, the best, that the search goes on from. A race
    /// spends its episodes on the candidates around the end of that share.
    fn favoured_share(&self) -> f64 {
        GRADED_SHARE
    }

    /// About the most nanoseconds that an `ask` would now take on genomes of this length, apart from
    /// going over one generation's genes a few times. It decides whether the call gets a thread of
    /// its own, so too much is harmless, and too little stalls a coordinator.
    fn ask_cost(&self, _genes: u64) -> u64 {
        0
    }

    /// The same for a `tell`.
    fn tell_cost(&self, _genes: u64) -> u64 {
        0
    }

    /// About the most numbers that its state comes to hold, on genomes of this length. A coordinator
    /// asks a new algorithm, to tell whether the run fits in its memory.
    fn state_size(&self, genes: u64) -> u64;

    /// The state, as [`save`] encodes it.
    fn save(&self) -> Vec<u8>;
}

/// The [favoured share](Algorithm::favoured_share) of a search that gives every rank its own weight.
pub const GRADED_SHARE: f64 = 0.25;

/// Cloning, for a trait object.
pub trait Duplicate {
    fn duplicate(&self) -> Arc<dyn Algorithm>;
}

impl<A: Algorithm + Clone + 'static> Duplicate for A {
    fn duplicate(&self) -> Arc<dyn Algorithm> {
        Arc::new(self.clone())
    }
}

/// Copies the algorithm first if it is shared.
pub fn unshared(algorithm: &mut Arc<dyn Algorithm>) -> &mut dyn Algorithm {
    if Arc::get_mut(algorithm).is_none() {
        *algorithm = algorithm.duplicate();
    }
    Arc::get_mut(algorithm).expect("nothing else has the copy")
}

/// For [`Algorithm::save`], with the algorithm's stored form as `F`.
pub fn save<A, F: Form<A>>(algorithm: &A) -> Vec<u8> {
    encode(&F::of(algorithm), Vec::new())
}

pub type Restored = Result<Box<dyn Algorithm>, DecodeError>;

/// The inverse of [`save`], for [`AlgorithmKind::restore`].
pub fn restore<A: Algorithm + 'static, F: Form<A>>(bytes: &[u8]) -> Restored {
    Ok(Box::new(decode::<F>(bytes)?.into_live()))
}

/// What an island gives a new algorithm.
pub struct Setup<'a> {
    pub domain: &'a Domain,
    /// Candidates per generation.
    pub population: usize,
    /// Generations under way at once.
    pub window: usize,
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
    /// Whether it is for several objectives, and not for one.
    pub finds_front: bool,
    /// Whether its [window](Setup::window) may be above 1.
    pub overlaps: bool,
    /// Whether its islands `preprocess` unless the spec says otherwise. Those of release 0.1.0 do not.
    pub preprocesses: bool,
    pub min_population: usize,
    /// The population where neither the spec nor the problem gives one.
    pub default_population: fn(&Domain) -> usize,
    /// Checking a spec calls it too, so the heavy work belongs in the first `ask`.
    pub create: Create,
    pub restore: fn(&[u8]) -> Restored,
}
