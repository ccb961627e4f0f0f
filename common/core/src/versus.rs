//! Problems whose episodes are matches between two genomes.

use std::sync::Arc;

use crate::episode::{Cancel, Episode, Failure, FailureKind, Outcome};
use crate::genome::Genome;
use crate::problem::Simulator;
use crate::random::derive;

/// Who plays whom in some episodes. It travels [packed](Self::pack) as one genome, so that nothing
/// between a search and its simulator has to know about matches.
pub struct Pairing<'a> {
    pub side: &'a [f64],
    /// They take turns, by the episode's index. Never empty.
    pub opponents: &'a [Genome],
    /// Pairings with the same number meet the same seeds. 0 leaves the seeds as they are.
    pub seeds: u32,
}

impl<'a> Pairing<'a> {
    pub fn new(side: &'a [f64], opponent: &'a Genome) -> Self {
        Self { side, opponents: std::slice::from_ref(opponent), seeds: 0 }
    }

    /// The number of its seeds, and then each genome after its length.
    pub fn pack(&self) -> Genome {
        let mut genes = vec![self.seeds.into()];
        for genome in [self.side].into_iter().chain(self.opponents.iter().map(|one| &one[..])) {
            genes.push(genome.len() as f64);
            genes.extend(genome);
        }
        genes.into()
    }
}

/// One episode of a pairing.
pub struct Match<'a> {
    pub side: &'a [f64],
    pub opponent: &'a [f64],
    pub episode: Episode,
}

impl<'a> Match<'a> {
    /// `None` unless the genes are a packed pairing.
    pub fn of(packed: &'a [f64], episode: Episode) -> Option<Self> {
        let (&seeds, mut rest) = packed.split_first()?;
        let mut genomes = Vec::new();
        while let Some(&length) = rest.split_off_first() {
            genomes.push(rest.split_off(..length as usize)?);
        }
        let (side, opponents) = genomes.split_first()?;
        let opponent = opponents[(episode.index as usize).checked_rem(opponents.len())?];
        let seed = match seeds as u64 {
            0 => episode.seed,
            number => episode.purpose().seed(derive(&[episode.seed, number])),
        };
        Some(Self { side, opponent, episode: Episode { seed, ..episode } })
    }
}

/// What plays matches in this process.
pub trait MatchSimulator: Send + Sync {
    /// The score is the first side's share of the points.
    fn play_match(&self, played: Match, cancel: &Cancel) -> Result<Outcome, Failure>;
}

/// A simulator whose genes are packed pairings.
pub struct Pairings(pub Arc<dyn MatchSimulator>);

impl Simulator for Pairings {
    fn play(&self, genes: &[f64], episode: Episode, cancel: &Cancel) -> Result<Outcome, Failure> {
        let played = Match::of(genes, episode).ok_or_else(|| Failure::new("there is no opponent"));
        check_share(self.0.play_match(played?, cancel)?)
    }
}

/// Fails a match whose score cannot be a share.
pub fn check_share(outcome: Outcome) -> Result<Outcome, Failure> {
    let is_unscored = outcome.violation > 0.0 && outcome.score.is_nan();
    if is_unscored || (0.0..=1.0).contains(&outcome.score) {
        return Ok(outcome);
    }
    let cause = format!(
        "the score is {}, but with `versus` it is the first side's share of the points, from 0 to 1",
        outcome.score
    );
    Err(Failure { kind: FailureKind::Replied, ..Failure::new(cause) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::episode::Purpose;

    #[test]
    fn opponents_take_turns_and_own_seeds_keep_their_purpose() {
        let opponents = [vec![2.0].into(), vec![3.0, 4.0].into()];
        let packed = |seeds| Pairing { side: &[1.0], opponents: &opponents, seeds }.pack();
        let (shared, own) = (packed(0), packed(7));
        for index in 0..4 {
            let episode = Episode::validation(1, index);
            let [plain, other] = [&shared, &own].map(|genes| Match::of(genes, episode).unwrap());
            assert_eq!((plain.side, plain.episode), (&[1.0][..], episode));
            assert_eq!(plain.opponent, &opponents[index as usize % 2][..]);
            assert_ne!(other.episode.seed, episode.seed);
            assert_eq!(other.episode.purpose(), Purpose::Validation);
        }
    }

    #[test]
    fn other_genes_are_no_match() {
        for genes in [&[][..], &[0.0], &[0.0, 1.0, 5.0], &[0.0, 9.0, 5.0], &[0.0, f64::MAX]] {
            assert!(Match::of(genes, Episode::validation(1, 0)).is_none(), "{genes:?}");
        }
    }
}
