use archipel_core::fitness::Fitness;
use archipel_core::stored::StoredFitness;
use archipel_core::stored_forms;

/// A place in the unit cube, with its fitness.
#[derive(Clone)]
pub struct Point {
    pub positions: Vec<f64>,
    pub fitness: Fitness,
}

stored_forms! {
    pub struct StoredPoint for Point { positions: Vec<f64>, fitness: StoredFitness }
}
