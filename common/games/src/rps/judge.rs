//! Second-guessing: learning how each guess relates to what the opponent then plays.
//!
//! The three moves are the cube roots of one, so a guess is a vector in the complex plane, and
//! "they expect that, and will play what beats it" is a rotation of that vector. A judge fits each
//! guess's rotation and length by least squares, and trusts most the guesses that fit best.

use std::array::from_fn;

use super::counts::FLOOR;
use super::rules::Move;

const SINE: f32 = 0.866_025_4;
/// Sums go lane by lane in a fixed order: the compiler can use vectors, and every CPU agrees.
const LANES: usize = 8;

/// A leaning towards some moves. A sure guess has length 1, and no opinion has length 0.
#[derive(Clone, Copy)]
pub struct MoveVector {
    x: f32,
    y: f32,
}

impl MoveVector {
    pub const NONE: Self = Self { x: 0.0, y: 0.0 };

    #[inline]
    pub fn to(target: Move) -> Self {
        const VECTORS: [MoveVector; 3] = [
            MoveVector { x: 1.0, y: 0.0 },
            MoveVector { x: -0.5, y: SINE },
            MoveVector { x: -0.5, y: -SINE },
        ];
        VECTORS[target.index()]
    }

    /// Towards the move with the greatest value, or between those that share it.
    #[inline]
    pub fn to_greatest([scissors, rock, paper]: [f32; 3]) -> Self {
        let leads = |own: f32, a: f32, b: f32| if (own >= a) & (own >= b) { 1.0 } else { 0.0 };
        Self::sum([
            leads(scissors, rock, paper),
            leads(rock, paper, scissors),
            leads(paper, scissors, rock),
        ])
    }

    /// The sum of the moves' vectors, each times its weight.
    #[inline]
    pub fn sum([scissors, rock, paper]: [f32; 3]) -> Self {
        Self { x: scissors - 0.5 * (rock + paper), y: SINE * (rock - paper) }
    }

    #[inline]
    pub fn times(self, factor: f32) -> Self {
        Self { x: self.x * factor, y: self.y * factor }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y }
    }

    /// Each move's probability, less a third.
    pub fn leanings(self) -> [f32; 3] {
        Move::ALL.map(Self::to).map(|axis| (axis.x * self.x + axis.y * self.y) / 1.5)
    }
}

/// `N` of them, laid out for SIMD. `N` is a multiple of 8.
#[derive(Clone)]
pub struct MoveVectors<const N: usize> {
    x: [f32; N],
    y: [f32; N],
}

impl<const N: usize> MoveVectors<N> {
    pub const ZERO: Self = Self { x: [0.0; N], y: [0.0; N] };

    #[inline]
    pub fn set(&mut self, index: usize, vector: MoveVector) {
        (self.x[index], self.y[index]) = (vector.x, vector.y);
    }
}

/// How a judge weighs its evidence.
#[derive(Clone, Copy)]
pub struct JudgeSettings {
    /// The share of its record that fades each round.
    pub decay: f32,
    /// Rounds of failure that each guess starts with.
    pub doubt: f32,
    /// How strongly it prefers the guesses that fit best.
    pub sharpness: f32,
}

pub struct Judge<const N: usize> {
    settings: JudgeSettings,
    /// The opponent's moves, each rotated back by the guess made for it, summed with decay.
    hits: MoveVectors<N>,
    /// The guesses' squared lengths, summed likewise.
    squared_lengths: [f32; N],
}

impl<const N: usize> Judge<N> {
    pub fn new(settings: JudgeSettings) -> Self {
        Self { settings, hits: MoveVectors::ZERO, squared_lengths: [0.0; N] }
    }

