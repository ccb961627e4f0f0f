//! A worker's processes, over all its runs.

use super::{SPEC, lab_with, program};
use crate::support::assert_has;

const NOTE_START: &str = "[ $id = 1 ] && echo $ARCHIPEL_SLOT >> starts";

#[test]
fn runs_of_one_program_share_its_processes() {
    let lab = lab_with(NOTE_START);
    let cluster = lab.serve("");
    cluster.json("submit sim.toml --repeat 20");
    let _worker = cluster.worker_with("worker --threads 2 --offer sim.toml");
    (1..=20).for_each(|run| _ = cluster.json(&format!("watch {run}")));
    let starts = lab.read("starts");
    assert!(["0\n", "0\n1\n", "1\n0\n"].contains(&starts.as_str()), "{starts}");
}

#[test]
fn two_programs_take_turns_on_one_thread() {
    let lab = lab_with(NOTE_START);
    lab.write("other.toml", SPEC.replace("sim", "other"));
    lab.write("other.sh", program(NOTE_START));
    let cluster = lab.serve("");
    let runs = ["sim", "other"]
        .map(|name| cluster.submit(&format!("{name}.toml --set stop.generations=200")));
    let _worker = cluster.worker_with("worker --threads 1 --offer sim.toml --offer other.toml");
    let seconds =
        runs.map(|run| cluster.json(&format!("watch {run}"))["seconds"].as_f64().unwrap());
    // A process gives way after 2 s, or after 0.2 s without work.
    let starts = lab.read("starts");
    assert!(starts.lines().count() as f64 <= 4.0 + 5.0 * seconds[0].max(seconds[1]), "{starts}");
    assert!(starts.lines().all(|slot| slot == "0"));
}

#[test]
fn infinite_scores_rank_last_and_the_process_stays() {
    let lab = lab_with(&format!("{NOTE_START}; [ $((x % 3)) = 2 ] && reply inf && continue"));
    let result = lab.json("run sim.toml --threads 1 --set stop.generations=10");
    // A process is replaced only if it gets a genome again before it has scored another.
    let starts = lab.read("starts").lines().count() as u64;
    assert!(result["failures"].as_u64() >= Some(3 * starts), "{starts} starts for {result}");
    assert_eq!(result["reproducible"], true);
}

#[test]
fn a_program_has_the_limit_on_open_files_with_which_its_command_began() {
    let lab = lab_with("reply $(ulimit -n); continue");
    for command in ["run sim.toml --listen 127.0.0.1:0", "run sim.toml", "eval sim.toml"] {
        let ended = lab.spawn_limited("-S -n 345", command).wait().expect_status(0);
        assert_has(&ended.stdout, &["345"]);
    }
}
