//! The same commands where there is no terminal.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::{ARCHIPEL, REPLAY};

fn start(folder: &Path, arguments: &[&str]) -> Child {
    let mut command = Command::new(ARCHIPEL);
    command.args(arguments).current_dir(folder);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// The exit status, standard output and standard error.
fn run(folder: &Path, arguments: &[&str], input: &str) -> (i32, String, String) {
    let mut child = start(folder, arguments);
    // A command that refuses its arguments may be gone before it reads.
    drop(child.stdin.take().unwrap().write_all(input.as_bytes()));
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn a_replay_is_plain_frames() {
    let (status, frames, _) = run(Path::new("."), &REPLAY, "");
    assert_eq!((status, frames.matches("\nRound ").count()), (0, 100));
    assert!(frames.starts_with("R+ won with rock") && frames.ends_with("Score +100\n"));
    assert!(!frames.contains('\x1b'));
}

#[test]
fn a_replay_shows_the_episode_that_eval_lists() {
    let folder = tempfile::tempdir().unwrap();
    let subject = ["rps", "--genome", "rock", "--set", "opponents=random", "--seed", "5"];
    let eval = [&["eval"], &subject[..], &["--episodes", "4", "--out", "episodes.csv"]].concat();
    assert_eq!(run(folder.path(), &eval, "").0, 0);
    let mut episodes = csv::Reader::from_path(folder.path().join("episodes.csv")).unwrap();
    let episodes: Vec<_> = episodes.records().map(Result::unwrap).collect();
    assert_eq!(episodes.len(), 4);
    for episode in episodes {
        let replay = [&["replay"], &subject[..], &["--episode", &episode[0], "--json"]].concat();
        let document: Value = serde_json::from_str(&run(folder.path(), &replay, "").1).unwrap();
        let score: f64 = episode[2].parse().unwrap();
        assert_eq!(document["frames"][99]["caption"][2], format!("Score {score:+}"));
    }
}

#[test]
fn only_a_seed_makes_two_games_alike() {
    let answers = |seed: &[&str]| {
        let play = [&["play", "rps", "--genome", "learner-ga"], seed].concat();
        run(Path::new("."), &play, &"r\np\np\ns\nr\ns\ns\np\nr\nr\n".repeat(10)).1
    };
    assert_eq!(answers(&["--seed", "3"]), answers(&["--seed", "3"]));
    assert_ne!(answers(&[]), answers(&[]));
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let mut child = start(Path::new("."), &[&REPLAY[..], &["--set", "rounds=3000"]].concat());
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn a_referee_gets_each_answer_before_its_next_move() {
    let mut child = start(Path::new("."), &["play", "rps"]);
    let mut input = child.stdin.take().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    let (mut last, mut wins) = ("r".to_owned(), 0);
    for _ in 0..1000 {
        writeln!(input, "{last}").unwrap();
        let answer = answers.next().unwrap().unwrap();
        wins += u32::from(["pr", "sp", "rs"].contains(&&*format!("{answer}{last}")));
        last = answer;
    }
    drop(input);
    assert!(child.wait().unwrap().success() && answers.next().is_none());
    assert!(wins > 950, "the default player won {wins} rounds against a copycat");
}

#[test]
fn a_saved_game_is_an_opponent() {
    let folder = tempfile::tempdir().unwrap();
    let play = ["play", "rps", "--genome", "beat-last", "--save", "me.txt"];
    let (status, answers, summary) = run(folder.path(), &play, "\u{feff}s\r\n\r\n Scissors \nS\np");
    assert_eq!((status, &*answers), (0, "r\nr\nr\nr\n"));
    assert!(summary.contains("-2: 1 won, 3 lost"), "{summary}");
    // A game without a move must not wipe out the saved one.
    assert_eq!(run(folder.path(), &play, "").0, 0);
    let eval = ["eval", "rps", "--genome", "rock", "--set", "opponents=recorded:me.txt", "--json"];
    let result: Value = serde_json::from_str(&run(folder.path(), &eval, "").1).unwrap();
    assert_eq!(result["mean"], 50.0);
}

#[test]
fn a_bad_line_is_named_and_the_rounds_before_it_are_saved() {
    let folder = tempfile::tempdir().unwrap();
    let play = ["play", "rps", "--genome", "rock", "--save", "me.txt"];
    let (status, answers, error) = run(folder.path(), &play, "p\n\nliz\x1bard\np\n");
    assert_eq!((status, &*answers), (2, "r\n"));
    assert!(
        error.contains("`liz\u{fffd}ard` is not a move") && error.contains("line 3"),
        "{error}"
    );
    assert!(fs::read_to_string(folder.path().join("me.txt")).unwrap().ends_with("\np r\n"));
}

#[test]
fn what_cannot_be_done_is_refused_before_the_first_move() {
    let folder = tempfile::tempdir().unwrap();
    for (arguments, expected) in [
        (&["play", "rps", "--save", "nowhere/me.txt"][..], "nowhere/me.txt"),
        (&["play", "rps", "--save", "."], "--save"),
        (&["play", "rps", "--json"], "leave --json out"),
        (&["play", "tetris"], "needs a terminal"),
        (&["play", "function"], "no game"),
        (&["replay", "function", "--genome", "[0]", "--set", "dimensions=1"], "no replay"),
    ] {
        let (status, answers, error) = run(folder.path(), arguments, "r\n");
        assert_eq!((status, &*answers), (2, ""));
        assert!(error.contains(expected), "{error}");
    }
}
