//! Finds the run that brings its coordinator down again and again.
//!
//! A run earns strikes once in each life of a coordinator in which it has work done inside that
//! process. Progress that is stored, or an orderly end, wipes out those of earlier lives.

use crate::store::{CrashCount, Lock};

/// With so many, a run is paused.
pub const MOST_STRIKES: u64 = 6;

#[derive(Clone, Copy)]
pub enum Risk {
    /// The coordinator's own threads play its episodes, as they do for most of its life.
    Episodes = 1,
    /// It is being loaded, or takes a slow step.
    Search = 2,
}

pub struct Strikes {
    count: Option<CrashCount>,
    pub earlier: u64,
    this_life: u64,
}

impl Strikes {
    /// The strikes that the run's last owner left.
    pub fn left(claim: &Lock) -> Self {
        let count = claim.crash_count();
        Self { earlier: count.as_ref().map_or(0, CrashCount::get), count, this_life: 0 }
    }

    pub fn add(&mut self, risk: Risk) {
        if risk as u64 > self.this_life {
            self.set(self.earlier, risk as u64);
        }
    }

    /// For work that is over when it returns.
    pub fn during<T>(&mut self, risk: Risk, work: impl FnOnce() -> T) -> T {
        self.add(risk);
        let result = work();
        self.set(self.earlier, 0);
        result
    }

    /// Leaves at most so many of earlier lives.
    pub fn forgive(&mut self, most: u64) {
        if self.earlier > most {
            self.set(most, self.this_life);
        }
    }

    fn set(&mut self, earlier: u64, this_life: u64) {
        (self.earlier, self.this_life) = (earlier, this_life);
        self.count.iter().for_each(|count| count.set(earlier + this_life));
    }
}

impl Drop for Strikes {
    fn drop(&mut self) {
        if self.earlier + self.this_life > 0 {
            self.set(0, 0);
        }
    }
}
