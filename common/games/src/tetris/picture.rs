//! A board that remembers its colours, and draws itself.

use archipel_core::view::{Color, Frame, Tile};

use super::WIDTH;
use super::board::{Board, FULL, MAX_HEIGHT};
use super::piece::{Piece, Placement};

/// Tiles across a board with its walls.
pub const BOARD_TILES: usize = WIDTH + 2;
/// Tiles across the coming pieces, with a margin on each side.
pub const PREVIEW_TILES: usize = 6;

/// A cell that no piece in view has filled.
pub const RUBBLE: Tile = Tile::solid(['#', '#'], Color::Grey);
pub const TRAIL: Tile = Tile::new([':', ':'], Color::Grey, Color::Plain);
pub const LINE: Tile = Tile::new(['=', '='], Color::Plain, Color::Grey);
const EMPTY: Tile = Tile::new([' ', '.'], Color::Grey, Color::Plain);

pub fn tile_of(piece: Piece) -> Tile {
    use Color::*;
    Tile::solid(['[', ']'], [Cyan, Yellow, Purple, Red, Green, Blue, Orange][piece.index()])
}

#[derive(Clone)]
pub struct ColoredBoard {
    pub board: Board,
    tiles: [[Tile; WIDTH]; MAX_HEIGHT],
}

impl ColoredBoard {
    pub fn new(board: Board) -> Self {
        Self { board, tiles: [[RUBBLE; WIDTH]; MAX_HEIGHT] }
    }

    /// The rows that a placement completes, from the top.
    pub fn completed(&self, placement: Placement) -> Vec<usize> {
        let rows = (placement.row.into()..placement.top()).zip(placement.rows()).rev();
        rows.filter(|&(row, cells)| self.board.rows[row] | cells == FULL)
            .map(|(row, _)| row)
            .collect()
    }

    /// As [`Board::place`]. Returns the lines cleared.
    pub fn place(&mut self, placement: Placement) -> u32 {
        for (column, row) in placement.cells() {
            self.tiles[row][column] = tile_of(placement.piece);
        }
        for row in self.completed(placement) {
            self.tiles[row..].rotate_left(1);
        }
        self.board.place(placement).lines
    }

    /// Pushes in a row of garbage from below, unless the stack would go over the top.
    pub fn raise(&mut self, gap: usize) -> bool {
        let has_room = self.board.raise(FULL & !(1 << gap));
        if has_room {
            self.tiles.rotate_right(1);
            self.tiles[0] = [RUBBLE; WIDTH];
        }
        has_room
    }

    /// Draws it on the frame's bottom edge, with its left wall in column `left`.
    pub fn draw<'a>(&self, frame: &'a mut Frame, left: usize) -> Drawing<'a> {
        let wall = |text| Tile::new(text, Color::Grey, Color::Plain);
        let floor = frame.height() - 1;
        for column in 1..=WIDTH {
            frame.set(left + column, floor, wall(['-', '-']));
        }
        for row in 0..=self.board.height {
            let edge = if row == 0 { '+' } else { '|' };
            frame.set(left, floor - row, wall([' ', edge]));
            frame.set(left + WIDTH + 1, floor - row, wall([edge, ' ']));
        }
        let mut drawing = Drawing { frame, left };
        for (row, tiles) in self.tiles[..self.board.height].iter().enumerate() {
            for (column, &tile) in tiles.iter().enumerate() {
                drawing.set(
                    column,
                    row,
                    if self.board.is_filled(column, row) { tile } else { EMPTY },
                );
            }
        }
        drawing
    }
}

/// A board in a frame, to draw on in the board's own columns and rows.
pub struct Drawing<'a> {
    frame: &'a mut Frame,
    left: usize,
}

impl Drawing<'_> {
    /// A row above the frame is left out.
    pub fn set(&mut self, column: usize, row: usize, tile: Tile) {
        if let Some(line) = self.frame.height().checked_sub(row + 2) {
            self.frame.set(self.left + 1 + column, line, tile);
        }
    }

    pub fn piece(&mut self, placement: Placement, tile: Tile) {
        placement.cells().for_each(|(column, row)| self.set(column, row, tile));
    }

    /// Keeps a piece in sight on a small display.
    pub fn follow(&mut self, placement: Placement) {
        let line = self.frame.height().saturating_sub(usize::from(placement.row) + 2);
        self.frame.focus = Some((self.left + 1 + usize::from(placement.column), line));
    }

    /// The coming pieces, one under another to the right of the board.
    pub fn preview(&mut self, pieces: &[Piece]) {
        for (place, &piece) in pieces.iter().enumerate() {
            let row = (self.frame.height() - 3).saturating_sub(3 * place);
            for (column, row) in piece.lying(0, row as u8).cells() {
                self.set(BOARD_TILES + column, row, tile_of(piece));
            }
        }
    }
}
