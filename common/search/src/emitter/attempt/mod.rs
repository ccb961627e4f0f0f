//! An *attempt* is one local search of a slice, from its beginning until it has no more to find.

pub mod fit;
mod origin;
mod region;
mod slice;
mod strategy;

use archipel_core::domain::Domain;
use archipel_core::fitness::{Evaluation, Fitness};
use archipel_core::space::Gene;
use serde::{Deserialize, Serialize};

use crate::emitter::attempt::origin::Origin;
use crate::emitter::attempt::region::{Modelled, Region};
use crate::emitter::attempt::slice::{Sample, Slice};
use crate::emitter::attempt::strategy::Strategy;
use crate::emitter::contract::{Beginning, Context, Cost, Emitter, Told};
use crate::emitter::initial::Initial;
use crate::emitter::numbers;
use crate::emitter::ticket::{Candidate, Ticket};
use crate::model::slopes::Slopes;

/// A genome counts as a flip of a result if they differ in at most this many genes.
const MOST_FLIPPED: usize = 2;

/// Under constraints it may change its method: to a trust region once that has slopes to follow, and
/// for good to a strategy if a flat constraint stops the region.
#[derive(Clone, Serialize, Deserialize)]
pub struct Attempt {
    slice: Slice,
    method: Method,
    /// Whether a strategy may yet hand over to a trust region.
    awaits_region: bool,
    /// The deviations and the samples of its [`Origin`].
    deviations: Vec<f64>,
    samples: usize,
    /// Whether it had the best of all searches after its last results.
    leads: bool,
    is_over: bool,
}

#[derive(Clone, Serialize, Deserialize)]
enum Method {
    Strategy(Box<Strategy>),
    Region(Box<Region>),
}

fn modelled<'a>(domain: &Domain, slopes: &'a Slopes) -> Modelled<'a> {
    Modelled { constraints: domain.constraints, slopes }
}

impl Attempt {
    /// `None` if its origin has no number to vary. The first attempt takes over the results so far.
    pub fn new(context: &mut Context, beginning: &Beginning) -> Option<Self> {
        let (domain, slopes) = (context.domain, context.slopes);
        let mut attempt = Self::at(domain, slopes, Origin::choose(context, beginning))?;
        let mut results = match beginning.prior {
            // Evaluations that all agree in an unknown gene would only mislead a model about it.
            Some(prior) if !prior.unknown.is_empty() => {
                prior.evaluations.iter().take(1).cloned().collect()
            }
            Some(prior) => prior.evaluations.clone(),
            None if beginning.number == 0 => (beginning.archive)(),
            None => Vec::new(),
        };
        // It keeps the latest, which are then the best.
        results.reverse();
        attempt.take(domain, slopes, results.iter());
        Some(attempt)
    }

    fn at(domain: &Domain, slopes: &Slopes, origin: Origin) -> Option<Self> {
        // The origin may violate a flat constraint, and only a strategy finds the way out.
        let is_smooth = slopes.any_is_sloped(domain) && !slopes.any_flat_was_violated();
        let region =
            (origin.models_constraints && is_smooth).then(|| Self::with_region(domain, &origin));
        region.flatten().or_else(|| Self::with_strategy(domain, &origin))
    }

    /// `None` if it has no reals, or too many.
    fn with_region(domain: &Domain, origin: &Origin) -> Option<Self> {
        let slice = Slice::new(domain, origin.genome.clone(), Gene::is_real)
            .filter(|reals| reals.places.len() <= region::MOST_GENES)?;
        let centre = slice.pick(&numbers::positions(&domain.space, &slice.base)).collect();
        let region = Region::new(centre, &slice.pick(&origin.deviations).collect::<Vec<_>>());
        Some(Self::of(slice, Method::Region(region.into()), origin))
    }

    fn of(slice: Slice, method: Method, origin: &Origin) -> Self {
        let awaits_region = origin.models_constraints && matches!(method, Method::Strategy(_));
        let (deviations, samples) = (origin.deviations.clone(), origin.samples);
        Self { slice, method, awaits_region, deviations, samples, leads: false, is_over: false }
    }

    fn with_strategy(domain: &Domain, origin: &Origin) -> Option<Self> {
        let slice = Slice::new(domain, origin.genome.clone(), Gene::is_number)?;
        let initial = Initial {
            mean: slice.pick(&numbers::positions(&domain.space, &slice.base)).collect(),
            deviations: slice.pick(&origin.deviations).collect(),
            correlation: origin.correlation.as_ref().map(|all| all.part(&slice.places)),
            samples: origin.samples,
            is_start: false,
        };
        let method = Method::Strategy(Strategy::new(&slice.space(domain), initial).into());
        Some(Self::of(slice, method, origin))
    }

    /// Changes to the method that suits what is now known of the constraints.
    fn adapt(&mut self, domain: &Domain, slopes: &Slopes) {
        let (modelled, is_sloped) = (modelled(domain, slopes), slopes.any_is_sloped(domain));
        let other = match &self.method {
            Method::Strategy(strategy) if self.awaits_region && is_sloped => {
                let best = strategy.results().iter().min_by_key(|sample| sample.fitness);
                if best.is_none_or(|best| modelled.violates_flat(&best.constraints)) {
                    return;
                }
                self.awaits_region = false;
                self.handed_to_region(domain, modelled)
            }
            Method::Region(region) if !is_sloped || region.is_blocked(modelled) => {
                self.handed_to_strategy(domain, slopes, region)
            }
            _ => None,
        };
        if let Some(other) = other {
            *self = other;
        }
    }

