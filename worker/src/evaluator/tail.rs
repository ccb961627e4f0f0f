//! The end of a stream of output, in bounded memory.

use archipel_core::input::printable;

const BYTES: usize = 2_000;

#[derive(Default)]
pub(super) struct Tail(Vec<u8>);

impl Tail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend(&bytes[bytes.len().saturating_sub(BYTES)..]);
        if self.0.len() > 2 * BYTES {
            self.0.drain(..self.0.len() - BYTES);
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The last lines, safe to print.
    pub fn text(&self) -> String {
        const LINES: usize = 20;
        let text = plain(&self.0[self.0.len().saturating_sub(BYTES)..]);
        let lines: Vec<&str> = text.trim_end().lines().collect();
        printable(&lines[lines.len().saturating_sub(LINES)..].join("\n"))
    }
}

/// Output as text, without colour codes.
pub(super) fn plain(output: &[u8]) -> String {
    anstream::adapter::strip_str(&String::from_utf8_lossy(output)).collect()
}

/// The line of a program's errors that most likely says what went wrong: the last that is not a part
/// of a stack trace, which languages indent, nor what Rust and Node print after theirs.
pub(super) fn last_error(errors: &str) -> Option<String> {
    let is_message = |line: &&str| {
        line.contains(char::is_alphanumeric)
            && ![" ", "\t", "note: ", "Node.js v"].iter().any(|start| line.starts_with(start))
    };
    let line = errors.lines().rfind(is_message).or(errors.lines().last())?;
    Some(excerpt(line.as_ref(), 200))
}

/// The start of a line, safe to print.
pub(super) fn excerpt(line: &[u8], bytes: usize) -> String {
    let line = line.trim_ascii();
    let shown = printable(&String::from_utf8_lossy(&line[..line.len().min(bytes)]));
    if line.len() > bytes { shown + "…" } else { shown }
}
