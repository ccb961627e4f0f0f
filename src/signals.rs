//! Ctrl-C and SIGTERM, which let a command save its work before it leaves.

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::error::CommandError;

pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    /// From now on neither signal ends the process by itself.
    pub fn catch() -> Result<Self, CommandError> {
        let catch = |kind| {
            signal(kind)
                .map_err(|error| CommandError::Failed(format!("cannot catch signals: {error}")))
        };
        Ok(Self {
            interrupt: catch(SignalKind::interrupt())?,
            terminate: catch(SignalKind::terminate())?,
        })
    }

    /// Waits for one, and gives the ending that suits a daemon: SIGTERM is the normal way to stop it.
    pub async fn next(&mut self) -> Result<(), CommandError> {
        tokio::select! {
            _ = self.interrupt.recv() => Err(CommandError::Interrupted(String::new())),
            _ = self.terminate.recv() => Ok(()),
        }
    }
}
