//! Replays, and the game for a person.

use archipel_core::view::{Frame, GameMode, KeyPress};

use super::*;
use crate::testing::text;

fn replay(settings: &str) -> (Replay, Outcome) {
    let (problem, episode) = (problem(settings), Episode::validation(1, 0));
    let genome = problem.preset("dt-10").unwrap();
    let outcome = play(&problem, &genome, 0);
    (problem.replays.as_ref().unwrap().replay(&genome, episode), outcome)
}

fn tick(game: &mut dyn Game) {
    let GameMode::RealTime(game) = game.mode() else { panic!("it moves by itself") };
    game.tick();
}

fn press(game: &mut dyn Game, keys: &str) {
    for key in keys.chars() {
        game.press(match key {
            '<' => KeyPress::Left,
            '>' => KeyPress::Right,
            '^' => KeyPress::Up,
            other => KeyPress::Char(other),
        });
    }
}

/// Five O pieces side by side.
const TWO_LINES: &str = "<<< < > >>> >>>>> ";

#[test]
fn a_long_replay_shows_both_ends_of_the_scored_game() {
    let (replay, outcome) = replay("height = 14\nmax_pieces = 5000\nlookahead = 2\nbeam = 2");
    let (first, last) = (&replay.frames[0], replay.frames.last().unwrap());
    assert!(replay.frames.len() < 5000);
    assert!(replay.frames.iter().all(|frame| frame.tiles.len() == first.tiles.len()));
    assert_eq!(first.caption[1], "Showing the first 111 and the last 111 pieces");
    let end = format!("Stopped at max_pieces: {} lines, 5000 pieces", outcome.score);
    assert_eq!(last.caption[0], end);
}

#[test]
fn a_replay_shows_the_way_of_a_tuck() {
    let has_trail = |frame: &Frame| text(frame).concat().contains("::");
    let trails = |moves| -> Vec<Frame> {
        let games = (6..10).map(|height| replay(&format!("height = {height}\nmoves = '{moves}'")));
        games.flat_map(|(replay, _)| replay.frames).filter(has_trail).collect()
    };
    let tucks = trails("tuck");
    assert!(!tucks.is_empty() && tucks.iter().all(|frame| frame.caption[0].ends_with("tuck")));
    assert!(trails("drop").is_empty());
}

#[test]
fn a_person_clears_lines_and_loses_at_the_top() {
    let problem = problem("height = 4\npieces = 'OOOOOOOOO'");
    let mut game = problem.games.as_ref().unwrap().game(None, 1);
    press(&mut *game, TWO_LINES);
    assert_eq!((game.summary().as_str(), game.is_over()), ("Lines: 2", false));

    press(&mut *game, "p");
    let paused = game.frame();
    press(&mut *game, "< ");
    tick(&mut *game);
    assert_eq!(game.frame(), paused);

    press(&mut *game, "p");
    (0..20).for_each(|_| tick(&mut *game));
    assert_eq!((game.summary().as_str(), game.is_over()), ("Game over. Lines: 2", true));
}

#[test]
fn cleared_lines_go_over_as_garbage() {
    let problem = problem("height = 12\npieces = 'OOOOOOOOOOOO'");
    let garbage = |game: &dyn Game, half: usize| -> usize {
        let rows = text(&game.frame());
        rows.iter().map(|row| row[half * 30..][..30].matches("##").count()).sum()
    };
    let mut both_clear = problem.games.as_ref().unwrap().game(problem.preset("dt-10").ok(), 1);
    press(&mut *both_clear, TWO_LINES);
    assert_eq!([garbage(&*both_clear, 0), garbage(&*both_clear, 1)], [18, 18]);

    let mut one_clears = problem.games.as_ref().unwrap().game(problem.preset("dt-10").ok(), 1);
    press(&mut *one_clears, "     ");
    assert_eq!([garbage(&*one_clears, 0), garbage(&*one_clears, 1)], [18, 0]);
    press(&mut *one_clears, " ");
    assert_eq!(one_clears.summary(), "The machine wins. Lines: you 0, the machine 2");
}

#[test]
fn no_keys_break_a_game() {
    let mut stream = archipel_core::random::Stream::new(1);
    for seed in 0..300 {
        let problem = problem(&format!("height = {}\nlookahead = 2", [4, 5, 20][seed % 3]));
        let mut game =
            problem.games.as_ref().unwrap().game(problem.preset("bcts").ok(), seed as u64);
        while !game.is_over() {
            press(&mut *game, ["<<<", ">>>", "^", "z", " "][stream.below(5)]);
            tick(&mut *game);
            assert_eq!(game.frame().width, 30);
        }
    }
}
