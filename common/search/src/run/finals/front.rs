//! The finals with several objectives. Under noise the whole front plays selection seeds, and those that
//! are still on it play validation seeds.

use archipel_core::fitness::{Evaluation, Fitness};
use archipel_core::spec::Spec;
use archipel_core::statistics::Estimate;

use crate::archive::best::Leader;
use crate::archive::front::Front;
use crate::archive::hypervolume::Reference;
use crate::run::finals::Finals;
use crate::run::result::{MeasuredFront, Measurement};

impl Finals {
    pub(super) fn close_round_of_front(&mut self, spec: &Spec) -> Option<Measurement> {
        let is_noisy = spec.problem.domain.noisy;
        let front = match is_noisy {
            true => Front::of(spec, (0..self.finalists.len()).map(|at| self.as_played(spec, at))),
            false => Front::of(spec, self.known_front.clone()),
        };
        let place_of = |member: &Leader| {
            self.finalists
                .iter()
                .position(|finalist| finalist.scored.genome == member.scored.genome)
                .unwrap_or(0)
        };
        let least_infeasible = || {
            (0..self.finalists.len())
                .min_by_key(|&at| self.race.failures_and_fitness(at, spec.problem.goal))
        };
        let winner = front
            .compromise(spec)
            .map(|at| place_of(&front.members[at]))
            .or_else(least_infeasible)
            .unwrap_or(0);
        // Only the first candidate's files are kept, so another winner must play once more.
        let keeps_files = spec.problem.keeps_files();
        if self.is_selecting() || winner > 0 && keeps_files && !self.has_repeated {
            let others = front.members.iter().map(place_of).filter(|&place| place != winner);
            self.finalists =
                [winner].into_iter().chain(others).map(|at| self.finalists[at].clone()).collect();
            self.has_repeated = std::mem::replace(&mut self.is_front_selected, true);
            self.begin_race(spec);
            return None;
        }
        let stderrs = |member| {
            self.estimates(spec, place_of(member)).into_iter().map(|cost| cost?.stderr).collect()
        };
        let stderrs = front.members.iter().filter(|_| is_noisy).map(stderrs).collect();
        let points = front.points(spec);
        let hypervolume =
            Reference::beyond(&points, spec.problem.domain.objectives).exact_volume(&points);
        let front = MeasuredFront { members: front.members, stderrs, hypervolume };
        Some(Measurement {
            front: Some(front),
            ..self.measure(spec, (winner, self.finalists[winner].clone()))
        })
    }

    /// The cost of each objective, over a candidate's episodes that have it.
    pub(super) fn estimates(&self, spec: &Spec, candidate: usize) -> Vec<Option<Estimate>> {
        let of = |at| {
            let outcomes = self.race.outcomes_of(candidate);
            let costs = outcomes.filter_map(move |outcome| outcome.values.get(at).copied());
            Estimate::of_any(costs.filter(|cost: &f64| !cost.is_nan()))
        };
        (0..spec.problem.objectives.len()).map(of).collect()
    }

    fn as_played(&self, spec: &Spec, finalist: usize) -> Leader {
        let costs = self.estimates(spec, finalist).into_iter();
        let values = costs.map(|cost| cost.map_or(Fitness::UNSCORED, |cost| cost.mean)).collect();
        let fitness = match self.race.failures_and_fitness(finalist, spec.problem.goal) {
            (0, fitness) => fitness,
            _ => Fitness::FAILED,
        };
        let Leader { island, scored } = &self.finalists[finalist];
        Leader {
            island: *island,
            scored: Evaluation { values, ..Evaluation::new(scored.genome.clone(), fitness) },
        }
    }
}
