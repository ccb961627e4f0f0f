//! The genomes that are bred from, and who of them survives.

use archipel_core::domain::Domain;
use archipel_core::fitness::{Evaluation, Fitness};
use archipel_core::genome::Genome;
use serde::{Deserialize, Serialize};

use crate::archive::pareto::{compromise, undominated};
use crate::archive::penalties::PenaltyLimits;
use crate::archive::point::Point;
use crate::archive::point::{Range, point};
use crate::archive::thinning::{Spacing, thin};

/// Under noise, a mean is over about this many of the latest plays.
const MOST_PLAYS: f64 = 32.0;
/// This much of what reevaluations differ from their means is taken for the means' error, and the rest for
/// the luck of the generation's seeds.
const CORRECTION: f64 = 0.2;
/// Under noise, parents are ranked as if they were worse by this many standard errors. Otherwise the
/// luckiest newcomers would displace those that have proved themselves.
const CAUTION: f64 = 2.0;
/// The weight of the latest generation in the estimate of the noise.
const NOISE_RATE: f64 = 0.2;
/// The gain of a child that is less infeasible than all parents.
const GAIN_IN_FEASIBILITY: f64 = 0.01;

#[derive(Clone, Serialize, Deserialize)]
pub struct Parent {
    pub scored: Evaluation,
    pub point: Point,
    /// The logarithm of its mutation strength.
    pub level: f64,
    /// How many evaluations its costs are the mean of.
    plays: f64,
}

impl Parent {
    pub fn new(domain: &Domain, mut scored: Evaluation, level: f64) -> Self {
        let costs = scored.costs(domain.objectives).map(point);
        if costs.is_none() {
            scored.fitness = Fitness::FAILED;
        }
        Self { scored, point: costs.unwrap_or_default(), level, plays: 1.0 }
    }

    fn is_feasible(&self) -> bool {
        self.scored.fitness.is_feasible()
    }

    fn has_failed(&self) -> bool {
        self.scored.fitness.is_failed()
    }

    /// Moves each cost by a share of its difference, which is given halved so that it cannot overflow.
    fn shift(&mut self, share: f64, halves: &Point) {
        for (cost, half) in self.point.iter_mut().zip(halves) {
            *cost = (*cost + 2.0 * (share * half)).clamp(f64::MIN, f64::MAX);
        }
    }

    fn cautious(&self, noise: &Point) -> Point {
        let errors = 2.0 * CAUTION / self.plays.sqrt();
        std::array::from_fn(|at| (self.point[at] + errors * noise[at]).min(f64::MAX))
    }

    fn half_way_to(&self, other: &Self) -> Point {
        std::array::from_fn(|at| other.point[at] / 2.0 - self.point[at] / 2.0)
    }
}

