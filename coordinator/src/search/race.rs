//! The evaluation of some candidates, in one round or, when they race, in several: the better half
//! goes on each time, and plays as many episodes again.

use std::sync::Arc;

use archipel_common::episode::{Episode, Failure, Outcome, Purpose};
use archipel_common::fitness::{Fitness, Goal};
use archipel_common::genome::Genome;
use archipel_common::random::derive;
use archipel_common::spec::{Evaluation, Spec};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Lane, Opening, Played, Round};

/// Which episodes a race plays.
#[derive(Clone, Copy)]
pub struct Course {
    pub lane: Lane,
    pub purpose: Purpose,
    pub generation: u64,
    pub evaluation: Evaluation,
}

/// The episodes of one candidate so far, summed in their own order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub episodes: u32,
    pub steps: u64,
    score: f64,
    violation: f64,
    pub failed: bool,
    /// The last round that it played.
    round: u32,
}

impl Tally {
    pub fn fitness(&self, goal: Goal) -> Fitness {
        if self.failed {
            return Fitness::FAILED;
        }
        let mean = |sum: f64| (sum / f64::from(self.episodes)).clamp(f64::MIN, f64::MAX);
        Fitness { violation: mean(self.violation), cost: goal.cost(mean(self.score)) }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Sheet {
    /// The candidates that play this round, in their own order.
    field: Vec<u32>,
    episodes: u32,
    slots: Vec<Option<Played>>,
    missing: u32,
}

impl Sheet {
    fn new(field: Vec<u32>, episodes: u32) -> Self {
        let slots = field.len() * episodes as usize;
        Self { field, episodes, slots: vec![None; slots], missing: slots as u32 }
    }

    fn rows(&self) -> impl Iterator<Item = (usize, &[Option<Played>])> {
        self.field
            .iter()
            .map(|&candidate| candidate as usize)
            .zip(self.slots.chunks(self.episodes as usize))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Race {
    pub candidates: Vec<Genome>,
    /// Of the candidates' genes.
    pub hash: u64,
    /// One for each round so far. The last is the open one.
    sheets: Vec<Sheet>,
}

impl Race {
    pub fn new(candidates: Vec<Genome>, evaluation: &Evaluation) -> Self {
        let mut bytes = Vec::with_capacity(candidates.iter().map(|genome| genome.len() * 8).sum());
        candidates.iter().for_each(|genome| genome.pack_into(&mut bytes));
        let sheet =
            Sheet::new((0..candidates.len() as u32).collect(), evaluation.episodes_after(0));
        Self { candidates, hash: xxh3_64(&bytes), sheets: vec![sheet] }
    }

    pub fn opening(&self, spec: &Spec, course: Course, salt: u64) -> Opening {
        let (sheet, earlier) = self.sheets.split_last().expect("a race has a first round");
        let first_index: u32 = earlier.iter().map(|sheet| sheet.episodes).sum();
        let island = if let Lane::Island(index) = course.lane { index } else { 0 };
        let episode = |index| match course.purpose {
            Purpose::Validation => Episode::validation(spec.seed, index),
            purpose => Episode::derive(spec.seed, purpose, island, course.generation, index),
        };
        let seeds: Vec<u64> =
            (first_index..first_index + sheet.episodes).map(|index| episode(index).seed).collect();
        // The newest timeout holds at once, so that `extend` can end an episode that hangs.
        let timeout = spec.evaluation.latest().timeout;
        let wants_metrics = course.evaluation.record;
        let limit = timeout.map_or(0, |timeout| timeout.as_nanos() as u64);
        let field = sheet
            .field
            .iter()
            .fold(0, |hash: u64, &candidate| hash.wrapping_mul(31).wrapping_add(candidate.into()));
        let round = Round {
            id: derive(&[
                salt,
                self.hash,
                field,
                seeds[0],
                sheet.slots.len() as u64,
                wants_metrics.into(),
                limit,
            ]),
            lane: course.lane,
            generation: course.generation,
            candidates: sheet
                .field
                .iter()
                .map(|&candidate| self.candidates[candidate as usize].clone())
                .collect(),
            first_index,
            seeds,
            wants_metrics,
            timeout,
        };
        Opening {
            round: Arc::new(round),
            played: sheet.slots.iter().map(Option::is_some).collect(),
        }
    }

    /// Enters outcomes of the open round, and says whether it is now complete.
    pub fn fill(&mut self, slots: impl Iterator<Item = (u32, Played)>) -> bool {
        let sheet = self.sheets.last_mut().expect("a race has a first round");
        for (slot, played) in slots {
            if let Some(empty @ None) = sheet.slots.get_mut(slot as usize) {
                *empty = Some(played);
                sheet.missing -= 1;
            }
        }
        sheet.missing == 0
    }

    /// Opens the next round, and says whether there is one. With `keeps_first`, candidate 0 plays
    /// every round, so that its score is selected on nothing.
    pub fn next_round(&mut self, evaluation: &Evaluation, goal: Goal, keeps_first: bool) -> bool {
        let round = self.sheets.len() as u32;
        if round >= evaluation.rounds {
            return false;
        }
        let tallies = self.tallies();
        let mut field = self.sheets[round as usize - 1].field.clone();
        field.retain(|&candidate| !tallies[candidate as usize].failed);
        field.sort_by_key(|&candidate| {
            (!(keeps_first && candidate == 0), tallies[candidate as usize].fitness(goal))
        });
        field.truncate(Evaluation::field(self.candidates.len(), round));
        field.sort_unstable();
        if field.is_empty() {
            return false;
        }
        self.sheets.push(Sheet::new(
            field,
            evaluation.episodes_after(round) - evaluation.episodes_after(round - 1),
        ));
        true
    }

    pub fn tallies(&self) -> Vec<Tally> {
        let mut tallies = vec![Tally::default(); self.candidates.len()];
        for (round, sheet) in (0..).zip(&self.sheets) {
            for (candidate, row) in sheet.rows() {
                let tally = &mut tallies[candidate];
                tally.round = round;
                tally.episodes += sheet.episodes;
                for played in row.iter().flatten() {
                    let Ok(outcome) = played else {
                        tally.failed = true;
                        continue;
                    };
                    tally.score += outcome.score;
                    tally.violation += outcome.violation;
                    tally.steps = tally.steps.saturating_add(outcome.steps);
                }
            }
        }
        tallies
    }

    /// Each candidate's fitness. One that stopped early played other episodes than those that beat
    /// it, so its mean is held behind all of theirs.
    pub fn ranking(&self, tallies: &[Tally], goal: Goal, keeps_first: bool) -> Vec<Fitness> {
        let mut fitness: Vec<Fitness> = tallies.iter().map(|tally| tally.fitness(goal)).collect();
        if self.sheets.len() == 1 {
            return fitness;
        }
        let mut order: Vec<usize> =
            (usize::from(keeps_first)..fitness.len()).filter(|&at| !tallies[at].failed).collect();
        order.sort_by_key(|&at| (std::cmp::Reverse(tallies[at].round), fitness[at]));
        for pair in order.windows(2) {
            let (ahead, is_early) =
                (fitness[pair[0]], tallies[pair[1]].round as usize + 1 < self.sheets.len());
            if is_early && fitness[pair[1]] <= ahead {
                fitness[pair[1]] = Fitness { cost: ahead.cost.next_up().min(f64::MAX), ..ahead };
            }
        }
        fitness
    }

    /// One candidate's episodes, in order.
    pub fn played_by(&self, candidate: usize) -> impl Iterator<Item = &Played> + Clone {
        self.sheets.iter().flat_map(move |sheet| {
            let (row, width) =
                (sheet.field.binary_search(&(candidate as u32)), sheet.episodes as usize);
            row.map_or(&[][..], |row| &sheet.slots[row * width..][..width]).iter().flatten()
        })
    }

    pub fn outcomes_of(&self, candidate: usize) -> impl Iterator<Item = &Outcome> + Clone {
        self.played_by(candidate).flatten()
    }

    pub fn failures_of(&self, candidate: usize) -> impl Iterator<Item = &Failure> {
        self.played_by(candidate).filter_map(|played| played.as_ref().err().map(Box::as_ref))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_better_half_goes_on_and_early_luck_ranks_behind_it() {
        let evaluation = Evaluation {
            episodes: 2,
            rounds: 2,
            validation_episodes: 1,
            record: false,
            timeout: None,
        };
        let mut race = Race::new(vec![Genome::from(vec![0.0]); 6], &evaluation);
        let scores = |scores: &[f64]| {
            (0..).zip(scores.iter().map(|&score| Ok(Outcome::new(score))).collect::<Vec<_>>())
        };
        assert!(race.fill(scores(&[0.0, 9.0, 7.0, 8.0, 6.0, 1.0])));
        assert!(race.next_round(&evaluation, Goal::Maximize, true));
        assert_eq!(race.sheets[1].field, [0, 1, 3]);
        assert!(race.fill(scores(&[0.0, 1.0, 0.0])));
        assert!(!race.next_round(&evaluation, Goal::Maximize, true));

        let fitness = race.ranking(&race.tallies(), Goal::Maximize, true);
        let mut order: Vec<usize> = (0..6).collect();
        order.sort_by_key(|&at| fitness[at]);
        assert_eq!(order, [1, 3, 2, 4, 5, 0]);
    }
}
