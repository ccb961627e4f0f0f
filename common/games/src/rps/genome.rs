//! The three kinds of player: their genes, their JSON and their presets.

use std::ops::Deref;

use archipel_core::genome::Genome;
use archipel_core::input::{Invalid, Node, Table};
use archipel_core::problem::Preset;
use archipel_core::space::{Block, Gene, Space};
use serde_json::{Value, json};

use super::adaptive::{self, Adaptive};
use super::learner::{self, Algorithms, Learner, LearnerGenes};
use super::rules::{Move, Player};
use super::table::{self, FixedTable, MAX_DEPTH};

/// The winner of `examples/rps-adaptive.toml`, to three figures.
const EVOLVED: [f64; adaptive::GENES.len()] = [
    0.0217, 0.0967, 3.12, 1.0, 2.47, 0.000225, 0.179, 0.698, 3.17, 1.43, 0.0853, 0.0053, 1.68,
    0.000444, 77.8, 3.32, 0.0724, 0.00336,
];

const LEARNER_KEYS: [&str; 3] = ["algorithm", "depth", "evaluations"];

/// What a genome describes. The number of genes tells the kinds apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PlayerKind {
    Table,
    Learner,
    Adaptive,
}

impl PlayerKind {
    pub const NAMES: [(&str, Self); 3] =
        [("table", Self::Table), ("learner", Self::Learner), ("adaptive", Self::Adaptive)];

    pub fn of(genes: &[f64]) -> Self {
        match genes.len() {
            length if length == LEARNER_KEYS.len() => Self::Learner,
            length if length == adaptive::GENES.len() => Self::Adaptive,
            _ => Self::Table,
        }
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    pub fn space(self, depth: usize) -> Space {
        let singles =
            |genes: &[Gene]| Space::new(genes.iter().map(|&gene| Block::of(gene, 1)).collect());
        let (min, max) = (learner::EVALUATIONS.0.into(), learner::EVALUATIONS.1.into());
        match self {
            Self::Table => table::space(depth + table::entries(depth)),
            Self::Learner => singles(&[
                Gene::Choice { options: learner::ALGORITHMS.len() },
                Gene::integer(1, depth as i64),
                Gene::Integer { min, max, log: true },
            ]),
            Self::Adaptive => singles(&adaptive::GENES.map(|(_, gene)| gene)),
        }
    }

    /// The preset that a person plays against if they name no genome.
    pub fn default_genome(self, depth: usize) -> Genome {
        match self {
            Self::Table => table_answering(depth, |last| last.turned(1)),
            Self::Learner => learner_genome(0.0, depth),
            Self::Adaptive => EVOLVED[..].into(),
        }
    }
}

/// The player that some genes describe, at the start of a match.
pub fn player<'a>(
    genes: impl Deref<Target = [f64]> + 'a,
    algorithms: &Algorithms,
) -> Box<dyn Player + 'a> {
    if let Some(learner_genes) = LearnerGenes::from_genes(&genes) {
        Box::new(Learner::new(learner_genes, algorithms))
    } else if let Ok(genes) = genes[..].try_into() {
        Box::new(Adaptive::new(genes))
    } else {
        Box::new(FixedTable::new(genes))
    }
}

/// The genes by name. A table's have none.
pub fn parameters(genes: &[f64]) -> Vec<(String, Value)> {
    if let Some(LearnerGenes { algorithm, depth, evaluations }) = LearnerGenes::from_genes(genes) {
        let values = [algorithm.into(), depth.into(), evaluations.into()];
        return LEARNER_KEYS.map(String::from).into_iter().zip(values).collect();
    }
    let named =
        adaptive::GENES.iter().zip(genes).map(|(&(name, _), &gene)| (name.into(), gene.into()));
    if PlayerKind::of(genes) == PlayerKind::Adaptive { named.collect() } else { Vec::new() }
}

pub fn write(genes: &[f64]) -> Value {
    let Some(depth) = table::depth_of(genes) else {
        return parameters(genes).into_iter().collect();
    };
    let moves = |genes: &[f64]| genes.iter().map(|&gene| gene as u8).collect::<Value>();
    json!({"opening": moves(&genes[..depth]), "table": moves(&genes[depth..])})
}

