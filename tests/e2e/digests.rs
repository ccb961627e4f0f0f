//! One digest, whatever the cluster.

use crate::support::{ENDLESS, Lab, assert_same};

const SEARCH: &str = r#"
[[islands]]
algorithm = "ga"
count = 2
population = 6

[[islands]]
algorithm = "sa"
population = 4

[migration]
every = 2
lag = 1

[evaluation]
episodes = 2
validation_episodes = 8

[stop]
generations = 5
"#;

fn one_digest(problem: &str) {
    let lab = Lab::new();
    lab.write("spec.toml", format!("[problem]\n{problem}\n{SEARCH}"));
    let cluster = lab.serve("");
    let mut workers =
        vec![cluster.worker(""), cluster.worker(""), cluster.worker("ARCHIPEL_SIMD=off")];
    let run = cluster.submit(&format!("spec.toml {ENDLESS}"));
    cluster.advance(&run);
    workers.push(cluster.worker(""));
    workers[0].kill();
    cluster.advance(&run);
    let result = cluster.finish(&run);

    let same = format!("spec.toml --set stop.generations={}", result["generations"]);
    workers.drain(..3);
    assert_same(&cluster.json(&format!("submit {same} --wait")), &result);
    for line in ["run --threads 1", "run --threads 2", "ARCHIPEL_SIMD=off run"] {
        assert_same(&lab.json(&format!("{line} {same} --store local")), &result);
    }
    let seeds = lab.json("run spec.toml --repeat 2 --store local");
    assert_eq!([&seeds[0]["seed"], &seeds[1]["seed"]], [1, 2]);
    assert_ne!(seeds[0]["digest"], seeds[1]["digest"]);
    assert_same(&lab.json("run spec.toml --seed 2 --store local"), &seeds[1]);
}

#[test]
fn tetris() {
    one_digest("kind = 'tetris'\nheight = 6");
}

#[test]
fn rock_paper_scissors() {
    one_digest("kind = 'rps'");
}

#[test]
fn plants_vs_zombies() {
    one_digest("kind = 'pvz'");
}

#[test]
fn micromouse() {
    one_digest("kind = 'micromouse'\nsize = 8");
}

#[test]
fn pincer() {
    one_digest("kind = 'pincer'\nsize = 30\nticks = 30");
}

#[test]
fn a_local_run_that_others_join() {
    let lab = Lab::rigged();
    let mut run = lab.spawn(&format!("run spec.toml --json --threads 0 --listen {}:0", lab.host));
    run.wait_to_say("no worker is connected");
    let said = run.stderr();
    let address =
        said.lines().find_map(|line| line.strip_prefix("Listening for workers on ")).unwrap();
    let _worker = lab.spawn(&format!("worker --coordinator {address}"));
    lab.assert_undisturbed(&run.wait().expect_status(0).json(), "spec.toml");
}
