//! Differential evolution that learns its own scale factor and crossover rate from the trials that
//! succeed: SHADE (Tanabe and Fukunaga, 2013).

use std::f64::consts::PI;

use archipel_core::domain::Domain;
use archipel_core::fitness::{Evaluation, Fitness};
use archipel_core::genome::Genome;
use archipel_core::random::Stream;
use archipel_core::space::Space;
use serde::{Deserialize, Serialize};

use crate::emitter::average::Average;
use crate::emitter::contract::{Context, Cost, Emitter, Told};
use crate::emitter::restarts::Restarts;
use crate::emitter::stagnation::Stagnation;
use crate::emitter::ticket::{Candidate, Rates, Ticket};
use crate::emitter::{numbers, start};
use crate::model::matrix::add_scaled;

/// Fewer members have too few differences, so a smaller population takes them in turns.
pub const LEAST_MEMBERS: usize = 24;
/// Restarts stop doubling the members at this many, or at this many genes in all.
const MOST_MEMBERS: usize = 400;
const MOST_GENES: usize = 4_000_000;
/// Successful rates are remembered for this many sweeps over the members.
const MEMORY: usize = 6;
/// How often a trial also moves an integer by one.
const NUDGES: f64 = 0.1;

#[derive(Clone, Serialize, Deserialize)]
pub struct De {
    elite_share: f64,
    size: usize,
    /// Positions with their fitness, which under noise is their last standing. Each sweep
    /// begins with the best first.
    members: Vec<(Vec<f64>, Fitness)>,
    /// The trials made in this sweep.
    turn: usize,
    /// Members that trials have replaced, which keep the differences varied.
    archive: Vec<Vec<f64>>,
    /// The oldest first.
    memory: [Rates; MEMORY],
    successes: Vec<Rates>,
    stagnation: Stagnation,
    is_over: bool,
    /// Under noise: the average of its better half, which it recommends. Each trial then plays beside its rival.
    average: Option<Average>,
}

impl De {
    /// It has at least as many members as a generation has `trials`.
    pub fn new(elite_share: f64, trials: usize, domain: &Domain, restarts: &Restarts) -> Self {
        let space = &domain.space;
        let size = restarts
            .grown(LEAST_MEMBERS.max(trials), MOST_MEMBERS.min(MOST_GENES / space.max_genes()));
        Self {
            elite_share,
            size,
            is_over: false,
            average: domain.noisy.then(Average::default),
            members: Vec::new(),
            turn: 0,
            archive: Vec::new(),
            memory: [Rates { scale: 0.5, crossover: 0.5 }; MEMORY],
            successes: Vec::new(),
            stagnation: Stagnation::new(space.max_genes(), size),
        }
    }

    fn draw_rates(&self, stream: &mut Stream) -> Rates {
        let known = self.memory[stream.below(MEMORY)];
        // The two extremes stay in play, or early successes would rule one kind of problem out.
        let crossover = match stream.below(12) {
            0 => 0.0,
            1 => 1.0,
            _ => (known.crossover + 0.1 * stream.normal()).clamp(0.0, 1.0),
        };
        loop {
            let scale = known.scale + 0.1 * libm::tan(PI * (stream.unit() - 0.5));
            if scale > 0.0 {
                return Rates { scale: scale.min(1.0), crossover };
            }
        }
    }

    /// "current-to-pbest/1" with binomial crossover.
    fn trial(&self, member: usize, rates: Rates, stream: &mut Stream) -> Vec<f64> {
        let size = self.members.len();
        let own = &self.members[member].0;
        let leader =
            &self.members[stream.below(((self.elite_share * size as f64) as usize).max(2))].0;
        let plus = (member + 1 + stream.below(size - 1)) % size;
        let minus =
            (plus + 1 + stream.below(size + self.archive.len() - 1)) % (size + self.archive.len());
        let minus = self.members.get(minus).map_or_else(|| &self.archive[minus - size], |m| &m.0);
        let (plus, forced) = (&self.members[plus].0, stream.below(own.len()));
        let position = |(gene, &x): (usize, &f64)| {
            if gene != forced && !stream.chance(rates.crossover) {
                return x;
            }
            let moved = x + rates.scale * (leader[gene] - x + plus[gene] - minus[gene]);
            if (0.0..=1.0).contains(&moved) { moved } else { (x + moved.clamp(0.0, 1.0)) / 2.0 }
        };
        own.iter().enumerate().map(position).collect()
    }

    fn challenge(
        &mut self,
        member: usize,
        trial: (Vec<f64>, Fitness),
        rates: Rates,
        stream: &mut Stream,
    ) {
        if trial.1 > self.members[member].1 {
            return;
        }
        let is_gain = trial.1 < self.members[member].1;
        let (replaced, _) = std::mem::replace(&mut self.members[member], trial);
        if is_gain {
            self.successes.push(rates);
            self.archive.push(replaced);
            if self.archive.len() > self.size {
                self.archive.swap_remove(stream.below(self.size));
            }
        }
    }

