//! The genes, their JSON and the presets.

use archipel_core::genome::Genome;
use archipel_core::input::{Invalid, Node};
use archipel_core::problem::Preset;
use archipel_core::space::{Block, Gene, Space};
use serde_json::{Value, json};

use super::flood::{MoveCosts, cost};
use super::sprint::Doubt;

pub enum Strategy {
    Follow(Hand),
    Explore(Explorer),
}

/// A wall follower lies outside the space: its genome is this one number.
#[derive(Clone, Copy)]
pub enum Hand {
    Left,
    Right,
}

impl Hand {
    /// The clockwise quarter turns to the wall.
    pub fn quarters(self) -> usize {
        [3, 1][self as usize]
    }
}

/// When the mouse floods, from least to most often.
#[derive(Clone, Copy)]
pub enum Flooding {
    Never,
    DeadEnd,
    /// When a wall stands in the way of its next move.
    Blocked,
    /// When a new wall changes any distance.
    Changed,
}

/// The strategy that the genes of the space describe. Its `u32` costs are in the units of a flood.
pub struct Explorer {
    pub flooding: Flooding,
    pub centre: u32,
    /// The preference for a side, by the clockwise quarter turns to it.
    pub by_turn: [u32; 4],
    pub search: MoveCosts,
    pub back: MoveCosts,
    /// How many faster sprints it may look into on the way back.
    pub detours: u32,
    /// The seconds that it goes out of its way for each second that the sprint might gain.
    pub detour_worth: f64,
    pub doubt: Doubt,
}

const HANDS: [&str; 2] = ["left", "right"];
const FLOODINGS: [(&str, Flooding); 4] = [
    ("never", Flooding::Never),
    ("dead-end", Flooding::DeadEnd),
    ("blocked", Flooding::Blocked),
    ("changed", Flooding::Changed),
];

const fn linear(max: f64) -> Gene {
    Gene::Real { min: 0.0, max, log: false }
}

const RATIO: Gene = Gene::Real { min: 0.25, max: 4.0, log: true };

/// The genes after `flood`, each with its value in the `flood` preset.
const NUMBERS: [(&str, Gene, f64); 11] = [
    ("prefer_centre", linear(2.0), 0.0),
    ("prefer_ahead", linear(2.0), 0.0),
    ("prefer_right", linear(2.0), 0.0),
    ("prefer_left", linear(2.0), 0.0),
    ("turn_cost", linear(4.0), 0.0),
    ("unknown_cost", RATIO, 1.0),
    ("return_unknown_cost", RATIO, 1.0),
    ("unsure_cost", linear(4.0), 0.0),
    ("detours", Gene::Integer { min: 0, max: 20, log: false }, 0.0),
    ("detour_worth", linear(30.0), 10.0),
    ("doubt", linear(0.4), 0.05),
];

pub const PRESETS: [Preset; 5] = [
    preset("left-hand", "Follows the wall on its left"),
    preset("right-hand", "Follows the wall on its right"),
    preset("centripetal", "Prefers new cells toward the centre, and backtracks from dead ends"),
    preset("flood", "Steps to the neighbour nearest the goal, taking unseen walls as open"),
    preset("centripetal-flood", "The source article's fusion: floods only at dead ends"),
];

const fn preset(name: &'static str, summary: &'static str) -> Preset {
    Preset { name, summary, baseline: true }
}

pub fn of_preset(name: &str) -> Result<Genome, Invalid> {
    let genomes = [
        json!({ "follow": "left" }),
        json!({ "follow": "right" }),
        json!({ "flood": "never", "prefer_centre": 1 }),
        json!({ "flood": "changed" }),
        json!({ "flood": "dead-end", "prefer_centre": 1 }),
    ];
    let names = PRESETS.map(|preset| preset.name);
    let position = Node::root(name.into()).position_among(&names);
    read(&Node::root(
        genomes[position.map_err(|_| Invalid::unknown("preset", name, &names))?].clone(),
    ))
}

pub fn space() -> Space {
    let flooding = Gene::integer(0, FLOODINGS.len() as i64 - 1);
    let genes = [flooding].into_iter().chain(NUMBERS.map(|(_, gene, _)| gene));
    Space::new(genes.map(|gene| Block::of(gene, 1)).collect())
}

impl Strategy {
    pub fn of(genes: &[f64]) -> Option<Self> {
        if let [hand] = *genes {
            return [Hand::Left, Hand::Right].get(hand as usize).copied().map(Self::Follow);
        }
        let (&[flooding, centre, ahead, right, left], rest) = genes.split_first_chunk()?;
        let (&[turn, unknown, return_unknown, unsure], rest) = rest.split_first_chunk()?;
        let &[detours, detour_worth, doubt] = rest else { return None };
        let move_costs = |unknown| MoveCosts {
            turn: cost(turn),
            unknown: cost(unknown).max(1),
            unsure: cost(unsure),
        };
        Some(Self::Explore(Explorer {
            flooding: FLOODINGS.get(flooding as usize)?.1,
            centre: cost(centre),
            by_turn: [ahead, right, 0.0, left].map(cost),
            search: move_costs(unknown),
            back: move_costs(return_unknown),
            detours: detours as u32,
            detour_worth,
            doubt: [0.0, doubt, doubt * (1.0 + unsure)],
        }))
    }
}

pub fn parameters(genes: &[f64]) -> Vec<(String, Value)> {
    match genes {
        [] => Vec::new(),
        [hand] => vec![("follow".into(), HANDS[*hand as usize].into())],
        [flooding, numbers @ ..] => {
            let numbers = NUMBERS.iter().zip(numbers).map(|(&(name, gene, _), &value)| {
                (name.into(), if gene.is_real() { value.into() } else { (value as u32).into() })
            });
            [("flood".into(), FLOODINGS[*flooding as usize].0.into())]
                .into_iter()
                .chain(numbers)
                .collect()
        }
    }
}

/// Keys that are left out have their values of the `flood` preset.
pub fn read(genome: &Node) -> Result<Genome, Invalid> {
    let mut table = genome.table()?;
    let mut genes = Vec::new();
    if let Some(hand) = table.optional("follow", "The wall to follow") {
        genes.push(hand.position_among(&HANDS)? as f64);
    } else {
        genes.push(table.choice("flood", "changed", &FLOODINGS, "When to flood")? as u8 as f64);
        for (name, gene, default) in NUMBERS {
            let (min, max) = gene.bounds();
            genes.push(match gene.is_real() {
                true => table.number(name, default, min..=max, "")?,
                false => table.integer(name, default as u32, min as u32..=max as u32, "")?.into(),
            });
        }
    }
    table.finish()?;
    Ok(genes.into())
}
