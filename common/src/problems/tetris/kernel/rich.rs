//! The features of a board beyond the published nine.

use super::lanes::Lanes;
use super::rate::Row;
use super::steps::Steps;
use crate::problems::tetris::board::{FULL, WIDTH};
use crate::problems::tetris::feature::Feature::*;
use crate::problems::tetris::feature::PerFeature;

const LEFT: i16 = 1;
const RIGHT: i16 = 1 << (WIDTH - 1);
const NEAR_WALLS: i16 = LEFT << 1 | RIGHT >> 1;
const EVEN_COLUMNS: i16 = 0x155;

#[inline(always)]
pub fn measure<V: Lanes, const N: usize>(
    rows: &[Row],
    height: usize,
    steps: &Steps<V>,
    values: &mut PerFeature<V, N>,
) {
    let room = room::<V>(rows, height);
    for (feature, columns) in [Room0, Room1, Room2, Room3].into_iter().zip(room) {
        values[feature] = V::splat(WIDTH as i16) - columns.bit_count();
    }
    surface(steps, values);
    fits(steps, room, values);
    heights(rows, values);
    holes(rows, values);
}

/// The columns with room for at least 1, 2, 3 and 4 more cells.
#[inline(always)]
fn room<V: Lanes>(rows: &[Row], height: usize) -> [V; 4] {
    let mut open = V::splat(FULL as i16);
    let mut room = [open; 4];
    for (depth, columns) in room.iter_mut().enumerate() {
        if let Some(row) = rows.get(height - 1 - depth) {
            open = open & V::load(row);
        }
        *columns = open;
    }
    room
}

/// The columns that are at least `depth` below both neighbours.
#[inline(always)]
fn pits<V: Lanes>(steps: &Steps<V>, depth: usize) -> V {
    (steps.down_at_least(depth).left_neighbours() | V::splat(LEFT))
        & (steps.up_at_least(depth) | V::splat(RIGHT))
}

#[inline(always)]
fn surface<V: Lanes, const N: usize>(steps: &Steps<V>, values: &mut PerFeature<V, N>) {
    values[Flats] = steps.flat().bit_count();
    for (feature, size) in [(Steps1, 1), (Steps2, 2), (Steps3, 3)] {
        values[feature] = (steps.up(size) | steps.down(size)).bit_count();
    }
    values[Peaks] = (steps.up_at_least(1).left_neighbours() & steps.down_at_least(1)).bit_count();
    let left_bank = steps.down_at_least(2).left_neighbours() | V::splat(LEFT);
    let right_bank = (steps.up_at_least(2) | V::splat(RIGHT)).right_neighbours();
    values[Trenches] = (left_bank & steps.flat() & right_bank).bit_count();

    for (anywhere, at_a_wall, depth) in
        [(Pits1, WallPits1, 1), (Pits2, WallPits2, 2), (Pits3, WallPits3, 3)]
    {
        values[anywhere] = pits(steps, depth).bit_count();
        values[at_a_wall] = (pits(steps, depth) & V::splat(LEFT | RIGHT)).bit_count();
    }
    for (extra, all) in [(ExtraPits2, Pits2), (ExtraPits3, Pits3)] {
        values[extra] = values[all] + !values[all].is_zero();
    }
    values[NearWallPits] = (pits(steps, 2) & V::splat(NEAR_WALLS)).bit_count();
    for (feature, size) in [(WallPeaks1, 1), (WallPeaks2, 2)] {
        let left = steps.down_at_least(size) & V::splat(LEFT);
        values[feature] = (left | steps.up_at_least(size) & V::splat(RIGHT >> 1)).bit_count();
    }
}

/// A fit is a pattern of steps under a piece, with room for the piece above its first column.
#[inline(always)]
fn fits<V: Lanes, const N: usize>(steps: &Steps<V>, room: [V; 4], values: &mut PerFeature<V, N>) {
    let [room_1, room_2, room_3, _] = room;
    let (flat, up, down) = (steps.flat(), steps.up(1), steps.down(1));
    let (then_flat, then_up) = (flat.right_neighbours(), up.right_neighbours());
    let lying = flat & then_flat & room_2;
    let (standing_up, standing_down) = (up & room_3, down & room_2);

    // Patterns that start with different steps never share a column, so one tally counts them.
    let o = (flat & room_2).bit_count();
    let t =
        ((lying | standing_up | standing_down).tally() + (down & then_up & room_1).tally()).total();
    let s = (flat & then_up & room_2 | standing_down).bit_count();
    let z = (down & then_flat & room_1 | standing_up).bit_count();
    let on_flats = lying.tally() + (flat & room_3).tally();
    let j = flat & down.right_neighbours() & room_1 | steps.up(2) & room_3;
    let l = up & then_flat & room_2 | steps.down(2) & room_1;
    let (j, l) = ((on_flats + j.tally()).total(), (on_flats + l.tally()).total());

    let two = V::splat(2);
    values[FitsT] = t;
    values[FitsSz] = s + z;
    values[FitsJl] = j + l;
    values[NoFitO] = o.is_zero().ones();
    values[NoFitT] = t.is_zero().ones();
    values[NoFitSz] = s.is_zero().ones() - z.is_zero();
    values[NoFitJl] = j.is_zero().ones() - l.is_zero();
    values[FewFitsO] = two.exceeds(o).ones();
    values[FewFitsSz] = two.exceeds(s).ones() - two.exceeds(z);
    values[FewFitsJl] = two.exceeds(j).ones() - two.exceeds(l);
}

