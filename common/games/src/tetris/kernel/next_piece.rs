//! What a board offers an O, T, S or Z: places to fit, and lines to clear. The other three pieces
//! nearly always find a place.

use super::lanes::Lanes;
use super::steps::Steps;
use super::{LaneRow, MAX_LANES};
use crate::tetris::board::FULL;
use crate::tetris::feature::Feature::*;
use crate::tetris::feature::PerFeature;

/// A row as a falling piece sees it.
#[derive(Clone, Copy, Debug)]
pub struct OpenColumns {
    /// The columns that are empty from this row up.
    pub columns: LaneRow,
    /// The same, if they are all that the row lacks and are a run of up to four. Otherwise none.
    pub gap: LaneRow,
}

impl OpenColumns {
    pub const NONE: Self = Self { columns: [0; MAX_LANES], gap: [0; MAX_LANES] };
}

/// Needs the stack's height in `values`.
#[inline(always)]
pub fn measure<V: Lanes, const N: usize>(
    open_rows: &[OpenColumns],
    height: usize,
    steps: &Steps<V>,
    values: &mut PerFeature<V, N>,
) {
    // A fit is a pattern of steps under a piece, with room for the piece above its first column.
    let room_1 = open_at::<V>(open_rows, height, height - 1);
    let room_2 = open_at::<V>(open_rows, height, height - 2);
    let room_3 = open_at::<V>(open_rows, height, height - 3);
    let (flat, up, down) = (steps.flat(), steps.up(1), steps.down(1));
    let (then_flat, then_up) = (flat.right_neighbours(), up.right_neighbours());
    let (standing_up, standing_down) = (up & room_3, down & room_2);
    let (lying_t, hanging_t) = (flat & then_flat & room_2, down & then_up & room_1);

    // Patterns that start with different steps never share a column, so one tally counts them.
    let o = (flat & room_2).bit_count();
    let s = (flat & then_up & room_2 | standing_down).bit_count();
    let z = (down & then_flat & room_1 | standing_up).bit_count();
    let t = ((lying_t | standing_up | standing_down).tally() + hanging_t.tally()).total();
    let two = V::splat(2);
    values[FitsO] = o;
    values[FitsT] = t;
    values[FitsSz] = s + z;
    values[NoFitO] = o.is_zero().ones();
    values[NoFitSz] = s.is_zero().ones() - z.is_zero();
    values[FewFitsO] = two.exceeds(o).ones();
    values[FewFitsSz] = two.exceeds(s).ones() - two.exceeds(z);

    let lowest_columns = lying_t | standing_up | (standing_down | hanging_t).left_neighbours();
    let mut lowest = V::splat(0);
    for open_row in open_rows {
        lowest = lowest - (lowest_columns & V::load(&open_row.columns)).is_zero();
    }
    values[LowestFitT] = t.is_zero().select(values[StackHeight] + V::splat(1), lowest);

    let [clears_o, clears_t, clears_s, clears_z] = clears::<V>(open_rows, height);
    values[ClearsT] = V::splat(1) + clears_t.is_zero();
    values[ClearsSz] = two + clears_s.is_zero() + clears_z.is_zero();
    values[StuckO] = (o | clears_o).is_zero().ones();
    values[StuckSz] = (s | clears_s).is_zero().ones() - (z | clears_z).is_zero();
}

/// The columns in which a piece's cell can lie in row `level`: none above the top.
#[inline(always)]
fn open_at<V: Lanes>(open_rows: &[OpenColumns], height: usize, level: usize) -> V {
    match open_rows.get(level) {
        Some(open_row) => V::load(&open_row.columns),
        None => V::splat(if level < height { FULL as i16 } else { 0 }),
    }
}

/// For O, T, S and Z: some bit, if a straight drop completes a row. One of the piece's rows must
/// be that row's gap, its other cells must be open, and something must stop it there.
#[inline(always)]
fn clears<V: Lanes>(open_rows: &[OpenColumns], height: usize) -> [V; 4] {
    let zero = V::splat(0);
    let (mut o, mut t, mut s, mut z) = (zero, zero, zero, zero);
    let mut last_three = [zero; 3];
    for (level, open_row) in open_rows.iter().enumerate() {
        last_three = [V::load(&open_row.columns), last_three[0], last_three[1]];
        let ([_, below, two_below], gap) = (last_three, V::load(&open_row.gap));
        if !gap.any() {
            continue;
        }
        let above = open_at::<V>(open_rows, height, level + 1);
        let above_if_tall = if level + 2 < height { above } else { zero };
        let (below_left, below_right) = (below.left_neighbours(), below.right_neighbours());

        // A gap of one takes the foot of a standing piece, or the stem of a hanging T.
        let (first, last) = (gap & !gap.left_neighbours(), gap & !gap.right_neighbours());
        let single = first & last;
        let mut leaning_left = single.right_neighbours() & above_if_tall;
        let mut leaning_right = single.left_neighbours() & above_if_tall;
        t = t | single & above.left_neighbours() & above.right_neighbours();

        // A gap of two takes the middle of a standing piece, the foot of a lying one, or half an O.
        let (left, right) = (first & last.right_neighbours(), last & first.left_neighbours());
        leaning_left = leaning_left | right & above & below & !(two_below & below_left);
        leaning_right = leaning_right | left & above & below & !(two_below & below_right);
        s = s | leaning_left | right.left_neighbours() & above;
        z = z | leaning_right | left.right_neighbours() & above;
        t = t | leaning_left | leaning_right;
        let sinks = below & below_right;
        o = o | left & (above & !sinks | sinks & !(two_below & two_below.right_neighbours()));

        // A gap of three takes a T's bar, with the stem up or down.
        let middle = first.left_neighbours() & last.right_neighbours();
        let sinks = sinks & below_left;
        t = t | middle & (above & !sinks | below & !(sinks & two_below));
    }
    [o, t, s, z]
}
