use super::*;

#[test]
fn every_cell_can_be_reached_and_the_goal_has_one_door() {
    for (name, generator) in Generator::NAMES {
        for (side, seed) in (4..=20).chain([64]).flat_map(|side| (0..6).map(move |at| (side, at))) {
            let maze = generator.generate(side, &mut Stream::new(seed));
            let neighbours =
                |&cell: &usize| maze.walls[cell].openings().map(move |side| (cell, side));
            let ways_out = maze.goal.iter().flat_map(neighbours);
            let doors =
                ways_out.filter(|&(cell, way)| !maze.goal.contains(&maze.grid.step(cell, way)));
            assert_eq!(doors.count(), 1, "{name} {side} {seed}");
            assert!(maze.moves_from(&[maze.start]).iter().all(Option::is_some));
            assert!(maze.walls[maze.start].openings().eq([Direction::North]));
        }
    }
}

/// The bounds lie round the figures of real 16 × 16 mazes: 65 moves, and 29% for a wall follower.
#[test]
fn contest_routes_are_long_and_mostly_defeat_a_wall_follower() {
    let (timing, follower) = (timing(), preset("left-hand"));
    let (mut moves, mut followed) = (0, 0);
    for seed in 0..200 {
        let maze = Generator::Contest.generate(16, &mut Stream::new(seed));
        moves += maze.shortest().unwrap();
        followed += usize::from(play(&maze, &follower, &timing).0.sprint.is_some());
    }
    assert!(
        (55..75).contains(&(moves / 200)) && (20..80).contains(&followed),
        "{moves} {followed}"
    );
}
