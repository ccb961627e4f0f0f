//! Simulated annealing of one chain, a generation of proposals at a time.
//!
//! Of many proposals from one state, a chain can take only one. So that the other accepted moves
//! are not lost, a move is the seed of its mutation: the next generation replays them one on top
//! of another, and the chain walks along these for as long as they are still accepted.

use archipel_core::algorithm::{Algorithm, AlgorithmKind, Setup, restore, save};
use archipel_core::domain::Domain;
use archipel_core::fitness::{Fitness, Scored};
use archipel_core::genome::Genome;
use archipel_core::input::{Invalid, Table};
use archipel_core::random::Stream;
use archipel_core::stored::StoredScored;
use archipel_core::stored_forms;

use super::parts::average::{Average, StoredAverage};
use super::parts::fresh_starts::{FreshStarts, StoredFreshStarts};
use super::parts::strength::{Levels, StoredLevels};
use super::parts::temperature::{StoredTemperature, Temperature, rise};
use super::parts::{check_noisy_population, keep_best, numbers, standings, start};

pub const KIND: AlgorithmKind = AlgorithmKind {
    name: "sa",
    summary: "Simulated annealing that finds its own temperature and reheats, for any genome",
    version: 1,
    suits: |_| true,
    finds_front: false,
    overlaps: true,
    preprocesses: false,
    min_population: 1,
    default_population: |_| 16,
    create,
    restore: restore::<Sa, StoredSa>,
};

/// How far a move's level may lie from the chain's.
const LEVEL_WIDTH: f64 = 2.0;
/// Under noise, the lead in summed standings that settles a duel with the recommendation.
const DECISIVE: f64 = 1.0;

fn create(table: &mut Table, setup: Setup) -> Result<Box<dyn Algorithm>, Invalid> {
    check_noisy_population(table, &setup, 2)?;
    let space = &setup.domain.space;
    let is_reals = numbers::suits(space) && numbers::genes(space).all(|(gene, _)| gene.is_real());
    // Steps can then shrink without limit, and only great heat keeps them long.
    let is_smooth = is_reals && !setup.domain.noisy;
    let heat = table.number(
        "heat",
        if is_smooth { 8.0 } else { 0.5 },
        0.0..=1000.0,
        "The temperature at a reheat, over a small worsening of the score; 0 only climbs",
    )?;
    let cooling: u64 = table.integer(
        "cooling",
        1000,
        1..=1_000_000_000_000,
        "Evaluations of the first cooling; each later one is 1.6 times as long",
    )?;
    let levels = Levels::new(&setup);
    let temperature = Temperature::new(heat, cooling as f64);
    Ok(Box::new(Sa {
        population: setup.population,
        levels,
        level: levels.first,
        typical_change: 0.0,
        fresh_starts: is_smooth.then(|| FreshStarts::new(&temperature)),
        temperature,
        starts: setup.starts.to_vec(),
        stream: setup.stream,
        current: None,
        best: None,
        waiting: Vec::new(),
        reach: 2.0,
        asked: Vec::new(),
        replayed: 0,
        open: (setup.window > 1).then(Vec::new),
        migrants: Vec::new(),
        average: numbers::suits(&setup.domain.space).then(Average::default),
        lead: 0.0,
    }))
}

#[derive(Clone)]
struct Sa {
    population: usize,
    levels: Levels,
    level: f64,
    /// The running mean of how much accepted moves change the fitness.
    typical_change: f64,
    temperature: Temperature,
    fresh_starts: Option<FreshStarts>,
    starts: Vec<Genome>,
    stream: Stream,
    current: Option<Scored>,
    /// The recommendation. Under noise its fitness is stale.
    best: Option<Scored>,
    /// Accepted moves that the chain has not made yet.
    waiting: Vec<Move>,
    /// How many replayed moves in a row have lately held.
    reach: f64,
    /// The moves behind the last asked genomes: first `replayed` old ones, then new ones.
    asked: Vec<Move>,
    replayed: usize,
    /// With a window above 1, those two are set aside here for each open ask.
    open: Option<Vec<OpenAsk>>,
    /// Under noise: migrants that have yet to play here.
    migrants: Vec<Genome>,
    average: Option<Average>,
    /// Under noise: how far the chain has outplayed the recommendation.
    lead: f64,
}

#[derive(Clone, Copy)]
struct Move {
    seed: u64,
    level: f64,
    /// Drawn once, or a replayed move would have to be lucky twice.
    luck: f64,
}

#[derive(Clone)]
struct OpenAsk {
    /// The state that its moves start from. `None` for a first population.
    from: Option<Scored>,
    moves: Vec<Move>,
    replayed: usize,
}

impl Move {
    fn apply(self, domain: &Domain, genes: &mut Vec<f64>) {
        domain.mutate(genes, libm::exp(self.level), &mut Stream::new(self.seed));
    }
}

impl Sa {
    /// Under noise the current state plays second, after the recommendation, if there is room.
    fn current_slot(&self) -> usize {
        usize::from(self.population >= 4)
    }

