//! What a run comes to: its winner, measured on the validation seeds beside the baselines.

use std::collections::BTreeMap;

use archipel_core::notice::Notice;
use archipel_core::statistics::Estimate;
use serde::{Deserialize, Serialize};

use crate::archive::best::Leader;

/// A genome's score on the validation seeds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Validation {
    /// Over the episodes that have a score. `None` if none has.
    pub mean: Option<f64>,
    /// `None` where it is not known.
    pub stderr: Option<f64>,
    /// How many episodes were completed.
    pub episodes: u32,
    /// Each metric's mean, or `None` where that is not finite.
    pub metrics: BTreeMap<String, Option<f64>>,
    pub violation: f64,
    /// How many episodes failed. The mean leaves them out, and the genome is then not feasible.
    pub failures: u32,
    /// Whether the problem's cap has cut episodes short, so that the true score may be higher.
    #[serde(default)]
    pub lower_bound: bool,
    /// With `versus`: its lead over the anchor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub elo: Option<Estimate>,
}

impl Validation {
    pub fn is_feasible(&self) -> bool {
        self.violation == 0.0 && self.failures == 0
    }
}

/// Another genome on the winner's validation seeds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub name: String,
    pub mean: Option<f64>,
    pub stderr: Option<f64>,
    pub feasible: bool,
    #[serde(default)]
    pub lower_bound: bool,
    pub gain: Gain,
    /// With several objectives: the mean of each that it has.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub scores: BTreeMap<String, f64>,
}

/// By how much the winner is better than a baseline, over the episodes in which both have a score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gain {
    pub mean: Option<f64>,
    pub stderr: Option<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Measurement {
    pub winner: Leader,
    /// `None` if the winner has never had a score, and has failed every episode here too.
    pub validation: Option<Validation>,
    pub baselines: Vec<Baseline>,
    /// With several objectives.
    pub front: Option<MeasuredFront>,
    /// What a reader must know of these figures, such as why episodes are missing.
    pub remarks: Vec<Notice>,
    pub timed_out: bool,
}

impl Measurement {
    /// Without noise: says whether one episode is known to tell a score. Its error is then 0, and
    /// otherwise unknown.
    pub fn set_certain(&mut self, is_certain: bool) {
        let error_of = |mean: Option<f64>| mean.filter(|_| is_certain).map(|_| 0.0);
        if let Some(validation) = &mut self.validation {
            validation.stderr = error_of(validation.mean);
        }
        for Baseline { mean, stderr, gain, .. } in &mut self.baselines {
            (*stderr, gain.stderr) = (error_of(*mean), error_of(gain.mean));
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct MeasuredFront {
    /// In the order of their costs, which under noise are those of the validation.
    pub members: Vec<Leader>,
    /// Under noise: for each member, the standard error of each objective.
    pub stderrs: Vec<Vec<Option<f64>>>,
    pub hypervolume: f64,
}
