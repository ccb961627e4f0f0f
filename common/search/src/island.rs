//! One algorithm, and the calls that a search makes of it.

use std::sync::Arc;

use archipel_core::algorithm::{Algorithm, unshared};
use archipel_core::episode::Purpose;
use archipel_core::fitness::Scored;
use archipel_core::genome::Genome;
use archipel_core::prior::Prior;
use archipel_core::random::{Stream, derive};
use archipel_core::spec::{IslandGroup, ResultOrder, Spec};
use archipel_core::versus::Pairing;

use crate::front::archive::Archive;
use crate::front::{point, spread};
use crate::mailbox::Mailbox;
use crate::opponents::Opponents;
use crate::preprocess::{Preprocessor, SharedResults};
use crate::race::{Race, RaceSetup};
use crate::record::{Arrival, FinishedRace, Record};
use crate::replay::Replay;
use crate::{Leader, PendingRound, RoundOwner, SearchState};

/// Sets the algorithms' streams apart from those of episodes, whose purposes count from 0.
const ALGORITHM_STREAM: u64 = u64::MAX;
/// About the most nanoseconds that any algorithm and the island spend on a candidate and on a gene.
const CANDIDATE_COST: u64 = 200;
const GENE_COST: u64 = 50;
/// A replay may end in a new algorithm, with a model of thousands of evaluations.
const REPLAY_COST: u64 = 100_000_000;

/// What an island has its algorithm do next.
pub struct Call {
    pub news: News,
    pub action: Action,
}

/// What comes in from other islands before a call.
#[derive(Default)]
pub struct News {
    pub migrants: Vec<Scored>,
    /// [Shared](SharedResults) ones.
    pub results: Vec<Scored>,
}

impl News {
    /// What is due for one of so many islands after its last generation. `None` while it has to wait.
    pub fn collect(
        (mailbox, shared): (&Mailbox, &SharedResults),
        spec: &Spec,
        islands: u32,
        &Island { finished, index, .. }: &Island,
    ) -> Option<Self> {
        let migrants = mailbox.collect(&spec.migration, islands, finished, index)?;
        Some(Self { migrants, results: shared.collect(spec, islands, finished, index)? })
    }
}

/// What a generation has come to.
pub struct Conclusion {
    pub best: Scored,
    /// Under noise.
    pub recommendation: Option<Genome>,
    /// Whether it was the last that the space has.
    pub exhausts: bool,
    pub has_replay: bool,
    /// With several objectives: a hash of all their costs, and what it offers to the run's archive.
    pub costs_hash: u64,
    pub front: Vec<Scored>,
    /// All its results, if other islands want them.
    pub shared: Option<Vec<Scored>>,
}

pub enum Action {
    Ask,
    /// Ends the complete round of the open generation at this position, and with its last round
    /// the generation.
    Tell(usize, OpenGeneration),
}

pub enum Reply {
    Asked(OpenGeneration),
    NextRound(usize, OpenGeneration),
    /// With the results to share.
    Told(usize, Box<Record>, Option<Vec<Scored>>),
}

/// A generation that has been asked for, and not yet told.
#[derive(Clone)]
pub struct OpenGeneration {
    /// Which of its island's asks it is, from 1. That picks its seeds and its evaluation.
    pub number: u64,
    pub race: Arc<Race>,
}

impl OpenGeneration {
    /// Its round, if that still lacks outcomes.
    pub fn pending_round(
        &self,
        island: u32,
        spec: &Spec,
        state: &SearchState,
    ) -> Option<PendingRound> {
        let (generation, evaluation) = (self.number, *spec.evaluation.at(self.number));
        let is_wanted =
            spec.order() == ResultOrder::Arrival || generation <= state.last_generation(spec);
        let owner = RoundOwner::Island(island, generation);
        let setup = RaceSetup { owner, purpose: Purpose::Search, generation, evaluation };
        (is_wanted && !self.race.is_complete())
            .then(|| self.race.pending_round(spec, setup, state.round_salt()))
    }
}

