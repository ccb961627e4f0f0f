//! The differences in height between neighbouring columns, found without computing a height.

use super::lanes::Lanes;
use crate::tetris::board::FULL;

/// The sizes of step that are told apart.
const SIZES: usize = 3;

/// Bit `x` of a result is about the step from column `x` to column `x + 1`.
#[derive(Clone, Copy)]
pub struct Steps<V> {
    /// The steps up by at least 1, 2 and 3.
    up: [V; SIZES],
    down: [V; SIZES],
    /// The columns that reach each of the last rows seen, nearest first.
    above: [V; SIZES],
}

impl<V: Lanes> Steps<V> {
    #[inline(always)]
    pub fn new() -> Self {
        let none = [V::splat(0); SIZES];
        Self { up: none, down: none, above: none }
    }

    /// Takes the columns that reach a row, for each row from the top down to the floor itself.
    #[inline(always)]
    pub fn descend(&mut self, reaching: V) {
        let ending = reaching & !self.above[0];
        for size in 0..SIZES {
            self.up[size] = self.up[size] | ending & self.above[size].right_neighbours();
            self.down[size] = self.down[size] | ending.right_neighbours() & self.above[size];
        }
        self.above = [reaching, self.above[0], self.above[1]];
    }

    #[inline(always)]
    pub fn flat(&self) -> V {
        V::splat(FULL as i16 >> 1) & !(self.up[0] | self.down[0])
    }

    #[inline(always)]
    pub fn up_at_least(&self, size: usize) -> V {
        self.up[size - 1]
    }

    #[inline(always)]
    pub fn down_at_least(&self, size: usize) -> V {
        self.down[size - 1]
    }

    #[inline(always)]
    pub fn up(&self, size: usize) -> V {
        self.up[size - 1] & !self.up[size]
    }

    #[inline(always)]
    pub fn down(&self, size: usize) -> V {
        self.down[size - 1] & !self.down[size]
    }
}
