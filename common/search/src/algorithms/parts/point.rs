use archipel_core::fitness::{Fitness, Scored};
use archipel_core::space::Space;
use archipel_core::stored::StoredFitness;
use archipel_core::stored_forms;

/// A place in the unit cube, with its fitness.
#[derive(Clone)]
pub struct Point {
    pub positions: Vec<f64>,
    pub fitness: Fitness,
}

impl Point {
    pub fn of(space: &Space, scored: &Scored) -> Self {
        Self {
            positions: super::numbers::positions(space, &scored.genome),
            fitness: scored.fitness,
        }
    }
}

stored_forms! {
    pub struct StoredPoint for Point { positions: Vec<f64>, fitness: StoredFitness }
}
