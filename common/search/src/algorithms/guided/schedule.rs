//! Which part of a guided search gets the next generation. A part with a model gets fewer the longer
//! it has gone without a record, so that a long run costs little more than a plain one.

use archipel_core::domain::Domain;
use archipel_core::stored_forms;

use super::flips;
use crate::algorithms::parts::numbers;

/// The parts. Each slot for an [attempt](super::attempt) is one more.
pub const SAMPLER: usize = 0;
pub const SECOND_PLAIN: usize = 1;
pub const BAYES: usize = 2;
pub const AXES: usize = 3;
pub const FLIPS: usize = 4;
pub const FIRST_ATTEMPT: usize = 5;

/// With choices, Bayesian optimisation has so many evaluations to itself.
const OPENING: u64 = 90;

// Shares are over that of the attempts while those gain. Ages, and the evaluations without a record
// by which a share fades, are for each gene and two more, except for Bayesian optimisation.
const ATTEMPTS_PATIENCE: f64 = 130.0;
const BAYES_SHARE: f64 = 0.3;
const BAYES_PATIENCE: f64 = 30.0;
/// On trial, from this age, and once a prediction has held.
const AXES_SHARES: [f64; 2] = [0.5, 3.0];
const AXES_AGE: f64 = 50.0;
const AXES_PATIENCE: f64 = 25.0;
/// The sampler's share reaches 1 at this age, and grows on up to this.
const SAMPLER_AGE: f64 = 500.0;
const SAMPLER_SHARE: f64 = 3.0;
/// The second plain algorithm's share of the sampler's, which on numbers it reaches at this age.
const SECOND_SHARE: f64 = 0.25;
const SECOND_AGE: f64 = 1500.0;

#[derive(Clone)]
pub struct Schedule {
    population: usize,
    genes: usize,
    pub has_choices: bool,
    has_numbers: bool,
    /// Whether any is more than a flag.
    pub has_constraints: bool,
    /// How many [flips](super::flips) a genome has at most.
    flips: usize,
    pub parts: Vec<Part>,
    /// For each open ask: its part, and that part's restarts at the time.
    pub open: Vec<(usize, u32)>,
    /// Those asked for.
    pub evaluations: u64,
    /// Those of all attempts since one of them set a record worth having.
    fruitless: u64,
    pub axes: AxesState,
}

#[derive(Clone, Copy, Default)]
pub struct Part {
    /// The generations that it is owed.
    credit: f64,
    pub restarts: u32,
    /// Its evaluations since it last set a record worth having.
    idle: u64,
    /// Whether it has set one since an attempt last took a record up.
    has_gained: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum AxesState {
    OnTrial,
    Confirmed,
    Over,
}

/// From 1 at a count of 0.
fn fade(count: f64, power: f64) -> f64 {
    libm::pow(1.0 + count, -power)
}

fn most_flips(domain: &Domain, is_constrained: bool) -> usize {
    numbers::genes(&domain.space).map(|(gene, _)| flips::count(gene, is_constrained)).sum()
}

impl Schedule {
    pub fn new(domain: &Domain, population: usize, attempts: usize, is_narrow: bool) -> Self {
        let has_choices = !numbers::suits(&domain.space);
        Self {
            population,
            genes: domain.space.max_genes(),
            has_choices,
            has_numbers: numbers::genes(&domain.space).any(|(gene, _)| gene.is_number()),
            has_constraints: false,
            flips: most_flips(domain, false),
            parts: vec![Part::default(); FIRST_ATTEMPT + attempts],
            open: Vec::new(),
            evaluations: 0,
            fruitless: 0,
            axes: if has_choices || is_narrow { AxesState::Over } else { AxesState::OnTrial },
        }
    }

    pub fn set_constrained(&mut self, domain: &Domain, has_constraints: bool) {
        if has_constraints != self.has_constraints {
            (self.has_constraints, self.flips) =
                (has_constraints, most_flips(domain, has_constraints));
        }
    }

