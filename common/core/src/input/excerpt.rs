//! Quotes users' text in errors.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// Characters shown on each side of an error, since a genome may be one line of megabytes.
const REACH: usize = 60;

/// Replaces control characters other than line ends, so that users' text cannot steer a terminal.
pub fn printable(text: &str) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let shown = |c| match c {
        '\n' => Some(c),
        '\r' => None,
        '\t' => Some(' '),
        _ if steers(c) => Some('\u{fffd}'),
        _ => Some(c),
    };
    text.chars().filter_map(shown).collect()
}

/// Escapes the control characters that JSON lets through, which TOML refuses and a terminal would obey.
pub fn escape_controls(json: String) -> String {
    let escape =
        |c: char| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    if json.contains(char::is_control) { json.chars().map(escape).collect() } else { json }
}

/// `name:line:column`, and below it that line of `text` with the bytes `span` underlined.
pub(super) fn excerpt(name: &str, text: &str, span: Range<usize>) -> String {
    let start =
        (0..=span.start.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
    let (before, after) = text.split_at(start);
    let number = before.matches('\n').count() + 1;
    let before = before.rsplit('\n').next().unwrap_or("");
    let column = before.chars().count();
    let left = printable(&String::from_iter(before.chars().skip(column.saturating_sub(REACH))));
    let right = after.char_indices().take_while(|&(_, c)| c != '\n').take(REACH);
    let marked: String = right.clone().filter(|&(at, _)| at < span.len()).map(|(_, c)| c).collect();
    let right = printable(&String::from_iter(right.map(|(_, c)| c)));
    let mark = AnnotationKind::Primary.span(left.len()..left.len() + printable(&marked).len());
    let snippet = Snippet::source(left + &right).line_start(number).annotation(mark);
    // Wide enough that the renderer cuts nothing more, even if every character takes two columns.
    let renderer = Renderer::plain().term_width(5 * REACH);
    let drawn = renderer.render(&[Group::with_level(Level::ERROR).element(snippet)]);
    // Its own heading would count the column from the cut, so ours replaces its blank first row.
    let rows: String = drawn.lines().skip(1).map(|row| format!("\n  {row}")).collect();
    format!("  --> {name}:{number}:{}{rows}", column + 1)
}