    /// The opponent's expected move. `trust` is a head start for each guess's evidence.
    pub fn verdict(&self, guesses: &MoveVectors<N>, trust: &[f32; N]) -> MoveVector {
        let Self { settings, hits, squared_lengths } = self;
        let scales: [f32; N] = from_fn(|at| 1.0 / (squared_lengths[at] + settings.doubt));
        let evidence: [f32; N] = from_fn(|at| {
            let fit = (hits.x[at] * hits.x[at] + hits.y[at] * hits.y[at]) * scales[at];
            settings.sharpness * fit + trust[at]
        });
        let best = reduce(&evidence, |a, b| if a > b { a } else { b });
        let weights = evidence.map(|evidence| falloff(best - evidence));
        let mut turned = MoveVectors::<N>::ZERO;
        for at in 0..N {
            let share = weights[at] * scales[at];
            turned.x[at] = share * (hits.x[at] * guesses.x[at] - hits.y[at] * guesses.y[at]);
            turned.y[at] = share * (hits.x[at] * guesses.y[at] + hits.y[at] * guesses.x[at]);
        }
        MoveVector { x: total(&turned.x), y: total(&turned.y) }.times(1.0 / total(&weights))
    }

    pub fn learn(&mut self, guesses: &MoveVectors<N>, played: Move) {
        let (kept, played) = (1.0 - self.settings.decay, MoveVector::to(played));
        for at in 0..N {
            let (x, y) = (guesses.x[at], guesses.y[at]);
            self.hits.x[at] = kept * self.hits.x[at] + (x * played.x + y * played.y + FLOOR);
            self.hits.y[at] = kept * self.hits.y[at] + (x * played.y - y * played.x + FLOOR);
            self.squared_lengths[at] = kept * self.squared_lengths[at] + (x * x + y * y + FLOOR);
        }
    }
}

/// Fits all the guesses at once by gradient descent, for opponents that no one guess explains.
pub struct Blend<const N: usize> {
    rate: f32,
    decay: f32,
    turns: MoveVectors<N>,
    verdict: MoveVector,
}

impl<const N: usize> Blend<N> {
    pub fn new(rate: f32, decay: f32) -> Self {
        Self { rate, decay, turns: MoveVectors::ZERO, verdict: MoveVector::NONE }
    }

    pub fn verdict(&mut self, guesses: &MoveVectors<N>) -> MoveVector {
        let turns = &self.turns;
        let x: [f32; N] = from_fn(|at| turns.x[at] * guesses.x[at] - turns.y[at] * guesses.y[at]);
        let y: [f32; N] = from_fn(|at| turns.x[at] * guesses.y[at] + turns.y[at] * guesses.x[at]);
        self.verdict = MoveVector { x: total(&x), y: total(&y) };
        self.verdict
    }

    pub fn learn(&mut self, guesses: &MoveVectors<N>, played: Move) {
        // No guess is longer than 1, so a rate of up to 1 never overshoots.
        let error =
            MoveVector::to(played).plus(self.verdict.times(-1.0)).times(self.rate / N as f32);
        let kept = 1.0 - self.decay;
        for at in 0..N {
            let (x, y) = (guesses.x[at], guesses.y[at]);
            self.turns.x[at] = kept * self.turns.x[at] + (x * error.x + y * error.y + FLOOR);
            self.turns.y[at] = kept * self.turns.y[at] + (x * error.y - y * error.x + FLOOR);
        }
    }
}

/// Falls from 1 much as `exp(-gap)` does, at a fraction of the cost.
#[inline]
fn falloff(gap: f32) -> f32 {
    let root = 1.0 - gap / 16.0;
    let root = if root > 0.25 { root } else { 0.25 };
    (0..4).fold(root, |power, _| power * power)
}

#[inline]
fn reduce<const N: usize>(values: &[f32; N], join: impl Fn(f32, f32) -> f32) -> f32 {
    const { assert!(N > 0 && N.is_multiple_of(LANES)) };
    let chunks = values.as_chunks::<LANES>().0;
    let lanes =
        chunks[1..].iter().fold(chunks[0], |lanes, chunk| from_fn(|at| join(lanes[at], chunk[at])));
    lanes[1..].iter().fold(lanes[0], |all, &lane| join(all, lane))
}

#[inline]
fn total<const N: usize>(values: &[f32; N]) -> f32 {
    reduce(values, |a, b| a + b)
}
