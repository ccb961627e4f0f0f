//! `archipel replay`.

use std::io;
use std::path::PathBuf;

use archipel_coordinator::web;
use archipel_core::episode::Episode;
use archipel_core::limits;

use crate::console::{Context, print_json};
use crate::error::CommandError;
use crate::output::{check_output, inputs_of};
use crate::subject::Subject;
use crate::terminal;

const KEYS: &str = "\
Keys:
  space               pause, play, or start again
  left, right         a frame back or on; Page Up and Page Down: 50 frames
  Home, End           the first or the last frame
  +, -                faster, slower
  q                   leave

Without a terminal it prints every frame as plain text.";

#[derive(clap::Args)]
#[command(after_help = KEYS)]
pub struct Replay {
    #[command(flatten)]
    subject: Subject,
    /// Which episode, numbered as `archipel eval --out` lists them
    #[arg(long, value_name = "N", default_value = "0", value_parser = clap::value_parser!(u32).range(0..i64::from(limits::EPISODES)))]
    episode: u32,
    /// Writes a self-contained page that plays it
    #[arg(long, value_name = "FILE.html")]
    out: Option<PathBuf>,
}

impl Replay {
    pub fn execute(self, context: &Context) -> Result<(), CommandError> {
        let spec = self.subject.load(&context.registry, false)?;
        let genome = self.subject.genome(&spec)?;
        if let Some(path) = &self.out {
            check_output(path, "--out", &inputs_of(&self.subject, &spec))?;
        }
        let episode = Episode::validation(spec.seed, self.episode);
        let replay = spec.problem.replays.as_ref().map(|replays| replays.replay(&genome, episode));
        let replay = replay.ok_or_else(|| {
            CommandError::input(
                format!("`{}` has no replay", self.subject.problem),
                "`archipel eval` with `--episodes 1` gives an episode's figures",
            )
        })?;
        if let Some(path) = &self.out {
            let title = format!("Replay of {}", spec.name);
            let remark = format!("Episode {} of seed {}", self.episode, spec.seed);
            context.write_page(path, &web::replay_file(&title, &remark, &replay))
        } else if context.json {
            print_json(&terminal::frames_document(&replay))
        } else if terminal::can_draw() {
            terminal::animate(&replay).map_err(terminal::explain)?.into_result()
        } else {
            terminal::print_frames(&replay, io::stdout().lock()).map_err(terminal::explain)
        }
    }
}
