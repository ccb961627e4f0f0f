//! What the kernel needs from a vector of 16-bit lanes.
//!
//! Everything that handles a vector is `#[inline(always)]` and uses no closure: only code inlined
//! into an instruction set's entry function is compiled with those instructions.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Sub};

/// Arithmetic wraps. A *mask* has every bit set in the lanes where something holds, so that
/// subtracting it counts them.
pub trait Lanes:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
{
    const COUNT: usize;

    /// A 32-bit sum per lane.
    type Sums: Copy;

    fn splat(value: i16) -> Self;

    fn load(values: &[i16]) -> Self;

    fn store(self, values: &mut [i16]);

    /// Gives each column the bit of its right-hand neighbour.
    fn right_neighbours(self) -> Self;

    /// The mask of the lanes that are equal.
    fn equals(self, other: Self) -> Self;

    /// The mask of the lanes that are greater.
    fn exceeds(self, other: Self) -> Self;

    /// `then` in the lanes of this mask, and `otherwise` in the rest.
    fn select(self, then: Self, otherwise: Self) -> Self;

    fn any(self) -> bool;

    /// The set bits of a row in each lane, in a form that is cheap to make. Up to 31 tallies may be
    /// added before taking the [`total`](Self::total).
    fn tally(self) -> Self;

    fn total(self) -> Self;

    fn no_sums() -> Self::Sums;

    /// Adds two values times their weights.
    fn weigh(sums: Self::Sums, values: [Self; 2], weights: [i16; 2]) -> Self::Sums;

    /// Stores the sums, with [`LOSES`](super::LOSES) in the lanes of the mask `losing`. Returns the
    /// greatest and its first lane.
    fn rank(sums: Self::Sums, losing: Self, ratings: &mut [i32]) -> (i32, usize);

    /// Gives each column the bit of its left-hand neighbour.
    #[inline(always)]
    fn left_neighbours(self) -> Self {
        self + self
    }

    #[inline(always)]
    fn is_zero(self) -> Self {
        self.equals(Self::splat(0))
    }

    /// 1 in the lanes of this mask, and 0 in the rest.
    #[inline(always)]
    fn ones(self) -> Self {
        self & Self::splat(1)
    }

    #[inline(always)]
    fn bit_count(self) -> Self {
        self.tally().total()
    }
}

/// Implements the operators of a [`Lanes`] type, from an expression for each.
macro_rules! operators {
    ($lanes:ident: $($operator:ident $method:ident |$a:ident, $b:ident| $result:expr;)*) => {
        $(impl std::ops::$operator for $lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                let ($a, $b) = (self.0, other.0);
                Self($result)
            }
        })*

        impl std::ops::Not for $lanes {
            type Output = Self;

            #[inline(always)]
            fn not(self) -> Self {
                self ^ Self::splat(-1)
            }
        }
    };
}

pub(super) use operators;

/// Two weights as the halves of one 32-bit lane.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn pair([low, high]: [i16; 2]) -> i32 {
    i32::from(low as u16) | i32::from(high) << 16
}
