use std::ops::RangeInclusive;

use serde::Serialize;
use serde_json::{Map, Value};

use super::parameter::{bounds, to_json};

/// Says which values some parameters have, for [`when`](crate::Parameter::when) and
/// [`forbidden`](crate::Problem::forbidden). It holds only while those parameters are active.
#[derive(Clone, Debug)]
#[must_use]
pub struct Condition(pub(super) Map<String, Value>);

impl Condition {
    /// The parameter has one of these values.
    pub fn one_of(name: impl Into<String>, values: &[impl Serialize]) -> Self {
        Self(Map::from_iter([(name.into(), to_json(values))]))
    }

    /// The number lies in this range, whose ends may be infinite.
    pub fn within(name: impl Into<String>, range: RangeInclusive<f64>) -> Self {
        Self(Map::from_iter([(name.into(), bounds(range))]))
    }

    /// Both hold. If both name one parameter, the later counts.
    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }
}
