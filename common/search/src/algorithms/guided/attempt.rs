//! An *attempt* is one local search of a slice, from its beginning until it has no more to find.

use archipel_core::domain::Domain;
use archipel_core::fitness::{Fitness, Scored};
use archipel_core::genome::Genome;
use archipel_core::random::Stream;
use archipel_core::space::Gene;
use archipel_core::stored::Form;
use archipel_core::stored_forms;
use serde::{Deserialize, Serialize};

use super::origins::Origin;
use super::region::{self, Modelled, Region, StoredRegion};
use super::slice::{Sample, Slice, StoredSlice};
use super::strategy::{StoredStrategy, Strategy};
use crate::algorithms::parts::numbers;
use crate::algorithms::parts::sampler::Initial;
use crate::algorithms::parts::slopes::Slopes;

/// Under constraints it may change its method: to a trust region once that has slopes to follow, and
/// for good to a strategy if a flat constraint stops the region.
#[derive(Clone)]
pub struct Attempt {
    slice: Slice,
    method: Method,
    /// Whether a strategy may yet hand over to a trust region.
    awaits_region: bool,
    /// Those of its [`Origin`].
    deviations: Vec<f64>,
    samples: usize,
}

#[derive(Clone)]
enum Method {
    Strategy(Box<Strategy>),
    Region(Box<Region>),
}

fn modelled<'a>(domain: &Domain, slopes: &'a Slopes) -> Modelled<'a> {
    Modelled { constraints: domain.constraints, slopes }
}

impl Attempt {
    /// `None` if the origin has no number to vary.
    pub fn new(domain: &Domain, slopes: &Slopes, origin: Origin) -> Option<Self> {
        // The origin may violate a flat constraint, and only a strategy finds the way out.
        let is_smooth = slopes.any_is_sloped(domain) && !slopes.any_flat_was_violated();
        let region = match origin.models_constraints && is_smooth {
            true => Self::with_region(domain, &origin),
            false => None,
        };
        region.or_else(|| Self::with_strategy(domain, origin))
    }

    /// `None` if it has no reals, or too many.
    fn with_region(domain: &Domain, origin: &Origin) -> Option<Self> {
        let slice = Slice::new(domain, origin.genome.clone(), Gene::is_real)
            .filter(|reals| reals.places.len() <= region::MOST_GENES)?;
        let centre = slice.pick(&numbers::positions(&domain.space, &slice.base)).collect();
        let region = Region::new(centre, &slice.pick(&origin.deviations).collect::<Vec<_>>());
        let (deviations, samples) = (origin.deviations.clone(), origin.samples);
        let method = Method::Region(region.into());
        Some(Self { slice, method, awaits_region: false, deviations, samples })
    }

    fn with_strategy(
        domain: &Domain,
        Origin { genome, deviations, correlation, samples, models_constraints }: Origin,
    ) -> Option<Self> {
        let slice = Slice::new(domain, genome, Gene::is_number)?;
        let initial = Initial {
            mean: slice.pick(&numbers::positions(&domain.space, &slice.base)).collect(),
            deviations: slice.pick(&deviations).collect(),
            correlation: correlation.map(|all| all.part(&slice.places)),
            samples,
            is_start: false,
        };
        let method = Method::Strategy(Strategy::new(&slice.space(domain), initial).into());
        Some(Self { slice, method, awaits_region: models_constraints, deviations, samples })
    }

    /// With the method that suits what is now known of the constraints.
    pub fn adapted(mut self, domain: &Domain, slopes: &Slopes) -> Self {
        let (modelled, is_sloped) = (modelled(domain, slopes), slopes.any_is_sloped(domain));
        let other = match &self.method {
            Method::Strategy(strategy) if self.awaits_region && is_sloped => {
                let best = strategy.results().iter().min_by_key(|sample| sample.fitness);
                if best.is_none_or(|best| modelled.violates_flat(&best.constraints)) {
                    return self;
                }
                self.awaits_region = false;
                self.handed_to_region(domain, modelled)
            }
            Method::Region(region) if !is_sloped || region.is_blocked(modelled) => {
                self.handed_to_strategy(domain, slopes, region)
            }
            _ => None,
        };
        other.unwrap_or(self)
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
        let mut next = Self::with_strategy(domain, origin)?;
        next.learn(domain, slopes, &results);
        Some(next)
    }

