//! The error for bad input: where, what, and the fix.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::excerpt::{excerpt, printable};
use super::names::nearest;

/// One step from a value to a part of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    /// Shared, since each item of a long list has a path of its own.
    Name(Arc<str>),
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
                Key::Name(name) if name.contains('.') => write!(f, "{name:?}")?,
                Key::Name(name) => f.write_str(name)?,
                Key::Index(index) => write!(f, "{index}")?,
            }
        }
        Ok(())
    }
}

/// The mistakes whose texts speak of TOML or of a spec's keys, so that other clients must word them anew.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum InvalidKind {
    NotBoolean,
    NotTable,
    NoParameters,
    NoBounds,
    LogOfMin,
    LogOfMax,
    Condition,
    Objectives,
    NoAnchor,
    TargetOfFront,
    ArrivalWithoutRecord,
    ArrivalWithoutWindow,
    GenerationTooLarge,
}

/// Bad input.
#[derive(Clone, Debug)]
pub struct Invalid(Box<Parts>);

#[derive(Clone, Debug, Default)]
struct Parts {
    message: String,
    help: String,
    kind: Option<InvalidKind>,
    /// The value, if all that the message says is that it is not allowed.
    found: Option<Value>,
    path: KeyPath,
    blames_key: bool,
    /// The file and line, ready to print.
    place: Option<String>,
}

impl Invalid {
    /// `message` says what is wrong and quotes the value; `help` says what to do about it.
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self(Box::new(Parts { message: message.into(), help: help.into(), ..Parts::default() }))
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

    pub fn given_twice(name: &str) -> Self {
        Self::new(format!("`{name}` is given twice"), "keep one of the two")
    }

    pub fn of_kind(mut self, kind: InvalidKind) -> Self {
        self.0.kind = Some(kind);
        self
    }

    pub(super) fn finding(mut self, value: &Value) -> Self {
        self.0.found = Some(value.clone());
        self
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

    /// What is wrong and what to do about it, without the place.
    pub fn texts(&self) -> (&str, &str) {
        (&self.0.message, &self.0.help)
    }

    pub fn kind(&self) -> Option<InvalidKind> {
        self.0.kind
    }

    pub fn found(&self) -> Option<&Value> {
        self.0.found.as_ref()
    }

    /// What is wrong and where, without the help.
    pub fn statement(&self) -> String {
        let Parts { message, path, place, .. } = &*self.0;
        let mut text =
            if path.0.is_empty() { message.clone() } else { format!("{path}: {message}") };
        if let Some(place) = place {
            text = format!("{text}\n{place}");
        }
        printable(&text)
    }

    pub(crate) fn blames_key(&self) -> bool {
        self.0.blames_key
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}\n  help: {}", self.statement(), printable(&self.0.help))
    }
}

impl std::error::Error for Invalid {}
