//! Plants vs. Zombies: survive a level and keep as much sun as possible.

mod defaults;
mod fit;
mod genome;
mod lane;
mod lawn;
mod level;
mod level_file;
mod listing;
mod model;
mod operators;
mod optimal;
mod packing;
mod policy;
mod producers;
mod replay;
mod schedule;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

use serde_json::{Value, json};

use self::lawn::{Ending, Lawn};
use self::level::{Level, Spawn};
use self::operators::Draft;
use self::policy::Policy;
use self::replay::Camera;
use self::schedule::{Follower, Record, Timing};
use crate::episode::{Cancel, Episode, Failure, Outcome};
use crate::fitness::Goal;
use crate::genome::Genome;
use crate::input::{Files, Invalid, Node, Source, Table};
use crate::problem::{Preset, Problem, ProblemKind};
use crate::random::Stream;
use crate::space::Space;
use crate::view::{Listing, Replay};

/// The zombies' health that counts as much in a violation as one sun of debt.
const HEALTH_PER_VIOLATION: f64 = 100.0;

pub struct Kind;

impl ProblemKind for Kind {
    fn name(&self) -> &str {
        "pvz"
    }

    fn summary(&self) -> &str {
        "Plants vs. Zombies: survive a level and keep the most sun"
    }

    fn version(&self) -> u32 {
        1
    }

    fn build(&self, settings: &mut Table, files: &Files) -> Result<Box<dyn Problem>, Invalid> {
        let level = settings.or("level", 1, "1 to 4, or the path of a level file");
        let level = level_file::named(&level, files)?;
        let usual = if level.unknown > 0 { "policy" } else { "schedule" };
        let players = [("schedule", false), ("policy", true)];
        let about = "What a genome is (a policy by default where zombies are unknown)";
        let is_policy = settings.choice("player", usual, &players, about)?;
        let timings = [("earliest", Timing::Earliest), ("exact", Timing::Exact)];
        let timing =
            settings.choice("timing", "earliest", &timings, "When a schedule's actions happen")?;
        let about = "Whether a policy's forecast learns from the zombies that have spawned";
        let forecast = settings.boolean("forecast", true, about)?;
        let (style, space) = if is_policy {
            (Style::Policy { forecast }, policy::space())
        } else {
            (Style::Schedule(timing), schedule::space(&level))
        };
        Ok(Box::new(Pvz { level, style, space }))
    }

    fn fit(&self, recordings: &Source, settings: &mut Table) -> Result<String, Invalid> {
        fit::to_toml(recordings, settings)
    }

    fn probes(&self) -> &[&str] {
        &["level = 1", "level = 2\ntiming = 'exact'", "level = 3", "level = 4"]
    }
}

/// What the genes mean.
#[derive(Clone, Copy)]
enum Style {
    Schedule(Timing),
    Policy { forecast: bool },
}

struct Pvz {
    level: Level,
    style: Style,
    space: Space,
}

/// A thread's memory for episodes, so that playing allocates nothing.
#[derive(Default)]
struct Scratch {
    lawn: Lawn,
    wave: Vec<Spawn>,
    sorted: Vec<Record>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

impl Pvz {
    fn run(
        &self,
        genes: &[f64],
        seed: u64,
        Scratch { lawn, wave, sorted }: &mut Scratch,
        watch: impl FnMut(&Lawn),
    ) -> Ending {
        let level = &self.level;
        level.draw_wave(seed, wave);
        match self.style {
            Style::Schedule(timing) => {
                lawn.play(level, wave, &mut Follower::new(genes, timing, sorted), watch)
            }
            Style::Policy { forecast } => {
                lawn.play(level, wave, &mut Policy::new(level, genes, forecast), watch)
            }
        }
    }
}

impl Problem for Pvz {
    fn space(&self) -> &Space {
        &self.space
    }

    fn goal(&self) -> Goal {
        Goal::Maximize
    }

    fn noisy(&self) -> bool {
        self.level.unknown > 0
    }

    fn unit(&self) -> &str {
        "sun"
    }

    fn search_defaults(&self) -> String {
        match self.style {
            Style::Schedule(_) => defaults::for_schedule(&self.level),
            Style::Policy { .. } => defaults::for_policy(&self.level),
        }
    }

