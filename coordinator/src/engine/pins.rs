//! The behaviour that a run began with. A release that differs must not continue it unnoticed.

use std::collections::BTreeMap;

use archipel_core::notice::{Notice, NoticeKind};
use archipel_core::problem::fingerprint;
use archipel_core::spec::Spec;
use archipel_proto::Verdict;
use serde::{Deserialize, Serialize};

use super::wire::clipped;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pins {
    pub problem: String,
    pub version: u32,
    pub fingerprint: u64,
    pub algorithms: BTreeMap<String, u32>,
    pub search: u32,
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
            search: archipel_search::VERSION,
        }
    }

    /// How `present` departs from these, if it does.
    pub fn difference(&self, present: &Self) -> Option<String> {
        let algorithms = present.algorithms.iter().map(|(name, &now)| {
            (format!("`{name}`"), now, self.algorithms.get(name).copied().unwrap_or(0))
        });
        let search = ("search (seeds, racing and migration)".into(), present.search, self.search);
        self.simulator_difference(present.version, present.fingerprint).or_else(|| {
            let (what, now, then) =
                algorithms.chain([search]).find(|(_, now, then)| now != then)?;
            Some(format!("its {what} is version {now}, and the run's is version {then}"))
        })
    }

    pub fn has_other_simulator(&self, present: &Self) -> bool {
        self.simulator_difference(present.version, present.fingerprint).is_some()
    }

    /// Why a worker may not play the run, if it may not.
    pub fn refusal(&self, verdict: Verdict) -> Option<Notice> {
        let [refusal, not_offered] = [verdict.refusal, verdict.not_offered].map(clipped);
        if !not_offered.is_empty() {
            return Some(Notice::new(NoticeKind::NotOffered, not_offered).worded(refusal));
        }
        let reason = Some(refusal)
            .filter(|refusal| !refusal.is_empty())
            .or_else(|| self.simulator_difference(verdict.version, verdict.fingerprint));
        reason.map(|reason| Notice::new(NoticeKind::Refused, reason))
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
