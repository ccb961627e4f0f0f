//! Genomes as JSON, and the presets.

use serde_json::{Value, json};

use super::rules::{Move, Player};
use super::table::{self, FixedTable, MAX_DEPTH};
use crate::genome::Genome;
use crate::input::{Invalid, Node};
use crate::problem::Preset;

/// What a genome describes. Each kind has lengths of its own, so the genes need no tag.
pub enum Strategy<'a> {
    Table(FixedTable<'a>),
}

impl<'a> Strategy<'a> {
    pub fn from_genes(genes: &'a [f64]) -> Option<Self> {
        FixedTable::from_genes(genes).map(Self::Table)
    }

    pub fn player(&self) -> Box<dyn Player + 'a> {
        match self {
            Self::Table(table) => Box::new(table.player()),
        }
    }

    pub fn to_json(&self) -> Value {
        let moves = |genes: &[f64]| genes.iter().map(|&gene| gene as u8).collect::<Value>();
        match self {
            Self::Table(FixedTable { opening, table }) => {
                json!({"opening": moves(opening), "table": moves(table)})
            }
        }
    }
}

/// Reads a table of this depth, or else of the depth that its opening shows.
pub fn read(genome: &Node, depth: Option<usize>) -> Result<Genome, Invalid> {
    let mut keys = genome.table()?;
    let opening = keys.required("opening", "the first moves, one per round of depth")?;
    let table = keys.required("table", "a move for each way that the last rounds can have gone")?;
    keys.finish()?;
    let length = |list: &Node| list.value.as_array().map_or(0, Vec::len);
    let depth = depth.unwrap_or(length(&opening).clamp(1, MAX_DEPTH));
    let mut genes = Vec::new();
    for (list, wanted) in [(opening, depth), (table, table::entries(depth))] {
        if length(&list) != wanted {
            return Err(list.expected(&format!("a list of {wanted}, since the depth is {depth}")));
        }
        for gene in list.list()? {
            let help = "0 for scissors, 1 for rock or 2 for paper";
            genes.push(gene.integer(0..=2u8).map_err(|_| gene.expected(help))?.into());
        }
    }
    Ok(genes.into())
}

pub fn presets() -> Vec<Preset> {
    vec![
        Preset { name: "rock", summary: "A table that always plays rock", baseline: false },
        Preset {
            name: "beat-last",
            summary: "A table that beats the opponent's last move",
            baseline: true,
        },
    ]
}

pub fn preset(name: &str, depth: usize) -> Option<Genome> {
    let table = |answer: fn(Move) -> Move| {
        let opening = std::iter::repeat_n(Move::ROCK, depth);
        // An entry's last digit in base 3 is the opponent's last move.
        let entries = (0..table::entries(depth)).map(|entry| answer(Move::new(entry)));
        opening.chain(entries).map(|played| played.index() as f64).collect()
    };
    match name {
        "rock" => Some(table(|_| Move::ROCK)),
        "beat-last" => Some(table(|last| last.turned(1))),
        _ => None,
    }
}
