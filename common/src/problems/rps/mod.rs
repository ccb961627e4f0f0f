//! Rock-paper-scissors: a match against each of some opponents.

#[allow(dead_code)]
mod counts;
mod genome;
mod opponents;
#[allow(dead_code)]
mod recording;
#[allow(dead_code)]
mod rules;
mod table;
#[cfg(test)]
mod tests;

use serde_json::{Value, json};

use self::genome::Strategy;
use self::opponents::Opponent;
use self::rules::{Round, Side};
use crate::episode::{Cancel, Episode, Failure, Outcome};
use crate::fitness::Goal;
use crate::genome::Genome;
use crate::input::{Files, Invalid, Node, Table};
use crate::problem::{Preset, Problem, ProblemKind};
use crate::random::{Stream, derive};
use crate::space::Space;

const MAX_ROUNDS: usize = 1_000_000;

pub struct Kind;

impl ProblemKind for Kind {
    fn name(&self) -> &str {
        "rps"
    }

    fn summary(&self) -> &str {
        "Rock-paper-scissors against a list of opponents"
    }

    fn version(&self) -> u32 {
        1
    }

    fn build(&self, settings: &mut Table, files: &Files) -> Result<Box<dyn Problem>, Invalid> {
        let is_depth_given = settings.has("depth");
        let depth =
            settings.integer("depth", 2, 1..=table::MAX_DEPTH, "Past rounds that a table reads")?;
        let rounds = settings.integer("rounds", 100, 1..=MAX_ROUNDS, "Rounds of a match")?;
        let usual = json!(["rpsp", "biased", "beat-last", "win-stay-lose-shift", "markov"]);
        let opponents =
            Opponent::read_all(&settings.or("opponents", usual, opponents::ABOUT), files)?;
        let space = table::space(depth + table::entries(depth));
        Ok(Box::new(Rps { depth, is_depth_given, rounds, opponents, space }))
    }

    fn probes(&self) -> &[&str] {
        &["", "depth = 1\nopponents = ['rock', 'random', 'copy', 'frequency', 'markov:3']"]
    }
}

struct Rps {
    depth: usize,
    /// If not, users' tables may be of any depth.
    is_depth_given: bool,
    rounds: usize,
    opponents: Vec<Opponent>,
    space: Space,
}

impl Rps {
    /// The rounds of an episode's match against the opponent at `position`.
    fn rounds_against<'a>(
        &'a self,
        position: usize,
        strategy: &Strategy<'a>,
        episode: Episode,
    ) -> impl Iterator<Item = Round> + use<'a> {
        let stream = |side| Stream::new(derive(&[episode.seed, position as u64, side]));
        let mut ours = Side { player: strategy.player(), stream: stream(0) };
        let mut theirs = Side { player: self.opponents[position].player(), stream: stream(1) };
        (0..self.rounds).map(move |_| ours.meet(&mut theirs))
    }
}

impl Problem for Rps {
    fn space(&self) -> &Space {
        &self.space
    }

    fn goal(&self) -> Goal {
        Goal::Maximize
    }

    fn noisy(&self) -> bool {
        self.opponents.iter().any(Opponent::is_noisy)
    }

    fn search_defaults(&self) -> String {
        "islands = [{ algorithm = 'ga', count = 3, population = 64 }, { algorithm = 'sa', population = 16 }]\n\
         evaluation.episodes = 4\nstop.generations = 500"
            .into()
    }

    fn play(&self, genes: &[f64], episode: Episode, cancel: &Cancel) -> Result<Outcome, Failure> {
        let strategy = Strategy::from_genes(genes)
            .ok_or_else(|| Failure::new("these genes describe no player"))?;
        let (mut won, mut lost) = (0u64, 0u64);
        for position in 0..self.opponents.len() {
            for round in
                self.rounds_against(position, &strategy, episode).take_while(|_| !cancel.is_set())
            {
                won += u64::from(round.score() > 0);
                lost += u64::from(round.score() < 0);
            }
        }
        let (won, lost, matches) = (won as f64, lost as f64, self.opponents.len());
        let steps = (matches * self.rounds) as u64;
        Ok(Outcome::new((won - lost) / matches as f64)
            .steps(steps)
            .metric("rounds_won", won / steps as f64)
            .metric("rounds_lost", lost / steps as f64))
    }

    fn write_genome(&self, genes: &[f64]) -> Value {
        Strategy::from_genes(genes).map_or(Value::Null, |strategy| strategy.to_json())
    }

    fn read_genome(&self, genome: &Node) -> Result<Genome, Invalid> {
        genome::read(genome, self.is_depth_given.then_some(self.depth))
    }

    fn unit(&self) -> &str {
        "points"
    }

    fn presets(&self) -> Vec<Preset> {
        genome::presets()
    }

    fn preset(&self, name: &str) -> Result<Genome, Invalid> {
        let names: Vec<&str> = self.presets().iter().map(|preset| preset.name).collect();
        genome::preset(name, self.depth).ok_or_else(|| Invalid::unknown("preset", name, &names))
    }

    fn details(&self, genes: &[f64], episode: Episode) -> Value {
        let Some(strategy) = Strategy::from_genes(genes) else { return Value::Null };
        let account = |(position, opponent): (usize, &Opponent)| {
            let rounds: Vec<Round> = self.rounds_against(position, &strategy, episode).collect();
            json!({
                "opponent": opponent.name,
                "score": rounds.iter().map(|round| round.score()).sum::<i32>(),
                "mine": rounds.iter().map(|round| round.mine.letter()).collect::<String>(),
                "theirs": rounds.iter().map(|round| round.theirs.letter()).collect::<String>(),
            })
        };
        json!({"matches": self.opponents.iter().enumerate().map(account).collect::<Value>()})
    }
}