/// Reads a genome of the kind that its keys show, or else of the `expected` one. A table has
/// this `depth`, or else that of its opening.
pub fn read(genome: &Node, expected: PlayerKind, depth: Option<usize>) -> Result<Genome, Invalid> {
    let mut keys = genome.table().map_err(|_| {
        genome.expected(
            "{\"opening\": [...], \"table\": [...]}, or a genome that `archipel best` printed",
        )
    })?;
    let player_kind = if keys.has("opening") || keys.has("table") {
        PlayerKind::Table
    } else if keys.has("algorithm") {
        PlayerKind::Learner
    } else if adaptive::GENES.iter().any(|(name, _)| keys.has(name)) {
        PlayerKind::Adaptive
    } else {
        expected
    };
    let genes = match player_kind {
        PlayerKind::Table => read_table(&mut keys, depth)?,
        PlayerKind::Learner => read_learner(&mut keys, depth.unwrap_or(table::USUAL_DEPTH))?,
        PlayerKind::Adaptive => read_adaptive(&mut keys)?,
    };
    keys.finish()?;
    Ok(genes.into())
}

fn read_table(keys: &mut Table, depth: Option<usize>) -> Result<Vec<f64>, Invalid> {
    let opening = keys.required("opening", "the first moves, one per round of depth")?;
    let table = keys.required("table", "a move for each way that the last rounds can have gone")?;
    let length = |list: &Node| list.value.as_array().map_or(0, Vec::len);
    let depth = depth.unwrap_or(length(&opening).clamp(1, MAX_DEPTH));
    let mut genes = Vec::new();
    for (list, wanted) in [(opening, depth), (table, table::entries(depth))] {
        if length(&list) != wanted {
            return Err(list.expected(&format!("a list of {wanted}, since the depth is {depth}")));
        }
        genes.extend(table::read_moves(&list.list()?)?);
    }
    Ok(genes)
}

fn read_learner(keys: &mut Table, depth: usize) -> Result<Vec<f64>, Invalid> {
    let (least, most) = learner::EVALUATIONS;
    let algorithm = keys.required("algorithm", "\"ga\" or \"sa\"")?;
    Ok(vec![
        algorithm.position_among(&learner::ALGORITHMS)? as f64,
        keys.integer("depth", depth, 1..=MAX_DEPTH, "Past rounds that its table reads")? as f64,
        keys.integer(
            "evaluations",
            learner::USUAL_EVALUATIONS,
            least..=most,
            "Tables scored per round",
        )?
        .into(),
    ])
}

fn read_adaptive(keys: &mut Table) -> Result<Vec<f64>, Invalid> {
    let read = |&(name, gene): &(&str, Gene)| {
        let (min, max) = gene.bounds();
        keys.required(name, &format!("a number from {min} to {max}"))?.number(min..=max)
    };
    adaptive::GENES.iter().map(read).collect()
}

/// The presets. Those that are like what a search evolves are its baselines.
pub fn presets(searched: PlayerKind) -> Vec<Preset> {
    use PlayerKind::{Adaptive, Learner, Table};
    let preset = |name, baseline_of: &[PlayerKind], summary| Preset {
        name,
        summary,
        baseline: baseline_of.contains(&searched),
    };
    vec![
        preset("rock", &[], "A table that always plays rock"),
        preset("beat-last", &[Table, Adaptive], "A table that beats the opponent's last move"),
        preset("learner-ga", &[Learner], "Learns a table during the match, by GA"),
        preset("learner-sa", &[Learner], "Learns a table during the match, by SA"),
        preset(
            "adaptive",
            &[Adaptive],
            "The adaptive player, evolved against the sparring partners",
        ),
    ]
}

pub fn preset(name: &str, depth: usize) -> Option<Genome> {
    Some(match name {
        "rock" => table_answering(depth, |_| Move::ROCK),
        "beat-last" => PlayerKind::Table.default_genome(depth),
        "learner-ga" => PlayerKind::Learner.default_genome(depth),
        "learner-sa" => learner_genome(1.0, depth),
        "adaptive" => PlayerKind::Adaptive.default_genome(depth),
        _ => return None,
    })
}

/// The table that opens with rock, and then plays its `answer` to the opponent's last move.
fn table_answering(depth: usize, answer: fn(Move) -> Move) -> Genome {
    let opening = std::iter::repeat_n(Move::ROCK, depth);
    // An entry's last digit in base 3 is the opponent's last move.
    let entries = (0..table::entries(depth)).map(|entry| answer(Move::new(entry)));
    opening.chain(entries).map(|played| played.index() as f64).collect()
}

fn learner_genome(algorithm: f64, depth: usize) -> Genome {
    vec![algorithm, depth as f64, learner::USUAL_EVALUATIONS.into()].into()
}
