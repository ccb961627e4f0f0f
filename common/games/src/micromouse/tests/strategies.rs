use super::*;
use crate::micromouse::genome::Explorer;
use crate::micromouse::map::Map;

#[test]
fn the_score_adds_up() {
    let (maze, strategy, timing) = (drawn(SMALL), preset("left-hand"), timing());
    let (trial, trail) = play(&maze, &strategy, &timing);
    assert_eq!(trail, [0, 4, 8, 12, 13, 14, 15, 11, 7, 6, 5, 4, 0]);
    // Three cells are too short for the top speed: the peak is at √(0.5² + 3 × 0.54) m/s.
    let sprint = 2.0 * (2.0 * (1.87f64.sqrt() - 0.5) / 3.0) + 0.2;
    let (search, back) = (6.0 * 0.36 + 0.2, 6.0 * 0.36 + 3.0 * 0.2 + 0.6);
    assert!((trial.score() - (sprint + (search + back + sprint) / 30.0)).abs() < 1e-12);
    // Reaching 3 m/s and braking again take 5/3 s and 35/12 m.
    assert!((timing.straights[30] - (5.0 / 3.0 + (5.4 - 35.0 / 12.0) / 3.0)).abs() < 1e-12);
}

#[test]
fn the_right_hand_takes_the_other_way() {
    let (maze, strategy, timing) = (drawn(SMALL), preset("right-hand"), timing());
    assert_eq!(play(&maze, &strategy, &timing).1[..7], [0, 4, 5, 6, 7, 11, 15]);
}

#[test]
fn wall_followers_give_up_on_a_goal_that_stands_free() {
    let (maze, timing) = (empty(6), timing());
    for strategy in ["left-hand", "right-hand"].map(preset) {
        let (trial, _) = play(&maze, &strategy, &timing);
        assert!(trial.has_failed() && trial.search.moves == 20);
        assert!(trial.score() > timing.forfeit(36));
    }
}

#[test]
fn the_centripetal_rule_goes_by_quadrant_and_heading() {
    let (maze, strategy, timing) = (empty(6), preset("centripetal"), timing());
    // North while that leads inward, then east, since it is in the top left quadrant.
    assert_eq!(play(&maze, &strategy, &timing).1[..6], [0, 6, 12, 18, 19, 20]);
}

#[test]
fn the_fusion_stays_out_of_branches_that_cannot_reach_the_goal() {
    let maze = drawn(
        "o---o---o---o---o---o
         |           |     G |
         o   o---o   o   o   o
         |   |       |       |
         o   o   o   o   o   o
         |   |       |       |
         o   o---o   o   o   o
         |           |       |
         o   o---o---o   o   o
         | S                 |
         o---o---o---o---o---o"
            .replace("\n         ", "\n")
            .as_str(),
    );
    let (fusion, centripetal, timing) =
        (preset("centripetal-flood"), preset("centripetal"), timing());
    let (trial, trail) = play(&maze, &fusion, &timing);
    let pocket = [maze.grid.cell(1, 2), maze.grid.cell(1, 3)];
    assert!(
        pocket.iter().all(|&cell| trial.mouse.map.cells[cell].closed && !trail.contains(&cell))
    );
    let (_, trail) = play(&maze, &centripetal, &timing);
    assert!(pocket.iter().all(|cell| trail.contains(cell)));
}

#[test]
fn flood_floods_exactly_when_a_distance_changes() {
    let (strategy, timing) = (preset("flood"), timing());
    for maze in (0..8).map(|seed| generated(8, seed)).filter(|maze| maze.start == 0) {
        let (mut last, mut changes) = (Vec::new(), 0);
        Trial::play(&maze, &strategy, &timing, &Cancel::default(), |trial| {
            if trial.back.is_none() {
                assert_eq!(trial.mouse.floods, changes);
                let walls = trial.mouse.map.cells.iter().map(|cell| cell.walls).collect();
                let known = Maze::new(maze.grid, walls);
                let distances: Vec<_> =
                    (0..64).map(|start| Maze { start, ..known.clone() }.shortest()).collect();
                changes += u32::from(distances != last);
                last = distances;
            }
        });
        assert!(changes > 3);
    }
}

