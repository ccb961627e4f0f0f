//! The dotted key of an override, and the entry of a table that it names.

use serde_json::{Map, Value};

use crate::input::{Invalid, find_name, same_name};

/// One part of a dotted key.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Part {
    pub name: String,
    /// A quoted part is a whole name. Bare ones may together spell a name that has dots.
    pub is_quoted: bool,
}

impl Part {
    pub fn bare(name: &str) -> Self {
        Self { name: name.into(), is_quoted: false }
    }
}

/// Splits `KEY=VALUE`. Parts of the key may be quoted as in TOML, but need not be.
pub(super) fn split_assignment(text: &str) -> Option<(Vec<Part>, &str)> {
    let (mut parts, mut rest) = (Vec::new(), text);
    loop {
        let mut ends = rest.match_indices(['.', '=']).map(|(at, _)| at);
        let (part, end) = if rest.trim_start().starts_with(['"', '\'']) {
            ends.find_map(|end| {
                let name = rest[..end].trim().parse::<toml::Value>().ok()?.as_str()?.into();
                Some((Part { name, is_quoted: true }, end))
            })?
        } else {
            ends.next().map(|end| (Part::bare(rest[..end].trim()), end))?
        };
        parts.push(Some(part).filter(|part| !part.name.is_empty())?);
        match rest[end..].strip_prefix('=') {
            Some(value) => return Some((parts, value)),
            None => rest = &rest[end + 1..],
        }
    }
}

/// Who chose the keys of a table. Ours match in any letter case. The user's match only as they are
/// written, since `K` and `k` may be two parameters.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keys {
    Ours,
    /// Names of parameters or objectives, whose values have our keys again.
    Names,
    /// A genome or a choice, which is the user's at any depth.
    Data,
}

impl Keys {
    /// Those of the value at `key`.
    pub fn inside(self, key: &str) -> Self {
        let is_among = |known: &[&str]| known.iter().any(|known| same_name(known, key));
        match self {
            Self::Ours if is_among(&["parameters", "objectives", "when", "forbidden"]) => {
                Self::Names
            }
            Self::Ours if is_among(&["genome", "choices"]) => Self::Data,
            Self::Ours | Self::Names => Self::Ours,
            Self::Data => Self::Data,
        }
    }

    /// The key of `table` that the first parts name, which may be a new one, and the parts after it.
    /// A name with dots must be in the table, or among the `parameters`.
    pub fn find<'a>(
        self,
        table: &Map<String, Value>,
        parts: &'a [Part],
        parameters: &[String],
    ) -> Result<(String, &'a [Part]), Invalid> {
        let (first, rest) = (&parts[0].name, &parts[1..]);
        if self == Self::Ours {
            let known = find_name(table.keys().map(|key| (key.as_str(), key)), first);
            return Ok((known.unwrap_or(first).clone(), rest));
        }
        let bare = parts.iter().take_while(|part| !part.is_quoted).count();
        let joined = (1..=bare).map(|count| {
            let names: Vec<&str> = parts[..count].iter().map(|part| part.name.as_str()).collect();
            (names.join("."), &parts[count..])
        });
        let mut known =
            joined.filter(|(key, _)| table.contains_key(key) || parameters.contains(key));
        match (known.next(), known.next()) {
            (Some((short, _)), Some((long, _))) => Err(Invalid::new(
                format!("this may mean `{short}` or `{long}`"),
                format!("put the name in quotes that the shell keeps, as in '\"{long}\"'"),
            )),
            (only, _) => Ok(only.unwrap_or((first.clone(), rest))),
        }
    }
}
