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
use super::region::{self, Region, StoredRegion};
use super::slice::{Slice, StoredSlice};
use super::strategy::{StoredStrategy, Strategy};
use crate::algorithms::parts::numbers;
use crate::algorithms::parts::sampler::Initial;

#[derive(Clone)]
pub struct Attempt {
    slice: Slice,
    method: Method,
}

#[derive(Clone)]
enum Method {
    Strategy(Box<Strategy>),
    Region(Box<Region>),
}

impl Attempt {
    /// `None` if the origin has no number to vary.
    pub fn new(
        domain: &Domain,
        Origin { genome, deviations, correlation, samples, models_constraints }: Origin,
    ) -> Option<Self> {
        let has_region = models_constraints && domain.constraints.count() > 0;
        let reals = Slice::new(domain, genome.clone(), Gene::is_real)
            .filter(|reals| has_region && reals.places.len() <= region::MOST_GENES);
        let has_region = reals.is_some();
        let slice = reals.or_else(|| Slice::new(domain, genome, Gene::is_number))?;
        let mean: Vec<f64> = slice.pick(&numbers::positions(&domain.space, &slice.base)).collect();
        let deviations: Vec<f64> = slice.pick(&deviations).collect();
        let method = if has_region {
            Method::Region(Region::new(mean, &deviations).into())
        } else {
            let correlation = correlation.map(|all| all.part(&slice.places));
            let initial = Initial { mean, deviations, correlation, samples, is_start: false };
            Method::Strategy(Strategy::new(&slice.space(domain), initial).into())
        };
        Some(Self { slice, method })
    }

    pub fn ask(&mut self, domain: &Domain, count: usize, stream: &mut Stream) -> Vec<Genome> {
        let space = self.slice.space(domain);
        let places = match &mut self.method {
            Method::Strategy(strategy) => strategy.ask(&space, count, stream),
            Method::Region(region) => region.ask(domain.constraints, count, stream),
        };
        places.iter().map(|positions| self.slice.genome(&space, positions)).collect()
    }

    /// Takes any results, of which it uses those in its slice.
    pub fn learn(&mut self, domain: &Domain, results: &[Scored]) {
        let samples = results.iter().filter_map(|scored| self.slice.sample(domain, scored));
        match &mut self.method {
            Method::Strategy(strategy) => samples.for_each(|sample| strategy.learn(sample)),
            Method::Region(region) => region.learn(domain.constraints, samples.collect()),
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
    pub struct StoredAttempt for Attempt { slice: StoredSlice, method: StoredMethod }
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
