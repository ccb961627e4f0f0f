//! A genetic algorithm with elitism, in which every genome carries its own mutation strength.

use archipel_core::algorithm::{Algorithm, AlgorithmKind, Setup, restore, save};
use archipel_core::domain::Domain;
use archipel_core::fitness::{Fitness, Scored};
use archipel_core::genome::Genome;
use archipel_core::input::{Invalid, Table};
use archipel_core::random::Stream;
use archipel_core::stored::{StoredFitness, StoredScored};
use archipel_core::{limits, stored_forms};

use super::parts::average::{Average, StoredAverage};
use super::parts::selection::{Selection, StoredSelection};
use super::parts::strength::{Levels, StoredLevels};
use super::parts::{check_noisy_population, keep_best, numbers, standings, start};

pub const KIND: AlgorithmKind = AlgorithmKind {
    name: "ga",
    summary: "Genetic algorithm with elitism and self-adapting mutation, for any genome",
    version: 1,
    suits: |_| true,
    finds_front: false,
    overlaps: true,
    preprocesses: false,
    min_population: 1,
    default_population: |_| 64,
    create,
    restore: restore::<Ga, StoredGa>,
};

/// How far a child's level may lie from its parents'.
const LEVEL_WIDTH: f64 = 1.0;
/// Evaluations per gene without a gain, before which the search never restarts.
const PATIENCE: u64 = 300;
/// What a standing still counts for, one generation later.
const MEMORY: f64 = 0.9;

fn create(table: &mut Table, setup: Setup) -> Result<Box<dyn Algorithm>, Invalid> {
    check_noisy_population(table, &setup, 2)?;
    let (population, noisy) = (setup.population, setup.domain.noisy);
    let selections = [("tournament", Selection::Tournament), ("sus", Selection::Universal)];
    Ok(Box::new(Ga {
        selection: table.choice("selection", "tournament", &selections, "How parents are drawn")?,
        pressure: table.integer(
            "pressure",
            4,
            1..=100,
            "The best genome's children over an average one's; a tournament's size",
        )?,
        elite: table.integer(
            "elite",
            population.div_ceil(if noisy { 16 } else { 4 }),
            0..=limits::POPULATION,
            "Best genomes that outlive a generation; under noise they replay, in up to half of it",
        )?,
        crossover: table.number(
            "crossover",
            0.7,
            0.0..=1.0,
            "Share of children with two parents",
        )?,
        mutation: table.number(
            "mutation",
            0.5,
            0.0..=1.0,
            "Share of those that also mutate; a parent's copy always does",
        )?,
        restarts: table.boolean("restarts", true, "Start afresh when stuck; never under noise")?,
        population,
        levels: Levels::new(&setup),
        starts: setup.starts.to_vec(),
        stream: setup.stream,
        members: Vec::new(),
        asked: Vec::new(),
        obsolete: 0,
        best: None,
        since_restart: SinceRestart::default(),
        replays: Vec::new(),
        average: (noisy && population >= 8 && numbers::suits(&setup.domain.space))
            .then(Average::default),
        average_leads: true,
    }))
}

#[derive(Clone)]
struct Ga {
    population: usize,
    selection: Selection,
    pressure: usize,
    elite: usize,
    crossover: f64,
    mutation: f64,
    restarts: bool,
    levels: Levels,
    starts: Vec<Genome>,
    stream: Stream,
    /// The parents, best first. Empty before the first generation and at a restart.
    members: Vec<Member>,
    /// Of the candidates of all open asks.
    asked: Vec<MemberState>,
    /// How many of those asks, the oldest, are from before a restart, which they would undo.
    obsolete: usize,
    /// Without noise: the best of all restarts.
    best: Option<Scored>,
    since_restart: SinceRestart,
    /// Under noise: what plays again, the recommendation first.
    replays: Vec<(Genome, MemberState)>,
    average: Option<Average>,
    /// Whether the average is recommended, rather than the genome with the best record.
    average_leads: bool,
}

#[derive(Clone)]
struct Member {
    scored: Scored,
    state: MemberState,
}

/// What a genome carries besides its genes.
#[derive(Clone, Copy)]
struct MemberState {
    level: f64,
    /// Under noise: the fading sum of its standings, and of their number.
    record: (f64, f64),
}

impl MemberState {
    fn new(level: f64) -> Self {
        Self { level, record: (0.0, 0.0) }
    }

