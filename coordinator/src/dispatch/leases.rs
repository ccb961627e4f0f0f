//! Granting and ending leases. Every change to one goes through here, so the books always agree.

use std::sync::Arc;
use std::time::Duration;

use archipel_search::Round;

use super::worker::Lease;
use super::{Dispatch, Instruction, RunId, Span, WorkerId};

/// The thread-seconds booked for an episode of unknown cost, until its report puts that right.
const UNKNOWN_COST: f64 = 0.01;
/// How long a prefetched batch may wait behind a long episode while another worker is idle.
const PATIENCE: Duration = Duration::from_millis(100);

impl Dispatch {
    /// Leases a batch to a worker and sends it, and says whether it did. It does not if the worker
    /// holds that span already: leases are ended by their span, so a second would never end.
    pub(super) fn grant(
        &mut self,
        id: WorkerId,
        run: RunId,
        round: Arc<Round>,
        span: Span,
        fresh: bool,
        now: Duration,
    ) -> bool {
        if self.rounds.get(&span.round).is_some_and(|open| open.holders.contains(&(span, id))) {
            return false;
        }
        self.leases_booked += 1;
        let lease = self.leases_booked;
        self.book(id, run, span, Some(lease), now);
        self.orders.push_back((id, Instruction::Play { run, round, span, fresh, lease }));
        true
    }

    /// A span of no open round is a trial.
    fn book(&mut self, id: WorkerId, run: RunId, span: Span, number: Option<u64>, now: Duration) {
        let (Some(worker), Some(queue)) = (self.workers.get_mut(&id), self.runs.get_mut(&run))
        else {
            return;
        };
        let threads = queue.threads.min(worker.introduction.threads);
        let charged = queue.cost.of_episode().unwrap_or(UNKNOWN_COST)
            * f64::from(span.count)
            * f64::from(threads);
        self.fair_clock = self.fair_clock.max(queue.used);
        queue.used += charged;
        queue.leases += 1;
        let is_trial =
            self.rounds.get_mut(&span.round).map(|open| open.holders.insert((span, id))).is_none();
        let standing = worker.standings.get(&run);
        let (failures_before, sound_after) =
            (queue.faults.count, standing.map_or(0, |standing| standing.sound_after));
        queue.faults.trials += usize::from(is_trial);
        if !is_trial && standing.is_some_and(|standing| standing.is_slow()) {
            queue.laggards.push_back((id, span));
        }
        worker.held += threads;
        worker.leases.push(Lease {
            number,
            run,
            span,
            threads,
            since: now,
            charged,
            is_trial,
            is_overdue: false,
            failures_before,
            sound_after,
        });
        self.reclassify(id);
    }

    /// Ends a lease, and queues its unplayed slots unless a twin holds them. `seconds` is the
    /// work that the worker reported.
    pub(super) fn release(
        &mut self,
        id: WorkerId,
        span: Span,
        seconds: Option<f64>,
        now: Duration,
    ) -> Option<Lease> {
        let worker = self.workers.get_mut(&id)?;
        let position = worker.leases.iter().position(|lease| lease.span == span)?;
        let first_waiting = worker.leases.len() - worker.waiting().len();
        if let Some(next) =
            worker.leases.get_mut(first_waiting).filter(|_| position < first_waiting)
        {
            next.since = now;
        }
        let lease = worker.leases.remove(position);
        worker.held -= lease.threads;
        self.reclassify(id);

        let queue = self.runs.get_mut(&lease.run)?;
        queue.leases -= 1;
        queue.faults.trials -= usize::from(lease.is_trial);
        queue.used += seconds.unwrap_or(0.0) * f64::from(lease.threads) - lease.charged;
        if let Some(open) = self.rounds.get_mut(&span.round) {
            open.holders.remove(&(span, id));
            if open.holders_of(span).next().is_none() {
                queue.push(open, span.slots());
            }
        }
        Some(lease)
    }

