//! `archipel problems`.

use archipel_core::fitness::Goal;
use archipel_core::input::Settings;
use archipel_core::problem::Preset;
use archipel_core::registry::Registry;
use archipel_core::spec::Spec;
use serde::Serialize;
use serde_json::Value;

use crate::console::Context;
use crate::error::CommandError;
use crate::show::{settings, table};

#[derive(clap::Args)]
pub struct Problems {
    /// Shows this one in full
    name: Option<String>,
}

#[derive(Serialize)]
struct Description {
    name: String,
    summary: String,
    goal: Goal,
    noisy: bool,
    unit: String,
    settings: Settings,
    presets: Vec<Preset>,
    /// The whole spec that a bare `[problem]` stands for.
    defaults: Value,
}

impl Problems {
    pub fn execute(self, context: &Context) -> Result<(), CommandError> {
        let registry = &context.registry;
        if let Some(name) = self.name {
            let description = describe(&name, registry)?;
            return context.print(&description, || text(&description));
        }
        let all: Vec<_> = registry
            .problem_names()
            .into_iter()
            .map(|name| describe(name, registry))
            .collect::<Result<_, _>>()?;
        context.print(&all, || {
            table(
                &["PROBLEM", "WHAT IT IS"],
                all.iter().map(|one| [one.name.clone(), one.summary.clone()]),
            )
        })
    }
}

fn describe(name: &str, registry: &Registry) -> Result<Description, CommandError> {
    let spec = Spec::of_kind(name, |kind| kind.example_settings(), &[], registry)?;
    let (kind, problem) = (&spec.kind, &spec.problem);
    Ok(Description {
        name: kind.name().into(),
        summary: kind.summary().into(),
        goal: problem.goal,
        noisy: problem.domain.noisy,
        unit: problem.unit.into(),
        settings: Settings(
            spec.problem_settings
                .0
                .iter()
                .filter(|setting| setting.key != "kind")
                .cloned()
                .collect(),
        ),
        presets: problem.presets.iter().flat_map(|known| known.presets()).collect(),
        defaults: spec.to_json(),
    })
}

fn text(one: &Description) -> String {
    let mut parts = vec![format!("{}: {}", one.name, one.summary), settings(&one.settings)];
    if !one.presets.is_empty() {
        parts.push(table(
            &["PRESET", "WHAT IT IS"],
            one.presets.iter().map(|preset| [preset.name.into(), preset.summary.into()]),
        ));
    }
    parts.push(format!("`archipel init {}` prints a spec with its default search.", one.name));
    parts.join("\n\n")
}
