//! Genomes as JSON.

use archipel_core::genome::Genome;
use archipel_core::input::{Invalid, Node};
use archipel_core::limits;
use serde_json::{Value, json};

use super::lawn::Action;
use super::level::Level;
use super::{policy, schedule};

pub fn write_schedule(level: &Level, genes: &[f64]) -> Value {
    let names = level.plant_names();
    let write = |Action { second, plant, lane, column }| {
        let plant = names[plant];
        json!({"second": second, "plant": plant, "lane": lane, "column": column})
    };
    schedule::records(genes).iter().map(schedule::action).map(write).collect()
}

pub fn read_schedule(level: &Level, genome: &Node) -> Result<Genome, Invalid> {
    const MAX_ACTIONS: usize = limits::GENES / 4 - 1;
    if genome.value.get(policy::GENES[0].0).is_some() {
        return Err(genome.invalid("this is a policy, not a schedule", "set `player = \"policy\"`"));
    }
    let example = r#"[{"second": 0, "plant": "peashooter", "lane": 0, "column": 0}]"#;
    let items = genome.list().map_err(|_| genome.expected(&format!("a list such as {example}")))?;
    if items.len() > MAX_ACTIONS {
        return Err(genome.expected(&format!("at most {MAX_ACTIONS} actions")));
    }
    let names = level.plant_names();
    let read = |item: &Node| {
        let mut table = item.table()?;
        let action = Action {
            second: table.required("second", "when, counted from 0")?.integer(0..=i32::MAX)?,
            plant: table.required("plant", "its name, or \"shovel\"")?.position_among(&names)?,
            lane: table.required("lane", "counted from 0")?.integer(0..=level.lanes - 1)?,
            column: table.required("column", "counted from 0")?.integer(0..=level.columns - 1)?,
        };
        table.finish().map(|_| action)
    };
    let actions = items.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    Ok(schedule::genes(&actions).into())
}

pub fn read_policy(genome: &Node) -> Result<Genome, Invalid> {
    if genome.value.is_array() {
        return Err(
            genome.invalid("a list is a schedule, not a policy", "set `player = \"schedule\"`")
        );
    }
    let mut table = genome.table()?;
    let genes = policy::GENES.iter().map(|&(name, min, max)| {
        table.required(name, &format!("a number from {min} to {max}"))?.number(min..=max)
    });
    let genes = genes.collect::<Result<_, _>>()?;
    table.finish().map(|_| genes)
}
