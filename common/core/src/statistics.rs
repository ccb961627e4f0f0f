//! Means with their errors, and the extent of a sample.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::episode::Outcome;

/// The least and the greatest of some numbers.
#[derive(Clone, Copy)]
pub struct Extent {
    pub low: f64,
    pub high: f64,
}

impl Extent {
    pub fn of(values: impl Iterator<Item = f64>) -> Self {
        values.fold(Self { low: f64::MAX, high: f64::MIN }, |Self { low, high }, value| Self {
            low: low.min(value),
            high: high.max(value),
        })
    }

    /// Where `value` lies, from 0 to 1. Numbers are halved first so that no difference overflows:
    /// evaluators return the largest float as a penalty.
    pub fn share(self, value: f64) -> f64 {
        let width = self.high / 2.0 - self.low / 2.0;
        if width > 0.0 { (value / 2.0 - self.low / 2.0) / width } else { 0.5 }
    }
}

/// A sample's mean and the standard error of that mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub mean: f64,
    /// `None` where it is not known, as for a sample of one.
    pub stderr: Option<f64>,
}

impl Estimate {
    /// Sums in the sample's order, so the result does not depend on who computed what.
    pub fn of(sample: impl Iterator<Item = f64> + Clone) -> Self {
        let count = sample.clone().count() as f64;
        let mean = mean(sample.clone());
        if count < 2.0 {
            return Self { mean, stderr: None };
        }
        let stderr = |unit: f64| {
            let deviations = sample.clone().map(|value| value / unit - mean / unit);
            let squares: f64 = deviations.map(|deviation| deviation * deviation).sum();
            (squares / (count - 1.0) / count).sqrt() * unit
        };
        let plain = stderr(1.0);
        let stderr = if plain.is_finite() { plain } else { stderr(HUGE).min(f64::MAX) };
        Self { mean, stderr: Some(stderr) }
    }

    /// `None` for an empty sample.
    pub fn of_any(sample: impl Iterator<Item = f64> + Clone) -> Option<Self> {
        sample.clone().next().map(|_| Self::of(sample))
    }
}

/// 2⁶⁰⁰. In this unit the sums and squares of the largest floats, which evaluators return as a
/// penalty, do not overflow. Dividing by it loses no digit of theirs.
pub const HUGE: f64 = f64::from_bits((1023 + 600) << 52);

/// The mean, or 0 of nothing.
pub fn mean(sample: impl Iterator<Item = f64>) -> f64 {
    let add = |(count, sum, in_huge), value| (count + 1.0, sum + value, in_huge + value / HUGE);
    match sample.fold((0.0, 0.0, 0.0), add) {
        (0.0, ..) => 0.0,
        (count, sum, _) if f64::is_finite(sum) => sum / count,
        (count, _, in_huge) => f64::clamp(in_huge / count * HUGE, f64::MIN, f64::MAX),
    }
}

/// The mean, or `None` of nothing.
pub fn mean_of_any(sample: impl Iterator<Item = f64>) -> Option<f64> {
    let mut sample = sample.peekable();
    sample.peek().is_some().then(|| mean(sample))
}

/// Tells rounding, such as that of a GPU's sums, from a real difference between two scores.
#[derive(Clone, Copy, Debug)]
pub struct Rounding {
    /// The size of a usual score. Near an optimum of 0, rounding is large beside the score itself.
    pub usual_size: f64,
}

impl Rounding {
    /// About eight units in the last place of a 32-bit float.
    const SHARE: f64 = 1e-6;

    /// Whether the two differ by no more than rounding. Two missing scores, which are NaN, agree.
    pub fn explains(self, a: f64, b: f64) -> bool {
        // Capped at 1, so that a huge penalty among the scores does not hide real differences.
        let size = a.abs().max(b.abs()).max(self.usual_size.min(1.0));
        (a - b).abs() <= Self::SHARE * size || a.is_nan() && b.is_nan()
    }

    /// The same for a score, a violation and each of the values.
    pub fn explains_outcomes(self, a: &Outcome, b: &Outcome) -> bool {
        let values = a.values.iter().zip(&b.values).map(|(&a, &b)| (a, b));
        let mut pairs = [(a.score, b.score), (a.violation, b.violation)].into_iter().chain(values);
        a.values.len() == b.values.len() && pairs.all(|(a, b)| self.explains(a, b))
    }
}

/// Student's t with the same chance as a normal deviate of this square, by Wallace's approximation (1959).
pub fn student_t(normal_square: f64, freedom: f64) -> f64 {
    (freedom * libm::expm1(normal_square / (freedom - 0.5))).sqrt()
}

