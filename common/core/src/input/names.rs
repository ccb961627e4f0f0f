//! Compares the names that users write with the ones that we know.

/// Whether two keys or options are the same but for letter case, padding, or `-` against `_`.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    let fold = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
    a.trim().bytes().map(fold).eq(b.trim().bytes().map(fold))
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
