//! How long the PvZ simulator takes for a level, beside the plain version of the rules.
//!
//! `cargo bench --bench pvz`

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../common/games/src/pvz/tests/plain.rs"]
mod plain;

use std::hint::black_box;
use std::time::Instant;

use archipel_core::episode::{Cancel, Episode};
use archipel_core::input::Node;
use archipel_core::problem::build;
use archipel_games::pvz;
use serde_json::{Value, json};

const REFERENCES: &str = include_str!("../common/games/src/pvz/tests/schedules.json");
/// Many short samples, of which the fastest is the one that nothing interrupted.
const SAMPLES: usize = 500;
const GAMES_PER_SAMPLE: u32 = 20;

fn main() {
    let references: Vec<Value> = serde_json::from_str(REFERENCES).expect("valid JSON");
    println!("level  simulator (µs)  plain (µs)  ratio");
    for case in references.iter().filter(|case| case["name"] == "best known") {
        let number = &case["level"];
        let problem = build(&pvz::Kind, Node::root(json!({ "level": number }))).expect("a level");
        let simulator = problem.simulator().expect("it is built in");
        let genome =
            problem.notation.read_genome(&Node::root(case["schedule"].clone())).expect("valid");
        let (episode, cancel) = (Episode::validation(1, 0), Cancel::default());
        let (level, schedule) = (plain_level(number), plain_schedule(&case["schedule"]));

        let ours = || simulator.play(black_box(&genome), episode, &cancel).expect("it plays").score;
        let theirs = || f64::from(plain::play(&level, black_box(&schedule), false).sun);
        assert_eq!(ours(), theirs(), "both play the same game");
        let (ours, theirs) = (microseconds(ours), microseconds(theirs));
        println!("{:>5}  {ours:>14.2}  {theirs:>10.2}  {:>5.1}", number.to_string(), theirs / ours);
    }
}

fn microseconds(game: impl Fn() -> f64) -> f64 {
    let sample = |_| {
        let start = Instant::now();
        for _ in 0..GAMES_PER_SAMPLE {
            black_box(game());
        }
        start.elapsed().as_secs_f64() * 1e6 / f64::from(GAMES_PER_SAMPLE)
    };
    (0..SAMPLES).map(sample).fold(f64::INFINITY, f64::min)
}

fn plain_level(number: &Value) -> plain::Level {
    let (lanes, interval, sun, letters, digits) = match number.as_u64() {
        Some(1) => (1, 9, 6, "nnnnnnnnbnnnrnnbnnrnbnnbrnbnbg", "0"),
        Some(2) => (1, 9, 6, "nnnbnnrbnrbnbrgnbrbgrbbgrbgbrg", "0"),
        _ => (
            5,
            6,
            12,
            "nnnnnnnnnbnnrnbnnrbnbrgnbrbgnbrbgrbgbrgg",
            "2213120431024312043120341203412304213042",
        ),
    };
    let spawn = |(letter, digit): (char, u8)| {
        let row = plain::ZOMBIES.into_iter().find(|row| row.letter == letter);
        (row.expect("a standard zombie"), usize::from(digit - b'0'))
    };
    let wave = letters.chars().zip(digits.bytes().cycle()).map(spawn).collect();
    plain::Level { lanes, columns: 9, interval, sun, wave }
}

fn plain_schedule(schedule: &Value) -> Vec<plain::Action> {
    let action = |item: &Value| {
        let number = |key: &str| item[key].as_u64().expect("a whole number") as usize;
        let plant = plain::PLANTS.into_iter().find(|row| item["plant"] == row.name);
        let second = number("second") as i32;
        plain::Action { second, plant, lane: number("lane"), column: number("column") }
    };
    schedule.as_array().expect("a list").iter().map(action).collect()
}