    fn play(&self, genes: &[f64], episode: Episode, _: &Cancel) -> Result<Outcome, Failure> {
        SCRATCH.with_borrow_mut(|scratch| {
            let ending = self.run(genes, episode.seed, scratch, |_| {});
            let debt = (ending.min_initial_sun - i64::from(self.level.sun)).max(0) as f64;
            let outcome = if self.noisy() {
                let sun = if ending.won { ending.sun as f64 } else { 0.0 };
                Outcome::new(sun).violation(debt).metric("won", ending.won.into())
            } else {
                let health = f64::from(scratch.lawn.health_left(&self.level, &scratch.wave));
                Outcome::new(ending.sun as f64).violation(debt + health / HEALTH_PER_VIOLATION)
            };
            Ok(outcome.steps(ending.second as u64 + 1))
        })
    }

    fn write_genome(&self, genes: &[f64]) -> Value {
        match self.style {
            Style::Schedule(_) => genome::write_schedule(&self.level, genes),
            Style::Policy { .. } => Value::Object(self.parameters(genes).into_iter().collect()),
        }
    }

    fn read_genome(&self, genome: &Node) -> Result<Genome, Invalid> {
        match self.style {
            Style::Schedule(_) => genome::read_schedule(&self.level, genome),
            Style::Policy { .. } => genome::read_policy(genome),
        }
    }

    fn presets(&self) -> Vec<Preset> {
        let summary = "The best schedule, by dynamic programming. Small levels only";
        let optimal = Preset { name: "optimal", summary, baseline: false };
        match self.style {
            Style::Schedule(_) => vec![optimal],
            Style::Policy { .. } => Vec::new(),
        }
    }

    fn preset(&self, name: &str) -> Result<Genome, Invalid> {
        let names: Vec<&str> = self.presets().iter().map(|preset| preset.name).collect();
        match name {
            _ if !names.contains(&name) => Err(Invalid::unknown("preset", name, &names)),
            _ => Ok(schedule::genes(&optimal::solve(&self.level)?).into()),
        }
    }

    fn parameters(&self, genes: &[f64]) -> Vec<(String, Value)> {
        let Style::Policy { .. } = self.style else { return Vec::new() };
        policy::GENES
            .iter()
            .zip(genes)
            .map(|(&(name, ..), &gene)| (name.into(), gene.into()))
            .collect()
    }

    fn details(&self, genes: &[f64], episode: Episode) -> Value {
        let Ending { won, sun, second, min_initial_sun } =
            self.run(genes, episode.seed, &mut Scratch::default(), |_| {});
        json!({"won": won, "sun": sun, "end_second": second, "min_initial_sun": min_initial_sun})
    }

    fn listing(&self, genes: &[f64]) -> Option<Listing> {
        let Style::Schedule(timing) = self.style else { return None };
        // Against unknown zombies, actions happen at other seconds in every episode.
        (!self.noisy()).then(|| listing::of(&self.level, timing, genes))
    }

    fn replay(&self, genes: &[f64], episode: Episode) -> Option<Replay> {
        let (mut camera, mut scratch) = (Camera::new(&self.level), Scratch::default());
        let ending = self.run(genes, episode.seed, &mut scratch, |lawn| camera.watch(lawn));
        Some(camera.finish(&scratch.lawn, ending))
    }

    fn sample(&self, stream: &mut Stream) -> Vec<f64> {
        let Style::Schedule(timing) = self.style else { return self.space.sample(stream) };
        let (mut draft, mut genes) = (Draft::new(&self.level, timing, &[], stream), Vec::new());
        draft.sample();
        draft.finish(&mut genes);
        genes
    }

    fn mutate(&self, genes: &mut Vec<f64>, strength: f64, stream: &mut Stream) {
        let Style::Schedule(timing) = self.style else {
            return self.space.mutate(genes, strength, stream);
        };
        let mut draft = Draft::new(&self.level, timing, genes, stream);
        draft.mutate(strength);
        draft.finish(genes);
    }

    fn cross(&self, mother: &[f64], father: &[f64], child: &mut Vec<f64>, stream: &mut Stream) {
        let Style::Schedule(timing) = self.style else {
            return self.space.cross(mother, father, child, stream);
        };
        let mut draft = Draft::new(&self.level, timing, mother, stream);
        draft.cross(father);
        draft.finish(child);
    }
}
