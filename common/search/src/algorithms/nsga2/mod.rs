//! NSGA-II (Deb and others, 2002): parents survive by the front that they are on, and within one by their
//! distance from the others.

mod operators;
mod parents;

use archipel_core::algorithm::{Algorithm, AlgorithmKind, Setup, restore, save};
use archipel_core::domain::Domain;
use archipel_core::fitness::Scored;
use archipel_core::genome::Genome;
use archipel_core::input::{Invalid, Table};
use archipel_core::prior::Prior;
use archipel_core::random::Stream;
use archipel_core::stored_forms;
use operators::{Operators, Origin, StoredOperators, StoredOrigin};
use parents::{Parent, Parents, StoredParents};

use super::parts::slopes::{Slopes, StoredSlopes};
use super::parts::{check_noisy_population, start};
use crate::front::thinning::Spacing;

pub const KIND: AlgorithmKind = AlgorithmKind {
    name: "nsga2",
    summary: "Non-dominated sorting genetic algorithm, for several objectives on any genome",
    version: 2,
    suits: |_| true,
    finds_front: true,
    overlaps: true,
    preprocesses: true,
    min_population: 1,
    default_population: |domain| if domain.noisy { 48 } else { 16 },
    create,
    restore: restore::<Nsga2, StoredNsga2>,
};

/// A few parents reach the front sooner, and many cover it. So they begin as so many, and there is one
/// more after each so many evaluations.
const FIRST_PARENTS: usize = 16;
const EVALUATIONS_PER_PARENT: usize = 100;
const MOST_PARENTS: usize = 1000;
/// Survival costs the square of those that compete, so a large generation enters in parts.
const ENTERING_AT_ONCE: usize = 64;

fn create(table: &mut Table, setup: Setup) -> Result<Box<dyn Algorithm>, Invalid> {
    check_noisy_population(table, &setup, 2)?;
    let about = "The most genomes that it breeds from; under noise, at most half the population";
    let most_parents = table.integer("parents", 100, 1..=MOST_PARENTS, about)?;
    let usual = if setup.domain.objectives > 2 { "shifted" } else { "crowding" };
    let spacings = [("crowding", Spacing::Crowding), ("shifted", Spacing::Shifted)];
    let spacing =
        table.choice("spacing", usual, &spacings, "How parents on one front are kept apart")?;
    Ok(Box::new(Nsga2 {
        population: setup.population,
        most_parents,
        parents: Parents::new(spacing),
        operators: Operators::new(&setup),
        slopes: Slopes::default(),
        starts: setup.starts.to_vec(),
        waiting: setup.starts.iter().rev().cloned().collect(),
        stream: setup.stream,
        evaluations: 0,
        open: Vec::new(),
    }))
}

#[derive(Clone)]
struct Nsga2 {
    population: usize,
    most_parents: usize,
    parents: Parents,
    operators: Operators,
    slopes: Slopes,
    starts: Vec<Genome>,
    /// To be played before any child, the last first: starts, an earlier run's front, and noisy migrants.
    waiting: Vec<Genome>,
    stream: Stream,
    evaluations: usize,
    /// Of the candidates of each open ask.
    open: Vec<Vec<Origin>>,
}

impl Nsga2 {
    fn room(&self, domain: &Domain) -> usize {
        let room = match domain.noisy {
            // All of them play again in each generation.
            true => self.population / 2,
            false => FIRST_PARENTS + self.evaluations / EVALUATIONS_PER_PARENT,
        };
        room.min(self.most_parents)
    }

    fn take(&mut self, domain: &Domain, newcomers: Vec<Parent>) {
        self.evaluations += newcomers.len();
        let (mut newcomers, room) = (newcomers.into_iter().peekable(), self.room(domain));
        while {
            self.parents.select(domain, newcomers.by_ref().take(ENTERING_AT_ONCE), room);
            newcomers.peek().is_some()
        } {}
    }
}

