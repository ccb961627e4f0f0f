//! Labels say what a worker has, such as `gpu`, and a run's `needs` what it cannot do without.

use crate::input::{Invalid, Node};
use crate::limits;

/// In lower case, since people do not agree on the case of `GPU`.
pub fn parse(text: &str) -> Result<String, String> {
    let (label, is_plain) =
        (text.trim(), |c: char| c.is_ascii_alphanumeric() || "-_.=/".contains(c));
    match label.len() {
        1..=limits::LABELS if label.chars().all(is_plain) => Ok(label.to_ascii_lowercase()),
        _ => Err(format!(
            "a label of up to {} letters, digits and `-_.=/`, such as \"gpu\"",
            limits::LABELS
        )),
    }
}

/// One label, or a list.
pub fn read(node: &Node) -> Result<Vec<String>, Invalid> {
    node.one_or_list()?
        .iter()
        .map(|item| parse(item.text()?).map_err(|what| item.expected(&what)))
        .collect()
}
