//! For games whose genome is written as an object of numbers, any of which may be left out.

use archipel_core::input::{Invalid, Node, Table};
use archipel_core::problem::Preset;
use archipel_core::space::Gene;
use serde_json::Value;

/// A gene's name, its bounds and its default.
pub type NamedGene = (&'static str, Gene, f64);

pub fn parameters(named: &[NamedGene], genes: &[f64]) -> Vec<(String, Value)> {
    let pairs = named.iter().zip(genes).map(|(&(name, gene, _), &value)| {
        (name.into(), if gene.is_real() { value.into() } else { (value as u32).into() })
    });
    pairs.collect()
}

pub fn read(named: &[NamedGene], table: &mut Table) -> Result<Vec<f64>, Invalid> {
    let mut genes: Vec<f64> = Vec::new();
    for &(name, gene, default) in named {
        let ((min, max), value) = (gene.bounds(), table.or(name, default, ""));
        genes.push(match gene.is_real() {
            true => value.number(min..=max)?,
            false => value.integer(min as u32..=max as u32)?.into(),
        });
    }
    Ok(genes)
}

/// Which of the presets has this name, in any letter case.
pub fn preset_position(presets: &[Preset], name: &str) -> Result<usize, Invalid> {
    let names: Vec<&str> = presets.iter().map(|preset| preset.name).collect();
    let position = Node::root(name.into()).position_among(&names);
    position.map_err(|_| Invalid::unknown("preset", name, &names))
}
