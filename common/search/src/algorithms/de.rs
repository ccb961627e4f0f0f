//! Differential evolution that learns its own scale factor and crossover rate from the trials that
//! succeed: SHADE (Tanabe and Fukunaga, 2013), with restarts.

use std::f64::consts::PI;

use archipel_core::algorithm::{Algorithm, AlgorithmKind, Setup, restore, save};
use archipel_core::domain::Domain;
use archipel_core::fitness::{Fitness, Scored};
use archipel_core::genome::Genome;
use archipel_core::input::{Invalid, Table};
use archipel_core::random::Stream;
use archipel_core::space::Space;
use archipel_core::stored::{Form, StoredFitness, StoredScored};
use archipel_core::stored_forms;
use serde::{Deserialize, Serialize};

use super::parts::average::{Average, StoredAverage};
use super::parts::matrix::add_scaled;
use super::parts::stagnation::{Stagnation, StoredStagnation};
use super::parts::{check_noisy_population, keep_best, numbers, standings, start};

pub const KIND: AlgorithmKind = AlgorithmKind {
    name: "de",
    summary: "Self-adaptive differential evolution, for reals and integers",
    version: 1,
    suits: numbers::suits,
    finds_front: false,
    overlaps: false,
    preprocesses: false,
    min_population: 2,
    default_population: |domain| (4 * domain.space.max_genes()).clamp(LEAST_MEMBERS, 100),
    create,
    restore: restore::<De, StoredDe>,
};

/// Fewer members have too few differences, so a smaller population takes them in turns.
const LEAST_MEMBERS: usize = 24;
/// Restarts stop doubling the members at this many, or at this many genes in all.
const MOST_MEMBERS: usize = 400;
const MOST_GENES: usize = 4_000_000;
/// Successful rates are remembered for this many sweeps over the members.
const MEMORY: usize = 6;
pub(super) const ELITE_SHARE: f64 = 0.2;

fn create(table: &mut Table, setup: Setup) -> Result<Box<dyn Algorithm>, Invalid> {
    check_noisy_population(table, &setup, 3)?;
    let about = "Share of the members, the best, towards which trials move";
    let elite_share = table.number("elite_share", ELITE_SHARE, 0.001..=1.0, about)?;
    let about = "When stuck, start afresh with twice the members; never under noise";
    let restarts = table.boolean("restarts", true, about)?;
    Ok(Box::new(De::new(elite_share, restarts, setup)))
}

#[derive(Clone)]
pub(super) struct De {
    population: usize,
    elite_share: f64,
    restarts: bool,
    starts: Vec<Genome>,
    stream: Stream,
    current: Population,
    asked: Vec<Role>,
    /// Under noise: migrants that have yet to play here.
    migrants: Vec<Genome>,
    /// The recommendation without noise, and that with it.
    best: Option<Scored>,
    average: Average,
}

/// All that a restart forgets.
#[derive(Clone)]
struct Population {
    size: usize,
    /// Positions with their fitness, which under noise is their last standing. Each sweep
    /// begins with the best first.
    members: Vec<(Vec<f64>, Fitness)>,
    /// The trials made in this sweep.
    turn: usize,
    /// Members that trials have replaced, which keep the differences varied.
    archive: Vec<Vec<f64>>,
    /// The oldest first.
    memory: [Rates; MEMORY],
    successes: Vec<Rates>,
    stagnation: Stagnation,
}

#[derive(Clone, Copy)]
struct Rates {
    scale: f64,
    crossover: f64,
}

/// Why a candidate was asked for.
#[derive(Clone)]
enum Role {
    Initial(Vec<f64>),
    Replay {
        member: usize,
    },
    /// A migrant is a trial without rates.
    Trial {
        member: usize,
        positions: Vec<f64>,
        rates: Option<Rates>,
    },
}

impl Population {
    fn new(size: usize, space: &Space) -> Self {
        Self {
            size,
            members: Vec::new(),
            turn: 0,
            archive: Vec::new(),
            memory: [Rates { scale: 0.5, crossover: 0.5 }; MEMORY],
            successes: Vec::new(),
            stagnation: Stagnation::new(space.max_genes(), size),
        }
    }

    fn draw_rates(&self, stream: &mut Stream) -> Rates {
        let known = self.memory[stream.below(MEMORY)];
        // The two extremes stay in play, or early successes would rule one kind of problem out.
        let crossover = match stream.below(12) {
            0 => 0.0,
            1 => 1.0,
            _ => (known.crossover + 0.1 * stream.normal()).clamp(0.0, 1.0),
        };
        loop {
            let scale = known.scale + 0.1 * libm::tan(PI * (stream.unit() - 0.5));
            if scale > 0.0 {
                return Rates { scale: scale.min(1.0), crossover };
            }
        }
    }

