//! A resolved spec as TOML or JSON.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::input::{Setting, Settings, escape_controls};

/// One table of a resolved spec.
#[derive(Clone)]
pub(super) struct Section {
    /// Its dotted path; empty for the keys at the top.
    path: &'static str,
    /// Whether it is one of a list of tables.
    is_item: bool,
    settings: Arc<Settings>,
}

impl Section {
    pub fn table(path: &'static str, settings: Settings) -> Self {
        Self { path, is_item: false, settings: settings.into() }
    }

    pub fn item(path: &'static str, settings: Settings) -> Self {
        Self { path, is_item: true, settings: settings.into() }
    }

    /// The table at the top of the spec that it lies in.
    pub fn table_name(&self) -> &str {
        self.path.split('.').next().unwrap_or_default()
    }
}

pub(super) fn to_json(sections: &[Section]) -> Value {
    let mut document = Value::Object(Map::new());
    for section in sections {
        let keys = section.path.split('.').filter(|key| !key.is_empty());
        let place = keys.fold(&mut document, |table, key| &mut table[key]);
        let table = section.settings.to_value();
        match place {
            Value::Array(items) => items.push(table),
            _ if section.is_item => *place = Value::Array(vec![table]),
            _ => *place = table,
        }
    }
    document
}

pub(super) fn to_toml(sections: &[Section], commented: bool) -> String {
    let mut lines = Vec::new();
    for Section { path, is_item, settings } in sections {
        if !path.is_empty() {
            lines.push(if *is_item { format!("\n[[{path}]]") } else { format!("\n[{path}]") });
        }
        let mut subtables = Vec::new();
        for Setting { key, value, about } in &settings.0 {
            let explained =
                |line: String| if commented { format!("{line:<28} # {about}") } else { line };
            match value {
                Some(Value::Object(entries)) if !is_item && !entries.is_empty() => {
                    subtables.push(format!("\n{}", explained(format!("[{path}.{key}]"))));
                    subtables.extend(entries.iter().map(|(key, value)| assignment(key, value)));
                }
                Some(value) => lines.push(explained(assignment(key, value))),
                None if commented => lines.push(explained(format!("# {key} ="))),
                None => {}
            }
        }
        lines.append(&mut subtables);
    }
    lines.join("\n") + "\n"
}

fn assignment(key: &str, value: &Value) -> String {
    let is_bare =
        !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    format!("{} = {}", if is_bare { key.into() } else { quoted(key) }, inline(value))
}

fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => quoted(text),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Object(entries) => {
            let entries: Vec<_> =
                entries.iter().map(|(key, value)| assignment(key, value)).collect();
            format!("{{ {} }}", entries.join(", "))
        }
        // JSON's numbers and booleans are TOML's too.
        other => other.to_string(),
    }
}

/// JSON's escapes are TOML's too.
fn quoted(text: &str) -> String {
    escape_controls(Value::from(text).to_string())
}
