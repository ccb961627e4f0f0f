//! Checks on the collection of contest mazes in the folder `ARCHIPEL_MAZES`.

use super::*;
use crate::micromouse::map::Map;

fn collection() -> (Files, Vec<NamedMaze>) {
    let folder = std::env::var("ARCHIPEL_MAZES").expect("set ARCHIPEL_MAZES to the mazes' folder");
    // Tests run in their package's folder, but people give paths from the workspace's.
    let files = Files::on_disk(std::path::Path::new("..").join(folder));
    let mazes = formats::load(".", &files).unwrap_or_else(|error| panic!("{error}"));
    (files, mazes)
}

#[test]
#[ignore = "needs the contest mazes, which are not in the repository"]
fn every_maze_gives_the_moves_in_expected_tsv() {
    let (files, mazes) = collection();
    let (expected, timing) = (files.source("expected.tsv").unwrap(), timing());
    let mut expected: Vec<&str> = expected.text().lines().skip(1).collect();
    expected.sort_unstable();
    assert_eq!(mazes.len(), expected.len());
    let (flood, explorers) = (preset("flood"), explorers(2));
    for ((name, maze), expected) in mazes.iter().zip(expected) {
        let (trial, _) = play(maze, &flood, &timing);
        let moves = match (maze.shortest(), &trial.sprint) {
            (Some(shortest), Some(_)) => format!("{shortest}\t{}", trial.search.moves),
            _ => "none\tnone".into(),
        };
        let Grid { width, height } = maze.grid;
        assert_eq!(format!("{}\t{width}x{height}\t{moves}", &name[2..]), expected);
        for strategy in &explorers {
            assert_sound(&play(maze, strategy, &timing).0, &timing);
            assert_sound(&play(&maze.mirrored(), strategy, &timing).0, &timing);
        }
    }
}

/// The score of a mouse that is told the whole maze, and so goes the quickest way and back.
fn ideal(maze: &Maze, timing: &Timing) -> Option<f64> {
    let mut map = Map::initial(maze);
    if map.start != maze.start {
        map.mirror();
    }
    (0..).zip(&maze.walls).for_each(|(cell, &walls)| map.record(cell, walls));
    let steady = Timing::read(&mut Node::root(json!({ "top_speed": 0.5 })).table().unwrap());
    let one_way = sprint::known(&map, &steady.unwrap())?.seconds;
    // The way back lacks the turn with which the way there may begin.
    Some(timing.score(2.0 * one_way - timing.about_turn, sprint::known(&map, timing)?.seconds))
}

/// With `--nocapture`, it prints how much there is to gain over `flood`.
#[test]
#[ignore = "needs the contest mazes, which are not in the repository"]
fn no_mouse_beats_one_that_is_told_the_maze() {
    let (timing, flood, explorers) = (timing(), preset("flood"), explorers(2));
    let (mut ideals, mut floods) = (0.0, 0.0);
    for (name, maze) in collection().1 {
        let Some(ideal) = ideal(&maze, &timing) else { continue };
        let score = |strategy| play(&maze, strategy, &timing).0.score();
        assert!(explorers.iter().all(|strategy| score(strategy) >= ideal - 1e-9), "{name}");
        (ideals, floods) = (ideals + ideal, floods + score(&flood));
    }
    println!("told the maze, a mouse gains {:.1}% over `flood`", 100.0 * (1.0 - ideals / floods));
}
