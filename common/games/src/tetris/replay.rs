//! A game as an animation, in which each piece follows its route to where it rests.

use std::collections::VecDeque;
use std::time::Duration;

use archipel_core::episode::Cancel;
use archipel_core::view::{Frame, Replay};

use super::WIDTH;
use super::board::Board;
use super::episode::{self, End};
use super::picture::{BOARD_TILES, ColoredBoard, LINE, PREVIEW_TILES, RUBBLE, TRAIL, tile_of};
use super::piece::{Piece, Placement};
use super::player::Player;
use super::rules::Rules;
use super::scene::scene;
use super::tuck::{Routes, entrance};

/// About the most frames of a replay. A longer game shows its start and its end.
const FRAMES: usize = 4000;
/// A good player on the full board plays for hours, and somebody is waiting for the picture.
const MOST_PIECES: u64 = 500_000;
/// Rows drawn above the board, where a piece turns over a high stack.
const SKY: usize = 2;

struct Turn {
    /// From 1.
    number: u64,
    board: Board,
    placement: Placement,
    coming: [Option<Piece>; 2],
}

pub fn replay(rules: &Rules, player: &mut Player, seed: u64) -> Replay {
    let is_cut_short = rules.max_pieces > MOST_PIECES;
    let rules = &Rules { max_pieces: rules.max_pieces.min(MOST_PIECES), ..rules.clone() };
    let each_end = FRAMES / 2 / (rules.height + 4);
    let (mut first, mut last, mut number) = (Vec::new(), VecDeque::new(), 0);
    let game =
        episode::play(rules, player, seed, &Cancel::default(), |&board, placement, coming| {
            number += 1;
            let turn =
                Turn { number, board, placement, coming: [0, 1].map(|at| coming.get(at).copied()) };
            if first.len() < each_end {
                return first.push(turn);
            }
            if last.len() == each_end {
                last.pop_front();
            }
            last.push_back(turn);
        });

    let mut animation = Animation {
        frames: Vec::new(),
        width: BOARD_TILES + if rules.lookahead > 0 { PREVIEW_TILES } else { 0 },
        colored: ColoredBoard::new(Board::empty(rules.height)),
        pieces: game.placed,
        note: String::new(),
    };
    if game.placed > 2 * each_end as u64 {
        animation.note = format!("Showing the first {each_end} and the last {each_end} pieces");
    }
    first.iter().chain(&last).for_each(|turn| animation.show(turn));

    let end = match game.end {
        End::Lost => "Game over",
        End::OutOfPieces => "The pieces ran out",
        End::Capped if is_cut_short => "The replay stops here, and the game would go on",
        End::Capped => "Stopped at max_pieces",
    };
    let mut frame = animation.blank(format!("{end}: {} lines, {} pieces", game.lines, game.placed));
    animation.colored.draw(&mut frame, 0);
    animation.frames.push(frame);

    let mut legend = Piece::ALL.map(|piece| (tile_of(piece), piece.letter().to_string())).to_vec();
    legend.extend([(TRAIL, "the way of a tuck".into()), (RUBBLE, "earlier pieces".into())]);
    legend.retain(|(tile, _)| animation.frames.iter().any(|frame| frame.tiles.contains(tile)));
    let scene = scene(&animation.frames, &legend, rules.height);
    Replay { frames: animation.frames, pace: Duration::from_millis(50), legend, scene }
}

struct Animation {
    frames: Vec<Frame>,
    width: usize,
    colored: ColoredBoard,
    pieces: u64,
    note: String,
}

impl Animation {
    fn blank(&self, status: String) -> Frame {
        let mut frame = Frame::blank(self.width, SKY + self.colored.board.height + 1);
        frame.caption =
            [status, self.note.clone()].into_iter().filter(|line| !line.is_empty()).collect();
        frame
    }

    fn show(&mut self, &Turn { number, board, placement, coming }: &Turn) {
        if self.colored.board != board {
            self.colored = ColoredBoard::new(board);
        }
        // Every cell placed so far is on the board or went with a line.
        let cells: u32 = board.rows.iter().map(|row| row.count_ones()).sum();
        let lines = (4 * (number - 1) - u64::from(cells)) / WIDTH as u64;

        let (route, is_tuck) = route(&board, placement);
        let (letter, how) = (placement.piece.letter(), if is_tuck { ", a tuck" } else { "" });
        let status = format!("Lines {lines}, piece {number} of {}: {letter}{how}", self.pieces);
        let coming: Vec<Piece> = coming.into_iter().flatten().collect();
        for (step, &position) in route.iter().enumerate() {
            let mut frame = self.blank(status.clone());
            let mut drawing = self.colored.draw(&mut frame, 0);
            if is_tuck {
                route[..step].iter().for_each(|&earlier| drawing.piece(earlier, TRAIL));
            }
            drawing.piece(position, tile_of(placement.piece));
            drawing.follow(position);
            drawing.preview(&coming);
            self.frames.push(frame);
        }

        let completed = self.colored.completed(placement);
        if let Some(mut flash) = self.frames.last().filter(|_| !completed.is_empty()).cloned() {
            for row in completed {
                (1..=WIDTH)
                    .for_each(|column| flash.set(column, SKY + board.height - 1 - row, LINE));
            }
            self.frames.extend([flash.clone(), flash]);
        }
        self.colored.place(placement);
    }
}

/// The piece's positions from its entrance on, and whether it takes a tuck to get there.
fn route(board: &Board, end: Placement) -> (Vec<Placement>, bool) {
    let start = entrance(board, end.piece);
    let above = Placement { row: start.row + start.shape().centre.1 - end.shape().centre.1, ..end };
    let is_tuck = board.dropped(above) != end;
    let mut routes = Routes::from(board, start);
    let mut route = routes.to(if is_tuck { end } else { above }).unwrap_or(vec![end]);
    while let Some(lower) = route.last().and_then(|&position| board.lowered(position)) {
        route.push(lower);
    }
    (route, is_tuck)
}
