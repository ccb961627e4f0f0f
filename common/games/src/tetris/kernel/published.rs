//! The published features of a board, in one pass over its rows.

use super::LaneRow;
use super::lanes::Lanes;
use super::steps::Steps;
use crate::tetris::WIDTH;
use crate::tetris::board::FULL;
use crate::tetris::feature::Feature::*;
use crate::tetris::feature::PerFeature;

/// Fills in Dellacherie's features of the board, and with `all_nine` the other three and the steps.
#[inline(always)]
pub fn measure<V: Lanes, const N: usize>(
    rows: &[LaneRow],
    height: usize,
    all_nine: bool,
    values: &mut PerFeature<V, N>,
) -> Steps<V> {
    let (zero, full) = (V::splat(0), V::splat(FULL as i16));
    let (mut gaps, mut roofs, mut holes, mut hole_depth) = (zero, zero, zero, zero);
    let (mut empty_above, mut open, mut empty_below) = (full, full, zero);
    let mut rows_with_holes = V::splat(rows.len() as i16);
    let (mut wells, mut steps) = (Wells::<V, 3>::new(), Steps::new());
    for (descending, ascending) in rows.iter().rev().zip(rows) {
        let empty = V::load(descending);
        open = open & empty;
        gaps = gaps + (empty & !empty.left_neighbours()).tally();
        roofs = roofs + (empty & !empty_above).tally();
        holes = holes + (empty ^ open).tally();
        wells.descend(empty);
        empty_above = empty;
        if all_nine {
            rows_with_holes = rows_with_holes + empty.equals(open);
            steps.descend(full ^ open);
            let empty = V::load(ascending);
            hole_depth = hole_depth + (empty_below & !empty).tally();
            empty_below = empty_below | empty;
        }
    }

    // A gap in a row has a transition at each end, and so has a run of holes under its roof.
    let gaps = gaps.total() + V::splat((height - rows.len()) as i16);
    values[RowTransitions] = gaps + gaps;
    values[ColumnTransitions] = roofs.total() + roofs.total() + V::splat(WIDTH as i16);
    values[Holes] = holes.total();
    values[WellSum] = if wells.overflow.any() { deep_well_sum(rows) } else { wells.sum() };
    if all_nine {
        steps.descend(full);
        values[HoleDepth] = hole_depth.total();
        values[RowsWithHoles] = rows_with_holes;
        values[Diversity] = V::splat(5);
        for step in [steps.down(2), steps.down(1), steps.flat(), steps.up(1), steps.up(2)] {
            values[Diversity] = values[Diversity] + step.is_zero();
        }
    }
    steps
}

/// The well sum where a well is too deep for a count of three bits, which is rare.
#[inline(always)]
fn deep_well_sum<V: Lanes>(rows: &[LaneRow]) -> V {
    let mut wells = Wells::<V, 5>::new();
    for row in rows.iter().rev() {
        wells.descend(V::load(row));
    }
    wells.sum()
}

/// Adds up, over the empty cells, how many well cells each has at or above it in its unbroken run.
/// That is the well sum, counted from the other end.
struct Wells<V, const BITS: usize> {
    /// Each column's count, with one binary digit in each vector.
    counts: [V; BITS],
    tallies: [V; BITS],
    overflow: V,
}

impl<V: Lanes, const BITS: usize> Wells<V, BITS> {
    #[inline(always)]
    fn new() -> Self {
        let zero = V::splat(0);
        Self { counts: [zero; BITS], tallies: [zero; BITS], overflow: zero }
    }

    #[inline(always)]
    fn descend(&mut self, empty: V) {
        let mut carry = empty & !empty.left_neighbours() & !empty.right_neighbours();
        for bit in 0..BITS {
            let count = self.counts[bit];
            self.counts[bit] = (count ^ carry) & empty;
            self.tallies[bit] = self.tallies[bit] + self.counts[bit].tally();
            carry = carry & count;
        }
        self.overflow = self.overflow | carry;
    }

    #[inline(always)]
    fn sum(&self) -> V {
        let mut sum = V::splat(0);
        for tally in self.tallies.iter().rev() {
            sum = sum + sum + tally.total();
        }
        sum
    }
}