/// What some episodes of one genome come to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    /// Over the episodes that have a score. `None` if none has.
    pub score: Option<Estimate>,
    pub violation: f64,
    pub episodes: u32,
    pub steps: u64,
    pub metrics: BTreeMap<String, f64>,
}

impl Summary {
    pub fn of<'a>(outcomes: impl Iterator<Item = &'a Outcome> + Clone) -> Self {
        Self {
            score: Estimate::of_any(outcomes.clone().filter_map(Outcome::known_score)),
            violation: mean(outcomes.clone().map(|outcome| outcome.violation)),
            episodes: outcomes.clone().count() as u32,
            steps: outcomes.clone().fold(0, |steps, outcome| steps.saturating_add(outcome.steps)),
            metrics: mean_metrics(outcomes),
        }
    }
}

/// Each metric's mean over the episodes that report it. One infinite value makes it infinite.
pub fn mean_metrics<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> BTreeMap<String, f64> {
    let mut samples = BTreeMap::<&str, Vec<f64>>::new();
    for (name, value) in outcomes.flat_map(|outcome| &outcome.metrics) {
        samples.entry(name).or_default().push(*value);
    }
    let mean_of = |sample: Vec<f64>| match sample.iter().all(|value| value.is_finite()) {
        true => mean(sample.into_iter()),
        false => sample.into_iter().filter(|value| !value.is_finite()).sum(),
    };
    samples.into_iter().map(|(name, sample)| (name.to_owned(), mean_of(sample))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_uses_the_sample_variance() {
        let estimate = Estimate::of([1.0, 2.0, 3.0, 6.0].into_iter());
        assert_eq!(estimate.mean, 3.0);
        assert!((estimate.stderr.unwrap() - (14.0f64 / 12.0).sqrt()).abs() < 1e-15);
        assert_eq!(Estimate::of([5.0].into_iter()), Estimate { mean: 5.0, stderr: None });
    }

    #[test]
    fn students_t_is_that_of_the_tables() {
        for (freedom, tabled) in [(5.0, 2.571), (30.0, 2.042), (1e6, 1.96)] {
            assert!((student_t(1.96 * 1.96, freedom) / tabled - 1.0).abs() < 0.02);
        }
    }

    #[test]
    fn huge_scores_have_their_true_mean_and_error() {
        for size in [1e160, 1e308, f64::MAX] {
            let Estimate { mean, stderr } = Estimate::of([size, size, 0.0].into_iter());
            assert!((mean / size - 2.0 / 3.0).abs() < 1e-15, "{mean}");
            assert!((stderr.unwrap() / size - 1.0 / 3.0).abs() < 1e-15, "{stderr:?}");
        }
        assert_eq!(mean([f64::MAX, f64::MAX, f64::MIN, f64::MIN].into_iter()), 0.0);
    }

    #[test]
    fn a_metric_is_averaged_over_the_episodes_that_have_it() {
        let outcomes = [Outcome::new(1.0).metric("won", 1.0), Outcome::new(3.0).steps(4)];
        let summary = Summary::of(outcomes.iter());
        let mean = summary.score.unwrap().mean;
        assert_eq!((mean, summary.steps, summary.metrics["won"]), (2.0, 5, 1.0));
    }

    #[test]
    fn a_missing_score_is_left_out_and_an_infinite_metric_is_not() {
        let unscored = Outcome::new(f64::NAN).violation(1.0).metric("time", f64::INFINITY);
        let outcomes = [Outcome::new(4.0).metric("time", 1.0), unscored];
        let summary = Summary::of(outcomes.iter());
        assert_eq!(summary.score, Some(Estimate { mean: 4.0, stderr: None }));
        assert_eq!((summary.violation, summary.metrics["time"]), (0.5, f64::INFINITY));
        assert_eq!(Summary::of(outcomes[1..].iter()).score, None);
    }

    #[test]
    fn rounding_goes_by_the_size_of_the_scores() {
        let explains = |usual_size, a, b| Rounding { usual_size }.explains(a, b);
        assert!(explains(8.0, 1e-9, 1e-7) && explains(8.0, 1e9, 1e9 + 100.0));
        assert!(!explains(1e-8, 1e-9, 2e-9) && !explains(1e300, 0.5, 0.501));
        assert!(explains(1.0, f64::NAN, f64::NAN) && !explains(1.0, f64::NAN, 0.0));
    }
}
