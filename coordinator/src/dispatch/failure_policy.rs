//! Tells a candidate's failure from a machine's, so that a fault never reaches a fitness.
//!
//! A failure counts only when it recurs, on another worker if there is one, and that worker has
//! completed an episode in between. So an outage cannot confirm its own failures, even on a lone
//! worker or on all at once. A worker that has nothing else to complete, or that keeps failing, gets
//! a *health check*: an episode that is known to work. If it fails that, it is set aside.
//!
//! Until the run's first success there is no such episode, and no failure counts. If all workers
//! fail often enough by then, the run itself has failed.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use archipel_core::episode::{Episode, Failure};
use archipel_core::genome::Genome;
use archipel_search::{Round, RoundOwner};

use super::ids::{RunId, Span, WorkerId};
use super::report::ReportError;

/// How many of a worker's failures are believed after each of its successes.
const BELIEVED_FAILURES: u32 = 4;
/// How long a worker stays set aside, so that it comes back by itself once it is mended.
const TIME_ASIDE: Duration = Duration::from_secs(30);
/// Before the run's first success, each worker tries at least this often.
const EARLY_TRIES: u32 = 3;
/// ... and, while there are untried slots, for at least this long.
const EARLY_PATIENCE: Duration = Duration::from_secs(4);

/// An episode that a worker has completed.
#[derive(Clone, Debug)]
pub struct KnownGoodEpisode {
    pub genome: Genome,
    pub episode: Episode,
}

/// Whether a worker may play the run.
#[derive(Debug, Default, PartialEq)]
pub enum Admission {
    /// It has been sent the run, and has not answered yet.
    #[default]
    Asked,
    Admitted,
    /// It must pass a health check before it gets anything else.
    OnProbation,
    SetAside {
        until: Duration,
        reason: SetAsideReason,
    },
    Refused(String),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SetAsideReason {
    /// It took back its consent, as it does while a program's files differ from its offer.
    #[error("{0}")]
    Withdrew(String),
    #[error("it fails an episode that has been completed before: {}\n{}", .0.cause, .0.log)]
    FailedHealthCheck(Failure),
    #[error("a result was refused: {0}")]
    BadReport(ReportError),
}

/// What becomes of a slot that has failed.
#[derive(Debug, PartialEq)]
pub enum Ruling {
    /// The worker is in doubt, so the slot stays in the queue as if nothing had happened.
    Disbelieved,
    /// The policy holds the slot, and will hand it out again.
    Retry,
    /// The failure is the candidate's result.
    Confirmed(Failure),
}

/// What the policy knew when a lease began. The lease carries it until its report comes.
#[derive(Clone, Copy, Debug, Default)]
pub struct FailureStamp {
    is_health_check: bool,
    failures: u64,
    worked_after: u64,
}

impl FailureStamp {
    pub fn is_health_check(self) -> bool {
        self.is_health_check
    }
}

/// How one worker has done on the run.
#[derive(Default)]
struct WorkerHealth {
    admission: Admission,
    threads: u32,
    /// How many more of its failures are believed.
    believed_failures: u32,
    /// It has completed an episode whose lease began after the failure of this number.
    worked_after: u64,
    /// Its failures before the run's first success.
    early_failures: u32,
}

#[derive(Clone, Copy)]
struct UnconfirmedFailure {
    worker: WorkerId,
    /// Its place among the run's failures, from 1.
    number: u64,
}

/// The policy for one run. `cluster` is always the connected workers that are not leaving.
#[derive(Default)]
pub struct FailurePolicy {
    workers: BTreeMap<WorkerId, WorkerHealth>,
    /// Those of them that have refused the run, which is final.
    refusing: BTreeSet<WorkerId>,
    known_good: Option<KnownGoodEpisode>,
    /// Failures so far. Each lease records it, to tell whether it began after a given failure.
    failures: u64,
    /// Each slot's latest failure, by round and slot.
    unconfirmed: BTreeMap<u64, BTreeMap<u32, UnconfirmedFailure>>,
    /// Slots that wait for a worker that could confirm their failure.
    retries: VecDeque<Span>,
    /// The workers that are playing a health check.
    checking: BTreeSet<WorkerId>,
    /// That of the round that failed last, for health checks.
    timeout: Option<Duration>,
    /// Slots that failed before the first success. They wait until the others have been tried.
    early: VecDeque<Span>,
    /// The first of those failures, and its time.
    first_early: Option<(Duration, Failure)>,
}

impl FailurePolicy {
    pub fn new(known_good: Option<KnownGoodEpisode>) -> Self {
        Self { known_good, ..Self::default() }
    }

