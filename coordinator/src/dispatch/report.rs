//! Taking in a worker's report. Nothing that a worker sends is trusted to be well formed.

use std::time::Duration;

use archipel_core::episode::{Failure, Outcome};
use archipel_search::{Lane, Played};

use super::worker::Lease;
use super::{Dispatch, RunId, Span, WorkerId};

/// The outcomes of a batch's first slots, and perhaps the failure of the next one.
#[derive(Debug, Default)]
pub struct Report {
    pub outcomes: Vec<Outcome>,
    pub failure: Option<Failure>,
    pub seconds: f64,
}

impl Report {
    fn check(self, span: Span) -> Result<Self, String> {
        let slots = self.outcomes.len() + usize::from(self.failure.is_some());
        if slots > span.count as usize {
            return Err(format!("it has {slots} results for {} episodes", span.count));
        }
        if !(0.0..1e9).contains(&self.seconds) {
            return Err(format!("it took {} seconds", self.seconds));
        }
        self.outcomes.iter().find_map(Outcome::flaw).map_or(Ok(self), Err)
    }
}

/// Slots that were played for the first time, for the search.
pub struct Settled {
    pub run: RunId,
    pub lane: Lane,
    pub slots: Vec<(u32, Played)>,
}

impl Dispatch {
    /// A report on a batch of this connection, which repeats the `number` of its lease. `Err` is
    /// one that could not even be decoded.
    pub fn handle_report(
        &mut self,
        id: WorkerId,
        span: Span,
        number: u64,
        report: Result<Report, String>,
        now: Duration,
    ) -> Option<Settled> {
        let worker = self.workers.get(&id)?;
        // The answer to an earlier lease of these slots must not end the present one.
        let is_answered = |lease: &&Lease| {
            (lease.span.round, lease.span.first) == (span.round, span.first)
                && lease.number.map_or(lease.span == span, |ours| ours == number)
        };
        let Some(lease) = worker.leases.iter().find(is_answered).cloned() else {
            // A duplicate, an answer that crossed its revocation, or nonsense.
            self.load.ignored_reports += 1;
            return None;
        };
        let report =
            report.and_then(|report| report.check(lease.span)).and_then(|report| {
                match span == lease.span {
                    true => Ok(report),
                    false => Err(format!(
                        "it is for {} episodes of a batch of {}",
                        span.count, lease.span.count
                    )),
                }
            });
        let Report { outcomes, failure, seconds } = match report {
            Ok(report) => report,
            Err(flaw) => {
                self.load.refused_reports += 1;
                self.set_aside(id, lease.run, format!("a result was refused: {flaw}"), now);
                return None;
            }
        };
        // A batch from before a reconnection has good scores, but tells nothing of the worker now.
        let is_current = lease.number.is_some();
        let (has_worked, failure) =
            (is_current && !outcomes.is_empty(), failure.filter(|_| is_current));
        if has_worked {
            self.vouch_for(id, &lease);
        }
        if lease.is_trial {
            self.release(id, span, Some(seconds), now);
            self.judge_trial(id, lease.run, has_worked, failure, now);
            return None;
        }
        let failed_slot = span.first + outcomes.len() as u32;
        let steps = outcomes
            .iter()
            .fold(0, |steps: u64, outcome| steps.saturating_add(outcome.steps.max(1)));
        self.measure(id, lease.run, seconds, outcomes.len(), steps);
        let count = outcomes.len();
        let mut settled = self.settle(span, outcomes)?;
        if let Some(worker) = self.workers.get_mut(&id).filter(|_| !settled.slots.is_empty()) {
            let (share, useful) = (settled.slots.len() as f64 / count as f64, &mut worker.useful);
            useful.0 += seconds * share * f64::from(lease.threads);
            useful.1 += settled.slots.len() as u64;
            useful.2 = useful.2.saturating_add((steps as f64 * share) as u64);
        }
        self.release(id, span, Some(seconds), now);
        settled.slots.extend(
            failure.and_then(|failure| self.handle_failure(id, &lease, failed_slot, failure, now)),
        );
        self.tidy(span, now);
        Some(settled)
    }

    /// A report from before the worker reconnected. It is known by what it is, not by a lease.
    pub fn handle_unstored(
        &mut self,
        span: Span,
        report: Result<Report, String>,
        now: Duration,
    ) -> Option<Settled> {
        let is_known =
            self.rounds.get(&span.round).is_some_and(|open| span.slots().end <= open.round.slots());
        let Some(report) = report.and_then(|report| report.check(span)).ok().filter(|_| is_known)
        else {
            self.load.ignored_reports += 1;
            return None;
        };
        let played = span.first..span.first + report.outcomes.len() as u32;
        let settled = self.settle(span, report.outcomes)?;
        self.runs.get_mut(&settled.run)?.remove(self.rounds.get(&span.round)?, played);
        self.tidy(span, now);
        Some(settled)
    }

    /// The first outcome for a slot counts.
    fn settle(&mut self, span: Span, outcomes: Vec<Outcome>) -> Option<Settled> {
        if !outcomes.is_empty() {
            self.handle_success(span);
        }
        let open = self.rounds.get_mut(&span.round)?;
        let mut slots = Vec::with_capacity(outcomes.len());
        slots.extend(
            span.slots()
                .zip(outcomes)
                .filter(|(slot, _)| open.settle(*slot))
                .map(|(slot, outcome)| (slot, Ok(outcome))),
        );
        self.load.episodes += slots.len() as u64;
        Some(Settled { run: open.run, lane: open.round.lane, slots })
    }

    /// Closes the round if it is complete, and otherwise stops twins that have nothing left to win.
    fn tidy(&mut self, span: Span, now: Duration) {
        let Some(open) = self.rounds.get(&span.round) else { return };
        if open.missing == 0 {
            return self.close_round(span.round, now);
        }
        let end = Span { first: span.slots().end, count: 0, ..span };
        let others =
            open.holders.range((Span { count: 0, ..span }, WorkerId(0))..(end, WorkerId(0)));
        let beaten =
            others.filter(|(other, _)| other.slots().all(|slot| open.played[slot as usize]));
        for (other, id) in beaten.copied().collect::<Vec<_>>() {
            self.revoke(id, other, now);
        }
    }

    /// Speed goes by steps, since episodes differ in length by orders of magnitude.
    fn measure(&mut self, id: WorkerId, run: RunId, seconds: f64, episodes: usize, steps: u64) {
        let standing = self.workers.get_mut(&id).and_then(|worker| worker.standings.get_mut(&run));
        let (Some(standing), Some(queue), true) = (standing, self.runs.get_mut(&run), episodes > 0)
        else {
            return;
        };
        let usual_seconds = queue.cost.of_step().map(|cost| cost * steps as f64);
        let speed =
            usual_seconds.filter(|_| seconds > 0.0).map_or(1.0, |usual| (usual / seconds).min(2.0));
        standing.speed = Some(standing.speed.map_or(speed, |before| 0.7 * before + 0.3 * speed));
        // Slow workers count for little, or they would drag the usual speed down to their own. They
        // do count, or the estimate would be stuck once all of them had slowed down.
        let counted = if standing.is_slow() {
            usual_seconds.map_or(seconds, |usual| seconds.min(4.0 * usual))
        } else {
            seconds
        };
        queue.cost.add(counted, episodes, steps);
    }
}
