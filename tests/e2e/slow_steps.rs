//! A search step that takes a minute, beside everything else.

use serde_json::Value;

use crate::support::{Lab, assert_has, wait_until};

/// Its first update decomposes a covariance of 2,000 genes.
const SLOW: &str = "[problem]\nkind = 'function'\ndimensions = 2000\n\
    [[islands]]\nalgorithm = 'cmaes'\ndiagonal = false\npopulation = 400\n[stop]\ngenerations = 1";

#[test]
fn the_coordinator_its_workers_and_other_runs_go_on_during_a_slow_step() {
    let lab = Lab::new();
    lab.write("slow.toml", SLOW);
    lab.write("light.toml", "[problem]\nkind = 'function'\n[stop]\ngenerations = 50");
    let cluster = lab.serve("");
    let _worker = cluster.worker("");
    let ids = || -> Vec<Value> {
        let workers = cluster.json("workers");
        workers.as_array().unwrap().iter().map(|worker| worker["id"].clone()).collect()
    };
    let before = ids();
    let slow = cluster.submit("slow.toml");
    wait_until("the slow run's episodes", || cluster.metric("episodes_total") == 400.0);

    assert_has(&cluster.get("/healthz", ""), &["200 OK"]);
    lab.assert_undisturbed(&cluster.json("submit light.toml --wait"), "light.toml");
    assert_eq!(ids(), before);
    let cancelled = cluster.json(&format!("cancel {slow}"));
    assert_eq!(cancelled["generations"], 0, "all that came before the step's end");
}
