//! Hands the slots of open rounds to workers in batches, and takes their reports. Whatever happens
//! to workers, each slot is settled exactly once.
//!
//! [`Dispatch`] is a state machine: `handle_*` takes events, `poll_*` yields what to do, and time is
//! an argument. It joins these parts:
//!
//! | Part | Knows |
//! |---|---|
//! | `Membership` | Who is connected, and who has fallen silent |
//! | `Leases` | Who holds which batch, and who has room for another |
//! | `FairShares` | Which run goes next |
//! | `RunWork` | One run's open rounds, with its own four parts: |
//! | `SlotQueue` | The slots that wait for a worker |
//! | `Estimates` | An episode's cost, each worker's speed, and the size of a batch |
//! | `FailurePolicy` | Which failures count, and which workers may play |
//! | `Stragglers` | The batches that are worth a second copy |

mod estimates;
mod failure_policy;
#[cfg(test)]
mod fixtures;
mod ids;
mod leases;
mod membership;
mod overview;
mod queue;
mod report;
mod run_work;
mod shares;
mod stragglers;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use archipel_core::episode::Failure;
use archipel_search::{PendingRound, Round};
pub use failure_policy::KnownGoodEpisode;
use failure_policy::{Admission, Ruling, SetAsideReason};
pub use ids::{RunId, Span, WorkerId};
use leases::{Leases, Room};
pub use membership::WorkerInfo;
use membership::{Membership, UsefulWork};
use overview::{Idleness, Overview};
pub use overview::{Load, NO_WORKER, WorkerView};
pub use report::{Report, ReportError, Settled};
use run_work::{Assignment, BatchKind, Pass, RunWork};
use shares::FairShares;

/// What to tell a worker.
#[derive(Debug)]
pub enum Instruction {
    /// Describe the run, and ask whether the worker can play it.
    Open(RunId),
    Close(RunId),
    Play {
        run: RunId,
        round: Arc<Round>,
        span: Span,
        /// Asks for an evaluator process that has played nothing yet.
        fresh: bool,
        lease: u64,
    },
    Revoke(Span),
    /// End its connection: it has been silent for too long.
    Dismiss,
}

pub struct Dispatch {
    workers: Membership,
    leases: Leases,
    shares: FairShares,
    runs: BTreeMap<RunId, RunWork>,
    last_lease: u64,
    last_tick: Duration,
    idleness: Idleness,
    /// Only its totals since the start are kept here.
    totals: Load,
    instructions: VecDeque<(WorkerId, Instruction)>,
    failed_runs: Vec<(RunId, Failure)>,
}

impl Dispatch {
    /// `lease` is how long a worker may be silent before its work goes to others.
    pub fn new(lease: Duration) -> Self {
        Self {
            workers: Membership::new(lease),
            leases: Leases::default(),
            shares: FairShares::default(),
            runs: BTreeMap::new(),
            last_lease: 0,
            last_tick: Duration::ZERO,
            idleness: Idleness::default(),
            totals: Load::default(),
            instructions: VecDeque::new(),
            failed_runs: Vec::new(),
        }
    }

    pub fn poll_instruction(&mut self) -> Option<(WorkerId, Instruction)> {
        self.instructions.pop_front()
    }

    /// A run that has failed on every worker without one success, and its first failure.
    pub fn poll_failed_run(&mut self) -> Option<(RunId, Failure)> {
        self.failed_runs.pop()
    }

    /// `threads` is how many of a worker's threads one of its episodes takes.
    pub fn add_run(&mut self, run: RunId, threads: u32, known_good: Option<KnownGoodEpisode>) {
        self.runs.insert(run, RunWork::new(run, threads, known_good));
        self.shares.add_run(run);
    }

    pub fn remove_run(&mut self, run: RunId, now: Duration) {
        self.set_rounds(run, Vec::new(), now);
        for id in self.workers.iter().map(|(id, _)| id).collect::<Vec<_>>() {
            self.revoke_run(id, run, now);
            if self.runs.get(&run).is_some_and(|work| work.policy.admission(id).is_some()) {
                self.instructions.push_back((id, Instruction::Close(run)));
            }
        }
        self.runs.remove(&run);
        self.shares.remove_run(run);
    }

    pub fn add_round(&mut self, run: RunId, pending: PendingRound) {
        if let Some(work) = self.runs.get_mut(&run) {
            work.add_round(pending);
            self.shares.limit_credit(run);
        }
    }

