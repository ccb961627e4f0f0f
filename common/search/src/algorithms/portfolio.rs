//! CMA-ES alone while evaluations are few, and then by turns with differential evolution, which
//! solves much of what CMA-ES cannot. Two islands could not do this: their shares never change.

use archipel_core::algorithm::{Algorithm, AlgorithmKind, Setup, restore, save};
use archipel_core::domain::Domain;
use archipel_core::fitness::Scored;
use archipel_core::genome::Genome;
use archipel_core::input::{Invalid, Table};
use archipel_core::prior::Prior;
use archipel_core::random::Stream;
use archipel_core::stored::StoredScored;
use archipel_core::stored_forms;

use super::cmaes::{self, Cmaes};
use super::de::{self, De, StoredDe};
use super::parts::sampler::{Sampler, StoredSampler};
use super::parts::{check_noisy_population, keep_best, numbers};

pub const KIND: AlgorithmKind = AlgorithmKind {
    name: "portfolio",
    summary: "cmaes at first, then by turns with de: for reals and integers of unknown difficulty",
    version: 1,
    suits: numbers::suits,
    finds_front: false,
    overlaps: false,
    preprocesses: false,
    min_population: 2,
    default_population: cmaes::KIND.default_population,
    create,
    restore: restore::<Portfolio, StoredPortfolio>,
};

/// Evaluations per gene that CMA-ES has to itself: about what it needs to converge once.
const HEAD_START: u64 = 500;
/// After those, DE has one generation in this many.
const CYCLE: u64 = 3;

fn create(table: &mut Table, setup: Setup) -> Result<Box<dyn Algorithm>, Invalid> {
    check_noisy_population(table, &setup, 3)?;
    let genes = setup.domain.space.max_genes();
    let stream = Stream::new(setup.stream.clone().bits());
    Ok(Box::new(Portfolio {
        head_start: HEAD_START * genes as u64 / setup.population as u64,
        generations: 0,
        best: None,
        de: De::new(de::ELITE_SHARE, true, Setup { stream, ..setup }),
        cmaes: Sampler::new(cmaes::Settings::new(genes > cmaes::LONG), true, setup),
    }))
}

/// The two never hear of each other, since one would only draw the other into its local optimum.
#[derive(Clone)]
struct Portfolio {
    cmaes: Sampler<Cmaes>,
    de: De,
    /// In generations.
    head_start: u64,
    generations: u64,
    /// None under noise, where their scores would not compare, and CMA-ES stays alone.
    best: Option<Scored>,
}

impl Portfolio {
    fn whose_turn(&mut self) -> &mut dyn Algorithm {
        let is_shared = self.best.is_some() && self.generations > self.head_start;
        if is_shared && self.generations.is_multiple_of(CYCLE) {
            &mut self.de
        } else {
            &mut self.cmaes
        }
    }

    fn note(&mut self, domain: &Domain, candidates: &[Scored]) {
        if !domain.noisy {
            candidates.iter().for_each(|scored| keep_best(&mut self.best, scored));
        }
    }
}

impl Algorithm for Portfolio {
    fn ask(&mut self, domain: &Domain) -> Vec<Genome> {
        self.whose_turn().ask(domain)
    }

    fn tell(&mut self, domain: &Domain, position: usize, generation: &[Scored]) {
        self.whose_turn().tell(domain, position, generation);
        self.note(domain, generation);
        self.generations += 1;
    }

    fn immigrate(&mut self, domain: &Domain, migrants: &[Scored]) {
        self.cmaes.immigrate(domain, migrants);
        self.note(domain, migrants);
    }

    fn inherit(&mut self, domain: &Domain, prior: &Prior) {
        self.cmaes.inherit(domain, prior);
    }

    fn recommend(&self, domain: &Domain) -> Genome {
        self.best.as_ref().map_or_else(|| self.cmaes.recommend(domain), |best| best.genome.clone())
    }

    fn ask_cost(&self, genes: u64) -> u64 {
        self.cmaes.ask_cost(genes)
    }

    fn tell_cost(&self, genes: u64) -> u64 {
        self.cmaes.tell_cost(genes).max(self.de.tell_cost(genes))
    }

    fn state_size(&self, genes: u64) -> u64 {
        self.cmaes.state_size(genes) + self.de.state_size(genes)
    }

    fn save(&self) -> Vec<u8> {
        save::<_, StoredPortfolio>(self)
    }
}

stored_forms! {
    struct StoredPortfolio for Portfolio {
        cmaes: StoredSampler<Cmaes>,
        de: StoredDe,
        head_start: u64,
        generations: u64,
        best: Option<StoredScored>,
    }
}
