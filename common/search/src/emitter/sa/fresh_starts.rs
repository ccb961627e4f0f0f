//! An annealer's fresh starts. Among reals its steps, and so its temperature, shrink with the
//! distance from an optimum, until a reheat seldom lifts it out. So each cooling that finds nothing better
//! is followed by short ones from new starts.

use archipel_core::fitness::Fitness;
use serde::{Deserialize, Serialize};

use crate::emitter::sa::temperature::Temperature;

#[derive(Clone, Serialize, Deserialize)]
pub struct FreshStarts {
    first: Temperature,
    /// The long cooling, while short ones from new starts interrupt it.
    suspended: Option<Temperature>,
    /// The best fitness at the last reheat.
    best: Fitness,
    /// The evaluations that those may still spend: as many as the long coolings have.
    credit: f64,
}

impl FreshStarts {
    pub fn new(first: &Temperature) -> Self {
        Self { first: first.clone(), suspended: None, best: Fitness::FAILED, credit: 0.0 }
    }

    pub fn spend(&mut self, evaluations: usize) {
        self.credit += evaluations as f64 * if self.suspended.is_some() { -1.0 } else { 1.0 };
    }

    /// At a reheat: sets the next cooling, and says whether it is from a new start.
    pub fn starts_afresh(&mut self, best: Fitness, temperature: &mut Temperature) -> bool {
        let starts_afresh = std::mem::replace(&mut self.best, best) <= best && self.credit > 0.0;
        if starts_afresh {
            self.suspended.get_or_insert(std::mem::replace(temperature, self.first.clone()));
        } else if let Some(suspended) = self.suspended.take() {
            *temperature = suspended;
        }
        starts_afresh
    }
}
