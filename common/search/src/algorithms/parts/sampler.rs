//! What CMA-ES, the cross-entropy method and SPSA share: drawing from a distribution until there are
//! enough samples for an update, restarts, migrants, and the recommendation.

use archipel_core::algorithm::{Algorithm, GRADED_SHARE, Restored, Setup, restore, save};
use archipel_core::domain::Domain;
use archipel_core::fitness::{Fitness, Scored};
use archipel_core::genome::Genome;
use archipel_core::random::Stream;
use archipel_core::space::Space;
use archipel_core::stored::{Form, StoredFitness, StoredScored};
use archipel_core::stored_forms;

use super::average::{Average, StoredAverage};
use super::matrix::{add_scaled, dot};
use super::restarts::{Restarts, StoredRestarts};
use super::stagnation::{Stagnation, StoredStagnation};
use super::{keep_best, numbers, standings, start};

/// The deviation of a search without a start, as a share of each range.
const WIDE: f64 = 0.2;
/// At most this many draws in a row are made orthogonal.
const ORTHOGONAL: usize = 16;

/// Where a distribution begins, in the unit cube.
pub struct Initial {
    pub mean: Vec<f64>,
    pub deviations: Vec<f64>,
    /// Samples per update.
    pub samples: usize,
    /// Whether the mean is a user's start, and so likely to be good already.
    pub is_start: bool,
}

/// A distribution over the unit cube. A *draw* is a random vector that it maps there.
pub trait Model: Clone + Send + Sync + 'static {
    type Settings: Clone + Send + Sync;
    type StoredSettings: Form<Self::Settings>;
    type Stored: Form<Self>;

    /// Whether the centre plays on a noisy problem, for [`review`](Self::review).
    const PLAYS_CENTRE: bool = false;

    fn least_samples(genes: usize) -> usize;

    /// As [`Algorithm::favoured_share`].
    fn favoured_share(_: &Self::Settings) -> f64 {
        GRADED_SHARE
    }

    /// The nanoseconds that a sample takes to draw or to learn from, beyond a few passes over it.
    fn sample_cost(_: &Self::Settings, _genes: u64) -> u64 {
        0
    }

    /// Those that the next update takes besides its samples.
    fn update_cost(&self) -> u64 {
        0
    }

    fn new(settings: &Self::Settings, domain: &Domain, initial: Initial) -> Self;

    /// A standard normal vector at right angles to the last few of this update, which covers more
    /// directions than independent ones would (Wang, Emmerich and Bäck, 2014).
    fn draw(genes: usize, earlier: &[Vec<f64>], stream: &mut Stream) -> Vec<f64> {
        let mut draw: Vec<_> = (0..genes).map(|_| stream.normal()).collect();
        let square = dot(&draw, &draw);
        for other in earlier.iter().rev().take(earlier.len() % genes.min(ORTHOGONAL)) {
            let overlap = dot(&draw, other) / dot(other, other).max(f64::MIN_POSITIVE);
            add_scaled(&mut draw, -overlap, other);
        }
        let stretch = (square / dot(&draw, &draw).max(1e-100)).sqrt();
        draw.iter_mut().for_each(|z| *z *= stretch);
        draw
    }

    fn positions(&self, draw: &[f64]) -> Vec<f64>;

    /// The inverse of [`positions`](Self::positions).
    fn draw_of(&self, positions: &[f64]) -> Vec<f64>;

    /// Learns from draws, the best first, and their standings. Returns false once it is too narrow
    /// to go on.
    fn update(&mut self, space: &Space, ranked: &[Vec<f64>], standings: &[f64]) -> bool;

    /// Under noise: how its centre has stood among the samples of one generation.
    fn review(&mut self, _standing: f64) {}
}

#[derive(Clone)]
pub struct Sampler<M: Model> {
    settings: M::Settings,
    population: usize,
    /// Candidates that are not samples: under noise the recommendation, and perhaps the centre.
    replays: usize,
    may_restart: bool,
    restarts: Restarts,
    starts: Vec<Genome>,
    stream: Stream,
    /// None before the first generation and at a restart.
    model: Option<M>,
    stagnation: Stagnation,
    /// The draws since the last update. Those that have been told have a fitness.
    draws: Vec<Vec<f64>>,
    fitnesses: Vec<Fitness>,
    migrants: Vec<Genome>,
    /// The recommendation without noise, and that with it.
    best: Option<Scored>,
    average: Average,
}

