//! The costs of the points that a full archive has dropped. Without them, a later and worse point could
//! take the place of one.

use serde::{Deserialize, Serialize};

use crate::archive::point::{Point, Range, covers};

/// A query skips a whole group by its bounds.
const GROUP_SIZE: usize = 32;
/// New points are grouped as they come. All are sorted anew once one in so many is new.
const NEW_SHARE: usize = 8;

/// It covers every point that it was given. Once it is full, it replaces pairs of neighbours by the least
/// of their costs, and so covers a little more.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Dropped {
    groups: Vec<Group>,
    /// Points since the last sorting.
    added: usize,
}

#[derive(Clone, Serialize, Deserialize)]
struct Group {
    points: Vec<Point>,
    /// Bounds on their costs.
    low: Point,
    high: Point,
}

impl Group {
    fn new(points: Vec<Point>) -> Self {
        let Range { low, high } = Range::of(&points);
        Self { points, low, high }
    }
}

impl Dropped {
    /// The more objectives, the further apart neighbours lie, and the more a merged pair covers.
    pub fn capacity(objectives: usize) -> usize {
        match objectives {
            ..=2 => 2048,
            3 => 8192,
            _ => 32_768,
        }
    }

    pub fn covers(&self, point: &Point) -> bool {
        let mut near = self.groups.iter().filter(|group| covers(&group.low, point));
        near.any(|group| group.points.iter().any(|own| covers(own, point)))
    }

    pub fn insert(&mut self, point: Point, objectives: usize) {
        for group in self.groups.iter_mut().filter(|group| covers(&point, &group.high)) {
            group.points.retain(|own| !covers(&point, own));
        }
        let last = self.groups.pop_if(|last| last.points.len() < GROUP_SIZE);
        let mut points = last.map_or_else(Vec::new, |last| last.points);
        points.push(point);
        self.groups.push(Group::new(points));
        self.added += 1;
        if self.added > GROUP_SIZE * (2 + self.groups.len() / NEW_SHARE) {
            self.regroup(objectives);
        }
    }

    fn regroup(&mut self, objectives: usize) {
        let mut points: Vec<Point> = self.groups.drain(..).flat_map(|group| group.points).collect();
        let range = Range::without_penalties(&points);
        if points.len() > Self::capacity(objectives) {
            sort_into_groups(&mut points, 2, &range);
            points = merge_closer_pairs(&points, &range);
        }
        sort_into_groups(&mut points, GROUP_SIZE, &range);
        self.groups = points.chunks(GROUP_SIZE).map(|points| Group::new(points.into())).collect();
        self.added = 0;
    }
}

/// Each objective's width of the box round some points, as a share of `range`.
fn widths(points: &[Point], range: &Range) -> Point {
    let own = Range::of(points);
    let (low, high) = (range.scale(&own.low), range.scale(&own.high));
    // A penalty's scaled cost may be infinite.
    std::array::from_fn(|at| high[at].min(f64::MAX) - low[at].min(f64::MAX))
}

/// Orders points as the leaves of a k-d tree, so that each `size` in a row lie together. `size` is a power
/// of two.
fn sort_into_groups(points: &mut [Point], size: usize, range: &Range) {
    if points.len() <= size {
        return;
    }
    let widths = widths(points, range);
    let widest = (0..widths.len()).max_by(|&a, &b| widths[a].total_cmp(&widths[b])).unwrap_or(0);
    points.sort_by(|a, b| a[widest].total_cmp(&b[widest]));
    let (left, right) = points.split_at_mut(points.len().next_power_of_two() / 2);
    sort_into_groups(left, size, range);
    sort_into_groups(right, size, range);
}

/// Merges the half of the pairs whose points lie closest.
fn merge_closer_pairs(points: &[Point], range: &Range) -> Vec<Point> {
    let mut pairs: Vec<(f64, &[Point])> =
        points.chunks(2).map(|pair| (widths(pair, range).iter().sum(), pair)).collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (close, far) = pairs.split_at(pairs.len() / 2);
    let merged = close.iter().map(|(_, pair)| Range::of(*pair).low);
    merged.chain(far.iter().flat_map(|(_, pair)| pair.iter().copied())).collect()
}

#[cfg(test)]
mod tests {
    use archipel_core::random::Stream;

    use super::*;
    use crate::archive::point::point;

    /// Its costs add up to 1, so that no two such points cover each other.
    fn on_plane(objectives: usize, stream: &mut Stream) -> Point {
        let parts: Vec<f64> = (0..objectives).map(|_| stream.unit()).collect();
        point(&parts.iter().map(|part| part / parts.iter().sum::<f64>()).collect::<Vec<_>>())
    }

    #[test]
    fn it_stays_bounded_covers_all_that_it_was_given_and_little_else() {
        for (objectives, lead) in [(2, 0.002), (3, 0.05)] {
            let (mut stream, mut dropped) = (Stream::new(1), Dropped::default());
            let capacity = Dropped::capacity(objectives);
            let mut given: Vec<_> =
                (0..5 * capacity).map(|_| on_plane(objectives, &mut stream)).collect();
            given[0][..2].copy_from_slice(&[-1.0, f64::MAX]);
            for point in &given {
                if !dropped.covers(point) {
                    dropped.insert(*point, objectives);
                }
                assert!(dropped.groups.len() * GROUP_SIZE < capacity * 5 / 4);
            }
            assert!(given.iter().all(|point| dropped.covers(point)));
            let is_covered_ahead =
                |point: &&Point| dropped.covers(&point.map(|cost| cost * (1.0 - lead)));
            assert!(given.iter().filter(is_covered_ahead).count() < given.len() / 100);
        }
    }
}
