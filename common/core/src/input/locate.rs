//! Finds the bytes of a document that a key path names, or those of the nearest enclosing value.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::value::RawValue;
use toml::de::{DeTable, DeValue};

use super::{Key, KeyPath, find_name};

pub(super) fn in_toml(text: &str, path: &KeyPath, of_key: bool) -> Option<Range<usize>> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let (mut value, mut span) = (&root, None);
    for (depth, key) in path.0.iter().enumerate() {
        let found = match (key, value) {
            (Key::Name(name), DeValue::Table(table)) => {
                let entry =
                    find_name(table.iter().map(|entry| (&**entry.0.get_ref(), entry)), name);
                let is_blamed = of_key && depth + 1 == path.0.len();
                entry.map(|(key, value)| (if is_blamed { key.span() } else { value.span() }, value))
            }
            (Key::Index(index), DeValue::Array(items)) => {
                items.get(*index).map(|item| (item.span(), item))
            }
            _ => None,
        };
        let Some((found_span, found)) = found else { break };
        (value, span) = (found.get_ref(), Some(found_span));
    }
    span
}

pub(super) fn in_json(text: &str, path: &KeyPath) -> Option<Range<usize>> {
    let mut value: &RawValue = serde_json::from_str(text).ok()?;
    for key in &path.0 {
        let found = match key {
            Key::Name(name) => serde_json::from_str::<BTreeMap<String, &RawValue>>(value.get())
                .ok()
                .and_then(|map| find_name(map.iter().map(|(key, value)| (&**key, *value)), name)),
            Key::Index(index) => serde_json::from_str::<Vec<&RawValue>>(value.get())
                .ok()
                .and_then(|items| items.get(*index).copied()),
        };
        let Some(found) = found else { break };
        value = found;
    }
    // A raw value borrows from the text, so its address gives its offset.
    let start = value.get().as_ptr().addr() - text.as_ptr().addr();
    Some(start..start + value.get().len())
}
