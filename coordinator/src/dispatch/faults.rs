//! Telling a candidate's failure from a machine's, so that faults never reach a fitness.
//!
//! A failure counts only when it recurs, on another worker if there is one, and that worker has
//! completed an episode in between. So an outage cannot confirm its own failures, even on a lone
//! worker or on all at once. A worker that has to prove itself is given an episode that is known to
//! work, and is set aside if it fails that.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use archipel_core::episode::{Episode, Failure};
use archipel_core::genome::Genome;
use archipel_search::{Lane, Opening, Played, Round};

use super::worker::{Admission, Lease, Standing};
use super::{Dispatch, RunId, Span, WorkerId};

/// The failures in a row that count from a worker, before it has to prove itself again.
const TRUST: u32 = 4;
/// How long a worker stays set aside, so that it comes back by itself once it is mended.
const TIME_ASIDE: Duration = Duration::from_secs(30);
/// While nothing has ever worked, each worker tries at least this often.
const EARLY_TRIES: u32 = 3;
/// ... and goes on through the first generation for at least this long.
const EARLY_PATIENCE: Duration = Duration::from_secs(4);

/// An episode that a worker has completed.
#[derive(Clone, Debug)]
pub struct KnownGoodEpisode {
    pub genome: Genome,
    pub episode: Episode,
}

pub struct Faults {
    /// The run's failures so far. It is the clock by which an episode comes after one.
    pub count: u64,
    /// Trials under way.
    pub trials: usize,
    witness: Option<KnownGoodEpisode>,
    timeout: Option<Duration>,
    /// Slots that have failed once.
    retries: VecDeque<Span>,
    /// Slots that failed while there was no witness. They wait until the others have been tried.
    early: VecDeque<Span>,
    /// The first of those failures, and its time.
    first_early: Option<(Duration, Failure)>,
}

impl Faults {
    pub fn new(witness: Option<KnownGoodEpisode>) -> Self {
        Self {
            count: 0,
            trials: 0,
            witness,
            timeout: None,
            retries: VecDeque::new(),
            early: VecDeque::new(),
            first_early: None,
        }
    }

    pub fn has_work(&self) -> bool {
        !self.retries.is_empty() || !self.early.is_empty()
    }

    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.retries.iter().chain(&self.early).copied()
    }

    pub fn forget(&mut self, round: u64) {
        self.retries.retain(|span| span.round != round);
        self.early.retain(|span| span.round != round);
    }
}

impl Dispatch {
    /// Checkpoints keep it, since after a restart only failing slots may be left to play.
    pub fn known_good(&self, run: RunId) -> Option<&KnownGoodEpisode> {
        self.runs.get(&run)?.faults.witness.as_ref()
    }

    /// A worker has completed the first slot of this span.
    pub(super) fn handle_success(&mut self, span: Span) {
        let Some(open) = self.rounds.get(&span.round) else { return };
        let run = open.run;
        if let Some(queue) = self.runs.get_mut(&run).filter(|queue| queue.faults.witness.is_none())
        {
            let (genome, episode) = open.round.slot(span.first);
            queue.faults.witness = Some(KnownGoodEpisode { genome: genome.clone(), episode });
            queue.faults.first_early = None;
            for early in std::mem::take(&mut queue.faults.early) {
                queue.push(&self.rounds[&early.round], early.slots());
            }
        }
    }

    /// A worker has completed an episode of this lease.
    pub(super) fn vouch_for(&mut self, id: WorkerId, lease: &Lease) {
        if let Some(standing) = self.standing(id, lease.run) {
            (standing.trust, standing.sound_after) =
                (TRUST, standing.sound_after.max(lease.failures_before));
        }
    }

