//! An annealer's fresh starts. Among reals its steps, and so its temperature, shrink with the
//! distance from an optimum, until a reheat seldom lifts it out. So each cooling that sets no record
//! is followed by short ones from new starts.

use archipel_core::fitness::Fitness;
use serde::{Deserialize, Serialize};

use super::thermostat::Thermostat;

#[derive(Clone, Serialize, Deserialize)]
pub struct Excursions {
    first: Thermostat,
    /// During excursions, the cooling that waits for their end.
    home: Option<Thermostat>,
    /// The best fitness at the last reheat.
    record: Fitness,
    /// The evaluations that excursions may still spend: as many as were spent at home.
    credit: f64,
}

impl Excursions {
    pub fn new(first: &Thermostat) -> Self {
        Self { first: first.clone(), home: None, record: Fitness::FAILED, credit: 0.0 }
    }

    pub fn spend(&mut self, evaluations: usize) {
        self.credit += evaluations as f64 * if self.home.is_some() { -1.0 } else { 1.0 };
    }

    /// At a reheat: sets the next cooling, and says whether it is an excursion.
    pub fn goes_out(&mut self, best: Fitness, thermostat: &mut Thermostat) -> bool {
        let goes_out = std::mem::replace(&mut self.record, best) <= best && self.credit > 0.0;
        if goes_out {
            self.home.get_or_insert(std::mem::replace(thermostat, self.first.clone()));
        } else if let Some(home) = self.home.take() {
            *thermostat = home;
        }
        goes_out
    }
}
