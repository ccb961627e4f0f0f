//! Fits a frame, its caption, a legend and a footer into a terminal of any size.

use std::ops::Range;

use archipel_core::view::{Frame, Tile};

use super::text::{Line, legend_lines};

/// Columns between the picture and notes beside it.
const GAP: usize = 2;
/// Notes go beside the picture only if they get this many columns.
const NARROWEST_NOTES: usize = 24;

/// What a screen shows.
pub struct Scene<'a> {
    pub frame: &'a Frame,
    pub legend: &'a [(Tile, String)],
    /// Stays in the last rows.
    pub footer: &'a str,
    /// Whether the footer goes if that brings the whole picture into sight.
    pub footer_yields: bool,
}

impl Scene<'_> {
    fn notes(&self, width: usize) -> Vec<Line> {
        let caption = self.frame.caption.iter().flat_map(|text| Line::text(text).wrapped(width));
        caption.chain(legend_lines(self.legend, width)).collect()
    }
}

/// Remembers enough of the frames before that the picture does not jump about.
#[derive(Default)]
pub struct Layout {
    /// The tiles to the left of the view, and above it.
    hidden: (usize, usize),
    /// The most rows that notes below the picture have needed.
    notes_height: usize,
}

impl Layout {
    /// Exactly `height` lines of up to `width` columns.
    pub fn arrange(&mut self, scene: &Scene, width: usize, height: usize) -> Vec<Line> {
        let mut footer = Line::text(scene.footer).wrapped(width);
        footer.truncate(height.div_ceil(8).min(height / 2));
        let (frame, below) = (scene.frame, scene.notes(width));
        self.notes_height = self.notes_height.max(below.len());
        let needed = frame.height() + self.notes_height;
        let spare_width = width.saturating_sub(2 * frame.width + GAP);
        let is_tight = needed + footer.len() > height;
        let are_notes_beside = is_tight && spare_width >= NARROWEST_NOTES;
        if scene.footer_yields && is_tight && !are_notes_beside && needed <= height {
            footer.clear();
        }
        let room = height - footer.len();
        let mut lines;
        if are_notes_beside {
            lines = self.picture(frame, width, room);
            lines.resize(room, Line::default());
            for (line, note) in lines.iter_mut().zip(scene.notes(spare_width)) {
                let gap = (2 * frame.width).saturating_sub(line.width()) + GAP;
                *line = std::mem::take(line).join(gap, &note);
            }
        } else {
            lines = self.picture(frame, width, room - self.notes_height.min(room / 2));
            lines.extend((lines.len() + self.notes_height < room).then(Line::default));
            lines.extend(below);
            lines.resize(room, Line::default());
        }
        lines.into_iter().chain(footer).map(|line| line.clipped(width)).collect()
    }

    fn picture(&mut self, frame: &Frame, width: usize, height: usize) -> Vec<Line> {
        let (column, row) = frame.focus.unzip();
        let columns = follow(&mut self.hidden.0, column, width / 2, frame.width);
        let rows = follow(&mut self.hidden.1, row, height, frame.height());
        rows.map(|row| Line::tiles(&frame.tiles[row * frame.width..][columns.clone()])).collect()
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

    fn marked(width: usize, height: usize, focus: (usize, usize), caption: &str) -> Frame {
        let mut frame = Frame::blank(width, height);
        frame.set(focus.0, focus.1, Tile::new(['<', '>'], Color::Red, Color::Plain));
        Frame { focus: Some(focus), caption: vec![caption.into()], ..frame }
    }

    fn arrange(layout: &mut Layout, frame: &Frame, width: usize, height: usize) -> Vec<Line> {
        let legend = [(Tile::solid(['#', '#'], Color::Grey), "wall".into())];
        layout.arrange(
            &Scene { frame, legend: &legend, footer: "q quit", footer_yields: false },
            width,
            height,
        )
    }

    #[test]
    fn any_terminal_is_filled_and_shows_the_focus() {
        for (width, height) in
            [0, 1, 2, 3, 7, 24, 80, 200].map(|w| [0, 1, 2, 5, 24, 70].map(|h| (w, h))).concat()
        {
            let mut layout = Layout::default();
            for focus in [(0, 0), (64, 64), (30, 2), (1, 40)] {
                let frame = marked(65, 65, focus, "石头剪刀布 is rock-paper-scissors");
                let lines = arrange(&mut layout, &frame, width, height);
                assert_eq!(lines.len(), height);
                assert!(lines.iter().all(|line| line.width() <= width));
                let is_shown = lines.iter().any(|line| line.plain().contains("<>"));
                assert_eq!(is_shown, width >= 2 && height >= 1, "{focus:?} in {width}x{height}");
            }
        }
    }

    #[test]
    fn notes_move_beside_a_picture_that_leaves_no_room_below() {
        let plain = |height| {
            let lines = arrange(&mut Layout::default(), &marked(1, 3, (0, 0), "hello"), 40, height);
            lines.iter().map(Line::plain).collect::<Vec<_>>()
        };
        assert_eq!(plain(7), ["<>", "", "", "", "hello", "## wall", "q quit"]);
        assert_eq!(plain(4), ["<>  hello", "    ## wall", "", "q quit"]);
    }

    #[test]
    fn a_caption_cannot_steer_the_terminal() {
        let frame = marked(1, 1, (0, 0), "a\x1b[2Jb\nc\u{9b}");
        let lines = arrange(&mut Layout::default(), &frame, 40, 9);
        assert_eq!(lines[2].plain(), "a\u{fffd}[2Jb c\u{fffd}");
    }
}
