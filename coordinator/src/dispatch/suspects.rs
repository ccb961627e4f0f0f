//! Tells an episode that kills its workers from one that is only pre-empted.
//!
//! A slot is a *suspect* from the loss of a worker that held it until it is played. Its losses are
//! weighed against the rate at which other workers are lost. Once chance explains them badly it is
//! *isolated*: it plays only on a worker that has nothing else. If it goes on killing there, it is
//! convicted.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::ids::Span;

/// The chance of its losses below which a suspect is isolated, and convicted.
const ISOLATING: f64 = 1e-3;
const CONVICTING: f64 = 1e-6;
/// Of the losses that convict, so many must be of workers that played nothing else.
const ALONE: u32 = 2;
/// The fewest losses that convict: of an episode of ordinary length among other workers, and of any.
const FEWEST: usize = 4;
const FEWEST_IN_DOUBT: usize = 12;
/// An episode that has lost so many is unlikely ever to end.
const HOPELESS: usize = 100;
/// So many other workers show what is ordinary.
const COMPANY: usize = 3;

/// A worker that has vanished while it held a slot.
pub struct WorkerLoss<'a> {
    pub worker: &'a str,
    /// For how long it had held the slot.
    pub seconds: f64,
    /// How many of the run's slots it held.
    pub slots: usize,
    /// Whether it was a sound worker that held nothing else.
    pub was_alone: bool,
    pub other_workers: usize,
}

#[derive(Default)]
struct Suspect {
    candidate: u32,
    workers: Vec<String>,
    alone: u32,
    seconds: f64,
    /// The time of all workers during those seconds, which ticks may not have counted yet.
    worker_seconds: f64,
    longest: f64,
    had_company: bool,
    /// Its share of those losses, which count as ordinary once it is cleared.
    share: f64,
    is_isolated: bool,
}

/// A round and a slot of it.
type SlotId = (u64, u32);

#[derive(Default)]
pub struct Suspects {
    /// The losses that no suspect answers for, and the time in which workers could have had one.
    ordinary_losses: f64,
    worker_seconds: f64,
    slots: BTreeMap<SlotId, Suspect>,
    /// The isolated ones that wait for a worker, and that have one.
    waiting: BTreeSet<SlotId>,
    playing: BTreeSet<SlotId>,
}

impl Suspects {
    pub fn handle_tick(&mut self, workers: usize, elapsed: Duration) {
        self.worker_seconds += workers as f64 * elapsed.as_secs_f64();
    }

    /// A worker that held none of the run's slots has vanished.
    pub fn handle_ordinary_loss(&mut self) {
        self.ordinary_losses += 1.0;
    }

    /// Returns the workers' names, if this loss convicts the slot. `usual` is an episode's seconds.
    pub fn handle_loss(
        &mut self,
        id: SlotId,
        candidate: u32,
        loss: &WorkerLoss,
        usual: Option<f64>,
    ) -> Option<Vec<String>> {
        let suspect = self.slots.entry(id).or_insert(Suspect { candidate, ..Suspect::default() });
        suspect.workers.push(loss.worker.into());
        suspect.alone += u32::from(loss.was_alone);
        suspect.seconds += loss.seconds;
        suspect.worker_seconds += loss.seconds * (1 + loss.other_workers) as f64;
        suspect.longest = suspect.longest.max(loss.seconds);
        suspect.had_company |= loss.other_workers >= COMPANY;
        suspect.share += 1.0 / loss.slots as f64;

        let (losses, others) = (suspect.workers.len(), self.ordinary_losses);
        let time_share = suspect.seconds / self.worker_seconds.max(suspect.worker_seconds);
        // Two bounds of the chance that so many of the losses fall in its share of the time. Poisson's
        // takes the others' rate for known, and the binomial one does not.
        let product = |factor: &dyn Fn(f64) -> f64| {
            (1..=losses).map(|count| factor(count as f64)).product::<f64>()
        };
        let poisson = product(&|count| time_share * (others + 1.0) / count);
        let binomial = product(&|count| time_share * (others + count) / count);
        suspect.is_isolated |= losses > 1 && poisson <= ISOLATING;
        // A lone worker has little other time to compare with. But a killer strikes at about the same
        // point each time, and pre-emption does not.
        let is_regular = suspect.longest <= (1.25 * suspect.seconds / losses as f64).max(2.0);
        let is_plain = losses >= if is_regular { FEWEST_IN_DOUBT } else { HOPELESS };
        let chance = if is_plain { poisson } else { binomial };
        let is_ordinary = suspect.longest <= 4.0 * usual.unwrap_or(0.0) + 2.0;
        let fewest = if is_ordinary && suspect.had_company { FEWEST } else { FEWEST_IN_DOUBT };
        let is_guilty = losses >= fewest && suspect.alone >= ALONE && chance <= CONVICTING;
        is_guilty.then(|| suspect.workers.clone())
    }

