//! An island's honest score on a noisy problem: the mean of its recommendations' latest fresh
//! episodes, on which nothing had been selected when they were played.

use std::collections::VecDeque;

use archipel_core::episode::Outcome;
use archipel_core::fitness::{Fitness, Goal};

/// Enough for an error of 6%, where scores vary as much as their mean.
const WINDOW_EPISODES: f64 = 256.0;

/// Sums over some episodes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub(crate) episodes: f64,
    pub(crate) scores: f64,
    pub(crate) squares: f64,
    pub(crate) violations: f64,
}

impl Sample {
    pub fn of<'a>(outcomes: impl Iterator<Item = &'a Outcome>) -> Self {
        let one = |outcome: &Outcome| Self {
            episodes: 1.0,
            scores: outcome.score,
            squares: outcome.score * outcome.score,
            violations: outcome.violation,
        };
        outcomes.map(one).fold(Self::default(), Self::plus)
    }

    fn plus(self, other: Self) -> Self {
        let add = |a: f64, b: f64| (a + b).clamp(f64::MIN, f64::MAX);
        Self {
            episodes: self.episodes + other.episodes,
            scores: add(self.scores, other.scores),
            squares: add(self.squares, other.squares),
            violations: add(self.violations, other.violations),
        }
    }
}

#[derive(Clone, Debug, Default)]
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
            if self.total.episodes < WINDOW_EPISODES {
                (self.total, kept) = (self.total.plus(sample), kept + 1);
            }
        }
        self.window.truncate(kept);
    }

    pub fn fitness(&self, goal: Goal) -> Fitness {
        let Sample { episodes, scores, violations, .. } = self.total;
        if episodes == 0.0 {
            return Fitness::FAILED;
        }
        Fitness { violation: violations / episodes, cost: goal.cost(scores / episodes) }
    }

    /// How much worse than its mean the true score may well be: two standard errors, and anything
    /// at all while the episodes are too few to tell.
    pub fn margin(&self) -> f64 {
        const FEWEST: f64 = 8.0;
        let Sample { episodes, scores, squares, .. } = self.total;
        if episodes < FEWEST {
            return f64::INFINITY;
        }
        let variance = ((squares - scores * scores / episodes) / (episodes - 1.0)).max(0.0);
        2.0 * (variance / episodes).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
            trend.push(Sample::of([Outcome::new(score)].iter()), generation);
        }
        assert_eq!(trend.fitness(Goal::Maximize).cost, -20.0);
        assert_eq!(trend.margin(), 20.0);
    }
}
