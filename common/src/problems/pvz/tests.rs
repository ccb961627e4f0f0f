use serde_json::Value;

use super::*;
use crate::registry::build;

fn references() -> Vec<Value> {
    serde_json::from_str(include_str!("schedules.json")).unwrap()
}

#[test]
fn every_reference_outcome_matches() {
    let references = references();
    assert_eq!(references.len(), 24);
    for case in references {
        let settings = format!("level = {}\ntiming = {}", case["level"], case["timing"]);
        let problem = build(&Kind, &settings).unwrap();
        let genome = problem.read_genome(&Node::root(case["schedule"].clone())).unwrap();
        let episode = Episode::validation(0, 0);
        assert_eq!(problem.details(&genome, episode), case["details"], "{settings}");
        assert_eq!(problem.write_genome(&genome), case["schedule"]);

        let outcome = problem.play(&genome, episode, &Cancel::default()).unwrap();
        let is_feasible = case["details"]["won"] == true && case["timing"] == "earliest";
        assert_eq!(outcome.violation == 0.0, is_feasible, "{settings}");
        assert_eq!(outcome.score, case["details"]["sun"].as_f64().unwrap());
    }
}
