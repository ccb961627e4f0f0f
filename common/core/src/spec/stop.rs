//! The `[stop]` table.

use std::time::Duration;

use serde_json::json;

use super::print::Section;
use crate::domain::Domain;
use crate::input::{Invalid, InvalidKind, Key, KeyPath, Node};
use crate::plan::Budget;

/// A run stops at the first generation that meets one of these.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stop {
    pub generations: Option<u64>,
    pub evaluations: Option<u64>,
    pub steps: Option<u64>,
    pub time: Option<Duration>,
    pub target: Option<f64>,
    pub stall: Option<u64>,
    /// The least gain that ends a stall. It stops nothing by itself.
    pub min_gain: f64,
}

impl Stop {
    /// A written table replaces the budget, where other tables only add to their defaults.
    pub(super) fn read(
        written: Option<Node>,
        budget: Budget,
        domain: &Domain,
        sections: &mut Vec<Section>,
    ) -> Result<Self, Invalid> {
        let usual = match budget {
            Budget::Generations(count) => json!({ "generations": count }),
            Budget::Evaluations(count) => json!({ "evaluations": count }),
            Budget::Steps(count) => json!({ "steps": count }),
        };
        let mut table = written.unwrap_or_else(|| Node::at("stop", usual)).table()?;
        let mut count = |key, about| -> Result<Option<u64>, Invalid> {
            let Some(node) = table.optional(key, about) else { return Ok(None) };
            let count = node.integer(1..=1_000_000_000_000_000_000u64)?;
            table.resolve(count.into());
            Ok(Some(count))
        };
        let generations = count("generations", "Stop after this many generations")?;
        let evaluations = count("evaluations", "Stop after this many evaluations")?;
        let steps = count("steps", "Stop after this many steps")?;
        let stall = count(
            "stall",
            "Stop after this many generations, of the default width at least, without a better score",
        )?;
        let time = table.optional("time", "Stop after this much running time, such as \"2h\"");
        let time = time.map(|time| time.duration()).transpose()?;
        let target = table.optional("target", "Stop once the score is this good");
        if let Some(target) = target.as_ref().filter(|_| domain.has_front()) {
            return Err(target
                .invalid(
                    "several objectives have no one score to reach",
                    "use `stall`, which goes by the hypervolume",
                )
                .of_kind(InvalidKind::TargetOfFront));
        }
        let target = target.map(|target| target.number(f64::MIN..=f64::MAX)).transpose()?;
        let min_gain = table.optional("min_gain", "The least gain that `stall` counts");
        let min_gain = min_gain.map_or(Ok(0.0), |gain| gain.number(0.0..=f64::MAX))?;
        sections.push(Section::table("stop", table.finish()?));

        let stop = Self { generations, evaluations, steps, time, target, stall, min_gain };
        if stop == (Self { min_gain, ..Self::default() }) {
            let help = "add one of: generations, evaluations, steps, time, target, stall";
            return Err(Invalid::new("nothing would stop this run", help)
                .at(&KeyPath(vec![Key::Name("stop".into())])));
        }
        Ok(stop)
    }
}
