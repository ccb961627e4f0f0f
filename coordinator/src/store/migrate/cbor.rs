//! Edits by key of a stored value that has no type. What is absent reads as null.

use ciborium::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn of(value: impl Serialize) -> Value {
    Value::serialized(&value).expect("it is plain data")
}

pub fn map<const N: usize>(entries: [(&str, Value); N]) -> Value {
    Value::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

pub trait Edit {
    fn at(&self, key: &str) -> &Value;
    /// `None` if it is not of that type.
    fn read<T: DeserializeOwned>(&self) -> Option<T>;
    fn items(&self) -> &[Value];
    fn take(&mut self, key: &str) -> Value;
    fn set(&mut self, key: &str, value: impl Serialize);
    /// Calls `edit` with every value at a dotted path, in which `*` stands for each item or entry.
    fn each(&mut self, path: &str, edit: &mut dyn FnMut(&mut Value));
    /// Renames a key of every map at a path.
    fn rename(&mut self, path: &str, old: &str, new: &str);
}

impl Edit for Value {
    fn at(&self, key: &str) -> &Value {
        let mut entries = self.as_map().into_iter().flatten();
        entries.find(|(own, _)| own.as_text() == Some(key)).map_or(&Self::Null, |(_, value)| value)
    }

    fn read<T: DeserializeOwned>(&self) -> Option<T> {
        self.deserialized().ok()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn take(&mut self, key: &str) -> Value {
        let Self::Map(entries) = self else { return Self::Null };
        let place = entries.iter().position(|(own, _)| own.as_text() == Some(key));
        place.map_or(Self::Null, |place| entries.remove(place).1)
    }

    fn set(&mut self, key: &str, value: impl Serialize) {
        self.take(key);
        if let Self::Map(entries) = self {
            entries.push((key.into(), of(value)));
        }
    }

    fn each(&mut self, path: &str, edit: &mut dyn FnMut(&mut Value)) {
        let (key, rest) = path.split_once('.').unwrap_or((path, ""));
        match (key, self) {
            (_, Self::Null) => {}
            ("", own) => edit(own),
            ("*", Self::Array(items)) => items.iter_mut().for_each(|item| item.each(rest, edit)),
            (_, Self::Map(entries)) => {
                let named =
                    entries.iter_mut().filter(|(own, _)| key == "*" || own.as_text() == Some(key));
                named.for_each(|(_, item)| item.each(rest, edit));
            }
            _ => {}
        }
    }

    fn rename(&mut self, path: &str, old: &str, new: &str) {
        self.each(path, &mut |map| {
            let keys = map.as_map_mut().into_iter().flatten().map(|(key, _)| key);
            keys.filter(|key| key.as_text() == Some(old)).for_each(|key| *key = new.into());
        });
    }
}
