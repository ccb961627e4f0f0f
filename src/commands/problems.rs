//! `archipel problems`.

use archipel_core::input::Invalid;
use archipel_core::problem::Preset;
use archipel_core::registry::Registry;
use archipel_core::spec::Spec;
use serde_json::{Value, json};

use crate::console::Context;
use crate::error::CommandError;
use crate::show::{settings, table};

#[derive(clap::Args)]
pub struct Problems {
    /// Shows this one in full
    name: Option<String>,
}

impl Problems {
    pub fn execute(self, context: &Context) -> Result<(), CommandError> {
        if let Some(name) = self.name {
            let spec = example(&name, &context.registry)?;
            return context.print(&describe(&spec), || text(&spec));
        }
        let specs = examples(&context.registry)?;
        let rows = specs.iter().map(|spec| [spec.kind.name().into(), spec.kind.summary().into()]);
        let all: Vec<_> = specs.iter().map(describe).collect();
        context.print(&all, || table(&["PROBLEM", "WHAT IT IS"], rows))
    }
}

/// For each problem, the whole spec that a bare `[problem]` stands for.
pub fn examples(registry: &Registry) -> Result<Vec<Spec>, Invalid> {
    registry.problem_names().into_iter().map(|name| example(name, registry)).collect()
}

fn example(name: &str, registry: &Registry) -> Result<Spec, Invalid> {
    Spec::of_kind(name, |kind| kind.example_settings(), &[], registry)
}

fn presets(spec: &Spec) -> Vec<Preset> {
    spec.problem.presets.iter().flat_map(|known| known.presets()).collect()
}

fn describe(spec: &Spec) -> Value {
    json!({
        "name": spec.kind.name(),
        "summary": spec.kind.summary(),
        "goal": spec.problem.goal,
        "noisy": spec.problem.domain.noisy,
        "unit": spec.problem.unit,
        "settings": spec.problem_settings.without("kind"),
        "presets": presets(spec),
        "defaults": spec.to_json(),
    })
}

fn text(spec: &Spec) -> String {
    let (name, presets) = (spec.kind.name(), presets(spec));
    let own = settings(&spec.problem_settings.without("kind"));
    let mut parts = vec![format!("{name}: {}", spec.kind.summary()), own];
    if !presets.is_empty() {
        let rows = presets.iter().map(|preset| [preset.name.into(), preset.summary.into()]);
        parts.push(table(&["PRESET", "WHAT IT IS"], rows));
    }
    parts.push(format!("`archipel init {name}` prints a spec with its default search."));
    parts.join("\n\n")
}
