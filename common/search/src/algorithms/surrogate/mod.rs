//! A search for wide clusters, which shares each generation among three that differ: CMA-ES for the
//! lie of the land, local searches on a quadratic model, and a search along the axes. All three learn
//! from results one by one, in any order.

mod global;
mod local;
mod quadratic;

use archipel_core::algorithm::{Algorithm, AlgorithmKind, Setup, restore, save};
use archipel_core::domain::Domain;
use archipel_core::fitness::{Fitness, Scored};
use archipel_core::genome::Genome;
use archipel_core::input::{Invalid, Table};
use archipel_core::prior::Prior;
use archipel_core::random::Stream;
use archipel_core::space::Space;
use archipel_core::stored::StoredScored;
use archipel_core::stored_forms;

use self::global::{Global, StoredGlobal};
use self::local::{Local, StoredLocal};
use super::cmaes::{self, Cmaes};
use super::parts::axes::{Axes, StoredAxes};
use super::parts::matrix::Matrix;
use super::parts::point::Point;
use super::parts::sampler::{Initial, Model};
use super::parts::{inherit, keep_best, numbers, start};

pub const KIND: AlgorithmKind = AlgorithmKind {
    name: "surrogate",
    summary: "cmaes beside quadratic models and a search along the axes: for many cores, without noise",
    version: 1,
    suits,
    finds_front: false,
    overlaps: true,
    preprocesses: false,
    min_population: 1,
    default_population: |_| 64,
    create,
    restore: restore::<Surrogate, StoredSurrogate>,
};

/// The parts, as `Surrogate::open` names them. The local searches follow.
const GLOBAL: usize = 0;
const AXES: usize = 1;
const FIRST_LOCAL: usize = 2;
/// The parts' shares of the candidates, before they are scaled to a sum of 1. That of the axes is while
/// on trial, once a prediction has held, and while it has the record. The local searches share theirs:
/// the second figure is for a first attempt, and while it has the record.
const GLOBAL_SHARE: f64 = 0.5;
const AXES_SHARES: [f64; 3] = [0.15, 0.3, 1.0];
const LOCAL_SHARES: [f64; 2] = [0.5, 0.7];
/// The axes learn little from more values of a gene at once than about this.
const AXES_VALUES: f64 = 20.0;
/// CMA-ES at first updates after this share of the width.
const FIRST_UPDATE_SHARE: f64 = 0.25;
const MOST_LOCALS: usize = 6;
/// Restarts stop doubling CMA-ES's samples at this many.
const MOST_SAMPLES: usize = 4096;

fn suits(space: &Space) -> bool {
    numbers::suits(space) && space.max_genes() <= cmaes::LONG
}

fn create(table: &mut Table, setup: Setup) -> Result<Box<dyn Algorithm>, Invalid> {
    if setup.domain.noisy {
        let message = "`surrogate` cannot search a noisy problem";
        return Err(table.invalid("algorithm", message, "use `cmaes` or `cem`"));
    }
    let about = "Whether its parts pass on their best points, and width goes to the one that gains";
    let cooperate = table.boolean("cooperate", true, about)?;
    let (width, genes) = (setup.population * setup.window, setup.domain.space.max_genes());
    let locals =
        ((0.5 * width as f64 / Local::points(genes) as f64) as usize).clamp(1, MOST_LOCALS);
    Ok(Box::new(Surrogate {
        population: setup.population,
        width,
        cooperate,
        starts: setup.starts.to_vec(),
        starts_played: 0,
        stream: setup.stream,
        global: None,
        axes: None,
        locals: vec![None; locals],
        parts: vec![Part::default(); FIRST_LOCAL + locals],
        open: Vec::new(),
        best: None,
        polished: Fitness::FAILED,
    }))
}

#[derive(Clone)]
struct Surrogate {
    population: usize,
    /// The candidates under way at once.
    width: usize,
    cooperate: bool,
    starts: Vec<Genome>,
    starts_played: usize,
    stream: Stream,
    /// Each is `None` until it is first asked, and again when it is to start afresh.
    global: Option<Global>,
    locals: Vec<Option<Local>>,
    /// `None` until there is a result to start from.
    axes: Option<Axes>,
    parts: Vec<Part>,
    /// For each candidate of each open ask: its part, and that part's restarts at the time.
    open: Vec<Vec<(usize, u32)>>,
    best: Option<Scored>,
    /// The best fitness that a local search has had.
    polished: Fitness,
}

#[derive(Clone, Copy, Default)]
struct Part {
    /// The candidates that it is owed.
    credit: f64,
    restarts: u32,
    /// Whether it set the record that stands.
    leads: bool,
}

