//! Which parameters matter: each one's total Sobol index, on a spline model of the score.
//!
//! A search narrows the parameters that matter most, so in its own samples those seem to matter least.
//! Hence the model is fitted to evaluations that lie far apart, and is asked about the whole range.

mod splines;
#[cfg(test)]
mod tests;

use archipel_core::problem::{Column, Problem};
use archipel_core::random::Stream;
use archipel_core::ranks::quantile;
use archipel_core::statistics::{Extent, mean};
use splines::{Folds, Input, Model, Start};

/// The evaluations that a model is fitted to. Noise needs more.
const POINTS: usize = 400;
const NOISY_POINTS: usize = 1200;
const DRAWS: usize = 1000;
/// Models of different parts of the points must agree on every share within this of their median.
const MOST_DISAGREEMENT: f64 = 0.1;
const LEAST_FIT: f64 = 0.25;
/// A search that has covered less of the usual parameter's range says nothing about the bounds.
const LEAST_COVERAGE: f64 = 0.3;

/// A feasible evaluation, with a score for each objective.
pub struct Row<'a> {
    pub genes: &'a [f64],
    pub scores: Vec<f64>,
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
    pub shares: Vec<f64>,
    pub fit: f64,
    pub points: usize,
    /// Whether it is about the bounds, and not only the range that was searched.
    pub is_within_bounds: bool,
    /// Whether the model is of the scores' ranks, since it could not follow the scores.
    pub is_of_ranks: bool,
}