    /// Makes these the run's only rounds. Those that were already open keep their leases.
    pub fn set_rounds(&mut self, run: RunId, pending_rounds: Vec<PendingRound>, now: Duration) {
        let Some(work) = self.runs.get(&run) else { return };
        let wanted: BTreeSet<u64> = pending_rounds.iter().map(|pending| pending.round.id).collect();
        for round in work.rounds().filter(|round| !wanted.contains(round)).collect::<Vec<_>>() {
            self.close_round(run, round, now);
        }
        for pending in pending_rounds {
            // A race that has begun again has the same rounds, with nothing played.
            if self.runs[&run].played(pending.round.id) != Some(&pending.played) {
                self.close_round(run, pending.round.id, now);
                self.add_round(run, pending);
            }
        }
    }

    /// Gives a run that has failed on every worker these rounds too, and each worker new tries.
    pub fn readmit(&mut self, run: RunId, pending_rounds: Vec<PendingRound>) {
        pending_rounds.into_iter().for_each(|pending| self.add_round(run, pending));
        self.runs.entry(run).and_modify(|work| work.policy.reset_tries());
    }

    pub fn handle_joined(&mut self, id: WorkerId, info: WorkerInfo, now: Duration) {
        self.leases.add_worker(id, info.threads, info.is_remote);
        self.workers.add(id, info, now);
    }

    pub fn handle_heard(&mut self, id: WorkerId, now: Duration) {
        self.workers.handle_heard(id, now);
    }

    /// The worker wants no more batches.
    pub fn handle_leaving(&mut self, id: WorkerId) {
        self.leases.set_leaving(id);
    }

    /// Its work goes back in the queue, however often that happens to it: pre-emption hits the
    /// longest episodes most, and those belong to the best candidates.
    pub fn handle_left(&mut self, id: WorkerId, now: Duration) {
        while let Some(span) = self.leases.held_by(id).last().map(|lease| lease.span) {
            self.totals.retries += u64::from(span.count);
            self.release(id, span, 0.0, now);
        }
        self.runs.values_mut().for_each(|work| work.remove_worker(id));
        self.leases.remove_worker(id);
        self.workers.remove(id);
    }

