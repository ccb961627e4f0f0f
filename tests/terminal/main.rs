//! `archipel replay` and `archipel play`, in a real terminal and on pipes.

#![cfg(target_os = "linux")]

mod pipes;
mod pty;
mod tetris;

use std::fs;
use std::process::Command;

use pty::{CTRL_C, END, HOME, LEFT, RIGHT, Terminal};
use rustix::process::Signal;
use vt100::Color;

const ARCHIPEL: &str = env!("CARGO_BIN_EXE_archipel");
const REPLAY: [&str; 6] = ["replay", "rps", "--genome", "rock", "--set", "opponents=scissors"];

fn has_color(screen: &vt100::Screen) -> bool {
    let (rows, columns) = screen.size();
    let mut cells =
        (0..rows).flat_map(|row| (0..columns).filter_map(move |column| screen.cell(row, column)));
    cells.any(|cell| (cell.fgcolor(), cell.bgcolor()) != (Color::Default, Color::Default))
}

#[test]
fn a_replay_runs_pauses_steps_and_changes_speed() {
    let mut terminal = Terminal::archipel(&REPLAY);
    terminal.wait_for("q quit");
    terminal.press(HOME);
    let screen = terminal.wait_for("1/100 paused x1 ");
    assert!(screen.contains("Round 1 of 100") && screen.contains("R+ won with rock"), "{screen}");
    assert!(has_color(terminal.screen()));
    terminal.press(&[RIGHT, RIGHT, RIGHT, LEFT, "-"].concat());
    assert!(terminal.wait_for("3/100 paused x0.5 ").starts_with("R+R+R+. "));
    terminal.press("++++++++++ ");
    terminal.wait_for("100/100 end x64 ");
    terminal.press("q");
    assert_eq!(terminal.finish(), 0);
    assert!(terminal.screen().contents().ends_with("Score +100"));
}

#[test]
fn every_game_has_a_replay_that_an_interruption_ends_cleanly() {
    for problem in ["tetris", "rps", "pvz", "micromouse", "pincer"] {
        let mut terminal = Terminal::archipel(&["replay", problem]);
        terminal.wait_for("q quit");
        terminal.press(HOME);
        let first = terminal.wait_for(" paused x1 ");
        terminal.press(END);
        let last = terminal.wait_for(" end x1 ");
        let picture = |screen: &str| screen.rsplit_once('\n').unwrap().0.to_owned();
        assert_ne!(picture(&first), picture(&last), "{problem}");
        terminal.signal(Signal::TERM);
        assert_eq!(terminal.finish(), 130, "{problem}");
    }
}

#[test]
fn a_small_terminal_follows_the_focus_and_a_resize_shows_the_rest() {
    let mut command = Command::new(ARCHIPEL);
    command.args([
        "replay",
        "rps",
        "--genome",
        "rock",
        "--set",
        "opponents=cycle:sssssssssp",
        "--set",
        "rounds=90",
    ]);
    let mut terminal = Terminal::start(command.env("NO_COLOR", "1"), 20, 8);
    terminal.wait_for("q");
    terminal.press(END);
    let screen = terminal.wait_for("90/90 end");
    // Only the last round has empty places after it.
    assert!(screen.contains("R+R-. ."), "{screen}");
    assert!(screen.matches("R+").count() < 20 && !has_color(terminal.screen()));
    terminal.resize(80, 24);
    terminal.wait_until(|screen| screen.contents().matches("R+").count() == 81 + 1);
}

#[test]
fn a_person_plays_and_every_way_out_saves_the_game_and_restores_the_terminal() {
    type Exit = (fn(&mut Terminal), i32);
    let exits: [Exit; 7] = [
        (|terminal| terminal.press("q"), 0),
        (|terminal| terminal.press("\x1b"), 0),
        (|terminal| terminal.press(CTRL_C), 130),
        (|terminal| terminal.signal(Signal::INT), 130),
        (|terminal| terminal.signal(Signal::TERM), 130),
        (|terminal| terminal.signal(Signal::HUP), 130),
        (Terminal::hang_up, 130),
    ];
    for (leave, status) in exits {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("game.txt");
        let mut terminal = Terminal::archipel(&[
            "play",
            "rps",
            "--genome",
            "rock",
            "--save",
            file.to_str().unwrap(),
        ]);
        terminal.wait_for("r rock, p paper, s scissors");
        assert!(terminal.screen().alternate_screen());
        terminal.press("pPxs");
        terminal.wait_for("Your scissors loses to its rock");
        leave(&mut terminal);
        assert_eq!(terminal.finish(), status);
        assert!(fs::read_to_string(file).unwrap().ends_with("\np r\np r\ns r\n"));
        if status == 0 {
            terminal.wait_for("Your score is +1: 2 won, 1 lost, 0 tied");
        }
    }
}

#[test]
fn a_finished_game_stays_in_sight_and_takes_no_more_moves() {
    let mut terminal =
        Terminal::archipel(&["play", "rps", "--genome", "rock", "--set", "rounds=2"]);
    terminal.wait_for("q quit");
    terminal.press("pp");
    terminal.wait_for("The game is over");
    terminal.press("ssq");
    assert_eq!(terminal.finish(), 0);
    terminal.wait_for("Your score is +2");
}
