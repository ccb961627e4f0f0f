//! What tells one study's search from another's.

use std::fmt::Write;

use archipel_core::spec::STUDY_PREFIX;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

/// Keys that mean the same when they are false as when they are left out.
const OFF_BY_DEFAULT: [&str; 6] =
    ["noisy", "versus", "constraints", "equalities", "log", "ordered"];

/// Equal for searches that one run can serve. It is made of the user's own arguments, so that it does not
/// change with a release's defaults. Stores hold it: never change how it is made.
pub fn problem_name(document: &Value) -> String {
    let mut deciding = document.clone();
    deciding["stop"] = json!({});
    if let Some(Value::Object(evaluation)) = deciding.get_mut("evaluation") {
        evaluation.shift_remove("timeout");
    }
    // Sorting the keys would hide another order of the objectives.
    let objectives = document["problem"]["objectives"].as_object().into_iter().flat_map(Map::keys);
    let mut text = String::new();
    write(&json!([without_defaults(&deciding), Vec::from_iter(objectives)]), true, &mut text);
    format!("{STUDY_PREFIX}{:.12}", format!("{:x}", Sha256::digest(text)))
}

fn without_defaults(value: &Value) -> Value {
    let is_default = |key: &str, value: &Value| match key {
        "goal" => value == "minimize",
        "order" => value == "fixed",
        _ => OFF_BY_DEFAULT.contains(&key) && (*value == false || value.as_f64() == Some(0.0)),
    };
    match value {
        Value::Object(table) => {
            let given = table.iter().filter(|(key, value)| !is_default(key, value));
            let plain = given.map(|(key, value)| {
                (
                    key.clone(),
                    if key == "choices" { value.clone() } else { without_defaults(value) },
                )
            });
            plain.filter(|(_, value)| *value != json!({})).collect::<Map<_, _>>().into()
        }
        Value::Array(items) => items.iter().map(without_defaults).collect(),
        other => other.clone(),
    }
}

/// As Python's `json.dumps` with `sort_keys` does. With `is_number`, 5.0 is written as 5: only as choices
/// do the two differ.
fn write(value: &Value, is_number: bool, out: &mut String) {
    match value {
        Value::Object(table) => {
            let mut entries = Vec::from_iter(table);
            entries.sort_by_key(|(key, _)| *key);
            out.push('{');
            for (index, (key, value)) in entries.into_iter().enumerate() {
                out.push_str(if index > 0 { ", " } else { "" });
                write(&key.as_str().into(), false, out);
                out.push_str(": ");
                write(value, is_number && key != "choices", out);
            }
            out.push('}');
        }
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index > 0 { ", " } else { "" });
                write(item, is_number, out);
            }
            out.push(']');
        }
        Value::Number(number) if number.is_f64() => match number.as_f64().unwrap_or_default() {
            whole if is_number && whole.fract() == 0.0 => _ = write!(out, "{:.0}", whole + 0.0),
            // Rust changes to an exponent at the same sizes, but writes it without a sign or padding.
            float => match format!("{float:?}").split_once('e') {
                Some((digits, exponent)) => {
                    _ = write!(out, "{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default())
                }
                None => _ = write!(out, "{float:?}"),
            },
        },
        other => {
            for unit in other.to_string().encode_utf16() {
                match u8::try_from(unit) {
                    Ok(ascii @ ..0x7f) => out.push(ascii.into()),
                    _ => _ = write!(out, "\\u{unit:04x}"),
                }
            }
        }
    }
}
