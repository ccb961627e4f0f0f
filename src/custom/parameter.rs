use std::ops::RangeInclusive;

use serde_json::{Value, json};

/// One named thing to search. Its forms are those of a spec's `[problem.parameters]`, and so are
/// the messages about a bad one, which come when the problem is first used.
#[derive(Clone, Debug)]
#[must_use]
pub struct Parameter {
    pub(super) name: String,
    pub(super) declaration: Value,
}

impl Parameter {
    /// A number within bounds.
    pub fn real(name: impl Into<String>, bounds: RangeInclusive<f64>) -> Self {
        Self::new(name, json!({"min": bounds.start(), "max": bounds.end()}))
    }

    /// A whole number within bounds.
    pub fn integer(name: impl Into<String>, bounds: RangeInclusive<i64>) -> Self {
        Self::new(name, json!({"min": bounds.start(), "max": bounds.end(), "type": "int"}))
    }

    /// One of some names, in no order.
    pub fn choice(name: impl Into<String>, choices: &[impl AsRef<str>]) -> Self {
        let choices: Vec<&str> = choices.iter().map(AsRef::as_ref).collect();
        Self::new(name, json!({"choices": choices}))
    }

    /// An ordering of `0..items`.
    pub fn permutation(name: impl Into<String>, items: usize) -> Self {
        Self::new(name, json!({"permutation": items}))
    }

    /// Searches a positive number by ratios.
    pub fn log(self) -> Self {
        self.with("log", true)
    }

    /// Makes a number or a choice a list of `length` of them.
    pub fn length(self, length: usize) -> Self {
        self.with("length", length)
    }

    /// How far from a spec's `[[start]]` to look first, in the number's own unit.
    pub fn spread(self, spread: f64) -> Self {
        self.with("spread", spread)
    }

    fn new(name: impl Into<String>, declaration: Value) -> Self {
        Self { name: name.into(), declaration }
    }

    fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.declaration[key] = value.into();
        self
    }
}
