//! One run's open rounds: which slots are still to be played, and which a worker should get next.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use archipel_core::episode::{Failure, Outcome};
use archipel_search::{PendingRound, Round};

use super::estimates::Estimates;
use super::failure_policy::{Admission, FailurePolicy, KnownGoodEpisode, Ruling};
use super::ids::{RunId, Span, WorkerId};
use super::leases::{Lease, Leases, Room};
use super::queue::SlotQueue;
use super::report::Settled;
use super::shares::Demand;
use super::stragglers::Stragglers;

/// The seconds charged for an episode of unknown cost, until its report puts that right.
const UNKNOWN_COST: f64 = 0.01;

/// Work is handed out in three passes over the workers.
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// Free threads of workers that are not slow.
    Quick,
    /// Free threads of slow workers.
    Slow,
    /// Workers that are busy, and not slow.
    Prefetch,
}

impl Pass {
    pub fn room(self) -> Room {
        if self == Self::Prefetch { Room::Prefetch } else { Room::FreeThread }
    }
}

/// Why a batch is handed out.
#[derive(Clone, Copy, PartialEq)]
pub enum BatchKind {
    Queued,
    Retry,
    HealthCheck,
    /// Of a straggler.
    Copy,
}

pub struct Assignment {
    pub round: Arc<Round>,
    pub span: Span,
    pub kind: BatchKind,
}

struct OpenRound {
    round: Arc<Round>,
    played: Vec<bool>,
    unplayed: u32,
}

impl OpenRound {
    /// Marks a slot as played, and says whether this was the first time.
    fn settle(&mut self, slot: u32) -> bool {
        let is_first = !std::mem::replace(&mut self.played[slot as usize], true);
        self.unplayed -= u32::from(is_first);
        is_first
    }
}

/// Every unplayed slot is in the queue, with the failure policy, or under a lease.
pub struct RunWork {
    pub policy: FailurePolicy,
    run: RunId,
    /// How many of a worker's threads one episode takes.
    threads: u32,
    rounds: BTreeMap<u64, OpenRound>,
    queue: SlotQueue,
    leases: u64,
    estimates: Estimates,
    stragglers: Stragglers,
}

impl RunWork {
    pub fn new(run: RunId, threads: u32, known_good: Option<KnownGoodEpisode>) -> Self {
        Self {
            policy: FailurePolicy::new(known_good),
            run,
            threads,
            rounds: BTreeMap::new(),
            queue: SlotQueue::default(),
            leases: 0,
            estimates: Estimates::default(),
            stragglers: Stragglers::default(),
        }
    }

    pub fn add_round(&mut self, PendingRound { round, played }: PendingRound) {
        self.queue.push(&round, 0..round.slots(), &played);
        let unplayed = played.iter().filter(|played| !**played).count() as u32;
        self.rounds.insert(round.id, OpenRound { round, played, unplayed });
    }

    pub fn remove_round(&mut self, round: u64) {
        if let Some(open) = self.rounds.remove(&round) {
            self.queue.remove(&open.round, 0..open.round.slots());
            self.policy.forget_round(round);
        }
    }

    pub fn remove_worker(&mut self, id: WorkerId) {
        self.policy.remove_worker(id);
        self.estimates.remove_worker(id);
    }

    pub fn rounds(&self) -> impl Iterator<Item = u64> {
        self.rounds.keys().copied()
    }

    /// For each slot of an open round, whether it is played.
    pub fn played(&self, round: u64) -> Option<&[bool]> {
        self.rounds.get(&round).map(|open| &open.played[..])
    }

    /// Whether any of these slots is unplayed. `None` unless an open round has them all.
    pub fn needs(&self, span: Span) -> Option<bool> {
        let slots = span.first as usize..span.slots().end as usize;
        Some(self.played(span.round)?.get(slots)?.contains(&false))
    }

    pub fn is_complete(&self, round: u64) -> bool {
        self.rounds[&round].unplayed == 0
    }

    /// Episodes that are not played yet, whether queued or leased.
    pub fn backlog(&self) -> u64 {
        self.rounds.values().map(|open| u64::from(open.unplayed)).sum()
    }

    /// The threads that would play the backlog at once, but none for less than a second.
    pub fn wanted_threads(&self) -> f64 {
        let seconds = self.estimates.episode_seconds().map_or(0.0, |cost| cost.min(1.0));
        self.backlog() as f64 * f64::from(self.threads) * seconds
    }

    pub fn episode_seconds(&self) -> Option<f64> {
        self.estimates.episode_seconds()
    }

    pub fn threads_per_episode(&self) -> u32 {
        self.threads
    }

