//! The names of runs, workers and slots.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunId(pub u64);

impl RunId {
    /// Runs from here on only validate another, or compare genomes. They are never stored, and no
    /// stored run's id gets this far.
    pub const FIRST_TEMPORARY: Self = Self(1 << 62);

    pub fn is_temporary(self) -> bool {
        self >= Self::FIRST_TEMPORARY
    }
}

impl std::fmt::Display for RunId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// Lasts as long as one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkerId(pub u64);

/// Consecutive slots of one round. A slot is one episode of one candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub round: u64,
    pub first: u32,
    pub count: u32,
}

impl Span {
    pub fn slots(self) -> Range<u32> {
        self.first..self.first.saturating_add(self.count)
    }
}
