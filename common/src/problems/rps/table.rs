//! The fixed table: a move for each way that the last few rounds can have gone.

use super::rules::{Move, Player, Round};
use crate::random::Stream;
use crate::space::{Block, Gene, Space};

pub const MAX_DEPTH: usize = 4;

pub fn entries(depth: usize) -> usize {
    9usize.pow(depth as u32)
}

/// `length` moves.
pub fn space(length: usize) -> Space {
    Space::new(vec![Block::of(Gene::Choice { options: 3 }, length)])
}

/// Which entry of a table the rounds so far lead to.
#[derive(Clone, Copy)]
pub struct Cursor {
    depth: usize,
    entries: usize,
    pub rounds: usize,
    entry: usize,
}

impl Cursor {
    pub fn new(depth: usize) -> Self {
        Self { depth, entries: entries(depth), rounds: 0, entry: 0 }
    }

    /// `None` during the opening.
    pub fn entry(self) -> Option<usize> {
        (self.rounds >= self.depth).then_some(self.entry)
    }

    pub fn advance(&mut self, round: Round) {
        self.rounds += 1;
        self.entry = (self.entry * 9 + round.digit()) % self.entries;
    }
}

/// A table's genes.
#[derive(Clone, Copy)]
pub struct FixedTable<'a> {
    pub opening: &'a [f64],
    pub table: &'a [f64],
}

impl<'a> FixedTable<'a> {
    pub fn from_genes(genes: &'a [f64]) -> Option<Self> {
        let depth = (1..=MAX_DEPTH).find(|&depth| depth + entries(depth) == genes.len())?;
        let (opening, table) = genes.split_at(depth);
        Some(Self { opening, table })
    }

    pub fn player(self) -> impl Player + 'a {
        Reader { genes: self, cursor: Cursor::new(self.opening.len()) }
    }
}

struct Reader<'a> {
    genes: FixedTable<'a>,
    cursor: Cursor,
}

impl Player for Reader<'_> {
    fn choose(&mut self, _: &mut Stream) -> Move {
        Move::new(match self.cursor.entry() {
            Some(entry) => self.genes.table[entry],
            None => self.genes.opening[self.cursor.rounds],
        } as usize)
    }

    fn observe(&mut self, round: Round) {
        self.cursor.advance(round);
    }
}
