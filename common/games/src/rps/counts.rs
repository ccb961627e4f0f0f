//! Tables that learn: each counts the moves that have followed each context.

use std::array::from_fn;

use super::rules::{Move, Round};

/// The most rounds that a context reaches back.
pub const MAX_REACH: usize = 6;
/// Added to what decays, so that it never reaches the subnormal numbers, which are very slow.
pub const FLOOR: f32 = 1e-12;

/// What a table sees of each past round.
///
/// A *step* is how far a player moved round the circle since the round before. The views from
/// `TheirSteps` on also count steps in place of moves, so that what they learn after rock serves
/// after paper too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoundView {
    Theirs,
    Mine,
    Both,
    TheirSteps,
    MySteps,
    Results,
    BothSteps,
    /// Only the round's number, modulo the table's depth.
    Clock,
}

impl RoundView {
    /// The views of past rounds, in the order of their numbers.
    pub const OF_ROUNDS: [Self; 7] = [
        Self::Theirs,
        Self::Mine,
        Self::Both,
        Self::TheirSteps,
        Self::MySteps,
        Self::Results,
        Self::BothSteps,
    ];

    /// How many different rounds it tells apart.
    pub fn base(self) -> usize {
        if matches!(self, Self::Both | Self::BothSteps) { 9 } else { 3 }
    }

    fn counts_steps(self) -> bool {
        !matches!(self, Self::Theirs | Self::Mine | Self::Both)
    }

    pub fn digit(self, before: Round, round: Round) -> usize {
        match self {
            Self::Theirs => round.theirs.index(),
            Self::Mine => round.mine.index(),
            Self::Both => round.digit(),
            Self::TheirSteps => round.theirs.steps_from(before.theirs),
            Self::MySteps => round.mine.steps_from(before.mine),
            Self::Results => round.mine.steps_from(round.theirs),
            Self::BothSteps => {
                3 * round.mine.steps_from(round.theirs) + round.theirs.steps_from(before.theirs)
            }
            Self::Clock => 0,
        }
    }
}

/// The last few rounds in every view. Before the match, both players count as having played
/// scissors.
#[derive(Default)]
pub struct Recent {
    pub last: Round,
    pub rounds: usize,
    /// By view and depth, the last rounds as one number.
    contexts: [[usize; MAX_REACH + 1]; RoundView::OF_ROUNDS.len()],
}

impl Recent {
    pub fn push(&mut self, round: Round) {
        for (view, contexts) in RoundView::OF_ROUNDS.into_iter().zip(&mut self.contexts) {
            let digit = view.digit(self.last, round);
            for depth in (1..=MAX_REACH).rev() {
                contexts[depth] = contexts[depth - 1] * view.base() + digit;
            }
        }
        self.last = round;
        self.rounds += 1;
    }
}

/// What a table is indexed by.
#[derive(Clone, Copy, Debug)]
pub struct Context {
    pub view: RoundView,
    pub depth: usize,
}

impl Context {
    pub fn entries(self) -> usize {
        match self.view {
            RoundView::Clock => self.depth,
            view => view.base().pow(self.depth as u32),
        }
    }

    pub fn entry(self, recent: &Recent) -> usize {
        match self.view {
            RoundView::Clock => recent.rounds % self.depth,
            view => recent.contexts[view as usize][self.depth],
        }
    }

    /// The moves from which the table's three columns are counted.
    pub fn origin(self, recent: &Recent) -> Round {
        if self.view.counts_steps() { recent.last } else { Round::default() }
    }
}

/// How often each move has followed the present context.
#[derive(Clone, Copy, Default)]
pub struct Forecast {
    pub mine: [f32; 3],
    pub theirs: [f32; 3],
}

pub struct MoveCounts {
    context: Context,
    /// The share of an entry's counts that fades each time that it gains one.
    decay: f32,
    entries: Vec<Forecast>,
}

impl MoveCounts {
    pub fn new(context: Context, decay: f32) -> Self {
        Self { context, decay, entries: vec![Forecast::default(); context.entries()] }
    }

    #[inline(always)]
    pub fn forecast(&self, recent: &Recent) -> Forecast {
        let entry = self.entries[self.context.entry(recent)];
        if !self.context.view.counts_steps() {
            return entry;
        }
        let by_move =
            |by_step: [f32; 3], last: Move| Move::ALL.map(|next| by_step[next.steps_from(last)]);
        Forecast {
            mine: by_move(entry.mine, recent.last.mine),
            theirs: by_move(entry.theirs, recent.last.theirs),
        }
    }

    /// Counts the round that follows `recent`.
    #[inline(always)]
    pub fn learn(&mut self, recent: &Recent, round: Round) {
        const ONES: [[f32; 3]; 3] = [[1.0, FLOOR, FLOOR], [FLOOR, 1.0, FLOOR], [FLOOR, FLOOR, 1.0]];
        let (origin, kept) = (self.context.origin(recent), 1.0 - self.decay);
        let entry = &mut self.entries[self.context.entry(recent)];
        let (mine, theirs) = (
            ONES[round.mine.steps_from(origin.mine)],
            ONES[round.theirs.steps_from(origin.theirs)],
        );
        entry.mine = from_fn(|at| kept * entry.mine[at] + mine[at]);
        entry.theirs = from_fn(|at| kept * entry.theirs[at] + theirs[at]);
    }
}

/// What each move would gain against moves of these weights.
#[inline]
pub fn gains([scissors, rock, paper]: [f32; 3]) -> [f32; 3] {
    [paper - rock, scissors - paper, rock - scissors]
}
