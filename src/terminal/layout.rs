//! Fits a frame, its caption, a legend and a footer into a terminal of any size.

use std::ops::Range;

use archipel_core::view::{Frame, Tile};
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Paragraph, Widget, Wrap};

use super::text::{legend_lines, text_span, tile_span};

/// Columns between the picture and notes beside it.
const GAP: u16 = 2;
/// Notes go beside the picture only if they get this many columns.
const NARROWEST_NOTES: u16 = 24;

/// What a screen shows.
pub struct ScreenContent<'a> {
    pub frame: &'a Frame,
    pub legend: &'a [(Tile, String)],
    /// Stays in the last rows.
    pub footer: &'a str,
    /// Whether to leave the footer out if the whole picture then fits.
    pub is_footer_optional: bool,
}

impl ScreenContent<'_> {
    /// The caption and then the legend.
    fn notes(&self, width: u16) -> Paragraph<'static> {
        let caption = self.frame.caption.iter().map(|text| Line::from(text_span(text)));
        let lines = Text::from_iter(caption.chain(legend_lines(self.legend, width.into())));
        Paragraph::new(lines).wrap(Wrap { trim: false })
    }
}

/// Remembers enough of the frames before that the picture does not jump about.
#[derive(Default)]
pub struct ScreenLayout {
    /// The tiles to the left of the view, and above it.
    hidden: (usize, usize),
    /// The most rows that notes below the picture have needed.
    notes_height: usize,
}

impl ScreenLayout {
    pub fn render(&mut self, content: &ScreenContent, buffer: &mut Buffer) {
        let (area, frame) = (buffer.area, content.frame);
        let (footer, height) = (Paragraph::new(content.footer), usize::from(area.height));
        let footer = footer.wrap(Wrap { trim: true });
        let mut footer_height =
            footer.line_count(area.width).min(height.div_ceil(8)).min(height / 2);
        self.notes_height = self.notes_height.max(content.notes(area.width).line_count(area.width));
        let needed = frame.height() + self.notes_height;
        let is_tight = needed + footer_height > height;
        let picture_width = u16::try_from(2 * frame.width).unwrap_or(u16::MAX);
        let are_notes_beside =
            is_tight && area.width.saturating_sub(picture_width) >= GAP + NARROWEST_NOTES;
        if content.is_footer_optional && is_tight && !are_notes_beside && needed <= height {
            footer_height = 0;
        }
        let [body, foot] = Layout::vertical([Fill(1), Length(footer_height as u16)]).areas(area);
        let [picture, notes] = if are_notes_beside {
            Layout::horizontal([Length(picture_width), Fill(1)]).spacing(GAP).areas(body)
        } else {
            let room = usize::from(body.height);
            let rows = frame.height().min(room - self.notes_height.min(room / 2));
            let gap = u16::from(rows + self.notes_height < room);
            Layout::vertical([Length(rows as u16), Fill(1)]).spacing(gap).areas(body)
        };
        self.picture(frame, picture).render(picture, buffer);
        content.notes(notes.width).render(notes, buffer);
        footer.render(foot, buffer);
    }

    fn picture(&mut self, frame: &Frame, area: Rect) -> Text<'static> {
        let (column, row) = frame.focus.unzip();
        let columns = follow(&mut self.hidden.0, column, (area.width / 2).into(), frame.width);
        let rows = follow(&mut self.hidden.1, row, area.height.into(), frame.height());
        let tiles = rows.map(|row| &frame.tiles[row * frame.width..][columns.clone()]);
        tiles.map(|row| Line::from_iter(row.iter().map(tile_span))).collect()
    }
}

/// The `shown` of `total` tiles that are in view. It scrolls only when the focus nears an edge.
fn follow(hidden: &mut usize, focus: Option<usize>, shown: usize, total: usize) -> Range<usize> {
    let shown = shown.min(total);
    if let Some(focus) = focus {
        let margin = shown / 4;
        *hidden = (*hidden)
            .min(focus.saturating_sub(margin))
            .max((focus + margin + 1).saturating_sub(shown));
    }
    *hidden = (*hidden).min(total - shown);
    *hidden..*hidden + shown
}

#[cfg(test)]
mod tests {
    use archipel_core::view::Color;

    use super::*;
    use crate::terminal::text::plain;

    fn marked(width: usize, height: usize, focus: (usize, usize), caption: &str) -> Frame {
        let mut frame = Frame::blank(width, height);
        frame.set(focus.0, focus.1, Tile::new(['<', '>'], Color::Red, Color::Plain));
        Frame { focus: Some(focus), caption: vec![caption.into()], ..frame }
    }

    /// The rows of the screen, as plain text.
    fn render(layout: &mut ScreenLayout, frame: &Frame, width: u16, height: u16) -> Vec<String> {
        let legend = &[(Tile::solid(['#', '#'], Color::Grey), "wall".into())];
        let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
        layout.render(
            &ScreenContent { frame, legend, footer: "q quit", is_footer_optional: false },
            &mut buffer,
        );
        let row = |y| (0..width).map(|x| buffer[(x, y)].symbol()).collect::<String>();
        (0..height).map(row).map(plain).collect()
    }

    #[test]
    fn any_terminal_shows_the_focus() {
        for (width, height) in
            [0, 1, 2, 3, 7, 24, 80, 200].map(|w| [0, 1, 2, 5, 24, 70].map(|h| (w, h))).concat()
        {
            let mut layout = ScreenLayout::default();
            for focus in [(0, 0), (64, 64), (30, 2), (1, 40)] {
                let frame = marked(65, 65, focus, "石头剪刀布 is rock-paper-scissors");
                let lines = render(&mut layout, &frame, width, height);
                let is_shown = lines.iter().any(|line| line.contains("<>"));
                assert_eq!(is_shown, width >= 2 && height >= 1, "{focus:?} in {width}x{height}");
            }
        }
    }

    #[test]
    fn notes_move_beside_a_picture_that_leaves_no_room_below() {
        let frame = marked(1, 3, (0, 0), "hello");
        let rows = |height| render(&mut ScreenLayout::default(), &frame, 40, height);
        assert_eq!(rows(7), ["<>", "", "", "", "hello", "## wall", "q quit"]);
        assert_eq!(rows(4), ["<>  hello", "    ## wall", "", "q quit"]);
    }

    #[test]
    fn a_caption_cannot_steer_the_terminal() {
        let frame = marked(1, 1, (0, 0), "a\x1b[2Jb\nc\u{9b}");
        let lines = render(&mut ScreenLayout::default(), &frame, 40, 9);
        assert_eq!(lines[2], "a\u{fffd}[2Jb c\u{fffd}");
    }
}
