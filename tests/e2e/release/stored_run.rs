//! A run that a release has stored: what it must still show, and what it means that it goes on.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::tables::Table;
use crate::support::{Lab, number};

/// Keys of a status that each release works out in its own way.
const DERIVED: [&str; 6] =
    ["notices", "progress", "seconds_left", "replayable", "hypervolume", "reference"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StoredRun {
    pub name: String,
    /// Its status in the store.
    pub stopped: Value,
    /// A command line with which a user of the release would continue it.
    pub line: String,
    /// The option that offers its command, if it has one. The folder in the store is long gone.
    pub offer: String,
    /// The `[problem]` table of its resolved spec, where that was recorded.
    pub problem: Option<Value>,
    /// The winner's kept files, by path.
    pub files: BTreeMap<String, String>,
}

impl StoredRun {
    pub fn id(&self) -> &str {
        self.stopped["run"].as_str().unwrap()
    }

    pub fn count(&self, key: &str) -> u64 {
        self.stopped[key].as_u64().unwrap()
    }

    pub fn is_finished(&self) -> bool {
        self.stopped["state"] == "finished"
    }

    /// Whether a test can afford the rest of its search.
    pub fn is_near_its_end(&self) -> bool {
        self.stopped["progress"].as_f64().is_some_and(|progress| progress >= 0.6)
    }

    /// The command that ends it soon, with little validation.
    pub fn extend_by(&self, generations: u64) -> String {
        let (run, end) = (self.id(), self.count("generations") + generations);
        format!("extend {run} --set stop.generations={end} --set evaluation.validation_episodes=2")
    }

    #[track_caller]
    pub fn assert_shows_as_left(&self, status: &Value) {
        let is_front = self.stopped["front"].is_array();
        for (key, released) in self.stopped.as_object().unwrap() {
            let path = format!("{}.{key}", self.name);
            let Some(present) = status.get(key) else { panic!("{path} is gone") };
            // A front's best is picked from its members whenever it is shown.
            if !(DERIVED.contains(&key.as_str()) || is_front && key == "best") {
                assert_includes(present, released, &path);
            }
        }
        let details = status["notice_details"].as_array().unwrap();
        let texts: Vec<&Value> = details.iter().map(|notice| &notice["text"]).collect();
        assert_eq!(serde_json::json!(texts), status["notices"], "{}", self.name);
        let tells_of_change = status["notices"].to_string().contains("its program was changed");
        assert_eq!(tells_of_change, status["changes"] != serde_json::json!([]), "{}", self.name);
    }

    #[track_caller]
    pub fn assert_keeps_its_problem(&self, lab: &Lab) {
        if let Some(problem) = &self.problem {
            let spec = lab.json(&format!("status {} --spec", self.id()));
            assert_includes(&spec["problem"], problem, &self.name);
        }
    }

    /// Checks that `go_on` brings this very run to an end, and that nothing it had is lost on the way.
    #[track_caller]
    pub fn assert_goes_on(&self, lab: &Lab, go_on: impl FnOnce() -> Value) -> Value {
        let (before, result) = (self.tables(lab), go_on());
        self.assert_went_on(lab, &before, &result);
        result
    }

    #[track_caller]
    pub fn assert_went_on(&self, lab: &Lab, before: &[Table], result: &Value) {
        let name = &self.name;
        assert_eq!(result["run"], self.id(), "{name} began anew");
        assert_eq!(result["state"], "finished", "{name}: {result}");
        assert!(result["best"]["validation"].is_object(), "{name} has no result: {result}");

        let added = |key| number(&result[key]) - number(&self.stopped[key]);
        // One that was stopped in its finals may have no search left.
        let has_searched = added("generations") > 0.0 && added("evaluations") > added("failures");
        let had_ended = self.stopped["progress"] == 1.0 && added("evaluations") == 0.0;
        assert!(has_searched || had_ended, "{name} did not go on: {result}");

        let after = self.tables(lab);
        for (after, before) in after.iter().zip(before) {
            after.assert_begins_with(before, name);
            assert_eq!(after.rows() > before.rows(), has_searched, "the new rows of {name}");
        }
        if let [[_, before], [_, after]] = [before, &after[..]] {
            assert_eq!(before.rows() as u64, self.count("evaluations"), "{name}");
            assert_eq!(after.rows(), result["evaluations"], "{name}");
        }
        // On a folder of mazes, micromouse is noisy although nothing is held out.
        if self.stopped["held_out"] == false && self.stopped["problem"] != "micromouse" {
            self.assert_no_worse(result);
        }
    }

    /// Its history, and its evaluations if it records them.
    pub fn tables(&self, lab: &Lab) -> Vec<Table> {
        let spec = lab.json(&format!("status {} --spec", self.id()));
        let recorded = (spec["evaluation"]["record"] == "all").then_some("evaluations");
        let export = |name| Table::read(&lab.run(&format!("export {} --table {name}", self.id())));
        ["history"].into_iter().chain(recorded).map(export).collect()
    }

    #[track_caller]
    pub fn assert_no_worse(&self, result: &Value) {
        let (before, after) = (least_costs(&self.stopped), least_costs(result));
        let is_no_worse = before.iter().zip(&after).all(|(before, after)| after <= before);
        assert!(is_no_worse, "{} fell from {before:?} to {after:?}", self.name);
    }
}

/// The least cost that a feasible genome has in each objective, or infinity if none is feasible.
fn least_costs(status: &Value) -> Vec<f64> {
    let cost =
        |goal: &Value, score| if goal == "minimize" { number(score) } else { -number(score) };
    let Some(front) = status["front"].as_array() else {
        let best = Some(&status["best"]).filter(|best| best["feasible"] == true);
        return vec![
            best.map_or(f64::INFINITY, |best| cost(&status["goal"], &best["search_score"])),
        ];
    };
    let least = |(name, goal): (&String, &Value)| {
        front.iter().map(|member| cost(goal, &member["scores"][name])).fold(f64::INFINITY, f64::min)
    };
    status["objectives"].as_object().unwrap().iter().map(least).collect()
}

/// Checks that two documents are equal, but for keys that were added since the release, and for
/// zeros that stood for an unknown error or a missing score and are now null.
#[track_caller]
fn assert_includes(present: &Value, released: &Value, path: &str) {
    match (present, released) {
        (Value::Object(present), Value::Object(released)) => {
            for (key, released) in released {
                let path = format!("{path}.{key}");
                let Some(present) = present.get(key) else { panic!("{path} is gone") };
                let may_be_unknown = ["stderr", "mean", "score", "search_score"].contains(&&**key);
                if !(may_be_unknown && present.is_null() && released == 0.0) {
                    assert_includes(present, released, &path);
                }
            }
        }
        (Value::Array(present), Value::Array(released)) if present.len() == released.len() => {
            for (index, (present, released)) in present.iter().zip(released).enumerate() {
                assert_includes(present, released, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(present, released, "{path} differs from the release's, on the right"),
    }
}
