//! The volume between a front and a reference point that is worse in every objective.

use std::f64::consts::FRAC_PI_2;
use std::sync::OnceLock;

use archipel_core::limits::OBJECTIVES;
use archipel_core::random::Stream;

use crate::archive::point::{Point, Range, by_costs, covers};

/// How far the reference lies beyond the worst cost, as a share of the range.
const MARGIN: f64 = 0.1;
/// With more objectives an exact volume can take a second.
const MOST_EXACT: usize = 4;
const DIRECTIONS: usize = 1024;

/// A point just beyond the worst costs of a front. Penalised points lie beyond it, and so add no volume.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
    point: Point,
    /// Half the way to the best costs, which unlike the whole cannot overflow.
    halves: Point,
    objectives: usize,
}

impl Reference {
    pub fn beyond(points: &[Point], objectives: usize) -> Self {
        let Range { low, high } = Range::without_penalties(points);
        let point: Point = std::array::from_fn(|at| {
            let half = high[at] / 2.0 - low[at] / 2.0;
            let margin =
                if half > 0.0 { 2.0 * MARGIN * half } else { MARGIN * high[at].abs().max(1.0) };
            (high[at] + margin).max(high[at].next_up()).min(f64::MAX)
        });
        let halves =
            std::array::from_fn(|at| (point[at] / 2.0 - low[at] / 2.0).max(f64::MIN_POSITIVE));
        Self { point, halves, objectives }
    }

    pub fn costs(&self) -> &[f64] {
        &self.point[..self.objectives]
    }

    pub fn exact_volume(&self, points: &[Point]) -> f64 {
        self.in_units(volume(&mut self.gains(points), self.objectives))
    }

    /// Within about a millisecond. Above four objectives it is an estimate.
    pub fn quick_volume(&self, points: &[Point]) -> f64 {
        self.in_units(self.quick_share(points))
    }

    /// The same, as a share of the box up to the best costs.
    pub(crate) fn quick_share(&self, points: &[Point]) -> f64 {
        match self.objectives {
            ..=MOST_EXACT => volume(&mut self.gains(points), self.objectives),
            _ => estimate(&self.gains(points), self.objectives),
        }
    }

    fn in_units(&self, share: f64) -> f64 {
        self.halves[..self.objectives]
            .iter()
            .fold(share, |volume, half| (volume * half * 2.0).min(f64::MAX))
    }

    /// Each point as the far corner of a box from the origin.
    fn gains(&self, points: &[Point]) -> Vec<Point> {
        let count = self.objectives;
        let gain = |point: &Point| -> Point {
            std::array::from_fn(|at| {
                if at < count {
                    (self.point[at] / 2.0 - point[at] / 2.0) / self.halves[at]
                } else {
                    0.0
                }
            })
        };
        points
            .iter()
            .map(gain)
            .filter(|gain| gain[..count].iter().all(|&side| side > 0.0))
            .collect()
    }
}

/// The volume of a union of boxes. Each adds, over its height in the last dimension, what the taller ones leave of
/// its base (While, Bradstreet and Barone, 2012).
fn volume(boxes: &mut [Point], dimensions: usize) -> f64 {
    let last = dimensions - 1;
    boxes.sort_unstable_by(|a, b| b[last].total_cmp(&a[last]).then_with(|| by_costs(b, a)));
    match dimensions {
        2 => return area(boxes.iter().map(|corner| (corner[1], corner[0]))),
        3 => return volume_of_three(boxes),
        _ => {}
    }
    let (mut total, mut overlaps) = (0.0, Vec::<Point>::new());
    for (place, own) in boxes.iter().enumerate() {
        overlaps.clear();
        for taller in &boxes[..place] {
            let overlap =
                std::array::from_fn(|at| if at < last { own[at].min(taller[at]) } else { 0.0 });
            if !overlaps.iter().any(|other| covers(&overlap, other)) {
                overlaps.retain(|other| !covers(other, &overlap));
                overlaps.push(overlap);
            }
        }
        total += own[last] * (own[..last].iter().product::<f64>() - volume(&mut overlaps, last));
    }
    total
}

/// The tallest first.
fn volume_of_three(boxes: &[Point]) -> f64 {
    let (mut total, mut bases) = (0.0, Vec::<(f64, f64)>::new());
    for (place, &[x, y, height, ..]) in boxes.iter().enumerate() {
        bases.retain(|base| base.0 > x || base.1 > y);
        bases.insert(bases.partition_point(|base| base.0 >= x), (x, y));
        total += area(bases.iter().copied())
            * (height - boxes.get(place + 1).map_or(0.0, |next| next[2]));
    }
    total
}

