//! Failures that are routine for a run, such as "out of memory" for a part of its space.
//!
//! A health check repeats a good episode, which may take an hour. Where many candidates fail, nearly
//! every generation would end with one. So a routine failure is confirmed by its second try alone, as long as
//! no more episodes fail in a row than is likely for the run.

use std::collections::BTreeMap;

use super::flakiness::{MOST_CAUSES, words};

/// A streak of failures that is less likely than this may be an outage.
const LEAST_CHANCE: f64 = 1e-3;

/// The slots that have failed at their first try since the last success, as the logarithm of their chance.
#[derive(Clone, Copy, Default)]
pub struct Streak(f64);

impl Streak {
    pub fn extend(&mut self, by: Self) {
        self.0 += by.0;
    }

    pub fn is_likely(self) -> bool {
        self.0 >= libm::log(LEAST_CHANCE)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    /// It has recurred with a success in between, and has never passed.
    Routine,
    /// ... and has since failed a candidate with no success in between.
    Trusted,
    /// A slot has failed so, and then had an outcome.
    Passing,
}

#[derive(Default)]
pub struct Routine {
    /// By their [`words`].
    causes: BTreeMap<String, Cause>,
    /// Slots that have had an outcome, and slots that have only failed.
    played: u64,
    failed: u64,
    /// Over all workers, since an outage may reach each of them only once.
    streak: Streak,
    doubt: Option<String>,
}

impl Routine {
    pub fn includes(&self, cause: &str) -> bool {
        matches!(self.causes.get(&words(cause)), Some(Cause::Routine | Cause::Trusted))
    }

    pub fn has_passed(&self, cause: &str) -> bool {
        self.causes.get(&words(cause)) == Some(&Cause::Passing)
    }

    pub fn streak(&self) -> Streak {
        self.streak
    }

    pub fn handle_played(&mut self, slots: u32) {
        self.played += u64::from(slots);
        if slots > 0 {
            self.streak = Streak::default();
        }
    }

    /// Returns a streak of this one failure, whose chance is by Laplace's rule of succession.
    pub fn handle_first_try(&mut self) -> Streak {
        let chance = (self.failed + 1) as f64 / (self.failed + self.played + 2) as f64;
        let own = Streak(libm::log(chance));
        self.failed += 1;
        self.streak.extend(own);
        own
    }

    pub fn handle_confirmed(&mut self, cause: &str, has_success_between: bool) {
        let has_room = self.causes.len() < MOST_CAUSES;
        match self.causes.get_mut(&words(cause)) {
            Some(known @ Cause::Routine) if !has_success_between => *known = Cause::Trusted,
            None if has_room => _ = self.causes.insert(words(cause), Cause::Routine),
            _ => {}
        }
    }

    pub fn handle_recovered(&mut self, cause: &str) {
        self.failed = self.failed.saturating_sub(1);
        let key = words(cause);
        if (self.causes.len() < MOST_CAUSES || self.causes.contains_key(&key))
            && self.causes.insert(key, Cause::Passing) == Some(Cause::Trusted)
        {
            self.doubt = Some(cause.into());
        }
    }

    /// A cause that has passed after it was trusted, so that a candidate may have failed for an outage.
    pub fn poll_doubt(&mut self) -> Option<String> {
        self.doubt.take()
    }
}
