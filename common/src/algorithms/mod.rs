//! The search algorithms, one file each, and the parts that they share.

mod cem;
mod cmaes;
mod de;
pub mod defaults;
mod ga;
mod parts;
mod portfolio;
mod sa;
mod spsa;
#[cfg(test)]
mod tests;

use crate::algorithm::AlgorithmKind;

pub(crate) fn builtin() -> Vec<AlgorithmKind> {
    vec![ga::KIND, sa::KIND, cem::KIND, cmaes::KIND, de::KIND, spsa::KIND, portfolio::KIND]
}
