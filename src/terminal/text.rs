//! Tiles and captions as styled lines, which never hold a control character.

use archipel_core::input::printable;
use archipel_core::view::{Color, Tile};
use ratatui::style::{self, Style};
use ratatui::text::{Line, Span};

pub fn text_span(text: &str) -> Span<'static> {
    printable(text).replace('\n', " ").into()
}

pub fn tile_span(&Tile { text, ink, paper }: &Tile) -> Span<'static> {
    // The terminal's own ink may be dark or light, so coloured paper needs a known one.
    let ink = match (ink, paper) {
        (Color::Plain, Color::Faint) => style::Color::Indexed(253),
        (Color::Plain, paper) if paper != Color::Plain => style::Color::Indexed(16),
        (Color::Faint, Color::Plain) => style::Color::Indexed(240),
        (ink, _) => shade(ink),
    };
    text_span(&String::from_iter(text)).style(Style::new().fg(ink).bg(shade(paper)))
}

/// Middling shades, which show on dark and light backgrounds alike.
fn shade(color: Color) -> style::Color {
    style::Color::Indexed(match color {
        Color::Plain => return style::Color::Reset,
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

/// The legend's entries, as many to a line as fit. No entry is split between lines.
pub fn legend_lines(legend: &[(Tile, String)], width: usize) -> Vec<Line<'static>> {
    const GAP: &str = "   ";
    let mut lines: Vec<Line> = Vec::new();
    for (tile, meaning) in legend {
        let entry = Line::from(vec![tile_span(tile), " ".into(), text_span(meaning)]);
        match lines.last_mut().filter(|last| last.width() + GAP.len() + entry.width() <= width) {
            Some(last) => last.extend([GAP.into()].into_iter().chain(entry)),
            None => lines.push(entry),
        }
    }
    lines
}

/// Without colours or trailing spaces.
pub fn plain(text: impl ToString) -> String {
    text.to_string().trim_end().into()
}
