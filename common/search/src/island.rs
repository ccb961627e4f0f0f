//! One algorithm with its generation in progress.

use std::sync::Arc;

use archipel_core::algorithm::Algorithm;
use archipel_core::episode::Purpose;
use archipel_core::fitness::Scored;
use archipel_core::random::{Stream, derive};
use archipel_core::spec::{IslandGroup, Spec};

use crate::race::{Race, RaceSetup};
use crate::record::{FinishedRace, Record};
use crate::{PendingRound, Played, RoundOwner};

/// Sets the algorithms' streams apart from those of episodes, whose purposes count from 0.
const ALGORITHM_STREAM: u64 = u64::MAX;
/// About the most nanoseconds that any algorithm and the island spend on a candidate and on a gene.
const CANDIDATE_COST: u64 = 200;
const GENE_COST: u64 = 50;

/// What an island has its algorithm do next.
pub enum Call {
    /// Takes in these migrants, and begins a generation.
    Ask(Vec<Scored>),
    /// Ends a complete round, and with the last one the generation.
    Tell,
}

/// Clones are cheap: they share the algorithm and the race until one of them changes those.
#[derive(Clone)]
pub struct Island {
    pub index: u32,
    /// Generations finished.
    pub finished: u64,
    pub algorithm: Arc<dyn Algorithm>,
    pub race: Option<Arc<Race>>,
    /// What it would send as migrants, best first.
    pub elite: Vec<Scored>,
}

impl Island {
    pub fn new(spec: &Spec, index: u32, group: &IslandGroup) -> Self {
        let stream = Stream::new(derive(&[spec.seed, ALGORITHM_STREAM, index.into()]));
        let starts: Vec<_> = spec.starts.iter().map(|start| start.centre.clone()).collect();
        let algorithm = group.create(&spec.problem.domain, stream, &starts).into();
        Self { index, finished: 0, algorithm, race: None, elite: Vec::new() }
    }

    pub fn emigrants(&self) -> Vec<Scored> {
        self.elite.iter().filter(|scored| !scored.fitness.is_failed()).cloned().collect()
    }

    /// Its round, if that still lacks outcomes.
    pub fn pending_round(&self, spec: &Spec, salt: u64) -> Option<PendingRound> {
        let race = self.race.as_ref().filter(|race| !race.is_complete())?;
        let generation = self.finished + 1;
        let (owner, evaluation) = (RoundOwner::Island(self.index), *spec.evaluation.at(generation));
        let setup = RaceSetup { owner, purpose: Purpose::Search, generation, evaluation };
        Some(race.pending_round(spec, setup, salt))
    }

    /// Enters outcomes of the open round, and says whether they completed it.
    pub fn fill(&mut self, slots: impl Iterator<Item = (u32, Played)>) -> bool {
        let open = self.race.as_mut().filter(|race| !race.is_complete());
        open.is_some_and(|race| Arc::make_mut(race).fill(slots))
    }

    /// As [`Algorithm::extra_cost`], for all of its next call.
    pub fn call_cost(&self, spec: &Spec) -> u64 {
        let genes = spec.problem.domain.space.max_genes() as u64;
        let population = spec.group_of(self.index as usize).population;
        population as u64 * (CANDIDATE_COST + GENE_COST * genes)
            + Race::cost(population, spec.evaluation.at(self.finished + 1))
            + self.algorithm.extra_cost(genes)
    }

    /// Returns the generation's record if the call ended one. Otherwise a new round is open.
    pub fn call(&mut self, spec: &Spec, call: Call) -> Option<Record> {
        let Call::Ask(migrants) = call else { return self.tell(spec) };
        let domain = &spec.problem.domain;
        if !migrants.is_empty() {
            self.algorithm_mut().immigrate(domain, &migrants);
        }
        if !domain.noisy {
            // They are not played again, and must still travel on round a ring.
            self.add_to_elite(&migrants, spec.migration.migrants);
        }
        let candidates = self.algorithm_mut().ask(domain);
        self.race = Some(Race::new(candidates, spec.evaluation.at(self.finished + 1)).into());
        None
    }

    fn tell(&mut self, spec: &Spec) -> Option<Record> {
        let (domain, goal, generation) =
            (&spec.problem.domain, spec.problem.goal, self.finished + 1);
        let race = self.race.take_if(|race| {
            let places = self.algorithm.favoured_share() * race.candidates.len() as f64;
            let places = places.round().max(1.0) as usize;
            !Arc::make_mut(race).next_round(spec.evaluation.at(generation), goal, places)
        })?;
        let tallies = race.tallies();
        let ranking = race.ranking(&tallies, goal);
        let pair = |(genome, &fitness): (&_, _)| Scored { genome: Clone::clone(genome), fitness };
        let scored: Vec<Scored> = race.candidates.iter().zip(&ranking).map(pair).collect();
        self.algorithm_mut().tell(domain, &scored);

        if domain.noisy {
            self.elite.clear();
        }
        self.add_to_elite(&scored, spec.migration.migrants);
        let best = self.elite[0].clone();
        let recommendation = domain.noisy.then(|| self.algorithm.recommend(domain));
        if let Some(genome) = &recommendation {
            // The recommendation is a better migrant than the luckiest candidate, so it goes first.
            self.elite.retain(|scored| scored.genome != *genome);
            self.elite.insert(0, Scored { genome: genome.clone(), fitness: best.fitness });
            self.elite.truncate(spec.migration.migrants);
        }
        self.finished = generation;
        let (island, race, tallies, ranking) = (self.index, &*race, &tallies, &ranking);
        let finished = FinishedRace { island, generation, race, tallies, ranking };
        Some(Record::new(spec, &finished, best, recommendation))
    }

    /// Copies the algorithm first if a clone of the island shares it.
    fn algorithm_mut(&mut self) -> &mut dyn Algorithm {
        if Arc::get_mut(&mut self.algorithm).is_none() {
            self.algorithm = self.algorithm.duplicate();
        }
        Arc::get_mut(&mut self.algorithm).expect("nothing else has the copy")
    }

    /// Keeps the `size` best distinct genomes, the earlier of equals first.
    fn add_to_elite(&mut self, newcomers: &[Scored], size: usize) {
        let elite = &mut self.elite;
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
