use std::borrow::Cow;

use archipel_core::constraints::Constraints;
use archipel_core::curve::Curve;
use archipel_core::episode;
use archipel_core::objectives::Objectives;
use serde::{Deserialize, Serialize};

/// What an episode came to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// Better is higher or lower, as the problem's goal says. It must be finite if the genome is feasible.
    pub score: f64,
    /// 0 or less if the genome is feasible, and otherwise how far it is from that.
    pub violation: f64,
    /// The episode's cost in the problem's own unit.
    pub steps: u64,
    /// Other figures, whose means are reported with the score. NaN stands for a missing one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<(Cow<'static, str>, f64)>,
}

impl Outcome {
    /// A feasible outcome of one step.
    pub fn new(score: f64) -> Self {
        Self { score, violation: 0.0, steps: 1, metrics: Vec::new() }
    }

    /// Sets the violation.
    pub fn violation(self, violation: f64) -> Self {
        Self { violation, ..self }
    }

    /// Sets the steps.
    pub fn steps(self, steps: u64) -> Self {
        Self { steps, ..self }
    }

    /// Adds a metric.
    pub fn metric(mut self, name: impl Into<Cow<'static, str>>, value: f64) -> Self {
        self.metrics.push((name.into(), value));
        self
    }

    /// Says which number cannot be ranked or averaged as it is, if one cannot.
    pub fn flaw(&self) -> Option<String> {
        self.clone().into_played().flaw()
    }

    fn into_played(self) -> episode::Outcome {
        let Self { score, violation, steps, metrics } = self;
        episode::Outcome { violation, steps, metrics, ..episode::Outcome::new(score) }
    }
}

/// An [`Outcome`] with more: several objectives, or each constraint's own value, which a search can use
/// far better than their sum.
///
/// ```
/// # use archipel::Reply;
/// let (width, height) = (2.0, 3.0);
/// let reply = Reply::new(width + height).constraints([width - height]).equalities([width * height - 6.0]);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Reply {
    outcome: Outcome,
    constraints: Vec<f64>,
    equalities: Vec<f64>,
    scores: Vec<f64>,
    info: Option<serde_json::Value>,
}

impl Reply {
    /// With a score alone. For metrics or steps, make one [from](From) an [`Outcome`].
    pub fn new(score: f64) -> Self {
        Outcome::new(score).into()
    }

    /// One for each of the problem's [objectives](super::Problem::objectives), in their order. They take the
    /// place of the score, so begin with `Reply::default()`.
    pub fn scores(self, values: impl Into<Vec<f64>>) -> Self {
        Self { scores: values.into(), ..self }
    }

    /// Anything that is worth recording with the evaluation. It is never ranked.
    pub fn info(self, info: impl Serialize) -> Self {
        Self { info: serde_json::to_value(info).ok(), ..self }
    }

    /// Each is at most 0 when feasible.
    pub fn constraints(self, values: impl Into<Vec<f64>>) -> Self {
        Self { constraints: values.into(), ..self }
    }

    /// Each is within the spec's `tolerance` of 0 when feasible.
    pub fn equalities(self, values: impl Into<Vec<f64>>) -> Self {
        Self { equalities: values.into(), ..self }
    }

    pub(super) fn into_played(
        self,
        curve: Curve,
        declared: Constraints,
        objectives: &Objectives,
    ) -> Result<episode::Outcome, super::Error> {
        let Self { outcome, constraints, equalities, scores, info } = self;
        let mut played =
            outcome.into_played().curve(curve).completed(declared, [constraints, equalities])?;
        if let Some(info) = &info {
            played = played.info(info);
        }
        let (found, wanted) = (scores.len(), objectives.len());
        let mismatch =
            || format!("the reply has {found} scores, and the problem {wanted} objectives").into();
        if found > wanted {
            return Err(mismatch());
        }
        let score_of = |_: &_, name: &str| {
            scores.get(objectives.iter().position(|one| one.name == name)?).copied()
        };
        objectives.attach(played, score_of).map_err(|_| mismatch())
    }
}

impl Default for Reply {
    fn default() -> Self {
        Self::new(0.0)
    }
}

impl From<Outcome> for Reply {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            constraints: Vec::new(),
            equalities: Vec::new(),
            scores: Vec::new(),
            info: None,
        }
    }
}
