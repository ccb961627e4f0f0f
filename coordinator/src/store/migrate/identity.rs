//! Finds a run of format 1, which kept only its resolved spec. An input is taken to have begun the run if all
//! that it says is as the run has it, and only what has had other defaults is left unsaid.

use archipel_core::input::{Files, Source, same_name};
use archipel_core::registry::Registry;
use archipel_core::space::Block;
use archipel_core::spec::{PROGRAM_KEYS, Spec};
use serde_json::{Map, Value, json};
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
    let has_same_stop =
        is_same("stop") || entry(written, "stop").is_null() && may_be_default_stop(stored, input);
    let (old_name, name) =
        (&stored["islands"][0]["algorithm"], &resolved["islands"][0]["algorithm"]);
    ["name", "seed", "search", "start"].into_iter().all(is_same)
        && keys.all(|key| is_free(key) || old[key] == new[key])
        && (old_name == name || default_algorithms(input).iter().any(|own| old_name == own))
        && agrees_in("islands")
        && agrees_in("migration")
        && (is_extended || has_same_stop && agrees_in("evaluation"))
}

/// The algorithms that a release of format 1 may have chosen for the first island.
fn default_algorithms(input: &Spec) -> &'static [&'static str] {
    let domain = &input.problem.domain;
    let is_number = |block: &Block| matches!(block, Block::Genes { gene, .. } if gene.is_number());
    match (input.kind.name(), domain.space.blocks.iter().all(is_number), domain.noisy) {
        _ if domain.has_front() => &["nsga2"],
        ("micromouse" | "pincer", ..) => &["cem"],
        ("tetris", ..) => &["cem", "cmaes"],
        ("rps", ..) => &["ga", "cmaes"],
        ("pvz", ..) => &["cem", "ga", "sa"],
        (_, true, false) => &["guided", "portfolio", "surrogate"],
        (_, true, true) => &["cmaes", "spsa"],
        (_, false, false) => &["guided", "sa"],
        (_, false, true) => &["catcma", "ga"],
    }
}

/// A game's default budget depended on its settings, and every budget on the width.
fn may_be_default_stop(stored: &Value, input: &Spec) -> bool {
    let evaluations = if input.problem.domain.versus { 20_000 } else { 2000 };
    !input.problem.is_own
        || input.parallel.is_some()
        || stored["stop"] == json!({ "evaluations": evaluations })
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
            // In format 1, written tables took the place of all planned ones.
            [new.len(), written.as_array().map_or(1, Vec::len)].contains(&old.len())
                && old
                    .iter()
                    .zip(new)
                    .enumerate()
                    .all(|(at, (old, new))| written_keys_agree(table(at), old, new))
        }
        _ => new
            .as_object()
            .into_iter()
            .flatten()
            .all(|(key, value)| entry(written, key).is_null() || old[key] == *value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN: &str =
        "[problem]\nkind = 'command'\ncommand = ['-']\nparameters.x = { min = 0.0, max = 1.0 }\n";

    fn spec(text: &str) -> Spec {
        let registry = archipel_games::register(archipel_search::registry());
        Spec::read(&Source::new("spec", text), &[], Files::none(), &registry).unwrap()
    }

    #[test]
    fn what_an_input_leaves_out_must_have_been_a_default() {
        let begins = |more| agrees(&spec(&format!("{OWN}{more}")).to_json(), false, &spec(OWN));
        assert!(begins("") && begins("[[islands]]\nalgorithm = 'portfolio'"));
        assert!(!begins("[[islands]]\nalgorithm = 'ga'") && !begins("[stop]\nevaluations = 500"));
    }

    #[test]
    fn a_written_island_finds_the_run_that_had_no_other() {
        let input = spec("[problem]\nkind = 'rps'\n[[islands]]\ncount = 2");
        let mut stored = input.to_json();
        assert!(stored["islands"].as_array_mut().unwrap().pop().is_some());
        assert!(stored["islands"][0]["count"] == 2 && agrees(&stored, false, &input));
    }
}
