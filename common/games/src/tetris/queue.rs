//! Where the pieces come from.

use archipel_core::random::Stream;

use super::piece::Piece;

/// The most pieces that a player may know after the present one.
pub const MAX_LOOKAHEAD: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Randomizer {
    /// Independent and uniform.
    Uniform,
    /// All seven in a random order, again and again. It holds a bit per piece already dealt.
    SevenBag(u8),
}

impl Randomizer {
    /// The next piece, given uniformly random bits. Evenly spaced bits give different pieces.
    #[inline]
    pub fn draw(&mut self, bits: u64) -> Piece {
        let below = |bound: u32| ((u128::from(bits) * u128::from(bound)) >> 64) as u8;
        let Self::SevenBag(dealt) = self else { return Piece(below(7)) };
        let mut left = !*dealt & 0x7f;
        for _ in 0..below(left.count_ones()) {
            left &= left - 1;
        }
        let piece = left.trailing_zeros() as u8;
        *dealt |= 1 << piece;
        if *dealt == 0x7f {
            *dealt = 0;
        }
        Piece(piece)
    }
}

/// The pieces of one game, with the next few in view.
#[derive(Clone, Debug)]
pub struct PieceQueue<'a> {
    source: PieceSource<'a>,
    known: [Piece; MAX_LOOKAHEAD + 1],
    count: usize,
}

#[derive(Clone, Debug)]
enum PieceSource<'a> {
    Random(Randomizer, Stream),
    Fixed(std::slice::Iter<'a, Piece>),
}

impl<'a> PieceQueue<'a> {
    pub fn random(randomizer: Randomizer, seed: u64, lookahead: usize) -> Self {
        Self::new(PieceSource::Random(randomizer, Stream::new(seed)), lookahead)
    }

    pub fn fixed(pieces: &'a [Piece], lookahead: usize) -> Self {
        Self::new(PieceSource::Fixed(pieces.iter()), lookahead)
    }

    fn new(source: PieceSource<'a>, lookahead: usize) -> Self {
        let mut queue = Self { source, known: Default::default(), count: 0 };
        (0..=lookahead).for_each(|_| queue.reveal());
        queue
    }

    /// The present piece and those known after it. Empty at the end of a fixed sequence.
    #[inline]
    pub fn known(&self) -> &[Piece] {
        &self.known[..self.count]
    }

    /// Moves on from the present piece.
    #[inline]
    pub fn advance(&mut self) {
        self.known.copy_within(1.., 0);
        self.count -= 1;
        self.reveal();
    }

    #[inline]
    fn reveal(&mut self) {
        let next = match &mut self.source {
            PieceSource::Random(randomizer, stream) => Some(randomizer.draw(stream.bits())),
            PieceSource::Fixed(pieces) => pieces.next().copied(),
        };
        if let Some(piece) = next {
            self.known[self.count] = piece;
            self.count += 1;
        }
    }
}
