//! The costs of several objectives, as a point.

use archipel_core::limits;

/// The cost of each objective, with zeros after the last.
pub type Point = [f64; limits::OBJECTIVES];

pub fn point(costs: &[f64]) -> Point {
    std::array::from_fn(|at| costs.get(at).copied().unwrap_or(0.0))
}

/// Whether `a` dominates or equals `b`.
#[inline]
pub(crate) fn covers(a: &Point, b: &Point) -> bool {
    // On a front of two objectives the first two nearly always say no. Further branches would be mispredicted.
    let all = |a: &[f64], b: &[f64]| a.iter().zip(b).fold(true, |all, (a, b)| all & (a <= b));
    all(&a[..2], &b[..2]) && all(&a[2..], &b[2..])
}

/// The least and the greatest cost in each objective.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Range {
    pub low: Point,
    pub high: Point,
}

impl Range {
    pub fn of<'a>(points: impl IntoIterator<Item = &'a Point>) -> Self {
        let (mut low, mut high) = ([f64::MAX; limits::OBJECTIVES], [f64::MIN; limits::OBJECTIVES]);
        for point in points {
            for (at, &cost) in point.iter().enumerate() {
                // Unlike `min` and `max`, these need not mind NaN.
                low[at] = if cost < low[at] { cost } else { low[at] };
                high[at] = if cost > high[at] { cost } else { high[at] };
            }
        }
        Self { low, high }
    }

    /// From 0 to 1 within it. Costs are halved first, since evaluators return the largest float as a penalty.
    pub fn scale(&self, point: &Point) -> Point {
        std::array::from_fn(|at| {
            let width = self.high[at] / 2.0 - self.low[at] / 2.0;
            if width > 0.0 { (point[at] / 2.0 - self.low[at] / 2.0) / width } else { 0.0 }
        })
    }
}

/// Orders by the first objective, and then by the next.
pub(crate) fn by_costs(a: &Point, b: &Point) -> std::cmp::Ordering {
    a.partial_cmp(b).expect("costs are finite")
}
