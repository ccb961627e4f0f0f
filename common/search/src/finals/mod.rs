//! The end of a run: finalists race on selection seeds, and then the winner and the baselines play
//! validation seeds, on which nothing was ever selected.

mod front;

use std::collections::BTreeMap;

use archipel_core::elo;
use archipel_core::episode::Purpose;
use archipel_core::fitness::Scored;
use archipel_core::spec::{Evaluation, Spec, Start};
use archipel_core::statistics::{Estimate, Summary};

pub use front::MeasuredFront;

use crate::front::archive::Archive;
use crate::race::{Race, RaceSetup};
use crate::{Frontier, Leader, PendingRound, Played, RoundOwner};

const MOST_FINALISTS: usize = 8;

/// A genome's score on the validation seeds.
#[derive(Clone, Debug, PartialEq)]
pub struct Validation {
    pub mean: f64,
    pub stderr: f64,
    /// Those that the mean is over.
    pub episodes: u32,
    pub metrics: BTreeMap<String, f64>,
    pub violation: f64,
    /// Episodes that failed, which the mean leaves out.
    pub failures: u32,
    /// With `versus`: its lead over the anchor.
    pub elo: Option<Estimate>,
}

/// Another genome on the winner's validation seeds.
#[derive(Clone, Debug, PartialEq)]
pub struct Baseline {
    pub name: String,
    pub mean: f64,
    pub stderr: f64,
    pub feasible: bool,
    /// By how much the winner is better, episode for episode.
    pub gain: Estimate,
    /// With several objectives: the mean of each.
    pub scores: BTreeMap<String, f64>,
}

#[derive(Clone)]
pub struct Measurement {
    pub winner: Leader,
    /// `None` if every episode failed.
    pub validation: Option<Validation>,
    pub baselines: Vec<Baseline>,
    /// With several objectives.
    pub front: Option<MeasuredFront>,
    /// Why baselines or episodes are missing.
    pub remarks: Vec<String>,
    pub timed_out: bool,
}

#[derive(Clone)]
pub struct Finals {
    pub(crate) generation: u64,
    pub(crate) episodes: u32,
    /// Once validation has begun: the winner, and under noise the rest of its front.
    pub(crate) finalists: Vec<Leader>,
    /// Whether they are a front from which the lucky ones have been dropped.
    pub(crate) is_front_selected: bool,
    /// Whether their validation is being played a second time.
    pub(crate) has_repeated: bool,
    /// Without noise: the run's front, which needs no more episodes.
    pub(crate) known_front: Vec<Leader>,
    /// The names of the race's candidates after the winner, once validation has begun.
    pub(crate) baselines: Vec<String>,
    pub(crate) race: Race,
    pub(crate) timed_out: bool,
}

impl Finals {
    /// `None` before the first generation ends.
    pub fn new(spec: &Spec, frontier: &Frontier, episodes: u32) -> Option<Self> {
        let mut finalists = vec![frontier.leader.clone()?];
        match (spec.problem.domain.noisy, &frontier.archive.members[..]) {
            (false, _) => {}
            (true, []) if spec.problem.domain.has_front() => {}
            (true, []) => add_rivals(&mut finalists, spec, frontier),
            (true, members) => finalists = members.into(),
        }
        Some(Self::among(finalists, spec, frontier, episodes))
    }

    pub fn among(finalists: Vec<Leader>, spec: &Spec, frontier: &Frontier, episodes: u32) -> Self {
        let episodes = if spec.problem.domain.noisy { episodes } else { 1 };
        // A case that is played twice would shrink the error and tell nothing new.
        let episodes = episodes.min(spec.problem.validation_cases.unwrap_or(u32::MAX));
        let race = Race::new(Vec::new(), spec.evaluation.latest());
        let generation = frontier.counts.generations;
        let known_front =
            if spec.problem.domain.noisy { Vec::new() } else { frontier.archive.members.clone() };
        let mut finals = Self {
            generation,
            episodes,
            finalists,
            is_front_selected: false,
            has_repeated: false,
            known_front,
            baselines: Vec::new(),
            race,
            timed_out: false,
        };
        finals.begin_race(spec);
        finals
    }

    /// Its round, if that still lacks outcomes.
    pub fn pending_round(&self, spec: &Spec, salt: u64) -> Option<PendingRound> {
        (!self.is_complete()).then(|| self.race.pending_round(spec, self.setup(spec), salt))
    }

    pub fn is_complete(&self) -> bool {
        self.race.is_complete()
    }

