//! The kernel's outline: drop the pieces, build each lane's board, clear its lines, measure it.

use std::hint::select_unpredictable;

use super::lanes::Lanes;
use super::{
    COUNT, KernelInput, KernelOutput, LOSES, LaneRow, RICH, SIX, products, published, rich,
};
use crate::tetris::board::{Board, FULL, MAX_HEIGHT};
use crate::tetris::feature::Feature::*;
use crate::tetris::feature::{PerFeature, UNDER_PRESSURE};

/// The [`Kernel`](super::Kernel) for the first `N` features.
#[inline(always)]
pub fn rate<V: Lanes, const N: usize>(
    input: &KernelInput,
    output: &mut KernelOutput,
) -> Option<usize> {
    let &KernelInput { board, packed, weights, pressure } = input;
    // Every row above these is empty in every lane.
    let reach = (board.stack + packed.tallest).min(board.height).min(MAX_HEIGHT);
    let mut best = (LOSES, 0);
    let mut first = 0;
    while first < packed.count {
        let [a, b, c, d] = &packed.cells;
        let cells = [
            V::load(&a[first..]),
            V::load(&b[first..]),
            V::load(&c[first..]),
            V::load(&d[first..]),
        ];
        let bottom = if packed.falls { fall(board, cells) } else { V::load(&packed.rows[first..]) };
        let top = bottom + V::load(&packed.heights[first..]);
        bottom.store(&mut output.rows[first..]);

        let rows = &mut output.empty[..reach];
        let lines = place(board, cells, bottom, rows);
        let mut values = PerFeature([V::splat(0); N]);
        values[LandingHeight] = bottom + top - V::splat(1);
        if lines.any() {
            values[ErodedCells] = lines * clear(board, lines, rows);
        }
        let steps = published::measure(rows, board.height, N > SIX, &mut values);
        if N >= RICH {
            values[LinesCleared] = lines;
            rich::measure(rows, board.height, &steps, &mut output.open_rows, &mut values);
            for (high, feature) in UNDER_PRESSURE {
                values[high] = values[feature] * V::splat(pressure);
            }
        }

        if N == COUNT {
            products::measure(&mut values);
        }

        let mut sums = V::no_sums();
        for (&values, &weights) in values.0.as_chunks().0.iter().zip(weights.as_chunks().0) {
            sums = V::weigh(sums, values, weights);
        }
        let losing = top.exceeds(V::splat(board.height as i16));
        let (rating, lane) = V::rank(sums, losing, &mut output.ratings[first..]);
        best = select_unpredictable(rating > best.0, (rating, first + lane), best);
        first += V::COUNT;
    }
    (best.0 != LOSES).then_some(best.1)
}

/// The row where each piece comes to rest: the number of rows at which it would be in or under
/// the stack. A piece's fourth row never touches first.
#[inline(always)]
fn fall<V: Lanes>(board: &Board, cells: [V; 4]) -> V {
    let zero = V::splat(0);
    let (mut bottom, mut covered) = (V::splat(board.stack as i16), [zero; 3]);
    for &row in board.rows[..board.stack].iter().rev() {
        covered = [covered[0] | V::splat(row as i16), covered[0], covered[1]];
        let touching = covered[0] & cells[0] | covered[1] & cells[1] | covered[2] & cells[2];
        bottom = bottom + touching.is_zero();
    }
    bottom
}

/// Writes each lane's board with its piece in it, and returns the number of full lines.
#[inline(always)]
fn place<V: Lanes>(board: &Board, cells: [V; 4], bottom: V, rows: &mut [LaneRow]) -> V {
    let zero = V::splat(0);
    // `due` holds the piece's cells for this row and the next three.
    let (mut lines, mut due, mut level) = (zero, [zero; 4], zero);
    for (row, &filled) in rows.iter_mut().zip(&board.rows) {
        let starts = bottom.equals(level);
        due = [
            due[1] | starts & cells[0],
            due[2] | starts & cells[1],
            due[3] | starts & cells[2],
            starts & cells[3],
        ];
        let empty = V::splat(filled as i16) ^ V::splat(FULL as i16) ^ due[0];
        empty.store(row);
        lines = lines - empty.is_zero();
        level = level + V::splat(1);
    }
    lines
}

/// Removes the full lines, and returns how many of the piece's cells were in them.
#[inline(always)]
fn clear<V: Lanes>(board: &Board, lines: V, rows: &mut [LaneRow]) -> V {
    let mut cells = V::splat(0);
    for (row, &filled) in rows.iter().zip(&board.rows) {
        cells = cells + (V::load(row).is_zero() & V::splat((filled ^ FULL).count_ones() as i16));
    }
    let mut removed = V::splat(0);
    while lines.exceeds(removed).any() {
        // Each pass lowers everything above a lane's lowest full line.
        let (mut sinks, mut row) = (V::splat(0), V::load(&rows[0]));
        for level in 0..rows.len() {
            let above = match rows.get(level + 1) {
                Some(above) => V::load(above),
                None => V::splat(FULL as i16),
            };
            sinks = sinks | row.is_zero();
            sinks.select(above, row).store(&mut rows[level]);
            row = above;
        }
        removed = removed + V::splat(1);
    }
    cells
}
