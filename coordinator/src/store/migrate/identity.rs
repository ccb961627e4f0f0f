//! Finds a run of format 1, which kept only its resolved spec. An input is taken to have begun the run if all
//! that it says is as the run has it, and only what has had other defaults is left unsaid.

use archipel_core::input::{Files, Source, same_name};
use archipel_core::registry::Registry;
use archipel_core::spec::{PROGRAM_KEYS, Spec};
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_128;

use crate::store::StoredSpec;
use crate::store::values::seal;

const EXTENDED: &str = "extended";
/// The keys of `[problem]` whose defaults differ from those of format 1's releases.
const OTHER_DEFAULTS: [&str; 3] = ["generator", "effort", "max_effort"];

/// What takes the place of a run's old hash, which was that of the spec that it began with.
pub fn mark(identity: &str, spec: &StoredSpec) -> &'static str {
    let text = spec.text.rsplit_once("\n[prior]\n").map_or(&*spec.text, |(own, _)| own);
    let present = StoredSpec { text: text.into(), bundle: spec.bundle.clone() };
    if format!("{:032x}", xxh3_128(&seal(&present))) == identity { "unchanged" } else { EXTENDED }
}

pub fn began_with(stored: StoredSpec, mark: &str, input: &Spec, registry: &Registry) -> bool {
    let has_same_files = stored.bundle.contents == input.bundle.contents;
    let source = Source::new("the stored spec", &stored.text);
    let Ok(stored) = Spec::read(&source, &[], Files::bundled(stored.bundle), registry) else {
        return false;
    };
    let stored = stored.to_json();
    let agrees = |input: &Spec| agrees(&stored, mark == EXTENDED, input);
    has_same_files
        && (agrees(input) || input.with_former_types(registry).as_ref().is_some_and(agrees))
}

fn agrees(stored: &Value, is_extended: bool, input: &Spec) -> bool {
    let (written, resolved) = (input.written.document(), input.to_json());
    let is_same = |key: &str| stored[key] == resolved[key];
    let agrees_in = |key| written_keys_agree(entry(written, key), &stored[key], &resolved[key]);
    let is_free = |key: &str| {
        input.problem.program().is_some() && PROGRAM_KEYS.contains(&key)
            || OTHER_DEFAULTS.contains(&key) && entry(entry(written, "problem"), key).is_null()
    };
    let (old, new) = (&stored["problem"], &resolved["problem"]);
    let mut keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    let has_same_stop = entry(written, "stop").is_null() || is_same("stop");
    ["name", "seed", "search", "start"].into_iter().all(is_same)
        && keys.all(|key| is_free(key) || old[key] == new[key])
        && agrees_in("islands")
        && agrees_in("migration")
        && (is_extended || has_same_stop && agrees_in("evaluation"))
}

/// A key's value however the user has spelt it, or null.
fn entry<'a>(table: &'a Value, key: &str) -> &'a Value {
    let mut entries = table.as_object().into_iter().flatten();
    entries.find(|(own, _)| same_name(own, key)).map_or(&Value::Null, |(_, value)| value)
}

/// Whether two resolved tables, or lists of them, agree in the keys that are `written`.
fn written_keys_agree(written: &Value, old: &Value, new: &Value) -> bool {
    match (written, old, new) {
        (Value::Null, ..) => true,
        (_, Value::Array(old), Value::Array(new)) => {
            let table =
                |at: usize| if written.is_object() && at == 0 { written } else { &written[at] };
            old.len() == new.len()
                && (0..new.len()).all(|at| written_keys_agree(table(at), &old[at], &new[at]))
        }
        _ => new
            .as_object()
            .into_iter()
            .flatten()
            .all(|(key, value)| entry(written, key).is_null() || old[key] == *value),
    }
}
