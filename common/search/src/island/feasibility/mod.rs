//! Keeps a noisy search where its episodes are always feasible. A winner must pass all its validation episodes,
//! and a search that went by single ones would settle where half of them fail.
//!
//! Only a genome that has played twice shows luck, since the recommendation also changes by moving. So nothing
//! here acts on a constraint or a failure that does not depend on the seed.

mod limit;
mod margins;
mod risk;

use std::borrow::Cow;

use archipel_core::domain::Domain;
use archipel_core::fitness::Evaluation;
use archipel_core::genome::Genome;
use serde::{Deserialize, Serialize};

use crate::island::feasibility::limit::ranked_limit;
use crate::island::feasibility::margins::Margins;
use crate::island::feasibility::risk::Risk;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Feasibility {
    margins: Margins,
    risk: Risk,
    /// A recommendation that waits to play again.
    first_play: Option<Evaluation>,
    was_feasible: bool,
}

impl Feasibility {
    /// The parents of a front play again in every generation, which weeds out those that fail.
    fn applies(domain: &Domain) -> bool {
        domain.noisy && !domain.versus && !domain.has_front()
    }

    /// About the most numbers that it holds.
    pub fn size(domain: &Domain) -> u64 {
        u64::from(Self::applies(domain)) * Risk::size(&domain.space)
    }

    /// About the most nanoseconds that learning so many results takes.
    pub fn cost(&self, results: usize) -> u64 {
        self.risk.cost(results)
    }

    /// Takes a generation, whose first candidate is the recommendation. Returns a genome that must play again.
    /// If any declared constraint `is_graded`, the margins see to the constraints, and the risk only to failures.
    pub fn learn(
        &mut self,
        domain: &Domain,
        played: &[Evaluation],
        is_graded: bool,
    ) -> Option<Genome> {
        Self::applies(domain).then_some(())?;
        let is_risky = |one: &Evaluation| match is_graded {
            true => one.fitness.is_failed(),
            false => !one.fitness.is_feasible(),
        };
        if let Some(first) = &self.first_play
            && let Some(second) = played.iter().find(|one| one.genome == first.genome)
        {
            self.margins.learn(domain.constraints.inequalities, first, second);
            if is_risky(first) != is_risky(second) {
                self.risk.handle_luck();
            }
            self.first_play = None;
        }
        self.risk.learn(&domain.space, played, is_risky);

        let is_feasible = played[0].fitness.is_feasible();
        let has_relapsed = std::mem::replace(&mut self.was_feasible, is_feasible) && !is_feasible;
        let is_wanted = domain.constraints.inequalities > 0 && self.margins.wants_pair()
            || has_relapsed && !self.risk.has_seen_luck();
        (is_wanted && self.first_play.is_none())
            .then(|| self.first_play.insert(played[0].clone()).genome.clone())
    }

    /// A generation as its emitters are to see it. Candidates that are not safe enough count as infeasible, and
    /// rank ahead of those that were.
    pub fn tighten<'a>(&self, domain: &Domain, played: &'a [Evaluation]) -> Cow<'a, [Evaluation]> {
        if !Self::applies(domain) {
            return played.into();
        }
        let excess = |one: &Evaluation| {
            self.margins.excess(&one.values) + self.risk.excess(&domain.space, &one.genome)
        };
        let excesses: Vec<f64> = played.iter().map(excess).collect();
        let most = excesses.iter().copied().fold(0.0, f64::max);
        if most == 0.0 {
            return played.into();
        }
        let limit = ranked_limit(&excesses);
        let tightened = |(one, excess): (&Evaluation, f64)| {
            let mut one = one.clone();
            one.fitness.violation +=
                if one.fitness.is_feasible() { (excess - limit).max(0.0) } else { most };
            one
        };
        played.iter().zip(excesses).map(tightened).collect()
    }
}