impl Algorithm for Nsga2 {
    fn ask(&mut self, domain: &Domain) -> Vec<Genome> {
        let mut genomes = Vec::with_capacity(self.population);
        if domain.noisy {
            genomes.extend(self.parents.replays());
        }
        let kept = self.waiting.len().saturating_sub(self.population - genomes.len());
        genomes.extend(self.waiting.drain(kept..).rev());
        let mut origins = vec![self.operators.no_origin(); genomes.len()];
        let (parents, is_constrained) = (self.parents.ranked(), self.slopes.any_is_graded(domain));
        while genomes.len() < self.population {
            let (genome, origin) = match self.parents.any_works() {
                true => self.operators.breed(domain, parents, is_constrained, &mut self.stream),
                false => {
                    let index = self.starts.len() + genomes.len();
                    (
                        start::member(domain, &self.starts, index, &mut self.stream),
                        self.operators.no_origin(),
                    )
                }
            };
            genomes.push(genome);
            origins.push(origin);
        }
        self.open.push(origins);
        genomes
    }

    fn tell(&mut self, domain: &Domain, position: usize, generation: &[Scored]) {
        let origins = self.open.remove(position);
        generation.iter().for_each(|scored| self.slopes.learn(domain, scored));
        let candidate = |(scored, origin): (&Scored, &Origin)| {
            Parent::new(domain, scored.clone(), origin.level)
        };
        let mut candidates: Vec<_> = generation.iter().zip(&origins).map(candidate).collect();
        if domain.noisy {
            self.parents.remove_shared_luck(&mut candidates);
        }
        self.operators.reward(origins.iter().zip(self.parents.gains(domain, &candidates)));
        if domain.noisy {
            self.parents.take_replays(domain, &mut candidates);
        }
        self.take(domain, candidates);
    }

    fn immigrate(&mut self, domain: &Domain, migrants: &[Scored]) {
        match domain.noisy {
            true => self.waiting.extend(migrants.iter().map(|migrant| migrant.genome.clone())),
            false => self.learn(domain, migrants),
        }
    }

    fn learn(&mut self, domain: &Domain, played: &[Scored]) {
        if !played.is_empty() {
            self.waiting.retain(|genome| played.iter().all(|scored| scored.genome != *genome));
            let level = self.operators.no_origin().level;
            self.take(
                domain,
                played.iter().map(|scored| Parent::new(domain, scored.clone(), level)).collect(),
            );
        }
    }

    fn inherit(&mut self, _: &Domain, prior: &Prior) {
        if prior.evaluations.is_empty() && !prior.samples.is_empty() {
            // In an order in which any few lie all along the front.
            let mut samples: Vec<_> = (0u32..).zip(&prior.samples).collect();
            samples.sort_by_key(|(at, _)| at.reverse_bits());
            self.waiting = samples.into_iter().map(|(_, sample)| sample.clone()).collect();
        }
        // A front that is already found needs all its parents.
        self.evaluations += EVALUATIONS_PER_PARENT * prior.samples.len();
    }

    fn recommend(&self, _: &Domain) -> Genome {
        self.parents.ranked()[self.parents.compromise()].scored.genome.clone()
    }

    fn front(&self, _: &Domain) -> Vec<Scored> {
        self.parents.front().map(|(_, parent)| parent.scored.clone()).collect()
    }

    fn tell_cost(&self, _: u64) -> u64 {
        let competing = self.parents.ranked().len() + self.population.min(ENTERING_AT_ONCE);
        let pairs = competing * competing * self.population.div_ceil(ENTERING_AT_ONCE);
        (pairs * self.parents.pair_cost()) as u64
    }

    fn state_size(&self, genes: u64) -> u64 {
        2 * self.most_parents as u64 * (genes + 32) + 8 * genes + 2 * self.population as u64
    }

    fn save(&self) -> Vec<u8> {
        save::<_, StoredNsga2>(self)
    }
}

stored_forms! {
    struct StoredNsga2 for Nsga2 {
        population: usize,
        most_parents: usize,
        parents: StoredParents,
        operators: StoredOperators,
        #[serde(default)]
        slopes: StoredSlopes,
        starts: Vec<Genome>,
        waiting: Vec<Genome>,
        stream: Stream,
        evaluations: usize,
        open: Vec<Vec<StoredOrigin>>,
    }
}
