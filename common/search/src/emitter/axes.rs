//! The search along the axes: it varies one gene of a fixed point at a time, and then puts each gene's
//! best value together. Where the score is a sum of a term for each gene, that finds the optimum
//! among any number of local ones. It gives up as soon as such a sum predicts wrongly.

use archipel_core::fitness::Evaluation;
use archipel_core::random::Stream;
use archipel_core::space::{Gene, Space};
use serde::{Deserialize, Serialize};

use crate::emitter::contract::{Context, Cost, Emitter, Told};
use crate::emitter::numbers;
use crate::emitter::place::Place;
use crate::emitter::ticket::{Candidate, Ticket};

/// A predicted gain may be off by this share of itself.
const TOLERANCE: f64 = 0.01;
/// The most values that it tries of a gene before a prediction has held.
const TRIAL_VALUES: usize = 60;
/// The most values that it tries of one gene.
const MOST_VALUES: usize = 600;

#[derive(Clone, Serialize, Deserialize)]
pub struct Axes {
    base: Place,
    /// For each gene, its positions in order, each with its cost over the base's. Those that are
    /// under way have NaN.
    lines: Vec<Vec<(f64, f64)>>,
    asked: usize,
    /// The points that put the best values together and are under way, with their predicted gains.
    sums: Vec<(Vec<f64>, f64)>,
    /// The gain of the latest such point, and whether a prediction has held yet.
    tried: f64,
    is_confirmed: bool,
    is_over: bool,
}

impl Axes {
    pub fn new(space: &Space, base: &Evaluation) -> Self {
        let base = Place::of(space, base);
        let lines = base.positions.iter().map(|&position| vec![(position, 0.0)]).collect();
        let is_over = !base.fitness.is_feasible() || base.positions.len() < 2;
        Self { base, lines, asked: 0, sums: Vec::new(), tried: 0.0, is_confirmed: false, is_over }
    }

    fn propose(&mut self, space: &Space, stream: &mut Stream) -> Vec<f64> {
        let (sum, gains): (Vec<f64>, Vec<f64>) =
            self.lines.iter().map(|line| line[lowest(line)]).unzip();
        let gain: f64 = gains.iter().sum();
        let is_mixed = gains.iter().filter(|&&gain| gain < 0.0).count() > 1;
        if is_mixed && gain < self.tried && self.sums.len() < 2 {
            self.tried = gain;
            self.sums.push((sum.clone(), gain));
            return sum;
        }
        let (gene, turn) = (self.asked % self.lines.len(), self.asked / self.lines.len());
        self.asked += 1;
        self.is_over |= turn >= MOST_VALUES || !self.is_confirmed && turn >= TRIAL_VALUES;
        let line = &mut self.lines[gene];
        let near = if turn % 3 == 1 { near_lowest(line, stream) } else { None };
        let position = near.unwrap_or_else(|| in_easiest_gap(line, stream));
        let legal = |(gene, _): (Gene, _)| gene.position_of(gene.value_at(position));
        let position = numbers::genes(space).nth(gene).map_or(position, legal);
        if let Err(at) = line.binary_search_by(|(known, _)| known.total_cmp(&position)) {
            line.insert(at, (position, f64::NAN));
        }
        let mut point = self.base.positions.clone();
        point[gene] = position;
        point
    }

    fn take(&mut self, Place { positions, fitness }: &Place) {
        let rise =
            if fitness.is_feasible() { fitness.cost - self.base.fitness.cost } else { f64::MAX };
        let mut changed =
            (0..positions.len()).filter(|&gene| positions[gene] != self.base.positions[gene]);
        match (changed.next(), changed.next()) {
            (Some(gene), None) => {
                let line = &mut self.lines[gene];
                let distance = |at: &usize| (line[*at].0 - positions[gene]).abs();
                let nearest = (0..line.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
                line[nearest.unwrap_or(0)].1 = rise;
            }
            (Some(_), Some(_)) if !self.sums.is_empty() => {
                let error = |at: &usize| (self.sums[*at].1 - rise).abs();
                let at =
                    (0..self.sums.len()).min_by(|a, b| error(a).total_cmp(&error(b))).unwrap_or(0);
                self.is_confirmed = error(&at) <= TOLERANCE * rise.abs();
                self.is_over |= !self.is_confirmed;
                self.sums.remove(at);
            }
            _ => {}
        }
    }
}

impl Emitter for Axes {
    fn ask(&mut self, context: &mut Context, count: usize) -> Vec<Candidate> {
        let space = &context.domain.space;
        let genomes =
            (0..count).map(|_| numbers::genome(space, &self.propose(space, context.stream)));
        genomes.map(|genome| Candidate::new(genome, Ticket::Plain)).collect()
    }

