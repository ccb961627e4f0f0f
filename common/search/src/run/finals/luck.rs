//! Without `noisy`, every episode has had one seed. The winner's score is certain only if it repeats,
//! and does not depend on that seed.

use archipel_core::episode::Outcome;
use archipel_core::figures::number;
use archipel_core::fitness::Fitness;
use archipel_core::notice::{Notice, NoticeKind};
use archipel_core::spec::Spec;
use archipel_core::statistics::Rounding;

use crate::island::race::Race;
use crate::run::finals::Finals;
use crate::run::finals::rounds::{OTHER_SEEDS, SeedCheck};
use crate::run::result::Measurement;

const ADVICE: &str = ". If luck has a say in the score, set `noisy = true`";

impl Finals {
    /// Takes the validation of a problem without noise. Returns it unless other seeds are played first.
    pub(super) fn check_luck(
        &mut self,
        spec: &Spec,
        mut measurement: Measurement,
    ) -> Option<Measurement> {
        let (problem, searched) = (&spec.problem, &measurement.winner.scored);
        let place = self.race.candidates.iter().position(|genome| *genome == searched.genome);
        let outcome = place.and_then(|place| self.race.outcomes_of(place).next());
        let repeats = |outcome: &&Outcome| {
            let Fitness { violation, .. } = searched.fitness;
            let score = searched.fitness.score(problem.goal).unwrap_or(f64::NAN);
            // A built-in problem may hold its validation episode out of the search.
            problem.holds_out
                || self.rounding().explains(score, outcome.score)
                    && self.rounding().explains(violation, outcome.violation)
        };
        let Some(outcome) = outcome.filter(repeats).cloned() else { return Some(measurement) };
        match problem.uses_seed {
            Some(false) => measurement.set_certain(true),
            Some(true) => measurement.remarks.push(
                Notice::new(
                    NoticeKind::OneSeed,
                    "the score is that of one seed, so its error is not known",
                )
                .advice(ADVICE),
            ),
            None => return self.play_other_seeds(SeedCheck { measurement, outcome, round: 0 }),
        }
        Some(measurement)
    }

    pub(super) fn close_round_of_other_seeds(&mut self, check: SeedCheck) -> Option<Measurement> {
        let SeedCheck { mut measurement, outcome, round } = check;
        let written = |outcome: &Outcome| {
            let score = outcome.known_score().map_or("no score".into(), number);
            match outcome.violation {
                0.0 => score,
                violation => format!("{score} with a violation of {}", number(violation)),
            }
        };
        let difference = self.race.played_by(0).find_map(|played| match played {
            Ok(other) if self.rounding().explains_outcomes(&outcome, other) => None,
            Ok(other) => Some(format!("got {}", written(other))),
            Err(failure) => Some(format!("failed ({})", failure.cause)),
        });
        match difference {
            Some(other) => measurement.remarks.push(Notice::new(NoticeKind::Luck, format!(
                "the winner's score may be luck: it got {} on the run's one seed, and {other} on another",
                written(&outcome)
            )).advice(ADVICE)),
            None if round + 1 == OTHER_SEEDS.len() => measurement.set_certain(true),
            None => return self.play_other_seeds(SeedCheck { measurement, outcome, round: round + 1 }),
        }
        Some(Measurement { timed_out: self.timed_out, ..measurement })
    }

    fn play_other_seeds(&mut self, check: SeedCheck) -> Option<Measurement> {
        self.race =
            Race::new(vec![check.measurement.winner.scored.genome.clone()], &check.evaluation());
        self.seed_check = Some(check.into());
        None
    }

    fn rounding(&self) -> Rounding {
        Rounding { usual_size: self.usual_size }
    }
}