/// Clones are cheap: they share the algorithm until one of them changes it.
#[derive(Clone)]
pub struct Island {
    pub index: u32,
    /// Generations asked for, and told.
    pub asked: u64,
    pub finished: u64,
    /// Whether it has taken in the migrants that are due after its last generation.
    pub has_migrants: bool,
    pub algorithm: Arc<dyn Algorithm>,
    pub preprocessor: Option<Arc<Preprocessor>>,
    /// What it would send as migrants, best first.
    pub elite: Vec<Scored>,
    pub opponents: Opponents,
    pub replay: Option<Box<Replay>>,
}

impl Island {
    pub fn new(spec: &Spec, index: u32, group: &IslandGroup) -> Self {
        let stream = Stream::new(derive(&[spec.seed, ALGORITHM_STREAM, index.into()]));
        let (preprocessor, algorithm) = if let Some(prior) = &spec.prior {
            let (preprocessor, algorithm) =
                Preprocessor::inheriting(spec, group, stream, &prior.without_scores(), 0);
            (Some(preprocessor.into()), algorithm.into())
        } else if group.preprocess {
            let (preprocessor, algorithm) = Preprocessor::new(spec, group, stream);
            (Some(preprocessor.into()), algorithm.into())
        } else {
            let starts: Vec<_> = spec.starts.iter().map(|start| start.centre.clone()).collect();
            (None, group.create(&spec.problem.domain, stream, &starts).into())
        };
        let (elite, opponents) = Default::default();
        let replay = spec.prior.clone().filter(|prior| !prior.evaluations.is_empty());
        let replay = replay.map(|prior| Replay::new(prior, Vec::new()).into());
        Self {
            index,
            asked: 0,
            finished: 0,
            has_migrants: false,
            algorithm,
            preprocessor,
            elite,
            opponents,
            replay,
        }
    }

    /// Whether it has asked for every genome of the space, and so asks no more.
    pub fn is_exhausted(&self) -> bool {
        self.preprocessor.as_ref().is_some_and(|preprocessor| preprocessor.is_exhausted())
    }

    pub fn emigrants(&self, spec: &Spec) -> Vec<Scored> {
        let (front, migration) = (self.front(spec), &spec.migration);
        if front.is_empty() {
            return self
                .elite
                .iter()
                .filter(|scored| !scored.fitness.is_failed())
                .cloned()
                .collect();
        }
        let points: Vec<_> = front
            .iter()
            .map(|scored| point(&scored.values[..spec.problem.domain.objectives]))
            .collect();
        let turn = self.finished / migration.every + u64::from(self.index);
        spread(&points, migration.migrants, turn).into_iter().map(|at| front[at].clone()).collect()
    }

    /// Its algorithm's, in the problem's genes.
    fn front(&self, spec: &Spec) -> Vec<Scored> {
        if self.preprocessor.is_none() {
            return self.algorithm.front(&spec.problem.domain);
        }
        let decode =
            |scored: Scored| Scored { genome: spec.encoding.decode(&scored.genome), ..scored };
        self.algorithm.front(&spec.encoding.domain).into_iter().map(decode).collect()
    }

    /// Under noise one play says little, so the algorithm's means go before the generation's results.
    fn offer_to_archive(&self, spec: &Spec, generation: &[Scored]) -> Vec<Scored> {
        let own = if spec.problem.domain.noisy { self.front(spec) } else { Vec::new() };
        let offered = if own.is_empty() { generation } else { &own };
        let offered =
            offered.iter().map(|scored| Leader { island: self.index, scored: scored.clone() });
        Archive::of(spec, offered).members.into_iter().map(|member| member.scored).collect()
    }

    /// As [`Algorithm::ask_cost`], for all of a call.
    pub fn cost(&self, spec: &Spec, call: &Call) -> u64 {
        let genes = spec.problem.domain.space.max_genes() as u64;
        let population = spec.group_of(self.index as usize).population;
        let (number, extra) = match &call.action {
            Action::Ask => (self.asked + 1, self.algorithm.ask_cost(genes)),
            Action::Tell(_, open) => (open.number, self.algorithm.tell_cost(genes)),
        };
        // A preprocessor goes over each candidate again, and over more where it looks for a new one.
        let passes = if self.preprocessor.is_some() {
            4 * population + call.news.results.len()
        } else {
            population
        };
        passes as u64 * (CANDIDATE_COST + GENE_COST * genes)
            + Race::cost(population, spec.evaluation.at(number))
            + extra
            + if self.replay.is_some() { REPLAY_COST } else { 0 }
    }

