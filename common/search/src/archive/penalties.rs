//! Tells penalties from real costs. Evaluators often return a huge number for a design that does not
//! work. Such a point can lie on the front, and would stretch the range by which all others are judged.

use archipel_core::limits::OBJECTIVES;

use crate::archive::point::{Point, Range, covers};

/// The gap below a penalty is over so many times the range of the real costs, and so many times their
/// size. So 999 counts beside costs from 0 to 9, and no step of a front that is spread over decades does.
const GAP_OVER_RANGE: f64 = 100.0;
const GAP_OVER_SIZE: f64 = 10.0;
/// Where the real costs are all equal, as those of an option with a fixed price are, only their size tells.
const GAP_OVER_ONE_COST: f64 = 500.0;

/// For each objective, the greatest cost that is no penalty.
#[derive(Clone, Copy, Debug)]
pub struct PenaltyLimits(Point);

impl PenaltyLimits {
    /// At least one of the points is within them.
    pub fn of(points: &[Point]) -> Self {
        let (Range { low, high }, none) = (Range::of(points), Self([f64::MAX; OBJECTIVES]));
        let limits = Self(std::array::from_fn(|at| match high[at] - low[at] > GAP_OVER_SIZE {
            true => greatest_real_cost(points.iter().map(|point| point[at]).collect()),
            false => f64::MAX,
        }));
        if points.iter().all(|point| limits.is_penalised(point)) { none } else { limits }
    }

    pub fn is_penalised(&self, point: &Point) -> bool {
        !covers(point, &self.0)
    }
}

/// Takes penalties off the top, one group of like ones after another.
fn greatest_real_cost(mut costs: Vec<f64>) -> f64 {
    costs.sort_unstable_by(f64::total_cmp);
    let mut end = costs.len();
    for first in (1..end).rev() {
        if are_penalties([costs[0], costs[first - 1]], [costs[first], costs[end - 1]]) {
            end = first;
        }
    }
    costs[end - 1]
}

/// Whether the upper of two intervals of costs holds penalties.
fn are_penalties(lower: [f64; 2], upper: [f64; 2]) -> bool {
    // All lengths are halved, so that none overflows.
    let length = |from: f64, to: f64| to / 2.0 - from / 2.0;
    let (range, gap) = (length(lower[0], lower[1]), length(lower[1], upper[0]));
    // Costs that approach 0 differ by many powers of ten, so no size counts as less than 1.
    let size = lower[0].abs().max(lower[1].abs()).max(1.0) / 2.0;
    let least_gap = match range > 0.0 {
        true => (GAP_OVER_RANGE * range).max(GAP_OVER_SIZE * size),
        false => GAP_OVER_ONE_COST * size,
    };
    // Penalties are much alike. The more the upper costs vary, the likelier they are a piece of the front.
    gap > least_gap
        && gap > GAP_OVER_RANGE * range.max(size).sqrt() * length(upper[0], upper[1]).sqrt()
}

impl Range {
    /// The range of the points that have no penalty in any objective.
    pub fn without_penalties(points: &[Point]) -> Self {
        let limits = PenaltyLimits::of(points);
        Self::of(points.iter().filter(|point| !limits.is_penalised(point)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::point::point;

    /// The limits of a falling front with these second costs.
    fn penalties(costs: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let points: Vec<_> = costs.into_iter().map(|cost| point(&[0.0, cost])).collect();
        let limits = PenaltyLimits::of(&points);
        points.iter().filter(|one| limits.is_penalised(one)).map(|one| one[1]).collect()
    }

    #[test]
    fn penalties_are_found_however_many_they_are() {
        for huge in [
            &[999.0][..],
            &[f64::MAX],
            &[1e300; 30],
            &[999.1, 999.5, 1000.0],
            &[1e9, 1.5e9, 7e9],
            &[999.0, 1e9, 1e9, f64::MAX],
        ] {
            for real in [&[0.0, 0.4, 0.5, 1.2][..], &[-3.0, -1.0], &[1.0]] {
                assert_eq!(penalties([real, huge].concat()), huge, "{real:?}");
            }
        }
    }

    #[test]
    fn wide_fronts_have_none() {
        let decades = (-12..=12).map(|power| libm::exp10(power.into())).collect();
        let two_pieces = vec![1.0, 1.5, 2.0, 1000.0, 1500.0, 2000.0];
        let near_zero = vec![1e-80, 1e-40, 1e-9, 1.0, 9.0];
        let (far_end, prices) = (vec![0.0, 0.5, 1.0, 60.0], vec![0.0, 0.0, 250.0, 250.0]);
        let (large, all_floats) = (vec![1e6, 1e6 + 1.0, 2e6], vec![f64::MIN, 0.0, f64::MAX]);
        for costs in [decades, two_pieces, near_zero, far_end, prices, large, all_floats] {
            assert_eq!(penalties(costs.clone()), [0.0; 0], "{costs:?}");
        }
        let ends = [point(&[1.0, 1e9]), point(&[1e9, 1.0])];
        assert!(!ends.iter().any(|end| PenaltyLimits::of(&ends).is_penalised(end)));
    }
}
