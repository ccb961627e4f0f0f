//! Two genomes on the same validation episodes, or against each other. Many episodes are under way at
//! once, but they are read in their own order, so the decision does not depend on who played them.

mod sprt;

use std::collections::VecDeque;
use std::sync::Arc;

use archipel_core::elo;
use archipel_core::episode::Episode;
use archipel_core::genome::Genome;
use archipel_core::random::derive;
use archipel_core::spec::Spec;
use archipel_core::statistics::{Estimate, student_t};
use archipel_core::versus::Pairing;
use sprt::Sprt;
pub use sprt::{Decision, ERROR_RATE, threshold};

use crate::{PendingRound, Played, Round, RoundOwner};

/// So many episodes beyond those that are read are asked for, and as many more as are read.
const AHEAD: u32 = 4096;
/// Without a test, a gain counts once it is this many errors from 0, which is a 95% interval.
const SURE: f64 = 1.96;
/// Fewer noisy episodes all fall to one side in more than 5% of cases.
const FEWEST: usize = 6;
/// It gives up if so many episodes have failed before any has worked.
const FIRST_FAILURES: u32 = 64;

/// What to compare, and for how long.
pub struct Comparison {
    pub genome: Genome,
    pub against: Genome,
    pub most_episodes: u32,
    /// Of a sequential test: Elo with `versus`, and otherwise gains.
    pub bounds: Option<[f64; 2]>,
}

/// What the episodes that are read so far come to.
pub struct Findings {
    pub is_over: bool,
    pub decision: Decision,
    /// Without those that failed.
    pub episodes: u32,
    /// Of the first genome over the second. With `versus`, its share of the points less a half.
    pub gain: Estimate,
    pub elo: Option<Estimate>,
    /// The test's log-likelihood ratio.
    pub ratio: Option<f64>,
    /// How many episodes failed, and the first one's cause.
    pub failures: Option<(u32, String)>,
    /// For each genome, whether it met every constraint.
    pub feasible: [bool; 2],
}

#[derive(Clone)]
pub struct Comparing {
    /// The two genomes, or their pairing.
    candidates: Vec<Genome>,
    most_episodes: u32,
    test: Option<Sprt>,
    /// Those that are not read yet, in order, with their outcomes.
    open: VecDeque<(Arc<Round>, Vec<Option<Played>>)>,
    opened: u32,
    read: u32,
    gains: Vec<f64>,
    ratio: f64,
    failures: Option<(u32, String)>,
    feasible: [bool; 2],
}

impl Comparing {
    pub fn new(spec: &Spec, comparison: Comparison) -> Self {
        let (Comparison { genome, against, most_episodes, bounds }, problem) =
            (comparison, &spec.problem);
        let (candidates, test) = match problem.domain.versus {
            true => (vec![Pairing::new(&genome, &against).pack()], bounds.map(Sprt::of_matches)),
            false => (vec![genome, against], bounds.map(Sprt::of_gains)),
        };
        let cases = if problem.domain.noisy { problem.validation_cases } else { Some(1) };
        Self {
            candidates,
            most_episodes: most_episodes.min(cases.unwrap_or(u32::MAX)),
            test,
            open: VecDeque::new(),
            opened: 0,
            read: 0,
            gains: Vec::new(),
            ratio: 0.0,
            failures: None,
            feasible: [true; 2],
        }
    }

    pub fn is_over(&self) -> bool {
        self.read == self.most_episodes
            || self.read >= FIRST_FAILURES && self.gains.is_empty()
            || sprt::decide(self.ratio) != Decision::Undecided
    }

    /// Those that still lack outcomes.
    pub fn pending_rounds(&self) -> Vec<PendingRound> {
        let open = self.open.iter().filter(|(_, slots)| slots.iter().any(Option::is_none));
        let pending = |(round, slots): &(Arc<Round>, Vec<Option<Played>>)| PendingRound {
            round: round.clone(),
            played: slots.iter().map(Option::is_some).collect(),
        };
        open.filter(|_| !self.is_over()).map(pending).collect()
    }

