//! An evolution path: the fading sum of a mean's steps.

use serde::{Deserialize, Serialize};

use crate::model::matrix::add_scaled;

#[derive(Clone, Serialize, Deserialize)]
pub struct EvolutionPath {
    pub rate: f64,
    pub p: Vec<f64>,
    /// Its variance if selection were random, which is less than 1 at first.
    pub gamma: f64,
}

impl EvolutionPath {
    pub fn new(genes: usize, rate: f64) -> Self {
        Self { rate, p: vec![0.0; genes], gamma: 0.0 }
    }

    pub fn follow(&mut self, step: &[f64], mu_eff: f64, h_sigma: f64) {
        let (fading, gain) = (1.0 - self.rate, h_sigma * self.rate * (2.0 - self.rate));
        self.p.iter_mut().for_each(|p| *p *= fading);
        add_scaled(&mut self.p, (gain * mu_eff).sqrt(), step);
        self.gamma = fading * fading * self.gamma + gain;
    }
}
