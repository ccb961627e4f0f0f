//! Which worker gets which run's work next.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::time::Duration;

use super::queue::Queue;
use super::worker::{Admission, Standing};
use super::{Dispatch, Instruction, RunId, WorkerId, batch};

/// Which workers a pass over them serves.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    /// Free threads of workers that are not slow.
    Quick,
    Slow,
    Prefetch,
}

impl Dispatch {
    /// Hands out whatever can be handed out. Call it after any event.
    pub fn feed(&mut self, now: Duration) {
        for pass in [Pass::Quick, Pass::Slow, Pass::Prefetch] {
            let mut after = Bound::Unbounded;
            while self.runs.values().any(|queue| self.offers(queue, pass)) {
                let workers: &BTreeSet<_> =
                    if pass == Pass::Prefetch { &self.spare } else { &self.idle };
                let Some(&id) = workers.range((after, Bound::Unbounded)).next() else { break };
                while self.serve(id, pass, now) {}
                after = Bound::Excluded(id);
            }
        }
    }

    /// Gives one worker what it can take, without looking at the others.
    pub(super) fn feed_worker(&mut self, id: WorkerId, now: Duration) {
        while self.serve(id, Pass::Quick, now) {}
    }

    fn offers(&self, queue: &Queue, pass: Pass) -> bool {
        match pass {
            Pass::Quick => queue.has_work() || !queue.laggards.is_empty(),
            Pass::Slow => queue.has_work(),
            Pass::Prefetch => batch::may_prefetch(queue, self.threads),
        }
    }

    /// Gives a worker one batch, of the run that has had the least, and says whether it did.
    fn serve(&mut self, id: WorkerId, pass: Pass, now: Duration) -> bool {
        let workers = if pass == Pass::Prefetch { &self.spare } else { &self.idle };
        if !workers.contains(&id) {
            return false;
        }
        let mut passed_over = Vec::new();
        while let Some(run) = self.neediest(pass, &passed_over) {
            let Some(worker) = self.workers.get_mut(&id) else { break };
            let standing = worker.standings.entry(run).or_insert_with(|| {
                self.orders.push_back((id, Instruction::Open(run)));
                Standing::default()
            });
            let is_served = match standing.admission {
                _ if standing.is_slow() != (pass == Pass::Slow) => false,
                Admission::Able | Admission::OnTrial if pass != Pass::Prefetch => {
                    let is_on_trial = standing.admission == Admission::OnTrial;
                    if self.runs[&run].threads.min(worker.introduction.threads)
                        > worker.free_threads()
                    {
                        // The free threads are kept for it, or narrower runs would starve it.
                        return false;
                    }
                    if is_on_trial {
                        self.give_trial(id, run, now)
                    } else {
                        self.give_any(id, run, pass, now)
                    }
                }
                Admission::Able => self.give_batch(id, run, now),
                _ => false,
            };
            if is_served {
                return true;
            }
            passed_over.push(run);
        }
        false
    }

    fn neediest(&self, pass: Pass, passed_over: &[RunId]) -> Option<RunId> {
        let share = self.threads.div_ceil(self.runs.len().max(1) as u64);
        // Until its cost is known, a run's episodes may each take hours, so it is held to its share.
        let rank = |queue: &Queue| {
            (queue.cost.of_episode().is_none() && queue.leases >= share, queue.used)
        };
        let order = |a: &(&RunId, &Queue), b: &(&RunId, &Queue)| {
            rank(a.1).partial_cmp(&rank(b.1)).unwrap_or(std::cmp::Ordering::Equal)
        };
        let runs = self.runs.iter().filter(|(run, _)| !passed_over.contains(run));
        if pass == Pass::Prefetch {
            // A run with small rounds gets its share only if nothing queues up ahead of it.
            let (&run, queue) =
                runs.filter(|(_, queue)| queue.has_work() || queue.leases > 0).min_by(order)?;
            return self.offers(queue, pass).then_some(run);
        }
        runs.filter(|(_, queue)| self.offers(queue, pass)).min_by(order).map(|(&run, _)| run)
    }

    fn give_any(&mut self, id: WorkerId, run: RunId, pass: Pass, now: Duration) -> bool {
        !self.has_given_up(id, run, now)
            && (self.give_retry(id, run, now)
                || self.give_batch(id, run, now)
                || self.give_early_failure(id, run, now)
                || self.give_trial_before_retry(id, run, now)
                || pass == Pass::Quick && self.give_twin(id, run, now))
    }

    fn give_batch(&mut self, id: WorkerId, run: RunId, now: Duration) -> bool {
        let Some(queue) = self.runs.get_mut(&run) else { return false };
        let Some(round) = queue.next_round().map(|round| self.rounds[&round].round.clone()) else {
            return false;
        };
        let size = batch::size(queue, &round, &self.workers[&id].standings[&run], self.threads);
        let Some(span) = queue.pop(size) else { return false };
        self.grant(id, run, round, span, false, now);
        true
    }
}
