//! The fixed table: a move for each way that the last few rounds can have gone.

use std::ops::Deref;

use archipel_core::input::{Invalid, Node};
use archipel_core::random::Stream;
use archipel_core::space::{Block, Gene, Space};
use archipel_core::view::Listing;

use super::rules::{Move, Player, Round};

pub const MAX_DEPTH: usize = 4;
pub const USUAL_DEPTH: usize = 2;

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
    rounds: usize,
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

/// The depth of the table that has this many genes.
pub fn depth_of(genes: &[f64]) -> Option<usize> {
    (1..=MAX_DEPTH).find(|&depth| depth + entries(depth) == genes.len())
}

/// The opening, and then a row for each situation but the opponent's last move, which has the columns.
pub fn listing(genes: &[f64]) -> Option<Listing> {
    let depth = depth_of(genes)?;
    let (opening, table) = genes.split_at(depth);
    let name = |&gene: &f64| Move::new(gene as usize).name().to_owned();
    let mut header: Vec<String> =
        (2..=depth).rev().map(|ago| format!("{ago} rounds ago (we, they)")).collect();
    header.push("our last move".into());
    header.extend(Move::ALL.map(|theirs| format!("after their {}", theirs.name())));

    let opening = (1..).zip(opening).map(|(round, gene)| {
        let mut row = vec![String::new(); depth];
        row[0] = format!("(round {round})");
        row.extend([gene; 3].map(name));
        row
    });
    let situations = table.chunks(3).enumerate().map(|(situation, answers)| {
        // In base 3, its digits are the moves from the oldest on, ours before theirs.
        let played = |place: usize| Move::new(situation / 3usize.pow(place as u32)).name();
        let earlier =
            (1..depth).rev().map(|at| format!("{}, {}", played(2 * at), played(2 * at - 1)));
        earlier.chain([played(0).into()]).chain(answers.iter().map(name)).collect()
    });
    Some(Listing { header, rows: opening.chain(situations).collect() })
}

pub fn read_moves(moves: &[Node]) -> Result<Vec<f64>, Invalid> {
    let help = "0 for scissors, 1 for rock or 2 for paper";
    let read = |node: &Node| node.integer(0..=2u8).map(f64::from).map_err(|_| node.expected(help));
    moves.iter().map(read).collect()
}

pub struct FixedTable<G> {
    /// The opening and then the table.
    genes: G,
    cursor: Cursor,
}

impl<G: Deref<Target = [f64]>> FixedTable<G> {
    pub fn new(genes: G) -> Self {
        let depth = depth_of(&genes).expect("a genome has the length of some player's");
        Self { genes, cursor: Cursor::new(depth) }
    }
}

impl<G: Deref<Target = [f64]>> Player for FixedTable<G> {
    fn choose(&mut self, _: &mut Stream) -> Move {
        let Cursor { depth, rounds, .. } = self.cursor;
        Move::new(self.genes[self.cursor.entry().map_or(rounds, |entry| depth + entry)] as usize)
    }

    fn observe(&mut self, round: Round) {
        self.cursor.advance(round);
    }
}
