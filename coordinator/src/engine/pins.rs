//! The behaviour that a run began with. A release that differs must not continue it unnoticed.

use std::collections::BTreeMap;

use archipel_core::problem::fingerprint;
use archipel_core::spec::Spec;
use archipel_proto::Verdict;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pins {
    problem: String,
    version: u32,
    fingerprint: u64,
    algorithms: BTreeMap<String, u32>,
}

impl Pins {
    /// This binary's behaviour on a spec.
    pub fn of(spec: &Spec) -> Self {
        let kind = &*spec.kind;
        let algorithms =
            spec.groups.iter().map(|group| (group.algorithm.name.into(), group.algorithm.version));
        Self {
            problem: kind.name().into(),
            version: kind.version(),
            fingerprint: fingerprint(kind),
            algorithms: algorithms.collect(),
        }
    }

    /// How `present` departs from these, if it does.
    pub fn difference(&self, present: &Self) -> Option<String> {
        self.simulator_difference(present.version, present.fingerprint).or_else(|| {
            let (name, now) = present
                .algorithms
                .iter()
                .find(|(name, now)| self.algorithms.get(*name) != Some(now))?;
            Some(format!(
                "its `{name}` is version {now}, and the run's is version {}",
                self.algorithms.get(name).unwrap_or(&0)
            ))
        })
    }

    /// Whether a worker may play the run.
    pub fn judge(&self, verdict: Verdict) -> Result<(), String> {
        if !verdict.refusal.is_empty() {
            return Err(verdict.refusal);
        }
        self.simulator_difference(verdict.version, verdict.fingerprint).map_or(Ok(()), Err)
    }

    fn simulator_difference(&self, version: u32, fingerprint: u64) -> Option<String> {
        let name = &self.problem;
        if version != self.version {
            return Some(format!(
                "its `{name}` simulator is version {version}, and the run's is version {}",
                self.version
            ));
        }
        (fingerprint != self.fingerprint)
            .then(|| format!("its `{name}` simulator disagrees with the run's on known episodes"))
    }
}
