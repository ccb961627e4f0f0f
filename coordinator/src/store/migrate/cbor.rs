//! A stored value with no type, to be edited by key. What is absent reads as null.

use std::ops::Index;

use ciborium::Value;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Value", into = "Value")]
pub enum Cbor {
    #[default]
    Null,
    Map(Vec<(String, Cbor)>),
    List(Vec<Cbor>),
    /// A map by number.
    Numbered(Vec<(Value, Cbor)>),
    Other(Value),
}

impl From<Value> for Cbor {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Value::Map(entries) if entries.iter().all(|(key, _)| key.is_text()) => {
                let entry = |(key, value): (Value, Value)| {
                    (key.into_text().unwrap_or_default(), value.into())
                };
                Self::Map(entries.into_iter().map(entry).collect())
            }
            Value::Map(entries) => Self::Numbered(
                entries.into_iter().map(|(key, value)| (key, value.into())).collect(),
            ),
            other => Self::Other(other),
        }
    }
}

impl From<Cbor> for Value {
    fn from(cbor: Cbor) -> Self {
        match cbor {
            Cbor::Null => Self::Null,
            Cbor::Map(entries) => Self::Map(
                entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
            ),
            Cbor::Numbered(entries) => {
                Self::Map(entries.into_iter().map(|(key, value)| (key, value.into())).collect())
            }
            Cbor::List(items) => Self::Array(items.into_iter().map(Self::from).collect()),
            Cbor::Other(value) => value,
        }
    }
}

impl Index<&str> for Cbor {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        let Self::Map(entries) = self else { return &Self::Null };
        entries.iter().find(|(own, _)| own == key).map_or(&Self::Null, |(_, value)| value)
    }
}

impl Cbor {
    pub fn of(value: impl Serialize) -> Self {
        Value::serialized(&value).expect("it is plain data").into()
    }

    pub fn map<const N: usize>(entries: [(&str, Self); N]) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// `None` if it is not of that type.
    pub fn read<T: serde::de::DeserializeOwned>(&self) -> Option<T> {
        Value::from(self.clone()).deserialized().ok()
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn take(&mut self, key: &str) -> Self {
        let Self::Map(entries) = self else { return Self::Null };
        let place = entries.iter().position(|(own, _)| own == key);
        place.map_or(Self::Null, |place| entries.remove(place).1)
    }

    pub fn set(&mut self, key: &str, value: Self) {
        self.take(key);
        if let Self::Map(entries) = self {
            entries.push((key.into(), value));
        }
    }

    /// Calls `edit` with every value at a dotted path, in which `*` stands for each item or entry.
    pub fn each(&mut self, path: &str, edit: &mut dyn FnMut(&mut Self)) {
        let (key, rest) = path.split_once('.').unwrap_or((path, ""));
        match (key, self) {
            (_, Self::Null) => {}
            ("", own) => edit(own),
            ("*", Self::List(items)) => items.iter_mut().for_each(|item| item.each(rest, edit)),
            ("*", Self::Numbered(entries)) => {
                entries.iter_mut().for_each(|(_, item)| item.each(rest, edit))
            }
            (_, Self::Map(entries)) => {
                let named = entries.iter_mut().filter(|(own, _)| key == "*" || own == key);
                named.for_each(|(_, item)| item.each(rest, edit));
            }
            _ => {}
        }
    }

    /// Renames a key of every map at a path.
    pub fn rename(&mut self, path: &str, old: &str, new: &str) {
        self.each(path, &mut |map| {
            if let Self::Map(entries) = map {
                entries
                    .iter_mut()
                    .filter(|(own, _)| own == old)
                    .for_each(|(own, _)| *own = new.into());
            }
        });
    }
}
