//! Tables that learn: each counts the moves that have followed each context.

use super::rules::{Move, Round};

/// The most rounds that a context reaches back.
pub const MAX_REACH: usize = 6;

/// What a table sees of each past round.
///
/// A *step* is how far a player moved round the circle since the round before. The views from
/// `TheirSteps` on also count steps in place of moves, so that what they learn after rock serves
/// after paper too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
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

impl View {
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

    pub fn counts_steps(self) -> bool {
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
    contexts: [[usize; MAX_REACH + 1]; View::OF_ROUNDS.len()],
}

impl Recent {
    pub fn push(&mut self, round: Round) {
        for (view, contexts) in View::OF_ROUNDS.into_iter().zip(&mut self.contexts) {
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
    pub view: View,
    pub depth: usize,
}

impl Context {
    pub fn entries(self) -> usize {
        match self.view {
            View::Clock => self.depth,
            view => view.base().pow(self.depth as u32),
        }
    }

    pub fn entry(self, recent: &Recent) -> usize {
        match self.view {
            View::Clock => recent.rounds % self.depth,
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

pub struct Counts {
    context: Context,
    /// What is left of an entry's counts each time that it gains one.
    decay: f32,
    entries: Vec<Forecast>,
}

impl Counts {
    pub fn new(context: Context, decay: f32) -> Self {
        Self { context, decay, entries: vec![Forecast::default(); context.entries()] }
    }

    #[inline]
    pub fn forecast(&self, recent: &Recent) -> Forecast {
        let (entry, origin) =
            (&self.entries[self.context.entry(recent)], self.context.origin(recent));
        Forecast {
            mine: Move::ALL.map(|next| entry.mine[next.steps_from(origin.mine)]),
            theirs: Move::ALL.map(|next| entry.theirs[next.steps_from(origin.theirs)]),
        }
    }

    /// Counts the round that follows `recent`.
    #[inline]
    pub fn learn(&mut self, recent: &Recent, round: Round) {
        let origin = self.context.origin(recent);
        let entry = &mut self.entries[self.context.entry(recent)];
        let columns = [round.mine.steps_from(origin.mine), round.theirs.steps_from(origin.theirs)];
        for (counts, column) in [&mut entry.mine, &mut entry.theirs].into_iter().zip(columns) {
            *counts =
                std::array::from_fn(|at| faded(counts[at], self.decay) + f32::from(at == column));
        }
    }
}

/// A value after one decay. It stops short of the subnormal numbers, on which CPUs crawl.
#[inline]
pub fn faded(value: f32, decay: f32) -> f32 {
    if value.abs() < 1e-20 { 0.0 } else { value * decay }
}

/// What each move would gain against moves of these weights.
#[inline]
pub fn gains([scissors, rock, paper]: [f32; 3]) -> [f32; 3] {
    [paper - rock, scissors - paper, rock - scissors]
}
