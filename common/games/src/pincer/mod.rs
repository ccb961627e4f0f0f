//! Two melee creeps hunt equally fast ranged ones in a simplified Screeps Arena.

mod arena;
mod battle;
mod creep;
mod encircle;
mod enemy;
mod genome;
mod hunters;
mod lock;
mod map;
mod path;
mod replay;
mod safe_tiles;
mod scene;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use archipel_core::domain::Domain;
use archipel_core::episode::{Cancel, Episode, Failure, Outcome};
use archipel_core::fitness::Goal;
use archipel_core::genome::Genome;
use archipel_core::input::{Files, Invalid, Node, Table};
use archipel_core::plan::{Budget, IslandPlan, Plan};
use archipel_core::problem::{Notation, Preset, Presets, Problem, ProblemKind, Replays, Simulator};
use archipel_core::random::Stream;
use archipel_core::view::Replay;
use serde_json::{Value, json};

use self::battle::Battle;
use self::creep::Body;
use self::enemy::Enemy;
use self::genome::Tactic;
use self::map::Map;

pub struct Kind;

impl ProblemKind for Kind {
    fn name(&self) -> &str {
        "pincer"
    }

    fn summary(&self) -> &str {
        "Two melee creeps trap a kiter in a Screeps arena; points for kills, maximised"
    }

    fn version(&self) -> u32 {
        1
    }

    fn build(&self, settings: &mut Table, _: &Files) -> Result<Problem, Invalid> {
        let pincer = Arc::new(Pincer { rules: Rules::read(settings)? });
        let islands = [IslandPlan::of("cem").population(32)];
        Ok(Problem {
            unit: "points",
            metrics: Some(&["won", "caught", "killed", "ticks", "damage_taken"]),
            defaults: Some(Plan::new(islands, Budget::Generations(16)).episodes(32, 1000)),
            presets: Some(pincer.clone()),
            replays: Some(pincer.clone()),
            ..Problem::simulated(Domain::new(genome::space(), true), Goal::Maximize, pincer)
        })
    }

    fn probes(&self) -> Vec<Value> {
        vec![
            json!({ "size": 24, "ticks": 30 }),
            json!({ "size": 24, "ticks": 20, "scenario": "2v2", "enemy": "healer" }),
        ]
    }
}

/// The settings.
struct Rules {
    enemies: usize,
    enemy: Enemy,
    size: i32,
    ticks: u32,
    body: Body,
    enemy_body: Body,
}

impl Rules {
    fn read(settings: &mut Table) -> Result<Self, Invalid> {
        let scenarios = [("2v1", 1), ("2v2", 2), ("2v3", 3)];
        let enemies =
            settings.choice("scenario", "2v1", &scenarios, "Our creeps against theirs")?;
        let enemy = settings.choice("enemy", "kiter", &Enemy::NAMES, "What the enemies are")?;
        let size = settings.integer("size", 100, 20..=100, "Tiles along a side of the map")?;
        let ticks = settings.integer("ticks", 300, 1..=2000, "The longest that a battle lasts")?;
        let body = settings.or("body", "35 move, 5 attack", "Our creeps' parts, from the front");
        // Not filled in, or a spec printed for a kiter would keep its body when `enemy` changes.
        let enemy_body = settings
            .optional("enemy_body", "An enemy's parts; without it, those that suit `enemy`")
            .unwrap_or_else(|| Node::root(enemy.body().into()));
        let (body, enemy_body) = (Body::read(&body)?, Body::read(&enemy_body)?);
        Ok(Self { enemies, enemy, size, ticks, body, enemy_body })
    }

    /// Sets up an episode's battle, and calls `then` with it before its first tick.
    fn with_battle<T>(&self, episode: Episode, then: impl FnOnce(Battle) -> T) -> T {
        let mut stream = Stream::new(episode.seed);
        let map = Map::generate(self.size, &mut stream);
        then(Battle::deploy(self, &map, &mut stream))
    }
}

struct Pincer {
    rules: Rules,
}

impl Simulator for Pincer {
    fn play(&self, genes: &[f64], episode: Episode, cancel: &Cancel) -> Result<Outcome, Failure> {
        let tactic = Tactic::of(genes).ok_or_else(|| Failure::new("not a pincer's genome"))?;
        Ok(self.rules.with_battle(episode, |battle| {
            let end = battle.play(&tactic, cancel, |_, _| {});
            Outcome::new(end.score())
                .steps(end.ticks.into())
                .metric("won", end.is_won().into())
                .metric("caught", end.contact_tick.is_some().into())
                .metric("killed", end.kill_ticks.len() as f64)
                .metric("ticks", end.ticks.into())
                .metric("damage_taken", end.damage_taken.into())
        }))
    }
}

impl Notation for Pincer {
    fn read_genome(&self, genome: &Node) -> Result<Genome, Invalid> {
        genome::read(genome)
    }

    fn parameters(&self, genes: &[f64]) -> Vec<(String, Value)> {
        genome::parameters(genes)
    }
}

impl Presets for Pincer {
    fn presets(&self) -> Vec<Preset> {
        genome::PRESETS.into()
    }

    fn preset(&self, name: &str) -> Result<Genome, Invalid> {
        genome::of_preset(name)
    }
}

impl Replays for Pincer {
    fn details(&self, genes: &[f64], episode: Episode) -> Value {
        let tactic = Tactic::of(genes).expect("a pincer's genome");
        self.rules.with_battle(episode, |battle| {
            let end = battle.play(&tactic, &Cancel::default(), |_, _| {});
            json!({
                "killed": end.kill_ticks.len(),
                "contact_tick": end.contact_tick,
                "ticks": end.ticks,
                "damage_taken": end.damage_taken,
            })
        })
    }

    fn replay(&self, genes: &[f64], episode: Episode) -> Replay {
        let tactic = Tactic::of(genes).expect("a pincer's genome");
        self.rules.with_battle(episode, |battle| replay::replay(battle, &tactic))
    }
}
