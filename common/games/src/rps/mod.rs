//! Rock-paper-scissors: a match against each of some opponents.

mod adaptive;
mod counts;
mod game;
mod genome;
mod judge;
mod learner;
mod matcher;
mod opponents;
mod recording;
mod replay;
mod rules;
mod scene;
mod sparring;
mod table;
#[cfg(test)]
mod tests;
mod versus;

use std::sync::Arc;

use archipel_core::domain::Domain;
use archipel_core::episode::{Cancel, Episode, Failure, Outcome};
use archipel_core::fitness::Goal;
use archipel_core::genome::Genome;
use archipel_core::input::{Files, Invalid, Node, Table};
use archipel_core::plan::{Budget, IslandPlan, Plan};
use archipel_core::problem::{
    Games, Notation, Preset, Presets, Problem, ProblemKind, Replays, Scorer, Simulator,
};
use archipel_core::random::{Stream, derive};
use archipel_core::registry::Registry;
use archipel_core::versus::Pairings;
use archipel_core::view::{Game, Listing, Replay};
use serde_json::{Value, json};

use self::genome::PlayerKind;
use self::learner::Algorithms;
use self::opponents::Opponent;
use self::rules::{Match, Round, Side};

const MAX_ROUNDS: usize = 1_000_000;
/// The rounds of an episode whose moves `details` lists.
const DETAILED_ROUNDS: usize = 1_000_000;

pub struct Kind(Algorithms);

impl Kind {
    /// Its learners search with algorithms of this registry.
    pub fn new(registry: &Registry) -> Self {
        Self(Algorithms::of(registry))
    }
}

impl ProblemKind for Kind {
    fn name(&self) -> &str {
        "rps"
    }

    fn summary(&self) -> &str {
        "Rock-paper-scissors against a list of opponents"
    }

    fn version(&self) -> u32 {
        // A learner's outcomes change with its algorithms.
        1 + self.0.revisions()
    }

    fn build(&self, settings: &mut Table, files: &Files) -> Result<Problem, Invalid> {
        let player_kind =
            settings.choice("player", "table", &PlayerKind::NAMES, "What a search evolves")?;
        let is_depth_given = settings.has("depth");
        let about = "Past rounds that a fixed or learned table reads";
        let depth = settings.integer("depth", table::USUAL_DEPTH, 1..=table::MAX_DEPTH, about)?;
        let (rounds, opponents) = match player_kind {
            PlayerKind::Adaptive => (1000, json!(sparring::FAMILIES.map(|(name, _)| name))),
            _ => (100, json!(["rpsp", "biased", "beat-last", "win-stay-lose-shift", "markov"])),
        };
        let rounds = settings.integer("rounds", rounds, 1..=MAX_ROUNDS, "Rounds of a match")?;
        let opponents = settings.or("opponents", opponents, opponents::ABOUT);
        let opponents = Opponent::read_all(&opponents, files)?;
        let algorithms = self.0;
        let about = "Whether genomes play one another. `opponents` are then only for replays";
        let versus = settings.optional("versus", about).map(|node| node.boolean()).transpose()?;
        let versus = versus.unwrap_or(false);
        let rps = Arc::new(Rps {
            player_kind,
            depth,
            is_depth_given,
            rounds,
            opponents,
            versus,
            algorithms,
        });
        let problem = Problem {
            unit: "points",
            metrics: Some(&["rounds_won", "rounds_lost"]),
            defaults: Some(rps.search_defaults()),
            presets: Some(rps.clone()),
            replays: Some(rps.clone()),
            games: Some(rps.clone()),
            ..Problem::simulated(
                Domain::new(player_kind.space(depth), rps.is_noisy()),
                Goal::Maximize,
                rps.clone(),
            )
        };
        let scorer = Scorer::Simulator(Arc::new(Pairings(rps)));
        Ok(if versus { Problem { scorer, ..problem }.with_matches() } else { problem })
    }

    fn probes(&self) -> Vec<Value> {
        vec![
            json!({}),
            json!({ "depth": 1, "opponents": ["rock", "random", "copy", "frequency", "markov:3"] }),
            json!({ "player": "learner", "depth": 1, "rounds": 5, "opponents": "rpsp" }),
            json!({ "player": "adaptive", "rounds": 20 }),
        ]
    }

    fn game_settings(&self) -> Value {
        // A person plays until they leave.
        json!({ "player": "adaptive", "rounds": MAX_ROUNDS })
    }
}

struct Rps {
    player_kind: PlayerKind,
    depth: usize,
    /// Whether the spec sets `depth`. If not, users' tables may be of any depth.
    is_depth_given: bool,
    rounds: usize,
    opponents: Vec<Opponent>,
    versus: bool,
    algorithms: Algorithms,
}

impl Rps {
    fn is_noisy(&self) -> bool {
        self.versus
            || self.player_kind != PlayerKind::Table
            || self.opponents.iter().any(Opponent::is_noisy)
    }

