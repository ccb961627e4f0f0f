mod contest_mazes;
mod generators;
mod strategies;

use archipel_core::input::Bundle;

use super::maze::{Direction, Grid};
use super::*;
use crate::testing::{self, ByName, build};

fn timing() -> Timing {
    Timing::read(&mut Table::default()).unwrap()
}

fn preset(name: &str) -> Strategy {
    Strategy::of(&genome::of_preset(name).unwrap()).unwrap()
}

/// The presets that solve every maze, and random genomes.
fn explorers(random: usize) -> Vec<Strategy> {
    let mut stream = Stream::new(1);
    let sampled = (0..random).map(|_| Strategy::of(&genome::space().sample(&mut stream)).unwrap());
    ["centripetal", "flood", "centripetal-flood"].map(preset).into_iter().chain(sampled).collect()
}

fn generated(side: usize, seed: u64) -> Maze {
    Generator::Simple.generate(side, &mut Stream::new(seed))
}

fn drawn(text: &str) -> Maze {
    formats::parse("test.txt", text.as_bytes()).unwrap()
}

fn empty(side: usize) -> Maze {
    let grid = Grid { width: side, height: side };
    Maze::new(grid, (0..grid.cells()).map(|cell| grid.rim(cell)).collect())
}

/// Random walls, start and goal, which may be sealed off from each other.
fn scattered(stream: &mut Stream) -> Maze {
    let mut maze = empty(4 + stream.below(6));
    let density = stream.between(0.1, 0.5);
    for (cell, side) in inner_sides(maze.grid) {
        maze.set_wall(cell, side, stream.chance(density));
    }
    let mut cells: Vec<usize> = (0..maze.grid.cells()).collect();
    stream.shuffle(&mut cells);
    (maze.start, maze.goal) = (cells[0], cells[1..2 + stream.below(3)].to_vec());
    maze
}

fn inner_sides(grid: Grid) -> impl Iterator<Item = (usize, Direction)> {
    let sides =
        (0..grid.cells()).flat_map(|cell| [(cell, Direction::North), (cell, Direction::East)]);
    sides.filter(move |&(cell, side)| grid.neighbour(cell, side).is_some())
}

/// The trial, and every cell that the mouse stood in before the sprint.
fn play<'a>(maze: &'a Maze, strategy: &'a Strategy, timing: &'a Timing) -> (Trial<'a>, Vec<usize>) {
    let mut trail = Vec::new();
    let trial = Trial::play(maze, strategy, timing, &Cancel::default(), |trial| {
        trail.push(trial.cell);
        assert!(trail.len() < 1_000_000, "the mouse runs in circles");
    });
    (trial, trail)
}

/// The left wall leads to the goal the long way round. The way by the right has a dead end.
const SMALL: &str = "\
o---o---o---o---o
|             G |
o   o---o---o   o
|   |       |   |
o   o   o---o   o
|               |
o   o---o---o---o
| S |           |
o---o---o---o---o";

/// Checks that the mouse came home, and that its sprint is a real route with the time stated.
fn assert_sound(trial: &Trial, timing: &Timing) {
    let maze = trial.maze;
    assert_eq!(trial.sprint.is_some(), maze.shortest().is_some());
    let Some(route) = &trial.sprint else { return };
    let (mut cell, mut heading, mut seconds) = (maze.start, Direction::North, 0.0);
    assert_eq!(trial.cell, cell);
    for straight in route.moves.chunk_by(|a, b| a.0 == b.0) {
        seconds += timing.turn(heading, straight[0].0) + timing.straights[straight.len()];
        for &(side, next) in straight {
            assert!(!maze.walls[cell].has(side) && trial.mouse.map.has_seen(cell, next));
            (cell, heading) = (maze.grid.step(cell, side), side);
        }
    }
    assert!(maze.goal.contains(&cell) && (seconds - route.seconds).abs() < 1e-9);
}

#[test]
fn validation_plays_each_held_out_maze_once_and_the_search_none() {
    let names = ["seen/a.txt", "seen/b.txt", "new/a.txt", "new/b.txt", "new/c.txt"];
    let open = "o---o---o---o---o\n".to_owned()
        + &["|               |\n"; 4].join("o   o   o   o   o\n")
        + "o---o---o---o---o\n";
    let text = |name: &str| if name.starts_with("seen") { &open } else { SMALL };
    let others = [("seen/copy.txt", SMALL), ("seen/LICENSE.txt", "MIT")];
    let all = names.map(|name| (name, text(name))).into_iter().chain(others);
    let contents = all.map(|(name, text)| (name.into(), text.as_bytes().to_vec().into())).collect();
    let files = Files::bundled(Bundle { contents, ..Bundle::default() });
    let build = |settings| Kind.build(&mut Node::root(settings).table().unwrap(), &files).unwrap();
    let problem = build(json!({ "maze": "seen", "validation_maze": "new" }));
    let flood = problem.preset("flood").unwrap();
    let played = |purpose, episodes| -> Vec<Value> {
        let episode = |index| Episode::derive(7, purpose, 0, 0, index);
        (0..episodes)
            .map(|index| {
                problem.replays.as_ref().unwrap().details(&flood, episode(index))["maze"].take()
            })
            .collect()
    };
    assert_eq!(played(Purpose::Validation, 3), names[2..]);
    assert_eq!(problem.defaults.as_ref().unwrap().validation_episodes, 3);
    for played in [Purpose::Search, Purpose::Selection].map(|purpose| played(purpose, 30)) {
        assert!(
            names.iter().all(|&name| played.contains(&name.into()) == name.starts_with("seen"))
        );
        assert!(!played.contains(&"seen/copy.txt".into()));
    }
    assert!(problem.holds_out && !build(json!({ "maze": "seen" })).holds_out);
    assert!(problem.domain.noisy && !build(json!({ "maze": "seen/a.txt" })).domain.noisy);
}

#[test]
fn genomes_survive_json_and_bad_ones_are_refused() {
    let problem = build(&Kind, "").unwrap();
    let presets = genome::PRESETS.map(|preset| problem.preset(preset.name).unwrap());
    assert!(presets[2..].iter().all(|genes| problem.domain.space.contains(genes)));
    for genes in presets.into_iter().chain([problem.domain.sample(&mut Stream::new(1)).into()]) {
        assert_eq!(
            problem
                .notation
                .read_genome(&Node::root(problem.notation.write_genome(&genes)))
                .unwrap(),
            genes
        );
    }
    for bad in [json!({ "unknown_cost": 0 }), json!({ "follow": "left", "doubt": 0 }), json!([1])] {
        assert!(problem.notation.read_genome(&Node::root(bad)).is_err());
    }
    assert!(build(&Kind, "top_speed = 0.1").is_err());
}

#[test]
fn a_replay_shows_walls_as_they_are_found_and_ends_with_the_sprint() {
    let replay = replay::replay("small", &drawn(SMALL).mirrored(), &preset("flood"), &timing());
    let row = |frame: usize, row: usize| testing::text(&replay.frames[frame]).remove(row);
    assert_eq!(row(0, 3), "##  ::      ::  ##");
    assert_eq!(row(2, 3), "##  ::      ##/\\##");
    assert_eq!(row(replay.frames.len() - 1, 1), "##<=************##");
}
