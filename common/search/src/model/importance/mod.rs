//! Which parameters matter: each one's share of the total Sobol indices, with an interval.
//!
//! A search narrows the parameters that matter most, so in its own samples those seem to matter least.
//! Hence a Bayesian model is fitted to evaluations that lie far apart, and is asked about the whole range. The
//! interval comes from the many functions that could have given those scores.
//!
//! The constants in this folder were chosen on the generated functions of `benches/importance`.

mod activity;
mod basis;
mod chain;
mod effects;
mod kernel;
mod shares;
#[cfg(test)]
mod tests;

use activity::Activity;
use archipel_core::problem::{Column, Problem};
use archipel_core::statistics::Extent;
use basis::Basis;
use effects::Terms;
use kernel::Design;
use shares::Model;
pub use shares::Share;

/// The evaluations that the model is fitted to.
const POINTS: usize = 400;
/// Points form a crowd within about this mean square of their inputs' differences.
const CROWD: f64 = 0.02;
/// A model must predict this share of the variance. If it cannot, one of the ranks may stand in, with the second.
const LEAST_FIT: f64 = 0.1;
const LEAST_FIT_OF_RANKS: f64 = 0.3;
/// It takes so many feasible evaluations, and one more for each column.
const LEAST_ROWS: usize = 10;
/// A search that has covered less of the usual parameter's range says nothing about the bounds.
const LEAST_COVERAGE: f64 = 0.3;

/// Each parameter's share of its range, or its option's index. `None` where it is inactive.
type Input = Vec<Option<f64>>;

/// A feasible evaluation, with a score for each objective.
pub struct Row<'a> {
    pub genes: &'a [f64],
    pub scores: Vec<f64>,
    /// Its generation and island, whose evaluations all play the same seeds.
    pub seeds: (u64, u32),
}

pub enum Importance {
    /// With how many feasible evaluations are needed.
    TooFew(usize),
    Constant,
    Unexplained,
    Found(Shares),
}

pub struct Shares {
    /// For each column. They add up to 1.
    pub shares: Vec<Share>,
    /// The share of the variance that the model predicts, each score from the others.
    pub fit: f64,
    pub points: usize,
    /// Whether it is about the bounds, and not only the range that was searched.
    pub is_within_bounds: bool,
    /// Whether the model is of the scores' ranks, since it could not follow the scores.
    pub is_of_ranks: bool,
}

/// The importances of the columns, for each objective. The same rows always give the same.
pub fn importances(problem: &Problem, columns: &[Column], rows: &[Row]) -> Vec<Importance> {
    let needed = LEAST_ROWS + columns.len();
    let objectives = 0..problem.domain.objectives;
    if rows.len() < needed {
        return objectives.map(|_| Importance::TooFew(needed)).collect();
    }
    let (ranges, is_within_bounds) = ranges(problem, columns, rows);
    let input = |row: &Row| -> Input {
        let position = |((value, column), range): ((Option<f64>, &Column), &Extent)| {
            let gene = column.gene;
            value.map(
                |value| if gene.is_number() { range.share(gene.position_of(value)) } else { value },
            )
        };
        problem.column_values(columns, row.genes).zip(columns).zip(&ranges).map(position).collect()
    };
    let inputs: Vec<Input> = rows.iter().map(input).collect();
    let chosen = far_apart(&inputs, POINTS);
    let activity = Activity::new(problem, columns, rows[0].genes);
    // Products grow with the square of the columns, so with more columns each pair has fewer.
    let paired = match columns.len() {
        ..=12 => 4,
        13..=24 => 2,
        _ => 1,
    };
    let basis = |at: usize| {
        let own: Vec<_> = chosen.iter().map(|&row| inputs[row][at]).collect();
        Basis::new(&columns[at], ranges[at], &own, paired)
    };
    let design = Design {
        bases: (0..columns.len()).map(basis).collect(),
        seeds: chosen.iter().map(|&row| rows[row].seeds).collect(),
        crowds: crowds(&chosen.iter().map(|&row| flat(&inputs[row])).collect::<Vec<_>>()),
        is_noisy: problem.domain.noisy,
        has_products: columns.len() <= 64,
        dependent_pairs: activity.dependent_pairs(),
    };
    let terms = Terms::new(&design, &activity);
    let importance = |objective: usize| {
        let score = |&at: &usize| rows[at].scores.get(objective).copied().unwrap_or(0.0);
        let scores: Vec<f64> = chosen.iter().map(score).collect();
        let extent = Extent::of(scores.iter().copied());
        if extent.low == extent.high {
            return Importance::Constant;
        }
        let (mut model, mut is_of_ranks) =
            (Model::of(&design, &terms, scores.iter().map(|&score| extent.share(score))), false);
        if model.fit < LEAST_FIT {
            let rank = |own: &f64| scores.iter().filter(|other| *other < own).count() as f64;
            let of_ranks = Model::of(&design, &terms, scores.iter().map(rank));
            if of_ranks.fit > LEAST_FIT_OF_RANKS {
                (model, is_of_ranks) = (of_ranks, true);
            }
        }
        let (shares, fit, points) = (model.shares(), model.fit, chosen.len());
        if fit.is_nan() || fit < LEAST_FIT || shares.iter().any(|one| one.share.is_nan()) {
            return Importance::Unexplained;
        }
        Importance::Found(Shares { shares, fit, points, is_within_bounds, is_of_ranks })
    };
    objectives.map(importance).collect()
}

