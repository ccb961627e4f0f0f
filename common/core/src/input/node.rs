//! A value of a user's document, with the path that errors cite.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde_json::Value;

use super::{Invalid, InvalidKind, Key, KeyPath, same_name};

#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub path: KeyPath,
}

impl Node {
    pub fn root(value: Value) -> Self {
        Self { value, path: KeyPath::default() }
    }

    /// A value that stands in for the one at `key` of a document's root.
    pub fn at(key: &str, value: Value) -> Self {
        Self { value, path: KeyPath(vec![Key::Name(key.into())]) }
    }

    /// An error that points at this value.
    pub fn invalid(&self, message: impl Into<String>, help: impl Into<String>) -> Invalid {
        Invalid::new(message, help).at(&self.path)
    }

    /// The error for a value of the wrong type or out of range.
    pub fn expected(&self, what: &str) -> Invalid {
        let found = match &self.value {
            Value::Array(items) => format!("a list of {}", items.len()),
            Value::Object(_) => "a table".into(),
            other => other.to_string().chars().take(80).collect(),
        };
        self.invalid(format!("{found} is not allowed here"), format!("write {what}"))
            .finding(&self.value)
    }

    /// A whole number in `range`. `1e6` counts as one.
    pub fn integer<T>(&self, range: RangeInclusive<T>) -> Result<T, Invalid>
    where
        T: TryFrom<i128> + PartialOrd + Display,
    {
        let exact = self.value.as_number().and_then(|number| number.as_i128());
        let whole =
            self.value.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i128);
        exact
            .or(whole)
            .and_then(|number| T::try_from(number).ok())
            .filter(|number| range.contains(number))
            .ok_or_else(|| {
                self.expected(&format!("a whole number from {} to {}", range.start(), range.end()))
            })
    }

    /// A finite number in `range`.
    pub fn number(&self, range: RangeInclusive<f64>) -> Result<f64, Invalid> {
        self.value.as_f64().filter(|number| range.contains(number)).ok_or_else(|| {
            self.expected(&match (*range.start(), *range.end()) {
                (f64::MIN, f64::MAX) => "a number".into(),
                (min, f64::MAX) => format!("a number of {min:?} or more"),
                (min, max) => format!("a number from {min:?} to {max:?}"),
            })
        })
    }

    pub fn boolean(&self) -> Result<bool, Invalid> {
        self.value.as_bool().ok_or_else(|| {
            self.expected("true or false, without quotes").of_kind(InvalidKind::NotBoolean)
        })
    }

    pub fn text(&self) -> Result<&str, Invalid> {
        self.value.as_str().ok_or_else(|| self.expected("text in \"quotes\""))
    }

    /// A time such as `"90s"` or `"2h 30m"`, or a number of seconds.
    pub fn duration(&self) -> Result<Duration, Invalid> {
        const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);
        let written = self.value.as_str().and_then(|text| {
            // Letter case matters only to "M" for months, which nobody means.
            humantime::parse_duration(&text.to_lowercase()).ok()
        });
        let seconds =
            self.value.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let time = written.or(seconds).filter(|time| !time.is_zero() && *time <= CENTURY);
        time.ok_or_else(|| {
            self.expected("a time above zero, such as \"30s\", \"10m\" or \"2h 30m\"")
        })
    }

    /// The meaning of one of some names, in any letter case.
    pub fn choice<T: Clone>(&self, options: &[(&str, T)]) -> Result<T, Invalid> {
        let names: Vec<&str> = options.iter().map(|(name, _)| *name).collect();
        Ok(options[self.position_among(&names)?].1.clone())
    }

    /// Which of `names` this is, in any letter case.
    pub fn position_among(&self, names: &[&str]) -> Result<usize, Invalid> {
        let written = self
            .value
            .as_str()
            .ok_or_else(|| self.expected(&format!("one of: {}", names.join(", "))))?;
        let exact = names.iter().position(|name| *name == written);
        exact
            .or_else(|| names.iter().position(|name| same_name(name, written)))
            .ok_or_else(|| Invalid::unknown("value", written, names).at(&self.path))
    }

    pub fn list(&self) -> Result<Vec<Node>, Invalid> {
        let items = self.value.as_array().ok_or_else(|| self.expected("a list in [brackets]"))?;
        let node = |(index, item)| self.part(Key::Index(index), item);
        Ok(items.iter().enumerate().map(node).collect())
    }

    /// A list, or what would be its only item.
    pub fn one_or_list(&self) -> Result<Vec<Node>, Invalid> {
        if self.value.is_array() { self.list() } else { Ok(vec![self.clone()]) }
    }

    /// A list of exactly `length` items.
    pub fn list_of(&self, length: usize) -> Result<Vec<Node>, Invalid> {
        let items = self.list().ok().filter(|items| items.len() == length);
        items.ok_or_else(|| self.expected(&format!("a list of {length} values")))
    }

    /// The entries of a table whose keys are the user's own, in the order written.
    pub fn entries(&self) -> Result<Vec<(String, Node)>, Invalid> {
        let map = self.value.as_object().ok_or_else(|| {
            self.expected("a table of keys and values").of_kind(InvalidKind::NotTable)
        })?;
        let node = |name: &str, value| self.part(Key::Name(name.into()), value);
        Ok(map.iter().map(|(name, value)| (name.clone(), node(name, value))).collect())
    }

    fn part(&self, key: Key, value: &Value) -> Self {
        Self { value: value.clone(), path: self.path.join(key) }
    }
}

/// TOML, in which a resolved spec is stored, has no null.
pub(crate) fn has_no_null(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Array(items) => items.iter().all(has_no_null),
        Value::Object(entries) => entries.values().all(has_no_null),
        _ => true,
    }
}