    /// Draws the level towards those of accepted moves, by how much they changed the fitness.
    /// Counting them alike would favour ever smaller steps.
    fn adapt_level(&mut self, level: f64, change: f64) {
        if change > 0.0 && change.is_finite() {
            let weight = (change / self.typical_change).min(3.0);
            self.typical_change = 0.8 * self.typical_change + 0.2 * change.min(1e300);
            let pull = (level - self.level).clamp(-LEVEL_WIDTH, LEVEL_WIDTH);
            self.level = self.levels.clamp(self.level + 0.15 * weight * pull);
        }
    }

    /// The new moves that Metropolis's rule accepts, the gains first.
    fn screen<'a>(&mut self, from: Fitness, proposals: &'a [Scored]) -> Vec<(Move, &'a Scored)> {
        let mut accepted = Vec::new();
        for (new, proposal) in self.asked.split_off(self.replayed).into_iter().zip(proposals) {
            if self.temperature.accepts(from, proposal.fitness, new.luck) {
                self.adapt_level(new.level, rise(from, proposal.fitness).1.abs());
                accepted.push((new, proposal));
            }
            self.temperature.observe(from, proposal.fitness);
        }
        accepted.sort_by_key(|(_, proposal)| proposal.fitness.min(from));
        accepted
    }

    fn advance(&mut self, current: Scored, generation: &[Scored]) -> Scored {
        let (replays, proposals) = generation.split_at(self.replayed);
        let accepted = self.screen(current.fitness, proposals);
        let (mut state, mut walked) = (&current, 0);
        for (old, replay) in self.asked.iter().zip(replays) {
            if !self.temperature.accepts(state.fitness, replay.fitness, old.luck) {
                break;
            }
            (state, walked) = (replay, walked + 1);
        }
        if !replays.is_empty() {
            self.reach += 0.1 * (walked as f64 - self.reach);
        }
        let gain = |proposal: &Scored| proposal.fitness < state.fitness.min(current.fitness);
        let jump = accepted.first().filter(|(_, proposal)| walked == 0 || gain(proposal));
        let mut waiting = Vec::new();
        if jump.is_some() {
            waiting.extend(&self.asked[..walked]);
        }
        waiting.extend(accepted.iter().skip(usize::from(jump.is_some())).map(|(new, _)| *new));
        waiting.extend(self.asked.iter().skip(walked + 1));
        waiting.append(&mut self.waiting);
        waiting.truncate(self.population);
        self.waiting = waiting;
        jump.map_or(state, |(_, proposal)| proposal).clone()
    }

    /// Under noise half of all moves seem gains, so only the best of a generation is considered.
    fn advance_in_noise(&mut self, domain: &Domain, generation: &[Scored]) -> Scored {
        let slot = self.current_slot();
        let (others, proposals) = generation.split_at(generation.len() - self.asked.len());
        let accepted = self.screen(generation[slot].fitness, proposals);
        let migrants = others[slot + 1..].iter().filter(|m| m.fitness < generation[slot].fitness);
        let rivals = accepted.into_iter().map(|(_, proposal)| proposal).chain(migrants);
        let mut next = rivals.min_by_key(|rival| rival.fitness).unwrap_or(&generation[slot]);
        if slot == 0 {
            self.best = Some(next.clone());
            return next.clone();
        }
        let standings = standings(generation);
        self.lead += standings[0] - standings[slot];
        if let Some(average) = &mut self.average {
            average.review(standings[0]);
            average.add(&numbers::positions(&domain.space, &next.genome));
            let genome = numbers::genome(&domain.space, average.positions());
            self.best = Some(Scored::new(genome, generation[0].fitness));
        } else if self.lead > DECISIVE {
            self.best = Some(generation[slot].clone());
        }
        if self.lead < -DECISIVE {
            next = &generation[0];
        }
        if self.lead.abs() > DECISIVE {
            self.lead = 0.0;
        }
        next.clone()
    }

    /// Takes moves from a state that the chain has left since. It jumps only to a gain, and other
    /// accepted moves wait to be replayed where it is now.
    fn advance_from(&mut self, from: &Scored, current: Scored, generation: &[Scored]) -> Scored {
        let accepted = self.screen(from.fitness, &generation[self.replayed..]);
        self.waiting.extend(accepted.iter().map(|(new, _)| *new));
        self.waiting.truncate(self.population);
        generation
            .iter()
            .chain([&current])
            .rev()
            .min_by_key(|state| state.fitness)
            .unwrap_or(from)
            .clone()
    }

    fn propose(&mut self, domain: &Domain) -> Vec<Genome> {
        let Some(current) = self.current.as_ref().map(|current| current.genome.clone()) else {
            let member = |index| start::member(domain, &self.starts, index, &mut self.stream);
            return (0..self.population).map(member).collect();
        };
        let mut genomes = Vec::with_capacity(self.population);
        if domain.noisy {
            genomes.extend((self.current_slot() > 0).then(|| self.recommend(domain)));
            genomes.push(current.clone());
            genomes.append(&mut self.migrants);
        }
        let mut genes = current.to_vec();
        self.replayed =
            self.waiting.len().min(self.population / 2).min(2 + (1.5 * self.reach) as usize);
        self.asked = self.waiting.drain(..self.replayed).collect();
        for old in &self.asked {
            old.apply(domain, &mut genes);
            genomes.push(genes[..].into());
        }
        while genomes.len() < self.population {
            let level = self.levels.near(self.level, LEVEL_WIDTH, &mut self.stream);
            let luck = -libm::log(1.0 - self.stream.unit());
            let new = Move { seed: self.stream.bits(), level, luck };
            genes.clear();
            genes.extend_from_slice(&current);
            new.apply(domain, &mut genes);
            genomes.push(genes[..].into());
            self.asked.push(new);
        }
        genomes
    }
}

