//! The search algorithms, one file each, and the parts that they share.

mod catcma;
mod cem;
mod cmaes;
mod de;
mod defaults;
mod ga;
mod guided;
mod nsga2;
mod parts;
mod portfolio;
mod sa;
mod spsa;
mod surrogate;
#[cfg(test)]
mod tests;
mod widen;

use archipel_core::algorithm::AlgorithmKind;
use archipel_core::registry::Registry;
pub(crate) use parts::start::{neighbour, strength};

/// The built-in algorithms, with no problem but `command`.
pub fn registry() -> Registry {
    Registry::new(builtin(), defaults::for_domain, widen::widen)
}

fn builtin() -> Vec<AlgorithmKind> {
    vec![
        ga::KIND,
        sa::KIND,
        cem::KIND,
        cmaes::KIND,
        de::KIND,
        spsa::KIND,
        portfolio::KIND,
        surrogate::KIND,
        catcma::KIND,
        guided::KIND,
        nsga2::KIND,
    ]
}
