//! `--set KEY=VALUE`.

use std::str::FromStr;

use serde_json::{Map, Value};

use crate::input::{Invalid, KeyPath, from_toml, has_no_null, same_name};

/// A change to one key of a spec. An empty value removes the key.
#[derive(Clone, Debug, PartialEq)]
pub struct Override {
    keys: Vec<String>,
    value: Option<Value>,
    /// How the user wrote it.
    written: String,
}

impl FromStr for Override {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let written = format!("--set {text}");
        let (key, value) = text.split_once('=').unwrap_or_default();
        let keys: Vec<String> = key.split('.').map(|key| key.trim().to_owned()).collect();
        if keys.iter().any(String::is_empty) || keys.len() > 16 {
            let help = "write KEY=VALUE, such as stop.generations=200";
            return Err(Invalid::new(format!("`{text}` does not set a key"), help));
        }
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
        Self { keys: path.split('.').map(Into::into).collect(), value, written }
    }

    /// The first key, in lower case.
    pub fn section(&self) -> String {
        self.keys[0].to_ascii_lowercase()
    }

    /// The keys after the first.
    pub fn inner_keys(&self) -> &[String] {
        &self.keys[1..]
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
            self.keys.insert(0, "problem".into());
        }
        self
    }

    pub(super) fn removes_section(&self) -> bool {
        self.inner_keys().is_empty() && self.value.is_none()
    }

    pub(super) fn island_whose_algorithm_is_set(&self) -> Option<usize> {
        match self.inner_keys() {
            [index, key] if same_name(key, "algorithm") => index.parse().ok(),
            _ => None,
        }
    }

    pub(super) fn apply(&self, document: &mut Value) -> Result<(), Invalid> {
        set(document, &self.keys, self.value.as_ref()).map_err(|error| error.within(&self.written))
    }
}

fn set(parent: &mut Value, keys: &[String], value: Option<&Value>) -> Result<(), Invalid> {
    let [key, rest @ ..] = keys else {
        *parent = value.cloned().unwrap_or(Value::Object(Map::new()));
        return Ok(());
    };
    // A list where the next key is a number, and otherwise a table.
    let container = || match rest.first().map(|next| next.parse::<usize>()) {
        Some(Ok(_)) => Value::Array(Vec::new()),
        _ => Value::Object(Map::new()),
    };
    let removes = rest.is_empty() && value.is_none();
    match parent {
        Value::Object(table) => {
            let key = table.keys().find(|known| same_name(known, key)).unwrap_or(key).clone();
            if removes {
                table.shift_remove(&key);
                return Ok(());
            }
            set(table.entry(key).or_insert_with(container), rest, value)
        }
        Value::Array(items) => match key.parse::<usize>() {
            Ok(index) if index < items.len() && removes => {
                items.remove(index);
                Ok(())
            }
            Ok(index) if index <= items.len() => {
                items.resize_with(items.len().max(index + 1), container);
                set(&mut items[index], rest, value)
            }
            _ => Err(Invalid::new(
                format!("`{key}` is no place in a list of {}", items.len()),
                format!(
                    "put a number from 0 to {} there, as in islands.0.population=32",
                    items.len()
                ),
            )),
        },
        _ => Err(Invalid::new(
            format!("`{key}` is inside a value that has no keys"),
            "set that value as a whole",
        )),
    }
}

/// Points an error at the override that caused it, if one did.
pub(super) fn blame(overrides: &[Override], error: Invalid) -> Invalid {
    let path = error.path().to_string();
    let path: Vec<&str> = path.split('.').collect();
    let is_cause = |one: &&Override| {
        // An error about a whole table is the override's only if it is about an unknown key.
        let reaches = path.len() >= one.keys.len() || error.blames_key();
        reaches && one.keys.iter().zip(&path).all(|(set, blamed)| same_name(set, blamed))
    };
    match overrides.iter().rev().find(is_cause) {
        Some(cause) => error.within(&cause.written),
        None => error,
    }
}
