//! Format 1's resolved specs leave some keys out, whose defaults have changed since.

use toml::{Table, Value};

fn groups(document: &Table) -> impl Iterator<Item = &Value> {
    document.get("islands").and_then(Value::as_array).into_iter().flatten()
}

fn count(group: &Value) -> usize {
    group.get("count").and_then(Value::as_integer).unwrap_or(1) as usize
}

/// Each island's `[[islands]]` table.
pub fn islands(document: &Table) -> impl Iterator<Item = &Value> {
    groups(document).flat_map(|group| std::iter::repeat_n(group, count(group)))
}

/// Returns the text with what each absent key meant. `preprocessed` says for each island whether it was.
pub fn with_absent_keys(text: &str, document: &Table, preprocessed: &[bool]) -> String {
    let lacks = |table: &Value, key| table.get(key).is_none();
    let is = |table: &Value, key, name| table.get(key).and_then(Value::as_str) == Some(name);
    let (mut groups, mut first_island, mut written) = (groups(document), 0, String::new());
    // Each key has one line, so no text of the user's can look like a table's header.
    for line in text.split_inclusive('\n') {
        written += line;
        if line == "[problem]\n"
            && is(&document["problem"], "kind", "micromouse")
            && lacks(&document["problem"], "generator")
        {
            written += "generator = \"simple\"\n";
        }
        let Some(group) = (line == "[[islands]]\n").then(|| groups.next()).flatten() else {
            continue;
        };
        let preprocess = preprocessed.get(first_island).copied().unwrap_or(false);
        first_island += count(group);
        let damping = is(group, "algorithm", "cmaes").then(|| ("damping", "true".into()));
        for (key, value) in [("window", "1".into()), ("preprocess", preprocess.to_string())]
            .into_iter()
            .chain(damping)
        {
            if lacks(group, key) {
                written += &format!("{key} = {value}\n");
            }
        }
    }
    written
}
