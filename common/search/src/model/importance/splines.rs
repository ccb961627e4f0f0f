//! A score as a sum of a few terms, each a simple function of one or two parameters, as in Friedman's
//! MARS (1991). Least squares can use points that crowd round an optimum, and these terms stay tame
//! where there are none.

use archipel_core::statistics::mean;

use crate::model::matrix::{add_scaled, dot};

const FOLDS: usize = 4;
const MOST_TERMS: usize = 50;
const MOST_CANDIDATES: usize = 3000;
/// With more parameters, a product is tried only once one of its factors has mattered by itself.
const MOST_PAIRED: usize = 30;
const KNOTS: usize = 7;
const MOST_OPTIONS: usize = 16;

/// Each parameter's position from 0 to 1, or its option's index. `None` where it is inactive.
pub type Input = Vec<Option<f64>>;

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Active,
    Option(f64),
    Linear,
    Square,
    /// Level up to a position, and rising from there.
    Hinge(f64),
    /// A peak at a position, and level from a quarter of the range away. Of a wave, no hinge explains much.
    Peak(f64),
}

#[derive(Clone, Copy, PartialEq)]
struct Factor(usize, Shape);

impl Factor {
    fn at(self, input: &Input) -> f64 {
        input[self.0].map_or(0.0, |x| match self.1 {
            Shape::Active => 1.0,
            Shape::Option(option) => f64::from(x == option),
            Shape::Linear => x - 0.5,
            Shape::Square => (x - 0.5) * (x - 0.5),
            Shape::Hinge(knot) => (x - knot).max(0.0),
            Shape::Peak(knot) => (0.25 - (x - knot).abs()).max(0.0),
        })
    }
}

/// The product of its factors.
type Term = Vec<Factor>;

fn value(term: &Term, input: &Input) -> f64 {
    term.iter().map(|factor| factor.at(input)).product()
}

pub struct Model {
    terms: Vec<(Term, f64)>,
}

/// The terms that a model has before any is chosen.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Constant,
    /// A parabola for each number. Along a search's path all parameters move together, and terms that
    /// are chosen one by one then stand in for each other.
    Parabolas,
}

impl Model {
    /// `options` has, for each parameter, how many it has as a choice, or 0 for a number.
    fn fit(inputs: &[&Input], scores: &[f64], options: &[usize], start: Start) -> Self {
        let (simple, bends) = factors(inputs, options);
        let mut fit = Fit::new(inputs, scores);
        simple.iter().chain(&bends).for_each(|&factor| fit.offer(vec![factor]));
        let lines: Vec<_> = simple
            .iter()
            .filter(|one| one.1 == Shape::Linear && options.len() <= MOST_PAIRED)
            .collect();
        for (at, &&first) in lines.iter().enumerate() {
            lines[..at].iter().for_each(|&&second| fit.offer(vec![second, first]));
        }
        if start == Start::Parabolas {
            simple.iter().for_each(|&factor| fit.require(&[factor]));
            for (at, &first) in simple.iter().enumerate() {
                simple[..at]
                    .iter()
                    .filter(|other| other.0 != first.0)
                    .for_each(|&other| fit.offer(vec![other, first]));
            }
        }
        let most = MOST_TERMS.min(inputs.len() / 3) + fit.chosen.len();
        while fit.chosen.len() < most
            && let Some(term) = fit.choose()
        {
            if let [first] = term[..] {
                simple
                    .iter()
                    .filter(|other| other.0 != first.0)
                    .for_each(|&other| fit.offer(vec![first, other]));
            }
        }
        Self { terms: fit.into_terms() }
    }

    pub fn predict(&self, input: &Input) -> f64 {
        self.terms.iter().map(|(term, weight)| weight * value(term, input)).sum()
    }
}

/// Models that each leave out one part of the points, and are judged on that.
pub struct Folds {
    pub models: Vec<Model>,
    /// The share of the variance that they predict.
    pub fit: f64,
}

