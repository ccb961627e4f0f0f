//! The catalogue of features. `plain.rs` defines each one.

use std::ops::{Index, IndexMut};

use super::board::{Board, Cleared};
use super::piece::Placement;

/// Lists each feature with its name and the largest weight that a search tries. A feature with a
/// wide range of values gets a narrow range of weights, so that all matter about equally.
macro_rules! catalogue {
    ($($feature:ident $name:literal $reach:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $($feature),* }

        pub const ALL: &[Feature] = &[$(Feature::$feature),*];
        pub const NAMES: &[&str] = &[$($name),*];
        const REACHES: &[f64] = &[$($reach),*];
    };
}

catalogue! {
    LandingHeight "landing_height" 1.0,
    ErodedCells "eroded_cells" 1.0,
    RowTransitions "row_transitions" 1.0,
    ColumnTransitions "column_transitions" 1.0,
    Holes "holes" 1.0,
    WellSum "well_sum" 1.0,
    HoleDepth "hole_depth" 1.0,
    RowsWithHoles "rows_with_holes" 1.0,
    Diversity "diversity" 1.0,

    LinesCleared "lines_cleared" 2.0,
    ReadyRows "ready_rows" 1.0,
    OneGapRows "one_gap_rows" 1.0,

    Flats "flats" 1.0,
    Steps1 "steps_1" 1.0,
    Steps2 "steps_2" 1.0,
    Steps3 "steps_3" 1.0,
    Bumpiness "bumpiness" 0.5,
    Peaks "peaks" 1.0,
    Trenches "trenches" 1.0,
    Imbalance "imbalance" 0.5,

    Pits1 "pits_1" 1.0,
    Pits2 "pits_2" 2.0,
    Pits3 "pits_3" 2.0,
    ExtraPits2 "extra_pits_2" 2.0,
    ExtraPits3 "extra_pits_3" 2.0,
    NearWallPits "near_wall_pits" 1.0,
    WallPits1 "wall_pits_1" 1.0,
    WallPits2 "wall_pits_2" 1.0,
    WallPits3 "wall_pits_3" 1.0,
    WallPeaks1 "wall_peaks_1" 1.0,
    WallPeaks2 "wall_peaks_2" 1.0,

    FitsT "fits_t" 0.5,
    FitsSz "fits_sz" 0.5,
    FitsJl "fits_jl" 0.5,
    NoFitO "no_fit_o" 2.0,
    NoFitT "no_fit_t" 2.0,
    NoFitSz "no_fit_sz" 2.0,
    NoFitJl "no_fit_jl" 2.0,
    FewFitsO "few_fits_o" 1.0,
    FewFitsSz "few_fits_sz" 1.0,
    FewFitsJl "few_fits_jl" 1.0,

    AnyHole "any_hole" 2.0,
    ColumnsWithHoles "columns_with_holes" 1.0,
    HighestHole "highest_hole" 1.0,
    BuriedGaps "buried_gaps" 1.0,
    CoveringRows "covering_rows" 1.0,
    Digging "digging" 0.25,
    TopHoleCover "top_hole_cover" 1.0,
    TopHoleDigging "top_hole_digging" 0.25,
    BaseCells "base_cells" 0.5,
    BaseGaps "base_gaps" 1.0,

    StackHeight "stack_height" 1.0,
    LowestColumn "lowest_column" 1.0,
    WallHeights "wall_heights" 0.5,
    NearWallHeights "near_wall_heights" 0.5,
    HeightMoment "height_moment" 0.125,
    Room0 "room_0" 1.0,
    Room1 "room_1" 1.0,
    Room2 "room_2" 0.5,
    Room3 "room_3" 0.5,

    HighLandingHeight "high_landing_height" 0.25,
    HighLinesCleared "high_lines_cleared" 0.5,
    HighRowTransitions "high_row_transitions" 0.25,
    HighColumnTransitions "high_column_transitions" 0.25,
    HighWellSum "high_well_sum" 0.25,
    HighRowsWithHoles "high_rows_with_holes" 0.5,
}

pub const COUNT: usize = ALL.len();

/// The sets with a name. Each is the start of the catalogue, up to this count.
pub const SETS: [(&str, usize); 4] = [("dellacherie", 6), ("bcts", 8), ("dt", 9), ("rich", COUNT)];

/// Each feature that is another one times the [`pressure`], with that other one.
pub const UNDER_PRESSURE: [(Feature, Feature); 6] = [
    (Feature::HighLandingHeight, Feature::LandingHeight),
    (Feature::HighLinesCleared, Feature::LinesCleared),
    (Feature::HighRowTransitions, Feature::RowTransitions),
    (Feature::HighColumnTransitions, Feature::ColumnTransitions),
    (Feature::HighWellSum, Feature::WellSum),
    (Feature::HighRowsWithHoles, Feature::RowsWithHoles),
];

/// How many of the board's top six rows the stack has reached.
#[inline]
pub fn pressure(board: &Board) -> i16 {
    (board.stack + 6).saturating_sub(board.height) as i16
}

/// Only the features of the move itself, which leave no trace on the board.
pub fn of_move(placement: Placement, cleared: Cleared, pressure: i16) -> Values {
    let mut values = PerFeature([0; COUNT]);
    values[Feature::LandingHeight] =
        2 * i32::from(placement.row) + i32::from(placement.shape().height) - 1;
    values[Feature::ErodedCells] = (cleared.lines * cleared.cells) as i32;
    values[Feature::LinesCleared] = cleared.lines as i32;
    apply_pressure(&mut values, pressure);
    values
}

pub fn apply_pressure(values: &mut Values, pressure: i16) {
    for (high, feature) in UNDER_PRESSURE {
        values[high] = values[feature] * i32::from(pressure);
    }
}

impl Feature {
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    /// The largest weight that a search tries, of either sign.
    pub fn reach(self) -> f64 {
        REACHES[self as usize]
    }

    /// Whether it is counted in halves, so as to be a whole number.
    pub fn is_doubled(self) -> bool {
        matches!(self, Self::LandingHeight | Self::HighLandingHeight)
    }
}

/// Something for each of the first `N` features.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PerFeature<T, const N: usize = COUNT>(pub [T; N]);

pub type Values = PerFeature<i32>;

impl<T, const N: usize> Index<Feature> for PerFeature<T, N> {
    type Output = T;

    #[inline(always)]
    fn index(&self, feature: Feature) -> &T {
        &self.0[feature as usize]
    }
}

impl<T, const N: usize> IndexMut<Feature> for PerFeature<T, N> {
    #[inline(always)]
    fn index_mut(&mut self, feature: Feature) -> &mut T {
        &mut self.0[feature as usize]
    }
}