    /// Whether it has work for some worker in this pass.
    pub fn offers(&self, pass: Pass, cluster_threads: u64) -> bool {
        match pass {
            Pass::Quick => self.has_work() || !self.stragglers.is_empty(),
            Pass::Slow => self.has_work(),
            // Not near the end of the queue, where another thread could be free sooner.
            Pass::Prefetch => {
                self.estimates.is_worth_prefetching()
                    && self.threads == 1
                    && self.queue.len() >= cluster_threads
            }
        }
    }

    /// Its demand, if it competes in this pass. Any active run that the worker may play competes for prefetching, even with
    /// nothing to prefetch: one with small rounds gets its share only if no batch waits ahead of it.
    pub fn demand(&self, id: WorkerId, pass: Pass, cluster_threads: u64) -> Option<Demand> {
        let competes = match pass {
            Pass::Prefetch => (self.has_work() || self.leases > 0) && self.policy.is_eligible(id),
            _ => self.offers(pass, cluster_threads),
        };
        let is_cost_known = self.estimates.episode_seconds().is_some();
        competes.then_some(Demand { run: self.run, leases: self.leases, is_cost_known })
    }

    fn has_work(&self) -> bool {
        !self.queue.is_empty() || self.policy.spans().next().is_some()
    }

    /// Whether this worker may be given work in this pass.
    pub fn accepts(&self, id: WorkerId, pass: Pass) -> bool {
        let is_admitted = match self.policy.admission(id) {
            Some(Admission::Admitted) => true,
            Some(Admission::OnProbation) => pass != Pass::Prefetch,
            _ => false,
        };
        is_admitted && self.estimates.is_slow(id) == (pass == Pass::Slow)
    }

    /// Takes the most urgent work for a worker that it [`accepts`](Self::accepts).
    pub fn assign(
        &mut self,
        id: WorkerId,
        pass: Pass,
        leases: &Leases,
        now: Duration,
    ) -> Option<Assignment> {
        if pass == Pass::Prefetch {
            return self.pop_queued(id, leases);
        }
        if self.policy.admission(id) == Some(&Admission::OnProbation) {
            return self.health_check(id);
        }
        if self.policy.is_out_of_tries(id, !self.queue.is_empty(), now) {
            return None;
        }
        while let Some(span) = self.policy.take_retry(id, leases.staying()) {
            if self.needs(span) == Some(true) {
                return Some(self.assignment(span, BatchKind::Retry));
            }
        }
        if !self.queue.is_empty() {
            return self.pop_queued(id, leases);
        }
        if let Some(span) = self.policy.take_early_failure() {
            return Some(self.assignment(span, BatchKind::Retry));
        }
        if self.policy.wants_health_check(id, leases.staying())
            && let Some(check) = self.health_check(id)
        {
            return Some(check);
        }
        let straggler = if pass == Pass::Quick { self.stragglers.take(id, leases) } else { None };
        straggler.map(|span| self.assignment(span, BatchKind::Copy))
    }

    fn pop_queued(&mut self, id: WorkerId, leases: &Leases) -> Option<Assignment> {
        let round = self.rounds[&self.queue.next_round()?].round.clone();
        let size =
            self.estimates.batch_size(id, &round, self.queue.len(), leases.cluster_threads());
        Some(Assignment { round, span: self.queue.pop(size)?, kind: BatchKind::Queued })
    }

    fn health_check(&mut self, id: WorkerId) -> Option<Assignment> {
        let round = Arc::new(self.policy.begin_health_check(id, self.run)?);
        let span = Span { round: round.id, first: 0, count: 1 };
        Some(Assignment { round, span, kind: BatchKind::HealthCheck })
    }

    fn assignment(&self, span: Span, kind: BatchKind) -> Assignment {
        Assignment { round: self.rounds[&span.round].round.clone(), span, kind }
    }

    /// Leases these slots to a worker, and returns the thread-seconds that they should take. `None`
    /// if it holds them already.
    pub fn lease(
        &mut self,
        id: WorkerId,
        (span, kind): (Span, BatchKind),
        number: Option<u64>,
        leases: &mut Leases,
        now: Duration,
    ) -> Option<f64> {
        let (run, threads) = (self.run, self.threads.min(leases.threads(id)));
        let cost = self.estimates.episode_seconds().unwrap_or(UNKNOWN_COST);
        let charged = cost * f64::from(span.count) * f64::from(threads);
        let stamp = self.policy.stamp(id, kind == BatchKind::HealthCheck);
        let lease =
            Lease { number, run, span, threads, since: now, charged, is_overdue: false, stamp };
        leases.begin(id, lease).then(|| {
            self.leases += 1;
            self.stragglers.handle_leased(id, &lease, &self.estimates);
            charged
        })
    }