    pub fn call(&mut self, spec: &Spec, Call { news, action }: Call) -> Reply {
        self.take_in(spec, &news);
        match action {
            Action::Ask => {
                let race = self.ask(spec).into();
                Reply::Asked(OpenGeneration { number: self.asked, race })
            }
            Action::Tell(position, open) => self.tell(spec, position, open),
        }
    }

    pub fn take_in(&mut self, spec: &Spec, News { migrants, results }: &News) {
        self.has_migrants = true;
        if let Some(preprocessor) = self.preprocessor.as_mut().filter(|_| !results.is_empty()) {
            Arc::make_mut(preprocessor).remember(results);
        }
        match &mut self.preprocessor {
            _ if migrants.is_empty() => {}
            Some(own) => Arc::make_mut(own).immigrate(spec, migrants, &mut self.algorithm),
            None => unshared(&mut self.algorithm).immigrate(&spec.problem.domain, migrants),
        }
        if !spec.problem.domain.noisy {
            // They are not played again, and must still travel on round a ring.
            self.add_to_elite(migrants, spec.migration.migrants);
        }
    }

    pub fn ask(&mut self, spec: &Spec) -> Race {
        self.asked += 1;
        let candidates = match &mut self.preprocessor {
            Some(own) => {
                let population = spec.group_of(self.index as usize).population;
                Arc::make_mut(own).ask(spec, population, &mut self.algorithm)
            }
            None => unshared(&mut self.algorithm).ask(&spec.problem.domain),
        };
        let race = match &spec.anchor {
            Some(anchor) => self.matches(spec, candidates, &anchor.genome),
            None => Race::new(candidates, spec.evaluation.at(self.asked)),
        };
        match self.replay.as_mut().filter(|replay| !replay.has_joined) {
            Some(replay) => {
                replay.has_joined = true;
                race.again_with(replay.candidates(), spec, spec.evaluation.at(self.asked))
            }
            None => race,
        }
    }

    /// Begins anew from a prior, all of whose scores hold, while so many generations stay open.
    pub fn inherit(&mut self, spec: &Spec, prior: &Prior, open: usize) -> &mut Preprocessor {
        let stream =
            Stream::new(derive(&[spec.seed, ALGORITHM_STREAM, self.index.into(), self.asked]));
        let group = spec.group_of(self.index as usize);
        let (preprocessor, algorithm) = Preprocessor::inheriting(spec, group, stream, prior, open);
        self.algorithm = algorithm.into();
        Arc::make_mut(self.preprocessor.insert(preprocessor.into()))
    }

    /// Takes the results of a replay, and of the `others` that it joined, which the algorithm was told.
    fn end_replay(&mut self, spec: &Spec, replay: &Replay, results: &[Scored], others: &[Scored]) {
        if spec.problem.domain.noisy {
            let mut works: Vec<_> = results
                .iter()
                .filter(|one| !one.fitness.is_failed() && spec.anchor.is_none())
                .cloned()
                .collect();
            works.sort_by_key(|scored| scored.fitness);
            works.retain(|scored| others.iter().all(|other| scored.fitness < other.fitness));
            return self.take_in(spec, &News { migrants: works, results: Vec::new() });
        }
        if replay.may_go_on && replay.confirms(results) {
            return;
        }
        let (prior, open) =
            (replay.revised(results, others), (self.asked - self.finished - 1) as usize);
        let preprocessor = self.inherit(spec, &prior, open);
        preprocessor.remember(&[results, others].concat());
        // Another program may differ where the replay has not looked.
        if replay.prior.is_same_program {
            preprocessor.remember(&prior.evaluations);
        }
    }

    /// The recommendation plays once more, ahead of the others, to be measured against the anchor.
    fn matches(&self, spec: &Spec, mut candidates: Vec<Genome>, anchor: &Genome) -> Race {
        let own = match &self.preprocessor {
            Some(own) => own.opponents(spec, &*self.algorithm),
            None => self.algorithm.opponents(&spec.problem.domain),
        };
        let shared = self.opponents.choose(spec, self.index, self.asked);
        let pairing = |(at, side): (usize, &Genome)| match &own {
            Some(own) => Pairing { seeds: at as u32 + 1, ..Pairing::new(side, &own[at]) }.pack(),
            None if shared.is_empty() => Pairing::new(side, anchor).pack(),
            None => Pairing { side, opponents: &shared, seeds: 0 }.pack(),
        };
        let mut pairings = vec![Pairing::new(&candidates[0], anchor).pack()];
        pairings.extend(candidates.iter().enumerate().map(pairing));
        candidates.insert(0, candidates[0].clone());
        Race { pairings, ..Race::new(candidates, spec.evaluation.at(self.asked)) }
    }