impl Folds {
    pub fn fit(inputs: &[&Input], scores: &[f64], options: &[usize], start: Start) -> Self {
        let model = |fold: usize| {
            let kept = (0..inputs.len()).filter(|at| at % FOLDS != fold);
            let (inputs, scores): (Vec<_>, Vec<_>) =
                kept.map(|at| (inputs[at], scores[at])).unzip();
            Model::fit(&inputs, &scores, options, start)
        };
        let (models, centre): (Vec<_>, _) =
            ((0..FOLDS).map(model).collect(), mean(scores.iter().copied()));
        let errors: Vec<f64> = (0..inputs.len())
            .map(|at| models[at % FOLDS].predict(inputs[at]) - scores[at])
            .collect();
        let deviations: Vec<f64> = scores.iter().map(|score| score - centre).collect();
        Self { fit: 1.0 - dot(&errors, &errors) / dot(&deviations, &deviations), models }
    }
}

/// The factors that also go into products, and the factors that bend at a knot.
fn factors(inputs: &[&Input], options: &[usize]) -> (Vec<Factor>, Vec<Factor>) {
    let (mut simple, mut bends) = (Vec::new(), Vec::new());
    for (parameter, &count) in options.iter().enumerate() {
        let is_conditional = inputs.iter().any(|input| input[parameter].is_none());
        let shapes = match count {
            0 => vec![Shape::Linear, Shape::Square],
            _ => (0..count.min(MOST_OPTIONS)).map(|option| Shape::Option(option as f64)).collect(),
        };
        simple.extend(
            shapes
                .into_iter()
                .chain(is_conditional.then_some(Shape::Active))
                .map(|shape| Factor(parameter, shape)),
        );
        let positions = inputs.iter().filter_map(|input| input[parameter]).filter(|_| count == 0);
        for knot in (1..=KNOTS).map(|at| at as f64 / (KNOTS + 1) as f64) {
            // A bend needs some points on either side.
            let above = positions.clone().filter(|&x| x > knot).count();
            if above.min(positions.clone().count() - above) >= 5 {
                bends.extend(
                    [Shape::Hinge(knot), Shape::Peak(knot)].map(|shape| Factor(parameter, shape)),
                );
            }
        }
    }
    (simple, bends)
}

/// Least squares that takes in one term after another, by Gram and Schmidt.
struct Fit<'a> {
    inputs: &'a [&'a Input],
    scores: &'a [f64],
    /// Each with what is new in its values, at length 1.
    chosen: Vec<(Term, Vec<f64>)>,
    /// Each with what would be new in its values, and their first length squared.
    candidates: Vec<(Term, Vec<f64>, f64)>,
    residuals: Vec<f64>,
    leverages: Vec<f64>,
}

/// A fit as it would be with one more term.
struct Trial {
    /// What is new in that term's values, at length 1.
    direction: Vec<f64>,
    residuals: Vec<f64>,
    leverages: Vec<f64>,
}