impl<M: Model> Sampler<M> {
    pub fn new(settings: M::Settings, may_restart: bool, setup: Setup) -> Self {
        let genes = setup.domain.space.max_genes();
        let has_centre = M::PLAYS_CENTRE && setup.population >= 4;
        let replays = if setup.domain.noisy { 1 + usize::from(has_centre) } else { 0 };
        let per_generation = setup.population - replays;
        let samples = M::least_samples(genes).next_multiple_of(per_generation);
        Self {
            settings,
            population: setup.population,
            replays,
            may_restart,
            restarts: Restarts::new(samples),
            starts: setup.starts.to_vec(),
            stream: setup.stream,
            model: None,
            stagnation: Stagnation::new(genes, samples),
            draws: Vec::new(),
            fitnesses: Vec::new(),
            migrants: Vec::new(),
            best: None,
            average: Average::default(),
        }
    }

    pub fn restore(bytes: &[u8]) -> Restored {
        restore::<Self, StoredSampler<M>>(bytes)
    }

    /// At a start, twice as wide with each restart, or else anywhere in the middle of the cube.
    /// A small search begins narrow, and nearer the walls too.
    fn begin(&mut self, domain: &Domain) -> M {
        let space = &domain.space;
        let (mean, deviations): (Vec<f64>, _) = match self.starts.len() {
            0 => {
                let anywhere = numbers::positions(space, &domain.sample(&mut self.stream));
                let (reach, deviation) = match self.restarts.is_small {
                    true => (0.9, WIDE / 2.0 * libm::exp10(-self.stream.unit())),
                    false => (0.5, WIDE),
                };
                let mean = anywhere.iter().map(|x| 0.5 + reach * (x - 0.5));
                (mean.collect(), vec![deviation; anywhere.len()])
            }
            starts => {
                let start = &self.starts[self.stream.below(starts)];
                let widening = libm::exp2(self.restarts.count.into());
                let deviation = |((gene, spread), &value)| {
                    let share = start::spread_share(gene, spread, value);
                    (share * widening).min(share.max(WIDE))
                };
                let deviations = numbers::genes(space).zip(start.iter()).map(deviation).collect();
                (numbers::positions(space, start), deviations)
            }
        };
        if domain.noisy {
            self.average.add(&mean);
        }
        M::new(
            &self.settings,
            domain,
            Initial {
                mean,
                deviations,
                samples: self.restarts.samples(),
                is_start: !self.starts.is_empty(),
            },
        )
    }

    fn update(&mut self, domain: &Domain) {
        let Some(model) = &mut self.model else { return };
        let mut ranked: Vec<_> = self.fitnesses.drain(..).zip(self.draws.drain(..)).collect();
        ranked.sort_by_key(|(fitness, _)| *fitness);
        let (best, typical) = (ranked[0].0, ranked[ranked.len() / 4].0);
        let standing = |rank: usize| match domain.noisy {
            true => ranked[rank].0.cost,
            false => rank as f64 / (ranked.len() - 1) as f64,
        };
        let standings: Vec<_> = (0..ranked.len()).map(standing).collect();
        let draws: Vec<_> = ranked.into_iter().map(|(_, draw)| draw).collect();
        let (goes_on, genes) = (model.update(&domain.space, &draws, &standings), draws[0].len());
        self.restarts.spend(draws.len());
        let Some(record) = &self.best else {
            return self.average.add(&model.positions(&vec![0.0; genes]));
        };
        if self.may_restart && (!goes_on || self.stagnation.is_stuck(best, typical, record.fitness))
        {
            self.restarts.restart(genes);
            (self.model, self.stagnation) = (None, Stagnation::new(genes, self.restarts.samples()));
        }
    }
}

/// A step towards a migrant, no longer than a random one might be (Hansen, 2011). So a migrant
/// from afar cannot tear the distribution apart.
fn shorten(mut draw: Vec<f64>) -> Vec<f64> {
    let genes = draw.len() as f64;
    let longest = genes.sqrt() + 2.0 * genes / (genes + 2.0);
    let factor = (longest / dot(&draw, &draw).sqrt()).min(1.0);
    draw.iter_mut().for_each(|z| *z = if z.is_finite() { *z * factor } else { 0.0 });
    draw
}

