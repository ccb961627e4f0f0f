//! What CMA-ES, the cross-entropy method and SPSA share: drawing from a distribution until there are
//! enough samples for an update, restarts, migrants, and the recommendation.

use archipel_core::algorithm::{Algorithm, GRADED_SHARE, Restored, Setup, restore, save};
use archipel_core::domain::Domain;
use archipel_core::fitness::{Fitness, Scored};
use archipel_core::genome::Genome;
use archipel_core::prior::Prior;
use archipel_core::random::Stream;
use archipel_core::space::Space;
use archipel_core::stored::{Form, StoredFitness, StoredScored};
use archipel_core::stored_forms;

use super::average::{Average, StoredAverage};
use super::matrix::{Matrix, add_scaled, dot};
use super::restarts::{Restarts, StoredRestarts};
use super::stagnation::{Stagnation, StoredStagnation};
use super::start::WIDE;
use super::{inherit, keep_best, numbers, standings, start};

/// At most this many draws in a row are made orthogonal.
const ORTHOGONAL: usize = 16;

/// Where a distribution begins, in the unit cube.
pub struct Initial {
    pub mean: Vec<f64>,
    pub deviations: Vec<f64>,
    /// Of the genes, if an earlier search has found it.
    pub correlation: Option<Matrix>,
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

    /// Whether a draw from before an update still counts as it was made, and not by where it lies now.
    const LEARNS_DIRECTIONS: bool = false;

    fn least_samples(genes: usize) -> usize;

    /// As [`Algorithm::favoured_share`].
    fn favoured_share(_: &Self::Settings) -> f64 {
        GRADED_SHARE
    }

    /// The nanoseconds that a sample takes to draw or to learn from, beyond a few passes over it.
    fn sample_cost(_: &Self::Settings, _genes: u64) -> u64 {
        0
    }

    /// How many matrices it keeps with a number for each pair of genes.
    fn matrices(_: &Self::Settings) -> u64 {
        0
    }

    /// The nanoseconds that the next update takes besides its samples.
    fn update_cost(&self) -> u64 {
        0
    }

    fn new(settings: &Self::Settings, domain: &Domain, initial: Initial) -> Self;

    /// As [`Algorithm::inherit`], with the `initial` that the prior comes to.
    fn inherited(settings: &Self::Settings, domain: &Domain, initial: Initial, _: &Prior) -> Self {
        Self::new(settings, domain, initial)
    }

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

    /// Where it [learns directions](Self::LEARNS_DIRECTIONS): so many draws of the next update were
    /// made round this earlier centre.
    fn note_origin(&mut self, _centre: &[f64], _draws: usize) {}

    /// Under noise: how its centre has stood among the samples of one generation.
    fn review(&mut self, _standing: f64) {}

    /// Under noise: its best guess, given the average of its centres.
    fn recommend(&self, average: &[f64]) -> Vec<f64> {
        average.to_vec()
    }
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
    /// With a window above 1, the draws of each open ask are set aside here.
    open: Option<Vec<OpenDraws>>,
    updates: u64,
    migrants: Vec<Genome>,
    /// The recommendation without noise, and that with it.
    best: Option<Scored>,
    average: Average,
}

/// With how often the model had been updated and restarted when they were made.
#[derive(Clone)]
struct OpenDraws {
    draws: Vec<Vec<f64>>,
    /// Of a model that learns directions.
    centre: Option<Vec<f64>>,
    updates: u64,
    restarts: u32,
}