    fn tell(&mut self, spec: &Spec, position: usize, mut open: OpenGeneration) -> Reply {
        let (goal, evaluation) = (spec.problem.goal, spec.evaluation.at(open.number));
        let places = self.algorithm.favoured_share() * open.race.candidates.len() as f64;
        let places = places.round().max(1.0) as usize;
        if evaluation.rounds > 1
            && Arc::make_mut(&mut open.race).next_round(evaluation, goal, places)
        {
            return Reply::NextRound(position, open);
        }
        let (race, tallies) = (&*open.race, &open.race.tallies());
        let ranking = &race.ranking(tallies, goal);
        let has_values = spec.problem.domain.values() > 0;
        let scored =
            race.candidates.iter().zip(ranking).enumerate().map(|(at, (genome, &fitness))| {
                let values = if has_values { race.values_of(at) } else { Box::default() };
                Scored { genome: genome.clone(), fitness, values }
            });
        let mut conclusion = self.conclude(spec, position, scored.collect());
        let arrival = Arrival { number: open.number, asked: self.asked };
        let arrival = (spec.order() == ResultOrder::Arrival).then_some(arrival);
        let (island, generation) = (self.index, self.finished);
        let finished = FinishedRace { island, generation, arrival, race, tallies, ranking };
        let shared = conclusion.shared.take();
        Reply::Told(position, Record::new(spec, &finished, conclusion).into(), shared)
    }

    /// Tells the algorithm a generation, as it is ranked.
    pub fn conclude(
        &mut self,
        spec: &Spec,
        position: usize,
        mut scored: Vec<Scored>,
    ) -> Conclusion {
        let domain = &spec.problem.domain;
        let replay = self.replay.take_if(|replay| replay.has_joined && position == 0);
        let replayed = replay
            .as_ref()
            .map(|replay| scored.split_off(scored.len() - replay.candidates().len()));
        if domain.versus {
            // The match against the anchor compares with no other.
            scored.remove(0);
            self.opponents.learn(&scored);
        }
        match &mut self.preprocessor {
            Some(own) => {
                let group = spec.group_of(self.index as usize);
                Arc::make_mut(own).tell((spec, group), position, &scored, &mut self.algorithm);
            }
            None => unshared(&mut self.algorithm).tell(domain, position, &scored),
        }
        let has_replay = replay.is_some();
        if let Some((replay, results)) = replay.zip(replayed) {
            self.end_replay(spec, &replay, &results, &scored);
            scored.extend(results.into_iter().filter(|_| !domain.versus));
        }
        (self.finished, self.has_migrants) = (self.finished + 1, false);

        if domain.noisy {
            self.elite.clear();
        }
        self.add_to_elite(&scored, spec.migration.migrants);
        let best = self.elite[0].clone();
        let recommendation = domain.noisy.then(|| match &self.preprocessor {
            Some(own) => own.recommend(spec, &*self.algorithm),
            None => self.algorithm.recommend(domain),
        });
        if let Some(genome) = &recommendation {
            // The recommendation is a better migrant than the luckiest candidate, so it goes first.
            self.elite.retain(|scored| scored.genome != *genome);
            self.elite.insert(0, Scored::new(genome.clone(), best.fitness));
            self.elite.truncate(spec.migration.migrants);
        }
        let exhausts = self.is_exhausted() && self.finished == self.asked;
        let (mut costs_hash, mut front) = (0, Vec::new());
        if domain.has_front() {
            let costs = scored.iter().filter_map(|one| one.costs(domain.objectives)).flatten();
            costs_hash = derive(&costs.map(|cost| cost.to_bits()).collect::<Vec<_>>());
            front = self.offer_to_archive(spec, &scored);
        }
        let shared = SharedResults::are_wanted(spec).then_some(scored);
        Conclusion { best, recommendation, exhausts, has_replay, costs_hash, front, shared }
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
