//! A response surface for noisy problems (Box and Wilson, 1951). Where CMA-ES learns from the ranks of one
//! generation, this fits a quadratic to those of all generations near its distribution. The distribution
//! moves to the least of that surface, and stays as wide as the noise needs for the surface to show.
//!
//! The constants were tuned on other implementations and instances of the functions in `benches/noise`, with
//! several kinds of noise, and on the boosting curves of `benches/trainings`.

mod choice;
mod fit;
mod results;
mod shape;

use archipel_core::domain::Domain;
use archipel_core::genome::Genome;
use archipel_core::random::Stream;
use archipel_core::space::{Gene, Space};
use serde::{Deserialize, Serialize};

use crate::emitter::average::Average;
use crate::emitter::contract::{Beginning, Context, Cost, Emitter, Told};
use crate::emitter::draws::{orthogonal_draw, shorten};
use crate::emitter::surface::choice::Choice;
use crate::emitter::surface::fit::{Fit, Terms};
use crate::emitter::surface::results::{Observation, Results, normal_score};
use crate::emitter::surface::shape::Shape;
use crate::emitter::ticket::{Candidate, Shared, Ticket};
use crate::emitter::{initial, numbers};
use crate::model::matrix::{add_scaled, dot};

/// A larger surface would take several milliseconds for each evaluation.
const MOST_TERMS: usize = 1000;
/// The first temperature with few numbers, as a share of the noise. It is half as high with this many
/// numbers, since the excesses of all directions add up.
const TEMPERATURE: f64 = 0.22;
const MANY_NUMBERS: f64 = 27.0;
/// The temperature falls with this power of the *age*: one, and one more for so many results for each number
/// and two more.
const COOLING: f64 = 0.25;
const AGE: f64 = 8.0;
/// The shape changes at half its pace after so many new results for each number and two more, and this share of
/// all that count.
const PACE: f64 = 1.2;
const PACE_OF_ALL: f64 = 0.04;
/// It is fitted again once the results have grown by this share.
const GROWTH: f64 = 1.0 / 16.0;
/// How hard a start holds the centre, over what a normal prior with the start's spreads would do.
const PULL: f64 = 1.2;
/// However sure it is, about this share of the samples has an option that was picked blindly.
const EXPLORED: f64 = 0.1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Surface {
    shape: Shape,
    choices: Vec<Choice>,
    has_start: bool,
    results: Results,
    /// The prior variance of each kind of term.
    variances: Vec<f64>,
    /// The latest draws, to which the next is orthogonal.
    block: Vec<Shared>,
    /// The results since the last fit, and what those of that fit were worth.
    fresh: f64,
    fitted: f64,
    /// The results that there was no room for, or that an earlier search had. They live on in the average
    /// of the centres, which is `None` without any.
    dropped: f64,
    average: Option<Average>,
}

/// The places of a space's numbers.
fn places(space: &Space) -> Vec<usize> {
    let genes = numbers::genes(space).enumerate();
    genes.filter(|(_, (gene, _))| gene.is_number()).map(|(at, _)| at).collect()
}

/// The places of a space's choices, each with its number of options.
fn choices(space: &Space) -> impl Iterator<Item = (usize, usize)> {
    numbers::genes(space).enumerate().filter_map(|(at, (gene, _))| match gene {
        Gene::Choice { options } => Some((at, options)),
        _ => None,
    })
}

fn terms(space: &Space) -> Terms {
    Terms { numbers: places(space).len(), options: choices(space).map(|(_, all)| all).collect() }
}

impl Surface {
    /// Whether it can afford a space of numbers and choices.
    pub fn suits(space: &Space) -> bool {
        terms(space).count() <= MOST_TERMS
    }

    /// About the most numbers that it holds, with those of a fit.
    pub fn size(space: &Space) -> usize {
        let genes = space.max_genes();
        Results::capacity(genes) * (2 * genes + 12)
            + 3 * genes * genes
            + terms(space).count().pow(2)
    }

