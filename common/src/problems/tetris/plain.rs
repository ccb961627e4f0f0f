//! Every feature, cell by cell, as the manual defines it. The kernels are tested against this.

use super::board::{Board, WIDTH};
use super::feature::Feature::*;
use super::feature::{Values, apply_pressure, of_move};
use super::piece::{Piece, Placement};

/// The features of a placement, and of the board that it leaves.
pub fn features(before: &Board, placement: Placement, pressure: i16) -> Values {
    let mut board = *before;
    let mut values = of_move(placement, board.place(placement), pressure);
    let grid = Grid::of(&board);
    grid.published(&mut values);
    grid.surface(&mut values);
    grid.fits(&mut values);
    grid.holes(&mut values);
    grid.heights(&mut values);
    apply_pressure(&mut values, pressure);
    values
}

/// The straight drops that do not lose, in the order that breaks ties.
pub fn drops(board: &Board, piece: Piece) -> impl Iterator<Item = Placement> {
    let drops = piece.across(board.stack as u8).map(|start| board.dropped(start));
    drops.filter(|&placement| board.holds(placement))
}

fn count<T>(items: impl IntoIterator<Item = T>, test: impl Fn(T) -> bool) -> i32 {
    items.into_iter().map(|item| i32::from(test(item))).sum()
}

const COLUMNS: std::ops::Range<i32> = 0..WIDTH as i32;
const LAST: i32 = COLUMNS.end - 1;

struct Grid<'a> {
    board: &'a Board,
    rows: i32,
    heights: [i32; WIDTH],
}

impl<'a> Grid<'a> {
    fn of(board: &'a Board) -> Self {
        let height = |x| (0..board.height).rfind(|&y| board.is_filled(x, y)).map_or(0, |y| y + 1);
        Self {
            board,
            rows: board.height as i32,
            heights: std::array::from_fn(|x| height(x) as i32),
        }
    }

    /// Walls and floor count as filled.
    fn filled(&self, x: i32, y: i32) -> bool {
        !COLUMNS.contains(&x) || y < 0 || self.board.is_filled(x as usize, y as usize)
    }

    /// A wall is higher than any column.
    fn height(&self, x: i32) -> i32 {
        if COLUMNS.contains(&x) { self.heights[x as usize] } else { 100 }
    }

    fn cells(&self) -> impl Iterator<Item = (i32, i32)> {
        (0..self.rows).flat_map(|y| COLUMNS.map(move |x| (x, y)))
    }

    fn steps(&self) -> impl Iterator<Item = i32> {
        self.heights.windows(2).map(|pair| pair[1] - pair[0])
    }

    fn is_hole(&self, x: i32, y: i32) -> bool {
        !self.filled(x, y) && y < self.height(x)
    }

    fn has_hole(&self, y: i32) -> bool {
        COLUMNS.into_iter().any(|x| self.is_hole(x, y))
    }

    fn covers_a_hole(&self, x: i32, y: i32) -> bool {
        self.filled(x, y) && (0..y).any(|below| !self.filled(x, below))
    }

    fn empty_cells(&self, y: i32) -> i32 {
        count(COLUMNS, |x| !self.filled(x, y))
    }

    /// Unbroken runs of empty cells along a row.
    fn gaps(&self, y: i32) -> i32 {
        count(COLUMNS, |x| !self.filled(x, y) && self.filled(x - 1, y))
    }

    fn published(&self, values: &mut Values) {
        let along = |y| count(0..=COLUMNS.end, |x| self.filled(x - 1, y) != self.filled(x, y));
        let up = |x| count(0..=self.rows, |y| self.filled(x, y - 1) != self.filled(x, y));
        let well = |(x, y): (i32, i32)| {
            let run = (0..=y).rev().take_while(|&below| !self.filled(x, below)).count();
            if self.filled(x - 1, y) && self.filled(x + 1, y) { run as i32 } else { 0 }
        };
        values[RowTransitions] = (0..self.rows).map(along).sum();
        values[ColumnTransitions] = COLUMNS.map(up).sum();
        values[Holes] = count(self.cells(), |(x, y)| self.is_hole(x, y));
        values[WellSum] = self.cells().map(well).sum();
        values[HoleDepth] = count(self.cells(), |(x, y)| self.covers_a_hole(x, y));
        values[RowsWithHoles] = count(0..self.rows, |y| self.has_hole(y));
        values[Diversity] = count(-2..=2, |size| self.steps().any(|step| step == size));
    }

