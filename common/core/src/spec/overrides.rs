//! `--set KEY=VALUE`.

use std::str::FromStr;

use serde_json::{Map, Value, json};

use super::dotted_key::{Keys, Part, split_assignment};
use crate::input::{Invalid, Key, KeyPath, from_toml, has_no_null, same_name};

/// A change to one key of a spec. An empty value removes the key.
#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    keys: Vec<Part>,
    value: Option<Value>,
    /// How the user wrote it.
    written: String,
}

impl FromStr for Override {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let written = format!("--set {text}");
        let Some((keys, value)) = split_assignment(text).filter(|(keys, _)| keys.len() <= 16)
        else {
            let help = "write KEY=VALUE, such as stop.generations=200";
            return Err(Invalid::new(format!("`{text}` does not set a key"), help));
        };
        let value = match (value.trim(), value.trim().parse::<toml::Value>()) {
            ("", _) => None,
            (_, Ok(value)) => Some(
                from_toml(value, &KeyPath::default()).map_err(|error| error.within(&written))?,
            ),
            // The shell has eaten the quotes of plain text.
            (value, Err(_)) => {
                Some(serde_json::from_str(value).ok().filter(has_no_null).unwrap_or(value.into()))
            }
        };
        Ok(Self { keys, value, written })
    }
}

impl Override {
    /// Sets the key at the dotted `path`. Errors cite `written`.
    pub fn new(path: &str, value: Option<Value>, written: String) -> Self {
        Self { keys: path.split('.').map(Part::bare).collect(), value, written }
    }

    /// The first key, in lower case.
    pub fn section(&self) -> String {
        self.keys[0].name.to_ascii_lowercase()
    }

    /// The keys after the first.
    pub fn inner_keys(&self) -> Vec<&str> {
        self.keys[1..].iter().map(|key| key.name.as_str()).collect()
    }

    pub fn value(&self) -> Option<&Value> {
        self.value.as_ref()
    }

    pub fn written(&self) -> &str {
        &self.written
    }

    /// Takes a key that starts with no table of the spec for a setting of the problem.
    pub fn defaulting_to_problem(mut self) -> Self {
        let tables = ["problem", "search", "islands", "migration", "evaluation", "stop", "start"];
        if self.keys.len() == 1 || !tables.contains(&self.section().as_str()) {
            self.keys.insert(0, Part::bare("problem"));
        }
        self
    }

    /// The place of the `[[islands]]` table in which it sets a key.
    pub(super) fn island(&self) -> Option<usize> {
        let place =
            self.keys.get(1).filter(|_| self.section() == "islands" && self.value.is_some());
        place?.name.parse().ok()
    }

    pub(super) fn apply(&self, document: &mut Value) -> Result<(), Invalid> {
        let declared = document.pointer("/problem/parameters").and_then(Value::as_object);
        let parameters: Vec<String> = declared.into_iter().flat_map(Map::keys).cloned().collect();
        self.set(document, &self.keys, Keys::Ours, &parameters)
            .map_err(|error| error.within(&self.written))
    }

    fn set(
        &self,
        parent: &mut Value,
        parts: &[Part],
        keys: Keys,
        parameters: &[String],
    ) -> Result<(), Invalid> {
        let Some(Part { name, .. }) = parts.first() else {
            *parent = self.value.clone().unwrap_or_default();
            return Ok(());
        };
        // A list where the next key is a number, and otherwise a table.
        let container = |rest: &[Part]| match rest.first() {
            Some(next) if !next.is_quoted && next.name.parse::<usize>().is_ok() => json!([]),
            _ => json!({}),
        };
        let removes = self.value.is_none();
        match parent {
            Value::Object(table) => {
                let (key, rest) = keys.find(table, parts, parameters)?;
                if removes && keys != Keys::Ours && !table.contains_key(&key) {
                    let known: Vec<&str> = table.keys().map(String::as_str).collect();
                    return Err(Invalid::unknown("name", &key, &known));
                }
                if removes && rest.is_empty() {
                    table.shift_remove(&key);
                    return Ok(());
                }
                let inner = keys.inside(&key);
                let value = table.entry(key).or_insert_with(|| container(rest));
                self.set(value, rest, inner, parameters)
            }
            Value::Array(items) => {
                let (rest, places) = (&parts[1..], items.len() + usize::from(!removes));
                let Some(index) = name.parse::<usize>().ok().filter(|&index| index < places) else {
                    let help = match places.checked_sub(1) {
                        Some(last) => format!(
                            "put a number from 0 to {last} there, as in islands.0.population=32"
                        ),
                        None => "leave this change out: there is nothing to remove".into(),
                    };
                    let message = format!("`{name}` is no place in a list of {}", items.len());
                    return Err(Invalid::new(message, help));
                };
                if removes && rest.is_empty() {
                    items.remove(index);
                    return Ok(());
                }
                items.resize_with(items.len().max(index + 1), || container(rest));
                self.set(&mut items[index], rest, keys, parameters)
            }
            _ => Err(Invalid::new(
                format!("`{name}` is inside a value that has no keys"),
                "set that value as a whole",
            )),
        }
    }
}

/// Points an error at the override that caused it, if one did.
pub(super) fn blame(overrides: &[Override], error: Invalid) -> Invalid {
    // Names are split at their dots on both sides, since an override may have left them unquoted.
    let (mut path, mut keys) = (Vec::new(), Keys::Ours);
    for key in &error.path().0 {
        match key {
            Key::Name(name) => {
                path.extend(name.split('.').map(|part| (part.to_owned(), keys)));
                keys = keys.inside(name);
            }
            Key::Index(index) => path.push((index.to_string(), keys)),
        }
    }
    let is_cause = |one: &&Override| {
        let parts: Vec<&str> = one.keys.iter().flat_map(|key| key.name.split('.')).collect();
        let agrees = |(set, (blamed, keys)): (&&str, &(String, Keys))| {
            set == blamed || *keys == Keys::Ours && same_name(set, blamed)
        };
        // An error about a whole table is the override's only if it is about an unknown key.
        let reaches = path.len() >= parts.len() || error.blames_key();
        reaches && parts.iter().zip(&path).all(agrees)
    };
    match overrides.iter().rev().find(is_cause) {
        Some(cause) => error.within(&cause.written),
        None => error,
    }
}