impl<M: Model> Algorithm for Sampler<M> {
    fn ask(&mut self, domain: &Domain) -> Vec<Genome> {
        let space = &domain.space;
        let model = self.model.take().unwrap_or_else(|| self.begin(domain));
        let mut genomes = Vec::with_capacity(self.population);
        if domain.noisy {
            genomes.push(self.recommend(domain));
            genomes.resize_with(self.replays, || {
                numbers::genome(space, &model.positions(&vec![0.0; space.max_genes()]))
            });
        } else if self.best.is_none() {
            // The starts play as they are, so that the search never ends below them.
            for start in self.starts.iter().take(self.population.div_ceil(2)) {
                self.draws.push(shorten(model.draw_of(&numbers::positions(space, start))));
                genomes.push(start.clone());
            }
        }
        while genomes.len() < self.population {
            let draw = match self.migrants.pop() {
                Some(migrant) => shorten(model.draw_of(&numbers::positions(space, &migrant))),
                None => M::draw(space.max_genes(), &self.draws, &mut self.stream),
            };
            genomes.push(numbers::genome(space, &model.positions(&draw)));
            self.draws.push(draw);
        }
        self.model = Some(model);
        genomes
    }

    fn tell(&mut self, domain: &Domain, generation: &[Scored]) {
        if domain.noisy {
            let standings = standings(generation);
            self.average.review(standings[0]);
            self.model.iter_mut().for_each(|model| model.review(standings[self.replays - 1]));
            self.fitnesses.extend(
                standings[self.replays..].iter().map(|&cost| Fitness { violation: 0.0, cost }),
            );
        } else {
            generation.iter().for_each(|scored| keep_best(&mut self.best, scored));
            self.fitnesses.extend(generation.iter().map(|scored| scored.fitness));
        }
        if self.fitnesses.len() >= self.restarts.samples() {
            self.update(domain);
        }
    }

    fn immigrate(&mut self, domain: &Domain, migrants: &[Scored]) {
        self.migrants.clear();
        let room = self.population.div_ceil(8);
        for migrant in migrants.iter().filter(|migrant| !migrant.fitness.is_failed()).take(room) {
            // Anything short of a record would lead a restart back to what is already known.
            if self.best.as_ref().is_none_or(|best| migrant.fitness < best.fitness) {
                self.migrants.push(migrant.genome.clone());
            }
            if !domain.noisy {
                keep_best(&mut self.best, migrant);
            }
        }
    }

    fn recommend(&self, domain: &Domain) -> Genome {
        match &self.best {
            Some(best) => best.genome.clone(),
            None => numbers::genome(&domain.space, self.average.positions()),
        }
    }

    fn favoured_share(&self) -> f64 {
        M::favoured_share(&self.settings)
    }

    fn extra_cost(&self, genes: u64) -> u64 {
        let (of_sample, samples) = (M::sample_cost(&self.settings, genes), self.restarts.samples());
        let is_update_next = self.draws.len() >= samples;
        match self.model.as_ref().filter(|_| is_update_next) {
            Some(model) => samples as u64 * (of_sample + 10 * genes) + model.update_cost(),
            // A new model costs about as much as ten samples.
            None => (self.population as u64 + 10) * of_sample,
        }
    }

    fn save(&self) -> Vec<u8> {
        save::<_, StoredSampler<M>>(self)
    }
}

stored_forms! {
    #[serde(bound = "")]
    pub struct StoredSampler<M: Model> for Sampler<M> {
        settings: M::StoredSettings,
        population: usize,
        replays: usize,
        restarts as may_restart: bool,
        plan as restarts: StoredRestarts,
        starts: Vec<Genome>,
        stream: Stream,
        model: Option<M::Stored>,
        progress as stagnation: StoredStagnation,
        draws: Vec<Vec<f64>>,
        fitnesses: Vec<StoredFitness>,
        migrants: Vec<Genome>,
        best: Option<StoredScored>,
        average: StoredAverage,
    }
}
