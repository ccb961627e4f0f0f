//! The functions of one parameter from which the model is made. Over the parameter's range each has mean 0
//! and variance 1, and no two are correlated. So the variance of a weighted sum is the sum of its squared weights.

use archipel_core::problem::Column;
use archipel_core::ranks::quantile;
use archipel_core::statistics::Extent;

use crate::model::matrix::{add_scaled, dot};

const MOST_CURVES: usize = 11;
/// The kink's place among them.
const KINK: usize = 3;
/// A curve that differs less from a sum of earlier ones is left out.
const LEAST_NEW: f64 = 1e-3;
/// Later options count as one.
const MOST_OPTIONS: usize = 64;
/// Even steps over a number's range, which stand for all of it.
const GRID: usize = 256;

/// What a function is for. Each has a prior variance of its own for each of these.
#[derive(Clone, Copy)]
pub enum Part {
    /// A line and a parabola, or the options of a choice.
    Smooth,
    /// A kink, and higher polynomials.
    Rough,
    /// A factor of a product with another parameter's function.
    Paired,
}

pub const PARTS: [Part; 3] = [Part::Smooth, Part::Rough, Part::Paired];

pub struct Basis {
    /// Each function's value at each point. It is 0 where the parameter is inactive.
    functions: Vec<Vec<f64>>,
    /// For each part, each function's variance. They add up to 1, unless there is none.
    variances: [Vec<f64>; 3],
}

impl Basis {
    /// `inputs` are a number's shares of its `range`, or a choice's options. Up to `paired` curves, or
    /// twice as many options, are factors of products.
    pub fn new(column: &Column, range: Extent, inputs: &[Option<f64>], paired: usize) -> Self {
        let gene = column.gene;
        let functions = if gene.is_number() {
            let grid = (0..GRID).map(|step| {
                let position =
                    range.low + (range.high - range.low) * (step as f64 + 0.5) / GRID as f64;
                range.share(gene.position_of(gene.value_at(position)))
            });
            curves(grid.collect(), inputs)
        } else {
            contrasts(gene.bounds().1 as usize + 1, inputs)
        };
        // Higher degrees are expected to have less of the variance.
        let variance = |part: Part, degree: usize| match (part, gene.is_number()) {
            (Part::Smooth, true) if degree <= 2 => 1.0 / degree as f64,
            (Part::Rough, true) if degree > 2 => 1.0 / degree.pow(3) as f64,
            (Part::Paired, true) if degree <= paired => 1.0 / degree.pow(2) as f64,
            (Part::Smooth, false) => 1.0,
            (Part::Paired, false) if degree < 2 * paired => 1.0,
            _ => 0.0,
        };
        let variances = PARTS.map(|part| {
            let own: Vec<f64> =
                (1..=functions.len()).map(|degree| variance(part, degree)).collect();
            let sum = own.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            own.iter().map(|one| one / sum).collect()
        });
        Self { functions, variances }
    }

    /// The functions of a part, each with its variance.
    pub fn part(&self, part: Part) -> impl Iterator<Item = (&[f64], f64)> {
        let all = self.functions.iter().zip(&self.variances[part as usize]);
        all.map(|(values, &variance)| (&values[..], variance))
            .filter(|(_, variance)| *variance > 0.0)
    }

    /// A part's covariances between the first points, row by row up to the diagonal.
    pub fn covariances(&self, part: Part, points: usize) -> Vec<f64> {
        let mut all = vec![0.0; points * (points + 1) / 2];
        for (values, variance) in self.part(part) {
            for row in 0..points {
                add_scaled(
                    &mut all[row * (row + 1) / 2..],
                    variance * values[row],
                    &values[..=row],
                );
            }
        }
        all
    }
}

/// A line, a parabola, a kink, and higher polynomials, made orthonormal on the grid in that order. An integer of
/// few values has few. The kink is at the inputs' median: a search closes in on its optimum, and if that is
/// pointed, no polynomial follows the many scores there.
fn curves(grid: Vec<f64>, inputs: &[Option<f64>]) -> Vec<Vec<f64>> {
    let mut active: Vec<f64> = inputs.iter().flatten().copied().collect();
    active.sort_by(f64::total_cmp);
    let median = quantile(&active, 0.5).unwrap_or(0.5);
    let places: Vec<f64> =
        grid.into_iter().chain(inputs.iter().map(|x| x.unwrap_or(0.5))).collect();
    let curve = |order: usize, x: f64| match order {
        KINK => (x - median).abs(),
        // Chebyshev's polynomials are nearly orthogonal already, so no digits are lost.
        _ => libm::cos(
            (order - usize::from(order > KINK)) as f64
                * libm::acos((2.0 * x - 1.0).clamp(-1.0, 1.0)),
        ),
    };
    let mut all: Vec<Vec<f64>> = Vec::new();
    for order in 0..=MOST_CURVES {
        let mut next: Vec<f64> = places.iter().map(|&x| curve(order, x)).collect();
        for earlier in &all {
            let part = dot(&next[..GRID], earlier) / GRID as f64;
            add_scaled(&mut next, -part, earlier);
        }
        let deviation = (dot(&next[..GRID], &next) / GRID as f64).sqrt();
        if deviation > LEAST_NEW {
            all.push(next.iter().map(|value| value / deviation).collect());
        }
    }
    let at_inputs = |values: &Vec<f64>| {
        values[GRID..].iter().zip(inputs).map(|(&value, x)| x.map_or(0.0, |_| value)).collect()
    };
    all[1..].iter().map(at_inputs).collect()
}

/// Helmert's contrasts: each option against all later ones.
fn contrasts(options: usize, inputs: &[Option<f64>]) -> Vec<Vec<f64>> {
    let contrast = |option: usize| {
        let later = (options - 1 - option) as f64;
        let unit = (options as f64 / (later * (later + 1.0))).sqrt();
        let value = |x: &Option<f64>| match x.map(|x| x as usize) {
            Some(own) if own == option => later * unit,
            Some(own) if own > option => -unit,
            _ => 0.0,
        };
        inputs.iter().map(value).collect()
    };
    (0..options.min(MOST_OPTIONS) - 1).map(contrast).collect()
}
