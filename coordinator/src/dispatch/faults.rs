//! Telling a candidate's failure from a machine's, so that faults never reach a fitness.
//!
//! A failure counts only from a worker that has lately completed an episode of the run, and only
//! when it recurs: on another worker, or in a fresh process if there is no other. A worker whose
//! failures cannot count is given an episode that is known to work, and set aside if it fails that.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use archipel_common::episode::{Episode, Failure};
use archipel_common::genome::Genome;
use serde::{Deserialize, Serialize};

use super::worker::{Admission, Standing};
use super::{Dispatch, RunId, Span, WorkerId};
use crate::search::{Lane, Played, Round};

/// The failures in a row that count from a worker, before it has to prove itself again.
const TRUST: u32 = 4;
/// How long a worker stays set aside, so that it comes back by itself once it is mended.
const TIME_ASIDE: Duration = Duration::from_secs(30);
/// While nothing has ever worked, each worker tries at least this often.
const EARLY_TRIES: u32 = 3;
/// ... and goes on through the first generation for at least this long.
const EARLY_PATIENCE: Duration = Duration::from_secs(4);

/// An episode that a worker has completed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Witness {
    genome: Genome,
    episode: Episode,
}

pub struct Faults {
    witness: Option<Witness>,
    timeout: Option<Duration>,
    /// Slots that have failed once.
    retries: VecDeque<Span>,
    /// Slots that failed while there was no witness. They wait until the others have been tried.
    early: VecDeque<Span>,
    /// The first of those failures, and its time.
    first_early: Option<(Duration, Failure)>,
}

impl Faults {
    pub fn new(witness: Option<Witness>) -> Self {
        Self {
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
    pub fn witness(&self, run: RunId) -> Option<&Witness> {
        self.runs.get(&run)?.faults.witness.as_ref()
    }

    /// A worker has completed the first slot of this span.
    pub(super) fn handle_success(&mut self, id: WorkerId, span: Span) {
        let Some(open) = self.rounds.get(&span.round) else { return };
        let run = open.run;
        if let Some(queue) = self.runs.get_mut(&run).filter(|queue| queue.faults.witness.is_none())
        {
            let (genome, episode) = open.round.slot(span.first);
            queue.faults.witness = Some(Witness { genome: genome.clone(), episode });
            queue.faults.first_early = None;
            for early in std::mem::take(&mut queue.faults.early) {
                queue.push(&self.rounds[&early.round], early.slots());
            }
        }
        if let Some(standing) = self.standing(id, run) {
            standing.trust = TRUST;
        }
    }

    /// Returns the slot's failure once that is confirmed.
    pub(super) fn handle_failure(
        &mut self,
        id: WorkerId,
        round: u64,
        slot: u32,
        failure: Failure,
        now: Duration,
    ) -> Option<(u32, Played)> {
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
        let earlier = open.failed_on.insert(slot, id);
        if earlier.is_none() || earlier == Some(id) && self.has_other_worker(id, run) {
            self.runs.get_mut(&run)?.faults.retries.push_back(span);
            return None;
        }
        self.load.retries -= 1;
        self.rounds.get_mut(&round)?.settle(slot);
        Some((slot, Err(Box::new(failure))))
    }

    pub(super) fn give_retry(&mut self, id: WorkerId, run: RunId, now: Duration) -> bool {
        let retries = &self.runs[&run].faults.retries;
        if retries.is_empty() {
            return false;
        }
        let is_alone = !self.has_other_worker(id, run);
        let failed_here =
            |span: &Span| self.rounds[&span.round].failed_on.get(&span.first) == Some(&id);
        let position = retries.iter().position(|span| is_alone || !failed_here(span));
        let span =
            position.and_then(|position| self.runs.get_mut(&run)?.faults.retries.remove(position));
        span.is_some_and(|span| {
            self.give_again(id, run, span, now) || self.give_retry(id, run, now)
        })
    }

    pub(super) fn give_early_failure(&mut self, id: WorkerId, run: RunId, now: Duration) -> bool {
        let span = self.runs.get_mut(&run).and_then(|queue| queue.faults.early.pop_front());
        span.is_some_and(|span| self.give_again(id, run, span, now))
    }

    fn give_again(&mut self, id: WorkerId, run: RunId, span: Span, now: Duration) -> bool {
        let open = &self.rounds[&span.round];
        let is_wanted = !open.played[span.first as usize] && !open.holders.contains(&(span, id));
        if is_wanted {
            self.grant(id, run, open.round.clone(), span, true, now);
        }
        is_wanted
    }

    pub(super) fn give_trial(&mut self, id: WorkerId, run: RunId, now: Duration) -> bool {
        let faults = &self.runs[&run].faults;
        let Some(Witness { genome, episode }) = faults.witness.clone() else { return false };
        if self.workers[&id].leases.iter().any(|lease| lease.is_trial && lease.run == run) {
            return false;
        }
        let round = Round {
            // Open rounds are named by hashes, which a run's number will not meet.
            id: run.0,
            lane: Lane::Finals,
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
            (standing.admission, standing.trust) = (Admission::Able, TRUST);
        }
    }

    pub(super) fn set_aside(&mut self, id: WorkerId, run: RunId, reason: String, now: Duration) {
        self.revoke_where(id, now, |lease| lease.run == run);
        if let Some(standing) = self.standing(id, run) {
            (standing.admission, standing.trust) =
                (Admission::SetAside(now + TIME_ASIDE, reason), 0);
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
        for queue in self.runs.values_mut() {
            let is_held = |&(id, span): &(WorkerId, Span)| {
                self.rounds.get(&span.round).is_some_and(|open| open.holders.contains(&(span, id)))
            };
            queue.laggards.retain(is_held);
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
