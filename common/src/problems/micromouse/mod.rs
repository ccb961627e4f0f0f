//! A mouse explores an unknown maze to the goal and back, then sprints along the fastest route
//! that it knows.

mod flood;
mod formats;
mod generate;
mod genome;
mod map;
mod maze;
mod mouse;
mod replay;
mod sprint;
mod survey;
#[cfg(test)]
mod tests;
mod timing;
mod trial;

use std::borrow::Cow;

use serde_json::{Value, json};

use self::formats::Named;
use self::genome::Strategy;
use self::maze::{Maze, SIDES};
use self::timing::Timing;
use self::trial::Trial;
use crate::episode::{Cancel, Episode, Failure, Outcome, Purpose};
use crate::fitness::Goal;
use crate::genome::Genome;
use crate::input::{Files, Invalid, Node, Table};
use crate::problem::{Preset, Problem, ProblemKind};
use crate::random::Stream;
use crate::space::Space;
use crate::view::Replay;

pub struct Kind;

impl ProblemKind for Kind {
    fn name(&self) -> &str {
        "micromouse"
    }

    fn summary(&self) -> &str {
        "A robot mouse explores a maze, then sprints through it; seconds, minimised"
    }

    fn version(&self) -> u32 {
        1
    }

    fn build(&self, settings: &mut Table, files: &Files) -> Result<Box<dyn Problem>, Invalid> {
        let mut load = |key, about| match settings.optional(key, about) {
            Some(path) => formats::load(path.text()?, files).map_err(|error| error.at(&path.path)),
            None => Ok(Vec::new()),
        };
        let mut mazes =
            load("maze", "A maze file or a folder of them; without it, mazes are generated")?;
        let held_out =
            load("validation_maze", "The file or folder for validation, `eval` and `replay`")?;
        // Collections hold the same maze under several names, and one folder may lie in the other.
        let has_files = !mazes.is_empty();
        mazes.retain(|(_, maze)| held_out.iter().all(|(_, other)| other != maze));
        if has_files && mazes.is_empty() {
            let help = "name other mazes here, or remove the key";
            return Err(settings.invalid(
                "validation_maze",
                "this holds out every maze of the search",
                help,
            ));
        }
        Ok(Box::new(Micromouse {
            mazes,
            held_out,
            size: settings.integer("size", 16, SIDES, "Cells along a side of a generated maze")?,
            timing: Timing::read(settings)?,
            space: genome::space(),
        }))
    }

    fn probes(&self) -> &[&str] {
        &["size = 8", "size = 11"]
    }
}

struct Micromouse {
    /// Empty where mazes are generated.
    mazes: Vec<Named>,
    held_out: Vec<Named>,
    size: usize,
    timing: Timing,
    space: Space,
}

impl Micromouse {
    fn files_for(&self, purpose: Purpose) -> &[Named] {
        let is_held_out = purpose == Purpose::Validation && !self.held_out.is_empty();
        if is_held_out { &self.held_out } else { &self.mazes }
    }

    /// Validation takes the files in turn, so that N episodes play each of N files once. A search
    /// draws them, so that evaluations of a few episodes meet them all over the generations.
    fn maze(&self, episode: Episode) -> (&str, Cow<'_, Maze>) {
        let mut stream = Stream::new(episode.seed);
        let files = self.files_for(episode.purpose());
        let (name, maze) = match episode.purpose() {
            _ if files.is_empty() => {
                return ("generated", Cow::Owned(generate::generate(self.size, &mut stream)));
            }
            Purpose::Validation => &files[episode.index as usize % files.len()],
            Purpose::Search | Purpose::Selection => &files[stream.below(files.len())],
        };
        (name, Cow::Borrowed(maze))
    }
}

impl Problem for Micromouse {
    fn space(&self) -> &Space {
        &self.space
    }

    fn goal(&self) -> Goal {
        Goal::Minimize
    }

    fn unit(&self) -> &str {
        "seconds"
    }

    fn noisy(&self) -> bool {
        self.mazes.len() != 1 || !self.held_out.is_empty()
    }

    fn validation_cases(&self) -> Option<u32> {
        Some(self.files_for(Purpose::Validation).len() as u32).filter(|&files| files > 0)
    }

    fn holds_out(&self) -> bool {
        self.mazes.is_empty() || !self.held_out.is_empty()
    }

    fn search_defaults(&self) -> String {
        let mut defaults =
            "islands = [{ algorithm = 'cem', population = 32 }]\nstop.generations = 20\n"
                .to_owned();
        if self.noisy() {
            let episodes = if self.mazes.len() == 1 { 1 } else { 48 };
            let validation = self.validation_cases().unwrap_or(1000);
            defaults += &format!(
                "evaluation = {{ episodes = {episodes}, validation_episodes = {validation} }}"
            );
        }
        defaults
    }

    fn play(&self, genes: &[f64], episode: Episode, cancel: &Cancel) -> Result<Outcome, Failure> {
        let strategy = Strategy::of(genes).ok_or_else(|| Failure::new("not a mouse's genome"))?;
        let (_, maze) = self.maze(episode);
        let trial = Trial::play(&maze, &strategy, &self.timing, cancel, |_| {});
        let mut outcome = Outcome::new(trial.score())
            .violation(trial.has_failed().into())
            .metric("solved", trial.sprint.is_some().into())
            .metric("search_moves", trial.search.moves.into())
            .metric("floods", trial.mouse.floods.into())
            .steps(trial.exploring().moves.into());
        if let (Some(back), Some(sprint)) = (trial.back, &trial.sprint) {
            outcome.steps += sprint.moves.len() as u64;
            outcome = outcome
                .metric("return_moves", back.moves.into())
                .metric("sprint_seconds", sprint.seconds);
        }
        Ok(outcome)
    }

    fn write_genome(&self, genes: &[f64]) -> Value {
        genome::parameters(genes).into_iter().collect()
    }

    fn read_genome(&self, genome: &Node) -> Result<Genome, Invalid> {
        genome::read(genome)
    }

    fn presets(&self) -> Vec<Preset> {
        genome::PRESETS.into()
    }

    fn preset(&self, name: &str) -> Result<Genome, Invalid> {
        genome::of_preset(name)
    }

    fn parameters(&self, genes: &[f64]) -> Vec<(String, Value)> {
        genome::parameters(genes)
    }

    fn details(&self, genes: &[f64], episode: Episode) -> Value {
        let Some(strategy) = Strategy::of(genes) else { return Value::Null };
        let (name, maze) = self.maze(episode);
        let trial = Trial::play(&maze, &strategy, &self.timing, &Cancel::default(), |_| {});
        json!({
            "maze": name,
            "solved": trial.sprint.is_some(),
            "shortest": maze.shortest(),
            "search_moves": trial.search.moves,
            "return_moves": trial.back.map_or(0, |leg| leg.moves),
            "sprint_moves": trial.sprint.as_ref().map_or(0, |route| route.moves.len()),
            "floods": trial.mouse.floods,
            "search_seconds": trial.search.seconds,
            "return_seconds": trial.back.map(|leg| leg.seconds),
            "sprint_seconds": trial.sprint.as_ref().map(|route| route.seconds),
        })
    }

    fn replay(&self, genes: &[f64], episode: Episode) -> Option<Replay> {
        let (name, maze) = self.maze(episode);
        Some(replay::replay(name, &maze, &Strategy::of(genes)?, &self.timing))
    }
}