    pub fn new(context: &mut Context, beginning: &Beginning) -> Self {
        let (space, places) = (&context.domain.space, places(&context.domain.space));
        let initial = match beginning.prior {
            Some(prior) => initial::inherited(context.domain, prior, 0),
            None => initial::afresh(context, 0, 0.0, 0),
        };
        let of_numbers = |all: &[f64]| places.iter().map(|&at| all[at]).collect::<Vec<_>>();
        let correlation = initial.correlation.filter(|_| !places.is_empty());
        let correlation = correlation.map(|all| all.part(&places));
        let start = initial.is_start.then(|| numbers::genome(space, &initial.mean));
        let choice = |(at, options)| {
            Choice::new(options, start.as_ref().map(|start: &Genome| start[at] as usize))
        };
        let prior = beginning.prior.filter(|prior| prior.unknown.is_empty());
        let dropped = prior.map_or(0.0, |prior| prior.episodes_for("guided"));
        let units = of_numbers(&initial.deviations);
        Self {
            shape: Shape::new(of_numbers(&initial.mean), units, correlation),
            choices: choices(space).map(choice).collect(),
            has_start: initial.is_start,
            results: Results::default(),
            variances: terms(space).usual_variances(),
            block: Vec::new(),
            fresh: 0.0,
            fitted: 0.0,
            dropped,
            average: prior.map(|_| Average::worth(of_numbers(&initial.mean), dropped)),
        }
    }

    fn genome(
        &self,
        space: &Space,
        positions: &[f64],
        mut option: impl FnMut(&Choice) -> usize,
    ) -> Genome {
        let (mut positions, mut choices) = (positions.iter(), self.choices.iter());
        let value = |(gene, _): (Gene, _)| match gene.is_number() {
            true => positions.next().map(|&position| gene.value_at(position)),
            false => choices.next().map(|choice| option(choice) as f64),
        };
        numbers::genes(space).filter_map(value).collect::<Vec<_>>().into()
    }

    /// For each number, the deviation that it lacks for an integer to keep changing.
    fn lacking_deviations(&self, space: &Space) -> Vec<f64> {
        let floors: Vec<_> = numbers::floors(space).collect();
        let lack = |(number, at): (usize, usize)| {
            let (floor, own) =
                (floors[at](self.shape.centre[number]), self.shape.deviation(number));
            (floor * floor - own * own).max(0.0).sqrt()
        };
        places(space).into_iter().enumerate().map(lack).collect()
    }

    /// All draws are equally long, since short ones tell little and long ones leave the quadratic.
    fn step(&mut self, lacks: &[f64], stream: &mut Stream) -> Vec<f64> {
        let mut draw = orthogonal_draw(lacks.len(), &mut self.block, stream).to_vec();
        // One number would only ever take two values.
        if draw.len() > 1 {
            let factor = (draw.len() as f64 / dot(&draw, &draw)).sqrt();
            draw.iter_mut().for_each(|z| *z *= factor);
        }
        let mut step = self.shape.step_of(&draw);
        for (step, lack) in step.iter_mut().zip(lacks).filter(|(_, lack)| **lack > 0.0) {
            *step += lack * stream.normal();
        }
        step
    }

    fn observation(&self, domain: &Domain, told: &Told, among: usize) -> Observation {
        let (space, genome) = (&domain.space, &told.evaluation.genome);
        let (active, all) = (numbers::active(domain, genome), numbers::positions(space, genome));
        let position = |at: usize| active[at].then_some(all[at]);
        let mut positions: Vec<_> = places(space).into_iter().map(position).collect();
        if matches!(told.ticket, Ticket::Injected) {
            // A migrant from afar would weigh nothing. So it counts as a sample on the way to it.
            let step = self.shape.step_of(&shorten(self.shape.draw_of(&positions)));
            positions =
                step.iter().zip(&self.shape.centre).map(|(step, x)| Some(x + step)).collect();
        }
        let options = choices(space).map(|(at, _)| active[at].then_some(genome[at] as usize));
        let value = normal_score(told.rank.cost, among);
        Observation { positions, options: options.collect(), value }
    }

