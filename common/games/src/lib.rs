//! The built-in simulators, one folder each.

pub mod function;
pub mod micromouse;
mod named_genes;
pub mod pincer;
pub mod pvz;
pub mod rps;
#[cfg(test)]
mod testing;
pub mod tetris;

use archipel_core::registry::Registry;

/// Adds them all to a registry that has the built-in algorithms.
pub fn register(registry: Registry) -> Registry {
    let rps = rps::Kind::new(&registry);
    registry
        .with(function::Kind)
        .with(micromouse::Kind)
        .with(pincer::Kind)
        .with(pvz::Kind)
        .with(rps)
        .with(tetris::Kind)
}
