//! Two genomes on the same validation episodes, or against each other. Many episodes are under way at
//! once, but they are read in their own order, so the decision does not depend on who played them.

mod evidence;
mod likelihood;
mod sprt;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use archipel_core::elo::EloModel;
use archipel_core::episode::Episode;
use archipel_core::genome::Genome;
use archipel_core::limits;
use archipel_core::random::derive;
use archipel_core::spec::Spec;
use archipel_core::versus::Pairing;
use evidence::Evidence;
use sprt::Sprt;

use crate::run::round::{PendingRound, Played, Round, RoundOwner};

pub use evidence::{Criterion, Faults, Findings, errors_in_95_percent};
pub use sprt::{Decision, ERROR_RATE, threshold};

/// So many episodes beyond those that are read are asked for, and as many more as are read.
const AHEAD: u32 = 4096;
/// A user's problem without `noisy` plays so many seeds, in case its score depends on them after all.
const CHECKED_SEEDS: u32 = 3;
/// A round is known by its first episode, and a round of self-plays by this plus its episode.
const SELF_PLAYS: u32 = limits::EPISODES;

/// What to compare, and for how long.
pub struct Comparison {
    pub genome: Genome,
    pub against: Genome,
    pub most_episodes: u32,
    /// The bounds of a sequential test: Elo with `versus`, and otherwise gains.
    pub bounds: Option<[f64; 2]>,
    /// The kind of Elo that the bounds are.
    pub elo_model: EloModel,
    /// The games of one match, on which normalized Elo depends.
    pub games: u32,
}

/// A round with the outcomes that it has so far.
#[derive(Clone)]
struct OpenRound {
    round: Arc<Round>,
    slots: Vec<Option<Played>>,
}

impl OpenRound {
    fn new(spec: &Spec, salt: u64, key: u32, candidates: &[Genome], episodes: Range<u32>) -> Self {
        let round = Round {
            id: derive(&[salt, key.into()]),
            owner: RoundOwner::Comparison(key),
            generation: episodes.start.into(),
            candidates: candidates.into(),
            numbers: Vec::new(),
            first_index: episodes.start,
            seeds: episodes.map(|index| Episode::validation(spec.seed, index).seed).collect(),
            wants_metrics: spec.problem.cap.is_some(),
            timeout: spec.evaluation.latest().timeout,
            thresholds: Default::default(),
            unpruned_slots: 0,
        };
        Self { slots: vec![None; round.slots() as usize], round: round.into() }
    }

    fn pending(&self) -> PendingRound {
        let played = self.slots.iter().map(Option::is_some).collect();
        PendingRound { round: self.round.clone(), played }
    }

    /// Each candidate's outcome of an episode, once all are in.
    fn outcomes(&self, episode: u32) -> Option<Vec<Played>> {
        let slots = &self.slots[(episode - self.round.first_index) as usize..];
        slots.iter().step_by(self.round.seeds.len()).cloned().collect()
    }
}

#[derive(Clone)]
pub struct Comparing {
    /// The two genomes, or their pairing.
    candidates: Vec<Genome>,
    /// With `versus`, each genome's pairing with itself. These play the seed of a failed match, to
    /// show whose failure it was.
    self_pairings: Option<[Genome; 2]>,
    most_episodes: u32,
    /// The rounds that are not read yet, in order.
    open: VecDeque<OpenRound>,
    /// By episode.
    self_plays: BTreeMap<u32, OpenRound>,
    /// Failed matches whose self-plays are not opened yet.
    newly_failed: Vec<u32>,
    opened: u32,
    read: u32,
    evidence: Evidence,
}

