//! Mutation and crossover that suit each kind of block.

use super::{Block, Gene, Space};
use crate::random::Stream;

impl Space {
    /// Changes a genome a little. `strength`, in `(0, 1]`, is a step as a share of a gene's range.
    pub fn mutate(&self, genes: &mut Vec<f64>, strength: f64, stream: &mut Stream) {
        let target = stream.below(genes.len());
        let mut start = 0;
        for block in &self.blocks {
            let end = start + block.width(&genes[start..]);
            if target < end {
                match block {
                    Block::Genes { gene, .. } => {
                        genes[target] = step(*gene, genes[target], strength, stream)
                    }
                    Block::Permutation { length } => {
                        genes.swap(target, start + stream.below(*length))
                    }
                    Block::List { .. } => {
                        let mut fresh = Vec::new();
                        block.sample(&mut fresh, stream);
                        genes.splice(start..end, fresh);
                    }
                }
                return;
            }
            start = end;
        }
    }

    /// Replaces `child` with a mix of two parents.
    pub fn cross(&self, mother: &[f64], father: &[f64], child: &mut Vec<f64>, stream: &mut Stream) {
        child.clear();
        for ((block, mother), (_, father)) in self.split(mother).zip(self.split(father)) {
            match block {
                Block::Genes { .. } => {
                    child.extend(
                        mother
                            .iter()
                            .zip(father)
                            .map(|(&a, &b)| if stream.chance(0.5) { a } else { b }),
                    );
                }
                _ => child.extend(if stream.chance(0.5) { mother } else { father }),
            }
        }
    }
}

fn step(gene: Gene, value: f64, strength: f64, stream: &mut Stream) -> f64 {
    match gene {
        Gene::Choice { .. } => gene.sample(stream),
        _ => gene.value_at(gene.position_of(value) + strength * stream.normal()),
    }
}
