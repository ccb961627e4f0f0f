//! The board and the rules of placing a piece on it.

use super::WIDTH;
use super::piece::Placement;

pub const MAX_HEIGHT: usize = 20;
/// A row with every cell filled.
pub const FULL: u16 = (1 << WIDTH) - 1;
/// Rows that are stored: the board's, and room for a piece to turn above them.
const ROWS: usize = MAX_HEIGHT + 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Board {
    /// From the bottom, a bit per filled cell, with bit 0 on the left. No row is full.
    pub rows: [u16; ROWS],
    /// Rows up to and including the highest filled cell.
    pub stack: usize,
    pub height: usize,
}

/// What a placement cleared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cleared {
    pub lines: u32,
    /// The piece's own cells in those lines.
    pub cells: u32,
}

impl Board {
    pub fn empty(height: usize) -> Self {
        Self { rows: [0; ROWS], stack: 0, height }
    }

    pub fn is_filled(&self, column: usize, row: usize) -> bool {
        self.rows[row] >> column & 1 == 1
    }

    /// Whether the placement overlaps no filled cell. The space above the board is free.
    pub fn is_free(&self, placement: Placement) -> bool {
        let rows = self.rows.iter().skip(placement.row.into());
        rows.zip(placement.rows()).all(|(row, cells)| row & cells == 0)
    }

    /// Whether the placement stays below the top. Any other loses.
    pub fn holds(&self, placement: Placement) -> bool {
        placement.top() <= self.height
    }

    /// One row lower, unless the piece is at rest.
    pub fn lowered(&self, placement: Placement) -> Option<Placement> {
        placement.shifted(0, -1).filter(|&lower| self.is_free(lower))
    }

    /// Where the piece comes to rest when it falls straight down.
    pub fn dropped(&self, mut placement: Placement) -> Placement {
        while let Some(lower) = self.lowered(placement) {
            placement = lower;
        }
        placement
    }

    /// Fills the cells of a placement that the board holds, and clears the full lines.
    #[inline]
    pub fn place(&mut self, placement: Placement) -> Cleared {
        let (bottom, cells) = (usize::from(placement.row), placement.rows());
        let mut completes_a_line = false;
        for (row, cells) in self.rows[bottom..bottom + 4].iter_mut().zip(cells) {
            *row |= cells;
            completes_a_line |= *row == FULL;
        }
        self.stack = self.stack.max(placement.top());
        if !completes_a_line {
            return Cleared::default();
        }

        let (mut cleared, mut kept) = (Cleared::default(), bottom);
        for (row, cells) in (bottom..).zip(cells) {
            let is_full = self.rows[row] == FULL;
            self.rows[kept] = self.rows[row];
            kept += usize::from(!is_full);
            cleared.lines += u32::from(is_full);
            cleared.cells += u32::from(is_full) * cells.count_ones();
        }
        for row in bottom + 4..self.stack + 4 {
            self.rows[kept] = self.rows[row];
            kept += 1;
        }
        self.stack -= cleared.lines as usize;
        cleared
    }

    /// Pushes a row in from below, unless that would lift the stack over the top.
    pub fn raise(&mut self, row: u16) -> bool {
        let has_room = self.stack < self.height;
        if has_room {
            self.rows.rotate_right(1);
            self.rows[0] = row;
            self.stack += 1;
        }
        has_room
    }
}
