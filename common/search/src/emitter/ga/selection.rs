//! How a genetic algorithm draws parents. It goes by rank, so the scores' scale does not matter.

use archipel_core::random::Stream;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Selection {
    Tournament,
    /// Stochastic universal sampling (Baker, 1987): a tournament's odds without its luck.
    Universal,
}

impl Selection {
    /// `count` ranks of `0..members` in random order, 0 being the best.
    pub fn draw(
        self,
        members: usize,
        count: usize,
        pressure: usize,
        stream: &mut Stream,
    ) -> Vec<usize> {
        match self {
            Self::Tournament => {
                let winner =
                    |_| (0..pressure).fold(members, |best, _| best.min(stream.below(members)));
                (0..count).map(winner).collect()
            }
            Self::Universal => {
                let offset = stream.unit();
                let rank = |pointer: usize| {
                    let beyond = 1.0 - (pointer as f64 + offset) / count as f64;
                    let share = 1.0 - libm::pow(beyond, 1.0 / pressure as f64);
                    ((share * members as f64) as usize).min(members - 1)
                };
                let mut ranks: Vec<_> = (0..count).map(rank).collect();
                stream.shuffle(&mut ranks);
                ranks
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_give_a_tournaments_odds_and_universal_sampling_meets_them_exactly() {
        for (selection, tolerance) in [(Selection::Tournament, 150), (Selection::Universal, 1)] {
            let ranks = selection.draw(4, 16_000, 2, &mut Stream::new(1));
            for (rank, expected) in [7000usize, 5000, 3000, 1000].into_iter().enumerate() {
                let drawn = ranks.iter().filter(|&&drawn| drawn == rank).count();
                assert!(drawn.abs_diff(expected) <= tolerance, "rank {rank}: {drawn}");
            }
        }
    }
}
