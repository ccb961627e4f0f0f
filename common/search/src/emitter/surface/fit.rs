//! Fits the surface: a quadratic in the numbers' draws, and an effect for each option of each choice.

use std::f64::consts::SQRT_2;

use crate::emitter::surface::results::{Observation, Results};
use crate::emitter::surface::shape::Shape;
use crate::model::matrix::{Matrix, add_scaled, dot};
use crate::model::quadratic::Quadratic;
use crate::model::ridge::{Equations, Estimate};

/// With more numbers than this, the quadratic has no products of two.
const MOST_WITH_PRODUCTS: usize = 24;
/// A result counts by half where its draw is this much longer than a usual one. Its weight falls with this
/// power of the squared length, as the error of a quadratic grows.
const NEAR: f64 = 1.1;
const FALL: f64 = 3.5;
/// A generation whose results weigh less than this in the mean is dropped.
const LEAST_WEIGHT: f64 = 0.01;
/// The shared curvature counts as this many errors less. A distribution that is too wide soon finds that out,
/// and one that is too narrow sees only noise.
const CAUTION: f64 = 0.6;
/// For each [`Group`], about the variance of all its terms together, over that of the noise.
const USUAL_VARIANCES: [f64; 5] = [0.7, 0.15, 0.07, 0.14, 0.4];

/// The kinds of terms. Each has its own prior variance.
#[derive(Clone, Copy)]
enum Group {
    Slope,
    /// The curvature that all directions share.
    Length,
    Square,
    Product,
    Option,
}

/// The size of a surface.
#[derive(Clone)]
pub struct Terms {
    pub numbers: usize,
    /// For each choice.
    pub options: Vec<usize>,
}

/// In units of the noise.
pub struct Fit {
    pub quadratic: Quadratic,
    /// For each option of each choice.
    pub effects: Vec<Estimate>,
    /// How many results near the distribution it is worth.
    pub count: f64,
}

impl Terms {
    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        let rows = if self.numbers <= MOST_WITH_PRODUCTS { self.numbers } else { 0 };
        (0..rows).flat_map(|row| (0..row).map(move |column| (row, column)))
    }

    fn sizes(&self) -> [(Group, usize); 5] {
        [
            (Group::Slope, self.numbers),
            (Group::Length, 1),
            (Group::Square, self.numbers),
            (Group::Product, self.pairs().count()),
            (Group::Option, self.options.iter().sum()),
        ]
    }

    /// The group of each term.
    fn groups(&self) -> Vec<usize> {
        let terms = |(group, size)| std::iter::repeat_n(group as usize, size);
        self.sizes().into_iter().flat_map(terms).collect()
    }

    pub fn count(&self) -> usize {
        self.sizes().iter().map(|(_, size)| size).sum()
    }

    /// For each group, the variance of a coefficient over that of the noise, before any result is known.
    pub fn usual_variances(&self) -> Vec<f64> {
        let (numbers, choices) = (self.numbers.max(1) as f64, self.options.len().max(1) as f64);
        let sizes = [numbers, 1.0, numbers, numbers * numbers, choices];
        USUAL_VARIANCES.iter().zip(sizes).map(|(variance, size)| variance / size).collect()
    }

    /// Scaled so that each has a variance of about 1.
    fn write(&self, draw: &[f64], options: &[Option<usize>], terms: &mut Vec<f64>) {
        terms.clear();
        terms.extend(draw);
        terms.push((dot(draw, draw) - draw.len() as f64) * self.length_scale());
        terms.extend(draw.iter().map(|z| (z * z - 1.0) / SQRT_2));
        self.pairs().for_each(|(row, column)| terms.push(draw[row] * draw[column]));
        for (&chosen, &count) in options.iter().zip(&self.options) {
            terms.extend((0..count).map(|option| f64::from(chosen == Some(option))));
        }
    }

    fn length_scale(&self) -> f64 {
        1.0 / (2.0 * self.numbers.max(1) as f64).sqrt()
    }

    /// Adds a generation with a constant of its own, and says whether it is still near enough to keep.
    fn add(&self, equations: &mut Equations, generation: &[Observation], shape: &Shape) -> bool {
        let near = (self.numbers as f64).sqrt() + NEAR;
        let (mut terms, mut sums) = (Vec::new(), vec![0.0; equations.terms()]);
        let (mut weights, mut squares, mut values) = (0.0, 0.0, 0.0);
        for Observation { positions, options, value } in generation {
            let draw = shape.draw_of(positions);
            let weight = 1.0 / (1.0 + libm::pow(dot(&draw, &draw) / (near * near), FALL));
            if weight > LEAST_WEIGHT / 10.0 {
                self.write(&draw, options, &mut terms);
                equations.add(weight, &terms, *value);
                add_scaled(&mut sums, weight, &terms);
                weights += weight;
                squares += weight * weight;
                values += weight * value;
            }
        }
        if weights > 0.0 {
            // This is the same as taking the generation's means from all its terms and values.
            equations.add(-1.0 / weights, &sums, values);
            equations.count += weights - squares / weights;
        }
        weights > LEAST_WEIGHT * generation.len() as f64
    }

    /// It drops the generations that the distribution has left behind, and adapts the prior `variances`.
    /// `None` if too few results are near.
    pub fn fit(&self, results: &mut Results, shape: &Shape, variances: &mut [f64]) -> Option<Fit> {
        let (groups, numbers) = (self.groups(), self.numbers);
        let mut equations = Equations::new(groups.len());
        results.generations.retain(|generation| self.add(&mut equations, generation, shape));
        (equations.count >= 1.0).then_some(())?;
        let mut estimates = equations.solve(&groups, variances, &self.usual_variances());
        let effects = estimates.split_off(groups.len() - self.options.iter().sum::<usize>());
        let coefficients: Vec<f64> = estimates.iter().map(|estimate| estimate.value).collect();

        let (gradient, rest) = coefficients.split_at(numbers);
        let length = rest[0] - CAUTION * estimates[numbers].error;
        let (shared, squares) = (2.0 * self.length_scale() * length, &rest[1..=numbers]);
        let mut cells = vec![0.0; numbers * numbers];
        for (at, square) in squares.iter().enumerate() {
            cells[at * numbers + at] = shared + SQRT_2 * square;
        }
        for ((row, column), &product) in self.pairs().zip(&rest[1 + numbers..]) {
            (cells[row * numbers + column], cells[column * numbers + row]) = (product, product);
        }
        let hessian = Matrix::of_cells(numbers, cells);
        let quadratic = Quadratic { value: 0.0, gradient: gradient.into(), hessian };
        Some(Fit { quadratic, effects, count: equations.count })
    }
}