    pub(super) fn revoke(&mut self, id: WorkerId, span: Span, now: Duration) {
        if self.release(id, span, None, now).is_some() {
            self.orders.push_back((id, Instruction::Revoke(span)));
        }
    }

    pub(super) fn revoke_where(
        &mut self,
        id: WorkerId,
        now: Duration,
        is_unwanted: impl Fn(&Lease) -> bool,
    ) {
        let leases = self.workers.get(&id).into_iter().flat_map(|worker| &worker.leases);
        for span in
            leases.filter(|lease| is_unwanted(lease)).map(|lease| lease.span).collect::<Vec<_>>()
        {
            self.revoke(id, span, now);
        }
    }

    /// Forgets a round, and stops whoever still plays it.
    pub(super) fn close_round(&mut self, round: u64, now: Duration) {
        let Some(open) = self.rounds.remove(&round) else { return };
        for &(span, id) in &open.holders {
            self.revoke(id, span, now);
        }
        if let Some(queue) = self.runs.get_mut(&open.run) {
            queue.remove(&open, 0..open.round.slots());
            queue.faults.forget(round);
        }
    }

    /// A worker that reconnects is still playing this. It has a head start on anyone who has been
    /// given the same slots since, so it keeps them.
    pub fn handle_running(&mut self, id: WorkerId, span: Span, now: Duration) {
        let slots = span.slots();
        let is_wanted = |played: &[bool]| played.contains(&false);
        let open = self.rounds.get(&span.round);
        let Some(open) = open.filter(|open| {
            open.played.get(slots.start as usize..slots.end as usize).is_some_and(is_wanted)
        }) else {
            return self.orders.push_back((id, Instruction::Revoke(span)));
        };
        let run = open.run;
        let overlaps = |(other, _): &&(Span, WorkerId)| {
            other.first < slots.end && slots.start < other.slots().end
        };
        let rivals: Vec<_> = open.holders.iter().filter(overlaps).copied().collect();
        if rivals.iter().any(|&(_, holder)| holder == id) {
            return;
        }
        for (other, holder) in rivals {
            self.revoke(holder, other, now);
        }
        if let (Some(queue), Some(open)) = (self.runs.get_mut(&run), self.rounds.get(&span.round)) {
            queue.remove(open, slots);
        }
        self.book(id, run, span, None, now);
    }

    /// Takes back batches that wait behind a long episode, as many as there are idle threads for.
    pub(super) fn recall_waiting_batches(&mut self, now: Duration) {
        let is_idle_for = |run: &RunId| {
            let is_able = |id: &WorkerId| {
                self.workers[id].standings.get(run).is_some_and(|standing| standing.is_candidate())
            };
            self.idle.iter().any(is_able)
        };
        let starved: Vec<RunId> = self.runs.keys().copied().filter(is_idle_for).collect();
        if starved.is_empty() {
            return;
        }
        let room: usize = self.idle.iter().map(|id| self.workers[id].free_threads() as usize).sum();
        let waiting = self
            .workers
            .iter()
            .flat_map(|(&id, worker)| worker.waiting().iter().map(move |lease| (id, lease)));
        let stuck = waiting
            .filter(|(_, lease)| now - lease.since >= PATIENCE && starved.contains(&lease.run));
        for (id, span) in stuck.map(|(id, lease)| (id, lease.span)).take(room).collect::<Vec<_>>() {
            self.revoke(id, span, now);
        }
    }

    /// Files a worker under `idle`, `spare` or neither.
    pub(super) fn reclassify(&mut self, id: WorkerId) {
        let worker = self.workers.get(&id).filter(|worker| !worker.is_leaving);
        let is_idle = worker.is_some_and(|worker| worker.free_threads() > 0);
        let has_room = worker.is_some_and(|worker| {
            worker.introduction.is_remote && worker.held < 2 * worker.introduction.threads
        });
        for (set, belongs) in [(&mut self.idle, is_idle), (&mut self.spare, has_room && !is_idle)] {
            if belongs {
                set.insert(id);
            } else {
                set.remove(&id);
            }
        }
    }
}