    /// The answer to an [`Instruction::Open`], or a later refusal that takes it back.
    pub fn handle_verdict(
        &mut self,
        id: WorkerId,
        run: RunId,
        verdict: Result<(), String>,
        now: Duration,
    ) {
        let Some(RunWork { policy, .. }) = self.runs.get_mut(&run) else { return };
        match (policy.admission(id), verdict) {
            (Some(Admission::Asked), verdict) => {
                policy.handle_answer(id, verdict);
                while self.serve(id, Pass::Quick, now) {}
            }
            (Some(Admission::Admitted | Admission::OnProbation), Err(reason)) => {
                self.set_aside(id, run, SetAsideReason::Withdrew(reason), now);
            }
            _ => {}
        }
    }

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
            return None;
        };
        let Report { outcomes, mut failure, seconds } =
            match Report::check(report, span, lease.span.count) {
                Ok(report) => report,
                Err(error) => {
                    self.totals.refused_reports += 1;
                    self.set_aside(id, lease.run, SetAsideReason::BadReport(error), now);
                    return None;
                }
            };
        let work = self.runs.get_mut(&lease.run)?;
        if lease.number.is_none() {
            // A batch from before a reconnection has good scores, but says nothing of health now.
            failure = None;
        } else if !outcomes.is_empty() {
            work.policy.handle_completed(id, lease.stamp);
        }
        if lease.stamp.is_health_check() {
            self.release(id, span, seconds, now);
            if let Some(failure) = failure {
                self.set_aside(id, lease.run, SetAsideReason::FailedHealthCheck(failure), now);
            }
            return None;
        }

        let episodes = outcomes.len();
        let steps =
            outcomes.iter().map(|outcome| outcome.steps.max(1)).fold(0, u64::saturating_add);
        work.measure(id, seconds, episodes, steps);
        let mut settled = work.settle(span, outcomes);
        let used = settled.slots.len() as f64 / episodes.max(1) as f64;
        let useful = UsefulWork {
            thread_seconds: seconds * used * f64::from(lease.threads),
            episodes: settled.slots.len() as u64,
            steps: (steps as f64 * used) as u64,
        };
        self.totals.episodes += useful.episodes;
        self.workers.credit(id, useful);
        self.release(id, span, seconds, now);

        if let Some(failure) = failure {
            let (work, slot) = (self.runs.get_mut(&lease.run)?, span.first + episodes as u32);
            match work.handle_failure((id, &lease), slot, failure, &self.leases, now) {
                Some(Ruling::Confirmed(failure)) => settled.slots.push((slot, Err(failure.into()))),
                Some(Ruling::Retry | Ruling::Disbelieved) => self.totals.retries += 1,
                None => {}
            }
        }
        self.stop_needless_work(lease.run, span, now);
        Some(settled)
    }

    /// A report from before the worker reconnected. It is known by its slots, not by a lease.
    pub fn handle_unstored(
        &mut self,
        span: Span,
        report: Result<Report, ReportError>,
        now: Duration,
    ) -> Option<Settled> {
        let work = self.runs.values_mut().find(|work| work.needs(span).is_some());
        let (Some(work), Ok(report)) = (work, Report::check(report, span, span.count)) else {
            self.totals.ignored_reports += 1;
            return None;
        };
        let played = Span { count: report.outcomes.len() as u32, ..span };
        let settled = work.settle(span, report.outcomes);
        work.dequeue(played);
        self.totals.episodes += settled.slots.len() as u64;
        self.stop_needless_work(settled.run, span, now);
        Some(settled)
    }

    /// A worker that reconnects is still playing this. It has a head start on anyone who has been
    /// given the same slots since, so it keeps them.
    pub fn handle_running(&mut self, id: WorkerId, span: Span, now: Duration) {
        let Some((&run, _)) = self.runs.iter().find(|(_, work)| work.needs(span) == Some(true))
        else {
            return self.instructions.push_back((id, Instruction::Revoke(span)));
        };
        let earlier = self.leases.starting_in(span.round, 0..span.slots().end);
        let rivals: Vec<_> = earlier.filter(|(other, _)| span.first < other.slots().end).collect();
        if self.workers.contains(id) && rivals.iter().all(|&(_, holder)| holder != id) {
            self.revoke(rivals, now);
            self.runs.entry(run).and_modify(|work| work.dequeue(span));
            self.lease(id, run, (span, BatchKind::Queued), None, now);
        }
    }

    /// Call it about ten times a second.
    pub fn handle_tick(&mut self, now: Duration) {
        let elapsed = now.saturating_sub(std::mem::replace(&mut self.last_tick, now));
        for id in self.workers.handle_tick(elapsed, now) {
            self.handle_left(id, now);
            self.instructions.push_back((id, Instruction::Dismiss));
        }
        let has_work = self.runs.values().any(|work| work.rounds().next().is_some());
        self.idleness.record(&self.leases, has_work, elapsed);
        for (&run, work) in &mut self.runs {
            let failure = work.handle_tick(&self.leases, now);
            self.failed_runs.extend(failure.map(|failure| (run, failure.clone())));
        }

        // Idle threads may copy overdue batches, and take over those that wait behind long ones.
        let idle: Vec<WorkerId> = self.leases.with_room(Room::FreeThread, None).collect();
        if !idle.is_empty() {
            self.leases.mark_overdue(|id, lease| {
                self.runs.get_mut(&lease.run).is_some_and(|work| work.review(id, lease, now))
            });
            let has_idle_worker = |run: &RunId| {
                let policy = &self.runs[run].policy;
                idle.iter().any(|&id| policy.admission(id).is_some() && policy.is_eligible(id))
            };
            let runs: Vec<RunId> = self.runs.keys().copied().filter(has_idle_worker).collect();
            self.revoke(self.leases.stuck(&runs, now), now);
        }
    }

    /// Hands out whatever can be handed out. Call it after any event.
    pub fn feed(&mut self, now: Duration) {
        let (threads, workers) = (self.leases.cluster_threads(), self.workers.iter().len());
        for pass in [Pass::Quick, Pass::Slow, Pass::Prefetch] {
            let mut last = None;
            // A run that every worker has refused would make each event visit every idle worker.
            let offers =
                |work: &RunWork| work.offers(pass, threads) && work.policy.refusals() < workers;
            while self.runs.values().any(offers) {
                let Some(id) = self.leases.with_room(pass.room(), last).next() else { break };
                while self.serve(id, pass, now) {}
                last = Some(id);
            }
        }
    }

    /// Gives a worker one batch, of the run that has had the least. Says whether it found one.
    fn serve(&mut self, id: WorkerId, pass: Pass, now: Duration) -> bool {
        if !self.leases.has_room(id, pass.room()) {
            return false;
        }
        let (threads, cluster) = (self.leases.threads(id), self.leases.cluster_threads());
        let mut passed_over = Vec::new();
        loop {
            let demands = self.runs.values().filter_map(|work| work.demand(id, pass, cluster));
            let demands = demands.filter(|demand| !passed_over.contains(&demand.run));
            let Some(run) = self.shares.next(demands, cluster) else { return false };
            let Some(work) = self.runs.get_mut(&run).filter(|work| work.offers(pass, cluster))
            else {
                return false;
            };
            if work.accepts(id, pass) {
                let needed = work.threads_per_episode().min(threads);
                if pass != Pass::Prefetch && needed > self.leases.free_threads(id) {
                    // The free threads are kept for it, or runs that need fewer would starve it.
                    return false;
                }
                if let Some(assignment) = work.assign(id, pass, &self.leases, now) {
                    self.send(id, run, assignment, now);
                    return true;
                }
            } else if work.policy.admission(id).is_none() {
                work.policy.add_worker(id, threads);
                self.instructions.push_back((id, Instruction::Open(run)));
            }
            passed_over.push(run);
        }
    }

    /// Leases a batch to a worker and sends it, unless the worker is playing it already.
    fn send(&mut self, id: WorkerId, run: RunId, assignment: Assignment, now: Duration) {
        let (Assignment { round, span, kind }, lease) = (assignment, self.last_lease + 1);
        if self.lease(id, run, (span, kind), Some(lease), now) {
            self.last_lease = lease;
            self.totals.retries += if kind == BatchKind::Copy { span.count.into() } else { 0 };
            let fresh = matches!(kind, BatchKind::Retry | BatchKind::HealthCheck);
            self.instructions.push_back((id, Instruction::Play { run, round, span, fresh, lease }));
        }
    }

    /// Begins a lease and charges its run. Says whether it did.
    fn lease(
        &mut self,
        id: WorkerId,
        run: RunId,
        batch: (Span, BatchKind),
        number: Option<u64>,
        now: Duration,
    ) -> bool {
        let work = self.runs.get_mut(&run);
        let expected = work.and_then(|work| work.lease(id, batch, number, &mut self.leases, now));
        expected.inspect(|&expected| self.shares.charge(run, expected)).is_some()
    }

    /// Ends a lease, on which the worker has reported `seconds` of work.
    fn release(&mut self, id: WorkerId, span: Span, seconds: f64, now: Duration) {
        let Some(lease) = self.leases.end(id, span, now) else { return };
        self.shares.correct(lease.run, lease.charged, seconds * f64::from(lease.threads));
        self.runs
            .entry(lease.run)
            .and_modify(|work| work.handle_released(id, &lease, &self.leases));
    }

    fn revoke(&mut self, leases: Vec<(Span, WorkerId)>, now: Duration) {
        for (span, id) in leases {
            self.release(id, span, 0.0, now);
            self.instructions.push_back((id, Instruction::Revoke(span)));
        }
    }

    fn revoke_run(&mut self, id: WorkerId, run: RunId, now: Duration) {
        let leases = self.leases.held_by(id).iter().filter(|lease| lease.run == run);
        self.revoke(leases.map(|lease| (lease.span, id)).collect(), now);
    }

    fn set_aside(&mut self, id: WorkerId, run: RunId, reason: SetAsideReason, now: Duration) {
        self.revoke_run(id, run, now);
        self.runs.entry(run).and_modify(|work| work.policy.set_aside(id, reason, now));
    }

    fn close_round(&mut self, run: RunId, round: u64, now: Duration) {
        self.runs.entry(run).and_modify(|work| work.remove_round(round));
        self.revoke(self.leases.starting_in(round, 0..u32::MAX).collect(), now);
    }

    /// After results for a span: closes its round if that is complete, and otherwise stops the
    /// copies that have nothing left to play.
    fn stop_needless_work(&mut self, run: RunId, span: Span, now: Duration) {
        let work = &self.runs[&run];
        if work.is_complete(span.round) {
            return self.close_round(run, span.round, now);
        }
        let others = self.leases.starting_in(span.round, span.slots());
        self.revoke(others.filter(|&(other, _)| work.needs(other) == Some(false)).collect(), now);
    }

    /// Checkpoints keep it, since after a restart only failing slots may be left to play.
    pub fn known_good(&self, run: RunId) -> Option<&KnownGoodEpisode> {
        self.runs.get(&run)?.policy.known_good()
    }

    pub fn load(&self) -> Load {
        self.overview().load(self.totals)
    }

    pub fn workers(&self, now: Duration) -> Vec<WorkerView> {
        self.overview().workers(now)
    }

    /// Whether there are workers, and none of them will ever play this run.
    pub fn is_refused_by_all(&self, run: RunId) -> bool {
        self.overview().is_refused_by_all(run)
    }

    /// Why the run is not going as fast as it might.
    pub fn notices(&self, run: RunId) -> Vec<String> {
        self.overview().notices(run)
    }

    /// The cluster's threads, if most have lately been idle although they could play this run.
    pub fn mostly_idle_threads(&self, run: RunId) -> Option<u64> {
        self.overview().mostly_idle_threads(run)
    }

    fn overview(&self) -> Overview<'_> {
        let Self { workers, leases, runs, idleness, .. } = self;
        Overview { workers, leases, runs, idleness }
    }

    /// # Panics
    /// If the parts disagree, or an unplayed slot is neither waiting nor leased.
    pub fn assert_invariants(&self) {
        self.leases.assert_invariants();
        self.shares.assert_invariants();
        self.runs.values().for_each(|work| work.assert_invariants(&self.leases));
        assert!(self.leases.all().all(|lease| self.runs.contains_key(&lease.run)));
    }
}
