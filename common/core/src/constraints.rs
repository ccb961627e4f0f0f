//! Constraints that a simulator reports one by one.

use crate::input::{Invalid, Table};
use crate::limits;

/// The tolerance of the CEC 2006 contest, which most tools have taken over.
pub const USUAL_TOLERANCE: f64 = 1e-4;
/// Larger values are cut to this, so that their sums and squares stay finite.
const LARGEST: f64 = 1e100;

/// How many an outcome has. Its values lie in one list, the inequalities first.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Constraints {
    /// Each is at most 0 when feasible.
    pub inequalities: usize,
    /// Each is within the tolerance of 0 when feasible.
    pub equalities: usize,
    pub tolerance: f64,
}

/// Why an episode's constraints cannot be used.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ConstraintError {
    #[error("`{key}` has {found} values, and the problem declares {declared}")]
    Count { key: &'static str, found: usize, declared: usize },
    #[error("`{key}[{index}]` is NaN, not a number")]
    NotANumber { key: &'static str, index: usize },
}

impl Constraints {
    /// Reads the counts from a `[problem]` table.
    pub fn read(settings: &mut Table) -> Result<Self, Invalid> {
        let mut count = |key, about| {
            let count = settings.optional(key, about);
            count.map_or(Ok(0), |count| count.integer(0..=limits::CONSTRAINTS))
        };
        let inequalities =
            count("constraints", "How many a reply has, each at most 0 when feasible")?;
        let equalities = count("equalities", "How many a reply has, each near 0 when feasible")?;
        Self::counting(inequalities, equalities, settings)
    }

    /// Reads only the tolerance.
    pub fn counting(
        inequalities: usize,
        equalities: usize,
        settings: &mut Table,
    ) -> Result<Self, Invalid> {
        let tolerance = settings.optional("tolerance", "How near to 0 an equality must be: 1e-4");
        let tolerance = tolerance.map_or(Ok(USUAL_TOLERANCE), |node| node.number(0.0..=LARGEST))?;
        Ok(Self { inequalities, equalities, tolerance })
    }

    pub fn count(self) -> usize {
        self.inequalities + self.equalities
    }

    /// Each one's key in a reply, with its place there.
    pub fn names(self) -> impl Iterator<Item = String> {
        let list = |(key, count)| (0..count).map(move |index| format!("{key}[{index}]"));
        self.keys().into_iter().flat_map(list)
    }

    /// The key of each of the two lists, with its length.
    pub fn keys(self) -> [(&'static str, usize); 2] {
        [("constraints", self.inequalities), ("equalities", self.equalities)]
    }

    /// Checks the inequalities and the equalities of an episode, and makes them one list.
    pub fn join(self, lists: [Vec<f64>; 2]) -> Result<Box<[f64]>, ConstraintError> {
        for ((key, declared), values) in self.keys().into_iter().zip(&lists) {
            if values.len() != declared {
                return Err(ConstraintError::Count { key, found: values.len(), declared });
            }
            if let Some(index) = values.iter().position(|value| value.is_nan()) {
                return Err(ConstraintError::NotANumber { key, index });
            }
        }
        Ok(lists.into_iter().flatten().map(|value| value.clamp(-LARGEST, LARGEST)).collect())
    }

    /// Empties each list of which none are declared, and returns by how much their values miss in all.
    /// The search cannot model them, but they decide what is feasible.
    pub fn take_undeclared(self, lists: &mut [Vec<f64>; 2]) -> Result<f64, ConstraintError> {
        let [inequalities, equalities] = lists;
        let take = |list, declared| if declared == 0 { std::mem::take(list) } else { Vec::new() };
        let taken = [take(inequalities, self.inequalities), take(equalities, self.equalities)];
        let found = Self { inequalities: taken[0].len(), equalities: taken[1].len(), ..self };
        Ok(found.excesses(&found.join(taken)?).sum())
    }

    /// By how much each value misses, or 0.
    pub fn excesses(self, values: &[f64]) -> impl Iterator<Item = f64> {
        values.iter().enumerate().map(move |(index, &value)| {
            let excess =
                if index < self.inequalities { value } else { value.abs() - self.tolerance };
            excess.max(0.0)
        })
    }
}
