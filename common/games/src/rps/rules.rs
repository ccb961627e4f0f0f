//! Moves, rounds and matches.

use archipel_core::random::Stream;

/// 0 is scissors, 1 rock and 2 paper, so each move beats the one before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Move(u8);

impl Move {
    pub const SCISSORS: Self = Self(0);
    pub const ROCK: Self = Self(1);
    pub const PAPER: Self = Self(2);
    pub const ALL: [Self; 3] = [Self::SCISSORS, Self::ROCK, Self::PAPER];

    /// Counts round the circle of moves.
    pub fn new(number: usize) -> Self {
        Self((number % 3) as u8)
    }

    pub fn random(stream: &mut Stream) -> Self {
        Self(stream.below(3) as u8)
    }

    /// A move in proportion to its weight.
    pub fn weighted(weights: [f64; 3], stream: &mut Stream) -> Self {
        let draw = stream.unit() * weights.iter().sum::<f64>();
        Self(u8::from(draw >= weights[0]) + u8::from(draw >= weights[0] + weights[1]))
    }

    /// The move with the greatest value, and the first of equals.
    pub fn greatest(values: [f32; 3]) -> Self {
        let better = usize::from(values[1] > values[0]);
        Self(if values[2] > values[better] { 2 } else { better as u8 })
    }

    /// A name, its first letter or a number, in any letter case.
    pub fn parse(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| {
            word.eq_ignore_ascii_case(known.name())
                || word.eq_ignore_ascii_case(known.letter())
                || word.as_bytes() == [b'0' + known.0]
        })
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn name(self) -> &'static str {
        ["scissors", "rock", "paper"][self.index()]
    }

    pub fn letter(self) -> &'static str {
        &self.name()[..1]
    }

    /// The move so many steps further round the circle. One step gives the move that beats it.
    pub fn turned(self, steps: usize) -> Self {
        Self::new(self.index() + steps)
    }

    /// How many steps round the circle lead from `other` to this move.
    pub fn steps_from(self, other: Self) -> usize {
        usize::from(if self.0 >= other.0 { self.0 - other.0 } else { self.0 + 3 - other.0 })
    }
}

/// A round as one of its players sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Round {
    pub mine: Move,
    pub theirs: Move,
}

impl Round {
    /// The round as the other player sees it.
    pub fn swapped(self) -> Self {
        Self { mine: self.theirs, theirs: self.mine }
    }

    pub fn score(self) -> i32 {
        [0, 1, -1][self.mine.steps_from(self.theirs)]
    }

    /// The round as a digit in base 9.
    pub fn digit(self) -> usize {
        3 * self.mine.index() + self.theirs.index()
    }
}

/// One side of one match. Each round is a `choose` and then an `observe`.
pub trait Player {
    fn choose(&mut self, stream: &mut Stream) -> Move;

    fn observe(&mut self, round: Round);

    /// The tables that it has scored so far, if it searches during the match.
    fn evaluations(&self) -> Option<u64> {
        None
    }
}

/// A player with random numbers of its own, so that its draws never shift its opponent's.
pub struct Side<'a> {
    pub player: Box<dyn Player + 'a>,
    pub stream: Stream,
}

impl Side<'_> {
    pub fn choose(&mut self) -> Move {
        self.player.choose(&mut self.stream)
    }
}

/// Plays its rounds as they are asked for.
pub struct Match<'a> {
    pub ours: Side<'a>,
    pub theirs: Side<'a>,
    pub rounds_left: usize,
}

impl Iterator for Match<'_> {
    type Item = Round;

    fn next(&mut self) -> Option<Round> {
        self.rounds_left = self.rounds_left.checked_sub(1)?;
        let round = Round { mine: self.ours.choose(), theirs: self.theirs.choose() };
        self.ours.player.observe(round);
        self.theirs.player.observe(round.swapped());
        Some(round)
    }
}
