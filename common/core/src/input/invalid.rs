//! The error for bad input: where, what, and the fix.

use std::fmt;
use std::ops::Range;

/// One step from a value to a part of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    Name(String),
    Index(usize),
}

/// The way from a document's root to a value, shown as `--set` takes it: `islands.0.population`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyPath(pub Vec<Key>);

impl KeyPath {
    pub fn join(&self, key: Key) -> Self {
        Self(self.0.iter().cloned().chain([key]).collect())
    }
}

impl fmt::Display for KeyPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (position, key) in self.0.iter().enumerate() {
            f.write_str(if position == 0 { "" } else { "." })?;
            match key {
                Key::Name(name) => f.write_str(name)?,
                Key::Index(index) => write!(f, "{index}")?,
            }
        }
        Ok(())
    }
}

/// Bad input.
#[derive(Clone, Debug)]
pub struct Invalid(Box<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    message: String,
    help: String,
    path: KeyPath,
    blames_key: bool,
    /// The file and line, ready to print.
    place: Option<String>,
}

impl Invalid {
    /// `message` says what is wrong and quotes the value; `help` says what to do about it.
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        let (message, help) = (message.into(), help.into());
        Self(Box::new(Parts {
            message,
            help,
            path: KeyPath::default(),
            blames_key: false,
            place: None,
        }))
    }

    /// A name that is none of `known`. The help offers the nearest, and lists them.
    pub fn unknown(what: &str, name: &str, known: &[&str]) -> Self {
        let help = match (nearest(name, known), known.join(", ")) {
            (Some(nearest), all) => format!("did you mean `{nearest}`? The choices are: {all}"),
            (None, all) if all.is_empty() => "remove it: there are none here".into(),
            (None, all) => format!("the choices are: {all}"),
        };
        Self::new(format!("unknown {what} `{name}`"), help)
    }

    /// Blames the value at `path`, unless the error already knows its place.
    pub fn at(mut self, path: &KeyPath) -> Self {
        if self.0.place.is_none() && self.0.path.0.is_empty() {
            self.0.path = path.clone();
        }
        self
    }

    pub(super) fn at_key(mut self, path: &KeyPath) -> Self {
        self.0.blames_key = true;
        self.at(path)
    }

    /// Names where the input came from, such as a flag, unless the error already knows.
    pub fn within(mut self, origin: &str) -> Self {
        self.0.place.get_or_insert_with(|| format!("  --> {origin}"));
        self
    }

    /// Shows the line of `text` that holds the bytes `span`, unless the error knows its place.
    pub(super) fn showing(mut self, name: &str, text: &str, span: Range<usize>) -> Self {
        self.0.place.get_or_insert_with(|| excerpt(name, text, span));
        self
    }

    pub fn path(&self) -> &KeyPath {
        &self.0.path
    }

    pub(crate) fn blames_key(&self) -> bool {
        self.0.blames_key
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Parts { message, help, path, place, .. } = &*self.0;
        let mut text =
            if path.0.is_empty() { message.clone() } else { format!("{path}: {message}") };
        if let Some(place) = place {
            text = format!("{text}\n{place}");
        }
        write!(f, "{}\n  help: {}", printable(&text), printable(help))
    }
}

impl std::error::Error for Invalid {}

/// The known name that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name: String = name.to_lowercase().chars().take(100).collect();
    let likeness =
        known.iter().map(|&known| (strsim::jaro_winkler(&name, &known.to_lowercase()), known));
    likeness
        .filter(|(score, _)| *score > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, known)| known)
}

/// Users' text with its control characters, but for line ends, replaced, so it cannot steer a
/// terminal.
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

fn excerpt(name: &str, text: &str, span: Range<usize>) -> String {
    /// Characters shown on each side, since a genome may be one line of megabytes.
    const REACH: usize = 60;
    let start =
        (0..=span.start.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
    let (before, after) = text.split_at(start);
    let number = before.matches('\n').count() + 1;
    let before: Vec<char> = before.rsplit('\n').next().unwrap_or("").chars().collect();
    let after = after.split('\n').next().unwrap_or("");
    let left: String = before[before.len().saturating_sub(REACH)..].iter().collect();
    let right: String = after.chars().take(REACH).collect();
    let marked = right.char_indices().take_while(|(at, _)| *at < span.len()).count().max(1);
    let gutter = " ".repeat(number.to_string().len());
    let (column, indent) = (before.len() + 1, " ".repeat(left.chars().count()));
    format!(
        "  --> {name}:{number}:{column}\n  {number} | {left}{right}\n  {gutter} | {indent}{}",
        "^".repeat(marked)
    )
}
