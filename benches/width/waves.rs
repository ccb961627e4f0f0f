//! Runs a search on a virtual clock, with at most `search.parallel` episodes under way:
//! `waves SPEC SIGMA MARK...`. The Python scripts beside it are its users.
//!
//! With a sigma of 0 every episode takes one unit of time, a *wave*. Otherwise their durations are
//! lognormal with a mean of one. At each mark it prints a line of JSON with the search's answer so
//! far. It plays a built-in problem itself. For a command it prints the genomes to play,
//! and reads a line with their scores.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;

use archipel_core::episode::{Cancel, Episode, Outcome};
use archipel_core::genome::Genome;
use archipel_core::random::Stream;
use archipel_core::spec::Spec;
use archipel_core::statistics::Summary;
use archipel_search::{Played, Round, RoundOwner, Search};
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Held-out episodes that score an answer on a noisy game.
const VALIDATION: u32 = 300;

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: waves SPEC SIGMA MARK...")?;
    let numbers =
        arguments.map(|word| word.parse()).collect::<std::result::Result<Vec<f64>, _>>()?;
    let (sigma, marks) = numbers.split_first().ok_or("there is no sigma")?;
    let registry = archipel_games::register(archipel_search::registry());
    let spec = Arc::new(Spec::load(path.as_ref(), &[], &registry)?);
    let threads = spec.parallel.ok_or("the spec has no search.parallel")?.1.episodes;

    let (mut search, mut luck) = (Search::new(spec.clone(), 0), Stream::new(!spec.seed));
    // As in dispatch, earlier generations go first. Each round is there with its next slot.
    let mut queue = BTreeMap::<(u64, RoundOwner), (Arc<Round>, u32)>::new();
    // By the bits of their end, which order as positive floats do, and then by their start.
    let mut running = BTreeMap::<(u64, u64), (RoundOwner, u32, Played)>::new();
    let (mut now, mut started, mut busy) = (0.0, 0, 0.0);
    for &mark in marks {
        loop {
            while search.run_job(0.0) {}
            while let Some(pending) = search.poll_round() {
                queue.insert((pending.round.generation, pending.round.owner), (pending.round, 0));
            }
            let mut slots = Vec::new();
            while running.len() + slots.len() < threads
                && let Some(mut first) = queue.first_entry()
            {
                slots.push(first.get().clone());
                first.get_mut().1 += 1;
                if first.get().1 == first.get().0.slots() {
                    first.remove();
                }
            }
            let episodes: Vec<_> = slots.iter().map(|(round, slot)| round.slot(*slot)).collect();
            for (played, (round, slot)) in play(&spec, &episodes)?.into_iter().zip(&slots) {
                let end: f64 = now + libm::exp(sigma * luck.normal() - sigma * sigma / 2.0);
                running.insert((end.to_bits(), started), (round.owner, *slot, played));
                started += 1;
            }
            let next = running.keys().next().ok_or("the search has stopped")?.0;
            let until = f64::from_bits(next).min(mark);
            (busy, now) = (busy + (until - now) * running.len() as f64, until);
            if f64::from_bits(next) > mark {
                break;
            }
            while let Some(entry) = running.first_entry().filter(|entry| entry.key().0 == next) {
                let (owner, slot, played) = entry.remove();
                search.handle_played(owner, [(slot, played)].into_iter());
            }
        }
        let answer = search.best_seen().or(search.frontier().leader.clone());
        let genome = answer.map(|leader| leader.scored.genome);
        let score = genome.as_ref().and_then(|genome| score(&spec, genome));
        let (genes, busy) = (genome.as_deref(), busy / (threads as f64 * mark));
        println!("{}", json!({ "mark": mark, "genes": genes, "score": score, "busy": busy }));
    }
    Ok(())
}

fn play(spec: &Spec, episodes: &[(&Genome, Episode)]) -> Result<Vec<Played>> {
    if let Some(simulator) = spec.problem.simulator() {
        let play = |(genes, episode): &(&Genome, Episode)| {
            Ok(simulator.play(genes, *episode, &Cancel::default())?)
        };
        return Ok(episodes.iter().map(play).collect());
    }
    if episodes.is_empty() {
        return Ok(Vec::new());
    }
    let genes: Vec<&[f64]> = episodes.iter().map(|(genome, _)| &genome[..]).collect();
    println!("{}", json!({ "play": genes }));
    let line = std::io::stdin().lines().next().ok_or("nobody answers")??;
    let scores: Vec<f64> = serde_json::from_str(&line)?;
    Ok(scores.into_iter().map(|score| Ok(Outcome::new(score))).collect())
}

/// Of a feasible answer to a built-in problem.
fn score(spec: &Spec, genome: &Genome) -> Option<f64> {
    let simulator = spec.problem.simulator()?;
    let episodes = if spec.problem.domain.noisy { VALIDATION } else { 1 };
    let play = |index| simulator.play(genome, Episode::validation(0, index), &Cancel::default());
    let outcomes: Vec<_> = (0..episodes).filter_map(|index| play(index).ok()).collect();
    let summary = Summary::of(outcomes.iter());
    summary.score.filter(|_| summary.violation == 0.0).map(|score| score.mean)
}