impl Comparing {
    pub fn new(spec: &Spec, comparison: Comparison) -> Self {
        let Comparison { genome, against, most_episodes, bounds, elo_model, games } = comparison;
        let (problem, domain) = (&spec.problem, &spec.problem.domain);
        let self_pairings =
            domain.versus.then(|| [&genome, &against].map(|one| Pairing::new(one, one).pack()));
        let (candidates, test) = match domain.versus {
            true => (
                vec![Pairing::new(&genome, &against).pack()],
                bounds.map(|bounds| Sprt::of_matches(bounds, elo_model, games)),
            ),
            false => (vec![genome, against], bounds.map(Sprt::of_gains)),
        };
        let most_episodes = match domain.noisy {
            true => most_episodes.min(problem.validation_cases.unwrap_or(u32::MAX)),
            false if problem.is_certain() => 1,
            false => CHECKED_SEEDS,
        };
        Self {
            candidates,
            self_pairings,
            most_episodes,
            open: VecDeque::new(),
            self_plays: BTreeMap::new(),
            newly_failed: Vec::new(),
            opened: 0,
            read: 0,
            evidence: Evidence::new(problem.goal, domain.noisy, domain.versus, test),
        }
    }

    pub fn is_over(&self) -> bool {
        self.read == self.most_episodes || self.evidence.is_enough()
    }

    /// The rounds that still lack outcomes.
    pub fn pending_rounds(&self) -> Vec<PendingRound> {
        let open = self.open.iter().chain(self.self_plays.values());
        let is_pending =
            |one: &&OpenRound| !self.is_over() && one.slots.iter().any(Option::is_none);
        open.filter(is_pending).map(OpenRound::pending).collect()
    }

    /// Opens the rounds that are due. They are short at first, so that a clear case ends soon.
    pub fn open_rounds(&mut self, spec: &Spec, salt: u64) -> Vec<PendingRound> {
        let mut new = Vec::new();
        if self.is_over() {
            return new;
        }
        if let Some(pairings) = &self.self_pairings {
            for at in self.newly_failed.drain(..) {
                let round = OpenRound::new(spec, salt, SELF_PLAYS + at, pairings, at..at + 1);
                new.push(round.pending());
                self.self_plays.insert(at, round);
            }
        }
        while self.opened < self.most_episodes.min(AHEAD + 2 * self.read) {
            let first = self.opened;
            self.opened = self.most_episodes.min(first + (first / 16).clamp(2, 1024));
            let round = OpenRound::new(spec, salt, first, &self.candidates, first..self.opened);
            new.push(round.pending());
            self.open.push_back(round);
        }
        new
    }

    /// Takes outcomes of the round with this key.
    pub fn fill(&mut self, key: u32, played: impl Iterator<Item = (u32, Played)>) {
        let round = match key.checked_sub(SELF_PLAYS) {
            Some(episode) => self.self_plays.get_mut(&episode),
            None => (self.open.binary_search_by_key(&key, |one| one.round.first_index).ok())
                .map(|position| &mut self.open[position]),
        };
        let Some(OpenRound { slots, .. }) = round else { return };
        let are_matches = self.self_pairings.is_some() && key < SELF_PLAYS;
        for (slot, played) in played {
            if are_matches && played.is_err() && slots[slot as usize].is_none() {
                self.newly_failed.push(key + slot);
            }
            slots[slot as usize].get_or_insert(played);
        }
        while !self.is_over() && self.read_episode().is_some() {}
    }

    /// `None` if the next one lacks an outcome.
    fn read_episode(&mut self) -> Option<()> {
        let front = self.open.front()?;
        match &front.outcomes(self.read)?[..] {
            [played @ Ok(_)] => self.evidence.push_match(played, &[]),
            [failed] => {
                let self_plays = self.self_plays.get(&self.read)?.outcomes(self.read)?;
                self.self_plays.remove(&self.read);
                self.evidence.push_match(failed, &self_plays);
            }
            sides => self.evidence.push_pair(sides),
        }
        self.read += 1;
        if self.read == front.round.first_index + front.round.seeds.len() as u32 {
            self.open.pop_front();
        }
        Some(())
    }

    pub fn findings(&self) -> Findings {
        self.evidence.findings()
    }
}
