//! Keeps a noisy search out of the regions where episodes fail, or are infeasible, only now and then. Unlike a
//! [margin](super::margins) it needs no constraint's values: it learns the odds from where that has happened.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;

use archipel_core::domain::Domain;
use archipel_core::fitness::Evaluation;
use archipel_core::genome::Genome;
use archipel_core::space::{Gene, Space};
use archipel_core::statistics::mean;
use serde::{Deserialize, Serialize};

use crate::emitter::numbers;
use crate::model::logistic;
use crate::model::matrix::dot;

/// A candidate counts as infeasible above these log odds, which are one in 2,000.
const MOST_ODDS: f64 = -7.6;
/// A model must beat equal odds everywhere by this log likelihood, and by one more for each term.
const LEAST_EVIDENCE: f64 = 10.0;
/// A risk cannot be avoided if, after this many results of trying, it is still this high in this share of all
/// results, the safest.
const PATIENCE: usize = 512;
const MOST_LEFT: f64 = 0.02;
const SAFEST: f64 = 0.25;
/// The prior variance of a coefficient, and the scale of the squares, which keeps a plane likelier than a bowl.
const VARIANCE: f64 = 50.0;
const SQUARE_SCALE: f64 = 0.3;
const MOST_RESULTS: usize = 4096;
const MOST_TERMS: usize = 128;
/// It fits again once the results have grown by this share, or by a tenth of that if the recommendation is infeasible.
const GROWTH: f64 = 0.1;

/// A genome, and whether it was infeasible.
type Trial = (Genome, bool);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Risk {
    generations: VecDeque<Arc<[Trial]>>,
    /// The results that it holds, and those since the last fit.
    count: usize,
    fresh: usize,
    was_feasible: bool,
    /// The results since the recommendation first went from feasible to infeasible. Where feasibility does not
    /// depend on luck, a search hardly ever lets that happen, and until then nothing is fitted.
    since_relapse: Option<usize>,
    model: Option<Model>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Model {
    /// Of each gene's position.
    means: Vec<f64>,
    deviations: Vec<f64>,
    coefficients: Vec<f64>,
}

fn term_count(space: &Space) -> usize {
    let of = |(gene, _)| if let Gene::Choice { options } = gene { options } else { 2 };
    1 + numbers::genes(space).map(of).sum::<usize>()
}

impl Model {
    /// `None` if the risk does not depend on the genome, or `may_give_up` and it is everywhere.
    fn fit(space: &Space, trials: &[&Trial], may_give_up: bool) -> Option<Self> {
        let positions: Vec<_> =
            trials.iter().map(|(genome, _)| numbers::positions(space, genome)).collect();
        let means = numbers::centre(space, trials.iter().map(|(genome, _)| genome));
        let deviation = |(gene, centre): (usize, &f64)| {
            let squares = positions.iter().map(|one| (one[gene] - centre) * (one[gene] - centre));
            mean(squares).sqrt().max(1e-12)
        };
        let deviations = means.iter().enumerate().map(deviation).collect();
        let mut model = Self { means, deviations, coefficients: Vec::new() };
        let row = |(genome, is_infeasible): &&Trial| (model.terms(space, genome), *is_infeasible);
        let mut rows: Vec<_> = trials.iter().map(row).collect();
        model.coefficients = logistic::fit(&rows, VARIANCE);

        let evidence = logistic::evidence(&rows, &model.coefficients);
        let odds = |(terms, _): &(Vec<f64>, bool)| dot(terms, &model.coefficients);
        rows.sort_by(|a, b| odds(a).total_cmp(&odds(b)));
        let safest = &rows[..(SAFEST * rows.len() as f64).ceil() as usize];
        let left = mean(safest.iter().map(|(_, is_infeasible)| f64::from(*is_infeasible)));
        let is_telling = evidence > LEAST_EVIDENCE + model.coefficients.len() as f64;
        (is_telling && !(may_give_up && left > MOST_LEFT)).then_some(model)
    }

    /// A constant, each number and its square, and each option.
    fn terms(&self, space: &Space, genome: &[f64]) -> Vec<f64> {
        let mut terms = vec![1.0];
        for (at, ((gene, _), &value)) in numbers::genes(space).zip(genome).enumerate() {
            if let Gene::Choice { options } = gene {
                terms.extend((0..options).map(|option| f64::from(option == value as usize)));
            } else {
                let z = (gene.position_of(value) - self.means[at]) / self.deviations[at];
                terms.extend([z, SQUARE_SCALE * z * z]);
            }
        }
        terms
    }
}

impl Risk {
    fn suits(Domain { noisy, versus, objectives, space, .. }: &Domain) -> bool {
        let is_plain = *noisy && !versus && *objectives == 1;
        is_plain && numbers::suits_with_choices(space) && term_count(space) <= MOST_TERMS
    }

    /// About the most numbers that it holds.
    pub fn size(domain: &Domain) -> u64 {
        if Self::suits(domain) { (MOST_RESULTS * (domain.space.max_genes() + 6)) as u64 } else { 0 }
    }

    /// About the most nanoseconds that learning so many results takes.
    pub fn cost(&self, results: usize) -> u64 {
        let terms = self.model.as_ref().map_or(MOST_TERMS, |model| model.coefficients.len());
        let may_fit = self.since_relapse.is_some();
        (usize::from(may_fit) * logistic::STEPS * (self.count + results) * terms * terms) as u64
    }

    /// Takes a generation, whose first candidate is the recommendation. Where margins see to the constraints, only
    /// failures count.
    pub fn learn(&mut self, domain: &Domain, played: &[Evaluation], has_margins: bool) {
        if !Self::suits(domain) {
            return;
        }
        let is_infeasible = |one: &Evaluation| {
            if has_margins { one.fitness.is_failed() } else { !one.fitness.is_feasible() }
        };
        let trial = |one: &Evaluation| (one.genome.clone(), is_infeasible(one));
        self.generations.push_back(played.iter().map(trial).collect());
        (self.count, self.fresh) = (self.count + played.len(), self.fresh + played.len());
        while self.count > MOST_RESULTS && self.generations.len() > 1 {
            // The older half stays, since it has seen where the risk lies.
            let middle = self.generations.remove((self.generations.len() - 1) / 2);
            self.count -= middle.map_or(0, |generation| generation.len());
        }
        let is_feasible = !is_infeasible(&played[0]);
        let growth = if is_feasible { GROWTH } else { GROWTH / 10.0 };
        if let Some(since) = &mut self.since_relapse {
            *since = since.saturating_add(played.len());
            if self.fresh as f64 >= growth * self.count as f64 {
                let trials: Vec<_> = self.generations.iter().flat_map(|all| all.iter()).collect();
                (self.model, self.fresh) =
                    (Model::fit(&domain.space, &trials, *since > PATIENCE), 0);
            }
        } else if self.was_feasible && !is_feasible {
            self.since_relapse = Some(0);
        }
        self.was_feasible = is_feasible;
    }

    /// Adds to each violation by how much its genome's log odds are too high.
    pub fn tighten(&self, space: &Space, played: &mut Cow<[Evaluation]>) {
        let Some(model) = &self.model else { return };
        for one in played.to_mut() {
            let odds = dot(&model.terms(space, &one.genome), &model.coefficients);
            one.fitness.violation += (odds - MOST_ODDS).max(0.0);
        }
    }
}