impl Surrogate {
    /// Each part's share of the candidates, over their sum.
    fn shares(&self) -> Vec<f64> {
        let most =
            AXES_VALUES * self.axes.as_ref().map_or(0, Axes::genes) as f64 / self.width as f64;
        let axes: f64 = match &self.axes {
            Some(axes) if axes.is_over => 0.0,
            Some(axes) if axes.is_confirmed && self.parts[AXES].leads && self.cooperate => {
                AXES_SHARES[2]
            }
            Some(axes) if axes.is_confirmed => AXES_SHARES[1],
            Some(_) => AXES_SHARES[0],
            None => 0.0,
        };
        let each = 1.0 / self.locals.len() as f64;
        let local = |part: &Part| {
            each * if part.restarts == 0 || part.leads && self.cooperate {
                LOCAL_SHARES[1]
            } else {
                LOCAL_SHARES[0]
            }
        };
        [GLOBAL_SHARE, axes.min(most)]
            .into_iter()
            .chain(self.parts[FIRST_LOCAL..].iter().map(local))
            .collect()
    }

    /// At a start, wider with each restart, or else anywhere near the middle of the cube.
    fn initial(&mut self, domain: &Domain, part: usize, reach: f64) -> Initial {
        let (space, restarts) = (&domain.space, self.parts[part].restarts);
        let genes = space.max_genes();
        let least = Cmaes::least_samples(genes);
        let for_width = (FIRST_UPDATE_SHARE * self.width as f64) as usize;
        let samples = (least.max(for_width) << restarts.min(12)).min(MOST_SAMPLES.max(for_width));
        if self.starts.is_empty() {
            let mean = (0..genes).map(|_| 0.5 + reach * (self.stream.unit() - 0.5)).collect();
            return Initial {
                mean,
                deviations: vec![start::WIDE; genes],
                correlation: None,
                samples,
                is_start: false,
            };
        }
        let start = &self.starts[self.stream.below(self.starts.len())];
        let deviations = start::deviations(space, start, restarts.min(start::MOST_WIDENINGS));
        Initial {
            mean: numbers::positions(space, start),
            deviations,
            correlation: None,
            samples,
            is_start: true,
        }
    }

    fn new_local(&mut self, domain: &Domain, part: usize) -> Local {
        let unpolished =
            self.best.as_ref().filter(|best| self.cooperate && best.fitness < self.polished);
        if let (Some(best), Some(global)) = (unpolished, &self.global) {
            self.polished = best.fitness;
            let centre = Point::of(&domain.space, best);
            return Local::new(centre, &global.covariance());
        }
        let is_first = part == FIRST_LOCAL && self.parts[part].restarts == 0;
        let Initial { mean, deviations, .. } =
            self.initial(domain, part, if is_first { 0.2 } else { 0.8 });
        let covariance = Matrix::diagonal(deviations.iter().map(|d| d * d));
        Local::new(Point { positions: mean, fitness: Fitness::FAILED }, &covariance)
    }

    fn propose(&mut self, domain: &Domain, part: usize) -> Vec<f64> {
        let space = &domain.space;
        match (part, &mut self.axes) {
            (AXES, Some(axes)) => axes.propose(space, &mut self.stream),
            (GLOBAL | AXES, _) => {
                let global = self
                    .global
                    .take()
                    .unwrap_or_else(|| Global::new(domain, self.initial(domain, GLOBAL, 0.5)));
                self.global.insert(global).propose(space.max_genes(), &mut self.stream)
            }
            _ => {
                let slot = part - FIRST_LOCAL;
                let local =
                    self.locals[slot].take().unwrap_or_else(|| self.new_local(domain, part));
                let local = self.locals[slot].insert(local);
                let floors: Vec<f64> = numbers::floors(space)
                    .zip(&local.centre.positions)
                    .map(|(floor, &at)| floor(at))
                    .collect();
                local.propose(floors.into_iter(), &mut self.stream)
            }
        }
    }

    fn note(&mut self, scored: &Scored, part: Option<usize>) {
        if self.best.as_ref().is_none_or(|best| scored.fitness < best.fitness) {
            (0..).zip(&mut self.parts).for_each(|(at, other)| other.leads = Some(at) == part);
        }
        keep_best(&mut self.best, scored);
    }

    fn update(&mut self, domain: &Domain) {
        let Some(best) = &self.best else { return };
        let point = || Point::of(&domain.space, best);
        if self.axes.is_none() {
            self.axes.insert(Axes::new(point())).is_over |=
                start::is_narrow(&domain.space, &self.starts);
        }
        if self
            .global
            .take_if(|global| global.is_due(0) && !global.update(domain, best.fitness))
            .is_some()
        {
            self.parts[GLOBAL].restarts += 1;
        }
        // Half of them go wherever the record is, and the others look elsewhere.
        let followers = self.locals.len() / 2;
        for (slot, (local, part)) in
            self.locals.iter_mut().zip(&mut self.parts[FIRST_LOCAL..]).enumerate()
        {
            let Some(search) = local.as_mut().filter(|local| local.is_due(0)) else { continue };
            let goes_on = search.update(best.fitness);
            self.polished = self.polished.min(search.centre.fitness);
            let follows = slot < followers && search.centre.fitness > best.fitness;
            if follows && self.cooperate {
                search.move_to(point());
            }
            let is_overtaken = self.cooperate && best.fitness < self.polished && search.idle > 0;
            if !goes_on || is_overtaken {
                *local = None;
                part.restarts += 1;
            }
        }
    }
}

