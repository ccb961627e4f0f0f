mod exact;
mod files;
mod model;
mod plain;
mod policy;
mod rules;
mod schedules;

use std::fmt::Write;

use archipel_core::episode::Episode;
use archipel_core::genome::Genome;
use archipel_core::input::{Bundle, Files, Invalid, Node, Source};
use archipel_core::problem::{Problem, ProblemKind};
use archipel_core::random::Stream;
use serde_json::{Value, json};

use super::level::Level;
use super::{Kind, level_file};
use crate::testing::{build, play};

fn problem(settings: &str) -> Problem {
    build(&Kind, settings).unwrap()
}

fn built_in(number: usize) -> Level {
    level_file::named(&Node::root(number.into()), &Files::none()).unwrap()
}

/// The problem of a level file, with further settings.
fn from_file(text: &str, settings: &str) -> Result<Problem, Invalid> {
    let mut bundle = Bundle::default();
    bundle.contents.insert("lawn.toml".into(), text.as_bytes().to_vec().into());
    Source::new("spec.toml", &format!("level = 'lawn.toml'\n{settings}"))
        .read_toml(|root| Kind.build(&mut root.table()?, &Files::bundled(bundle)))
}

fn read(problem: &Problem, genome: &Value) -> Result<Genome, Invalid> {
    Source::new("genome.json", &format!("{genome:#}"))
        .read_json(|root| problem.notation.read_genome(&root))
}

fn details(problem: &Problem, genes: &[f64]) -> Value {
    problem.replays.as_ref().unwrap().details(genes, Episode::validation(1, 0))
}

/// Schedules with their outcomes, from another implementation of the rules.
fn references() -> Vec<Value> {
    serde_json::from_str(include_str!("schedules.json")).unwrap()
}

fn assert_says(error: &Invalid, parts: &[&str]) {
    let error = error.to_string();
    assert!(parts.iter().all(|part| error.contains(part)), "{parts:?} is not in:\n{error}");
}

fn between(stream: &mut Stream, low: i32, high: i32) -> i32 {
    low + stream.below((high - low + 1) as usize) as i32
}

/// The level file of a plain level, in which only `plants` are on offer.
fn file_of(level: &plain::Level, plants: &[plain::PlantRow]) -> String {
    let plain::Level { lanes, columns, interval, sun, wave } = level;
    let letters: String = wave.iter().map(|(row, _)| row.letter).collect();
    let digits: String = wave.iter().map(|(_, lane)| lane.to_string()).collect();
    let names: Vec<&str> = plants.iter().map(|row| row.name).collect();
    let mut text = format!(
        "lanes = {lanes}\ncolumns = {columns}\ninterval = {interval}\nsun = {sun}\n\
         zombies = '{letters}'\nzombie_lanes = '{digits}'\nplants = {names:?}\n"
    );
    for plain::PlantRow { name, cost, health, period, damage } in plants {
        let keys = format!("cost={cost}, health={health}, period={period}, damage={damage}");
        writeln!(text, "plant.{name} = {{ {keys} }}").unwrap();
    }
    for standard in plain::ZOMBIES {
        let mut rows = wave.iter().map(|(row, _)| *row);
        let plain::ZombieRow { name, health, bite, speed, .. } =
            rows.find(|row| row.name == standard.name).unwrap_or(standard);
        writeln!(text, "zombie.{name} = {{ health={health}, bite={bite}, speed={speed} }}")
            .unwrap();
    }
    text
}

fn json_of(schedule: &[plain::Action]) -> Value {
    let write = |plain::Action { second, plant, lane, column }: &plain::Action| {
        let plant = plant.map_or("shovel", |row| row.name);
        json!({"second": second, "plant": plant, "lane": lane, "column": column})
    };
    schedule.iter().map(write).collect()
}
