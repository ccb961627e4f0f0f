//! Several objectives. One point *dominates* another if it is worse in none and better in one, and a
//! *front* is points of which none dominates another.

use crate::archive::penalties::PenaltyLimits;
use crate::archive::point::{Point, Range, by_costs, covers};

/// The places of the points that no other dominates, and of equal ones the first.
pub(crate) fn undominated(points: &[Point], objectives: usize) -> Vec<usize> {
    if objectives == 2 {
        return undominated_of_two(points);
    }
    let mut kept: Vec<usize> = Vec::new();
    for (place, point) in points.iter().enumerate() {
        if !kept.iter().any(|&other| covers(&points[other], point)) {
            kept.retain(|&other| !covers(point, &points[other]));
            kept.push(place);
        }
    }
    kept
}

/// In the order of the first cost, they are those that set a record in the second.
fn undominated_of_two(points: &[Point]) -> Vec<usize> {
    // Adding 0 makes -0 equal to 0.
    let mut sorted: Vec<_> = points
        .iter()
        .enumerate()
        .map(|(place, point)| (point[0] + 0.0, point[1] + 0.0, place))
        .collect();
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.total_cmp(&b.1)));
    let (mut is_kept, mut record) = (vec![false; points.len()], f64::INFINITY);
    for (_, second, place) in sorted {
        (is_kept[place], record) = (second < record, record.min(second));
    }
    (0..points.len()).filter(|&place| is_kept[place]).collect()
}

/// The place of the point nearest the ideal one, with each objective scaled to their range. Penalised
/// points take no part.
pub(crate) fn compromise(points: &[Point]) -> Option<usize> {
    let limits = PenaltyLimits::of(points);
    let real = || points.iter().enumerate().filter(|(_, point)| !limits.is_penalised(point));
    let range = Range::of(real().map(|(_, point)| point));
    let distance = |point| range.scale(point).iter().map(|share| share * share).sum::<f64>();
    real()
        .map(|(place, point)| (place, distance(point)))
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(place, _)| place)
}

/// The places of up to `count` points at even steps along a front. Each `turn` shifts them, so that in
/// time any point is picked.
pub(crate) fn spread(points: &[Point], count: usize, turn: u64) -> Vec<usize> {
    const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
    let mut places: Vec<usize> = (0..points.len()).collect();
    places.sort_by(|&a, &b| by_costs(&points[a], &points[b]));
    let (count, shift) = (count.min(places.len()), (turn as f64 * GOLDEN_RATIO).fract());
    let step = |at: usize| ((at as f64 + shift) * places.len() as f64 / count as f64) as usize;
    (0..count).map(|at| places[step(at).min(places.len() - 1)]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::point::point;

    #[test]
    fn the_compromise_goes_by_scaled_costs_of_undominated_points() {
        let points = [[0.0, 1000.0], [0.5, 600.0], [0.4, 400.0], [0.4, 400.0], [1.0, 0.0]]
            .map(|costs| point(&costs));
        assert_eq!(undominated(&points, 2), [0, 2, 4]);
        assert_eq!(compromise(&points), Some(2));
        assert_eq!(
            compromise(&[
                point(&[f64::MAX, f64::MIN]),
                point(&[0.0; 2]),
                point(&[f64::MIN, f64::MAX])
            ]),
            Some(1)
        );
    }

    #[test]
    fn sorting_two_objectives_finds_what_comparing_all_pairs_does() {
        let mut stream = archipel_core::random::Stream::new(1);
        for count in (0..20).flat_map(|count| [count; 20]) {
            let mut cost = || [-1.0, -0.0, 0.0, 1.0, f64::MAX][stream.below(5)];
            let points: Vec<_> = (0..count).map(|_| point(&[cost(), cost()])).collect();
            assert_eq!(undominated(&points, 2), undominated(&points, 3), "{points:?}");
        }
    }

    #[test]
    fn migrants_lie_far_apart_and_every_point_has_its_turn() {
        let points: Vec<_> = (0..10).rev().map(|at| point(&[at.into(), (9 - at).into()])).collect();
        let turns: Vec<_> = (0..8).map(|turn| spread(&points, 2, turn)).collect();
        assert!(turns.iter().all(|pair| pair[0] - pair[1] == 5), "{turns:?}");
        assert!((0..10).all(|place| turns.concat().contains(&place)), "{turns:?}");
    }
}
