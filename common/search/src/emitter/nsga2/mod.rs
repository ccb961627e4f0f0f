//! NSGA-II (Deb and others, 2002): parents survive by the front that they are on, and within one by their
//! distance from the others.

mod operators;
mod parents;

use archipel_core::domain::Domain;
use archipel_core::fitness::Evaluation;
use archipel_core::genome::Genome;
use archipel_core::prior::Prior;
use serde::{Deserialize, Serialize};

use crate::archive::thinning::Spacing;
use crate::emitter::contract::{Context, Cost, Emitter, Told};
use crate::emitter::nsga2::operators::Operators;
use crate::emitter::nsga2::parents::{Parent, Parents};
use crate::emitter::start;
use crate::emitter::ticket::{Candidate, Ticket};

/// A few parents reach the front sooner, and many cover it. So they begin as few, and there is one
/// more whenever some evaluations have passed.
const FIRST_PARENTS: usize = 16;
const EVALUATIONS_PER_PARENT: usize = 100;

/// Survival costs the square of those that compete, so a large generation enters in parts.
const ENTERING_AT_ONCE: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub struct Nsga2 {
    population: usize,
    most_parents: usize,
    parents: Parents,
    operators: Operators,
    evaluations: usize,
}

impl Nsga2 {
    pub fn new(
        population: usize,
        most_parents: usize,
        spacing: Spacing,
        context: &Context,
        prior: Option<&Prior>,
    ) -> Self {
        Self {
            population,
            most_parents,
            parents: Parents::new(spacing),
            operators: Operators::new(context.domain, context.starts),
            // A front that is already found needs all its parents.
            evaluations: prior.map_or(0, |prior| EVALUATIONS_PER_PARENT * prior.samples.len()),
        }
    }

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

impl Emitter for Nsga2 {
    fn ask(&mut self, context: &mut Context, count: usize) -> Vec<Candidate> {
        let (domain, stream) = (context.domain, &mut *context.stream);
        let plain = |genome| Candidate::new(genome, Ticket::Plain);
        let mut candidates = Vec::with_capacity(count);
        if domain.noisy {
            candidates.extend(self.parents.besides_compromise().take(count).map(plain));
        }
        let (parents, is_constrained) =
            (self.parents.ranked(), context.slopes.any_is_graded(domain));
        for index in candidates.len()..count {
            candidates.push(match self.parents.any_works() {
                true => self.operators.breed(domain, parents, is_constrained, stream),
                false => plain(start::member(domain, context.starts, index, stream)),
            });
        }
        candidates
    }

    fn tell(&mut self, context: &mut Context, told: &[Told]) {
        let domain = context.domain;
        let candidate = |one: &Told| {
            Parent::new(domain, one.evaluation.clone(), self.operators.level_of(one.ticket))
        };
        let mut candidates: Vec<_> = told.iter().map(candidate).collect();
        if domain.noisy {
            self.parents.remove_shared_luck(&mut candidates);
        }
        let gains = self.parents.gains(domain, &candidates);
        self.operators.reward(told.iter().map(|one| one.ticket).zip(gains));
        if domain.noisy {
            self.parents.take_reevaluations(domain, &mut candidates);
        }
        self.take(domain, candidates);
    }

    fn learn(&mut self, context: &mut Context, evaluations: &[Evaluation]) {
        let level = self.operators.level_of(&Ticket::Injected);
        let parent = |one: &Evaluation| Parent::new(context.domain, one.clone(), level);
        self.take(context.domain, evaluations.iter().map(parent).collect());
    }

    fn recommend(&self, _: &Domain) -> Option<Genome> {
        Some(self.parents.ranked().get(self.parents.compromise())?.scored.genome.clone())
    }

    fn front(&self) -> Vec<Evaluation> {
        self.parents.front().map(|(_, parent)| parent.scored.clone()).collect()
    }

    fn cost(&self, _: u64, count: u64) -> Cost {
        let competing = self.parents.ranked().len() + ENTERING_AT_ONCE.min(count as usize);
        let pairs = competing * competing * (count as usize).div_ceil(ENTERING_AT_ONCE);
        Cost { ask: 0, tell: (pairs * self.parents.pair_cost()) as u64 }
    }
}
