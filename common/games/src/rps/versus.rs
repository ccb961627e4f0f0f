//! Two genomes against each other.

use archipel_core::episode::{Cancel, Failure, Outcome};
use archipel_core::random::{Stream, derive};
use archipel_core::versus::{self, MatchSimulator};

use super::rules::{Match, Move, Round, Side};
use super::{Rps, genome};

impl MatchSimulator for Rps {
    /// Two tables would always play the same match. So the seed picks the first rounds, as a book picks
    /// a chess opening, and each side plays on from both ends of it.
    fn play_match(&self, played: versus::Match, cancel: &Cancel) -> Result<Outcome, Failure> {
        let mut chance = Stream::new(played.episode.seed);
        let mut round =
            || Round { mine: Move::random(&mut chance), theirs: Move::random(&mut chance) };
        let opening: Vec<Round> = (0..self.depth).map(|_| round()).collect();
        let side = |genes, end: u64| {
            let mut player = genome::player(genes, &self.algorithms);
            for &round in &opening {
                player.observe(if end == 0 { round } else { round.swapped() });
            }
            Side { player, stream: Stream::new(derive(&[played.episode.seed, end])) }
        };
        let from = |end| Match {
            ours: side(played.side, end),
            theirs: side(played.opponent, 1 - end),
            rounds_left: self.rounds,
        };
        let rounds = from(0).chain(from(1)).take_while(|_| !cancel.is_set());
        let (points, steps) = (rounds.map(Round::score).sum::<i32>(), 2 * self.rounds as u64);
        Ok(Outcome::new(0.5 + 0.5 * f64::from(points) / steps as f64).steps(steps))
    }
}
