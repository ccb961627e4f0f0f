//! Reads a table key by key. Each read states the key's default and meaning, so one piece of
//! code validates, fills in defaults, documents, and knows which keys are typos.

use std::fmt::Display;
use std::ops::RangeInclusive;

use serde::Serialize;
use serde_json::Value;

use super::{Invalid, Key, KeyPath, Node, nearest, same_name};

/// A key that was asked for.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Setting {
    pub key: String,
    /// As given, or the default. `None` for an optional key that is absent.
    pub value: Option<Value>,
    pub about: String,
}

/// A table with every default filled in.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Settings(pub Vec<Setting>);

impl Settings {
    pub fn without(&self, key: &str) -> Self {
        Self(self.0.iter().filter(|setting| setting.key != key).cloned().collect())
    }

    /// The table in a form that reads back to the same settings.
    pub fn to_value(&self) -> Value {
        let entry = |setting: &Setting| Some((setting.key.clone(), setting.value.clone()?));
        Value::Object(self.0.iter().filter_map(entry).collect())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    unread: Vec<(String, Node)>,
    /// Values that take the place of the readers' own defaults.
    fallback: Vec<(String, Value)>,
    path: KeyPath,
    asked: Settings,
}

impl Node {
    /// A table whose keys are ours. End with [`Table::finish`], which refuses the unknown ones.
    pub fn table(&self) -> Result<Table, Invalid> {
        Ok(Table { unread: self.entries()?, path: self.path.clone(), ..Table::default() })
    }
}

impl Table {
    /// Supplies those keys of `defaults` that this table lacks.
    pub fn fill_from(&mut self, defaults: &Value) {
        let entries = defaults.as_object().into_iter().flatten();
        self.fallback.extend(entries.map(|(key, value)| (key.clone(), value.clone())));
    }

    /// Whether the user gave this key, which has not been asked for yet.
    pub fn has(&self, key: &str) -> bool {
        self.unread.iter().any(|(written, _)| same_name(written, key))
    }

    /// An error that points at a key's value, or at the table where the key is absent.
    pub fn invalid(
        &self,
        key: &str,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Invalid {
        self.node(key, Value::Null).invalid(message, help)
    }

    /// A key without a default. `about` is its line of documentation.
    pub fn optional(&mut self, key: &str, about: &str) -> Option<Node> {
        let position = self.unread.iter().position(|(written, _)| same_name(written, key));
        let node = position.map(|position| self.unread.remove(position).1).or_else(|| {
            let (_, value) = self.fallback.iter().find(|(known, _)| same_name(known, key))?;
            Some(self.node(key, value.clone()))
        });
        let value = node.as_ref().map(|node| node.value.clone());
        self.asked.0.push(Setting { key: key.into(), value, about: about.into() });
        node
    }

    pub fn required(&mut self, key: &str, about: &str) -> Result<Node, Invalid> {
        self.optional(key, about).ok_or_else(|| {
            let unread: Vec<&str> =
                self.unread.iter().map(|(written, _)| written.as_str()).collect();
            match nearest(key, &unread) {
                Some(slip) => {
                    Invalid::unknown("key", slip, &[key]).at_key(&self.node(slip, Value::Null).path)
                }
                None => {
                    Invalid::new(format!("`{key}` is missing"), format!("add `{key}`: {about}"))
                        .at(&self.path)
                }
            }
        })
    }

    /// A key of any type, with a default.
    pub fn or(&mut self, key: &str, default: impl Into<Value>, about: &str) -> Node {
        let node = self.optional(key, about).unwrap_or_else(|| self.node(key, default.into()));
        self.resolve(node.value.clone());
        node
    }

    pub fn integer<T>(
        &mut self,
        key: &str,
        default: T,
        range: RangeInclusive<T>,
        about: &str,
    ) -> Result<T, Invalid>
    where
        T: TryFrom<i128> + Into<Value> + PartialOrd + Display + Copy,
    {
        let number = self.or(key, default, about).integer(range)?;
        self.resolve(number.into());
        Ok(number)
    }

    pub fn number(
        &mut self,
        key: &str,
        default: f64,
        range: RangeInclusive<f64>,
        about: &str,
    ) -> Result<f64, Invalid> {
        let number = self.or(key, default, about).number(range)?;
        self.resolve(number.into());
        Ok(number)
    }

    pub fn boolean(&mut self, key: &str, default: bool, about: &str) -> Result<bool, Invalid> {
        self.or(key, default, about).boolean()
    }

    /// The meaning of one of some names. The documentation lists the names by itself.
    pub fn choice<T: Clone>(
        &mut self,
        key: &str,
        default: &str,
        options: &[(&str, T)],
        about: &str,
    ) -> Result<T, Invalid> {
        let names: Vec<&str> = options.iter().map(|(name, _)| *name).collect();
        let position = self
            .or(key, default, &format!("{about}: {}", names.join(", ")))
            .position_among(&names)?;
        self.resolve(names[position].into());
        Ok(options[position].1.clone())
    }

    /// Replaces the recorded value of the key last asked for with its tidy form.
    pub fn resolve(&mut self, value: Value) {
        if let Some(setting) = self.asked.0.last_mut() {
            setting.value = Some(value);
        }
    }

    /// Refuses any key that nobody asked for.
    pub fn finish(self) -> Result<Settings, Invalid> {
        let Some((written, node)) = self.unread.first() else { return Ok(self.asked) };
        let known: Vec<&str> = self.asked.0.iter().map(|setting| setting.key.as_str()).collect();
        let error = match known.iter().find(|key| same_name(key, written)) {
            Some(key) => Invalid::given_twice(key),
            None => Invalid::unknown("key", written, &known),
        };
        Err(error.at_key(&node.path))
    }

    fn node(&self, key: &str, value: Value) -> Node {
        Node { value, path: self.path.join(Key::Name(key.into())) }
    }
}
