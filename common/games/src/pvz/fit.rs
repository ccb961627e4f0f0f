//! Fits a hidden Markov model to recorded waves, by Baum–Welch with scaled messages.

use std::fmt::Write;

use archipel_core::input::{Invalid, Source, Table};
use archipel_core::random::Stream;

use super::model::{Belief, HiddenState, MAX_STATES, WaveModel};

/// Zombies × states², which keeps a fit to about a minute at worst.
const MAX_WORK: usize = 10_000_000;
/// Each random start gets this many rounds, and the best goes on.
const TRIAL_ROUNDS: usize = 30;
const MAX_ROUNDS: usize = 1_000;
/// The gain in log-likelihood per zombie below which a fit has converged.
const TOLERANCE: f64 = 1e-8;

/// The kinds of one level's zombies, in order.
pub type Wave = Vec<usize>;

/// The `[state.*]` tables of a level file.
pub fn to_toml(recordings: &Source, settings: &mut Table) -> Result<String, Invalid> {
    let states = settings.integer("states", 3, 1..=MAX_STATES, "Hidden states of the model")?;
    let alphabet = settings.or("letters", "nbgr", "The letters of the level's zombies");
    let restarts = settings.integer("restarts", 10, 1..=100, "Random starts to try")?;
    let seed = settings.integer("seed", 1, 0..=u64::MAX, "The seed of those starts")?;
    let letters: Vec<char> = alphabet.text()?.trim().to_lowercase().chars().collect();
    let is_new =
        |at: usize| letters[at].is_ascii_lowercase() && !letters[..at].contains(&letters[at]);
    if letters.is_empty() || !(0..letters.len()).all(is_new) {
        return Err(alphabet.expected("letters from a to z, each once, such as \"nbgr\""));
    }
    let waves = read_waves(recordings, &letters, MAX_WORK / (states * states))?;
    let model = fit(&waves, states, letters.len(), restarts, &mut Stream::new(seed));

    let mut text = format!(
        "# Waves: {}. Zombies: {}. Log-likelihood: {:.3}.\n",
        waves.len(),
        waves.iter().map(Vec::len).sum::<usize>(),
        log_likelihood(&model, &waves)
    );
    let names = || model.states.iter().map(|state| state.name.clone());
    for HiddenState { name, start, next, draws } in &model.states {
        let (next, draws) =
            (inline(names(), next), inline(letters.iter().map(char::to_string), draws));
        let _ =
            write!(text, "\n[state.{name}]\nstart = {start:.4}\nnext = {next}\ndraws = {draws}\n");
    }
    Ok(text)
}

fn inline(keys: impl Iterator<Item = String>, chances: &[f64]) -> String {
    let pairs: Vec<_> =
        keys.zip(chances).map(|(key, chance)| format!("{key} = {chance:.4}")).collect();
    format!("{{ {} }}", pairs.join(", "))
}

/// A wave per line. `#` starts a comment. Spaces and a spreadsheet's separators are ignored.
fn read_waves(source: &Source, letters: &[char], limit: usize) -> Result<Vec<Wave>, Invalid> {
    let (mut waves, mut zombies) = (Vec::new(), 0);
    for (line, text) in source.text().lines().enumerate() {
        let mut wave = Wave::new();
        for (column, letter) in text.chars().take_while(|&c| c != '#').enumerate() {
            if letter.is_whitespace() || matches!(letter, ',' | ';' | '"') {
                continue;
            }
            let blame =
                |message, help| source.blame_line(line, column, Invalid::new(message, help));
            let Some(kind) = letters.iter().position(|known| known.eq_ignore_ascii_case(&letter))
            else {
                let known = String::from_iter(letters);
                let help =
                    format!("write letters of `{known}`, or name others with --set letters=...");
                return Err(blame(format!("no zombie has the letter `{letter}`"), help));
            };
            zombies += 1;
            if zombies > limit {
                let message = format!("this many states can be fitted to at most {limit} zombies");
                return Err(blame(message, "give fewer waves, or lower `states`".into()));
            }
            wave.push(kind);
        }
        waves.extend((!wave.is_empty()).then_some(wave));
    }
    if waves.is_empty() {
        let help = "write a wave per line, with a letter per zombie: nnbnrrg";
        return Err(Invalid::new("there are no waves to fit", help).within(source.name()));
    }
    Ok(waves)
}

