//! A *flip* changes one of the genes that an [attempt](crate::emitter::attempt) keeps fixed: a choice to another
//! option or, under constraints, a whole number by 1.

use archipel_core::domain::Domain;
use archipel_core::genome::Genome;
use archipel_core::space::{Gene, Space};
use serde::{Deserialize, Serialize};

use crate::emitter::contract::{Context, Emitter, Told};
use crate::emitter::numbers::{self, active};
use crate::emitter::ticket::{Candidate, Ticket};

/// The strength of the mutations that fill a generation for which there are too few flips.
const FILLING_STRENGTH: f64 = 0.05;

/// Tries the flips of the island's best genome in turn.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Flips {
    /// How many flips it has asked for.
    turn: usize,
}

impl Emitter for Flips {
    fn ask(&mut self, context: &mut Context, count: usize) -> Vec<Candidate> {
        let (domain, best) =
            (context.domain, &context.best.expect("it begins after a result").genome);
        let mut genomes = of(domain, context.slopes.any_is_graded(domain), best, self.turn, count);
        self.turn += genomes.len();
        while genomes.len() < count {
            let mut genes =
                genomes.get(context.stream.below(genomes.len())).unwrap_or(best).to_vec();
            domain.mutate(&mut genes, FILLING_STRENGTH, context.stream);
            genomes.push(genes.into());
        }
        genomes.into_iter().map(|genome| Candidate::new(genome, Ticket::Plain)).collect()
    }

    fn tell(&mut self, _: &mut Context, _: &[Told]) {}
}

/// How many flips a genome of the space has at most.
pub fn most(space: &Space, is_constrained: bool) -> usize {
    numbers::genes(space).map(|(gene, _)| count(gene, is_constrained)).sum()
}

fn count(gene: Gene, is_constrained: bool) -> usize {
    match gene {
        Gene::Choice { options } => options - 1,
        Gene::Integer { .. } if is_constrained => 2,
        _ => 0,
    }
}

/// A genome's flips, after the first `turn` of them. They come round again and again.
pub fn of(
    domain: &Domain,
    is_constrained: bool,
    genome: &Genome,
    turn: usize,
    wanted: usize,
) -> Vec<Genome> {
    let genes = numbers::genes(&domain.space).zip(active(domain, genome)).enumerate();
    let changes =
        genes.filter(|(_, (_, is_active))| *is_active).flat_map(|(at, ((gene, _), _))| {
            let own = genome[at];
            let values = (0..count(gene, is_constrained)).map(move |index| match gene {
                Gene::Choice { .. } => index as f64 + f64::from(index as f64 >= own),
                _ => own + [-1.0, 1.0][index],
            });
            values.filter(move |&value| gene.contains(value)).map(move |value| (at, value))
        });
    let changes: Vec<(usize, f64)> = changes.collect();
    let flip = |index: usize| {
        let (mut genes, (at, value)) = (genome.to_vec(), changes[(turn + index) % changes.len()]);
        genes[at] = value;
        genes.into()
    };
    (0..wanted.min(changes.len())).map(flip).collect()
}
