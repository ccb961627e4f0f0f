//! One algorithm with its generation in progress.

use std::collections::VecDeque;

use archipel_core::algorithm::Algorithm;
use archipel_core::episode::Purpose;
use archipel_core::fitness::Scored;
use archipel_core::random::{Stream, derive};
use archipel_core::spec::{IslandGroup, Spec};
use serde::{Deserialize, Serialize};

use super::race::{Course, Race};
use super::record::{Finished, Record};
use super::{Lane, Opening, Played};

/// Sets the algorithms' streams apart from those of episodes, whose purposes count from 0.
const ALGORITHM_STREAM: u64 = u64::MAX;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct IslandState {
    index: u32,
    /// Generations finished.
    finished: u64,
    race: Option<Race>,
    /// What it would send as migrants, best first.
    elite: Vec<Scored>,
    /// Of the generations beyond the frontier.
    records: VecDeque<Record>,
}

pub struct Island {
    pub algorithm: Box<dyn Algorithm>,
    pub state: IslandState,
    /// Whether it differs from its last checkpoint.
    pub is_dirty: bool,
}

impl Island {
    pub fn new(spec: &Spec, index: u32, group: &IslandGroup) -> Self {
        let stream = Stream::new(derive(&[spec.seed, ALGORITHM_STREAM, index.into()]));
        let starts: Vec<_> = spec.starts.iter().map(|start| start.centre.clone()).collect();
        let algorithm = group.create(&spec.problem.domain, stream, &starts);
        Self { algorithm, state: IslandState { index, ..IslandState::default() }, is_dirty: true }
    }

    pub fn race(&self) -> Option<&Race> {
        self.state.race.as_ref()
    }

    /// Generations begun.
    pub fn begun(&self) -> u64 {
        self.state.finished + u64::from(self.state.race.is_some())
    }

    pub fn has_record(&self) -> bool {
        !self.state.records.is_empty()
    }

    pub fn take_record(&mut self) -> Option<Record> {
        self.is_dirty = true;
        self.state.records.pop_front()
    }

    pub fn emigrants(&self) -> Vec<Scored> {
        self.state.elite.iter().filter(|scored| !scored.fitness.is_failed()).cloned().collect()
    }

    pub fn begin(&mut self, spec: &Spec, migrants: &[Scored]) {
        let problem = &spec.problem;
        if !migrants.is_empty() {
            self.algorithm.immigrate(&problem.domain, migrants);
        }
        if !problem.domain.noisy {
            // They are not played again, and must still travel on round a ring.
            self.admit(migrants, spec.migration.migrants);
        }
        let candidates = self.algorithm.ask(&problem.domain);
        self.state.race = Some(Race::new(candidates, spec.evaluation.at(self.state.finished + 1)));
        self.is_dirty = true;
    }

    pub fn opening(&self, spec: &Spec, salt: u64) -> Option<Opening> {
        let generation = self.state.finished + 1;
        let evaluation = *spec.evaluation.at(generation);
        let course = Course {
            lane: Lane::Island(self.state.index),
            purpose: Purpose::Search,
            generation,
            evaluation,
        };
        Some(self.race()?.opening(spec, course, salt))
    }

    /// Enters outcomes of the open round, and says whether it is now complete.
    pub fn fill(&mut self, slots: impl Iterator<Item = (u32, Played)>) -> bool {
        self.is_dirty = true;
        self.state.race.as_mut().is_some_and(|race| race.fill(slots))
    }

    /// Goes on to the next round, or else ends the generation and returns its number.
    pub fn close_round(&mut self, spec: &Spec) -> Option<u64> {
        let problem = &spec.problem;
        let (generation, goal, noisy) =
            (self.state.finished + 1, problem.goal, problem.domain.noisy);
        let population = self.race()?.candidates.len() as f64;
        let places = (self.algorithm.favoured_share() * population).round().max(1.0) as usize;
        let race = self
            .state
            .race
            .take_if(|race| !race.next_round(spec.evaluation.at(generation), goal, places))?;
        let tallies = race.tallies();
        let ranking = race.ranking(&tallies, goal);
        let pair = |(genome, &fitness): (&_, _)| Scored { genome: Clone::clone(genome), fitness };
        let scored: Vec<Scored> = race.candidates.iter().zip(&ranking).map(pair).collect();
        self.algorithm.tell(&problem.domain, &scored);

        if noisy {
            self.state.elite.clear();
        }
        self.admit(&scored, spec.migration.migrants);
        let best = self.state.elite[0].clone();
        let recommendation = noisy.then(|| self.algorithm.recommend(&problem.domain));
        if let Some(genome) = &recommendation {
            // The recommendation is a better migrant than the luckiest candidate, so it goes first.
            self.state.elite.retain(|scored| scored.genome != *genome);
            self.state.elite.insert(0, Scored { genome: genome.clone(), fitness: best.fitness });
            self.state.elite.truncate(spec.migration.migrants);
        }
        let finished = Finished {
            island: self.state.index,
            generation,
            race: &race,
            tallies: &tallies,
            ranking: &ranking,
        };
        self.state.records.push_back(Record::new(spec, &finished, best, recommendation));
        self.state.finished = generation;
        Some(generation)
    }

    /// Keeps the `size` best distinct genomes, the earlier of equals first.
    fn admit(&mut self, newcomers: &[Scored], size: usize) {
        let elite = &mut self.state.elite;
        for newcomer in newcomers {
            if elite.len() == size && newcomer.fitness >= elite[size - 1].fitness {
                continue;
            }
            let place = elite.partition_point(|member| member.fitness <= newcomer.fitness);
            let mut equals =
                elite[..place].iter().rev().take_while(|member| member.fitness == newcomer.fitness);
            if !equals.any(|member| member.genome == newcomer.genome) {
                elite.insert(place, newcomer.clone());
                elite.truncate(size);
            }
        }
    }
}
