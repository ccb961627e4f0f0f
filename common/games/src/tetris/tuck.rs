//! Resting places that no straight drop reaches, such as under an overhang.

use std::collections::VecDeque;

use super::WIDTH;
use super::board::{Board, MAX_HEIGHT};
use super::piece::{Piece, Placement};

/// A piece's centre is at most this far above its bottom row.
const CENTRE_RISE: usize = 1;

/// Appends the tucks that do not lose: from the top down, then by orientation, then left to right.
///
/// It sweeps the piece's centre down the board. A set of positions in one row is a bit per column.
pub fn find(board: &Board, piece: Piece, tucks: &mut Vec<Placement>) {
    if board.rows[..board.stack].windows(2).all(|pair| pair[1] & !pair[0] == 0) {
        return;
    }
    let turns = piece.shapes().len();
    let start = board.stack + CENTRE_RISE;
    let mut free = free_centres(board, piece, start);
    let (mut reached, mut falling) = (free, free);
    for level in (0..=start).rev() {
        let mut before = [0; 4];
        while reached != before {
            before = reached;
            for turn in 0..turns {
                let slid = reached[turn] | reached[turn] << 1 | reached[turn] >> 1;
                let turned = reached[(turn + 1) % turns] | reached[(turn + turns - 1) % turns];
                reached[turn] = (slid | turned) & free[turn];
            }
        }
        free = level.checked_sub(1).map_or([0; 4], |below| free_centres(board, piece, below));
        for (turn, shape) in piece.shapes().iter().enumerate() {
            let mut resting = reached[turn] & !free[turn] & !falling[turn];
            while resting != 0 {
                let column = resting.trailing_zeros() as u8 - shape.centre.0;
                let row = level as u8 - shape.centre.1;
                let tuck = Placement { piece, orientation: turn as u8, column, row };
                tucks.extend(board.holds(tuck).then_some(tuck));
                resting &= resting - 1;
            }
            reached[turn] &= free[turn];
            falling[turn] &= free[turn];
        }
        if reached == [0; 4] {
            return;
        }
    }
}

/// For each orientation, the columns of row `level` where the piece's centre can be.
fn free_centres(board: &Board, piece: Piece, level: usize) -> [u16; 4] {
    let mut free = [0; 4];
    for (free, shape) in free.iter_mut().zip(piece.shapes()) {
        let Some(bottom) = level.checked_sub(shape.centre.1.into()) else { continue };
        let mut columns = (1 << (WIDTH as u8 + 1 - shape.width)) - 1;
        for (&filled, mut cells) in board.rows[bottom..].iter().zip(shape.rows) {
            while cells != 0 {
                columns &= !(filled >> cells.trailing_zeros());
                cells &= cells - 1;
            }
        }
        *free = columns << shape.centre.0;
    }
    free
}

/// Every position that a piece can reach, by a plain breadth-first search from above the stack.
pub struct Routes {
    /// By orientation, column and row: the position before, on a shortest way there.
    previous: [[[Option<Placement>; MAX_HEIGHT + 4]; WIDTH]; 4],
}

impl Routes {
    pub fn from(board: &Board, start: Placement) -> Self {
        let mut routes = Self { previous: [[[None; MAX_HEIGHT + 4]; WIDTH]; 4] };
        *routes.slot(start) = Some(start);
        let mut queue = VecDeque::from([start]);
        while let Some(at) = queue.pop_front() {
            let moves = [
                at.turned(1),
                at.turned(3),
                at.shifted(-1, 0),
                at.shifted(1, 0),
                at.shifted(0, -1),
            ];
            for next in moves.into_iter().flatten() {
                if board.is_free(next) && routes.slot(next).is_none() {
                    *routes.slot(next) = Some(at);
                    queue.push_back(next);
                }
            }
        }
        routes
    }

    /// The positions from the start to `end`, one move apart, if there is a way.
    pub fn to(&mut self, end: Placement) -> Option<Vec<Placement>> {
        let (mut route, mut at) = (vec![end], end);
        loop {
            let previous = (*self.slot(at))?;
            if previous == at {
                route.reverse();
                return Some(route);
            }
            route.push(previous);
            at = previous;
        }
    }

    fn slot(&mut self, at: Placement) -> &mut Option<Placement> {
        &mut self.previous[usize::from(at.orientation)][usize::from(at.column)][usize::from(at.row)]
    }
}

/// Where a piece enters: lying in the middle, at the top of the board, or higher if it needs that
/// to turn above the stack.
pub fn entrance(board: &Board, piece: Piece) -> Placement {
    let height = board.stack.max(board.height - 3);
    piece.lying(3, (height + CENTRE_RISE) as u8 - piece.lying(0, 0).shape().centre.1)
}