    /// Returns the slot's failure once that is confirmed.
    pub(super) fn handle_failure(
        &mut self,
        id: WorkerId,
        lease: &Lease,
        slot: u32,
        failure: Failure,
        now: Duration,
    ) -> Option<(u32, Played)> {
        let round = lease.span.round;
        let open = self.rounds.get_mut(&round).filter(|open| !open.played[slot as usize])?;
        let queue = self.runs.get_mut(&open.run)?;
        let standing = self.workers.get_mut(&id)?.standings.get_mut(&open.run)?;
        let (run, span) = (open.run, Span { round, first: slot, count: 1 });
        queue.faults.timeout = open.round.timeout;
        self.load.retries += 1;
        if queue.faults.witness.is_none() {
            standing.early_failures += 1;
            queue.remove(open, span.slots());
            queue.faults.early.push_back(span);
            queue.faults.first_early.get_or_insert((now, failure));
            return None;
        }
        if standing.trust == 0 {
            if standing.admission == Admission::Able {
                standing.admission = Admission::OnTrial;
            }
            return None;
        }
        standing.trust -= 1;
        queue.remove(open, span.slots());
        queue.faults.count += 1;
        let earlier = open.failed_on.insert(slot, (id, queue.faults.count));
        let recurs = |(worker, count)| {
            lease.sound_after >= count && (worker != id || !self.has_other_worker(id, run))
        };
        if !earlier.is_some_and(recurs) {
            self.runs.get_mut(&run)?.faults.retries.push_back(span);
            return None;
        }
        self.load.retries -= 1;
        self.rounds.get_mut(&round)?.settle(slot);
        Some((slot, Err(Box::new(failure))))
    }

    pub(super) fn give_retry(&mut self, id: WorkerId, run: RunId, now: Duration) -> bool {
        let sound_after = self.workers[&id].standings[&run].sound_after;
        let position = self.retries_for(id, run).find(|&(_, count)| sound_after >= count);
        let span = position
            .and_then(|(position, _)| self.runs.get_mut(&run)?.faults.retries.remove(position));
        span.is_some_and(|span| {
            self.give_again(id, run, span, now) || self.give_retry(id, run, now)
        })
    }

    /// With no other episode left to complete, a worker earns a retry by a trial.
    pub(super) fn give_trial_before_retry(
        &mut self,
        id: WorkerId,
        run: RunId,
        now: Duration,
    ) -> bool {
        let faults = &self.runs[&run].faults;
        // One to spare, in case a trial has gone to a slow worker.
        let is_wanted =
            faults.trials <= faults.retries.len() && self.retries_for(id, run).next().is_some();
        is_wanted && self.give_trial(id, run, now)
    }

    /// The positions of the retries that may go to this worker, each with its failure's number.
    fn retries_for(&self, id: WorkerId, run: RunId) -> impl Iterator<Item = (usize, u64)> {
        let retries = self.runs[&run].faults.retries.iter().enumerate();
        retries.filter_map(move |(position, span)| {
            let (worker, count) = self.rounds[&span.round].failed_on[&span.first];
            (worker != id || !self.has_other_worker(id, run)).then_some((position, count))
        })
    }

    pub(super) fn give_early_failure(&mut self, id: WorkerId, run: RunId, now: Duration) -> bool {
        let span = self.runs.get_mut(&run).and_then(|queue| queue.faults.early.pop_front());
        span.is_some_and(|span| self.give_again(id, run, span, now))
    }

    fn give_again(&mut self, id: WorkerId, run: RunId, span: Span, now: Duration) -> bool {
        let open = &self.rounds[&span.round];
        !open.played[span.first as usize]
            && self.grant(id, run, open.round.clone(), span, true, now)
    }

    pub(super) fn give_trial(&mut self, id: WorkerId, run: RunId, now: Duration) -> bool {
        let faults = &self.runs[&run].faults;
        let Some(KnownGoodEpisode { genome, episode }) = faults.witness.clone() else {
            return false;
        };
        if self.workers[&id].leases.iter().any(|lease| lease.is_trial && lease.run == run) {
            return false;
        }
        let round = Round {
            // Open rounds are named by hashes, which a run's number will not meet.
            id: run.0,
            lane: Lane::Aside,
            generation: 0,
            candidates: vec![genome],
            first_index: episode.index,
            seeds: vec![episode.seed],
            wants_metrics: false,
            timeout: faults.timeout,
        };
        self.grant(id, run, Arc::new(round), Span { round: run.0, first: 0, count: 1 }, true, now);
        true
    }

