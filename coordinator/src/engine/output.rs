//! What Python functions print on workers, on its way to their scripts. It is never stored.

use archipel_core::limits;
use archipel_proto::Output;

use super::Engine;
use crate::dispatch::RunId;

/// A script takes the last of its output after its run has ended. That of so many ended runs waits.
const MOST_ENDED: usize = 16;

impl Engine {
    pub(super) fn handle_output(&mut self, Output { run, lines, dropped }: Output) {
        if !self.runs.contains_key(&RunId(run)) {
            return;
        }
        let ended = self.output.keys().filter(|run| !self.runs.contains_key(run));
        if let Some(&oldest) = ended.rev().nth(MOST_ENDED) {
            self.output.remove(&oldest);
        }
        let waiting = self.output.entry(RunId(run)).or_default();
        waiting.dropped = waiting.dropped.saturating_add(dropped);
        if waiting.lines.len() + lines.len() <= limits::OUTPUT_BYTES {
            waiting.lines.extend(lines);
        } else {
            waiting.dropped = waiting.dropped.saturating_add(lines.len() as u64);
        }
    }

    pub fn take_output(&mut self, run: RunId) -> Output {
        self.output.remove(&run).unwrap_or_default()
    }
}