    /// Queues the unplayed slots of a lease that has ended, unless another worker has a copy.
    pub fn handle_released(&mut self, id: WorkerId, lease: &Lease, leases: &Leases) {
        self.leases -= 1;
        if lease.stamp.is_health_check() {
            self.policy.end_health_check(id);
        } else if leases.holders_of(lease.span).next().is_none() {
            self.enqueue(lease.span);
        }
    }

    fn enqueue(&mut self, span: Span) {
        if let Some(open) = self.rounds.get(&span.round) {
            self.queue.push(&open.round, span.slots(), &open.played);
        }
    }

    pub fn dequeue(&mut self, span: Span) {
        self.queue.remove(&self.rounds[&span.round].round, span.slots());
    }

    pub fn measure(&mut self, id: WorkerId, seconds: f64, episodes: usize, steps: u64) {
        if episodes > 0 && self.policy.admission(id).is_some() {
            self.estimates.record(id, seconds, episodes, steps);
        }
    }

    /// Takes the outcomes of a span's first slots. The first outcome for a slot counts.
    pub fn settle(&mut self, span: Span, outcomes: Vec<Outcome>) -> Settled {
        if !outcomes.is_empty() {
            for failed in self.policy.handle_outcome(&self.rounds[&span.round].round, span.first) {
                self.enqueue(failed);
            }
        }
        let open = self.rounds.get_mut(&span.round).expect("results are for an open round");
        let mut slots = Vec::with_capacity(outcomes.len());
        let new = span.slots().zip(outcomes).filter(|(slot, _)| open.settle(*slot));
        slots.extend(new.map(|(slot, outcome)| (slot, Ok(outcome))));
        Settled { run: self.run, owner: open.round.owner, slots }
    }

    /// A slot of a lease that has ended has failed. `None` if it is played already.
    pub fn handle_failure(
        &mut self,
        (id, lease): (WorkerId, &Lease),
        slot: u32,
        failure: Failure,
        leases: &Leases,
        now: Duration,
    ) -> Option<Ruling> {
        let open =
            self.rounds.get_mut(&lease.span.round).filter(|open| !open.played[slot as usize])?;
        let (who, what) = ((id, lease.stamp), (&*open.round, slot));
        let ruling = self.policy.handle_failure(who, what, failure, leases.staying(), now);
        if ruling != Ruling::Disbelieved {
            self.queue.remove(&open.round, slot..slot + 1);
        }
        if let Ruling::Confirmed(_) = ruling {
            open.settle(slot);
        }
        Some(ruling)
    }

    /// Returns the run's first failure, if nothing is under way and it fails on every worker.
    pub fn handle_tick(&mut self, leases: &Leases, now: Duration) -> Option<&Failure> {
        self.policy.handle_tick(now);
        self.stragglers.forget_ended(leases);
        let failure = self.policy.fails_everywhere(leases.staying(), !self.queue.is_empty(), now);
        failure.filter(|_| self.leases == 0)
    }

    /// Says whether a batch is overdue, and if so offers a copy of it to other workers.
    pub fn review(&mut self, id: WorkerId, lease: &Lease, now: Duration) -> bool {
        self.policy.admission(id).is_some()
            && self.stragglers.review(id, lease, &mut self.estimates, now)
    }

    pub fn assert_invariants(&self, leases: &Leases) {
        let ours = || leases.all().filter(|lease| lease.run == self.run);
        assert_eq!(self.leases, ours().count() as u64);
        assert_eq!(
            self.queue.len(),
            self.queue.spans().map(|span| u64::from(span.count)).sum::<u64>()
        );
        let mut covered: BTreeMap<u64, Vec<bool>> =
            self.rounds.iter().map(|(&id, open)| (id, open.played.clone())).collect();
        let leased = ours().filter(|lease| !lease.stamp.is_health_check()).map(|lease| lease.span);
        for span in leased.chain(self.queue.spans()).chain(self.policy.spans()) {
            let slots = covered.get_mut(&span.round).expect("work belongs to an open round");
            span.slots().for_each(|slot| slots[slot as usize] = true);
        }
        for (id, OpenRound { played, unplayed, .. }) in &self.rounds {
            assert_eq!(*unplayed as usize, played.iter().filter(|played| !**played).count());
            assert!(*unplayed > 0, "a complete round is closed");
            assert!(!covered[id].contains(&false), "a slot of round {id:x} is lost");
        }
    }
}
