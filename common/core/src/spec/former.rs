//! What an input came to in earlier releases, by which their stored runs are found and played.

use std::sync::Arc;

use serde_json::Value;

use super::{Override, Spec, Written, defaults_of};
use crate::defaults::SearchDefaults;
use crate::input::{Bundle, Files};
use crate::parameters::spsa_lines;
use crate::registry::Registry;

/// The defaults of an earlier release that take the place of the present ones.
#[derive(Clone, Copy, Default)]
pub(super) struct Former<'a> {
    /// Whether the problem's settings have their first released defaults.
    pub problem: bool,
    pub search: Option<&'a SearchDefaults>,
}

impl Spec {
    /// What the same input came to in each earlier release whose defaults differed.
    pub fn formerly(&self, registry: &Registry) -> Vec<Self> {
        let mut all = self.with_former_defaults(registry);
        if let Some(retyped) = self.with_former_types(registry) {
            all.extend(retyped.with_former_defaults(registry));
            all.push(retyped);
        }
        all
    }

    /// The same input, if 0.1.0 gave some of its SPSA lines another type. A stored run keeps its types.
    pub fn with_former_types(&self, registry: &Registry) -> Option<Self> {
        let table = spsa_lines::read_with_former_types(self.spsa_lines.as_ref()?)?;
        self.resolve_again(self.written_with(table), Former::default(), registry)
    }

    /// The input with a table in place of its file of SPSA lines, which the bundle does not hold.
    fn written_with(&self, parameters: Value) -> Arc<Written> {
        let mut overrides = self.written.overrides.clone();
        overrides.push(Override::new("problem.parameters", Some(parameters), String::new()));
        Written { document: self.written.document.clone(), overrides }.into()
    }

    fn with_former_defaults(&self, registry: &Registry) -> Vec<Self> {
        let present = defaults_of(&self.problem, &self.encoding, &self.starts, registry);
        let searches =
            std::iter::successors(present.former.as_deref(), |later| later.former.as_deref());
        let written = match self.spsa_lines {
            Some(_) => self.written_with(self.problem_settings.to_value()["parameters"].take()),
            None => self.written.clone(),
        };
        // The two kinds of defaults may have changed in different releases, so each pair is tried.
        let with = |problem| move |search| Former { problem, search: Some(search) };
        let mut pairs: Vec<_> = searches.clone().map(with(false)).collect();
        if self.kind.newer_defaults().or(self.kind.former_defaults()).is_some() {
            pairs.extend(searches.chain([&present]).map(with(true)));
        }
        let resolve = |former| self.resolve_again(written.clone(), former, registry);
        pairs.into_iter().filter_map(resolve).collect()
    }

    fn resolve_again(
        &self,
        written: Arc<Written>,
        former: Former,
        registry: &Registry,
    ) -> Option<Self> {
        let bundle = Bundle::clone(&self.bundle);
        Self::resolve(written, former, Files::bundled(bundle), registry).ok()
    }
}
