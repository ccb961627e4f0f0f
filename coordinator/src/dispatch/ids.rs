//! The names of runs, workers and slots.

pub use archipel_proto::Span;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
