//! What tells one study's search from another's.

use archipel_core::spec::STUDY_PREFIX;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyInt, PyList};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

/// Keys that mean the same when they are false as when they are left out.
const OFF_BY_DEFAULT: [&str; 6] =
    ["noisy", "versus", "constraints", "equalities", "log", "ordered"];

/// Equal for searches that one run can serve. It is made of the user's own arguments, so that it does not
/// change with a release's defaults. Stores hold it: never change how it is made.
pub fn problem_name(py: Python, document: &Value) -> PyResult<String> {
    let mut deciding = document.clone();
    deciding["stop"] = json!({});
    if let Some(Value::Object(evaluation)) = deciding.get_mut("evaluation") {
        evaluation.shift_remove("timeout");
    }
    // Sorting the keys would hide another order of the objectives.
    let objectives = document["problem"]["objectives"].as_object().into_iter().flat_map(Map::keys);
    let plain = canonical(py, &json!([deciding, Vec::from_iter(objectives)]))?;
    let sorted = [("sort_keys", true)].into_py_dict(py)?;
    let text: String =
        py.import("json")?.call_method("dumps", (plain,), Some(&sorted))?.extract()?;
    Ok(format!("{STUDY_PREFIX}{:.12x}", Sha256::digest(text)))
}

/// The same document without the starts that have a score.
pub fn without_results(document: &Value) -> Value {
    let mut plain = document.clone();
    if let Some(Value::Array(starts)) = plain.get_mut("start")
        && starts.iter().any(|start| start.get("score").is_some())
    {
        starts.retain(|start| start.get("score").is_none());
        if starts.is_empty() {
            plain.as_object_mut().map(|plain| plain.shift_remove("start"));
        }
    }
    plain
}

fn is_default(key: &str, value: &Value) -> bool {
    match key {
        "goal" => value == "minimize",
        "order" => value == "fixed",
        _ => OFF_BY_DEFAULT.contains(&key) && (*value == false || value.as_f64() == Some(0.0)),
    }
}

/// As Python's objects, without defaults and empty tables, and with 5 for 5.0. Choices stay as they are:
/// only there do the two differ.
fn canonical<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    let unchanged = |value: &Value| py.import("json")?.call_method1("loads", (value.to_string(),));
    match (value, value.as_f64()) {
        (Value::Object(table), _) => {
            let given = PyDict::new(py);
            for (key, own) in table.iter().filter(|(key, own)| !is_default(key, own)) {
                let own = if key == "choices" { unchanged(own) } else { canonical(py, own) }?;
                if own.ne(PyDict::new(py))? {
                    given.set_item(key, own)?;
                }
            }
            Ok(given.into_any())
        }
        (Value::Array(items), _) => {
            let items = items.iter().map(|item| canonical(py, item));
            Ok(PyList::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any())
        }
        (_, Some(whole)) if whole.fract() == 0.0 => {
            py.get_type::<PyInt>().call1((unchanged(value)?,))
        }
        _ => unchanged(value),
    }
}