/// Each column's positions that count, and whether those are all within its bounds.
fn ranges(problem: &Problem, columns: &[Column], rows: &[Row]) -> (Vec<Extent>, bool) {
    let values: Vec<Vec<_>> =
        rows.iter().map(|row| problem.column_values(columns, row.genes).collect()).collect();
    let searched = |(at, column): (usize, &Column)| {
        Extent::of(values.iter().filter_map(|all| Some(column.gene.position_of(all[at]?))))
    };
    let (mut ranges, whole): (Vec<_>, _) =
        (columns.iter().enumerate().map(searched).collect(), Extent { low: 0.0, high: 1.0 });
    let is_covered = |range: &&Extent| range.high - range.low >= LEAST_COVERAGE;
    let is_within_bounds = 2 * ranges.iter().filter(is_covered).count() > ranges.len();
    for (at, (range, column)) in ranges.iter_mut().zip(columns).enumerate() {
        // One whose bounds are a mere formality keeps its searched range.
        let is_bounded = is_within_bounds && range.high - range.low >= LEAST_COVERAGE / 10.0;
        let is_rare = values.iter().filter(|all| all[at].is_some()).count() < LEAST_ROWS;
        if is_bounded || is_rare || range.low == range.high || !column.gene.is_number() {
            *range = whole;
        }
    }
    (ranges, is_within_bounds)
}

/// An inactive gene lies a little outside its range.
fn flat(input: &Input) -> Vec<f64> {
    input.iter().map(|x| x.unwrap_or(-0.5)).collect()
}

/// Any two options are 1 apart.
fn square_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| ((a - b) * (a - b)).min(1.0)).sum()
}

/// The places of up to `count` inputs, each the farthest from those before it.
fn far_apart(inputs: &[Input], count: usize) -> Vec<usize> {
    let flat: Vec<Vec<f64>> = inputs.iter().map(flat).collect();
    let (mut nearest, mut chosen) = (vec![f64::MAX; inputs.len()], Vec::new());
    while chosen.len() < count.min(inputs.len()) {
        let next =
            (0..inputs.len()).max_by(|&a, &b| nearest[a].total_cmp(&nearest[b])).unwrap_or(0);
        for (nearest, other) in nearest.iter_mut().zip(&flat) {
            *nearest = nearest.min(square_distance(other, &flat[next]));
        }
        nearest[next] = -1.0;
        chosen.push(next);
    }
    chosen
}

/// How many points lie about each, with itself.
fn crowds(points: &[Vec<f64>]) -> Vec<f64> {
    let nearness =
        |a: &[f64], b: &[f64]| libm::exp(-square_distance(a, b) / (CROWD * a.len() as f64));
    points.iter().map(|own| points.iter().map(|other| nearness(own, other)).sum()).collect()
}
