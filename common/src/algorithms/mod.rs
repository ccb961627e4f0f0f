//! The search algorithms, one file each, and the parts that they share.

mod ga;
mod parts;
mod sa;
#[cfg(test)]
mod tests;

use crate::algorithm::AlgorithmKind;

pub(crate) fn builtin() -> Vec<AlgorithmKind> {
    vec![ga::KIND, sa::KIND]
}