    pub fn episodes_left(&self, spec: &Spec) -> u64 {
        let planned = self.setup(spec).evaluation.most_episodes(self.race.candidates.len());
        let begun: usize = self.race.rounds.iter().map(|round| round.slots.len()).sum();
        let others =
            if spec.problem.domain.has_front() { self.finalists.len() as u64 - 1 } else { 0 };
        let genomes = if self.is_selecting() { validated(spec) + others } else { 0 };
        planned.saturating_sub(begun as u64)
            + self.race.missing()
            + genomes * u64::from(self.episodes)
    }

    /// About the most nanoseconds that [`close_round`](Self::close_round) takes.
    pub fn cost(&self, spec: &Spec) -> u64 {
        let candidates = self.race.candidates.len() + spec.baseline_count();
        Race::cost(candidates, &evaluation(1, self.episodes))
            + front::cost(spec)
            + 10 * (candidates * spec.problem.domain.space.max_genes()) as u64
    }

    /// Enters outcomes of the open round, and says whether it is now complete.
    pub fn fill(&mut self, slots: impl Iterator<Item = (u32, Played)>) -> bool {
        self.race.fill(slots)
    }

    /// Goes on to the next round, or else returns the result.
    pub fn close_round(&mut self, spec: &Spec) -> Option<Measurement> {
        let (goal, setup) = (spec.problem.goal, self.setup(spec));
        if self.race.next_round(&setup.evaluation, goal, 1) {
            return None;
        }
        let mut failures =
            (0..self.race.candidates.len()).flat_map(|candidate| self.race.failures_of(candidate));
        self.timed_out |= failures.any(|failure| failure.timed_out());
        drop(failures);
        if spec.problem.domain.has_front() {
            return self.close_round_of_front(spec);
        }
        if setup.purpose == Purpose::Validation {
            return Some(self.measure(spec, self.winner(spec)));
        }
        let ranking = self.race.ranking(&self.race.tallies(), goal);
        let winner = (0..ranking.len()).min_by_key(|&finalist| ranking[finalist]).unwrap_or(0);
        self.finalists = vec![self.finalists.swap_remove(winner)];
        self.begin_race(spec);
        None
    }

    fn is_selecting(&self) -> bool {
        self.finalists.len() > 1 && !self.is_front_selected
    }

    fn setup(&self, spec: &Spec) -> RaceSetup {
        let (purpose, evaluation) = match self.is_selecting() {
            true if spec.problem.domain.has_front() => {
                (Purpose::Selection, front::selection(self.episodes))
            }
            true => (Purpose::Selection, evaluation(self.finalists.len(), self.episodes)),
            false => (Purpose::Validation, evaluation(1, self.episodes)),
        };
        RaceSetup { owner: RoundOwner::Finals, purpose, generation: self.generation, evaluation }
    }

    fn begin_race(&mut self, spec: &Spec) {
        let mut candidates: Vec<_> =
            self.finalists.iter().map(|finalist| finalist.scored.genome.clone()).collect();
        if !self.is_selecting() {
            // The anchor need not play itself.
            let baselines = spec.baselines().into_iter().skip(spec.anchor.iter().len());
            let (names, genomes): (Vec<_>, Vec<_>) = baselines.unzip();
            self.baselines = names;
            candidates.extend(genomes);
        }
        let pairings = match spec.problem.domain.versus {
            true => candidates.iter().map(|genome| spec.to_play(genome)).collect(),
            false => Vec::new(),
        };
        self.race = Race { pairings, ..Race::new(candidates, &self.setup(spec).evaluation) };
    }

    /// With its place in the race. Without noise, a start that the search has not reached or not
    /// played is the winner if it is better.
    fn winner(&self, spec: &Spec) -> (usize, Leader) {
        let (goal, found) = (spec.problem.goal, self.finalists[0].clone());
        let tallies = self.race.tallies();
        let starts = (1..tallies.len())
            .zip(&spec.starts)
            .filter(|(_, start)| !spec.problem.domain.noisy && start.genome == start.centre);
        let scored = |(place, start): (usize, &Start)| {
            (place, Scored::new(start.genome.clone(), tallies[place].fitness(goal)))
        };
        let record = found.scored.fitness.min(tallies[0].fitness(goal));
        match starts.map(scored).min_by_key(|(_, scored)| scored.fitness) {
            Some((place, scored)) if scored.fitness < record => (place, Leader { scored, ..found }),
            _ => (0, found),
        }
    }