    fn tell(&mut self, context: &mut Context, told: &[Told]) {
        let own = told.iter().filter(|one| matches!(one.ticket, Ticket::Plain));
        own.for_each(|one| self.take(&Place::of(&context.domain.space, one.evaluation)));
    }

    fn is_over(&self) -> bool {
        self.is_over
    }

    fn is_confirmed(&self) -> bool {
        self.is_confirmed
    }

    fn cost(&self, _: u64, count: u64) -> Cost {
        Cost { ask: 10_000 * count, tell: 0 }
    }
}

fn lowest(line: &[(f64, f64)]) -> usize {
    let known = (0..line.len()).filter(|&at| !line[at].1.is_nan());
    known.min_by(|&a, &b| line[a].1.total_cmp(&line[b].1)).unwrap_or(0)
}

/// The bottom of the parabola through a low local minimum and its neighbours, if that promises a new best.
fn near_lowest(line: &[(f64, f64)], stream: &mut Stream) -> Option<f64> {
    let best = line[lowest(line)].1;
    let bottom = |three: &[(f64, f64)]| {
        let &[(a, fa), (b, fb), (c, fc)] = three else { return None };
        let (left, right) = ((fb - fa) / (b - a), (fc - fb) / (c - b));
        let curvature = (right - left) / (c - a);
        let at = (a + b) / 2.0 - left / (2.0 * curvature);
        let value = fb - curvature * (at - b) * (at - b);
        // A long side that never shortens would slow the parabolas down.
        let far = if b - a > c - b { a } else { c };
        let is_lopsided = (far - b).abs() > 0.9 * (c - a);
        let at = if is_lopsided && stream.chance(0.5) {
            b + (far - b) * libm::pow(0.1, 1.0 + stream.unit())
        } else {
            at
        };
        (left < 0.0 && right > 0.0 && value < best && at != b).then_some((value, at))
    };
    line.windows(3).filter_map(bottom).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, at)| at)
}

/// The middle of the gap in which a new best needs the gentlest dip (Langerman, Serbia and Bersini's
/// STEP, 1994), after the two ends of the range.
fn in_easiest_gap(line: &[(f64, f64)], stream: &mut Stream) -> f64 {
    if line[0].0 > 0.0 && line.len() < 3 {
        return 0.0;
    }
    if line[line.len() - 1].0 < 1.0 && line.len() < 3 {
        return 1.0;
    }
    let mut known: Vec<f64> =
        line.iter().map(|(_, cost)| *cost).filter(|cost| !cost.is_nan()).collect();
    known.sort_by(f64::total_cmp);
    let margin = 0.01 * (known[known.len() / 2] - known[0]) + f64::MIN_POSITIVE;
    let depth = |cost: f64| (cost - known[0] + margin).sqrt();
    let ease = |pair: &[(f64, f64)]| {
        let [a, b] = [pair[0].1, pair[1].1];
        let usual = known[known.len() / 2];
        let [a, b] = [[a, b], [b, a]].map(|[own, other]| {
            if !own.is_nan() {
                own
            } else if other.is_nan() {
                usual
            } else {
                other
            }
        });
        (pair[1].0 - pair[0].0) / (depth(a) + depth(b))
    };
    let gap = line.windows(2).max_by(|a, b| ease(a).total_cmp(&ease(b)));
    gap.map_or(stream.unit(), |gap| gap[0].0 + (gap[1].0 - gap[0].0) * stream.between(0.4, 0.6))
}