    /// The mean standing, counting two middling ones more, so that one lucky game is not enough.
    fn expected_standing(self) -> f64 {
        (self.record.0 + 1.0) / (self.record.1 + 2.0)
    }
}

/// The progress since the last restart, in evaluations.
#[derive(Clone, Default)]
struct SinceRestart {
    peak: Option<Fitness>,
    peak_at: u64,
    spent: u64,
}

impl Ga {
    fn breed(&mut self, domain: &Domain, genomes: &mut Vec<Genome>) {
        let (children, stream) = (self.population - genomes.len(), &mut self.stream);
        let ranks = self.selection.draw(self.members.len(), 2 * children, self.pressure, stream);
        let mut genes = Vec::new();
        for pair in ranks.chunks_exact(2) {
            let mother = &self.members[pair[0].min(pair[1])];
            let father = &self.members[pair[0].max(pair[1])];
            let (parent, mut level);
            if stream.chance(self.crossover) {
                domain.cross(&mother.scored.genome, &father.scored.genome, &mut genes, stream);
                (parent, level) = (mother, (mother.state.level + father.state.level) / 2.0);
            } else {
                parent = &self.members[pair[0]];
                level = parent.state.level;
                genes.clear();
                genes.extend_from_slice(&parent.scored.genome);
            }
            let is_copy =
                genes[..] == parent.scored.genome[..] || genes[..] == father.scored.genome[..];
            if is_copy || stream.chance(self.mutation) {
                level = self.levels.near(level, LEVEL_WIDTH, stream);
                domain.mutate(&mut genes, libm::exp(level), stream);
            }
            genomes.push(genes[..].into());
            self.asked.push(MemberState::new(level));
        }
    }

    /// Restarts once the search has been stuck for twice as long as it had climbed.
    fn restart_if_stuck(&mut self) {
        let (leader, since_restart) = (&self.members[0].scored, &mut self.since_restart);
        since_restart.spent += self.population as u64;
        if since_restart.peak.is_none_or(|peak| leader.fitness < peak) {
            (since_restart.peak, since_restart.peak_at) =
                (Some(leader.fitness), since_restart.spent);
        }
        let least = (PATIENCE * leader.genome.len() as u64).max(30 * self.population as u64);
        if self.restarts
            && since_restart.spent - since_restart.peak_at > least.max(2 * since_restart.peak_at)
        {
            self.members.clear();
            self.obsolete = self.asked.len() / self.population;
            self.since_restart = SinceRestart::default();
        }
    }

    /// Chooses what plays again: the genome with the best record, the average, and the elite.
    fn plan_replays(&mut self, domain: &Domain, generation: &[Scored]) {
        let mut first = 0;
        for tied in self.members.chunk_by_mut(|a, b| a.scored.fitness == b.scored.fitness) {
            let standing = (first as f64 + tied.len() as f64 / 2.0) / self.population as f64;
            first += tied.len();
            for Member { state: MemberState { record, .. }, .. } in tied {
                *record = (MEMORY * record.0 + standing, MEMORY * record.1 + 1.0);
            }
        }
        let expected = |rank: &usize| self.members[*rank].state.expected_standing();
        let ranks = 0..self.members.len();
        let champion =
            ranks.clone().min_by(|a, b| expected(a).total_cmp(&expected(b))).unwrap_or(0);
        let elite = ranks.take(self.elite).filter(|&rank| rank != champion);
        let replay =
            |rank: usize| (self.members[rank].scored.genome.clone(), self.members[rank].state);
        let is_first = self.replays.is_empty();
        self.replays = [champion].into_iter().chain(elite).map(replay).collect();
        if let Some(average) = &mut self.average {
            if !is_first {
                // The mean of two niches may be far worse than either.
                let standing = standings(generation)[usize::from(!self.average_leads)];
                let is_behind = average.review(standing);
                self.average_leads = !is_behind && (self.average_leads || standing < 0.5);
            }
            let leaders = self.members[..self.population / 4].iter();
            average.add(&numbers::centre(&domain.space, leaders.map(|m| &m.scored.genome)));
            let genome = numbers::genome(&domain.space, average.positions());
            let state = MemberState::new(self.members[0].state.level);
            self.replays.insert(usize::from(!self.average_leads), (genome, state));
        }
        self.replays.truncate(self.population / 2);
    }
}

