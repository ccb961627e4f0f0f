//! History matching: a table of unbounded depth, kept as the rounds themselves.

use super::counts::RoundView;
use super::rules::Round;

/// How many rounds back it looks, so that a round costs the same in a match of any length.
const WINDOW: usize = 1 << 10;
/// Runs longer than this count as equal. A run's length and place then fit in 15 bits.
const MAX_RUN: i16 = 31;

/// Finds the longest earlier run of rounds that equals the latest ones, in one view.
pub struct HistoryMatcher {
    view: RoundView,
    /// Newest first, like `digits`.
    rounds: Vec<Round>,
    digits: Vec<i16>,
    /// For how long the rounds have equalled those that came `index + 1` rounds before them.
    runs: Vec<i16>,
    next_round: Option<Round>,
}

impl HistoryMatcher {
    pub fn new(view: RoundView) -> Self {
        Self { view, rounds: Vec::new(), digits: Vec::new(), runs: Vec::new(), next_round: None }
    }

    /// The round that followed the longest match. Of equally long matches the latest counts.
    pub fn next_round(&self) -> Option<Round> {
        self.next_round
    }

    pub fn learn(&mut self, round: Round) {
        let digit = self.view.digit(self.rounds.first().copied().unwrap_or_default(), round) as i16;
        // One maximum finds both the run and its place, which lets the loop use vectors.
        let (mut best, mut nearness) = (0, WINDOW as i16);
        for (run, &earlier) in self.runs.iter_mut().zip(&self.digits) {
            nearness = nearness.wrapping_sub(1);
            *run = if earlier == digit { run.wrapping_add(1).min(MAX_RUN) } else { 0 };
            best = best.max(run.wrapping_mul(WINDOW as i16) | nearness);
        }
        self.rounds.truncate(WINDOW - 1);
        self.digits.truncate(WINDOW - 1);
        self.rounds.insert(0, round);
        self.digits.insert(0, digit);
        self.runs.resize(self.digits.len(), 0);
        let (run, nearness) = (best as usize / WINDOW, best as usize % WINDOW);
        self.next_round = (run > 0).then(|| self.rounds[WINDOW - 1 - nearness]);
    }
}
