//! Every kernel against the plain version, and the plain version against a board worked out in full.

use super::*;
use crate::tetris::feature::Feature::*;
use crate::tetris::feature::{RICH, pressure};
use crate::tetris::piece::Placement;

/// Small whole numbers, which tie often; fractions; and whole numbers of several digits.
fn any_weights() -> impl Strategy<Value = Weights> {
    let small = (-1..=1).prop_map(f64::from).boxed();
    let large = (-1e12..1e12).prop_map(f64::round).boxed();
    let sizes = prop::sample::select(vec![small, (-1.0..1.0).boxed(), large]);
    (sizes, prop::sample::select(vec![6, 8, 9, RICH, COUNT, COUNT]))
        .prop_flat_map(|(size, count)| prop::collection::vec(size, count))
        .prop_map(|leading| weights(&leading))
}

proptest! {
    #![proptest_config(cases(3000))]

    #[test]
    fn every_path_equals_the_plain_version(
        board in boards(), piece in pieces(), weights in any_weights(),
    ) {
        let pressure = pressure(&board);
        let rate = |placement| {
            (placement, weights.rating(&plain::features(&board, placement, pressure)))
        };
        let mut expected: Vec<_> = plain::drops(&board, piece).map(rate).collect();
        let first_best = expected.iter().rev().max_by_key(|rated| rated.1).map(|rated| rated.0);
        let mut tucks = Vec::new();
        tuck::find(&board, piece, &mut tucks);
        expected.extend(tucks.into_iter().map(rate));

        for instruction_set in InstructionSet::available() {
            let mut player = Player::new(weights.clone(), &rules("moves = 'tuck'"), instruction_set);
            prop_assert_eq!(player.rate(&board, piece, pressure), &expected, "{}", instruction_set.name);
            let mut player = Player::new(weights.clone(), &rules(""), instruction_set);
            prop_assert_eq!(player.choose(&board, &[piece]), first_best, "{}", instruction_set.name);
        }
    }
}

#[test]
fn the_features_of_one_board() {
    let before = drawn(6, "#........./##..#...../#########./#.#.#####.");
    let upright_i = Placement { piece: Piece(0), orientation: 0, column: 9, row: 0 };
    // It leaves  #........#
    //            ##..#....#
    //            #.#.######
    let values = plain::features(&before, upright_i, pressure(&before));
    let pressure = 3 - 2;
    for (feature, value) in [
        (LandingHeight, 3),
        (ErodedCells, 1),
        (RowTransitions, 4 + 4 + 2 + 3 * 2),
        (ColumnTransitions, 12),
        (Holes, 1),
        (WellSum, 2),
        (HoleDepth, 1),
        (RowsWithHoles, 1),
        (Diversity, 3),
        (Bumpiness, 8),
        (Peaks, 1),
        (WallPeaks, 1),
        (FitsSz, 5),
        (TopHoleDigging, 6),
        (ClearsSz, 0),
        (HighWellSum, 2 * pressure),
        (PeaksXFitsSz, 0),
        (ClearsSzXTopHoleDigging, -1),
    ] {
        assert_eq!(values[feature], value, "{}", feature.name());
    }
}

#[test]
fn large_whole_weights_are_exact() {
    // Rounded to 16 bits, the small weight would vanish and the leftmost placement would win.
    let weights = weights(&[0.0, 0.0, -1.0, 0.0, -1e12, 0.0]);
    let mut player = Player::new(weights, &rules(""), InstructionSet::chosen());
    let in_the_gap = player.choose(&drawn(10, "###.#..###/###.#..###"), &[Piece(1)]).unwrap();
    assert_eq!(in_the_gap.column, 5);
}
