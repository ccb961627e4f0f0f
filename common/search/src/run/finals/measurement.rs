//! What the validation episodes of the winner and the baselines come to.

use std::collections::BTreeMap;

use archipel_core::elo;
use archipel_core::figures::{counted, estimate};
use archipel_core::notice::{Notice, NoticeKind};
use archipel_core::spec::Spec;
use archipel_core::statistics::{Estimate, Summary};

use crate::archive::best::Leader;
use crate::run::finals::Finals;
use crate::run::result::{Baseline, Gain, Measurement, Validation};

impl Finals {
    /// `place` is the winner's in the race.
    pub(super) fn measure(&self, spec: &Spec, (place, winner): (usize, Leader)) -> Measurement {
        let validation = self.validation(spec, place);
        let anchor = spec.anchor.as_ref().map(|anchor| Baseline {
            name: anchor.name.clone(),
            mean: Some(0.5),
            stderr: Some(0.0),
            feasible: true,
            lower_bound: false,
            gain: Gain { mean: validation.mean.map(|mean| mean - 0.5), stderr: validation.stderr },
            scores: BTreeMap::new(),
        });
        let named = (self.finalists.len()..).zip(self.baselines.iter().map(String::as_str));
        let others = named.clone().filter_map(|(at, name)| self.baseline(spec, place, at, name));
        let named = [(place, "the winner")].into_iter().chain(named);
        let has_worked =
            validation.episodes > 0 || winner.scored.fitness.score(spec.problem.goal).is_some();
        Measurement {
            winner,
            validation: has_worked.then_some(validation),
            baselines: anchor.into_iter().chain(others).collect(),
            remarks: named.flat_map(|(at, name)| self.remarks(spec, at, name)).collect(),
            front: None,
            timed_out: self.timed_out,
        }
    }

    fn validation(&self, spec: &Spec, candidate: usize) -> Validation {
        let Summary { score, violation, episodes, metrics, .. } =
            Summary::of(self.race.outcomes_of(candidate));
        let lower_bound = spec.problem.is_lower_bound(&metrics);
        let finite = |(name, mean): (String, f64)| (name, mean.is_finite().then_some(mean));
        Validation {
            mean: score.map(|score| score.mean),
            stderr: score.and_then(|score| score.stderr),
            episodes,
            metrics: metrics.into_iter().map(finite).collect(),
            violation,
            failures: self.episodes - episodes,
            lower_bound,
            elo: score.filter(|_| spec.problem.domain.versus).map(elo::of_share),
        }
    }

    /// `None` if it has failed every episode.
    fn baseline(&self, spec: &Spec, winner: usize, at: usize, name: &str) -> Option<Baseline> {
        let own = Some(self.validation(spec, at)).filter(|own| own.episodes > 0)?;
        let pairs = self.race.played_by(winner).zip(self.race.played_by(at));
        let gain = Estimate::of_any(pairs.filter_map(|(ours, theirs)| {
            let lead = theirs.as_ref().ok()?.known_score()? - ours.as_ref().ok()?.known_score()?;
            Some(spec.problem.goal.cost(lead).clamp(f64::MIN, f64::MAX))
        }));
        let costs = spec.problem.objectives.iter().zip(self.estimates(spec, at));
        let scores = costs.filter_map(|(objective, cost)| {
            Some((objective.name.clone(), objective.goal.score(cost?.mean)))
        });
        Some(Baseline {
            name: name.into(),
            mean: own.mean,
            stderr: own.stderr,
            feasible: own.is_feasible(),
            lower_bound: own.lower_bound,
            gain: Gain {
                mean: gain.map(|gain| gain.mean),
                stderr: gain.and_then(|gain| gain.stderr),
            },
            scores: scores.collect(),
        })
    }

    fn remarks(&self, spec: &Spec, candidate: usize, name: &str) -> Vec<Notice> {
        let (own, all) = (self.validation(spec, candidate), self.episodes);
        let failed = self.race.failures_of(candidate).next().map(|failure| {
            let others = own
                .mean
                .map(|mean| format!(", and scored {} in the others", estimate(mean, own.stderr)));
            let statement = format!(
                "{name} failed {} of {all} validation episodes{}",
                own.failures,
                others.unwrap_or_default()
            );
            Notice::new(NoticeKind::FailedValidation, statement)
                .field("failures", own.failures)
                .field("episodes", all)
                .because_of(failure)
        });
        let outcomes = self.race.outcomes_of(candidate);
        let unscored = outcomes.filter(|outcome| outcome.known_score().is_none()).count() as u64;
        let unscored = (unscored > 0 && own.mean.is_some()).then(|| {
            let episodes = counted(unscored, "infeasible episode");
            let statement = format!("the mean of {name} leaves out {episodes} without a score");
            Notice::new(NoticeKind::Unscored, statement).field("episodes", unscored)
        });
        let capped = spec.problem.cap.filter(|_| own.lower_bound).map(|setting| {
            let statement = format!(
                "the score of {name} is a lower bound, since `problem.{setting}` cut episodes short"
            );
            Notice::new(NoticeKind::LowerBound, statement).field("setting", setting)
        });
        [failed, unscored, capped].into_iter().flatten().map(|one| one.field("of", name)).collect()
    }
}