    /// "current-to-pbest/1" with binomial crossover.
    fn trial(
        &self,
        member: usize,
        rates: Rates,
        elite_share: f64,
        stream: &mut Stream,
    ) -> Vec<f64> {
        let size = self.members.len();
        let own = &self.members[member].0;
        let leader = &self.members[stream.below(((elite_share * size as f64) as usize).max(2))].0;
        let plus = (member + 1 + stream.below(size - 1)) % size;
        let minus =
            (plus + 1 + stream.below(size + self.archive.len() - 1)) % (size + self.archive.len());
        let minus = self.members.get(minus).map_or_else(|| &self.archive[minus - size], |m| &m.0);
        let (plus, forced) = (&self.members[plus].0, stream.below(own.len()));
        let position = |(gene, &x): (usize, &f64)| {
            if gene != forced && !stream.chance(rates.crossover) {
                return x;
            }
            let moved = x + rates.scale * (leader[gene] - x + plus[gene] - minus[gene]);
            if (0.0..=1.0).contains(&moved) { moved } else { (x + moved.clamp(0.0, 1.0)) / 2.0 }
        };
        own.iter().enumerate().map(position).collect()
    }

    fn challenge(
        &mut self,
        member: usize,
        trial: (Vec<f64>, Fitness),
        rates: Option<Rates>,
        stream: &mut Stream,
    ) {
        if trial.1 > self.members[member].1 {
            return;
        }
        let is_gain = trial.1 < self.members[member].1;
        let (replaced, _) = std::mem::replace(&mut self.members[member], trial);
        if is_gain {
            self.successes.extend(rates);
            self.archive.push(replaced);
            if self.archive.len() > self.size {
                self.archive.swap_remove(stream.below(self.size));
            }
        }
    }

    /// Remembers the sweep's successful rates. Lehmer's mean offsets that short steps succeed more.
    fn end_sweep(&mut self) {
        self.turn = 0;
        self.members.sort_by_key(|(_, fitness)| *fitness);
        let sum = |term: fn(&Rates) -> f64| self.successes.iter().map(term).sum::<f64>();
        if !self.successes.is_empty() {
            self.memory.rotate_left(1);
            self.memory[MEMORY - 1] = Rates {
                scale: sum(|rates| rates.scale * rates.scale) / sum(|rates| rates.scale),
                crossover: sum(|rates| rates.crossover) / self.successes.len() as f64,
            };
        }
        self.successes.clear();
    }
}

impl De {
    pub(super) fn new(elite_share: f64, restarts: bool, setup: Setup) -> Self {
        let per_generation =
            if setup.domain.noisy { setup.population / 2 } else { setup.population };
        Self {
            population: setup.population,
            elite_share,
            restarts,
            current: Population::new(LEAST_MEMBERS.max(per_generation), &setup.domain.space),
            starts: setup.starts.to_vec(),
            stream: setup.stream,
            asked: Vec::new(),
            migrants: Vec::new(),
            best: None,
            average: Average::default(),
        }
    }

    fn ask_trial(&mut self, space: &Space, member: usize) -> Genome {
        let (mut positions, rates) = match self.migrants.pop() {
            Some(migrant) => (numbers::positions(space, &migrant), None),
            None => {
                let rates = self.current.draw_rates(&mut self.stream);
                (self.current.trial(member, rates, self.elite_share, &mut self.stream), Some(rates))
            }
        };
        // Once all members agree on an integer, no difference would ever move it again.
        if self.stream.chance(0.1) {
            let at = self.stream.below(positions.len());
            let cell = numbers::genes(space)
                .nth(at)
                .map_or(0.0, |(gene, _)| numbers::cell(gene, positions[at]));
            let step = if self.stream.chance(0.5) { cell } else { -cell };
            positions[at] = (positions[at] + step).clamp(0.0, 1.0);
        }
        let genome = numbers::genome(space, &positions);
        self.asked.push(Role::Trial { member, positions, rates });
        genome
    }

    fn restart_if_stuck(&mut self, space: &Space) {
        let (Some(record), current) = (&self.best, &mut self.current) else { return };
        let (best, typical) = (current.members[0].1, current.members[current.size / 2].1);
        if self.restarts && current.stagnation.is_stuck(best, typical, record.fitness) {
            let grows = 2 * current.size <= MOST_MEMBERS.min(MOST_GENES / space.max_genes());
            *current = Population::new(current.size << usize::from(grows), space);
        }
    }
}

impl Algorithm for De {
    fn ask(&mut self, domain: &Domain) -> Vec<Genome> {
        let (space, noisy) = (&domain.space, domain.noisy);
        let mut genomes = Vec::with_capacity(self.population);
        if noisy && !self.current.members.is_empty() {
            genomes.push(self.recommend(domain));
        }
        let filled = self.current.members.len();
        if filled < self.current.size {
            for index in filled..filled + self.population - genomes.len() {
                let member = start::member(domain, &self.starts, index, &mut self.stream);
                self.asked.push(Role::Initial(numbers::positions(space, &member)));
                genomes.push(member);
            }
        }
        let mut member = 0;
        while genomes.len() < self.population {
            // Under noise a trial's rival plays beside it. An odd slot gives the last one two trials.
            if !noisy || genomes.len() + 1 < self.population {
                member = self.current.turn % self.current.size;
                self.current.turn += 1;
                if noisy {
                    self.asked.push(Role::Replay { member });
                    genomes.push(numbers::genome(space, &self.current.members[member].0));
                }
            }
            genomes.push(self.ask_trial(space, member));
        }
        genomes
    }

