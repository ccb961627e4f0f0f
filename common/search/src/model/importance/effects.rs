//! Draws functions from the model's posterior, and works out each parameter's total effect in them.
//!
//! A draw from the prior is corrected by its error at the points (Matheron's rule). That gives the weight of each
//! term, and a total effect is a sum of squared weights.

use std::collections::BTreeMap;

use archipel_core::random::Stream;

use super::activity::Activity;
use super::basis::Part;
use super::kernel::{Design, Scales, Source, Sums, covariances_of};
use crate::model::cholesky::Cholesky;
use crate::model::matrix::{add_scaled, dot};

/// The terms of one parameter, or of one pair.
struct Group {
    columns: Vec<usize>,
    /// Each term's part, its variance within that, and its values at the points.
    terms: Vec<(Part, f64, Vec<f64>)>,
    credits: Vec<(usize, f64)>,
}

pub struct Terms<'a> {
    design: &'a Design,
    groups: Vec<Group>,
}

/// The model with one draw of its scales.
pub struct Posterior<'a> {
    terms: &'a Terms<'a>,
    scales: &'a Scales,
    scores: &'a [f64],
    factor: Cholesky,
}

impl<'a> Terms<'a> {
    pub fn new(design: &'a Design, activity: &Activity) -> Self {
        let group = |columns: Vec<usize>, terms| Group {
            credits: activity.credits(&columns),
            columns,
            terms,
        };
        let mut groups = Vec::new();
        for (at, basis) in design.bases.iter().enumerate() {
            let main = [Part::Smooth, Part::Rough].into_iter().flat_map(|part| {
                basis.part(part).map(move |(values, variance)| (part, variance, values.to_vec()))
            });
            groups.push(group(vec![at], main.collect()));
            let is_paired = |other: &usize| {
                design.has_products && !design.dependent_pairs.contains(&[*other, at])
            };
            for other in (0..at).filter(is_paired) {
                let products = basis.part(Part::Paired).flat_map(|(first, own)| {
                    design.bases[other].part(Part::Paired).map(move |(second, its)| {
                        (
                            Part::Paired,
                            own * its,
                            first.iter().zip(second).map(|(a, b)| a * b).collect(),
                        )
                    })
                });
                groups.push(group(vec![other, at], products.collect()));
            }
        }
        Self { design, groups }
    }

    pub fn posterior(&'a self, scales: &'a Scales, scores: &'a [f64]) -> Posterior<'a> {
        let (design, points) = (self.design, scores.len());
        let (mut sums, mut paired) = (Sums::new(points), Vec::new());
        for (at, basis) in design.bases.iter().enumerate() {
            let covariances = covariances_of(basis, points);
            sums.reweigh(&covariances, [0.0; 3], scales.weights(at));
            let [.., own] = covariances;
            let is_needed =
                design.has_products && design.dependent_pairs.as_flattened().contains(&at);
            paired.push(if is_needed { own } else { Vec::new() });
        }
        let factor = sums.factor(design, scales, |at| &paired[at]);
        Posterior { terms: self, scales, scores, factor }
    }
}

impl Posterior<'_> {
    /// The share of the scores' variance that it predicts, each score from all the others.
    pub fn fit(&self) -> f64 {
        let weights = self.factor.solve(self.scores.to_vec());
        let pairs = weights.iter().zip(self.factor.inverse_diagonal());
        let errors: Vec<f64> = pairs.map(|(weight, precision)| weight / precision).collect();
        1.0 - dot(&errors, &errors) / dot(self.scores, self.scores)
    }

    /// Each column's total effect in one function.
    pub fn draw(&self, stream: &mut Stream) -> Vec<f64> {
        let (scales, groups, points) = (self.scales, &self.terms.groups, self.scores.len());
        let (totals, columns) = (scales.totals(), scales.columns.len());
        let weights: Vec<[f64; 3]> = (0..columns).map(|at| scales.weights(at)).collect();
        let sizes = [1.0, scales.variance(Source::Rough), 2.0 * scales.variance(Source::Products)];
        let variance = |group: &Group, part: Part| {
            let shares =
                group.columns.iter().map(|&at| weights[at][part as usize] / totals[part as usize]);
            sizes[part as usize] * shares.product::<f64>()
        };

        // The kernel is known up to a factor, whose posterior is an inverse χ².
        let whitened = self.factor.whiten(self.scores.to_vec());
        let normals: Vec<f64> = (0..points).map(|_| stream.normal()).collect();
        let unit = (dot(&normals, &normals) / dot(&whitened, &whitened)).sqrt();
        let mut errors: Vec<f64> = self.scores.iter().map(|score| unit * score).collect();
        add_scaled(&mut errors, -1.0, &self.draw_rest(stream));
        let mut prior = Vec::new();
        for group in groups {
            for (part, own, values) in &group.terms {
                let variance = own * variance(group, *part);
                let weight = variance.sqrt() * stream.normal();
                add_scaled(&mut errors, -weight, values);
                prior.push((variance, weight));
            }
        }
        let (correction, mut prior) = (self.factor.solve(errors), prior.into_iter());

        let mut effects = vec![0.0; columns];
        for group in groups {
            let square =
                |((.., values), (variance, weight)): (&(Part, f64, Vec<f64>), (f64, f64))| {
                    let weight = weight + variance * dot(values, &correction);
                    weight * weight
                };
            let sum: f64 = group.terms.iter().zip(prior.by_ref()).map(square).sum();
            group.credits.iter().for_each(|&(column, credit)| effects[column] += credit * sum);
        }
        effects
    }

    /// The level and the noise at the points, from their prior.
    fn draw_rest(&self, stream: &mut Stream) -> Vec<f64> {
        let (design, scales, mut luck) = (self.terms.design, self.scales, BTreeMap::new());
        let level = scales.level().sqrt() * stream.normal();
        let (noise, shared) = (scales.noise(), scales.shared_noise(design).sqrt());
        let rest = |(seeds, crowd): (_, &f64)| {
            let luck = *luck.entry(seeds).or_insert_with(|| shared * stream.normal());
            level + luck + (noise * crowd).sqrt() * stream.normal()
        };
        design.seeds.iter().zip(&design.crowds).map(rest).collect()
    }
}
