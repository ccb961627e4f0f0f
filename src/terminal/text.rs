//! Lines of tiles and text, whose width on a terminal is known.

use std::fmt::Write;

use archipel_core::input::printable;
use archipel_core::view::{Color, Tile};
use unicode_width::UnicodeWidthChar;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Cell {
    character: char,
    ink: Color,
    paper: Color,
}

impl Cell {
    fn width(self) -> usize {
        self.character.width().unwrap_or(0)
    }
}

/// It holds no control character, whatever it was made from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line(Vec<Cell>);

impl Line {
    pub fn text(text: &str) -> Self {
        let mut line = Self::default();
        line.push(text, Color::Plain, Color::Plain);
        line
    }

    pub fn tiles(tiles: &[Tile]) -> Self {
        let mut line = Self::default();
        for tile in tiles {
            line.push(&String::from_iter(tile.text), tile.ink, tile.paper);
        }
        line
    }

    fn push(&mut self, text: &str, ink: Color, paper: Color) {
        let text = printable(text).replace('\n', " ");
        self.0.extend(text.chars().map(|character| Cell { character, ink, paper }));
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|cell| cell.width()).sum()
    }

    /// Appends `other` after `gap` spaces.
    pub fn join(mut self, gap: usize, other: &Self) -> Self {
        self.push(&" ".repeat(gap), Color::Plain, Color::Plain);
        self.0.extend(&other.0);
        self
    }

    /// How many cells at the front fit in `width` columns.
    fn fitting(cells: &[Cell], width: usize) -> usize {
        let mut used = 0;
        let fits = |cell: &&Cell| {
            used += cell.width();
            used <= width
        };
        cells.iter().take_while(fits).count()
    }

    pub fn clipped(mut self, width: usize) -> Self {
        self.0.truncate(Self::fitting(&self.0, width));
        self
    }

    /// Breaks the line at spaces where it can.
    pub fn wrapped(&self, width: usize) -> Vec<Self> {
        let (mut lines, mut rest) = (Vec::new(), &self.0[..]);
        loop {
            let fitting = Self::fitting(rest, width).max(1);
            if fitting >= rest.len() {
                lines.push(Self(rest.into()));
                return lines;
            }
            let space = rest[..=fitting].iter().rposition(|cell| cell.character == ' ');
            lines.push(Self(rest[..space.unwrap_or(fitting)].into()));
            rest = &rest[space.map_or(fitting, |space| space + 1)..];
        }
    }

    pub fn plain(&self) -> String {
        self.0.iter().map(|cell| cell.character).collect::<String>().trim_end().into()
    }

    /// With the escape sequences of the 256 colours, ending in the terminal's own.
    pub fn colored(&self) -> String {
        let mut text = String::new();
        for run in self.0.chunk_by(|a, b| (a.ink, a.paper) == (b.ink, b.paper)) {
            let Cell { ink, paper, .. } = run[0];
            // The terminal's own ink may be dark or light, so coloured paper needs a known one.
            let ink_shade = match (ink, paper) {
                (Color::Plain, Color::Faint) => Some(253),
                (Color::Plain, paper) if paper != Color::Plain => Some(16),
                (Color::Faint, Color::Plain) => Some(240),
                (ink, _) => shade(ink),
            };
            text.push_str("\x1b[0");
            for (layer, shade) in [(38, ink_shade), (48, shade(paper))] {
                if let Some(shade) = shade {
                    let _ = write!(text, ";{layer};5;{shade}");
                }
            }
            text.push('m');
            // Some terminals raise the contrast of text that is meant to be invisible.
            let is_solid = ink == paper && ink != Color::Plain;
            text.extend(run.iter().map(|cell| if is_solid { ' ' } else { cell.character }));
        }
        text + "\x1b[0m"
    }
}

/// Middling shades, which show on dark and light backgrounds alike.
fn shade(color: Color) -> Option<u8> {
    Some(match color {
        Color::Plain => return None,
        Color::Faint => 236,
        Color::Grey => 245,
        Color::Red => 203,
        Color::Orange => 208,
        Color::Yellow => 178,
        Color::Green => 71,
        Color::Cyan => 38,
        Color::Blue => 69,
        Color::Purple => 134,
    })
}

/// The legend's entries, as many to a line as fit.
pub fn legend_lines(legend: &[(Tile, String)], width: usize) -> Vec<Line> {
    const GAP: usize = 3;
    let mut lines: Vec<Line> = Vec::new();
    for (tile, meaning) in legend {
        let entry = Line::tiles(&[*tile]).join(1, &Line::text(meaning));
        match lines.pop_if(|last| last.width() + GAP + entry.width() <= width) {
            Some(last) => lines.push(last.join(GAP, &entry)),
            None => lines.push(entry),
        }
    }
    lines
}
