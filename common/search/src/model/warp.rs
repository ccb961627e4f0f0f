//! Turns fitnesses into values that a model can fit. Scores may span many powers of ten, and
//! infeasible or failed candidates have none that compares.

use archipel_core::fitness::Fitness;
use serde::{Deserialize, Serialize};

use crate::model::cholesky::Cholesky;
use crate::model::gaussian_process::negative_log_likelihood;

/// The quantile whose gap is 1.
const GOOD: f64 = 0.3;
/// The powers of the warps, among which each fit picks the likeliest.
const POWERS: [f64; 5] = [2.0, 1.0, 0.5, 0.0, -0.5];

/// For each fitness, how far it is behind the best. Those that do not compare go by rank, behind the rest.
pub struct Gaps {
    pub values: Vec<f64>,
    pub scale: Scale,
}

/// What gaps are measured from, and in.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Scale {
    pub best: Fitness,
    unit: f64,
}

impl Gaps {
    /// `None` if they are all alike.
    pub fn new(fitnesses: &[Fitness]) -> Option<Self> {
        let mut sorted = fitnesses.to_vec();
        sorted.sort_unstable();
        let mut scale = Scale { best: *sorted.first()?, unit: 1.0 };
        let known: Vec<f64> = sorted.iter().map_while(|&fitness| scale.of(fitness)).collect();
        let good = known[(known.len() as f64 * GOOD) as usize..].iter().find(|&&gap| gap > 0.0);
        (good.is_some() || sorted[0] < sorted[sorted.len() - 1]).then_some(())?;
        scale.unit = good.copied().unwrap_or(1.0);
        let worst = sorted[..known.len()].last().and_then(|&last| scale.of(last)).unwrap_or(0.0);
        let beyond = |fitness: Fitness| {
            let ahead = sorted.partition_point(|other| *other < fitness) - known.len();
            worst + (1.0 + ahead as f64) / (sorted.len() - known.len()) as f64
        };
        let values =
            fitnesses.iter().map(|&one| scale.of(one).unwrap_or_else(|| beyond(one))).collect();
        Some(Self { values, scale })
    }
}

impl Scale {
    /// `None` if it does not compare with the best: failed, or infeasible where that is feasible.
    pub fn of(&self, fitness: Fitness) -> Option<f64> {
        // Halves, whose difference cannot overflow.
        let gap = match (self.best.is_feasible(), fitness.is_feasible()) {
            _ if fitness.is_failed() => return None,
            (true, true) => fitness.cost / 2.0 - self.best.cost / 2.0,
            (true, false) => return None,
            (false, _) => fitness.violation / 2.0 - self.best.violation / 2.0,
        };
        Some((gap / self.unit).clamp(-1e30, 1e30))
    }
}

/// Box and Cox's transformation (1964) of one more than a gap, with this power.
#[derive(Clone, Copy)]
pub struct Warp(pub f64);

impl Warp {
    pub fn apply(self, gap: f64) -> f64 {
        match self.0 {
            _ if gap < 0.0 => gap,
            1.0 => gap,
            0.0 => libm::log1p(gap),
            power => libm::expm1(power * libm::log1p(gap)) / power,
        }
    }
}

/// Some gaps under each of the warps.
pub struct Warped {
    /// Each with its values, and what it adds to their negative log likelihood by stretching them.
    all: Vec<(Warp, Vec<f64>, f64)>,
}

impl Warped {
    pub fn new(gaps: &[f64]) -> Self {
        let stretch: f64 = gaps.iter().map(|&gap| libm::log1p(gap)).sum();
        let of = |&power: &f64| {
            let values = gaps.iter().map(|&gap| Warp(power).apply(gap)).collect();
            (Warp(power), values, (1.0 - power) * stretch)
        };
        Self { all: POWERS.iter().map(of).collect() }
    }

    /// The warp under which they are likeliest, given the factor of their covariances. It comes with its
    /// values and their negative log likelihood.
    pub fn likeliest(&self, factor: &Cholesky) -> (Warp, &[f64], f64) {
        let rated = self.all.iter().map(|(warp, values, stretch)| {
            (*warp, &values[..], negative_log_likelihood(factor, values) + stretch)
        });
        rated.min_by(|a, b| a.2.total_cmp(&b.2)).expect("there is a warp")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_keep_their_order_and_put_what_does_not_compare_behind_the_rest() {
        let of = |violation, cost| Fitness { violation, cost };
        let fitnesses = [of(0.0, -1e9), of(0.0, 1.0), of(0.0, 1e9), of(2.0, -5.0), Fitness::FAILED];
        let values = Gaps::new(&fitnesses).unwrap().values;
        assert!(
            values[0] == 0.0 && values[4].is_finite() && values.is_sorted_by(|a, b| a < b),
            "{values:?}"
        );
        assert!(Gaps::new(&[of(0.0, 1.0); 3]).is_none());
        assert!(Gaps::new(&[of(0.0, f64::MIN), of(0.0, f64::MAX)]).unwrap().values[1].is_finite());
    }
}
