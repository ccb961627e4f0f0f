//! Which points of a front to keep where there is no room for all. One at a time goes, the one that
//! its neighbours replace best.

use serde::{Deserialize, Serialize};

use crate::archive::penalties::PenaltyLimits;
use crate::archive::point::{Point, Range, by_costs};

/// Where room is short, penalised points get one place in so many. They may be a real, far end of the front.
const PLACES_PER_PENALISED: usize = 10;

/// How a point's distance from the others is measured.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Spacing {
    /// The gap between its two neighbours, summed over the objectives (Deb and others, 2002).
    Crowding,
    /// To the nearest other, in only those objectives in which that is worse (Li, Yang and Liu, 2014). So
    /// it also drops points that lag behind, which dominance hardly does among many objectives.
    Shifted,
    /// With two objectives: the area that it alone dominates.
    Area,
}

/// The places of the `count` points to keep, the most isolated first and the penalised last.
pub fn thin(points: &[Point], objectives: usize, count: usize, spacing: Spacing) -> Vec<usize> {
    let limits = PenaltyLimits::of(points);
    if !points.iter().any(|point| limits.is_penalised(point)) {
        return thin_evenly(points, objectives, count, spacing);
    }
    let (penalised, real): (Vec<usize>, Vec<usize>) =
        (0..points.len()).partition(|&place| limits.is_penalised(&points[place]));
    let thin_part = |places: &[usize], count| {
        let part: Vec<Point> = places.iter().map(|&place| points[place]).collect();
        Vec::from_iter(thin_evenly(&part, objectives, count, spacing).iter().map(|&at| places[at]))
    };
    let mut kept = thin_part(&real, count - penalised.len().min(count / PLACES_PER_PENALISED));
    kept.extend(thin_part(&penalised, count - kept.len()));
    kept
}

fn thin_evenly(points: &[Point], objectives: usize, count: usize, spacing: Spacing) -> Vec<usize> {
    let range = Range::of(points);
    let scaled: Vec<Point> = points.iter().map(|point| range.scale(point)).collect();
    match spacing {
        Spacing::Shifted => keep(Nearest::new(&scaled, objectives), points.len(), count),
        Spacing::Crowding => keep(Neighbours::new(&scaled, objectives, false), points.len(), count),
        Spacing::Area => keep(Neighbours::new(&scaled, 1, true), points.len(), count),
    }
}

trait Distances {
    fn all(&self) -> &[f64];

    /// `left` no longer has it.
    fn remove(&mut self, place: usize, left: &[usize]);
}

fn keep(mut distances: impl Distances, total: usize, count: usize) -> Vec<usize> {
    let mut left: Vec<usize> = (0..total).collect();
    while left.len() > count {
        let all = distances.all();
        let (mut closest, mut least) = (0, f64::INFINITY);
        for (at, &place) in left.iter().enumerate() {
            if all[place] < least {
                (closest, least) = (at, all[place]);
            }
        }
        let place = left.remove(closest);
        distances.remove(place, &left);
    }
    left.sort_by(|&a, &b| distances.all()[b].total_cmp(&distances.all()[a]));
    left
}

struct Neighbours<'a> {
    points: &'a [Point],
    /// By objective and point: the one before it and the one after.
    links: Vec<Vec<[Option<usize>; 2]>>,
    is_area: bool,
    distances: Vec<f64>,
}

impl<'a> Neighbours<'a> {
    fn new(points: &'a [Point], objectives: usize, is_area: bool) -> Self {
        let links = (0..objectives).map(|objective| {
            let mut order: Vec<usize> = (0..points.len()).collect();
            order.sort_by(|&a, &b| {
                points[a][objective]
                    .total_cmp(&points[b][objective])
                    .then_with(|| by_costs(&points[a], &points[b]))
            });
            let mut links = vec![[None; 2]; points.len()];
            for pair in order.windows(2) {
                (links[pair[0]][1], links[pair[1]][0]) = (Some(pair[1]), Some(pair[0]));
            }
            links
        });
        let mut all = Self { points, links: links.collect(), is_area, distances: Vec::new() };
        all.distances = (0..points.len()).map(|place| all.distance(place)).collect();
        all
    }