    fn surface(&self, values: &mut Values) {
        let h = |x| self.height(x);
        for (feature, size) in [Flats, Steps1, Steps2, Steps3].into_iter().zip(0..) {
            values[feature] = count(self.steps(), |step| step.abs() == size);
        }
        values[Bumpiness] = self.steps().map(i32::abs).sum();
        values[Peaks] = count(COLUMNS, |x| h(x) > h(x - 1).max(h(x + 1)));
        values[Trenches] =
            count(0..LAST, |x| h(x) == h(x + 1) && h(x - 1).min(h(x + 2)) >= h(x) + 2);
        values[Imbalance] = COLUMNS.map(|x| h(x) % 2 * (1 - x % 2 * 2)).sum::<i32>().abs();

        let depth = |x| h(x - 1).min(h(x + 1)) - h(x);
        let pits = [(Pits1, WallPits1), (Pits2, WallPits2), (Pits3, WallPits3)];
        for ((anywhere, at_a_wall), least) in pits.into_iter().zip(1..) {
            values[anywhere] = count(COLUMNS, |x| depth(x) >= least);
            values[at_a_wall] = count([0, LAST], |x| depth(x) >= least);
        }
        values[ExtraPits2] = (values[Pits2] - 1).max(0);
        values[ExtraPits3] = (values[Pits3] - 1).max(0);
        values[NearWallPits] = count([1, LAST - 1], |x| depth(x) >= 2);
        values[WallPeaks1] = count([0, LAST], |x| depth(x) <= -1);
        values[WallPeaks2] = count([0, LAST], |x| depth(x) <= -2);
    }

    /// A fit is a straight drop that does not lose and leaves no empty cell under the piece.
    fn fits(&self, values: &mut Values) {
        let is_snug = |drop: Placement| {
            drop.cells().all(|(x, y)| {
                y as i32 == self.heights[x]
                    || drop.cells().any(|cell| cell == (x, y.wrapping_sub(1)))
            })
        };
        let [_, o, t, z, s, j, l] =
            Piece::ALL.map(|piece| count(drops(self.board, piece), is_snug));
        values[FitsT] = t;
        values[FitsSz] = s + z;
        values[FitsJl] = j + l;
        values[NoFitO] = count([o], |fits| fits == 0);
        values[NoFitT] = count([t], |fits| fits == 0);
        values[NoFitSz] = count([s, z], |fits| fits == 0);
        values[NoFitJl] = count([j, l], |fits| fits == 0);
        values[FewFitsO] = count([o], |fits| fits <= 1);
        values[FewFitsSz] = count([s, z], |fits| fits <= 1);
        values[FewFitsJl] = count([j, l], |fits| fits <= 1);
    }

    fn holes(&self, values: &mut Values) {
        let rows = || 0..self.rows;
        let open_rows = || rows().filter(|&y| !self.has_hole(y));
        values[ReadyRows] = count(open_rows(), |y| self.empty_cells(y) == 1);
        values[OneGapRows] = count(open_rows(), |y| self.gaps(y) == 1 && self.empty_cells(y) <= 4);

        // The base is the first row above every hole.
        let base = rows().rfind(|&y| self.has_hole(y)).map_or(0, |y| y + 1);
        values[AnyHole] = base.min(1);
        values[ColumnsWithHoles] = count(COLUMNS, |x| rows().any(|y| self.is_hole(x, y)));
        values[HighestHole] = base;
        values[BuriedGaps] = rows().filter(|&y| self.has_hole(y)).map(|y| self.gaps(y)).sum();
        values[BaseCells] = self.empty_cells(base);
        values[BaseGaps] = self.gaps(base);

        let covering = || rows().filter(|&y| COLUMNS.into_iter().any(|x| self.covers_a_hole(x, y)));
        values[CoveringRows] = covering().count() as i32;
        values[Digging] = covering().map(|y| self.empty_cells(y)).sum();

        let cover = |y| count(COLUMNS, |x| self.is_hole(x, base - 1) && self.filled(x, y));
        values[TopHoleCover] = (base..self.rows).map(cover).sum();
        values[TopHoleDigging] =
            (base..self.rows).filter(|&y| cover(y) > 0).map(|y| self.empty_cells(y)).sum();
    }

    fn heights(&self, values: &mut Values) {
        values[StackHeight] = self.heights.into_iter().fold(0, i32::max);
        values[LowestColumn] = self.heights.into_iter().fold(self.rows, i32::min);
        values[WallHeights] = self.height(0) + self.height(LAST);
        values[NearWallHeights] = self.height(1) + self.height(LAST - 1);
        values[HeightMoment] = self.heights.iter().map(|height| height * (height + 1) / 2).sum();
        for (feature, room) in [Room0, Room1, Room2, Room3].into_iter().zip(0..) {
            values[feature] = count(self.heights, |height| self.rows - height <= room);
        }
    }
}
