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
        let text = String::from_utf8_lossy(&self.0[self.0.len().saturating_sub(BYTES)..]);
        let lines: Vec<&str> = text.trim_end().lines().collect();
        printable(&lines[lines.len().saturating_sub(LINES)..].join("\n"))
    }
}

/// The start of a line, safe to print.
pub(super) fn excerpt(line: &[u8], bytes: usize) -> String {
    let line = line.trim_ascii();
    let shown = printable(&String::from_utf8_lossy(&line[..line.len().min(bytes)]));
    if line.len() > bytes { shown + "…" } else { shown }
}