/// The importances of the columns, for each objective.
pub fn importances(problem: &Problem, columns: &[Column], rows: &[Row]) -> Vec<Importance> {
    let needed = 20 + 3 * columns.len();
    let objectives = 0..problem.domain.objectives;
    if rows.len() < needed {
        return objectives.map(|_| Importance::TooFew(needed)).collect();
    }
    let (ranges, is_within_bounds) = ranges(problem, columns, rows);
    let input = |genes: &[f64]| -> Input {
        let position = |((value, column), range): ((Option<f64>, &Column), &Extent)| match column
            .gene
            .is_number()
        {
            true => Some(range.share(column.gene.position_of(value?))),
            false => value,
        };
        problem.column_values(columns, genes).zip(columns).zip(&ranges).map(position).collect()
    };
    let inputs: Vec<Input> = rows.iter().map(|row| input(row.genes)).collect();
    let chosen = far_apart(&inputs, if problem.domain.noisy { NOISY_POINTS } else { POINTS });
    let inputs: Vec<&Input> = chosen.iter().map(|&at| &inputs[at]).collect();
    let options: Vec<usize> = columns
        .iter()
        .map(|one| if one.gene.is_number() { 0 } else { one.options.len() })
        .collect();
    let importance = |objective: usize| {
        let scores: Vec<f64> = chosen
            .iter()
            .map(|&at| rows[at].scores.get(objective).copied().unwrap_or(0.0))
            .collect();
        let extent = Extent::of(scores.iter().copied());
        if extent.low == extent.high {
            return Importance::Constant;
        }
        let scaled: Vec<f64> = scores.iter().map(|&score| extent.share(score)).collect();
        let fit = |scores: &[f64]| {
            let [chosen, parabolas] = [Start::Constant, Start::Parabolas]
                .map(|start| Folds::fit(&inputs, scores, &options, start));
            // Parabolas credit an idle parameter with what they miss of the others, so they must do far better.
            if 4.0 * (1.0 - parabolas.fit) < 1.0 - chosen.fit { parabolas } else { chosen }
        };
        let (mut model, mut is_of_ranks) = (fit(&scaled), false);
        if model.fit < 2.0 * LEAST_FIT {
            let ranks: Vec<f64> = scores
                .iter()
                .map(|own| scores.iter().filter(|other| *other < own).count() as f64)
                .collect();
            let of_ranks = fit(&ranks);
            if of_ranks.fit > model.fit + LEAST_FIT / 2.0 {
                (model, is_of_ranks) = (of_ranks, true);
            }
        }
        if model.fit.is_nan() || model.fit < LEAST_FIT {
            return Importance::Unexplained;
        }
        let shares_by = |model: &Model| {
            let effects = total_effects(columns, rows[0].genes, &ranges, |genes| {
                model.predict(&input(genes))
            });
            let sum: f64 = effects.iter().sum();
            effects.iter().map(|effect| effect / sum).collect()
        };
        let each: Vec<Vec<f64>> = model.models.iter().map(shares_by).collect();
        // The median, since now and then one model credits a parameter by chance.
        let median = |at: usize| {
            let mut own: Vec<f64> = each.iter().map(|shares| shares[at]).collect();
            own.sort_by(f64::total_cmp);
            quantile(&own, 0.5)
        };
        let medians: Vec<f64> = (0..columns.len()).filter_map(median).collect();
        let sum: f64 = medians.iter().sum();
        let shares: Vec<f64> = medians.iter().map(|one| one / sum).collect();
        let agrees = |own: &Vec<f64>| {
            own.iter().zip(&shares).all(|(own, all)| (own - all).abs() <= MOST_DISAGREEMENT)
        };
        if !each.iter().all(agrees) {
            return Importance::Unexplained;
        }
        Importance::Found(Shares {
            shares,
            fit: model.fit,
            points: chosen.len(),
            is_within_bounds,
            is_of_ranks,
        })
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
    for (range, column) in ranges.iter_mut().zip(columns) {
        // One whose bounds are a mere formality keeps its searched range.
        let is_bounded = is_within_bounds && range.high - range.low >= LEAST_COVERAGE / 10.0;
        if is_bounded || range.low > range.high || !column.gene.is_number() {
            *range = whole;
        }
    }
    (ranges, is_within_bounds)
}

/// The places of up to `count` inputs, each the farthest from those before it.
fn far_apart(inputs: &[Input], count: usize) -> Vec<usize> {
    let flat: Vec<Vec<f64>> =
        inputs.iter().map(|input| input.iter().map(|x| x.unwrap_or(-0.5)).collect()).collect();
    let (mut nearest, mut chosen) = (vec![f64::MAX; inputs.len()], Vec::new());
    while chosen.len() < count.min(inputs.len()) {
        let next =
            (0..inputs.len()).max_by(|&a, &b| nearest[a].total_cmp(&nearest[b])).unwrap_or(0);
        for (nearest, other) in nearest.iter_mut().zip(&flat) {
            *nearest = nearest.min(
                other.iter().zip(&flat[next]).map(|(a, b)| ((a - b) * (a - b)).min(1.0)).sum(),
            );
        }
        nearest[next] = -1.0;
        chosen.push(next);
    }
    chosen
}

/// For each column, the mean square of what drawing it anew changes (Jansen, 1999). A parameter counts
/// only where it is active, and a choice also for those that it switches on.
fn total_effects(
    columns: &[Column],
    any: &[f64],
    ranges: &[Extent],
    predict: impl Fn(&[f64]) -> f64,
) -> Vec<f64> {
    let (mut stream, mut genes) = (Stream::new(0), any.to_vec());
    let mut draw = |column: &Column, range: &Extent| {
        column.gene.value_at(stream.between(range.low, range.high))
    };
    let mut squares = vec![Vec::new(); ranges.len()];
    for _ in 0..DRAWS.min(20 * DRAWS / ranges.len()) {
        for (column, range) in columns.iter().zip(ranges) {
            genes[column.place] = draw(column, range);
        }
        let before = predict(&genes);
        for ((column, range), squares) in columns.iter().zip(ranges).zip(&mut squares) {
            let kept = std::mem::replace(&mut genes[column.place], draw(column, range));
            let change = predict(&genes) - before;
            squares.push(change * change);
            genes[column.place] = kept;
        }
    }
    squares.into_iter().map(|squares| mean(squares.into_iter())).collect()
}
