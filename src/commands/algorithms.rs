//! `archipel algorithms`.

use archipel_core::algorithm::AlgorithmKind;
use archipel_core::domain::Domain;
use archipel_core::input::{Invalid, Node, Settings};
use archipel_core::registry::Registry;
use archipel_core::spec::{IslandGroup, Spec};
use serde::Serialize;
use serde_json::json;

use crate::console::Context;
use crate::error::CommandError;
use crate::show::{settings, table};

#[derive(clap::Args)]
pub struct Algorithms {
    /// Shows this one in full
    name: Option<String>,
}

#[derive(Serialize)]
struct Description {
    name: &'static str,
    summary: &'static str,
    /// Those whose default genomes it can search.
    problems: Vec<String>,
    /// With the defaults that it has on the first of those.
    settings: Settings,
}

impl Algorithms {
    pub fn execute(self, context: &Context) -> Result<(), CommandError> {
        let registry = &context.registry;
        let specs = super::problems::examples(registry)?;
        if let Some(name) = self.name {
            let names: Vec<_> = registry.algorithms.iter().map(|kind| kind.name).collect();
            let unknown = || Invalid::unknown("algorithm", &name, &names);
            let kind = registry.algorithm(&name).ok_or_else(unknown)?;
            let description = describe(kind, &specs, registry)?;
            return context.print(&description, || text(&description));
        }
        let all: Vec<_> = registry
            .algorithms
            .iter()
            .map(|kind| describe(kind, &specs, registry))
            .collect::<Result<_, _>>()?;
        context.print(&all, || {
            table(
                &["ALGORITHM", "WHAT IT IS"],
                all.iter().map(|one| [one.name.into(), one.summary.into()]),
            )
        })
    }
}

fn describe(
    kind: &AlgorithmKind,
    specs: &[Spec],
    registry: &Registry,
) -> Result<Description, CommandError> {
    let suited: Vec<_> =
        specs.iter().filter(|spec| (kind.suits)(&spec.problem.domain.space)).collect();
    let table = Node::root(json!({ "algorithm": kind.name }));
    let mut settings = Settings::default();
    if let Some(Spec { problem, .. }) = suited.first() {
        // Any of them can trade its score against a metric.
        let objectives = if kind.finds_front { 2 } else { 1 };
        let domain = Domain { objectives, ..problem.domain.clone() };
        let group = IslandGroup::read(&table, &[], 0, problem, &domain, registry)?;
        settings = group.settings.without("algorithm");
    }
    let problems = suited.iter().map(|spec| spec.kind.name().into()).collect();
    Ok(Description { name: kind.name, summary: kind.summary, problems, settings })
}

fn text(Description { name, summary, problems, settings: own }: &Description) -> String {
    let closing = "Defaults depend on the problem: `archipel check SPEC` shows yours.";
    format!(
        "{name}: {summary}\nIt suits: {}\n\n{}\n\n{closing}",
        problems.join(", "),
        settings(own)
    )
}
