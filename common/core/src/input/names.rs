//! Compares the names that users write with the ones that we know.

/// Whether two keys or options are the same but for letter case, padding, or `-` against `_`.
pub fn same_name(a: &str, b: &str) -> bool {
    let fold = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
    a.trim().bytes().map(fold).eq(b.trim().bytes().map(fold))
}

/// The entry with exactly this name, or else the first with [the same](same_name).
pub(crate) fn find_name<'a, T>(
    entries: impl Iterator<Item = (&'a str, T)>,
    name: &str,
) -> Option<T> {
    let alike = entries.filter(|(known, _)| same_name(known, name));
    alike.min_by_key(|(known, _)| *known != name).map(|(_, entry)| entry)
}

/// The known name that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name: String = name.to_lowercase().chars().take(100).collect();
    let likeness =
        known.iter().map(|&known| (strsim::jaro_winkler(&name, &known.to_lowercase()), known));
    likeness
        .filter(|(score, _)| *score > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, known)| known)
}
