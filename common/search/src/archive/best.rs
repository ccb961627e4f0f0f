//! The best few evaluations of an island: its migrants, and the points from which its emitters restart.

use archipel_core::fitness::{Evaluation, Fitness};
use archipel_core::genome::Genome;
use serde::{Deserialize, Serialize};

/// The best genome so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Leader {
    pub island: u32,
    /// On a noisy problem the island's recommendation, with the trend of its fresh episodes.
    pub scored: Evaluation,
}

/// Distinct genomes, the best first, and of equals the earlier.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Best(Vec<Evaluation>);

impl Best {
    pub fn members(&self) -> &[Evaluation] {
        &self.0
    }

    pub fn fitness(&self) -> Fitness {
        self.0.first().map_or(Fitness::FAILED, |best| best.fitness)
    }

    /// Keeps the `size` best of its members and the newcomers.
    pub fn add(&mut self, newcomers: &[Evaluation], size: usize) {
        let members = &mut self.0;
        for newcomer in newcomers {
            if members.get(size - 1).is_some_and(|last| newcomer.fitness >= last.fitness) {
                continue;
            }
            let place = members.partition_point(|member| member.fitness <= newcomer.fitness);
            let mut equals = members[..place]
                .iter()
                .rev()
                .take_while(|member| member.fitness == newcomer.fitness);
            if !equals.any(|member| member.genome == newcomer.genome) {
                members.insert(place, newcomer.clone());
                members.truncate(size);
            }
        }
    }

    /// Under noise a recommendation is a better migrant than the luckiest candidate, so it goes first.
    pub fn put_first(&mut self, recommendation: &Genome) {
        let first = Evaluation::new(recommendation.clone(), self.fitness());
        self.0.retain(|member| member.genome != *recommendation);
        self.0.insert(0, first);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_the_best_distinct_genomes_and_the_earlier_of_equals() {
        let of =
            |(gene, cost)| Evaluation::new(vec![gene].into(), Fitness { violation: 0.0, cost });
        let genes = |best: &Best| Vec::from_iter(best.members().iter().map(|one| one.genome[0]));
        let mut best = Best::default();
        best.add(&[(1.0, 5.0), (2.0, 3.0), (2.0, 3.0), (3.0, 3.0), (4.0, 5.0)].map(of), 3);
        assert_eq!(genes(&best), [2.0, 3.0, 1.0]);
        best.put_first(&vec![1.0].into());
        assert_eq!((genes(&best), best.fitness().cost), (vec![1.0, 2.0, 3.0], 3.0));
    }
}
