//! `archipel play tetris`, the game that moves by itself.

use std::process::Command;

use super::ARCHIPEL;
use super::pty::{CTRL_C, LEFT, Terminal};

/// The columns of the person's board.
const BOARD: usize = 24;

/// Without colour, pieces are `[]` and garbage is `##`.
fn start(arguments: &[&str]) -> Terminal {
    let mut command = Command::new(ARCHIPEL);
    command.args(["play", "tetris", "--seed", "1"]).args(arguments).env("NO_COLOR", "1");
    let mut terminal = Terminal::start(&mut command, 80, 24);
    terminal.wait_for("Lines: ");
    terminal
}

/// The rows and columns at which the person's board shows `tile`.
fn places(screen: &vt100::Screen, tile: &str) -> Vec<(usize, usize)> {
    let rows = screen.rows(0, BOARD as u16).enumerate();
    let in_row = |(row, text): (usize, String)| -> Vec<_> {
        text.match_indices(tile).map(|(column, _)| (row, column)).collect()
    };
    rows.flat_map(in_row).collect()
}

#[test]
fn alone_a_piece_falls_by_itself_and_follows_the_keys() {
    let mut terminal = start(&[]);
    terminal.wait_until(|screen| places(screen, "[]").iter().any(|&(row, _)| row > 2));
    terminal.press(&LEFT.repeat(9));
    terminal.wait_until(|screen| places(screen, "[]").iter().any(|&(_, column)| column == 2));
    terminal.press(&" ".repeat(40));
    terminal.wait_for("The game is over");
    terminal.press("q");
    assert_eq!(terminal.finish(), 0);
    assert_eq!(terminal.screen().contents(), "Game over. Lines: 0");
}

#[test]
fn a_genome_plays_beside_the_person_and_sends_its_lines_over() {
    let mut terminal = start(&["--genome", "dellacherie"]);
    terminal.press(&" ".repeat(40));
    let screen = terminal.wait_for("The machine wins");
    let (_, lines) = screen.split_once("The machine wins. Lines: you 0, the machine ").unwrap();
    let lines: usize = lines.split_whitespace().next().unwrap().parse().unwrap();
    // The last rows that were sent may have found no room.
    let garbage = places(terminal.screen(), "##").len();
    assert!((1..=lines).any(|rows| garbage == 9 * rows), "{screen}");
    assert_eq!(screen.matches("+--------------------+").count(), 2, "{screen}");
    terminal.press(CTRL_C);
    assert_eq!(terminal.finish(), 130);
}

#[test]
fn a_game_that_cannot_be_saved_says_so_before_it_starts() {
    let mut terminal = Terminal::archipel(&["play", "tetris", "--save", "game.txt"]);
    assert_eq!(terminal.finish(), 2);
    terminal.wait_for("this game cannot be saved");
}
