//! How often each cause of failure passes on another try, and so how many tries confirm it.

use std::collections::BTreeMap;

use archipel_core::episode::{Failure, FailureKind};

pub const MOST_CAUSES: usize = 100;
const MOST_TRIES: u32 = 10;
/// How many candidates of a run we expect to fail by chance: the aim, and the most that leaves the
/// run reproducible.
const AIM: f64 = 1e-4;
const TOLERATED: f64 = 1e-3;

#[derive(Default)]
pub struct Flakiness {
    episodes: u64,
    /// By their [`words`], since ids and addresses differ from one failure to the next.
    causes: BTreeMap<String, CauseRecord>,
    doubt: Option<String>,
}

#[derive(Default)]
struct CauseRecord {
    /// Slots that failed so, and then had an outcome.
    recovered: u64,
    /// The fewest tries that have confirmed it.
    fewest_tries: Option<u32>,
}

impl CauseRecord {
    /// How many slots are expected to have failed so many times in a row by chance.
    fn by_chance(&self, tries: u32, episodes: u64) -> f64 {
        let rate = self.recovered as f64 / episodes.max(1) as f64;
        self.recovered as f64 * libm::pow(rate, f64::from(tries - 1))
    }
}

impl Flakiness {
    pub fn handle_episodes(&mut self, count: u32) {
        self.episodes += u64::from(count);
    }

    pub fn handle_recovered(&mut self, cause: &str) {
        self.change(cause, |record| record.recovered += 1);
    }

    pub fn handle_confirmed(&mut self, cause: &str, tries: u32) {
        self.change(cause, |record| {
            record.fewest_tries =
                Some(record.fewest_tries.map_or(tries, |fewest| fewest.min(tries)))
        });
    }

    pub fn tries_needed(&self, failure: &Failure) -> u32 {
        let least = match failure.kind {
            // Each try costs the whole timeout, and the run is not reproducible in any case.
            FailureKind::TimedOut => return 2,
            FailureKind::Killed => 4,
            FailureKind::Crashed | FailureKind::Replied | FailureKind::Infinite => 2,
        };
        let Some(record) = self.causes.get(&words(&failure.cause)) else { return least };
        let is_enough = |&tries: &u32| record.by_chance(tries, self.episodes) <= AIM;
        (least..MOST_TRIES).find(is_enough).unwrap_or(MOST_TRIES)
    }

    pub fn poll_doubt(&mut self) -> Option<String> {
        self.doubt.take()
    }

    fn change(&mut self, cause: &str, change: impl FnOnce(&mut CauseRecord)) {
        let key = words(cause);
        // Causes beyond the most share one record.
        let is_kept = self.causes.len() < MOST_CAUSES || self.causes.contains_key(&key);
        let record = self.causes.entry(if is_kept { key } else { String::new() }).or_default();
        change(record);
        if record
            .fewest_tries
            .is_some_and(|tries| record.by_chance(tries, self.episodes) > TOLERATED)
        {
            self.doubt = Some(cause.into());
        }
    }
}

/// The words that have no digit.
pub fn words(cause: &str) -> String {
    cause.split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_that_often_passes_needs_more_tries_and_casts_doubt_on_its_earlier_failures() {
        let mut flakiness = Flakiness::default();
        let [flaky, steady] = ["no licence for pid 12", "no mesh"].map(Failure::new);
        flakiness.handle_episodes(100);
        flakiness.handle_confirmed(&steady.cause, 2);
        flakiness.handle_confirmed(&flaky.cause, 2);
        assert_eq!((flakiness.tries_needed(&flaky), flakiness.poll_doubt()), (2, None));
        (0..9).for_each(|_| flakiness.handle_recovered("no licence for pid 345"));
        assert_eq!([&flaky, &steady].map(|failure| flakiness.tries_needed(failure)), [6, 2]);
        assert!(flakiness.poll_doubt().unwrap().starts_with("no licence"));
    }
}
