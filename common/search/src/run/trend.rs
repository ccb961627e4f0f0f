//! An island's honest score on a noisy problem: the mean of its recommendations' latest fresh
//! episodes, on which nothing had been selected when they were played.

use std::collections::VecDeque;

use archipel_core::episode::Outcome;
use archipel_core::fitness::{Fitness, Goal};
use archipel_core::statistics::{HUGE, student_t};
use serde::{Deserialize, Serialize};

use crate::run::round::Played;

/// Enough for an error of 6%, where scores vary as much as their mean.
const WINDOW_EPISODES: f64 = 256.0;

/// Sums over some episodes.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    /// The episodes that have a score.
    pub(crate) episodes: f64,
    /// The episodes that are infeasible and have none, or have failed.
    #[serde(default)]
    pub(crate) unscored: f64,
    pub(crate) scores: f64,
    pub(crate) squares: f64,
    pub(crate) violations: f64,
    /// Whether `scores` and `squares` count the scores in units of [`HUGE`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_huge: bool,
    /// The least and the greatest score.
    pub(crate) extremes: Option<(f64, f64)>,
}

impl Sample {
    /// A failed episode counts as one with a violation of 1, so that a genome which fails now and then
    /// is not feasible.
    pub fn of_played<'a>(played: impl Iterator<Item = &'a Played>) -> Self {
        let failed = Self { unscored: 1.0, violations: 1.0, ..Self::default() };
        played
            .map(|played| played.as_ref().map_or(failed, Self::of))
            .fold(Self::default(), Self::plus)
    }

    fn of(outcome: &Outcome) -> Self {
        let violations = outcome.violation;
        let Some(score) = outcome.known_score() else {
            return Self { unscored: 1.0, violations, ..Self::default() };
        };
        let (is_huge, extremes) = (score.abs() > 1e150, Some((score, score)));
        let scores = if is_huge { score / HUGE } else { score };
        let squares = scores * scores;
        Self { episodes: 1.0, unscored: 0.0, scores, squares, violations, is_huge, extremes }
    }

    fn plus(self, other: Self) -> Self {
        let is_huge = self.is_huge || other.is_huge;
        let [a, b] = [self, other].map(|part| match part.is_huge == is_huge {
            true => (part.scores, part.squares),
            false => (part.scores / HUGE, part.squares / HUGE / HUGE),
        });
        Self {
            episodes: self.episodes + other.episodes,
            unscored: self.unscored + other.unscored,
            scores: a.0 + b.0,
            squares: a.1 + b.1,
            violations: (self.violations + other.violations).min(f64::MAX),
            is_huge,
            extremes: self
                .extremes
                .into_iter()
                .chain(other.extremes)
                .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
        }
    }

    /// A figure of its scores, in their own unit again.
    fn unscaled(self, figure: f64) -> f64 {
        if self.is_huge { (figure * HUGE).clamp(f64::MIN, f64::MAX) } else { figure }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trend {
    pub(crate) window: VecDeque<Sample>,
    pub(crate) total: Sample,
}

impl Trend {
    /// The window spans at most a quarter of the run, so that it keeps up with early progress.
    pub fn push(&mut self, sample: Sample, generation: u64) {
        self.window.push_front(sample);
        self.total = Sample::default();
        let mut kept = 0;
        for &sample in self.window.iter().take(generation.div_ceil(4) as usize) {
            if self.total.episodes + self.total.unscored < WINDOW_EPISODES {
                (self.total, kept) = (self.total.plus(sample), kept + 1);
            }
        }
        self.window.truncate(kept);
    }

    pub fn fitness(&self, goal: Goal) -> Fitness {
        let Sample { episodes, unscored, scores, violations, .. } = self.total;
        if episodes + unscored == 0.0 {
            return Fitness::FAILED;
        }
        let cost = match episodes > 0.0 {
            true => goal.cost(self.total.unscaled(scores / episodes)),
            false => Fitness::UNSCORED,
        };
        Fitness { violation: violations / (episodes + unscored), cost }
    }

    /// How much worse than its mean the true score may well be, for someone who has looked at
    /// `looks` such means and picks the best. It is infinite while the episodes are too few to tell.
    pub fn margin(&self, goal: Goal, looks: u64) -> f64 {
        const FEWEST: f64 = 8.0;
        let Sample { episodes, scores, squares, .. } = self.total;
        let variance = ((squares - scores * scores / episodes) / (episodes - 1.0)).max(0.0);
        // A short run of wins has no variance, and says little of the losses to come.
        if episodes < FEWEST || variance == 0.0 && episodes < WINDOW_EPISODES {
            return f64::INFINITY;
        }
        // Look k errs with a chance of about 1 / (400 k), so a million looks do with one of 1 in 30.
        let normal_square = 2.0 * libm::log(40.0 * looks as f64);
        let errors = student_t(normal_square, episodes - 1.0);
        let [mean, error] = [scores / episodes, (variance / episodes).sqrt()]
            .map(|figure| self.total.unscaled(figure));
        // Where bad scores are rare, a sample that lacks some has too small an error as well. This is the
        // Cornish-Fisher term for that, with the skewness of a score that has only two values, and at
        // least that of an exponential one.
        let (least, greatest) = self.total.extremes.unwrap_or((mean, mean));
        let lopsided = goal.cost(least / 2.0 + greatest / 2.0 - mean).max(error * episodes.sqrt());
        errors * error + lopsided / episodes * (2.0 * errors * errors + 1.0) / 3.0
    }
}

#[cfg(test)]
mod tests {
    use archipel_core::random::Stream;

    use super::*;

    fn sum(outcomes: &[Outcome]) -> Sample {
        outcomes.iter().map(Sample::of).fold(Sample::default(), Sample::plus)
    }

    #[test]
    fn one_lucky_generation_is_averaged_away_and_old_ones_are_forgotten() {
        let mut trend = Trend::default();
        for generation in 1..=40 {
            let score = if generation == 40 {
                110.0
            } else if generation > 20 {
                10.0
            } else {
                0.0
            };
            trend.push(sum(&[Outcome::new(score)]), generation);
        }
        assert_eq!(trend.fitness(Goal::Maximize).cost, -20.0);
        assert!(
            trend.margin(Goal::Maximize, 1) > 20.0
                && trend.margin(Goal::Maximize, 100) > trend.margin(Goal::Maximize, 1)
        );
    }

    #[test]
    fn huge_scores_keep_their_mean_and_margin() {
        let [plain, huge] = [1.0, 1e307].map(|unit| {
            let outcomes: Vec<_> = (0..16).map(|at| Outcome::new(f64::from(at) * unit)).collect();
            let mut trend = Trend::default();
            trend.push(sum(&outcomes), 1);
            [trend.fitness(Goal::Minimize).cost / unit, trend.margin(Goal::Maximize, 1) / unit]
        });
        assert!((0..2).all(|at| (plain[at] - huge[at]).abs() < 1e-9), "{plain:?} {huge:?}");
    }

    /// How many of 200 runs of 1,000 generations ever claim to be above `target`.
    fn claims(target: f64, episodes: usize, score: fn(&mut Stream) -> f64) -> usize {
        let claims = |&seed: &u64| {
            let (mut stream, mut trend) = (Stream::new(seed), Trend::default());
            (1..=1000).any(|generation| {
                let outcomes =
                    Vec::from_iter((0..episodes).map(|_| Outcome::new(score(&mut stream))));
                trend.push(sum(&outcomes), generation);
                trend.fitness(Goal::Minimize).cost - trend.margin(Goal::Maximize, generation)
                    >= target
            })
        };
        (0..200).filter(claims).count()
    }

    #[test]
    fn at_most_one_run_in_twenty_claims_a_target_just_above_the_truth() {
        for episodes in [1, 8] {
            assert!(claims(1e-9, episodes, Stream::normal) <= 10);
            assert!(claims(0.5 + 1e-9, episodes, |luck| luck.chance(0.5).into()) <= 10);
            assert!(claims(1.0 + 1e-9, episodes, |luck| -libm::log(1.0 - luck.unit())) <= 10);
            assert!(claims(0.9 + 1e-9, episodes, |luck| luck.chance(0.9).into()) <= 10);
            assert!(claims(-1.0 + 1e-9, episodes, |luck| libm::log(1.0 - luck.unit())) <= 10);
            assert_eq!(claims(-0.5, episodes, Stream::normal), 200);
        }
    }
}
