//! A *flip* changes one of the genes that an [attempt](super::attempt) keeps fixed: a choice to another
//! option or, under constraints, a whole number by 1.

use archipel_core::domain::Domain;
use archipel_core::genome::Genome;
use archipel_core::space::Gene;

use super::slice::active;
use crate::algorithms::parts::numbers;

/// How many a gene has at most.
pub fn count(gene: Gene, is_constrained: bool) -> usize {
    match gene {
        Gene::Choice { options } => options - 1,
        Gene::Integer { .. } if is_constrained => 2,
        _ => 0,
    }
}

/// A genome's flips, of which `turn` counts those taken so far. They come round again and again.
pub fn from(
    domain: &Domain,
    is_constrained: bool,
    genome: &Genome,
    turn: &mut usize,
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
    let flip = |_| {
        *turn += 1;
        let (mut genes, (at, value)) = (genome.to_vec(), changes[*turn % changes.len()]);
        genes[at] = value;
        genes.into()
    };
    (0..wanted.min(changes.len())).map(flip).collect()
}
