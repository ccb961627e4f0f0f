//! What the engine hands to the store, and what follows once that is safe.

use std::time::Duration;

use archipel_proto::Stored;
use archipel_proto::work_response::Message as Outgoing;

use super::{Changes, Engine};
use crate::dispatch::{RunId, WorkerId};

/// One transaction.
pub struct Checkpoint {
    pub runs: Vec<Changes>,
    /// The last report that it covers of each worker that keeps some.
    receipts: Vec<(WorkerId, u64)>,
}

impl Engine {
    /// Checkpoints build on one another, so each must be stored, and in order. Runs in which only
    /// the time has changed are left out unless `is_thorough`.
    pub fn take_checkpoint(&mut self, is_thorough: bool, now: Duration) -> Checkpoint {
        let is_due = |(id, run): &(&RunId, &super::Run)| {
            !id.is_validation() && (run.is_dirty || is_thorough)
        };
        let mut runs = Vec::new();
        for id in self.runs.iter().filter(is_due).map(|(&id, _)| id).collect::<Vec<_>>() {
            let notices = self.notices(id);
            let Some(run) = self.runs.get_mut(&id) else { continue };
            run.count_time(now, self.hold.is_some());
            if run.info.known_good.is_none() {
                run.info.known_good = self.dispatch.known_good(id).cloned();
            }
            runs.push(run.take_changes(id, notices));
        }
        (self.journal_bytes, self.has_ended) = (0, false);
        self.feed(now);
        Checkpoint { runs, receipts: std::mem::take(&mut self.receipts).into_iter().collect() }
    }

    /// Returns the runs that have now left the engine.
    pub fn handle_stored(&mut self, checkpoint: &Checkpoint, now: Duration) -> Vec<RunId> {
        for &(id, receipt) in &checkpoint.receipts {
            self.outbox.push_back((id, Outgoing::Stored(Stored { receipt })));
        }
        let is_over =
            |id: &RunId| self.runs.get(id).is_some_and(|run| !run.is_running() && !run.is_dirty);
        let over: Vec<RunId> =
            checkpoint.runs.iter().map(|changes| changes.snapshot.run).filter(is_over).collect();
        over.iter().for_each(|id| drop(self.runs.remove(id)));
        self.set_hold(None, now);
        over
    }

    /// While there is a reason to hold, no more work is handed out. What is under way still counts.
    pub fn set_hold(&mut self, reason: Option<String>, now: Duration) {
        self.runs.values_mut().for_each(|run| _ = run.count_time(now, self.hold.is_some()));
        self.hold = reason;
        self.feed(now);
    }

    /// Whether something waits for the next checkpoint.
    pub fn wants_checkpoint(&self) -> bool {
        self.hold.is_none() && (self.has_ended || self.journal_bytes > super::JOURNAL_BYTES / 2)
    }
}