    fn distance(&self, place: usize) -> f64 {
        let (points, own) = (self.points, &self.points[place]);
        let gap = |(objective, links): (usize, &Vec<[Option<usize>; 2]>)| match links[place] {
            [Some(before), Some(after)] if self.is_area => {
                (points[after][0] - own[0]) * (points[before][1] - own[1])
            }
            [Some(before), Some(after)] => points[after][objective] - points[before][objective],
            _ => f64::INFINITY,
        };
        self.links.iter().enumerate().map(gap).sum()
    }
}

impl Distances for Neighbours<'_> {
    fn all(&self) -> &[f64] {
        &self.distances
    }

    fn remove(&mut self, place: usize, _: &[usize]) {
        for objective in 0..self.links.len() {
            let [before, after] = self.links[objective][place];
            for (neighbour, side, new) in [(before, 1, after), (after, 0, before)] {
                let Some(neighbour) = neighbour else { continue };
                self.links[objective][neighbour][side] = new;
                self.distances[neighbour] = self.distance(neighbour);
            }
        }
    }
}

struct Nearest<'a> {
    points: &'a [Point],
    /// For each point. The best in an objective has none, and stays.
    nearest: Vec<Option<usize>>,
    distances: Vec<f64>,
}

impl<'a> Nearest<'a> {
    /// The weight of the other objectives in the choice of one's best. Without it, a point that is better
    /// by a hair and far worse elsewhere would stay, and stretch the range.
    const TRADE: f64 = 0.01;

    fn new(points: &'a [Point], objectives: usize) -> Self {
        let places: Vec<usize> = (0..points.len()).collect();
        let mut all =
            Self { points, nearest: vec![None; places.len()], distances: vec![0.0; places.len()] };
        places.iter().for_each(|&place| all.find_nearest(place, &places));
        for objective in 0..objectives {
            let cost = |place: usize| {
                points[place][objective] + Self::TRADE * points[place].iter().sum::<f64>()
            };
            if let Some(&best) = places.iter().min_by(|&&a, &&b| cost(a).total_cmp(&cost(b))) {
                (all.nearest[best], all.distances[best]) = (None, f64::INFINITY);
            }
        }
        all
    }

    fn find_nearest(&mut self, place: usize, among: &[usize]) {
        let (own, mut nearest, mut least) = (&self.points[place], None, f64::INFINITY);
        for &other in among.iter().filter(|&&other| other != place) {
            let worse: Point =
                std::array::from_fn(|at| (self.points[other][at] - own[at]).max(0.0));
            let distance = worse.iter().map(|by| by * by).sum();
            if distance < least {
                (nearest, least) = (Some(other), distance);
            }
        }
        (self.nearest[place], self.distances[place]) = (nearest, least);
    }
}

impl Distances for Nearest<'_> {
    fn all(&self) -> &[f64] {
        &self.distances
    }

    fn remove(&mut self, removed: usize, left: &[usize]) {
        for &place in left {
            if self.nearest[place] == Some(removed) {
                self.find_nearest(place, left);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::point::point;

    #[test]
    fn a_crowd_is_thinned_and_the_ends_stay() {
        let firsts = [0.5, 0.0, 0.49, 0.51, 0.25, 1.0, 0.505, 0.75];
        let points = firsts.map(|first| point(&[first, 1000.0 * (1.0 - first)]));
        for spacing in [Spacing::Crowding, Spacing::Shifted, Spacing::Area] {
            let mut kept: Vec<_> =
                thin(&points, 2, 5, spacing).iter().map(|&at| (4.0 * firsts[at]).round()).collect();
            assert_eq!(kept[..2], [0.0, 4.0], "{spacing:?}");
            kept.sort_by(f64::total_cmp);
            assert_eq!(kept, [0.0, 1.0, 2.0, 3.0, 4.0], "{spacing:?}");
        }
    }
}
