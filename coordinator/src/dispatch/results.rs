//! What follows from a worker's report.

use std::time::Duration;

use archipel_core::episode::{Failure, FailureKind};

use super::audits::Play;
use super::failure_policy::{Ruling, SetAsideReason};
use super::leases::{BatchKind, Lease};
use super::membership::UsefulWork;
use super::{Dispatch, Doubt, Report, ReportError, RunId, Settled, Span, WorkerId};

impl Dispatch {
    /// A report on a batch of this connection, which repeats the `number` of its lease. `Err` is
    /// one that could not even be decoded.
    pub fn handle_report(
        &mut self,
        id: WorkerId,
        span: Span,
        number: u64,
        report: Result<Report, ReportError>,
        now: Duration,
    ) -> Option<Settled> {
        let Some(lease) = self.leases.answered_by(id, span, number) else {
            // A duplicate, an answer that crossed its revocation, or nonsense.
            self.totals.ignored_reports += u64::from(self.workers.contains(id));
            if let Ok(report) = Report::check(report, span, span.count) {
                self.calls.handle_late_report(id, number, report.calls());
            }
            return None;
        };
        let mut report = match Report::check(report, span, lease.span.count) {
            Ok(report) => report,
            Err(error) => {
                self.totals.refused_reports += 1;
                self.set_aside(id, lease.run, SetAsideReason::BadReport(error), now);
                return None;
            }
        };
        let work = self.runs.get_mut(&lease.run)?;
        self.calls.add(lease.run, report.calls());
        if lease.number.is_none() {
            // A batch from before a reconnection has good scores, but says nothing of health now.
            report.failure = None;
        } else if !report.outcomes.is_empty() {
            work.policy.handle_completed(id, (lease.kind, lease.stamp), report.seconds);
        }
        if lease.kind.counts() {
            report.sign(&self.workers.get(id)?.info.name);
            return self.handle_results(id, &lease, report, now);
        }
        match (lease.kind, report.outcomes.first(), report.failure) {
            (BatchKind::Audit, Some(outcome), _) => {
                let name = &self.workers.get(id)?.info.name;
                let doubt = work.audits.finish(Play { worker: id, name, outcome });
                self.doubts.extend(doubt.map(|doubt| (lease.run, doubt)));
            }
            (BatchKind::HealthCheck, _, Some(failure)) => {
                work.policy.handle_failed_check(id, failure, now)
            }
            _ => {}
        }
        let is_set_aside = !work.policy.is_eligible(id);
        self.release(id, span, report.seconds, now);
        if is_set_aside {
            self.revoke_run(id, lease.run, now);
        }
        None
    }

    /// A report from before the worker reconnected. It is known by its slots, not by a lease.
    pub fn handle_unstored(
        &mut self,
        span: Span,
        report: Result<Report, ReportError>,
        now: Duration,
    ) -> Option<Settled> {
        let open = self.runs.iter_mut().find(|(_, work)| work.has_unplayed(span).is_some());
        let report = Report::check(report, span, span.count);
        if let Ok(report) = &report {
            // A worker also repeats the reports that were counted, until it knows that they are stored.
            let first = Span { count: 1, ..span };
            let unplayed = open.as_ref().filter(|(_, work)| work.has_unplayed(first) == Some(true));
            if let Some(run) = self.calls.handle_found(span).or(unplayed.map(|(run, _)| **run)) {
                self.calls.add(run, report.calls());
            }
        }
        let (Some((_, work)), Ok(report)) = (open, report) else {
            self.totals.ignored_reports += 1;
            return None;
        };
        let played = Span { count: report.outcomes.len() as u32, ..span };
        let settled = work.settle(None, span, report.outcomes, now);
        work.dequeue(played);
        self.totals.episodes += settled.slots.len() as u64;
        self.note_flakiness(settled.run);
        self.stop_needless_work(settled.run, span, now);
        Some(settled)
    }

    fn handle_results(
        &mut self,
        id: WorkerId,
        lease: &Lease,
        report: Report,
        now: Duration,
    ) -> Option<Settled> {
        let (Report { outcomes, failure, seconds }, span) = (report, lease.span);
        let (work, episodes) = (self.runs.get_mut(&lease.run)?, outcomes.len());
        let steps =
            outcomes.iter().map(|outcome| outcome.steps.max(1)).fold(0, u64::saturating_add);
        work.measure((id, &self.workers.get(id)?.info.name), span, &outcomes, steps, seconds);
        let mut settled = work.settle(Some(id), span, outcomes, now);
        let used = settled.slots.len() as f64 / episodes.max(1) as f64;
        let useful = UsefulWork {
            thread_seconds: seconds * used * f64::from(lease.threads),
            episodes: settled.slots.len() as u64,
            steps: (steps as f64 * used) as u64,
        };
        self.totals.episodes += useful.episodes;
        self.workers.credit(id, useful);
        self.release(id, span, seconds, now);
        if lease.kind == BatchKind::Copy && (episodes > 0 || failure.is_some()) {
            self.relieve_hung_worker(lease, seconds, now);
        }
        if let Some(failure) = failure {
            let slot = span.first + episodes as u32;
            let confirmed = self.handle_failure((id, lease), slot, failure, now);
            settled.slots.extend(confirmed.map(|failure| (slot, Err(failure.into()))));
        }
        self.note_flakiness(lease.run);
        self.stop_needless_work(lease.run, span, now);
        Some(settled)
    }

    /// Returns it if it is confirmed.
    fn handle_failure(
        &mut self,
        (id, lease): (WorkerId, &Lease),
        slot: u32,
        failure: Failure,
        now: Duration,
    ) -> Option<Failure> {
        let work = self.runs.get_mut(&lease.run)?;
        let ruling = work.handle_failure((id, lease), slot, failure, &self.leases, now)?;
        self.mistakes.extend(work.policy.mistake().map(|failure| (lease.run, failure.clone())));
        let Ruling::Confirmed(failure) = ruling else {
            self.totals.retries += 1;
            return None;
        };
        let doubt = match failure.kind {
            FailureKind::Killed => Some(Doubt::Killed(failure.cause.clone())),
            FailureKind::TimedOut => Some(Doubt::TimedOut),
            FailureKind::Crashed | FailureKind::Replied | FailureKind::Infinite => None,
        };
        self.doubts.extend(doubt.map(|doubt| (lease.run, doubt)));
        Some(failure)
    }

    /// A copy has come back after `seconds`. If the original has taken far longer, it hangs.
    fn relieve_hung_worker(&mut self, copy: &Lease, seconds: f64, now: Duration) {
        let Some(holder) = self.leases.holders_of(copy.span).next() else { return };
        let original = self.leases.held_by(holder).iter().find(|lease| lease.span == copy.span);
        let lost =
            original.filter(|lease| lease.is_overdue).map(|lease| now.saturating_sub(lease.since));
        if let Some(lost) = lost.filter(|lost| lost.as_secs_f64() > 4.0 * seconds) {
            self.revoke(vec![(copy.span, holder)], now);
            self.runs.entry(copy.run).and_modify(|work| work.policy.handle_hang(holder, lost, now));
        }
    }

    fn note_flakiness(&mut self, run: RunId) {
        let cause = self.runs.get_mut(&run).and_then(|work| work.policy.poll_flaky());
        self.doubts.extend(cause.map(|cause| (run, Doubt::Flaky(cause))));
    }
}
