//! Workers that leave or vanish, and the search for an episode that kills them.

use std::time::Duration;

use super::failure_policy::Admission;
use super::leases::{BatchKind, Lease};
use super::suspects::WorkerLoss;
use super::{Dispatch, RunId, Span, WorkerId};

/// A living worker is heard at least this often.
const HEARTBEAT: Duration = Duration::from_secs(1);

impl Dispatch {
    /// Its work goes back in the queue. Pre-emption hits the longest episodes most, and those belong
    /// to the best candidates, so only [`Suspects`](super::suspects::Suspects) can fail one for it.
    pub fn handle_left(&mut self, id: WorkerId, now: Duration) {
        let (leases, has_vanished) = (self.leases.held_by(id).to_vec(), self.leases.is_staying(id));
        for lease in leases.iter().rev() {
            self.totals.retries += u64::from(lease.span.count);
            self.count_unanswered(id, lease.span);
            self.release(id, lease.span, 0.0, now);
        }
        if has_vanished {
            self.blame(id, &leases, now);
        }
        self.runs.values_mut().for_each(|work| work.remove_worker(id));
        self.reserved.remove(&id);
        self.turns.remove_worker(id);
        self.leases.remove_worker(id);
        self.workers.remove(id);
    }

    /// Prefetched batches too: the report of the one before may have been lost with the worker.
    fn blame(&mut self, id: WorkerId, leases: &[Lease], now: Duration) {
        let Some(worker) = self.workers.get(id) else { return };
        let (name, end) =
            (worker.info.name.clone(), now - worker.silence(now).saturating_sub(HEARTBEAT));
        let held_one = matches!(leases, [only] if only.span.count == 1);
        let other_workers = self.workers.iter().len() - 1;
        for run in self.runs.keys().copied().collect::<Vec<_>>() {
            let held = || {
                leases.iter().filter(move |lease| {
                    lease.run == run && lease.kind.counts() && lease.since <= end
                })
            };
            let slots = held().map(|lease| lease.span.count as usize).sum();
            if slots == 0 {
                self.runs.entry(run).and_modify(|work| work.suspects.handle_ordinary_loss());
            }
            let was_alone = held_one && self.runs[&run].is_sound(id);
            for lease in held() {
                let seconds = (end - lease.since).as_secs_f64().max(1e-3);
                self.blame_span(
                    run,
                    lease.span,
                    &WorkerLoss { worker: &name, seconds, slots, was_alone, other_workers },
                    now,
                );
            }
        }
    }

    fn blame_span(&mut self, run: RunId, span: Span, loss: &WorkerLoss, now: Duration) {
        let convictions = self.runs.get_mut(&run).map(|work| work.handle_loss(span, loss));
        if let Some(convictions) = convictions.filter(|convictions| !convictions.is_empty()) {
            self.convictions.extend(convictions);
            self.stop_needless_work(run, Span { first: 0, count: u32::MAX, ..span }, now);
        }
    }

    /// Keeps up to half the workers for isolated slots, and gives each one once it has nothing else.
    pub(super) fn isolate(&mut self, now: Duration) {
        let most = self.workers.iter().len().div_ceil(2);
        for (&run, work) in &self.runs {
            let wanted = work.wanted_for_isolation();
            while wanted > 0
                && self.reserved.len() < most
                && self.reserved.values().filter(|&&other| other == run).count() < wanted
            {
                let is_free = |id: &WorkerId| {
                    work.policy.admission(*id) == Some(&Admission::Admitted)
                        && !self.reserved.contains_key(id)
                };
                let free = self.leases.staying().filter(is_free);
                let Some(id) = free.min_by_key(|&id| self.leases.held_by(id).len()) else { break };
                self.reserved.insert(id, run);
                self.leases.set_reserved(id, true);
            }
        }
        for (id, run) in self.reserved.clone() {
            let held = self.leases.held_by(id);
            let may_play = |work: &&mut super::RunWork| {
                work.wanted_for_isolation() > 0
                    && work.policy.admission(id) == Some(&Admission::Admitted)
            };
            let work =
                self.runs.get_mut(&run).filter(may_play).filter(|_| self.leases.is_staying(id));
            if held.iter().any(|lease| work.is_some() || lease.kind == BatchKind::Alone) {
                continue;
            }
            match work.and_then(|work| work.assign_alone(id)) {
                Some(assignment) => self.send(id, run, assignment, now),
                None => {
                    self.reserved.remove(&id);
                    self.leases.set_reserved(id, false);
                }
            }
        }
    }
}
