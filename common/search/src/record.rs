//! What one generation of one island leaves behind. Status, stop rules and results read only these.

use std::collections::BTreeMap;

use archipel_core::episode::{Details, Diagnosis, Failure};
use archipel_core::fitness::{Fitness, Goal, Scored};
use archipel_core::genome::Genome;
use archipel_core::spec::Spec;
use archipel_core::statistics::{mean_metrics, mean_of_any};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::diversity;
use crate::island::Conclusion;
use crate::race::{Race, Tally};
use crate::trend::Sample;

/// How many failures a record, and a run's status, describe.
pub const NOTES: usize = 5;

/// A candidate's failure, for people.
#[derive(Clone, Debug, PartialEq)]
pub struct FailureNote {
    pub generation: u64,
    pub island: u32,
    pub cause: String,
    pub log: String,
    pub diagnosis: Option<Diagnosis>,
}

/// One evaluation, as `evaluation.record = "all"` keeps it.
#[derive(Clone, Debug)]
pub struct Recorded {
    pub genome: Genome,
    /// Of its own episodes, untouched by racing.
    pub fitness: Fitness,
    /// What the algorithm was told, where racing made that another.
    pub ranked_as: Option<Fitness>,
    pub episodes: u32,
    pub steps: u64,
    pub metrics: BTreeMap<String, f64>,
    pub values: Box<[f64]>,
    pub failure: Option<String>,
    pub details: Option<Details>,
}

impl Recorded {
    pub(crate) fn new(race: &Race, candidate: usize, tally: &Tally, goal: Goal) -> Self {
        Self {
            genome: race.candidates[candidate].clone(),
            fitness: tally.fitness(goal),
            ranked_as: None,
            episodes: tally.episodes,
            steps: tally.steps,
            metrics: mean_metrics(race.outcomes_of(candidate)),
            values: race.values_of(candidate),
            details: race.details_of(candidate),
            failure: race.failures_of(candidate).next().map(|failure| failure.cause.clone()),
        }
    }
}

/// In arrival order: where a generation's `tell` came among its island's asks.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    /// Which ask it answers, from 1.
    pub number: u64,
    /// How many asks had been made.
    pub asked: u64,
}

/// A generation's share of the run's digest.
pub fn digest(race: &Race, ranking: &[Fitness], conclusion: &Conclusion) -> u64 {
    let mut bytes = Vec::with_capacity(ranking.len() * 16);
    for fitness in ranking {
        bytes.extend(fitness.violation.to_le_bytes());
        bytes.extend(fitness.cost.to_le_bytes());
    }
    xxh3_64_with_seed(&bytes, race.hash ^ conclusion.costs_hash)
}

/// Where an island stands after a generation.
#[derive(Clone)]
pub struct IslandSummary {
    /// Without noise the island's best ever, and with it this generation's best.
    pub best: Scored,
    /// The algorithm's best guess, on a noisy problem.
    pub recommendation: Option<Genome>,
    /// The mean score of the candidates that have one.
    pub mean: Option<f64>,
    pub diversity: f64,
}

#[derive(Clone)]
pub struct Record {
    /// Its share of the run's digest.
    pub digest: u64,
    pub evaluations: u64,
    pub episodes: u64,
    pub steps: u64,
    pub failures: u64,
    pub timed_out: bool,
    pub notes: Vec<FailureNote>,
    pub summary: IslandSummary,
    /// The fresh episodes of the previous recommendation, on a noisy problem.
    pub replay: Option<Sample>,
    /// With several objectives: what it offers to the run's archive.
    pub front: Vec<Scored>,
    pub recorded: Vec<Recorded>,
    pub arrival: Option<Arrival>,
    /// Whether with it every genome of the space has been played.
    pub exhausts: bool,
    /// Whether old candidates were played again in it.
    pub has_replay: bool,
}

/// A generation whose race is over.
pub struct FinishedRace<'a> {
    pub island: u32,
    pub generation: u64,
    pub arrival: Option<Arrival>,
    pub race: &'a Race,
    pub tallies: &'a [Tally],
    pub ranking: &'a [Fitness],
}

impl Record {
    pub fn new(spec: &Spec, finished: &FinishedRace, conclusion: Conclusion) -> Self {
        let &FinishedRace { island, generation, arrival, race, tallies, ranking } = finished;
        let digest = digest(race, ranking, &conclusion);
        let Conclusion { best, recommendation, exhausts, has_replay, front, .. } = conclusion;
        let problem = &spec.problem;
        let goal = problem.goal;
        let failed: Vec<usize> =
            (0..tallies.len()).filter(|&candidate| tallies[candidate].failed).collect();
        let note = |failure: &Failure| FailureNote {
            generation,
            island,
            cause: failure.cause.clone(),
            log: failure.log.clone(),
            diagnosis: Some(failure.diagnose()),
        };
        let scores = tallies.iter().filter_map(|tally| tally.fitness(goal).score(goal));
        let record = |(candidate, tally): (usize, &Tally)| Recorded {
            ranked_as: Some(ranking[candidate]).filter(|rank| *rank != tally.fitness(goal)),
            ..Recorded::new(race, candidate, tally, goal)
        };
        Self {
            digest,
            front,
            arrival,
            exhausts,
            has_replay,
            evaluations: tallies.len() as u64,
            episodes: tallies.iter().map(|tally| u64::from(tally.episodes)).sum(),
            steps: tallies.iter().fold(0, |steps, tally| steps.saturating_add(tally.steps)),
            failures: failed.len() as u64,
            timed_out: failed
                .iter()
                .flat_map(|&candidate| race.failures_of(candidate))
                .any(Failure::timed_out),
            notes: failed
                .iter()
                .filter_map(|&candidate| race.failures_of(candidate).next())
                .take(NOTES)
                .map(note)
                .collect(),
            summary: IslandSummary {
                best,
                recommendation,
                mean: mean_of_any(scores),
                diversity: diversity::estimate(&problem.domain.space, &race.candidates),
            },
            replay: problem.domain.noisy.then(|| Sample::of_played(race.first_played_by(0))),
            recorded: match spec.evaluation.at(generation).record {
                true => tallies.iter().enumerate().map(record).collect(),
                false => Vec::new(),
            },
        }
    }
}
