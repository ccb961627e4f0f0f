//! `archipel play`.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use archipel_core::view::{Game, GameMode};

use crate::console::{Context, print_text, tell};
use crate::error::CommandError;
use crate::output::{check_output, inputs_of};
use crate::subject::Subject;
use crate::terminal;

#[derive(clap::Args)]
#[command(
    after_help = "The game shows its keys, and q leaves. With input from a pipe, a game of turns \
        answers each line with a line.",
    mut_arg("genome", |arg| arg.help("Whom to play: a preset's name, inline JSON, or a file")),
    mut_arg("seed", |arg| arg.help("Fixes the game's luck [default: new luck every time]"))
)]
pub struct Play {
    #[command(flatten)]
    subject: Subject,
    /// Saves the game, however it ends, as an opponent to evolve against
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

impl Play {
    pub fn execute(self, context: &Context) -> Result<(), CommandError> {
        if context.json {
            return Err(CommandError::input("a game is not a JSON document", "leave --json out"));
        }
        let spec = self.subject.load(&context.registry, true)?;
        let opponent = self.subject.given_genome(&spec)?;
        // With the spec's seed, every game would go as the last one did.
        let seed = self.subject.seed.unwrap_or_else(rand::random);
        let game = spec.problem.games.as_ref().map(|games| games.game(opponent, seed));
        let mut game = game.ok_or_else(|| {
            CommandError::input(
                format!("`{}` has no game for a person", self.subject.problem),
                "score a genome with `archipel eval`, or watch one with `archipel replay`",
            )
        })?;
        let on_screen = terminal::can_draw() && io::stdin().is_terminal();
        if !on_screen && matches!(game.mode(), GameMode::RealTime(_)) {
            return Err(CommandError::input("this game needs a terminal", "run it without a pipe"));
        }
        if let Some(path) = &self.save {
            check_output(path, "--save", &inputs_of(&self.subject, &spec))?;
        }
        let save = self.save.as_deref().map(|path| Save::prepare(path, &*game)).transpose()?;

        let ending = match game.mode() {
            GameMode::TurnBased(game) if !on_screen => terminal::play_lines(game),
            _ => terminal::play(&mut *game).map_err(terminal::explain),
        };
        let saved = save.map_or(Ok(()), |save| save.finish(&*game));
        if on_screen {
            // The terminal may be gone, and the ending already says so.
            _ = print_text(&game.summary());
        } else {
            tell(&game.summary());
        }
        saved?;
        ending?.into_result()
    }
}

struct Save<'a> {
    path: &'a Path,
    /// The record before the first move, which must not replace an earlier game's.
    unplayed: String,
}

impl<'a> Save<'a> {
    /// Tries the path, so that a bad one does not cost the game.
    fn prepare(path: &'a Path, game: &dyn Game) -> Result<Self, CommandError> {
        let unplayed = game
            .record()
            .ok_or_else(|| CommandError::input("this game cannot be saved", "leave --save out"))?;
        let tried = match File::create_new(path) {
            Ok(_) => fs::remove_file(path),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                File::options().write(true).open(path).map(drop)
            }
            Err(error) => Err(error),
        };
        tried.map_err(|error| CommandError::unwritable(path, "--save", error))?;
        Ok(Self { path, unplayed })
    }

    fn finish(self, game: &dyn Game) -> Result<(), CommandError> {
        let Some(record) = game.record().filter(|record| *record != self.unplayed) else {
            tell("Nothing was played, so nothing was saved.");
            return Ok(());
        };
        let failed = |error| format!("cannot write `{}`: {error}", self.path.display());
        fs::write(self.path, record).map_err(|error| CommandError::Failed(failed(error)))
    }
}