    /// Takes the isolated ones among these slots, which must then stay out of the queue.
    pub fn withhold(&mut self, span: Span) -> Vec<u32> {
        let isolated = self.slots.range(ids(span)).filter(|(_, suspect)| suspect.is_isolated);
        let isolated: Vec<SlotId> = isolated.map(|(&id, _)| id).collect();
        self.waiting.extend(isolated.iter().filter(|id| !self.playing.contains(id)));
        isolated.into_iter().map(|(_, slot)| slot).collect()
    }

    /// These slots are played, or their workers have turned out to live.
    pub fn clear(&mut self, span: Span) {
        self.ordinary_losses += self.forget(span);
    }

    /// Returns their share of the losses.
    pub fn forget(&mut self, span: Span) -> f64 {
        let mut share = 0.0;
        while let Some((&id, _)) = self.slots.range(ids(span)).next() {
            share += self.slots.remove(&id).map_or(0.0, |suspect| suspect.share);
            self.waiting.remove(&id);
            self.playing.remove(&id);
        }
        share
    }

    /// How many workers it could use: one for each candidate with an isolated slot.
    pub fn wanted_workers(&self) -> usize {
        let isolated = self.waiting.iter().chain(&self.playing);
        isolated.map(|id| self.candidate(id)).collect::<BTreeSet<_>>().len()
    }

    /// A slot for a worker that has nothing else.
    pub fn begin_alone(&mut self) -> Option<Span> {
        let is_free = |id: &&SlotId| {
            self.playing.iter().all(|other| self.candidate(other) != self.candidate(id))
        };
        let id =
            *self.waiting.iter().filter(is_free).max_by_key(|id| self.slots[id].workers.len())?;
        self.waiting.remove(&id);
        self.playing.insert(id);
        Some(span(id))
    }

    pub fn end_alone(&mut self, span: Span) {
        self.playing.remove(&(span.round, span.first));
    }

    pub fn playing(&self) -> usize {
        self.playing.len()
    }

    pub fn waiting(&self) -> impl Iterator<Item = Span> {
        self.waiting.iter().copied().map(span)
    }

    fn candidate(&self, id: &SlotId) -> (u64, u32) {
        (id.0, self.slots[id].candidate)
    }
}

fn ids(span: Span) -> std::ops::Range<SlotId> {
    (span.round, span.first)..(span.round, span.slots().end)
}

fn span((round, first): SlotId) -> Span {
    Span { round, first, count: 1 }
}

#[cfg(test)]
mod tests {
    use archipel_core::random::Stream;

    use super::*;

    /// How many losses of `seconds` each convict a slot, where an episode usually takes one.
    fn losses_to_convict(other_workers: usize, seconds: f64) -> usize {
        let mut suspects = Suspects::default();
        let loss = WorkerLoss { worker: "w", seconds, slots: 1, was_alone: true, other_workers };
        let mut lose = || {
            suspects.handle_tick(1 + other_workers, Duration::from_secs_f64(seconds + 5.0));
            suspects.handle_loss((1, 0), 0, &loss, Some(1.0))
        };
        (0..100).find_map(|_| lose()).unwrap().len()
    }

    #[test]
    fn a_long_episode_or_a_small_cluster_gets_the_benefit_of_the_doubt() {
        assert_eq!(losses_to_convict(24, 0.5), 4);
        assert_eq!([losses_to_convict(24, 60.0), losses_to_convict(0, 0.5)], [12, 12]);
    }

    #[test]
    fn workers_that_are_lost_at_random_convict_nothing() {
        let (mut suspects, mut luck) = (Suspects::default(), Stream::new(1));
        // Ten workers live for 100 s on average, and every tenth episode takes 200.
        for slot in 0..3_000 {
            let length = if slot % 10 == 9 { 200.0 } else { 10.0 };
            loop {
                let seconds = -100.0 * libm::log(1.0 - luck.unit());
                suspects.handle_tick(10, Duration::from_secs_f64(seconds.min(length)));
                suspects.ordinary_losses += 9.0 * seconds.min(length) / 100.0;
                if seconds > length {
                    break;
                }
                let loss = WorkerLoss {
                    worker: "w",
                    seconds,
                    slots: 1,
                    was_alone: true,
                    other_workers: 9,
                };
                assert_eq!(suspects.handle_loss((1, slot), slot, &loss, Some(10.0)), None);
            }
            suspects.clear(span((1, slot)));
        }
    }
}
