//! Learning curves, and the thresholds by which a poor episode stops early.

use serde::{Deserialize, Serialize};

use crate::fitness::Goal;
use crate::limits;

/// What an episode has reported on its way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// The score after each step, up to the [limit](limits::CURVE_STEPS). Any may be infinite or NaN.
    pub scores: Vec<f64>,
    /// Whether the episode has stopped early, so that its score is not its genome's.
    pub pruned: bool,
}

impl Curve {
    /// Adds the next step's score, and says whether the episode should stop. It may then report one
    /// closing score. One that goes on beyond that is not pruned.
    pub fn report(&mut self, score: f64, thresholds: &Thresholds, goal: Goal) -> bool {
        let was_told =
            self.scores.last().is_some_and(|&last| thresholds.stops(self.scores.len(), last, goal));
        self.scores.push(score);
        let stops = thresholds.stops(self.scores.len(), score, goal);
        self.pruned = stops || was_told;
        stops
    }

    /// The mean score after each step that all of them have reached. `None` if there are none.
    pub fn mean<'a>(curves: impl Iterator<Item = &'a Self> + Clone) -> Option<Self> {
        let steps = curves.clone().map(|curve| curve.scores.len()).min()?;
        let count = curves.clone().count() as f64;
        let mean_at = |step: usize| curves.clone().map(|curve| curve.scores[step] / count).sum();
        let scores = (0..steps).map(mean_at).collect();
        Some(Self { scores, pruned: curves.clone().any(|curve| curve.pruned) })
    }

    /// As an outcome holds it. `None` if it tells nothing.
    pub fn kept(mut self) -> Option<Box<Self>> {
        self.scores.truncate(limits::CURVE_STEPS);
        (self.pruned || !self.scores.is_empty()).then(|| self.into())
    }
}

/// Steps, which count from 1, each with the worst score with which an episode goes on after it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Thresholds(pub Vec<(u32, f64)>);

/// They stop nothing.
pub static NO_THRESHOLDS: Thresholds = Thresholds(Vec::new());

impl Thresholds {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// NaN is worse than any threshold.
    fn stops(&self, step: usize, score: f64, goal: Goal) -> bool {
        let is_worse = |threshold| score.is_nan() || goal.cost(score) > goal.cost(threshold);
        self.0.iter().any(|&(at, threshold)| at as usize == step && is_worse(threshold))
    }

    /// As a request's `stop_if_worse`.
    pub fn to_value(&self) -> serde_json::Value {
        self.0.iter().map(|&(step, threshold)| (step.to_string(), threshold)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_worse_score_at_a_listed_step_stops_an_episode() {
        let thresholds = Thresholds(vec![(2, 0.5)]);
        let answers = |scores: [f64; 3], goal| {
            let mut curve = Curve::default();
            (scores.map(|score| curve.report(score, &thresholds, goal)), curve.pruned)
        };
        assert_eq!(answers([9.0, 0.6, 9.0], Goal::Minimize), ([false, true, false], true));
        let mut whole = Curve::default();
        [9.0; 4].into_iter().for_each(|score| _ = whole.report(score, &thresholds, Goal::Minimize));
        assert!(!whole.pruned);
        assert_eq!(answers([9.0, 0.5, 9.0], Goal::Minimize).0, [false; 3]);
        assert_eq!(answers([0.0, 0.6, 0.0], Goal::Maximize).0, [false; 3]);
        assert_eq!(answers([0.0, 0.4, 0.0], Goal::Maximize).0, [false, true, false]);
        assert_eq!(answers([f64::NAN; 3], Goal::Maximize).0, [false, true, false]);
    }

    #[test]
    fn a_mean_ends_with_the_shortest_curve() {
        let curves = [
            Curve { scores: vec![4.0, 2.0, 1.0], pruned: false },
            Curve { scores: vec![6.0, 6.0], pruned: true },
        ];
        let mean = Curve { scores: vec![5.0, 4.0], pruned: true };
        assert_eq!(Curve::mean(curves.iter()), Some(mean));
    }
}
