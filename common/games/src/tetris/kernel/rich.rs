//! The features of a board beyond the published nine.

use super::LaneRow;
use super::lanes::Lanes;
use super::next_piece::{self, OpenColumns};
use super::steps::Steps;
use crate::tetris::WIDTH;
use crate::tetris::board::{FULL, MAX_HEIGHT};
use crate::tetris::feature::Feature::*;
use crate::tetris::feature::PerFeature;

const LEFT: i16 = 1;
const RIGHT: i16 = 1 << (WIDTH - 1);

#[inline(always)]
pub fn measure<V: Lanes, const N: usize>(
    rows: &[LaneRow],
    height: usize,
    steps: &Steps<V>,
    open_rows: &mut [OpenColumns; MAX_HEIGHT],
    values: &mut PerFeature<V, N>,
) {
    let open_rows = &mut open_rows[..rows.len()];
    surface(steps, values);
    heights(rows, values);
    holes(rows, open_rows, values);
    next_piece::measure(open_rows, height, steps, values);
}

/// The columns that are at least `depth` below both neighbours.
#[inline(always)]
fn pits<V: Lanes>(steps: &Steps<V>, depth: usize) -> V {
    (steps.down_at_least(depth).left_neighbours() | V::splat(LEFT))
        & (steps.up_at_least(depth) | V::splat(RIGHT))
}

#[inline(always)]
fn surface<V: Lanes, const N: usize>(steps: &Steps<V>, values: &mut PerFeature<V, N>) {
    values[Peaks] = (steps.up_at_least(1).left_neighbours() & steps.down_at_least(1)).bit_count();
    let left_peak = steps.down_at_least(2) & V::splat(LEFT);
    values[WallPeaks] = (left_peak | steps.up_at_least(2) & V::splat(RIGHT >> 1)).bit_count();

    let pits_2 = pits(steps, 2);
    let left_ledges = pits_2 & steps.down(2).left_neighbours();
    values[PitLedges] = (left_ledges.tally() + (pits_2 & steps.up(2)).tally()).total();
    values[ExtraPits2] = pits_2.bit_count() + !pits_2.is_zero();
    values[Pits3] = pits(steps, 3).bit_count();
    values[ExtraPits3] = values[Pits3] + !values[Pits3].is_zero();
}

#[inline(always)]
fn heights<V: Lanes, const N: usize>(rows: &[LaneRow], values: &mut PerFeature<V, N>) {
    let (zero, full) = (V::splat(0), V::splat(FULL as i16));
    let (mut reaching, mut area, mut moment, mut bumps) = (zero, zero, zero, zero);
    let (mut stack, mut lowest) = (V::splat(rows.len() as i16), zero);
    for row in rows.iter().rev() {
        reaching = reaching | V::load(row) ^ full;
        area = area + reaching.tally();
        moment = moment + area.total();
        let cliffs = (reaching ^ reaching.right_neighbours()) & full.right_neighbours();
        bumps = bumps + cliffs.tally();
        stack = stack + reaching.is_zero();
        lowest = lowest - reaching.equals(full);
    }
    values[Bumpiness] = bumps.total();
    values[StackHeight] = stack;
    values[LowestColumn] = lowest;
    values[HeightMoment] = moment;
}

/// Also fills in each row's open columns.
#[inline(always)]
fn holes<V: Lanes, const N: usize>(
    rows: &[LaneRow],
    open_rows: &mut [OpenColumns],
    values: &mut PerFeature<V, N>,
) {
    let (zero, one, full) = (V::splat(0), V::splat(1), V::splat(FULL as i16));
    let (mut ready, mut one_gap, mut extra_gaps) = (zero, zero, zero);
    // The base is the first row above every hole, and `top_holes` are in the row under it.
    let (mut open, mut base, mut base_row, mut top_holes) = (full, zero, full, zero);
    for (row, open_row) in rows.iter().zip(open_rows).rev() {
        let empty = V::load(row);
        open = open & empty;
        let (starts, is_open) = (empty & !empty.left_neighbours(), empty.equals(open));
        let later_starts = starts & (starts - one);
        extra_gaps = extra_gaps + (later_starts & is_open).tally();
        // The first cell's bit times 16 lies beyond a gap of up to four.
        let is_short = is_open & later_starts.is_zero() & (starts * V::splat(16)).exceeds(empty);
        one_gap = one_gap - is_short;
        ready = ready - (is_short & empty.equals(starts));
        open.store(&mut open_row.columns);
        (empty & is_short).store(&mut open_row.gap);

        top_holes = top_holes | top_holes.is_zero() & (empty ^ open);
        base_row = top_holes.is_zero().select(empty, base_row);
        base = base + one + top_holes.is_zero();
    }
    values[ReadyRows] = ready;
    values[OneGapRows] = one_gap;
    values[OpenGaps] = extra_gaps.total();
    values[HighestHole] = base;
    values[TopHoles] = top_holes.bit_count();
    values[BaseCells] = base_row.bit_count();

    let (mut bare_rows, mut digging, mut empty_below, mut level) = (zero, zero, zero, zero);
    for row in rows {
        let empty = V::load(row);
        bare_rows = bare_rows - (empty_below & !empty).is_zero();
        let is_spared = (top_holes & !empty).is_zero() | base.exceeds(level);
        digging = digging + (empty & !is_spared).tally();
        empty_below = empty_below | empty;
        level = level + one;
    }
    values[CoveringRows] = level - bare_rows;
    values[TopHoleDigging] = digging.total();
}