impl Algorithm for Surrogate {
    fn ask(&mut self, domain: &Domain) -> Vec<Genome> {
        let (shares, mut sources) = (self.shares(), Vec::with_capacity(self.population));
        let total: f64 = shares.iter().sum();
        // The starts play as they are, so that the search never ends below them.
        let unplayed = self.starts[self.starts_played..].iter();
        let mut genomes: Vec<Genome> = unplayed.take(self.population).cloned().collect();
        self.starts_played += genomes.len();
        sources.resize(genomes.len(), (GLOBAL, 0));
        while genomes.len() < self.population {
            self.parts
                .iter_mut()
                .zip(&shares)
                .for_each(|(part, share)| part.credit += share / total);
            let credit = |part: &usize| self.parts[*part].credit;
            let active = (0..shares.len()).filter(|&part| shares[part] > 0.0);
            let part = active.max_by(|a, b| credit(a).total_cmp(&credit(b))).unwrap_or(GLOBAL);
            self.parts[part].credit -= 1.0;
            genomes.push(numbers::genome(&domain.space, &self.propose(domain, part)));
            sources.push((part, self.parts[part].restarts));
        }
        self.open.push(sources);
        genomes
    }

    fn tell(&mut self, domain: &Domain, position: usize, generation: &[Scored]) {
        for (scored, (part, restarts)) in generation.iter().zip(self.open.remove(position)) {
            self.note(scored, Some(part));
            let point = Point::of(&domain.space, scored);
            match part {
                _ if restarts != self.parts[part].restarts => {}
                GLOBAL => self.global.iter_mut().for_each(|global| global.learn(point.clone())),
                AXES => self.axes.iter_mut().for_each(|axes| axes.learn(&point)),
                _ => self.locals[part - FIRST_LOCAL]
                    .iter_mut()
                    .for_each(|local| local.learn(point.clone())),
            }
        }
        self.update(domain);
    }

    /// A record goes to the next local search that has stalled.
    fn immigrate(&mut self, _: &Domain, migrants: &[Scored]) {
        migrants.iter().for_each(|migrant| self.note(migrant, None));
    }

    fn inherit(&mut self, domain: &Domain, prior: &Prior) {
        let samples = self.initial(domain, GLOBAL, 0.5).samples;
        let global = Global::new(domain, inherit::initial(domain, prior, samples));
        if let Some(best) = prior.evaluations.first() {
            let mut local = Local::new(Point::of(&domain.space, best), &global.covariance());
            let near = prior.evaluations.iter().take(Local::points(prior.best.len()));
            near.rev().for_each(|scored| local.learn(Point::of(&domain.space, scored)));
            self.note(best, Some(FIRST_LOCAL));
            (self.locals[0], self.starts_played) = (Some(local), self.starts.len());
        }
        self.global = Some(global);
    }

    fn recommend(&self, _: &Domain) -> Genome {
        self.best.as_ref().expect("a generation was told").genome.clone()
    }

    fn ask_cost(&self, genes: u64) -> u64 {
        let starting = self.locals.iter().filter(|local| local.is_none()).count() as u64;
        self.population as u64 * (genes * genes + 3_000) + starting * 20 * genes.pow(3)
    }

    fn tell_cost(&self, genes: u64) -> u64 {
        let locals = self.locals.iter().flatten().map(|local| local.cost(self.population));
        locals.chain(self.global.as_ref().map(|global| global.cost(self.population, genes))).sum()
    }

    fn state_size(&self, genes: u64) -> u64 {
        // Each local model has two matrices, and up to 700 results.
        let local = 2 * genes * genes + 700 * genes;
        self.locals.len() as u64 * local + 3 * genes * genes + 2 * self.width as u64 * (genes + 6)
    }

    fn save(&self) -> Vec<u8> {
        save::<_, StoredSurrogate>(self)
    }
}

stored_forms! {
    struct StoredSurrogate for Surrogate {
        population: usize,
        width: usize,
        cooperate: bool,
        starts: Vec<Genome>,
        starts_played: usize,
        stream: Stream,
        global: Option<StoredGlobal>,
        locals: Vec<Option<StoredLocal>>,
        axes: Option<StoredAxes>,
        parts: Vec<StoredPart>,
        open: Vec<Vec<(usize, u32)>>,
        best: Option<StoredScored>,
        polished: archipel_core::stored::StoredFitness,
    }

    struct StoredPart for Part { credit: f64, restarts: u32, leads: bool }
}