    fn tell(&mut self, domain: &Domain, _: usize, generation: &[Scored]) {
        let first = generation.len() - self.asked.len();
        let fitnesses: Vec<_> = if domain.noisy {
            standings(generation).into_iter().map(|cost| Fitness { violation: 0.0, cost }).collect()
        } else {
            generation.iter().for_each(|scored| keep_best(&mut self.best, scored));
            generation.iter().map(|scored| scored.fitness).collect()
        };
        let current = &mut self.current;
        let is_filling = current.members.len() < current.size;
        for (role, &fitness) in self.asked.drain(..).zip(&fitnesses[first..]) {
            match role {
                Role::Initial(positions) => current.members.push((positions, fitness)),
                Role::Replay { member } => current.members[member].1 = fitness,
                Role::Trial { member, positions, rates } => {
                    current.challenge(member, (positions, fitness), rates, &mut self.stream);
                }
            }
        }
        if first > 0 {
            self.average.review(fitnesses[0].cost);
        }
        if !is_filling && current.turn < current.size {
            return;
        }
        current.end_sweep();
        current.members.truncate(current.size);
        if domain.noisy {
            let leaders = &current.members[..current.members.len().div_ceil(2)];
            let mut centre = vec![0.0; leaders[0].0.len()];
            leaders
                .iter()
                .for_each(|(x, _)| add_scaled(&mut centre, 1.0 / leaders.len() as f64, x));
            self.average.add(&centre);
        } else if !is_filling {
            self.restart_if_stuck(&domain.space);
        }
    }

    fn immigrate(&mut self, domain: &Domain, migrants: &[Scored]) {
        let migrants = migrants.iter().filter(|migrant| !migrant.fitness.is_failed());
        if domain.noisy {
            let room = self.population.div_ceil(8);
            self.migrants = migrants.take(room).map(|migrant| migrant.genome.clone()).collect();
            return;
        }
        // Anything short of a record would lead a restart back to what is already known.
        for migrant in migrants {
            if self.best.as_ref().is_none_or(|best| migrant.fitness < best.fitness) {
                self.best = Some(migrant.clone());
                if let Some(worst) = self.current.members.iter_mut().max_by_key(|member| member.1) {
                    *worst = (numbers::positions(&domain.space, &migrant.genome), migrant.fitness);
                }
            }
        }
    }

    fn recommend(&self, domain: &Domain) -> Genome {
        match &self.best {
            Some(best) => best.genome.clone(),
            None => numbers::genome(&domain.space, self.average.positions()),
        }
    }

    fn tell_cost(&self, genes: u64) -> u64 {
        self.current.size as u64 * genes
    }

    fn state_size(&self, genes: u64) -> u64 {
        // The members, an archive of as many, and the trials.
        (2 * self.current.size + self.population + 4) as u64 * (genes + 6)
    }

    fn save(&self) -> Vec<u8> {
        save::<_, StoredDe>(self)
    }
}

stored_forms! {
    pub(super) struct StoredDe for De {
        population: usize,
        elite_share: f64,
        restarts: bool,
        starts: Vec<Genome>,
        stream: Stream,
        attempt as current: StoredPopulation,
        asked: Vec<StoredRole>,
        migrants: Vec<Genome>,
        best: Option<StoredScored>,
        average: StoredAverage,
    }

    pub(super) struct StoredPopulation for Population {
        size: usize,
        members: Vec<(Vec<f64>, StoredFitness)>,
        turn: usize,
        archive: Vec<Vec<f64>>,
        memory: [StoredRates; MEMORY],
        successes: Vec<StoredRates>,
        progress as stagnation: StoredStagnation,
    }

    pub(super) struct StoredRates for Rates { scale: f64, crossover: f64 }
}

#[derive(Serialize, Deserialize)]
pub(super) enum StoredRole {
    Founder(Vec<f64>),
    Replay { member: usize },
    Trial { member: usize, positions: Vec<f64>, rates: Option<StoredRates> },
}

impl Form<Role> for StoredRole {
    fn of(live: &Role) -> Self {
        match live.clone() {
            Role::Initial(positions) => Self::Founder(positions),
            Role::Replay { member } => Self::Replay { member },
            Role::Trial { member, positions, rates } => {
                Self::Trial { member, positions, rates: Form::of(&rates) }
            }
        }
    }

    fn into_live(self) -> Role {
        match self {
            Self::Founder(positions) => Role::Initial(positions),
            Self::Replay { member } => Role::Replay { member },
            Self::Trial { member, positions, rates } => {
                Role::Trial { member, positions, rates: rates.into_live() }
            }
        }
    }
}