    fn ask_trial(&self, space: &Space, member: usize, stream: &mut Stream) -> Candidate {
        let rates = self.draw_rates(stream);
        let mut positions = self.trial(member, rates, stream);
        // Once all members agree on an integer, no difference would ever move it again.
        if stream.chance(NUDGES) {
            let at = stream.below(positions.len());
            let cell = numbers::genes(space)
                .nth(at)
                .map_or(0.0, |(gene, _)| numbers::cell(gene, positions[at]));
            let step = if stream.chance(0.5) { cell } else { -cell };
            positions[at] = (positions[at] + step).clamp(0.0, 1.0);
        }
        let genome = numbers::genome(space, &positions);
        Candidate::new(genome, Ticket::Trial { member, positions: positions.into(), rates })
    }

    /// Takes a point that is no trial. Once the population is full, it must beat the worst member.
    fn admit(&mut self, positions: Vec<f64>, rank: Fitness) {
        if self.members.len() < self.size {
            self.members.push((positions, rank));
        } else if let Some(worst) = self.members.iter_mut().max_by_key(|member| member.1)
            && rank < worst.1
        {
            *worst = (positions, rank);
        }
    }

    /// Remembers the sweep's successful rates. Lehmer's mean offsets that short steps succeed more.
    fn end_sweep(&mut self) {
        self.turn = 0;
        self.members.sort_by_key(|(_, fitness)| *fitness);
        let sum = |term: fn(&Rates) -> f64| self.successes.iter().map(term).sum::<f64>();
        if !self.successes.is_empty() {
            self.memory.rotate_left(1);
            self.memory[MEMORY - 1] = Rates {
                scale: sum(|rates| rates.scale * rates.scale) / sum(|rates| rates.scale),
                crossover: sum(|rates| rates.crossover) / self.successes.len() as f64,
            };
        }
        self.successes.clear();
    }
}

impl Emitter for De {
    fn ask(&mut self, context: &mut Context, count: usize) -> Vec<Candidate> {
        let (space, is_paired) = (&context.domain.space, self.average.is_some());
        if self.members.len() < self.size {
            let founder =
                |index| start::member(context.domain, context.starts, index, context.stream);
            return (0..count).map(founder).map(|one| Candidate::new(one, Ticket::Plain)).collect();
        }
        let (mut candidates, mut member) = (Vec::with_capacity(count), 0);
        while candidates.len() < count {
            // An odd slot gives the last rival two trials.
            if !is_paired || candidates.len() + 1 < count {
                member = self.turn % self.size;
                self.turn += 1;
                if is_paired {
                    let rival = numbers::genome(space, &self.members[member].0);
                    candidates.push(Candidate::new(rival, Ticket::Member(member)));
                }
            }
            candidates.push(self.ask_trial(space, member, context.stream));
        }
        candidates
    }

    fn tell(&mut self, context: &mut Context, told: &[Told]) {
        let (space, is_filling) = (&context.domain.space, self.members.len() < self.size);
        for &Told { ticket, evaluation, rank } in told {
            let is_at = |member: usize| {
                numbers::genome(space, &self.members[member].0) == evaluation.genome
            };
            match ticket {
                Ticket::Recommendation => {
                    self.average.iter_mut().for_each(|average| _ = average.review(rank.cost))
                }
                Ticket::Member(member) if is_at(*member) => self.members[*member].1 = rank,
                // A later sweep has put another member in its place.
                Ticket::Member(_) => {}
                Ticket::Trial { member, positions, rates } => {
                    self.challenge(*member, (positions.to_vec(), rank), *rates, context.stream);
                }
                _ => self.admit(numbers::positions(space, &evaluation.genome), rank),
            }
        }
        if !is_filling && self.turn < self.size {
            return;
        }
        self.end_sweep();
        if let Some(average) = &mut self.average {
            let leaders = &self.members[..self.members.len().div_ceil(2)];
            let mut centre = vec![0.0; space.max_genes()];
            leaders
                .iter()
                .for_each(|(x, _)| add_scaled(&mut centre, 1.0 / leaders.len() as f64, x));
            average.add(&centre);
        } else if !is_filling {
            let (best, typical) = (self.members[0].1, self.members[self.size / 2].1);
            self.is_over = self.stagnation.is_stuck(best, typical, context.best_fitness());
        }
    }

    fn learn(&mut self, context: &mut Context, evaluations: &[Evaluation]) {
        for new in context.improvements(evaluations).iter().take(self.size) {
            self.admit(numbers::positions(&context.domain.space, &new.genome), new.fitness);
        }
    }

    fn is_over(&self) -> bool {
        self.is_over
    }

    fn recommend(&self, domain: &Domain) -> Option<Genome> {
        let average = self.average.as_ref().filter(|_| !self.members.is_empty())?;
        Some(numbers::genome(&domain.space, average.positions()))
    }

    fn cost(&self, genes: u64, _: u64) -> Cost {
        Cost { ask: 0, tell: self.size as u64 * genes }
    }
}
