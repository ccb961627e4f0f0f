//! One number of a genome. It holds the value itself, not a code for it, so a genome keeps its
//! meaning when the bounds change.

use crate::random::Stream;

/// The values that one gene may take. Bounds are included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gene {
    /// With `log`, the bounds are positive and the search moves by ratios.
    Real {
        min: f64,
        max: f64,
        log: bool,
    },
    Integer {
        min: i64,
        max: i64,
        log: bool,
    },
    /// One of `0..options`, in no order.
    Choice {
        options: usize,
    },
}

impl Gene {
    pub const fn real(min: f64, max: f64) -> Self {
        Self::Real { min, max, log: false }
    }

    pub const fn integer(min: i64, max: i64) -> Self {
        Self::Integer { min, max, log: false }
    }

    /// The least and the greatest value.
    #[inline]
    pub fn bounds(self) -> (f64, f64) {
        match self {
            Self::Real { min, max, .. } => (min, max),
            Self::Integer { min, max, .. } => (min as f64, max as f64),
            Self::Choice { options } => (0.0, options as f64 - 1.0),
        }
    }

    pub fn contains(self, value: f64) -> bool {
        let (min, max) = self.bounds();
        (min..=max).contains(&value) && (self.is_real() || value.fract() == 0.0)
    }

    pub fn sample(self, stream: &mut Stream) -> f64 {
        self.value_at(stream.unit())
    }

    /// Where `value` lies between the bounds, from 0 to 1, on the gene's own scale.
    #[inline]
    pub fn position_of(self, value: f64) -> f64 {
        let (low, high) = self.scaled_ends();
        if high > low { (self.scale(value) - low) / (high - low) } else { 0.5 }
    }

    /// The legal value nearest to a position from 0 to 1.
    #[inline]
    pub fn value_at(self, position: f64) -> f64 {
        let ((low, high), (min, max)) = (self.scaled_ends(), self.bounds());
        let scaled = low + (high - low) * position;
        let value = if self.is_log() { libm::exp(scaled) } else { scaled };
        // Adding 0 turns a rounded -0 into 0, so equal genomes have equal bytes.
        (if self.is_real() { value } else { value.round() }).clamp(min, max) + 0.0
    }

    /// Whether its values have an order and distances: a real or an integer.
    #[inline]
    pub fn is_number(self) -> bool {
        !matches!(self, Self::Choice { .. })
    }

    #[inline]
    pub fn is_real(self) -> bool {
        matches!(self, Self::Real { .. })
    }

    #[inline]
    pub fn is_log(self) -> bool {
        matches!(self, Self::Real { log: true, .. } | Self::Integer { log: true, .. })
    }

    #[inline]
    fn scale(self, value: f64) -> f64 {
        if self.is_log() { libm::log(value) } else { value }
    }

    /// Whole numbers own half a unit on each side, so the bounds are as likely as the rest.
    #[inline]
    fn scaled_ends(self) -> (f64, f64) {
        let (min, max) = self.bounds();
        let margin = if self.is_real() { 0.0 } else { 0.5 };
        (self.scale(min - margin), self.scale(max + margin))
    }
}