fn penalty_limits(parents: &[Parent], candidates: &[Parent]) -> PenaltyLimits {
    let feasible = parents.iter().chain(candidates).filter(|one| one.is_feasible());
    PenaltyLimits::of(&feasible.map(|one| one.point).collect::<Vec<_>>())
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Parents {
    spacing: Spacing,
    /// Front by front, in each the most isolated first, and then the infeasible ones.
    ranked: Vec<Parent>,
    first_front: usize,
    /// About the standard deviation of one play in each objective, halved.
    noise: Point,
}

impl Parents {
    pub fn new(spacing: Spacing) -> Self {
        Self { spacing, ranked: Vec::new(), first_front: 0, noise: Point::default() }
    }

    /// About the most nanoseconds that a pair of them takes in [`select`](Self::select).
    pub fn pair_cost(&self) -> usize {
        if self.spacing == Spacing::Shifted { 30 } else { 4 }
    }

    pub fn ranked(&self) -> &[Parent] {
        &self.ranked
    }

    pub fn any_works(&self) -> bool {
        self.ranked.first().is_some_and(|best| !best.has_failed())
    }

    /// With their places. Those that have played only once are left out if others have played more.
    pub fn front(&self) -> impl Iterator<Item = (usize, &Parent)> {
        let front = &self.ranked[..self.first_front];
        let least = if front.iter().any(|parent| parent.plays > 1.0) { 2.0 } else { 1.0 };
        front.iter().enumerate().filter(move |(_, parent)| parent.plays >= least)
    }

    /// The place of the parent nearest the ideal point, or else of the least infeasible.
    pub fn compromise(&self) -> usize {
        let (places, points): (Vec<_>, Vec<_>) =
            self.front().map(|(place, one)| (place, one.point)).unzip();
        compromise(&points).map_or(0, |at| places[at])
    }

    /// The genomes of all but the compromise.
    pub fn besides_compromise(&self) -> impl Iterator<Item = Genome> {
        let compromise = self.compromise();
        let others = self.ranked.iter().enumerate().filter(move |(place, _)| *place != compromise);
        others.map(|(_, parent)| parent.scored.genome.clone())
    }

    /// For each candidate, by what share of the front's range it would have to be worse in every objective
    /// for a parent to dominate it.
    pub fn gains(&self, domain: &Domain, candidates: &[Parent]) -> Vec<f64> {
        let front = &self.ranked[..self.first_front];
        let limits = penalty_limits(front, candidates);
        let is_real = |one: &&Parent| one.is_feasible() && !limits.is_penalised(&one.point);
        let range = Range::of(front.iter().chain(candidates).filter(is_real).map(|one| &one.point));
        let scaled: Vec<Point> =
            front.iter().filter(is_real).map(|parent| range.scale(&parent.point)).collect();
        let gain = |candidate: &Parent| {
            if front.is_empty() || !is_real(&candidate) {
                let best = self.ranked.first().map_or(0.0, |best| best.scored.fitness.violation);
                return if candidate.scored.fitness.violation < best {
                    GAIN_IN_FEASIBILITY
                } else {
                    0.0
                };
            }
            let own = range.scale(&candidate.point);
            let mut least = 1.0;
            for other in &scaled {
                // Most parents are too far off in the first two objectives already.
                if (other[0] - own[0] < least) & (other[1] - own[1] < least) {
                    let leads = (0..domain.objectives).map(|at| other[at] - own[at]);
                    least = leads.fold(0.0, f64::max).min(least);
                }
            }
            least
        };
        candidates.iter().map(gain).collect()
    }

    /// A generation's candidates all meet the same seeds. What that does to the parents' reevaluations is taken
    /// off all of them, so that a lucky generation does not displace every parent.
    pub fn remove_shared_luck(&mut self, candidates: &mut [Parent]) {
        let limits = penalty_limits(&self.ranked, candidates);
        let is_real = |one: &&Parent| one.is_feasible() && !limits.is_penalised(&one.point);
        let pairs = self.ranked.iter().filter(is_real).filter_map(|parent| {
            let reevaluation = candidates
                .iter()
                .find(|one| is_real(one) && one.scored.genome == parent.scored.genome)?;
            // A young parent has survived by its own luck, which its reevaluation loses.
            Some((parent.plays * parent.plays, parent.half_way_to(reevaluation)))
        });
        let pairs: Vec<_> = pairs.collect();
        let total: f64 = pairs.iter().map(|(weight, _)| weight).sum();
        let luck = std::array::from_fn(|at| {
            pairs.iter().map(|(weight, halves)| weight / total * halves[at]).sum()
        });
        self.ranked.iter_mut().for_each(|parent| parent.shift(CORRECTION, &luck));
        candidates.iter_mut().for_each(|candidate| candidate.shift(CORRECTION - 1.0, &luck));
    }

    /// Takes the candidates that are parents already out, and into those parents' means.
    pub fn take_reevaluations(&mut self, domain: &Domain, candidates: &mut Vec<Parent>) {
        let mut differences = Vec::new();
        candidates.retain(|reevaluation| {
            let Some(parent) =
                self.ranked.iter_mut().find(|one| one.scored.genome == reevaluation.scored.genome)
            else {
                return true;
            };
            if parent.has_failed() || reevaluation.has_failed() {
                *parent = reevaluation.clone();
                return false;
            }
            let halves = parent.half_way_to(reevaluation);
            differences.push(halves);
            parent.plays = (parent.plays + 1.0).min(MOST_PLAYS);
            parent.shift(1.0 / parent.plays, &halves);
            let violation = &mut parent.scored.fitness.violation;
            *violation += (reevaluation.scored.fitness.violation - *violation) / parent.plays;
            false
        });
        for (at, noise) in self.noise.iter_mut().enumerate().filter(|_| !differences.is_empty()) {
            let mut sizes: Vec<f64> = differences.iter().map(|halves| halves[at].abs()).collect();
            sizes.sort_by(f64::total_cmp);
            // Two thirds of normal noise lie within one deviation, and no penalty can spoil that.
            *noise += NOISE_RATE * (sizes[sizes.len() * 2 / 3] - *noise);
        }
        for Parent { scored, point, .. } in
            self.ranked.iter_mut().chain(candidates).filter(|one| !one.has_failed())
        {
            scored.fitness.cost = point[0];
            scored
                .values
                .iter_mut()
                .zip(&point[..domain.objectives])
                .for_each(|(value, cost)| *value = *cost);
        }
    }

    /// Keeps the best `room` of them and the newcomers.
    pub fn select(
        &mut self,
        domain: &Domain,
        newcomers: impl Iterator<Item = Parent>,
        room: usize,
    ) {
        let mut all = std::mem::take(&mut self.ranked);
        for newcomer in newcomers {
            if all.iter().all(|one| one.scored.genome != newcomer.scored.genome) {
                all.push(newcomer);
            }
        }
        // Newcomers go before equal parents, so that a search can drift across a plateau.
        let (mut rest, mut infeasible): (Vec<_>, Vec<_>) =
            all.into_iter().rev().partition(Parent::is_feasible);
        self.first_front = 0;
        while !rest.is_empty() && self.ranked.len() < room {
            let points: Vec<Point> =
                rest.iter().map(|parent| parent.cautious(&self.noise)).collect();
            let front = undominated(&points, domain.objectives);
            let points: Vec<Point> = front.iter().map(|&at| points[at]).collect();
            let kept = thin(&points, domain.objectives, room - self.ranked.len(), self.spacing);
            if self.ranked.is_empty() {
                self.first_front = kept.len();
            }
            let mut places: Vec<_> = rest.into_iter().map(Some).collect();
            self.ranked.extend(kept.into_iter().filter_map(|at| places[front[at]].take()));
            rest = places.into_iter().flatten().collect();
        }
        infeasible
            .sort_by(|a, b| a.scored.fitness.violation.total_cmp(&b.scored.fitness.violation));
        for parent in infeasible {
            // One that has failed stays only as something to recommend.
            if self.ranked.len() < if parent.has_failed() { 1 } else { room } {
                self.ranked.push(parent);
            }
        }
    }
}
