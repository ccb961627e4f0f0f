//! The `[problem]` table.

use std::sync::Arc;

use crate::input::{Files, Invalid, Node, Settings};
use crate::problem::{Problem, ProblemKind};
use crate::registry::Registry;
use crate::{labels, limits};

/// A problem with the settings that build it again elsewhere.
#[derive(Clone)]
pub struct ProblemSpec {
    pub kind: Arc<dyn ProblemKind>,
    pub problem: Problem,
    pub settings: Settings,
}

impl ProblemSpec {
    pub fn read(node: &Node, files: &Files, registry: &Registry) -> Result<Self, Invalid> {
        let mut table = node.table()?;
        let names = registry.problem_names();
        let written = table.required("kind", &format!("Which problem: {}", names.join(", ")))?;
        let kind = registry.problems[written.position_among(&names)?].clone();
        table.resolve(kind.name().into());
        let mut problem = kind.build(&mut table, files)?;
        let needs =
            table.optional("needs", "The labels that a worker must have, such as [\"gpu\"]");
        problem.needs = needs.as_ref().map(labels::read).transpose()?.unwrap_or_default();
        let genes = problem.domain.space.max_genes();
        if genes > limits::GENES {
            let message =
                format!("a genome would have {genes} genes, over the limit of {}", limits::GENES);
            return Err(node.invalid(message, "search fewer parameters"));
        }
        Ok(Self { kind, problem, settings: table.finish()? })
    }
}