impl Algorithm for Ga {
    fn ask(&mut self, domain: &Domain) -> Vec<Genome> {
        if self.members.is_empty() {
            let first = self.asked.len() - self.obsolete * self.population;
            self.asked
                .resize(self.asked.len() + self.population, MemberState::new(self.levels.first));
            let member = |index| start::member(domain, &self.starts, index, &mut self.stream);
            return (first..first + self.population).map(member).collect();
        }
        let mut genomes = Vec::with_capacity(self.population);
        for (genome, state) in &self.replays {
            genomes.push(genome.clone());
            self.asked.push(*state);
        }
        self.breed(domain, &mut genomes);
        genomes
    }

    fn tell(&mut self, domain: &Domain, position: usize, generation: &[Scored]) {
        let asked = position * self.population..(position + 1) * self.population;
        if position < self.obsolete {
            self.obsolete -= 1;
            self.asked.drain(asked);
            return generation.iter().for_each(|scored| keep_best(&mut self.best, scored));
        }
        let mut elite = std::mem::take(&mut self.members);
        // Copies of one genome would crowd out the rest.
        elite.dedup_by(|a, b| a.scored == b.scored);
        elite.truncate(if domain.noisy { 0 } else { self.elite });
        self.members.reserve(generation.len() + elite.len());
        let children = generation.iter().cloned().zip(self.asked.drain(asked));
        self.members.extend(children.map(|(scored, state)| Member { scored, state }));
        // Children come first and so win ties, which lets the search drift across plateaus.
        self.members.append(&mut elite);
        self.members.sort_by_key(|member| member.scored.fitness);
        if domain.noisy {
            self.plan_replays(domain, generation);
        } else {
            keep_best(&mut self.best, &self.members[0].scored);
            self.restart_if_stuck();
        }
    }

    fn immigrate(&mut self, domain: &Domain, migrants: &[Scored]) {
        let Some(leader) = self.members.first() else { return };
        let state = MemberState::new(leader.state.level);
        for migrant in migrants.iter().filter(|migrant| !migrant.fitness.is_failed()) {
            if domain.noisy {
                let is_known = self.replays.iter().any(|(genome, _)| *genome == migrant.genome);
                if !is_known && self.replays.len() < (3 * self.population / 4).max(2) {
                    self.replays.push((migrant.genome.clone(), state));
                }
                continue;
            }
            // After a restart, what the search has already seen would only lead it back there.
            let is_restarted =
                self.best.as_ref().map(|best| best.fitness) < self.since_restart.peak;
            if is_restarted
                && self.best.as_ref().is_some_and(|best| best.fitness <= migrant.fitness)
            {
                continue;
            }
            keep_best(&mut self.best, migrant);
            let rank = self.members.partition_point(|m| m.scored.fitness < migrant.fitness);
            if self.members.get(rank).is_some_and(|member| member.scored != *migrant) {
                self.members.pop();
                self.members.insert(rank, Member { scored: migrant.clone(), state });
            }
        }
    }

    fn recommend(&self, _: &Domain) -> Genome {
        self.best.as_ref().map_or_else(|| &self.replays[0].0, |best| &best.genome).clone()
    }

    fn state_size(&self, genes: u64) -> u64 {
        (self.population as u64 + 4) * (genes + 10)
    }

    fn save(&self) -> Vec<u8> {
        save::<_, StoredGa>(self)
    }
}

stored_forms! {
    struct StoredGa for Ga {
        population: usize,
        selection: StoredSelection,
        pressure: usize,
        elite: usize,
        crossover: f64,
        mutation: f64,
        restarts: bool,
        levels: StoredLevels,
        starts: Vec<Genome>,
        stream: Stream,
        members: Vec<StoredMember>,
        asked: Vec<StoredMemberState>,
        #[serde(default)]
        obsolete: usize,
        best: Option<StoredScored>,
        climb as since_restart: StoredSinceRestart,
        replays: Vec<(Genome, StoredMemberState)>,
        average: Option<StoredAverage>,
        average_leads: bool,
    }

    struct StoredMember for Member { scored: StoredScored, traits as state: StoredMemberState }

    struct StoredMemberState for MemberState { level: f64, record: (f64, f64) }

    struct StoredSinceRestart for SinceRestart { peak: Option<StoredFitness>, peak_at: u64, spent: u64 }
}
