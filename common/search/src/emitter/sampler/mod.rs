//! Emitters that draw their candidates from a distribution, and the one loop that drives them.

pub mod catcma;
pub mod cem;
pub mod cmaes;
mod correlation;
mod damping;
pub mod distribution;
pub mod driver;
mod fold;
mod path;
pub mod spsa;