    pub fn known_good(&self) -> Option<&KnownGoodEpisode> {
        self.known_good.as_ref()
    }

    /// The worker has been asked whether it can play the run.
    pub fn add_worker(&mut self, id: WorkerId, threads: u32) {
        self.workers.insert(id, WorkerHealth { threads, ..WorkerHealth::default() });
    }

    pub fn remove_worker(&mut self, id: WorkerId) {
        self.workers.remove(&id);
        self.refusing.remove(&id);
    }

    /// `None` if the worker has not been asked.
    pub fn admission(&self, id: WorkerId) -> Option<&Admission> {
        self.workers.get(&id).map(|health| &health.admission)
    }

    /// Whether the worker is neither set aside nor has refused the run.
    pub fn is_eligible(&self, id: WorkerId) -> bool {
        !matches!(self.admission(id), Some(Admission::SetAside { .. } | Admission::Refused(_)))
    }

    pub fn refusals(&self) -> usize {
        self.refusing.len()
    }

    pub fn handle_answer(&mut self, id: WorkerId, answer: Result<(), String>) {
        if let Some(health) = self.workers.get_mut(&id) {
            self.refusing.extend(answer.is_err().then_some(id));
            health.admission = answer.map_or_else(Admission::Refused, |()| Admission::Admitted);
        }
    }

    pub fn set_aside(&mut self, id: WorkerId, reason: SetAsideReason, now: Duration) {
        if let Some(health) = self.workers.get_mut(&id) {
            health.admission = Admission::SetAside { until: now + TIME_ASIDE, reason };
            health.believed_failures = 0;
        }
    }

    /// Lets workers back whose time aside is over.
    pub fn handle_tick(&mut self, now: Duration) {
        for WorkerHealth { admission, .. } in self.workers.values_mut() {
            if matches!(admission, Admission::SetAside { until, .. } if now >= *until) {
                let can_check = self.known_good.is_some();
                *admission = if can_check { Admission::OnProbation } else { Admission::Admitted };
            }
        }
    }

    /// For a lease that begins now.
    pub fn stamp(&self, id: WorkerId, is_health_check: bool) -> FailureStamp {
        let worked_after = self.workers.get(&id).map_or(0, |health| health.worked_after);
        FailureStamp { is_health_check, failures: self.failures, worked_after }
    }

    /// The worker has completed an episode under the lease with this stamp.
    pub fn handle_completed(&mut self, id: WorkerId, stamp: FailureStamp) {
        let Some(health) = self.workers.get_mut(&id) else { return };
        health.believed_failures = BELIEVED_FAILURES;
        health.worked_after = health.worked_after.max(stamp.failures);
        if stamp.is_health_check {
            health.admission = Admission::Admitted;
        }
    }

    /// This slot has an outcome. If it is the run's first, it becomes the known good episode, and
    /// the slots that failed before it are returned for the queue.
    pub fn handle_outcome(&mut self, round: &Round, slot: u32) -> VecDeque<Span> {
        if self.known_good.is_none() {
            let (genome, episode) = round.slot(slot);
            self.known_good = Some(KnownGoodEpisode { genome: genome.clone(), episode });
            self.first_early = None;
        }
        std::mem::take(&mut self.early)
    }

    /// An unplayed slot has failed on this worker, under the lease with this stamp.
    pub fn handle_failure(
        &mut self,
        (id, stamp): (WorkerId, FailureStamp),
        (round, slot): (&Round, u32),
        failure: Failure,
        cluster: impl Iterator<Item = WorkerId>,
        now: Duration,
    ) -> Ruling {
        let Some(health) = self.workers.get_mut(&id) else { return Ruling::Disbelieved };
        let span = Span { round: round.id, first: slot, count: 1 };
        self.timeout = round.timeout;
        if self.known_good.is_none() {
            health.early_failures += 1;
            self.early.push_back(span);
            self.first_early.get_or_insert((now, failure));
            return Ruling::Retry;
        }
        if health.believed_failures == 0 {
            if health.admission == Admission::Admitted {
                health.admission = Admission::OnProbation;
            }
            return Ruling::Disbelieved;
        }
        health.believed_failures -= 1;
        self.failures += 1;
        let latest = UnconfirmedFailure { worker: id, number: self.failures };
        if let Some(earlier) = self.unconfirmed.entry(round.id).or_default().insert(slot, latest)
            && stamp.worked_after >= earlier.number
            && (earlier.worker != id || self.is_alone(id, cluster))
        {
            return Ruling::Confirmed(failure);
        }
        self.retries.push_back(span);
        Ruling::Retry
    }

