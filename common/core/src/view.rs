//! What a problem shows people, as tables and as pictures made of characters.

use std::time::Duration;

use crate::input::Invalid;
use crate::scene::Scene;

/// A colour by name. Each display picks shades that suit its background.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Color {
    /// The display's own text colour as ink, and its own background as paper.
    #[default]
    Plain,
    /// Barely off the background: a floor, a grid.
    Faint,
    Grey,
    Red,
    Orange,
    Yellow,
    Green,
    Cyan,
    Blue,
    Purple,
}

/// A square of a picture: two terminal columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    /// Two narrow characters. They alone must carry the meaning, for displays without colour.
    pub text: [char; 2],
    pub ink: Color,
    pub paper: Color,
}

impl Tile {
    pub const BLANK: Self = Self::new([' ', ' '], Color::Plain, Color::Plain);

    pub const fn new(text: [char; 2], ink: Color, paper: Color) -> Self {
        Self { text, ink, paper }
    }

    /// A block of one colour, whose text shows only where there is no colour.
    pub const fn solid(text: [char; 2], color: Color) -> Self {
        Self::new(text, color, color)
    }
}

/// One picture.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub width: usize,
    /// Row by row from the top.
    pub tiles: Vec<Tile>,
    /// Lines of text to go with it.
    pub caption: Vec<String>,
    /// The column and row to keep in sight where the picture does not fit.
    pub focus: Option<(usize, usize)>,
}

impl Frame {
    pub fn blank(width: usize, height: usize) -> Self {
        Self { width, tiles: vec![Tile::BLANK; width * height], caption: Vec::new(), focus: None }
    }

    pub fn height(&self) -> usize {
        self.tiles.len().checked_div(self.width).unwrap_or(0)
    }

    pub fn set(&mut self, column: usize, row: usize, tile: Tile) {
        self.tiles[row * self.width + column] = tile;
    }
}

/// An episode as frames of one size. A long episode shows a few thousand, and says which.
#[derive(Clone, Debug)]
pub struct Replay {
    pub frames: Vec<Frame>,
    /// How long a frame stays at normal speed.
    pub pace: Duration,
    pub legend: Vec<(Tile, String)>,
    /// The same frames for a browser.
    pub scene: Scene,
}

/// A table of text.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Listing {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

/// A key that a person pressed. `q`, Escape and Ctrl-C leave, and never reach a game.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyPress {
    Left,
    Right,
    Up,
    Down,
    Char(char),
}

/// A person against the machine. The caller owns the terminal and the clock.
pub trait Game {
    /// The present picture, whose caption explains the keys.
    fn frame(&self) -> Frame;

    fn press(&mut self, key: KeyPress);

    fn is_over(&self) -> bool;

    /// The score so far, in a line, which stays on the screen afterwards.
    fn summary(&self) -> String;

    fn mode(&mut self) -> GameMode<'_>;

    /// The contents of the file that `--save` writes, in a game that can be saved.
    fn record(&self) -> Option<String> {
        None
    }
}

/// What moves a game on besides keys.
pub enum GameMode<'a> {
    RealTime(&'a mut dyn RealTime),
    TurnBased(&'a mut dyn TurnBased),
}

/// A game that moves by itself, and so needs a terminal.
pub trait RealTime: Game {
    /// How often [`tick`](Self::tick) is due.
    fn pace(&self) -> Duration;

    fn tick(&mut self);
}

/// A game that waits for each move, and so can be played through a pipe.
pub trait TurnBased: Game {
    /// Answers a line with a line.
    fn reply(&mut self, line: &str) -> Result<String, Invalid>;
}