#[inline(always)]
fn heights<V: Lanes, const N: usize>(rows: &[Row], values: &mut PerFeature<V, N>) {
    let (zero, full) = (V::splat(0), V::splat(FULL as i16));
    let (mut reaching, mut odd, mut area, mut moment) = (zero, zero, zero, zero);
    let (mut bumps, mut walls, mut near_walls) = (zero, zero, zero);
    let (mut stack, mut lowest) = (V::splat(rows.len() as i16), zero);
    for row in rows.iter().rev() {
        reaching = reaching | V::load(row) ^ full;
        odd = odd ^ reaching;
        area = area + reaching.tally();
        moment = moment + area.total();
        let cliffs = (reaching ^ reaching.right_neighbours()) & full.right_neighbours();
        bumps = bumps + cliffs.tally();
        walls = walls + (reaching & V::splat(LEFT | RIGHT)).tally();
        near_walls = near_walls + (reaching & V::splat(NEAR_WALLS)).tally();
        stack = stack + reaching.is_zero();
        lowest = lowest - reaching.equals(full);
    }
    let even_columns = V::splat(EVEN_COLUMNS);
    let surplus = (odd & even_columns).bit_count() - (odd & !even_columns).bit_count();
    values[Imbalance] = surplus.exceeds(zero).select(surplus, zero - surplus);
    values[Bumpiness] = bumps.total();
    values[StackHeight] = stack;
    values[LowestColumn] = lowest;
    values[WallHeights] = walls.total();
    values[NearWallHeights] = near_walls.total();
    values[HeightMoment] = moment;
}

#[inline(always)]
fn holes<V: Lanes, const N: usize>(rows: &[Row], values: &mut PerFeature<V, N>) {
    let (zero, one, full) = (V::splat(0), V::splat(1), V::splat(FULL as i16));
    let (mut ready, mut one_gap, mut buried_gaps, mut hole_columns) = (zero, zero, zero, zero);
    // The base is the first row above every hole, and `top_holes` are in the row under it.
    let (mut open, mut base, mut base_row, mut top_holes) = (full, zero, full, zero);
    for row in rows.iter().rev() {
        let empty = V::load(row);
        open = open & empty;
        let (cells, gaps) = (empty.bit_count(), (empty & !empty.left_neighbours()).bit_count());
        let is_open = empty.equals(open);
        ready = ready - (is_open & cells.equals(one));
        one_gap = one_gap - (is_open & gaps.equals(one) & V::splat(5).exceeds(cells));
        buried_gaps = buried_gaps + (gaps & !is_open);
        top_holes = hole_columns.is_zero().select(empty ^ open, top_holes);
        hole_columns = hole_columns | empty ^ open;
        base_row = hole_columns.is_zero().select(empty, base_row);
        base = base + one + hole_columns.is_zero();
    }
    values[ReadyRows] = ready;
    values[OneGapRows] = one_gap;
    values[BuriedGaps] = buried_gaps;
    values[AnyHole] = one + base.is_zero();
    values[ColumnsWithHoles] = hole_columns.bit_count();
    values[HighestHole] = base;
    values[BaseCells] = base_row.bit_count();
    values[BaseGaps] = (base_row & !base_row.left_neighbours()).bit_count();

    let (mut covering_rows, mut digging, mut top_cover, mut top_digging) = (zero, zero, zero, zero);
    let (mut empty_below, mut level) = (zero, zero);
    for row in rows {
        let empty = V::load(row);
        let covers = !(empty_below & !empty).is_zero();
        covering_rows = covering_rows - covers;
        digging = digging + (empty.tally() & covers);
        let cover = top_holes & !empty & !base.exceeds(level);
        top_cover = top_cover + cover.tally();
        top_digging = top_digging + (empty.tally() & !cover.is_zero());
        empty_below = empty_below | empty;
        level = level + one;
    }
    values[CoveringRows] = covering_rows;
    values[Digging] = digging.total();
    values[TopHoleCover] = top_cover.total();
    values[TopHoleDigging] = top_digging.total();
}
