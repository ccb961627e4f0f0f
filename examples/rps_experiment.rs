//! Repeats the source article's rock-paper-scissors experiment: a table learned during the match by
//! GA or SA, at depths 1 and 2, against `rock` and `rpsp`, over 100 rounds.
//!
//!     cargo run --release --example rps_experiment -- [REPEATS] [CURVES.svg]
//!
//! It prints the mean score by round and each learner's cost, and can draw the curves.

use std::error::Error;
use std::fmt::Write;
use std::time::Instant;

use archipel_core::episode::Episode;
use archipel_core::input::Node;
use archipel_core::problem::build;
use archipel_core::statistics::Estimate;
use archipel_games::rps;
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 100;
const OPPONENTS: [&str; 2] = ["rock", "rpsp"];
const LEARNERS: [(&str, usize); 4] = [("ga", 1), ("sa", 1), ("ga", 2), ("sa", 2)];

/// One learner against one opponent.
struct Trial {
    /// The score after each round.
    curve: Vec<Estimate>,
    evaluations_per_round: f64,
    milliseconds_per_match: f64,
}

fn trial(opponent: &str, (algorithm, depth): (&str, usize), repeats: u32) -> Result<Trial> {
    let settings =
        json!({ "player": "learner", "depth": depth, "rounds": ROUNDS, "opponents": opponent });
    let problem = build(&rps::Kind::new(&archipel_search::registry()), Node::root(settings))?;
    let (presets, replays) = problem.presets.zip(problem.replays).ok_or("it has both")?;
    let genome = presets.preset(&format!("learner-{algorithm}"))?;
    let (mut scores, mut evaluations, start) = (vec![Vec::new(); ROUNDS], 0.0, Instant::now());
    for repeat in 0..repeats {
        let details = replays.details(&genome, Episode::validation(1, repeat));
        let account = &details["matches"][0];
        let moves = |side: &str| account[side].as_str().unwrap_or_default().chars();
        let mut score = 0.0;
        for (round, pair) in moves("mine").zip(moves("theirs")).enumerate() {
            score += match pair {
                ('r', 's') | ('p', 'r') | ('s', 'p') => 1.0,
                (mine, theirs) if mine == theirs => 0.0,
                _ => -1.0,
            };
            scores[round].push(score);
        }
        evaluations += account["evaluations"].as_f64().ok_or("a learner counts its evaluations")?;
    }
    Ok(Trial {
        curve: scores.iter().map(|sample| Estimate::of(sample.iter().copied())).collect(),
        evaluations_per_round: evaluations / f64::from(repeats) / ROUNDS as f64,
        milliseconds_per_match: start.elapsed().as_secs_f64() * 1e3 / f64::from(repeats),
    })
}

/// A panel per opponent, with a curve per learner.
fn chart(trials: &[Vec<Trial>]) -> Result<String> {
    let mut svg = String::from(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 760 300' font-family='sans-serif' \
         font-size='12'>\n<rect width='760' height='300' fill='white'/>\n",
    );
    for (panel, (opponent, trials)) in OPPONENTS.iter().zip(trials).enumerate() {
        let x = |round: usize| 45 + 380 * panel + 3 * round;
        let y = |score: f64| 255.0 - 2.2 * score;
        writeln!(
            svg,
            "<text x='{}' y='20' font-weight='bold'>Mean score against {opponent}</text>",
            x(0)
        )?;
        writeln!(svg, "<text x='{}' y='292' text-anchor='middle'>round</text>", x(ROUNDS / 2))?;
        for tick in (0..=ROUNDS).step_by(25) {
            let level = y(tick as f64);
            writeln!(svg, "<path d='M{} {level:.0}H{}' stroke='#ddd'/>", x(0), x(ROUNDS))?;
            writeln!(
                svg,
                "<text x='{}' y='{level:.0}' dy='4' text-anchor='end'>{tick}</text>",
                x(0) - 8
            )?;
            writeln!(svg, "<text x='{}' y='274' text-anchor='middle'>{tick}</text>", x(tick))?;
        }
        for (place, ((algorithm, depth), trial)) in LEARNERS.iter().zip(trials).enumerate() {
            let color = if *algorithm == "ga" { "#0072b2" } else { "#d55e00" };
            let dashes = if *depth == 1 { "5 3" } else { "none" };
            write!(
                svg,
                "<path fill='none' stroke='{color}' stroke-width='1.5' stroke-dasharray='{dashes}' d='M{} {}",
                x(0),
                y(0.0)
            )?;
            for (round, score) in (1..).zip(&trial.curve) {
                write!(svg, "L{} {:.1}", x(round), y(score.mean))?;
            }
            let key = 46 + 12 * place;
            writeln!(svg, "M{} {key}h24'/>", x(2))?;
            let name = algorithm.to_uppercase();
            writeln!(svg, "<text x='{}' y='{key}' dy='4'>{name}, depth {depth}</text>", x(12))?;
        }
    }
    Ok(svg + "</svg>\n")
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let repeats = arguments.next().map_or(Some(10), |text| text.parse().ok());
    let repeats = repeats.filter(|repeats| (1..=100_000).contains(repeats));
    let repeats = repeats.ok_or("give the repeats first, from 1 to 100000")?;
    println!(
        "| Opponent | Depth | Algorithm | Round 25 | 50 | 75 | 100 | Evaluations a round | ms a match |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    let mut trials = Vec::new();
    for opponent in OPPONENTS {
        let mut panel = Vec::new();
        for learner @ (algorithm, depth) in LEARNERS {
            let trial = trial(opponent, learner, repeats)?;
            let [first, second, third, last] =
                [25, 50, 75, 100].map(|round| trial.curve[round - 1]);
            println!(
                "| `{opponent}` | {depth} | {} | {:.1} | {:.1} | {:.1} | {:.1} ± {:.1} | {:.0} | {:.1} |",
                algorithm.to_uppercase(),
                first.mean,
                second.mean,
                third.mean,
                last.mean,
                last.stderr.unwrap_or(f64::NAN),
                trial.evaluations_per_round,
                trial.milliseconds_per_match,
            );
            panel.push(trial);
        }
        trials.push(panel);
    }
    if let Some(path) = arguments.next() {
        std::fs::write(path, chart(&trials)?)?;
    }
    Ok(())
}