    fn measure(&self, spec: &Spec, (place, winner): (usize, Leader)) -> Measurement {
        let (race, goal) = (&self.race, spec.problem.goal);

        let validation = |candidate| {
            let Summary { score, violation, episodes, metrics, .. } =
                Summary::of(race.outcomes_of(candidate));
            let (mean, stderr, failures) = (score.mean, score.stderr, self.episodes - episodes);
            (episodes > 0).then_some(Validation {
                mean,
                stderr,
                episodes,
                metrics,
                violation,
                failures,
                elo: spec.problem.domain.versus.then(|| elo::of_share(score)),
            })
        };
        let baseline = |(candidate, name): (usize, &String)| {
            let Validation { mean, stderr, violation, .. } = validation(candidate)?;
            let pairs = race.played_by(place).zip(race.played_by(candidate));
            let gains = pairs.filter_map(|(ours, theirs)| {
                Some(goal.cost(theirs.as_ref().ok()?.score - ours.as_ref().ok()?.score))
            });
            let gains = gains.map(|gain| gain.clamp(f64::MIN, f64::MAX));
            let feasible = violation == 0.0;
            let costs: Vec<_> =
                self.estimates(spec, candidate).iter().map(|cost| cost.mean).collect();
            let scores = spec
                .problem
                .objectives
                .scores(&costs)
                .map(|(name, score)| (name.into(), score))
                .collect();
            Some(Baseline {
                name: name.clone(),
                mean,
                stderr,
                feasible,
                gain: Estimate::of(gains),
                scores,
            })
        };
        let remark = |(candidate, name): (usize, &str)| {
            let (cause, count) =
                (&race.failures_of(candidate).next()?.cause, race.failures_of(candidate).count());
            Some(format!("{name} failed {count} of {} validation episodes: {cause}", self.episodes))
        };
        let anchor = spec.anchor.as_ref().zip(validation(place)).map(|(anchor, winner)| Baseline {
            name: anchor.name.clone(),
            mean: 0.5,
            stderr: 0.0,
            feasible: true,
            gain: Estimate { mean: winner.mean - 0.5, stderr: winner.stderr },
            scores: BTreeMap::new(),
        });
        let baselines = (self.finalists.len()..).zip(&self.baselines);
        let others = baselines.clone().filter_map(baseline);
        let names = [(place, "the winner")]
            .into_iter()
            .chain(baselines.map(|(at, name)| (at, name.as_str())));
        Measurement {
            winner,
            validation: validation(place),
            baselines: anchor.into_iter().chain(others).collect(),
            remarks: names.filter_map(remark).collect(),
            front: None,
            timed_out: self.timed_out,
        }
    }
}

/// The most episodes that picking and validating a run's winner can cost.
pub fn most_final_episodes(spec: &Spec) -> u64 {
    let episodes = spec.evaluation.latest().validation_episodes;
    if spec.problem.domain.has_front() && spec.problem.domain.noisy {
        // At most half of a generation are parents, of whom the front is made.
        let members = (spec.candidates() / 2).clamp(1, Archive::capacity(spec) as u64);
        return members * u64::from(front::selection(episodes).episodes)
            + u64::from(episodes) * (validated(spec) + members - 1);
    }
    let each = if spec.problem.domain.versus { 1 } else { 2 };
    let finalists = (each * spec.islands().count()).min(MOST_FINALISTS);
    let selection = if spec.problem.domain.noisy && finalists > 1 {
        evaluation(finalists, episodes).most_episodes(finalists)
    } else {
        0
    };
    selection + u64::from(episodes) * validated(spec)
}

/// How many genomes play the validation: the winner, and the baselines but the anchor.
fn validated(spec: &Spec) -> u64 {
    (1 + spec.baseline_count() - spec.anchor.iter().len()) as u64
}

/// Several finalists race until two are left. One alone is validated, with its metrics.
fn evaluation(finalists: usize, episodes: u32) -> Evaluation {
    let rounds = finalists.next_power_of_two().ilog2().clamp(1, episodes);
    Evaluation { episodes, rounds, validation_episodes: 0, record: finalists == 1, timeout: None }
}

/// The other islands' recommendations, and then each island's best candidate.
fn add_rivals(finalists: &mut Vec<Leader>, spec: &Spec, frontier: &Frontier) {
    let contender =
        |island| Leader { island: island as u32, scored: frontier.contender(spec, island) };
    let mut contenders: Vec<Leader> = (0..frontier.summaries.len()).map(contender).collect();
    contenders.sort_by_key(|contender| contender.scored.fitness);
    let best_candidate = |contender: &Leader| {
        // It carries its island's honest score, not its own lucky one.
        let genome = frontier.summaries[contender.island as usize].best.genome.clone();
        Leader { island: contender.island, scored: Scored::new(genome, contender.scored.fitness) }
    };
    // With `versus`, the best candidate may only have met the weakest opponent.
    let candidates = contenders.iter().filter(|_| !spec.problem.domain.versus).map(best_candidate);
    for rival in contenders.iter().cloned().chain(candidates) {
        let is_new = finalists.iter().all(|finalist| finalist.scored.genome != rival.scored.genome);
        if is_new && finalists.len() < MOST_FINALISTS {
            finalists.push(rival);
        }
    }
}
