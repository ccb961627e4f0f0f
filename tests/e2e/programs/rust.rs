//! A Rust program with a problem of its own: `examples/spring`.

use super::evaluations;
use crate::support::{Lab, assert_has, example, number, repository};

fn spring() -> Lab {
    let mut lab = Lab::new();
    lab.program = example("spring");
    std::fs::copy(repository("examples/spring/spring.toml"), lab.path("spring.toml")).unwrap();
    lab
}

#[test]
fn it_finds_the_lightest_known_spring() {
    let lab = spring();
    let result = lab.json("run spring.toml");
    let weight = number(&result["best"]["validation"]["mean"]);
    // With any number of turns, the least known weight is 0.012665.
    assert!((0.012665..0.0128).contains(&weight), "{result}");
    assert_eq!(result["best"]["feasible"], true);
    lab.write("best.json", lab.run("best 1"));
    assert_eq!(lab.json("eval spring --genome best.json")["mean"], weight);
}

#[test]
fn it_is_listed_and_gets_a_starter_spec() {
    let lab = spring();
    assert_has(&lab.run("problems"), &["spring", "command"]);
    lab.write("starter.toml", lab.run("init spring"));
    assert_has(&lab.run("check starter.toml"), &["wire", "coil", "turns"]);
}

#[test]
fn a_spec_may_change_its_bounds_but_not_its_types() {
    let lab = spring();
    let write = |line| lab.write("spec.toml", format!("[problem]\nkind = 'spring'\n{line}"));
    write("parameters.turns = { max = 4 }");
    lab.run("run spec.toml --set stop.evaluations=100 --set evaluation.record=all");
    let most = evaluations(&lab).iter().map(|row| row["turns"].as_u64().unwrap()).max();
    assert_eq!(most, Some(4));

    write("parameters.turns = { length = 2 }");
    assert_has(&lab.fail("check spec.toml", 2), &["in this program, `turns` is"]);
    write("parameters.turn = { max = 4 }");
    assert_has(&lab.fail("check spec.toml", 2), &["`turn`", "`turns`"]);
}

#[test]
fn only_the_same_build_works_for_its_run() {
    let (lab, stock, mut rebuilt) = (spring(), Lab::new(), Lab::new());
    let cluster = lab.serve("");
    let run = cluster.submit("spring.toml --set stop.generations=10");
    let join = |lab: &Lab| lab.spawn(&cluster.at("worker --threads 1"));

    let _stock = join(&stock);
    cluster.wait_for_notice(&run, "cannot build the problem");

    // Written by another process, since a file that ours has open when a test forks cannot be run.
    rebuilt.program = rebuilt.path("spring");
    let mut append = std::process::Command::new("sh");
    append.args(["-c", r#"cp "$0" "$1" && echo >> "$1""#]).args([&lab.program, &rebuilt.program]);
    assert!(append.status().unwrap().success());
    let _rebuilt = join(&rebuilt);
    cluster.wait_for_notice(&run, "its `spring` simulator is version");
    assert_eq!(cluster.status(&run)["episodes"], 0);

    let _same = join(&lab);
    lab.assert_undisturbed(&cluster.json(&format!("watch {run}")), "spring.toml");
}
