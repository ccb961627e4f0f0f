//! Replays and games in a terminal, and as plain text where there is none. Nothing here knows a
//! problem: it all comes through [`archipel_core::view`].

mod events;
mod game;
mod layout;
mod replay;
mod screen;
mod text;

use std::io::{self, IsTerminal};

pub use game::{play, play_lines};
pub use replay::{animate, frames_document, print_frames};

use crate::error::CommandError;

/// How a replay or a game came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It was over, or the person left.
    Done,
    /// Ctrl-C, a signal, or a terminal that went away.
    Interrupted,
}

impl Ending {
    pub fn into_result(self) -> Result<(), CommandError> {
        match self {
            Self::Done => Ok(()),
            Self::Interrupted => Err(CommandError::Interrupted(String::new())),
        }
    }
}

/// How a command ends when its terminal or its pipes fail.
pub fn explain(error: io::Error) -> CommandError {
    match error.kind() {
        io::ErrorKind::BrokenPipe => CommandError::Unread,
        _ => CommandError::Failed(format!("cannot read the input or write the output: {error}")),
    }
}

/// Whether standard output can show moving pictures.
pub fn can_draw() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}
