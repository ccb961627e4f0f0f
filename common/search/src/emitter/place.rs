use archipel_core::fitness::{Evaluation, Fitness};
use archipel_core::space::Space;
use serde::{Deserialize, Serialize};

/// A place in the unit cube, with its fitness.
#[derive(Clone, Serialize, Deserialize)]
pub struct Place {
    pub positions: Vec<f64>,
    pub fitness: Fitness,
}

impl Place {
    pub fn of(space: &Space, scored: &Evaluation) -> Self {
        Self {
            positions: super::numbers::positions(space, &scored.genome),
            fitness: scored.fitness,
        }
    }
}
