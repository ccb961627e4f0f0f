//! Rates all of a piece's placements at once, one placement in each 16-bit lane of a vector.
//!
//! The arithmetic is written once, over [`Lanes`](lanes::Lanes), and compiled for each instruction
//! set. It is all in whole numbers, so every path gives the same ratings.

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx512;
mod lanes;
mod next_piece;
mod portable;
mod published;
mod rate;
mod rich;
mod steps;

use std::sync::LazyLock;

use self::next_piece::Opening;
use super::board::{Board, MAX_HEIGHT};
use super::feature::{COUNT, Feature};
use super::piece::{Piece, Placement};

/// The lanes of the widest vector.
const MAX_LANES: usize = 32;
/// The placements of one [`Slate`]: a piece has up to 34 straight drops.
pub const SLATE: usize = 2 * MAX_LANES;
/// The rating of a placement that loses.
pub const LOSES: i32 = i32::MIN;

// Kernels are compiled for the first six features, the first nine, and all. They weigh in pairs.
const SIX: usize = 6;
const NINE: usize = 10;
const _: () = assert!(COUNT.is_multiple_of(2));

/// One row of every lane's board, with a bit per empty cell.
type Row = [i16; MAX_LANES];

/// An instruction set for which the kernel is compiled.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub name: &'static str,
    kernels: [Kernel; 3],
}

/// Rates a slate into the sheet, and returns the lane of the first best placement unless all lose.
pub type Kernel = fn(&Job, &mut Sheet) -> Option<usize>;

impl Path {
    /// Those that this CPU can run, slowest first.
    pub fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        let vector = [avx2::path(), avx512::path()];
        #[cfg(not(target_arch = "x86_64"))]
        let vector: [Option<Self>; 0] = [];
        [portable::PATH].into_iter().chain(vector.into_iter().flatten()).collect()
    }

    /// The fastest, unless `ARCHIPEL_SIMD` is `off` or names another one that this CPU can run.
    pub fn chosen() -> Self {
        static CHOSEN: LazyLock<Path> = LazyLock::new(|| {
            let (wanted, paths) = (std::env::var("ARCHIPEL_SIMD"), Path::available());
            let wanted = wanted.as_deref().unwrap_or_default().trim();
            let named = paths.iter().find(|path| path.name.eq_ignore_ascii_case(wanted));
            *named.or(paths.last()).unwrap_or(&portable::PATH)
        });
        *CHOSEN
    }

    /// The cheapest kernel that computes the catalogue as far as `last`.
    pub fn kernel(self, last: Feature) -> Kernel {
        let beyond = |feature: Feature| usize::from(last as usize > feature as usize);
        self.kernels[beyond(Feature::WellSum) + beyond(Feature::Diversity)]
    }
}

/// What a kernel is asked.
pub struct Job<'a> {
    pub board: &'a Board,
    pub slate: &'a Slate,
    pub weights: &'a [i16; COUNT],
    pub pressure: i16,
}

/// Placements laid out a lane each.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub struct Slate {
    /// The piece's cells, from its bottom row up.
    cells: [[i16; SLATE]; 4],
    /// The piece's height. No board holds the piece of an unused lane.
    heights: [i16; SLATE],
    rows: [i16; SLATE],
    placements: [Placement; SLATE],
    count: usize,
    tallest: usize,
    /// Whether the kernel finds the rows, by dropping the pieces.
    falls: bool,
}

impl Slate {
    /// Every straight drop of a piece.
    pub fn drops() -> &'static [Self; 7] {
        static DROPS: LazyLock<[Slate; 7]> = LazyLock::new(|| {
            Piece::ALL.map(|piece| Slate { falls: true, ..Slate::resting(piece.across(0)) })
        });
        &DROPS
    }

    /// Up to [`SLATE`] placements that are at rest.
    pub fn resting(placements: impl Iterator<Item = Placement>) -> Self {
        let mut slate = Self {
            cells: [[0; SLATE]; 4],
            heights: [MAX_HEIGHT as i16 + 1; SLATE],
            rows: [0; SLATE],
            placements: [Placement::default(); SLATE],
            count: 0,
            tallest: 0,
            falls: false,
        };
        for (lane, placement) in placements.enumerate() {
            for (cells, row) in slate.cells.iter_mut().zip(placement.rows()) {
                cells[lane] = row as i16;
            }
            slate.heights[lane] = placement.shape().height.into();
            slate.rows[lane] = placement.row.into();
            slate.placements[lane] = placement;
            slate.count += 1;
            slate.tallest = slate.tallest.max(placement.shape().height.into());
        }
        slate
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// A lane's placement, in the row where the kernel that filled `sheet` left it.
    #[inline]
    pub fn placement(&self, lane: usize, sheet: &Sheet) -> Placement {
        Placement { row: sheet.rows[lane] as u8, ..self.placements[lane] }
    }
}

/// A kernel's answers and its working space.
#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub struct Sheet {
    pub ratings: [i32; SLATE],
    rows: [i16; SLATE],
    /// Each lane's board after its placement: by row, a bit per empty cell.
    empty: [Row; MAX_HEIGHT],
    openings: [Opening; MAX_HEIGHT],
}

impl Sheet {
    pub const BLANK: Self = Self {
        ratings: [LOSES; SLATE],
        rows: [0; SLATE],
        empty: [[0; MAX_LANES]; MAX_HEIGHT],
        openings: [Opening::NONE; MAX_HEIGHT],
    };
}