#[test]
fn walls_that_the_mouse_never_stood_beside_change_nothing() {
    let (timing, mut flipped) = (timing(), 0);
    let followers = ["left-hand", "right-hand"].map(preset);
    for (seed, strategy) in (0..).zip(explorers(40).iter().chain(&followers)) {
        let maze = generated(16, seed);
        let (trial, trail) = play(&maze, strategy, &timing);
        // Also part of the way, so that a look ahead at a wall that it meets later would show.
        for known in [5, trail.len() / 4, trail.len() / 2, trail.len()] {
            let (mut other, stood) = (maze.clone(), &trail[..known]);
            for (cell, side) in inner_sides(maze.grid) {
                if !stood.contains(&cell) && !stood.contains(&maze.grid.step(cell, side)) {
                    other.set_wall(cell, side, !maze.walls[cell].has(side));
                    flipped += 1;
                }
            }
            let (other_trial, other_trail) = play(&other, strategy, &timing);
            assert!(other_trail.iter().take(known + 1).eq(trail.iter().take(known + 1)));
            if known == trail.len() && trial.sprint.is_some() {
                assert_eq!(other_trial.score(), trial.score());
            }
        }
    }
    assert!(flipped > 10_000);
}

#[test]
fn the_corner_is_inferred_from_the_first_side_opening() {
    let (left, timing) = (drawn(SMALL), timing());
    let right = left.mirrored();
    let briefed = |maze| (Map::initial(maze).start, Map::initial(maze).goal);
    assert_eq!(briefed(&left), briefed(&right));
    for (maze, strategy) in
        explorers(8).iter().flat_map(|strategy| [(&left, strategy), (&right, strategy)])
    {
        let trial = Trial::play(maze, strategy, &timing, &Cancel::default(), |trial| {
            let has_moved = trial.search.moves > 0;
            assert_eq!(trial.mouse.knows_corner, has_moved);
            assert_eq!(trial.mouse.cell, if has_moved { trial.cell } else { 0 });
        });
        assert_eq!(trial.sprint.unwrap().moves.last().unwrap().1, maze.goal[0]);
    }
}

#[test]
fn every_genome_solves_what_can_be_solved_and_gives_up_on_the_rest() {
    let (timing, mut stream, mut sealed) = (timing(), Stream::new(2), 0);
    for strategy in explorers(300) {
        for side in 4..14 {
            let (contest, wild) = (generated(side, stream.bits()), scattered(&mut stream));
            assert!(contest.shortest().is_some());
            sealed += usize::from(wild.shortest().is_none());
            for maze in [contest, wild] {
                assert_sound(&play(&maze, &strategy, &timing).0, &timing);
            }
        }
    }
    assert!(sealed > 100);
}

/// The fastest of all routes that enter no cell twice.
fn brute_force(
    maze: &Maze,
    timing: &Timing,
    path: &mut Vec<usize>,
    heading: Direction,
    run: usize,
) -> f64 {
    let cell = path[path.len() - 1];
    if maze.goal.contains(&cell) {
        return timing.straights[run];
    }
    let mut best = f64::INFINITY;
    for side in maze.walls[cell].openings() {
        if !path.contains(&maze.grid.step(cell, side)) {
            path.push(maze.grid.step(cell, side));
            best = best.min(match side == heading {
                true => brute_force(maze, timing, path, side, run + 1),
                false => {
                    timing.straights[run]
                        + timing.turn(heading, side)
                        + brute_force(maze, timing, path, side, 1)
                }
            });
            path.pop();
        }
    }
    best
}

#[test]
fn a_mouse_that_explores_enough_sprints_the_fastest_of_all_routes() {
    let (timing, flood, mut missed) = (timing(), preset("flood"), 0);
    let Strategy::Explore(plain) = preset("flood") else { unreachable!() };
    let thorough = Strategy::Explore(Explorer {
        detours: u32::MAX,
        detour_worth: 1e9,
        doubt: [0.0; 3],
        ..plain
    });
    for maze in (0..60).map(|seed| generated(9, seed)) {
        let best = brute_force(&maze, &timing, &mut vec![maze.start], Direction::North, 0);
        let sprint = |strategy| play(&maze, strategy, &timing).0.sprint.unwrap().seconds;
        assert!((sprint(&thorough) - best).abs() < 1e-9);
        missed += usize::from(sprint(&flood) > best + 1e-9);
    }
    assert!(missed > 0);
}