    fn search_defaults(&self) -> Plan {
        let island = |algorithm, population| IslandPlan::of(algorithm).population(population);
        let (islands, generations, episodes, validation) = match self.player_kind {
            PlayerKind::Table => (vec![island("ga", 64).count(3), island("sa", 64)], 1000, 4, 1000),
            PlayerKind::Learner => (vec![island("ga", 8)], 10, 1, 50),
            PlayerKind::Adaptive => (vec![island("cmaes", 16)], 70, 3, 100),
        };
        Plan::new(islands, Budget::Generations(generations)).episodes(episodes, validation)
    }

    /// An episode's matches, in the order of the opponents.
    fn matches<'a>(
        &'a self,
        genes: &'a [f64],
        episode: Episode,
    ) -> impl ExactSizeIterator<Item = Match<'a>> {
        self.opponents.iter().enumerate().map(move |(position, opponent)| {
            let [ours, mut theirs] =
                [0, 1].map(|side| Stream::new(derive(&[episode.seed, position as u64, side])));
            Match {
                ours: Side { player: genome::player(genes, &self.algorithms), stream: ours },
                theirs: Side { player: opponent.player(&mut theirs), stream: theirs },
                rounds_left: self.rounds,
            }
        })
    }

    /// Refuses a player that uses chance on a problem without noise, where one episode would pass
    /// for its exact score.
    fn check_noise(&self, genome: Genome) -> Result<Genome, Invalid> {
        let player_kind = PlayerKind::of(&genome);
        if player_kind == PlayerKind::Table || self.is_noisy() {
            return Ok(genome);
        }
        Err(Invalid::new(
            "this genome plays partly by chance, but the problem is set up for a fixed table",
            format!(
                "add `--set player={0}`, or `player = \"{0}\"` under [problem]",
                player_kind.name()
            ),
        ))
    }
}

impl Simulator for Rps {
    fn play(&self, genes: &[f64], episode: Episode, cancel: &Cancel) -> Result<Outcome, Failure> {
        let (mut won, mut lost) = (0u64, 0u64);
        for round in self.matches(genes, episode).flatten().take_while(|_| !cancel.is_set()) {
            won += u64::from(round.score() > 0);
            lost += u64::from(round.score() < 0);
        }
        let (won, lost, matches) = (won as f64, lost as f64, self.opponents.len());
        let steps = (matches * self.rounds) as u64;
        Ok(Outcome::new((won - lost) / matches as f64)
            .steps(steps)
            .metric("rounds_won", won / steps as f64)
            .metric("rounds_lost", lost / steps as f64))
    }
}

impl Notation for Rps {
    fn write_genome(&self, genes: &[f64]) -> Value {
        genome::write(genes)
    }

    fn read_genome(&self, genome: &Node) -> Result<Genome, Invalid> {
        self.check_noise(genome::read(
            genome,
            self.player_kind,
            self.is_depth_given.then_some(self.depth),
        )?)
    }

    fn parameters(&self, genes: &[f64]) -> Vec<(String, Value)> {
        genome::parameters(genes)
    }

    fn listing(&self, genes: &[f64]) -> Option<Listing> {
        table::listing(genes)
    }
}

impl Presets for Rps {
    fn presets(&self) -> Vec<Preset> {
        genome::presets(self.player_kind)
    }

    fn preset(&self, name: &str) -> Result<Genome, Invalid> {
        let names: Vec<&str> = self.presets().iter().map(|preset| preset.name).collect();
        self.check_noise(
            genome::preset(name, self.depth)
                .ok_or_else(|| Invalid::unknown("preset", name, &names))?,
        )
    }
}

impl Replays for Rps {
    fn details(&self, genes: &[f64], episode: Episode) -> Value {
        let account = |(opponent, mut played): (&Opponent, Match)| {
            let rounds: Vec<Round> = played.by_ref().collect();
            let listed = rounds.iter().take(DETAILED_ROUNDS / self.opponents.len());
            let mut account = json!({
                "opponent": opponent.name,
                "score": rounds.iter().map(|round| round.score()).sum::<i32>(),
                "mine": listed.clone().map(|round| round.mine.letter()).collect::<String>(),
                "theirs": listed.map(|round| round.theirs.letter()).collect::<String>(),
            });
            if let Some(evaluations) = played.ours.player.evaluations() {
                account["evaluations"] = evaluations.into();
            }
            account
        };
        let matches = self.opponents.iter().zip(self.matches(genes, episode));
        json!({"matches": matches.map(account).collect::<Value>()})
    }

    fn replay(&self, genes: &[f64], episode: Episode) -> Replay {
        let names = self.opponents.iter().map(|opponent| opponent.name.as_str());
        replay::replay(names.zip(self.matches(genes, episode)), self.rounds)
    }
}

impl Games for Rps {
    fn game(&self, opponent: Option<Genome>, seed: u64) -> Box<dyn Game + '_> {
        let genes = opponent.unwrap_or_else(|| self.player_kind.default_genome(self.depth));
        let machine =
            Side { player: genome::player(genes, &self.algorithms), stream: Stream::new(seed) };
        Box::new(game::HumanGame::new(machine, self.rounds))
    }
}
