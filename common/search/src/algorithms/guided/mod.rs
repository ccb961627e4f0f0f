//! A search for expensive simulators. Models pick its candidates for as long as that pays, and plain
//! algorithms get more and more of its generations once it does not.

mod attempt;
mod bayes;
mod fit;
mod flips;
mod genes;
mod model;
mod origins;
mod posterior;
mod process;
mod quadric;
mod region;
mod schedule;
mod slice;
mod strategy;
mod subproblem;
mod warp;

use std::sync::Arc;

use archipel_core::algorithm::{Algorithm, AlgorithmKind, Restored, Setup, unshared};
use archipel_core::domain::Domain;
use archipel_core::fitness::{Fitness, Scored};
use archipel_core::genome::Genome;
use archipel_core::input::{Invalid, Table};
use archipel_core::prior::Prior;
use archipel_core::random::Stream;
use archipel_core::space::Space;
use archipel_core::stored::{Form, StoredScored, decode, encode};
use archipel_core::stored_forms;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use self::attempt::{Attempt, StoredAttempt};
use self::bayes::{Bayes, StoredBayes};
use self::fit::Fit;
use self::origins::{Origin, Origins, StoredOrigins};
use self::schedule::{
    AXES, AxesState, BAYES, FIRST_ATTEMPT, FLIPS, SAMPLER, Schedule, StoredSchedule,
};
use super::cmaes::{Cmaes, Settings};
use super::parts::axes::{Axes, StoredAxes};
use super::parts::point::Point;
use super::parts::sampler::{Initial, Sampler};
use super::parts::slopes::{Slopes, StoredSlopes};
use super::parts::{inherit, keep_best, numbers, start};
use super::{catcma, cmaes, de, sa};

pub const KIND: AlgorithmKind = AlgorithmKind {
    name: "guided",
    summary: "Models pick the candidates while that pays: for few evaluations, choices and constraints",
    version: 2,
    suits,
    finds_front: false,
    overlaps: true,
    preprocesses: true,
    min_population: 1,
    default_population: cmaes::KIND.default_population,
    create,
    restore,
};

/// Plain CMA-ES begins with its samples doubled so often, since the attempts stand in for its first runs.
const DOUBLINGS: u32 = 3;
const MOST_ATTEMPTS: usize = 8;
/// A record is worth having if it beats the last by this share of its size.
const WORTHWHILE: f64 = 1e-7;

fn suits(space: &Space) -> bool {
    catcma::suits(space) && space.max_genes() <= cmaes::LONG
}

fn plain_kinds(has_choices: bool) -> [AlgorithmKind; 2] {
    if has_choices { [catcma::KIND, sa::KIND] } else { [cmaes::KIND, de::KIND] }
}

fn create(table: &mut Table, mut setup: Setup) -> Result<Box<dyn Algorithm>, Invalid> {
    let Setup { domain, population, window, starts, .. } = setup;
    if domain.noisy {
        let message = "`guided` cannot search a noisy problem";
        return Err(table.invalid("algorithm", message, "use `cmaes`, or with choices `catcma`"));
    }
    let (genes, has_choices) = (domain.space.max_genes(), !numbers::suits(&domain.space));
    let mut plain: Vec<Arc<dyn Algorithm>> = Vec::new();
    for kind in plain_kinds(has_choices) {
        let (stream, window) =
            (Stream::new(setup.stream.bits()), if kind.overlaps { window } else { 1 });
        let setup = Setup { domain, population, window, stream, starts };
        plain.push(match kind.name == cmaes::KIND.name {
            true => Arc::new(
                Sampler::<Cmaes>::new(Settings::new(false), true, setup).grown(DOUBLINGS, genes),
            ),
            false => Arc::from((kind.create)(&mut Table::default(), setup)?),
        });
    }
    // With choices, one attempt refines the record while another tries other options.
    let attempts =
        (population * window / (4 * genes + 8)).clamp(1 + usize::from(has_choices), MOST_ATTEMPTS);
    let models = Models {
        population,
        schedule: Schedule::new(
            domain,
            population,
            attempts,
            start::is_narrow(&domain.space, starts),
        ),
        unplayed: starts.to_vec(),
        stream: setup.stream,
        bayes: Bayes::new(genes, starts.first().cloned()),
        axes: None,
        flips: 0,
        origins: Origins::new(starts.first().cloned()),
        attempts: vec![None; attempts],
        slopes: Slopes::default(),
        best: None,
    };
    Ok(Box::new(Guided { models, plain }))
}

/// The plain algorithms never hear of the models' results, which would draw them into the same optima.
#[derive(Clone)]
struct Guided {
    models: Models,
    plain: Vec<Arc<dyn Algorithm>>,
}

#[derive(Clone)]
struct Models {
    population: usize,
    schedule: Schedule,
    /// Starts, which play as they are so that the search never ends below them.
    unplayed: Vec<Genome>,
    stream: Stream,
    bayes: Bayes,
    axes: Option<Axes>,
    /// Those of the record so far.
    flips: usize,
    origins: Origins,
    attempts: Vec<Option<Attempt>>,
    slopes: Slopes,
    best: Option<Scored>,
}

