//! The search algorithms, one file each.

use crate::algorithm::AlgorithmKind;

pub(crate) fn builtin() -> Vec<AlgorithmKind> {
    vec![]
}