impl<'a> Fit<'a> {
    fn new(inputs: &'a [&'a Input], scores: &'a [f64]) -> Self {
        let count = scores.len() as f64;
        let (constant, mut residuals) = (vec![1.0 / count.sqrt(); scores.len()], scores.to_vec());
        remove(&mut residuals, &constant);
        let leverages = vec![1.0 / count; scores.len()];
        Self {
            inputs,
            scores,
            chosen: vec![(Term::new(), constant)],
            candidates: Vec::new(),
            residuals,
            leverages,
        }
    }

    fn values(&self, term: &Term) -> Vec<f64> {
        self.inputs.iter().map(|input| value(term, input)).collect()
    }

    fn offer(&mut self, term: Term) {
        if self.candidates.len() < MOST_CANDIDATES {
            let mut values = self.values(&term);
            let square = dot(&values, &values);
            self.chosen.iter().for_each(|(_, direction)| remove(&mut values, direction));
            self.candidates.push((term, values, square));
        }
    }

    /// Takes in the term that explains most, if chance among so many would not explain as much, and if it
    /// also predicts better. A term that only fits one outlier does not.
    fn choose(&mut self) -> Option<Term> {
        let (left, count) = (dot(&self.residuals, &self.residuals), self.scores.len() as f64);
        let chance =
            (libm::log(count) + 2.0 * libm::log(self.candidates.len().max(1) as f64)) / count;
        let least = (left * (1.0 - libm::exp(-chance))).max(1e-12 * dot(self.scores, self.scores));
        let gain = |(term, values, first): &(Term, Vec<f64>, f64)| {
            let (square, product) = (dot(values, values), dot(values, &self.residuals));
            // Where a plain term does nearly as well, it is the safer one away from the points.
            let is_plain = matches!(term[..], [Factor(_, shape)] if !matches!(shape, Shape::Hinge(_) | Shape::Peak(_)));
            if square > 1e-9 * first {
                product * product / square * if is_plain { 1.0 } else { 0.7 }
            } else {
                0.0
            }
        };
        let mut gains: Vec<_> = self
            .candidates
            .iter()
            .map(gain)
            .enumerate()
            .filter(|(_, gain)| *gain > least)
            .collect();
        gains.sort_by(|a, b| b.1.total_cmp(&a.1));
        let before = held_out_error(&self.residuals, &self.leverages);
        for (at, _) in gains {
            let trial = self.with(at);
            if held_out_error(&trial.residuals, &trial.leverages) < before {
                return Some(self.take(at, trial));
            }
        }
        None
    }

    /// Takes in a term that was offered, unless it has nothing new.
    fn require(&mut self, term: &[Factor]) {
        let is_it = |(own, values, first): &(Term, Vec<f64>, f64)| {
            own == term && dot(values, values) > 1e-9 * first
        };
        if let Some(at) = self.candidates.iter().position(is_it) {
            self.take(at, self.with(at));
        }
    }

    fn with(&self, candidate: usize) -> Trial {
        let values = &self.candidates[candidate].1;
        let length = dot(values, values).sqrt();
        let direction: Vec<f64> = values.iter().map(|value| value / length).collect();
        let leverages =
            self.leverages.iter().zip(&direction).map(|(sum, part)| sum + part * part).collect();
        let mut residuals = self.residuals.clone();
        remove(&mut residuals, &direction);
        Trial { direction, residuals, leverages }
    }

    fn take(&mut self, candidate: usize, Trial { direction, residuals, leverages }: Trial) -> Term {
        let (term, ..) = self.candidates.swap_remove(candidate);
        self.candidates.iter_mut().for_each(|(_, values, _)| remove(values, &direction));
        (self.residuals, self.leverages) = (residuals, leverages);
        self.chosen.push((term.clone(), direction));
        term
    }

    /// With their weights, which are solved for from the last to the first.
    fn into_terms(self) -> Vec<(Term, f64)> {
        let (mut rest, mut terms) = (self.scores.to_vec(), Vec::new());
        for (term, direction) in self.chosen.iter().rev() {
            let values = self.values(term);
            let weight = dot(&rest, direction) / dot(&values, direction);
            add_scaled(&mut rest, -weight, &values);
            terms.push((term.clone(), weight));
        }
        terms
    }
}

/// The sum of the squared errors if each point in turn were left out.
fn held_out_error(residuals: &[f64], leverages: &[f64]) -> f64 {
    let errors = residuals
        .iter()
        .zip(leverages)
        .map(|(residual, leverage)| residual / (1.0 - leverage).max(1e-9));
    errors.map(|error| error * error).sum()
}

/// Leaves what is at right angles to a direction of length 1.
fn remove(values: &mut [f64], direction: &[f64]) {
    add_scaled(values, -dot(values, direction), direction);
}