    /// `None` without results, or if a run began it before attempts kept their deviations.
    fn origin_at_best(&self, results: &[Scored]) -> Option<Origin> {
        let best = results.iter().min_by_key(|scored| scored.fitness)?;
        (!self.deviations.is_empty()).then(|| Origin {
            genome: best.genome.clone(),
            deviations: self.deviations.clone(),
            correlation: None,
            samples: self.samples,
            models_constraints: false,
        })
    }

    /// Those that its method still has.
    fn results(&self, domain: &Domain) -> Vec<Scored> {
        let samples = match &self.method {
            Method::Strategy(strategy) => strategy.results(),
            Method::Region(region) => region.results(),
        };
        let space = self.slice.space(domain);
        let scored = |sample: &Sample| Scored {
            genome: self.slice.genome(&space, &sample.positions),
            fitness: sample.fitness,
            values: sample.constraints.clone(),
        };
        samples.iter().map(scored).collect()
    }

    pub fn ask(
        &mut self,
        domain: &Domain,
        slopes: &Slopes,
        count: usize,
        stream: &mut Stream,
    ) -> Vec<Genome> {
        let space = self.slice.space(domain);
        let places = match &mut self.method {
            Method::Strategy(strategy) => strategy.ask(&space, count, stream),
            Method::Region(region) => region.ask(modelled(domain, slopes), count, stream),
        };
        places.iter().map(|positions| self.slice.genome(&space, positions)).collect()
    }

    /// Takes any results, of which it uses those in its slice.
    pub fn learn(&mut self, domain: &Domain, slopes: &Slopes, results: &[Scored]) {
        let samples = results.iter().filter_map(|scored| self.slice.sample(domain, scored));
        match &mut self.method {
            Method::Strategy(strategy) => samples.for_each(|sample| strategy.learn(sample)),
            Method::Region(region) => region.learn(modelled(domain, slopes), samples.collect()),
        }
    }

    /// Its best genome has become `better` by a flip. It goes on there if it can, with all that it has
    /// learnt, as if the flip changed every score alike.
    pub fn follow(&mut self, domain: &Domain, better: &Scored) -> bool {
        let slice = Slice::new(domain, better.genome.clone(), Gene::is_number);
        match (&mut self.method, slice.filter(|slice| slice.places == self.slice.places)) {
            (Method::Strategy(strategy), Some(slice)) if strategy.best.is_feasible() => {
                strategy.shift_to(better.fitness);
                self.slice = slice;
                true
            }
            _ => false,
        }
    }

    pub fn best(&self) -> Fitness {
        match &self.method {
            Method::Strategy(strategy) => strategy.best,
            Method::Region(region) => region.best,
        }
    }

    /// Whether it has no more to find. `record` is the best fitness of all searches.
    pub fn is_over(&self, record: Fitness) -> bool {
        match &self.method {
            Method::Strategy(strategy) => strategy.is_over(record),
            Method::Region(region) => region.is_over(record),
        }
    }
}

stored_forms! {
    pub struct StoredAttempt for Attempt {
        slice: StoredSlice,
        method: StoredMethod,
        #[serde(default)]
        awaits_region: bool,
        #[serde(default)]
        deviations: Vec<f64>,
        #[serde(default)]
        samples: usize,
    }
}

#[derive(Serialize, Deserialize)]
pub enum StoredMethod {
    Strategy(Box<StoredStrategy>),
    Region(Box<StoredRegion>),
}

impl Form<Method> for StoredMethod {
    fn of(live: &Method) -> Self {
        match live {
            Method::Strategy(strategy) => Self::Strategy(Form::of(strategy)),
            Method::Region(region) => Self::Region(Form::of(region)),
        }
    }

    fn into_live(self) -> Method {
        match self {
            Self::Strategy(strategy) => Method::Strategy(strategy.into_live()),
            Self::Region(region) => Method::Region(region.into_live()),
        }
    }
}
