//! The settings of a game.

use archipel_core::input::{Invalid, Node, Table};

use super::board::MAX_HEIGHT;
use super::piece::{LETTERS, Piece};
use super::queue::{MAX_LOOKAHEAD, PieceQueue, Randomizer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moves {
    Drop,
    Tuck,
}

#[derive(Clone, Debug)]
pub struct Rules {
    pub height: usize,
    pub randomizer: Randomizer,
    pub pieces: Option<Vec<Piece>>,
    pub max_pieces: u64,
    pub lookahead: usize,
    pub beam: usize,
    pub moves: Moves,
}

impl Rules {
    pub fn read(settings: &mut Table) -> Result<Self, Invalid> {
        let randomizers = [("uniform", Randomizer::Uniform), ("bag", Randomizer::SevenBag(0))];
        let moves = [("drop", Moves::Drop), ("tuck", Moves::Tuck)];
        Ok(Self {
            height: settings.integer("height", 10, 4..=MAX_HEIGHT, "Rows of the board")?,
            randomizer: settings.choice(
                "randomizer",
                "uniform",
                &randomizers,
                "Independent pieces, or all seven in turn",
            )?,
            pieces: settings
                .optional(
                    "pieces",
                    "A fixed sequence such as \"IOTSZJL\"; the game stops at its end",
                )
                .map(|letters| read_pieces(&letters))
                .transpose()?,
            max_pieces: settings.integer(
                "max_pieces",
                10_000_000,
                1..=1_000_000_000_000,
                "Pieces after which a game is stopped",
            )?,
            lookahead: settings.integer(
                "lookahead",
                0,
                0..=MAX_LOOKAHEAD,
                "Pieces known after the present one",
            )?,
            beam: settings.integer("beam", 6, 1..=10_000, "Plans kept at each known piece")?,
            moves: settings.choice(
                "moves",
                "drop",
                &moves,
                "Straight drops, or every resting place in reach",
            )?,
        })
    }

    pub fn queue(&self, seed: u64, lookahead: usize) -> PieceQueue<'_> {
        match &self.pieces {
            Some(pieces) => PieceQueue::fixed(pieces, lookahead),
            None => PieceQueue::random(self.randomizer, seed, lookahead),
        }
    }
}

fn read_pieces(node: &Node) -> Result<Vec<Piece>, Invalid> {
    let letters = node.text()?.chars().filter(|letter| !letter.is_whitespace());
    let help = format!("write letters out of {LETTERS}");
    let read = |(letter, place): (char, usize)| {
        let message = || format!("piece {place} is {letter:?}, which is no piece");
        Piece::of_letter(letter).ok_or_else(|| node.invalid(message(), &help))
    };
    let pieces: Vec<Piece> = letters.zip(1..).map(read).collect::<Result<_, _>>()?;
    if pieces.is_empty() {
        return Err(node.invalid("\"\" has no pieces", help));
    }
    Ok(pieces)
}