impl Algorithm for Sa {
    fn ask(&mut self, domain: &Domain) -> Vec<Genome> {
        let genomes = self.propose(domain);
        if let Some(open) = &mut self.open {
            let (from, moves) = (self.current.clone(), std::mem::take(&mut self.asked));
            open.push(OpenAsk { from, moves, replayed: self.replayed });
        }
        genomes
    }

    fn tell(&mut self, domain: &Domain, position: usize, generation: &[Scored]) {
        let from = match self.open.as_mut().map(|open| open.remove(position)) {
            Some(OpenAsk { from, moves, replayed }) => {
                (self.asked, self.replayed) = (moves, replayed);
                from
            }
            None => self.current.clone(),
        };
        let Some(leader) = generation.iter().min_by_key(|scored| scored.fitness) else { return };
        if !domain.noisy || self.current.is_none() {
            keep_best(&mut self.best, leader);
        }
        let next = match (self.current.take(), from) {
            (None, None) => leader.clone(),
            // From before a fresh start, which it would undo.
            (None, Some(_)) => return,
            (Some(current), None) if domain.noisy || current.fitness <= leader.fitness => current,
            (Some(_), None) => leader.clone(),
            (Some(_), Some(_)) if domain.noisy => self.advance_in_noise(domain, generation),
            (Some(current), Some(from)) if current == from => self.advance(current, generation),
            (Some(current), Some(from)) => self.advance_from(&from, current, generation),
        };
        // Under noise a record score is luck, and must not put off the reheat.
        let progress = if domain.noisy { Fitness::FAILED } else { next.fitness };
        self.current = Some(next);
        self.fresh_starts.iter_mut().for_each(|fresh_starts| fresh_starts.spend(self.population));
        if self.temperature.cool(self.population, progress) {
            self.level = self.level.max(self.levels.first);
            self.current.clone_from(&self.best);
            if let (Some(fresh_starts), Some(best)) = (&mut self.fresh_starts, &self.best)
                && fresh_starts.starts_afresh(best.fitness, &mut self.temperature)
            {
                self.current = None;
                self.waiting.clear();
            }
        }
    }

    fn immigrate(&mut self, domain: &Domain, migrants: &[Scored]) {
        let migrants = migrants.iter().filter(|migrant| !migrant.fitness.is_failed());
        if domain.noisy {
            let room = self.population.div_ceil(4);
            self.migrants = migrants.take(room).map(|migrant| migrant.genome.clone()).collect();
            return;
        }
        // Only a record breaks into a cooling: a hot chain is worse than most migrants on purpose.
        for migrant in migrants {
            if self.best.as_ref().is_none_or(|best| migrant.fitness < best.fitness) {
                (self.best, self.current) = (Some(migrant.clone()), Some(migrant.clone()));
            }
        }
    }

    fn recommend(&self, _: &Domain) -> Genome {
        self.best.as_ref().expect("a generation was told").genome.clone()
    }

    fn favoured_share(&self) -> f64 {
        1.0 / self.population as f64
    }

    fn state_size(&self, genes: u64) -> u64 {
        8 * (genes + self.population as u64)
    }

    fn save(&self) -> Vec<u8> {
        save::<_, StoredSa>(self)
    }
}

stored_forms! {
    struct StoredSa for Sa {
        population: usize,
        levels: StoredLevels,
        level: f64,
        typical_change: f64,
        thermostat as temperature: StoredTemperature,
        excursions as fresh_starts: Option<StoredFreshStarts>,
        starts: Vec<Genome>,
        stream: Stream,
        current: Option<StoredScored>,
        best: Option<StoredScored>,
        waiting: Vec<StoredMove>,
        reach: f64,
        asked: Vec<StoredMove>,
        replayed: usize,
        #[serde(default)]
        open: Option<Vec<StoredOpenAsk>>,
        migrants: Vec<Genome>,
        average: Option<StoredAverage>,
        lead: f64,
    }

    struct StoredOpenAsk for OpenAsk { from: Option<StoredScored>, moves: Vec<StoredMove>, replayed: usize }

    struct StoredMove for Move { seed: u64, level: f64, luck: f64 }
}