impl Models {
    fn record(&self) -> Fitness {
        self.best.as_ref().map_or(Fitness::FAILED, |best| best.fitness)
    }

    /// `None` if the part has nothing to ask for.
    fn ask(&mut self, domain: &Domain, part: usize) -> Option<Vec<Genome>> {
        let starts = self.unplayed.len().min(self.population);
        let count = self.population - starts;
        let mut genomes = match part {
            BAYES => self.bayes.ask(domain, count, &mut self.stream),
            AXES => {
                let (space, best) = (&domain.space, self.best.as_ref()?);
                let axes = self.axes.get_or_insert_with(|| Axes::new(Point::of(space, best)));
                (0..count)
                    .map(|_| numbers::genome(space, &axes.propose(space, &mut self.stream)))
                    .collect()
            }
            FLIPS => {
                let best = &self.best.as_ref()?.genome;
                let is_constrained = self.schedule.has_constraints;
                let mut genomes = flips::from(domain, is_constrained, best, &mut self.flips, count);
                // The rest of the generation takes other numbers too.
                while genomes.len() < count {
                    let mut genes =
                        genomes.get(self.stream.below(genomes.len())).unwrap_or(best).to_vec();
                    domain.mutate(&mut genes, 0.05, &mut self.stream);
                    genomes.push(genes.into());
                }
                genomes
            }
            _ => {
                let attempt = self.attempts[part - FIRST_ATTEMPT]
                    .take()
                    .or_else(|| self.new_attempt(domain, part))?;
                let attempt = attempt.adapted(domain, &self.slopes);
                self.attempts[part - FIRST_ATTEMPT].insert(attempt).ask(
                    domain,
                    &self.slopes,
                    count,
                    &mut self.stream,
                )
            }
        };
        genomes.extend(self.unplayed.drain(..starts));
        Some(genomes)
    }

    fn new_attempt(&mut self, domain: &Domain, part: usize) -> Option<Attempt> {
        let (record, is_first) = (self.record(), self.origins.count == 0);
        let is_followed = self.attempts.iter().flatten().any(|attempt| attempt.best() <= record);
        let is_unrefined = self.schedule.take_others_gain() && !is_followed;
        let origin = self.next_origin(domain, is_unrefined);
        let Some(mut attempt) = Attempt::new(domain, &self.slopes, origin) else {
            self.schedule.handle_end(part);
            return None;
        };
        if is_first {
            attempt.learn(domain, &self.slopes, self.bayes.results());
        }
        Some(attempt)
    }

    fn next_origin(&mut self, domain: &Domain, is_unrefined: bool) -> Origin {
        let (best, is_constrained) = (self.best.as_ref(), self.schedule.has_constraints);
        self.origins.next(domain, best, is_unrefined, is_constrained, &mut self.stream)
    }

    /// Takes results that this part gets the credit for.
    fn note(&mut self, domain: &Domain, results: &[Scored], part: usize) {
        results.iter().for_each(|scored| self.slopes.learn(domain, scored));
        self.schedule.set_constrained(domain, self.slopes.any_is_graded(domain));
        for scored in results {
            let (record, new) = (self.record(), scored.fitness);
            let is_worthwhile = new.violation < record.violation
                || record.cost - new.cost > WORTHWHILE * record.cost.abs();
            self.schedule.handle_result(part, new < record && is_worthwhile);
            keep_best(&mut self.best, scored);
            if self.origins.count == 0
                || self.schedule.has_choices && (part == BAYES || new < record)
            {
                self.bayes.learn(scored);
            }
        }
    }

    /// Takes the results of a part with a model. `before` was the record until then.
    fn tell(&mut self, domain: &Domain, part: usize, results: &[Scored], before: Fitness) {
        match (part, &mut self.axes, &self.best) {
            (AXES, Some(axes), _) => {
                results.iter().for_each(|scored| axes.learn(&Point::of(&domain.space, scored)));
                self.schedule.axes = match (axes.is_over, axes.is_confirmed) {
                    (true, _) => AxesState::Over,
                    (false, true) => AxesState::Confirmed,
                    (false, false) => AxesState::OnTrial,
                };
            }
            (FLIPS, _, Some(best)) if best.fitness < before => {
                for (attempt, part) in self.attempts.iter_mut().zip(FIRST_ATTEMPT..) {
                    let Some(leader) = attempt.as_mut().filter(|one| one.best() == before) else {
                        continue;
                    };
                    if !leader.follow(domain, best) {
                        *attempt = None;
                        self.schedule.handle_end(part);
                    }
                }
            }
            (FIRST_ATTEMPT.., ..) => {
                self.attempts[part - FIRST_ATTEMPT]
                    .iter_mut()
                    .for_each(|one| one.learn(domain, &self.slopes, results));
            }
            _ => {}
        }
    }

    fn end_attempts(&mut self) {
        let record = self.record();
        for (attempt, part) in self.attempts.iter_mut().zip(FIRST_ATTEMPT..) {
            if attempt.take_if(|attempt| attempt.is_over(record)).is_some() {
                self.schedule.handle_end(part);
            }
        }
    }
}

