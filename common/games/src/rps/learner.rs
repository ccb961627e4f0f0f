//! The source article's player. Before each round it searches afresh for the table that would have
//! done best in the match so far, with the islands' own `ga` or `sa`, and plays that table's move.

use archipel_core::algorithm::{AlgorithmKind, AnyRecipe, Setup, StartOptimizer};
use archipel_core::domain::Domain;
use archipel_core::fitness::{Evaluation, Fitness, Goal};
use archipel_core::genome::Genome;
use archipel_core::input::Node;
use archipel_core::random::Stream;
use archipel_core::registry::Registry;
use serde_json::json;

use super::rules::{Move, Player, Round};
use super::table::{self, Cursor};

pub const ALGORITHMS: [&str; 2] = ["ga", "sa"];
/// Bounds of the tables scored before one round. The least is one generation of the GA.
pub const EVALUATIONS: (u32, u32) = (GA_POPULATION as u32, 10_000);
pub const USUAL_EVALUATIONS: u32 = 400;
const GA_POPULATION: usize = 20;

/// Those that [`ALGORITHMS`] names.
#[derive(Clone, Copy)]
pub struct Algorithms {
    kinds: [AlgorithmKind; 2],
    start: StartOptimizer,
}

impl Algorithms {
    pub fn of(registry: &Registry) -> Self {
        let kinds = ALGORITHMS.map(|name| *registry.algorithm(name).expect("both are built in"));
        Self { kinds, start: registry.start_optimizer }
    }

    /// How many versions they have had since their first, in all.
    pub fn revisions(&self) -> u32 {
        self.kinds.iter().map(|kind| kind.version - 1).sum()
    }
}

/// A learner's genes.
#[derive(Clone, Copy)]
pub struct LearnerGenes {
    pub algorithm: &'static str,
    pub depth: usize,
    pub evaluations: usize,
}

impl LearnerGenes {
    pub fn from_genes(genes: &[f64]) -> Option<Self> {
        let &[algorithm, depth, evaluations] = genes else { return None };
        let algorithm = ALGORITHMS.get(algorithm as usize)?;
        Some(Self { algorithm, depth: depth as usize, evaluations: evaluations as usize })
    }

    /// The search and its population: the article's elitist GA, or its one annealing chain.
    fn recipe(self, algorithms: &Algorithms, domain: &Domain) -> (AnyRecipe, usize) {
        let (settings, population) = match self.algorithm {
            "ga" => (json!({"selection": "sus"}), GA_POPULATION),
            _ => (json!({"cooling": self.evaluations}), 1),
        };
        let kind = algorithms.kinds.iter().find(|kind| kind.name == self.algorithm);
        let (read, setup) =
            (kind.expect("it is one of them").read, Setup { domain, population, window: 1 });
        let recipe = Node::root(settings).table().and_then(|mut table| read(&mut table, setup));
        (recipe.expect("the settings are in range"), population)
    }
}

pub struct Learner {
    genes: LearnerGenes,
    algorithms: Algorithms,
    domain: Domain,
    cursor: Cursor,
    past: PastWinnings,
    evaluations: u64,
}

impl Learner {
    pub fn new(genes: LearnerGenes, algorithms: &Algorithms) -> Self {
        let entries = table::entries(genes.depth);
        Self {
            genes,
            algorithms: *algorithms,
            domain: Domain::new(table::space(entries), false),
            cursor: Cursor::new(genes.depth),
            past: PastWinnings { winnings: vec![[0; 3]; entries] },
            evaluations: 0,
        }
    }

    /// Stops early at a table that cannot be bettered, so its evaluations measure the algorithm.
    fn best_table(&mut self, stream: Stream) -> Genome {
        let (recipe, population) = self.genes.recipe(&self.algorithms, &self.domain);
        let mut search = (self.algorithms.start)(recipe, self.domain.clone(), stream);
        let problem = &self.past;
        let mut evaluate = |genome: Genome| {
            let fitness = problem.fitness(problem.score(&genome));
            Evaluation::new(genome, fitness)
        };
        let (perfect, mut left) = (problem.fitness(problem.best_score()), self.genes.evaluations);
        loop {
            let best = search.step(&mut evaluate);
            self.evaluations += population as u64;
            left = left.saturating_sub(population);
            if best.fitness == perfect || left < population {
                return best.genome.clone();
            }
        }
    }
}

impl Player for Learner {
    fn choose(&mut self, stream: &mut Stream) -> Move {
        match self.cursor.entry() {
            Some(entry) => Move::new(self.best_table(Stream::new(stream.bits()))[entry] as usize),
            None => Move::random(stream),
        }
    }

    fn observe(&mut self, round: Round) {
        if let Some(entry) = self.cursor.entry() {
            for mine in Move::ALL {
                self.past.winnings[entry][mine.index()] += Round { mine, ..round }.score();
            }
        }
        self.cursor.advance(round);
    }

    fn evaluations(&self) -> Option<u64> {
        Some(self.evaluations)
    }
}

/// The problem that a learner solves: what a table would have scored in the rounds so far, had it
/// been asked after the moves that were really played.
struct PastWinnings {
    /// For each entry, what each move would have won there.
    winnings: Vec<[i32; 3]>,
}

impl PastWinnings {
    fn score(&self, table: &[f64]) -> i32 {
        self.winnings.iter().zip(table).map(|(won, &gene)| won[gene as usize]).sum()
    }

    fn best_score(&self) -> i32 {
        self.winnings.iter().filter_map(|won| won.iter().max()).sum()
    }

    fn fitness(&self, score: i32) -> Fitness {
        Fitness { violation: 0.0, cost: Goal::Maximize.cost(score.into()) }
    }
}