/// The area of a union of rectangles, given the widest first.
fn area(corners: impl Iterator<Item = (f64, f64)>) -> f64 {
    let add =
        |(area, top): (f64, f64), (x, y): (f64, f64)| (area + x * (y - top).max(0.0), top.max(y));
    corners.fold((0.0, 0.0), add).0
}

/// From how far the union reaches along fixed directions (Deng and Zhang, 2019).
fn estimate(boxes: &[Point], dimensions: usize) -> f64 {
    static INVERSES: [OnceLock<Vec<Vec<f64>>>; OBJECTIVES] =
        [const { OnceLock::new() }; OBJECTIVES];
    let inverses = INVERSES[dimensions - 1].get_or_init(|| inverse_directions(dimensions));
    let mut reaches = [0.0; DIRECTIONS];
    for corner in boxes {
        let mut own = [f64::MAX; DIRECTIONS];
        for (side, inverses) in corner.iter().zip(inverses) {
            for (own, inverse) in own.iter_mut().zip(inverses) {
                *own = if side * inverse < *own { side * inverse } else { *own };
            }
        }
        reaches
            .iter_mut()
            .zip(own)
            .for_each(|(reach, own)| *reach = if own > *reach { own } else { *reach });
    }
    let power = |reach: &f64| (0..dimensions).map(|_| reach).product::<f64>();
    // The volume of the unit ball's positive part.
    let ball: f64 =
        (2..=dimensions).rev().step_by(2).map(|count| FRAC_PI_2 / count as f64).product();
    ball * reaches.iter().map(power).sum::<f64>() / DIRECTIONS as f64
}

/// For each dimension, one over each direction's part in it.
fn inverse_directions(dimensions: usize) -> Vec<Vec<f64>> {
    let (mut stream, mut inverses) = (Stream::new(0), vec![Vec::new(); dimensions]);
    for _ in 0..DIRECTIONS {
        let parts: Vec<f64> = (0..dimensions).map(|_| stream.normal().abs()).collect();
        let length = parts.iter().map(|part| part * part).sum::<f64>().sqrt();
        inverses.iter_mut().zip(parts).for_each(|(all, part)| all.push(length / part));
    }
    inverses
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::point::point;

    /// Counts the unit cells below 4 that some point covers.
    fn by_cells(points: &[Point], objectives: usize) -> f64 {
        let cell = |number: usize| std::array::from_fn(|at| (number >> (2 * at) & 3) as f64);
        let is_covered = |number: &usize| points.iter().any(|point| covers(point, &cell(*number)));
        (0..1 << (2 * objectives)).filter(is_covered).count() as f64
    }

    #[test]
    fn volumes_equal_a_count_of_cells() {
        let mut stream = Stream::new(1);
        for objectives in (2..=OBJECTIVES).flat_map(|count| [count; 5]) {
            let mut draw = || {
                point(
                    &(0..objectives)
                        .map(|_| stream.below(9) as f64 / 2.0)
                        .map(f64::floor)
                        .collect::<Vec<_>>(),
                )
            };
            let points: Vec<Point> = (0..40).map(|_| draw()).collect();
            let reference =
                Reference { point: [4.0; OBJECTIVES], halves: [2.0; OBJECTIVES], objectives };
            let cells = by_cells(&points, objectives);
            assert_eq!(reference.exact_volume(&points), cells, "{objectives}");
            let tolerance = if objectives > MOST_EXACT { 0.2 } else { 0.0 };
            assert!(
                (reference.quick_volume(&points) - cells).abs() <= tolerance * cells,
                "{objectives}"
            );
        }
    }

    #[test]
    fn any_finite_front_has_a_finite_volume() {
        for costs in [
            &[[3.0, 0.0]][..],
            &[[f64::MAX, f64::MIN], [f64::MIN, f64::MAX]],
            &[[1e-320, 0.0], [0.0, 1e-320]],
        ] {
            let points: Vec<_> = costs.iter().map(|costs| point(costs)).collect();
            let reference = Reference::beyond(&points, 2);
            assert!(
                reference.exact_volume(&points).is_finite()
                    && reference.costs().iter().all(|cost| cost.is_finite())
            );
        }
    }
}