    fn follow(&mut self, Fit { quadratic, effects, count }: Fit) {
        let numbers = self.shape.centre.len() as f64;
        let age = 1.0 + (count + self.dropped) / (AGE * (numbers + 2.0));
        let temperature = TEMPERATURE / (1.0 + numbers / MANY_NUMBERS) * libm::pow(age, -COOLING);
        let mut effects = effects.into_iter().map(|effect| effect.scaled(1.0 / temperature));
        self.choices.iter_mut().for_each(|choice| choice.follow(&mut effects, 1.0 / age.sqrt()));
        if numbers > 0.0 {
            let half = PACE * (numbers + 2.0) + PACE_OF_ALL * count;
            // The variance of a fitted slope, in temperatures.
            let doubt = 1.0 / (count * temperature * temperature);
            let pull = if self.has_start { PULL * doubt } else { 0.0 };
            let surface = quadratic.scaled(1.0 / temperature);
            self.shape.follow(surface, self.fresh / (self.fresh + half), pull);
        }
        if self.dropped > 0.0 {
            let centre = &self.shape.centre;
            let average = self.average.get_or_insert_with(|| Average::after(centre.clone(), count));
            average.add_weighted(centre, self.fresh);
        }
        (self.fresh, self.fitted) = (0.0, count);
    }

    fn is_due(&self, more: f64) -> bool {
        self.fresh + more >= GROWTH * self.fitted
    }
}

impl Emitter for Surface {
    /// In mirrored pairs, which keep the slopes apart from the curvatures.
    fn ask(&mut self, context: &mut Context, count: usize) -> Vec<Candidate> {
        let (space, stream) = (&context.domain.space, &mut *context.stream);
        let (lacks, mut step) = (self.lacking_deviations(space), Vec::new());
        let explored = EXPLORED / self.choices.len() as f64;
        let candidate = |index: usize| {
            let is_mirrored = index % 2 == 1;
            if !is_mirrored {
                step = self.step(&lacks, stream);
            }
            let mut positions = self.shape.centre.clone();
            add_scaled(&mut positions, if is_mirrored { -1.0 } else { 1.0 }, &step);
            let option = |choice: &Choice| match stream.chance(explored) {
                true => stream.below(choice.options()),
                false => choice.draw(stream),
            };
            Candidate::new(self.genome(space, &positions, option), Ticket::Plain)
        };
        (0..count).map(candidate).collect()
    }

    fn tell(&mut self, context: &mut Context, told: &[Told]) {
        let domain = context.domain;
        for one in told.iter().filter(|one| matches!(one.ticket, Ticket::Recommendation)) {
            self.average.iter_mut().for_each(|average| _ = average.review(one.rank.cost));
        }
        let generation = told.iter().map(|one| self.observation(domain, one, told.len())).collect();
        self.results.generations.push_back(generation);
        self.fresh += told.len() as f64;
        if self.is_due(0.0) {
            self.dropped += self.results.trim(domain.space.max_genes()) as f64;
            let fit = terms(&domain.space).fit(&mut self.results, &self.shape, &mut self.variances);
            fit.into_iter().for_each(|fit| self.follow(fit));
        }
    }

    fn forget_scores(&mut self) {
        (self.results, self.average) = Default::default();
        (self.fresh, self.fitted, self.dropped) = (0.0, 0.0, 0.0);
    }

    fn recommend(&self, domain: &Domain) -> Option<Genome> {
        let centre = self.average.as_ref().map_or(&self.shape.centre[..], Average::positions);
        Some(self.genome(&domain.space, centre, Choice::best))
    }

    fn cost(&self, genes: u64, count: u64) -> Cost {
        let options = self.choices.iter().map(Choice::options).collect();
        let terms = Terms { numbers: self.shape.centre.len(), options }.count() as u64;
        // Results that weigh little take as long as any.
        let results = 4 * (self.fitted + self.fresh) as u64 + count;
        let fit = results * (200 + terms * terms) + terms.pow(3) + 20 * genes.pow(3);
        let tell = if self.is_due(count as f64) { fit } else { 0 };
        Cost { ask: count * (genes * genes + 100 * terms), tell }
    }
}