    /// Each part's share of the generations, over their sum.
    fn shares(&self) -> Vec<f64> {
        let mut shares = vec![0.0; self.parts.len()];
        if self.has_choices && self.evaluations < OPENING {
            shares[BAYES] = 1.0;
            return shares;
        }
        let (size, idle) = (self.genes as f64 + 2.0, |part: usize| self.parts[part].idle as f64);
        let age = self.evaluations as f64 / size;
        if self.has_choices {
            shares[BAYES] = BAYES_SHARE * fade(idle(BAYES) / BAYES_PATIENCE, 3.0);
        }
        if self.flips > 0 {
            shares[FLIPS] = fade(idle(FLIPS) / (self.flips + self.population) as f64, 2.0);
        }
        shares[AXES] = match self.axes {
            _ if self.has_constraints => 0.0,
            AxesState::OnTrial if age >= AXES_AGE => AXES_SHARES[0],
            AxesState::Confirmed => AXES_SHARES[1] * fade(idle(AXES) / (AXES_PATIENCE * size), 2.0),
            _ => 0.0,
        };
        if self.has_numbers {
            // With choices or constraints, there are more places to try.
            let more = if self.has_choices || self.has_constraints { 2.0 } else { 1.0 };
            let waste = self.fruitless as f64 / (more * ATTEMPTS_PATIENCE * size);
            let attempts = &mut shares[FIRST_ATTEMPT..];
            attempts.fill(fade(waste * waste, 2.0) / attempts.len() as f64);
        }
        let ripeness = if self.has_numbers { age / SAMPLER_AGE } else { 1.0 };
        shares[SAMPLER] = (ripeness * ripeness).min(SAMPLER_SHARE);
        let is_busy = self.open.iter().any(|(part, _)| *part == SECOND_PLAIN);
        let beside_sampler = match (self.has_choices, self.has_numbers) {
            // Annealing is the better of the two on choices alone.
            (true, false) => 2.0,
            (true, true) => SECOND_SHARE,
            // Differential evolution has one generation under way at a time.
            (false, _) if is_busy => 0.0,
            (false, _) => SECOND_SHARE * (age / SECOND_AGE).min(1.0),
        };
        shares[SECOND_PLAIN] = beside_sampler * shares[SAMPLER];
        shares
    }

    /// Each part's credit after one more generation, and the part that is then owed the most.
    fn next(&self) -> (Vec<f64>, usize) {
        let shares = self.shares();
        let total: f64 = shares.iter().sum();
        let credits: Vec<f64> = self
            .parts
            .iter()
            .zip(&shares)
            .map(|(part, share)| part.credit + share / total)
            .collect();
        let active = (0..shares.len()).filter(|&part| shares[part] > 0.0);
        let part = active.max_by(|&a, &b| credits[a].total_cmp(&credits[b])).unwrap_or(SAMPLER);
        (credits, part)
    }

    pub fn whose_turn(&self) -> usize {
        self.next().1
    }

    pub fn take_turn(&mut self) -> usize {
        let (credits, turn) = self.next();
        self.parts.iter_mut().zip(credits).for_each(|(part, credit)| part.credit = credit);
        self.parts[turn].credit -= 1.0;
        turn
    }

    pub fn handle_ask(&mut self, part: usize) {
        self.evaluations += self.population as u64;
        self.open.push((part, self.parts[part].restarts));
    }

    pub fn handle_result(&mut self, part: usize, is_gain: bool) {
        if part >= FIRST_ATTEMPT {
            self.fruitless = if is_gain { 0 } else { self.fruitless + 1 };
        }
        let part = &mut self.parts[part];
        part.idle = if is_gain { 0 } else { part.idle + 1 };
        part.has_gained |= is_gain;
    }

    /// The attempt that was this part has ended.
    pub fn handle_end(&mut self, part: usize) {
        let Part { credit, restarts, .. } = self.parts[part];
        // One that never began has cost a turn too.
        self.fruitless += self.population as u64;
        self.parts[part] = Part { credit, restarts: restarts + 1, ..Part::default() };
    }

    /// Whether a part other than the attempts has set a record since this was last asked.
    pub fn take_others_gain(&mut self) -> bool {
        let others = self.parts[..FIRST_ATTEMPT].iter_mut();
        others.fold(false, |any, part| any | std::mem::take(&mut part.has_gained))
    }
}

stored_forms! {
    pub struct StoredSchedule for Schedule {
        population: usize,
        genes: usize,
        has_choices: bool,
        has_numbers: bool,
        has_constraints: bool,
        flips: usize,
        parts: Vec<StoredPart>,
        open: Vec<(usize, u32)>,
        evaluations: u64,
        fruitless: u64,
        axes: StoredAxesState,
    }

    pub struct StoredPart for Part { credit: f64, restarts: u32, idle: u64, has_gained: bool }
}

archipel_core::stored_enum! {
    pub enum StoredAxesState for AxesState { OnTrial => OnTrial, Confirmed => Confirmed, Over => Over }
}