impl Algorithm for Guided {
    fn ask(&mut self, domain: &Domain) -> Vec<Genome> {
        let turn = self.models.schedule.take_turn();
        let asked = if turn < self.plain.len() { None } else { self.models.ask(domain, turn) };
        let part = if asked.is_some() || turn < self.plain.len() { turn } else { SAMPLER };
        self.models.schedule.handle_ask(part);
        asked.unwrap_or_else(|| unshared(&mut self.plain[part]).ask(domain))
    }

    fn tell(&mut self, domain: &Domain, position: usize, generation: &[Scored]) {
        let models = &mut self.models;
        let ((part, restarts), before) = (models.schedule.open.remove(position), models.record());
        models.note(domain, generation, part);
        if let Some(plain) = self.plain.get_mut(part) {
            let earlier =
                models.schedule.open[..position].iter().filter(|(other, _)| *other == part);
            unshared(plain).tell(domain, earlier.count(), generation);
        } else if restarts == models.schedule.parts[part].restarts {
            models.tell(domain, part, generation, before);
            models.end_attempts();
        }
    }

    /// A record goes to the next attempt.
    fn immigrate(&mut self, domain: &Domain, migrants: &[Scored]) {
        self.models.note(domain, migrants, BAYES);
    }

    fn learn(&mut self, domain: &Domain, played: &[Scored]) {
        self.models.note(domain, &played[..played.len().min(bayes::POINTS)], BAYES);
        self.models.unplayed.retain(|start| played.iter().all(|scored| scored.genome != *start));
    }

    /// The first attempt goes on where the earlier search was, with a model of its evaluations.
    fn inherit(&mut self, domain: &Domain, prior: &Prior) {
        let models = &mut self.models;
        let first = models.next_origin(domain, false);
        let Initial { deviations, correlation, .. } =
            inherit::initial(domain, prior, first.samples);
        let origin = Origin { genome: prior.best.clone(), deviations, correlation, ..first };
        // Evaluations that all agree in an unknown gene would only mislead a model about it.
        let count = if prior.unknown.is_empty() { usize::MAX } else { 1 };
        let latest_best: Vec<Scored> =
            prior.evaluations.iter().take(count).rev().cloned().collect();
        models.attempts[0] = Attempt::new(domain, &models.slopes, origin);
        models.attempts[0]
            .iter_mut()
            .for_each(|attempt| attempt.learn(domain, &models.slopes, &latest_best));
        models.schedule.evaluations = latest_best.len() as u64;
    }

    fn recommend(&self, _: &Domain) -> Genome {
        self.models.best.as_ref().expect("a generation was told").genome.clone()
    }

    fn ask_cost(&self, genes: u64) -> u64 {
        let population = self.models.population as u64;
        match self.models.schedule.whose_turn() {
            part if part < self.plain.len() => self.plain[part].ask_cost(genes),
            AXES | FLIPS => 10_000 * population,
            // A few fits, an optimum of the model, and many predictions for each candidate.
            _ => 2_000_000 + 100 * genes.pow(3) + population * 10_000 * (10 + genes),
        }
    }

    fn tell_cost(&self, genes: u64) -> u64 {
        let own = self.models.population as u64 * (1_000 + 20 * genes);
        own + self.plain.iter().map(|plain| plain.tell_cost(genes)).max().unwrap_or(0)
    }

    fn state_size(&self, genes: u64) -> u64 {
        let results = 2 * Fit::most_points(genes as usize) + 8 * self.models.population;
        let attempt = results as u64 * (genes + 50) + 3 * genes * genes;
        let others = (bayes::POINTS as u64 + 1_200) * (genes + 6);
        let plain: u64 = self.plain.iter().map(|plain| plain.state_size(genes)).sum();
        self.models.attempts.len() as u64 * attempt + others + plain
    }

    fn save(&self) -> Vec<u8> {
        let plain = self.plain.iter().map(|plain| plain.save().into()).collect();
        encode(&StoredGuided { models: Form::of(&self.models), plain }, Vec::new())
    }
}

fn restore(bytes: &[u8]) -> Restored {
    let StoredGuided { models, plain } = decode(bytes)?;
    let plain = plain_kinds(models.schedule.has_choices).into_iter().zip(plain);
    let plain = plain.map(|(kind, bytes)| (kind.restore)(&bytes).map(Into::into));
    Ok(Box::new(Guided { plain: plain.collect::<Result<_, _>>()?, models: models.into_live() }))
}

#[derive(Serialize, Deserialize)]
struct StoredGuided {
    models: StoredModels,
    plain: Vec<ByteBuf>,
}

stored_forms! {
    struct StoredModels for Models {
        population: usize,
        schedule: StoredSchedule,
        unplayed: Vec<Genome>,
        stream: Stream,
        bayes: StoredBayes,
        axes: Option<StoredAxes>,
        flips: usize,
        origins: StoredOrigins,
        attempts: Vec<Option<StoredAttempt>>,
        #[serde(default)]
        slopes: StoredSlopes,
        best: Option<StoredScored>,
    }
}
