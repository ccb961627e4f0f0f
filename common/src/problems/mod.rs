//! The built-in problems, one folder each.

use std::sync::Arc;

use crate::problem::ProblemKind;

pub mod command;
pub mod function;
pub mod micromouse;
pub mod pincer;
pub mod pvz;
pub mod rps;
pub mod tetris;

pub(crate) fn builtin() -> Vec<Arc<dyn ProblemKind>> {
    vec![
        Arc::new(command::Kind),
        Arc::new(function::Kind),
        Arc::new(micromouse::Kind),
        Arc::new(pincer::Kind),
        Arc::new(pvz::Kind),
        Arc::new(rps::Kind),
        Arc::new(tetris::Kind),
    ]
}
