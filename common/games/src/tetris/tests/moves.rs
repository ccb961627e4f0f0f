//! Turning, tucks and lookahead.

use super::*;
use crate::tetris::feature::pressure;
use crate::tetris::piece::Placement;
use crate::tetris::tuck::{Routes, entrance};

fn around_its_centre(placement: Placement) -> Vec<(i32, i32)> {
    let (x, y) = placement.shape().centre;
    let centre = (i32::from(placement.column + x), i32::from(placement.row + y));
    placement.cells().map(|(x, y)| (x as i32 - centre.0, y as i32 - centre.1)).collect()
}

#[test]
fn a_turn_is_a_quarter_turn_about_the_centre() {
    for piece in Piece::ALL.into_iter().filter(|piece| piece.letter() != 'O') {
        for from in piece.across(5).filter(|from| from.column == 4) {
            let to = around_its_centre(from.turned(1).unwrap());
            let is_turn = |sign: i32| {
                around_its_centre(from).iter().all(|&(x, y)| to.contains(&(-sign * y, sign * x)))
            };
            // A piece with two orientations turns there and back.
            assert!(is_turn(1) || piece.shapes().len() == 2 && is_turn(-1), "{from:?}");
            assert_eq!(from.turned(1).unwrap().turned(3), Some(from));
        }
    }
}

#[test]
fn a_t_spins_into_a_slot_that_no_slide_reaches() {
    let mut board = drawn(10, "####....../###...####/####.#####");
    let weights = weights(&[-1.0, 1.0, -1.0, -1.0, -4.0, -1.0]);
    let mut player = Player::new(weights, &rules("moves = 'tuck'"), InstructionSet::chosen());
    let spin = player.choose(&board, &[Piece(2)]).unwrap();
    let route = Routes::from(&board, entrance(&board, Piece(2))).to(spin).unwrap();
    assert_ne!(route[route.len() - 2].orientation, spin.orientation);
    assert_eq!(board.place(spin).lines, 2);
}

/// The first placement of the best plan, trying every plan: how many pieces it places, its rating.
fn best_plan(
    board: &Board,
    known: &[Piece],
    weights: &Weights,
    pressure: i16,
) -> Option<((usize, i64), Placement)> {
    let value = |placement| {
        let mut after = *board;
        let earned = weights.rating(&feature::of_move(placement, after.place(placement), pressure));
        match known.get(1).and_then(|_| best_plan(&after, &known[1..], weights, pressure)) {
            Some(((pieces, rating), _)) => (pieces + 1, earned + rating),
            None => (1, weights.rating(&plain::features(board, placement, pressure))),
        }
    };
    let nodes: Vec<_> = plain::drops(board, known[0]).map(|first| (value(first), first)).collect();
    nodes.into_iter().rev().max_by_key(|node| node.0)
}

proptest! {
    #![proptest_config(cases(2000))]

    #[test]
    fn drops_and_tucks_are_what_a_plain_search_reaches(board in boards(), piece in pieces()) {
        let mut routes = Routes::from(&board, entrance(&board, piece));
        let mut reached: Vec<_> = (0..board.height as u8)
            .flat_map(|row| piece.across(row))
            .filter(|&at| board.holds(at) && board.lowered(at).is_none() && routes.to(at).is_some())
            .collect();
        let mut found: Vec<_> = plain::drops(&board, piece).collect();
        tuck::find(&board, piece, &mut found);
        for placements in [&mut reached, &mut found] {
            placements.sort_by_key(|at| (at.orientation, at.column, at.row));
        }
        prop_assert_eq!(found, reached);
    }
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn a_wide_beam_finds_the_best_plan_and_a_beam_of_one_is_greedy(
        board in boards(),
        known in prop::collection::vec(pieces(), 2..=3),
        leading in prop::collection::vec(-1.0..1.0, COUNT),
    ) {
        let weights = weights(&leading);
        let choose = |settings, known| {
            Player::new(weights.clone(), &rules(settings), InstructionSet::chosen()).choose(&board, known)
        };
        let best = best_plan(&board, &known, &weights, pressure(&board)).map(|node| node.1);
        prop_assert_eq!(choose("beam = 1156", &known), best);
        prop_assert_eq!(choose("beam = 1", &known), choose("", &known[..1]));
    }
}
