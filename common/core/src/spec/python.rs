//! Specs that the Python package has made of a function.

use super::Spec;
use crate::program::Program;

/// How the command of a function begins.
const COMMAND: [&str; 2] = ["/bin/sh", "evaluate.sh"];
/// It is among the files of a function that travels.
const PICKLE: &str = "function.pickle";
/// The name of a study's problem is this, and a hash of what it searches.
pub const STUDY_PREFIX: &str = "python-";

impl Spec {
    fn function(&self) -> Option<&Program> {
        self.problem.program().filter(|program| program.command.iter().take(2).eq(COMMAND))
    }

    pub fn is_function(&self) -> bool {
        self.function().is_some()
    }

    pub fn is_study(&self) -> bool {
        self.function().is_some_and(|function| function.name.starts_with(STUDY_PREFIX))
    }

    /// Whether its function exists only in the script that began it, so that no worker can play it.
    pub fn needs_its_script(&self) -> bool {
        self.function().is_some_and(|function| !function.files.contains_key(PICKLE))
    }
}