    /// Opens the rounds that are due. They are short at first, so that a clear case ends soon.
    pub fn open_rounds(&mut self, spec: &Spec, salt: u64) -> Vec<PendingRound> {
        let (mut new, wanted) = (Vec::new(), self.most_episodes.min(AHEAD + 2 * self.read));
        while self.opened < wanted && !self.is_over() {
            let first = self.opened;
            self.opened = self.most_episodes.min(first + (first / 16).clamp(2, 1024));
            let seed = |index| Episode::validation(spec.seed, index).seed;
            let round = Arc::new(Round {
                id: derive(&[salt, first.into()]),
                owner: RoundOwner::Comparison(first),
                generation: first.into(),
                candidates: self.candidates.clone(),
                first_index: first,
                seeds: (first..self.opened).map(seed).collect(),
                wants_metrics: false,
                timeout: spec.evaluation.latest().timeout,
            });
            let slots = round.slots() as usize;
            self.open.push_back((round.clone(), vec![None; slots]));
            new.push(PendingRound { round, played: vec![false; slots] });
        }
        new
    }

    /// Takes outcomes of the round that begins with episode `first`.
    pub fn fill(&mut self, spec: &Spec, first: u32, played: impl Iterator<Item = (u32, Played)>) {
        if let Ok(position) = self.open.binary_search_by_key(&first, |(round, _)| round.first_index)
        {
            let slots = &mut self.open[position].1;
            played.for_each(|(slot, played)| _ = slots[slot as usize].get_or_insert(played));
        }
        while !self.is_over()
            && let Some((round, slots)) = self.open.front()
        {
            let (offset, episodes) = ((self.read - round.first_index) as usize, round.seeds.len());
            let sides = slots[offset..].iter().step_by(episodes).cloned();
            let Some(sides) = sides.collect::<Option<Vec<_>>>() else { break };
            if offset + 1 == episodes {
                self.open.pop_front();
            }
            self.read_episode(spec, sides);
        }
    }

    fn read_episode(&mut self, spec: &Spec, sides: Vec<Played>) {
        self.read += 1;
        let outcomes = match sides.into_iter().collect::<Result<Vec<_>, _>>() {
            Ok(outcomes) => outcomes,
            Err(failure) => return self.failures.get_or_insert((0, failure.cause)).0 += 1,
        };
        for (feasible, outcome) in self.feasible.iter_mut().zip(&outcomes) {
            *feasible &= outcome.violation == 0.0;
        }
        if outcomes.iter().any(|outcome| outcome.known_score().is_none()) {
            return;
        }
        let ours = outcomes[0].score;
        let gain = outcomes.get(1).map(|theirs| spec.problem.goal.cost(theirs.score - ours));
        let gain = gain.map(|gain| gain.clamp(f64::MIN, f64::MAX) + 0.0);
        self.gains.push(gain.unwrap_or(ours - 0.5));
        if let Some(test) = &mut self.test {
            test.push(gain.unwrap_or(ours));
            self.ratio = test.ratio();
        }
    }

    pub fn findings(&self, spec: &Spec) -> Findings {
        let (domain, gain) = (&spec.problem.domain, Estimate::of(self.gains.iter().copied()));
        let share = Estimate { mean: gain.mean + 0.5, ..gain };
        let margin = gain.stderr.unwrap_or(0.0)
            * student_t(SURE * SURE, self.gains.len().max(FEWEST) as f64 - 1.0);
        let decision = match &self.test {
            _ if self.gains.len() < if domain.noisy { FEWEST } else { 1 } => Decision::Undecided,
            // Without noise the gain is known.
            Some(Sprt::Gains { bounds: [low, high], .. }) if !domain.noisy => {
                if gain.mean > low / 2.0 + high / 2.0 {
                    Decision::Better
                } else {
                    Decision::NotBetter
                }
            }
            Some(_) => sprt::decide(self.ratio),
            None if gain.mean > margin => Decision::Better,
            None if gain.mean <= -margin => Decision::NotBetter,
            None => Decision::Undecided,
        };
        Findings {
            is_over: self.is_over(),
            decision,
            episodes: self.gains.len() as u32,
            gain,
            elo: domain.versus.then(|| elo::of_share(share)),
            ratio: self.test.as_ref().filter(|_| domain.noisy).map(|_| self.ratio),
            failures: self.failures.clone(),
            feasible: self.feasible,
        }
    }
}
