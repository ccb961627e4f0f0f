//! A person plays, alone or against a genome.
//!
//! Against a genome both get the same pieces, and the machine places its copy when the person
//! does, so it gains nothing from its speed. Each cleared line rises in the other board as garbage.

use std::time::Duration;

use archipel_core::random::{Stream, derive};
use archipel_core::view::{Frame, Game, GameMode, KeyPress, RealTime};

use super::WIDTH;
use super::board::Board;
use super::picture::{BOARD_TILES, ColoredBoard, PREVIEW_TILES, TRAIL, tile_of};
use super::piece::Placement;
use super::player::Player;
use super::queue::PieceQueue;
use super::rules::Rules;
use super::tuck::entrance;

const KEYS: &str = "left, right: move   up, z: turn   down, space: drop   p: pause   q: quit";

struct Side {
    colored: ColoredBoard,
    lines: u32,
    has_lost: bool,
}

impl Side {
    fn new(height: usize) -> Self {
        Self { colored: ColoredBoard::new(Board::empty(height)), lines: 0, has_lost: false }
    }

    /// Returns the lines cleared.
    fn place(&mut self, placement: Option<Placement>) -> u32 {
        let placement = placement.filter(|&placement| self.colored.board.holds(placement));
        self.has_lost |= placement.is_none();
        let lines = placement.map_or(0, |placement| self.colored.place(placement));
        self.lines += lines;
        lines
    }

    fn take_garbage(&mut self, rows: u32, gap: usize) {
        for _ in 0..rows {
            self.has_lost |= !self.colored.raise(gap);
        }
    }
}

pub struct HumanGame<'a> {
    rules: &'a Rules,
    queue: PieceQueue<'a>,
    gaps: Stream,
    person: Side,
    machine: Option<(Side, Player)>,
    /// The person's piece, until the game is over.
    falling: Option<Placement>,
    placed: u64,
    is_paused: bool,
}

impl<'a> HumanGame<'a> {
    pub fn new(rules: &'a Rules, opponent: Option<Player>, seed: u64) -> Self {
        let mut game = Self {
            rules,
            // A person always sees the next piece.
            queue: rules.queue(seed, rules.lookahead.max(1)),
            gaps: Stream::new(derive(&[seed])),
            person: Side::new(rules.height),
            machine: opponent.map(|player| (Side::new(rules.height), player)),
            falling: None,
            placed: 0,
            is_paused: false,
        };
        game.bring_in_a_piece();
        game
    }

    fn bring_in_a_piece(&mut self) {
        let machine_lost = self.machine.as_ref().is_some_and(|(side, _)| side.has_lost);
        let goes_on = !self.person.has_lost && !machine_lost && self.placed < self.rules.max_pieces;
        let piece = self.queue.known().first().filter(|_| goes_on);
        self.falling = piece.map(|&piece| entrance(&self.person.colored.board, piece));
    }

    /// Leaves the person's piece where it is, and plays the machine's.
    fn settle(&mut self, placement: Placement) {
        let sent = self.person.place(Some(placement));
        if let Some((machine, player)) = &mut self.machine {
            let known = self.queue.known();
            let known = &known[..known.len().min(self.rules.lookahead + 1)];
            let received = machine.place(player.choose(&machine.colored.board, known));
            let gap = self.gaps.below(WIDTH);
            machine.take_garbage(sent, gap);
            self.person.take_garbage(received, gap);
        }
        self.placed += 1;
        self.queue.advance();
        self.bring_in_a_piece();
    }

    fn score(&self) -> String {
        match &self.machine {
            None => format!("Lines: {}", self.person.lines),
            Some((machine, _)) => {
                format!("Lines: you {}, the machine {}", self.person.lines, machine.lines)
            }
        }
    }
}

impl Game for HumanGame<'_> {
    fn frame(&self) -> Frame {
        let right = BOARD_TILES + PREVIEW_TILES;
        let width = right + if self.machine.is_some() { BOARD_TILES } else { 0 };
        // With one row of sky, the floor and the caption, the full board fits 24 lines.
        let mut frame = Frame::blank(width, self.rules.height + 2);
        if let Some((machine, _)) = &self.machine {
            machine.colored.draw(&mut frame, right);
        }
        let mut drawing = self.person.colored.draw(&mut frame, 0);
        if let Some(falling) = self.falling {
            drawing.piece(self.person.colored.board.dropped(falling), TRAIL);
            drawing.piece(falling, tile_of(falling.piece));
            drawing.follow(falling);
            drawing.preview(&self.queue.known()[1..]);
        }
        let pause = if self.is_paused { "Paused. " } else { "" };
        frame.caption = vec![format!("{pause}{}", self.summary()), KEYS.into()];
        frame
    }

    fn press(&mut self, key: KeyPress) {
        let (Some(falling), board) = (self.falling, &self.person.colored.board) else { return };
        let free = |moved: Option<Placement>| moved.filter(|&moved| board.is_free(moved));
        // A piece steps aside where it has no room to turn.
        let turned = |quarters| {
            let aside = [0, -1, 1, -2].into_iter().filter_map(|right| falling.shifted(right, 0));
            aside
                .filter(|&aside| board.is_free(aside))
                .find_map(|aside| free(aside.turned(quarters)))
        };
        let moved = match key {
            KeyPress::Char('p' | 'P') => return self.is_paused ^= true,
            _ if self.is_paused => None,
            KeyPress::Left => free(falling.shifted(-1, 0)),
            KeyPress::Right => free(falling.shifted(1, 0)),
            KeyPress::Up => turned(3),
            KeyPress::Char('z' | 'Z') => turned(1),
            KeyPress::Down => board.lowered(falling),
            KeyPress::Char(' ') => return self.settle(board.dropped(falling)),
            KeyPress::Char(_) => None,
        };
        self.falling = moved.or(self.falling);
    }

    fn is_over(&self) -> bool {
        self.falling.is_none()
    }

    fn summary(&self) -> String {
        let machine_lost = self.machine.as_ref().map(|(side, _)| side.has_lost);
        let verdict = match (self.person.has_lost, machine_lost) {
            _ if !self.is_over() => "",
            (true, Some(false)) => "The machine wins. ",
            (false, Some(true)) => "You win. ",
            (_, Some(_)) => "A draw. ",
            (_, None) => "Game over. ",
        };
        format!("{verdict}{}", self.score())
    }

    fn mode(&mut self) -> GameMode<'_> {
        GameMode::RealTime(self)
    }
}

impl RealTime for HumanGame<'_> {
    /// Pieces fall faster with every ten lines.
    fn pace(&self) -> Duration {
        let level = u64::from(self.person.lines / 10).min(10);
        Duration::from_millis(600 - 50 * level)
    }

    fn tick(&mut self) {
        let Some(falling) = self.falling.filter(|_| !self.is_paused) else { return };
        match self.person.colored.board.lowered(falling) {
            Some(lower) => self.falling = Some(lower),
            None => self.settle(falling),
        }
    }
}