    pub(super) fn judge_trial(
        &mut self,
        id: WorkerId,
        run: RunId,
        passed: bool,
        failure: Option<Failure>,
        now: Duration,
    ) {
        if let Some(failure) = failure {
            let reason = format!(
                "it fails an episode that has been completed before: {}\n{}",
                failure.cause, failure.log
            );
            self.set_aside(id, run, reason.trim_end().into(), now);
        } else if let Some(standing) = self.standing(id, run).filter(|_| passed) {
            standing.admission = Admission::Able;
        }
    }

    pub(super) fn set_aside(&mut self, id: WorkerId, run: RunId, reason: String, now: Duration) {
        self.revoke_where(id, now, |lease| lease.run == run);
        if let Some(standing) = self.standing(id, run) {
            (standing.admission, standing.trust) =
                (Admission::SetAside(now + TIME_ASIDE, reason), 0);
        }
    }

    /// Gives a hopeless run these rounds too, and its workers a fresh count of tries.
    pub fn readmit(&mut self, run: RunId, openings: Vec<Opening>) {
        openings.into_iter().for_each(|opening| self.add_round(run, opening));
        for standing in
            self.workers.values_mut().filter_map(|worker| worker.standings.get_mut(&run))
        {
            standing.early_failures = 0;
        }
    }

    /// Whether a worker has failed enough, with nothing ever succeeding, to be given no more.
    pub(super) fn has_given_up(&self, id: WorkerId, run: RunId, now: Duration) -> bool {
        let queue = &self.runs[&run];
        let Some((since, _)) = &queue.faults.first_early else { return false };
        let worker = &self.workers[&id];
        let failures = worker.standings.get(&run).map_or(0, |standing| standing.early_failures);
        let has_tried_many =
            failures >= 12 + 2 * worker.introduction.threads && now >= *since + EARLY_PATIENCE;
        failures >= EARLY_TRIES && (queue.queued == 0 || has_tried_many)
    }

    pub(super) fn review_faults(&mut self, now: Duration) {
        for worker in self.workers.values_mut() {
            for (run, standing) in &mut worker.standings {
                if matches!(standing.admission, Admission::SetAside(until, _) if now >= until) {
                    let has_witness =
                        self.runs.get(run).is_some_and(|queue| queue.faults.witness.is_some());
                    standing.admission =
                        if has_witness { Admission::OnTrial } else { Admission::Able };
                }
            }
        }
        for (&run, queue) in self.runs.iter().filter(|(_, queue)| queue.leases == 0) {
            let Some((_, failure)) = &queue.faults.first_early else { continue };
            if self.candidates(run).next().is_some()
                && self.candidates(run).all(|id| self.has_given_up(id, run, now))
            {
                self.hopeless.push((run, failure.clone()));
            }
        }
    }

    /// The workers that can play a run, or have not said yet.
    pub(super) fn candidates(&self, run: RunId) -> impl Iterator<Item = WorkerId> {
        let workers = self.workers.iter().filter(|(_, worker)| !worker.is_leaving);
        workers
            .filter(move |(_, worker)| {
                worker.standings.get(&run).is_none_or(Standing::is_candidate)
            })
            .map(|(&id, _)| id)
    }

    fn has_other_worker(&self, id: WorkerId, run: RunId) -> bool {
        self.candidates(run).any(|other| other != id)
    }

    fn standing(&mut self, id: WorkerId, run: RunId) -> Option<&mut Standing> {
        self.workers.get_mut(&id)?.standings.get_mut(&run)
    }
}
