//! Playing a batch twice, on threads that would idle. An episode's length is fixed by its seed, so
//! among equal workers a twin never wins: it takes a worker that is slow, or seems stuck.

use std::time::Duration;

use super::{Dispatch, RunId, WorkerId};

/// How many times its usual cost a batch may take, and how many seconds more. A worker of unknown
/// speed gets little credit; one that has shown its speed is more likely playing a long game.
const UNPROVEN_PATIENCE: (f64, f64) = (4.0, 1.0);
const PATIENCE: (f64, f64) = (50.0, 10.0);

impl Dispatch {
    pub(super) fn give_twin(&mut self, id: WorkerId, run: RunId, now: Duration) -> bool {
        let Some(queue) = self.runs.get_mut(&run) else { return false };
        // Never more than two, or an episode that hangs wherever it is played would take every thread.
        let position = queue.laggards.iter().position(|&(holder, span)| {
            holder != id
                && self
                    .rounds
                    .get(&span.round)
                    .is_some_and(|open| open.holders_of(span).eq([holder]))
        });
        let Some((_, span)) = position.and_then(|position| queue.laggards.remove(position)) else {
            return false;
        };
        self.load.retries += u64::from(span.count);
        self.grant(id, run, self.rounds[&span.round].round.clone(), span, false, now);
        true
    }

    pub(super) fn review_laggards(&mut self, now: Duration) {
        for queue in self.runs.values_mut() {
            queue.laggards.retain(|&(id, span)| {
                self.rounds.get(&span.round).is_some_and(|open| open.holders.contains(&(span, id)))
            });
        }
        if self.idle.is_empty() {
            return;
        }
        for (&id, worker) in &mut self.workers {
            let running = worker.leases.len() - worker.waiting().len();
            for lease in worker.leases[..running].iter_mut().filter(|lease| !lease.is_overdue) {
                let (Some(queue), Some(standing)) =
                    (self.runs.get_mut(&lease.run), worker.standings.get_mut(&lease.run))
                else {
                    continue;
                };
                let Some(usual) =
                    queue.cost.of_episode().map(|cost| cost * f64::from(lease.span.count))
                else {
                    continue;
                };
                let (times, more) =
                    if standing.speed.is_some() { PATIENCE } else { UNPROVEN_PATIENCE };
                let taken = now.saturating_sub(lease.since).as_secs_f64();
                lease.is_overdue = taken > times * usual + more;
                if lease.is_overdue && !lease.is_trial {
                    // If the twin wins, this is all that we ever learn of its speed.
                    standing.speed.get_or_insert(usual / taken);
                    queue.laggards.push_back((id, lease.span));
                }
            }
        }
    }
}