    /// A failed slot whose failure this worker could confirm.
    pub fn take_retry(
        &mut self,
        id: WorkerId,
        cluster: impl Iterator<Item = WorkerId>,
    ) -> Option<Span> {
        let (position, _) = self
            .retries_for(id, cluster)
            .find(|(_, failure)| self.workers[&id].worked_after >= failure.number)?;
        self.retries.remove(position)
    }

    /// A slot that failed before the run's first success.
    pub fn take_early_failure(&mut self) -> Option<Span> {
        self.early.pop_front()
    }

    /// Whether a retry could go to this worker, once it has passed a health check.
    pub fn wants_health_check(
        &self,
        id: WorkerId,
        cluster: impl Iterator<Item = WorkerId>,
    ) -> bool {
        // One check more than there are retries, in case one has gone to a slow worker.
        self.checking.len() <= self.retries.len() && self.retries_for(id, cluster).next().is_some()
    }

    /// A round of the known good episode alone, unless the worker is playing that already.
    pub fn begin_health_check(&mut self, id: WorkerId, run: RunId) -> Option<Round> {
        let KnownGoodEpisode { genome, episode } = self.known_good.as_ref()?;
        self.checking.insert(id).then(|| Round {
            // Other rounds are named by hashes, which will not equal a run's number.
            id: run.0,
            owner: RoundOwner::Probe,
            generation: 0,
            candidates: vec![genome.clone()],
            first_index: episode.index,
            seeds: vec![episode.seed],
            wants_metrics: false,
            timeout: self.timeout,
        })
    }

    pub fn end_health_check(&mut self, id: WorkerId) {
        self.checking.remove(&id);
    }

    /// Whether a worker has failed so often, before the run's first success, that it gets no more.
    pub fn is_out_of_tries(&self, id: WorkerId, has_untried_slots: bool, now: Duration) -> bool {
        let Some((since, _)) = self.first_early else { return false };
        let Some(health) = self.workers.get(&id) else { return false };
        let has_tried_many =
            health.early_failures >= 12 + 2 * health.threads && now >= since + EARLY_PATIENCE;
        health.early_failures >= EARLY_TRIES && (!has_untried_slots || has_tried_many)
    }

    /// The run's first failure, if nothing has ever worked and all workers are out of tries.
    pub fn fails_everywhere(
        &self,
        cluster: impl Iterator<Item = WorkerId>,
        has_untried_slots: bool,
        now: Duration,
    ) -> Option<&Failure> {
        let (_, failure) = self.first_early.as_ref()?;
        let mut eligible = cluster.filter(|&id| self.is_eligible(id)).peekable();
        eligible.peek()?;
        eligible.all(|id| self.is_out_of_tries(id, has_untried_slots, now)).then_some(failure)
    }

    pub fn reset_tries(&mut self) {
        self.workers.values_mut().for_each(|health| health.early_failures = 0);
    }

    /// The failed slots that it holds.
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.retries.iter().chain(&self.early).copied()
    }

    pub fn forget_round(&mut self, round: u64) {
        self.unconfirmed.remove(&round);
        self.retries.retain(|span| span.round != round);
        self.early.retain(|span| span.round != round);
    }

    /// The retries that may go to this worker, by position. Its own may only if it is alone.
    fn retries_for(
        &self,
        id: WorkerId,
        cluster: impl Iterator<Item = WorkerId>,
    ) -> impl Iterator<Item = (usize, UnconfirmedFailure)> {
        let is_alone = !self.retries.is_empty() && self.is_alone(id, cluster);
        let failures = self.retries.iter().map(|span| self.unconfirmed[&span.round][&span.first]);
        failures.enumerate().filter(move |(_, failure)| failure.worker != id || is_alone)
    }

    fn is_alone(&self, id: WorkerId, mut cluster: impl Iterator<Item = WorkerId>) -> bool {
        !cluster.any(|other| other != id && self.is_eligible(other))
    }
}