    fn handed_to_region(&self, domain: &Domain, modelled: Modelled) -> Option<Self> {
        let results = self.results(domain);
        let mut next = Self::with_region(domain, &self.origin_at_best(&results)?)?;
        if let Method::Region(region) = &mut next.method {
            let samples = results.iter().filter_map(|scored| next.slice.sample(domain, scored));
            region.take_over(modelled, samples.collect());
        }
        Some(next)
    }

    fn handed_to_strategy(
        &self,
        domain: &Domain,
        slopes: &Slopes,
        region: &Region,
    ) -> Option<Self> {
        let results = self.results(domain);
        let mut origin = self.origin_at_best(&results)?;
        for (&place, size) in self.slice.places.iter().zip(region.sizes()) {
            origin.deviations[place] = origin.deviations[place].min(size);
        }
        let mut next = Self::with_strategy(domain, &origin)?;
        next.take(domain, slopes, results.iter());
        Some(next)
    }

    /// `None` without results.
    fn origin_at_best(&self, results: &[Evaluation]) -> Option<Origin> {
        let best = results.iter().min_by_key(|scored| scored.fitness)?;
        Some(Origin {
            genome: best.genome.clone(),
            deviations: self.deviations.clone(),
            correlation: None,
            samples: self.samples,
            models_constraints: false,
        })
    }

    /// The results that its method still has.
    fn results(&self, domain: &Domain) -> Vec<Evaluation> {
        let samples = match &self.method {
            Method::Strategy(strategy) => strategy.results(),
            Method::Region(region) => region.results(),
        };
        let space = self.slice.space(domain);
        let scored = |sample: &Sample| Evaluation {
            values: sample.constraints.clone(),
            ..Evaluation::new(self.slice.genome(&space, &sample.positions), sample.fitness)
        };
        samples.iter().map(scored).collect()
    }

    /// Takes any results, of which it uses those in its slice.
    fn take<'a>(
        &mut self,
        domain: &Domain,
        slopes: &Slopes,
        results: impl Iterator<Item = &'a Evaluation>,
    ) {
        let samples = results.filter_map(|scored| self.slice.sample(domain, scored));
        match &mut self.method {
            Method::Strategy(strategy) => samples.for_each(|sample| strategy.learn(sample)),
            Method::Region(region) => region.learn(modelled(domain, slopes), samples.collect()),
        }
    }

    /// If a flip has bettered one of its results, it goes on there with all that it has learnt, as if the
    /// flip changed every score alike. Where it cannot, it ends.
    fn follow_flip(&mut self, domain: &Domain, best: &Evaluation) {
        if !self.leads || best.fitness >= self.best() || self.slice.sample(domain, best).is_some() {
            return;
        }
        self.leads = false;
        let differences = |own: &Evaluation| {
            own.genome.iter().zip(best.genome.iter()).filter(|(a, b)| a != b).count()
        };
        if !self.results(domain).iter().any(|own| differences(own) <= MOST_FLIPPED) {
            return;
        }
        let slice = Slice::new(domain, best.genome.clone(), Gene::is_number);
        match (&mut self.method, slice.filter(|slice| slice.places == self.slice.places)) {
            (Method::Strategy(strategy), Some(slice)) if strategy.best.is_feasible() => {
                strategy.shift_to(best.fitness);
                (self.slice, self.leads) = (slice, true);
            }
            _ => self.is_over = true,
        }
    }

    fn best(&self) -> Fitness {
        match &self.method {
            Method::Strategy(strategy) => strategy.best,
            Method::Region(region) => region.best.unwrap_or(Fitness::FAILED),
        }
    }
}

impl Emitter for Attempt {
    fn ask(&mut self, context: &mut Context, count: usize) -> Vec<Candidate> {
        let (domain, slopes, stream) = (context.domain, context.slopes, &mut *context.stream);
        context.best.inspect(|best| self.follow_flip(domain, best));
        self.adapt(domain, slopes);
        let space = self.slice.space(domain);
        let places = match &mut self.method {
            _ if count == 0 => Vec::new(),
            Method::Strategy(strategy) => strategy.ask(&space, count, stream),
            Method::Region(region) => region.ask(modelled(domain, slopes), count, stream),
        };
        let genomes = places.iter().map(|positions| self.slice.genome(&space, positions));
        genomes.map(|genome| Candidate::new(genome, Ticket::Plain)).collect()
    }

    fn tell(&mut self, context: &mut Context, told: &[Told]) {
        // A trust region finds its step by the first result, so any start comes last.
        let (own, injected): (Vec<_>, Vec<_>) =
            told.iter().partition(|one| matches!(one.ticket, Ticket::Plain));
        self.take(
            context.domain,
            context.slopes,
            own.into_iter().chain(injected).map(|one| one.evaluation),
        );
        let overall = context.best_fitness();
        self.leads = self.best() <= overall || self.leads && self.best() > context.previous_best;
        self.is_over |= match &self.method {
            Method::Strategy(strategy) => strategy.is_over(overall),
            Method::Region(region) => region.is_over(overall),
        };
    }

    fn is_over(&self) -> bool {
        self.is_over
    }

    /// An ask takes a few fits, an optimum of the model, and many predictions for each candidate.
    fn cost(&self, genes: u64, count: u64) -> Cost {
        let ask = 2_000_000 + 100 * genes.pow(3) + count * 10_000 * (10 + genes);
        Cost { ask, tell: count * (1_000 + 20 * genes) }
    }
}
