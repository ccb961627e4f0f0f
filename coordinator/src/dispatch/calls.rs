//! Counts the episodes that workers have begun.
//!
//! A report tells how many it is about. A batch that ends without one has begun its first episode, if it had a
//! thread. That is put right if its worker is heard from later.

use std::collections::BTreeMap;

use super::ids::{RunId, Span, WorkerId};
use super::leases::Lease;

/// Most are never answered, so the oldest are forgotten.
const MOST_UNANSWERED: usize = 4096;

struct Unanswered {
    worker: WorkerId,
    lease: Lease,
    had_thread: bool,
}

#[derive(Default)]
pub struct Calls {
    /// What each run's count has changed by since it was last taken.
    changes: BTreeMap<RunId, i64>,
    unanswered: Vec<Unanswered>,
}

impl Calls {
    pub fn take(&mut self, run: RunId) -> i64 {
        self.changes.remove(&run).unwrap_or(0)
    }

    /// Returns its last change.
    pub fn remove_run(&mut self, run: RunId) -> i64 {
        self.unanswered.retain(|one| one.lease.run != run);
        self.take(run)
    }

    pub fn add(&mut self, run: RunId, calls: i64) {
        *self.changes.entry(run).or_default() += calls;
    }

    /// A lease has ended without a report.
    pub fn handle_unanswered(&mut self, worker: WorkerId, lease: Lease, had_thread: bool) {
        if self.unanswered.len() == MOST_UNANSWERED {
            self.unanswered.drain(..MOST_UNANSWERED / 2);
        }
        self.add(lease.run, had_thread.into());
        self.unanswered.push(Unanswered { worker, lease, had_thread });
    }

    /// A report of so many calls has crossed the revocation of the lease with this number.
    pub fn handle_late_report(&mut self, worker: WorkerId, number: u64, calls: i64) {
        let is_it = |one: &Unanswered| (one.worker, one.lease.number) == (worker, Some(number));
        if let Some(run) = self.take_back(is_it) {
            self.add(run, calls);
        }
    }

    /// A worker that was lost with these slots is back, and will tell of them itself. Returns their run.
    pub fn handle_found(&mut self, span: Span) -> Option<RunId> {
        self.take_back(|one| one.lease.span == span)
    }

    fn take_back(&mut self, is_it: impl Fn(&Unanswered) -> bool) -> Option<RunId> {
        let one = self.unanswered.remove(self.unanswered.iter().rposition(is_it)?);
        self.add(one.lease.run, -i64::from(one.had_thread));
        Some(one.lease.run)
    }
}