impl<M: Model> Sampler<M> {
    pub fn new(settings: M::Settings, may_restart: bool, setup: Setup) -> Self {
        let genes = setup.domain.space.max_genes();
        let has_centre = M::PLAYS_CENTRE && setup.population >= 4;
        let replays = if setup.domain.noisy { 1 + usize::from(has_centre) } else { 0 };
        let per_generation = setup.population - replays;
        // The model learns about twice in a window, so that few of its draws are from an older one.
        let least = M::least_samples(genes).max(per_generation * (setup.window / 2));
        let samples = least.next_multiple_of(per_generation);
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
            open: (setup.window > 1).then(Vec::new),
            updates: 0,
            migrants: Vec::new(),
            best: None,
            average: Average::default(),
        }
    }

    /// Begins with as many samples as after so many restarts.
    pub fn grown(mut self, doublings: u32, genes: usize) -> Self {
        self.restarts.skip(doublings);
        Self { stagnation: Stagnation::new(genes, self.restarts.samples()), ..self }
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
                let deviations = start::deviations(space, start, self.restarts.count);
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
                correlation: None,
                samples: self.restarts.samples(),
                is_start: !self.starts.is_empty(),
            },
        )
    }

    fn update(&mut self, domain: &Domain) {
        let Some(model) = &mut self.model else { return };
        self.updates += 1;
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
pub fn shorten(mut draw: Vec<f64>) -> Vec<f64> {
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
        let told = self.open.as_ref().map(|_| std::mem::take(&mut self.draws));
        let is_first = self.best.is_none() && self.open.as_ref().is_none_or(Vec::is_empty);
        if domain.noisy {
            genomes.push(numbers::genome(space, &model.recommend(self.average.positions())));
            genomes.resize_with(self.replays, || {
                numbers::genome(space, &model.positions(&vec![0.0; space.max_genes()]))
            });
        } else if is_first {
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
        if let Some((open, told)) = self.open.as_mut().zip(told) {
            let draws = std::mem::replace(&mut self.draws, told);
            let centre =
                M::LEARNS_DIRECTIONS.then(|| model.positions(&vec![0.0; space.max_genes()]));
            open.push(OpenDraws {
                draws,
                centre,
                updates: self.updates,
                restarts: self.restarts.count,
            });
        }
        self.model = Some(model);
        genomes
    }

    fn tell(&mut self, domain: &Domain, position: usize, generation: &[Scored]) {
        if let Some(open) = self.open.as_mut().map(|open| open.remove(position)) {
            let Some(model) = self.model.as_mut().filter(|_| open.restarts == self.restarts.count)
            else {
                return generation.iter().for_each(|scored| keep_best(&mut self.best, scored));
            };
            if open.updates == self.updates {
                self.draws.extend(open.draws);
            } else if let Some(centre) = open.centre {
                model.note_origin(&centre, open.draws.len());
                self.draws.extend(open.draws);
            } else {
                let draw = |scored: &Scored| {
                    model.draw_of(&numbers::positions(&domain.space, &scored.genome))
                };
                self.draws.extend(generation[self.replays..].iter().map(draw).map(shorten));
            }
        }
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

    fn inherit(&mut self, domain: &Domain, prior: &Prior) {
        let initial = inherit::initial(domain, prior, self.restarts.samples());
        if domain.noisy {
            let updates = prior.episodes_for(&prior.algorithm) / self.restarts.samples() as f64;
            self.average = Average::after(
                initial.mean.clone(),
                if prior.unknown.is_empty() { updates } else { 0.0 },
            );
        }
        self.model = Some(M::inherited(&self.settings, domain, initial, prior));
    }

    fn recommend(&self, domain: &Domain) -> Genome {
        match (&self.best, &self.model) {
            (Some(best), _) => best.genome.clone(),
            (None, Some(model)) => {
                numbers::genome(&domain.space, &model.recommend(self.average.positions()))
            }
            (None, None) => numbers::genome(&domain.space, self.average.positions()),
        }
    }

    fn favoured_share(&self) -> f64 {
        M::favoured_share(&self.settings)
    }

    fn ask_cost(&self, genes: u64) -> u64 {
        // A new model costs about as much as ten samples.
        (self.population as u64 + 10) * M::sample_cost(&self.settings, genes)
    }

    fn tell_cost(&self, genes: u64) -> u64 {
        let (of_sample, samples) = (M::sample_cost(&self.settings, genes), self.restarts.samples());
        let is_due = self.fitnesses.len() + self.population >= samples;
        let update = |model: &M| samples as u64 * (of_sample + 10 * genes) + model.update_cost();
        self.population as u64 * of_sample
            + self.model.as_ref().filter(|_| is_due).map_or(0, update)
    }

    fn state_size(&self, genes: u64) -> u64 {
        let draws = self.restarts.samples().max(self.population) as u64;
        (draws + 12) * (genes + 6) + M::matrices(&self.settings) * genes * genes
    }

    fn save(&self) -> Vec<u8> {
        save::<_, StoredSampler<M>>(self)
    }
}

stored_forms! {
    pub struct StoredOpenDraws for OpenDraws {
        draws: Vec<Vec<f64>>,
        centre: Option<Vec<f64>>,
        updates: u64,
        restarts: u32,
    }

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
        #[serde(default)]
        open: Option<Vec<StoredOpenDraws>>,
        #[serde(default)]
        updates: u64,
        migrants: Vec<Genome>,
        best: Option<StoredScored>,
        average: StoredAverage,
    }
}