pub fn fit(
    waves: &[Wave],
    states: usize,
    kinds: usize,
    restarts: usize,
    stream: &mut Stream,
) -> WaveModel {
    let mut best = (f64::NEG_INFINITY, WaveModel { states: Vec::new() });
    for _ in 0..restarts {
        let trial = converge(random_model(states, kinds, stream), waves, TRIAL_ROUNDS);
        let likelihood = log_likelihood(&trial, waves);
        if likelihood > best.0 || best.1.states.is_empty() {
            best = (likelihood, trial);
        }
    }
    converge(best.1, waves, MAX_ROUNDS)
}

pub fn log_likelihood(model: &WaveModel, waves: &[Wave]) -> f64 {
    let mut sum = 0.0;
    for wave in waves {
        let mut belief = model.prior();
        for &kind in wave {
            sum += libm::log(model.observe(kind, &mut belief));
            belief = model.moved(&belief);
        }
    }
    sum
}

fn random_model(states: usize, kinds: usize, stream: &mut Stream) -> WaveModel {
    let mut chances = |count: usize| {
        let mut chances: Vec<f64> = (0..count).map(|_| stream.between(0.05, 1.0)).collect();
        scale_to_one(&mut chances, &[]);
        chances
    };
    let state = |index: usize| {
        let name = format!("s{}", index + 1);
        HiddenState {
            name,
            start: 1.0 / states as f64,
            next: chances(states),
            draws: chances(kinds),
        }
    };
    WaveModel { states: (0..states).map(state).collect() }
}

fn converge(mut model: WaveModel, waves: &[Wave], rounds: usize) -> WaveModel {
    let enough = TOLERANCE * waves.iter().map(Vec::len).sum::<usize>() as f64;
    let mut before = f64::NEG_INFINITY;
    for _ in 0..rounds {
        let likelihood;
        (model, likelihood) = improve(&model, waves);
        if likelihood - before < enough {
            break;
        }
        before = likelihood;
    }
    model
}

/// One round. Returns the new model, and the log-likelihood of the old one.
pub fn improve(model: &WaveModel, waves: &[Wave]) -> (WaveModel, f64) {
    let mut counts = model.clone();
    for state in &mut counts.states {
        state.start = 0.0;
        state.next.fill(0.0);
        state.draws.fill(0.0);
    }
    // For each zombie: the belief once it is seen, and the chance that it had.
    let mut forward: Vec<(Belief, f64)> = Vec::new();
    let mut likelihood = 0.0;
    for wave in waves {
        forward.clear();
        let mut belief = model.prior();
        for &kind in wave {
            let chance = model.observe(kind, &mut belief);
            likelihood += libm::log(chance);
            forward.push((belief, chance));
            belief = model.moved(&belief);
        }
        count_backwards(model, wave, &forward, &mut counts);
    }
    for (state, old) in counts.states.iter_mut().zip(&model.states) {
        state.start /= waves.len() as f64;
        scale_to_one(&mut state.next, &old.next);
        scale_to_one(&mut state.draws, &old.draws);
    }
    (counts, likelihood)
}

/// Adds a wave's expected starts, moves and draws to `counts`.
fn count_backwards(
    model: &WaveModel,
    wave: &[usize],
    forward: &[(Belief, f64)],
    counts: &mut WaveModel,
) {
    // For each state at the following zombie: how well it explains the rest of the wave.
    let mut later: Option<Belief> = None;
    for (at, (&kind, (belief, chance))) in wave.iter().zip(forward).enumerate().rev() {
        let mut here = Belief::default();
        for (index, (state, count)) in model.states.iter().zip(&mut counts.states).enumerate() {
            let mut backward = if later.is_some() { 0.0 } else { 1.0 };
            for ((next, moves), later) in
                state.next.iter().zip(&mut count.next).zip(later.iter().flatten())
            {
                backward += next * later;
                *moves += belief[index] * next * later;
            }
            count.draws[kind] += belief[index] * backward;
            if at == 0 {
                count.start += belief[index] * backward;
            }
            here[index] = state.draws[kind] * backward / chance;
        }
        later = Some(here);
    }
}

/// If all counts are zero, as for a state that is never left, they become `otherwise`.
fn scale_to_one(counts: &mut [f64], otherwise: &[f64]) {
    match counts.iter().sum::<f64>() {
        sum if sum > 0.0 => counts.iter_mut().for_each(|count| *count /= sum),
        _ => counts.copy_from_slice(otherwise),
    }
}
