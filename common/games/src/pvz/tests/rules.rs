//! The simulator against reference outcomes, and against the plain version on random levels.

use super::*;

#[test]
fn every_reference_outcome_matches() {
    let references = references();
    assert_eq!(references.len(), 24);
    for case in references {
        let settings = format!("level = {}\ntiming = {}", case["level"], case["timing"]);
        let problem = &problem(&settings);
        let genome = read(problem, &case["schedule"]).unwrap();
        assert_eq!(details(problem, &genome), case["details"], "{settings}");
        assert_eq!(problem.notation.write_genome(&genome), case["schedule"]);

        let outcome = play(problem, &genome, 0);
        let is_feasible = case["details"]["won"] == true && case["timing"] == "earliest";
        assert_eq!(outcome.violation == 0.0, is_feasible, "{settings}");
        assert_eq!(outcome.score, case["details"]["sun"].as_f64().unwrap());
    }
}

/// Tables far from the standard ones too: free plants, zombies that cross cells or do not bite.
fn random_game(stream: &mut Stream) -> (plain::Level, [plain::PlantRow; 8], Vec<plain::Action>) {
    let (mut plants, mut zombies) = (plain::PLANTS, plain::ZOMBIES);
    if stream.chance(0.7) {
        for row in &mut plants {
            (row.cost, row.health) = (between(stream, 0, 9), between(stream, 1, 120));
            (row.period, row.damage) = (between(stream, 1, 9), row.damage * between(stream, 1, 3));
        }
        for row in &mut zombies {
            (row.health, row.bite) = (between(stream, 1, 300), between(stream, 0, 30));
            let fastest = if stream.chance(0.2) { 60 } else { 7 };
            row.speed = between(stream, 1, fastest);
        }
    }
    let (lanes, columns) = (1 + stream.below(8), 1 + stream.below(16));
    let (interval, sun) = (between(stream, 1, 8), between(stream, 0, 300));
    let spawns = between(stream, 1, 20);
    let wave = (0..spawns).map(|_| (zombies[stream.below(4)], stream.below(lanes))).collect();
    let count = stream.below(2 * lanes * columns + 4);
    let action = |at| plain::Action {
        second: if 2 * at < count { 0 } else { between(stream, 0, spawns * interval + 20) },
        plant: plants.get(stream.below(9)).copied(),
        lane: stream.below(lanes),
        column: stream.below(columns),
    };
    let schedule = (0..count).map(action).collect();
    (plain::Level { lanes, columns, interval, sun, wave }, plants, schedule)
}

#[test]
fn random_games_end_as_in_the_plain_version() {
    let (mut wins, games) = (0, 1_000);
    for seed in 0..games {
        let (level, plants, mut schedule) = random_game(&mut Stream::new(seed));
        let (timing, is_on_credit) = [("earliest", false), ("exact", true)][seed as usize % 2];
        let problem =
            from_file(&file_of(&level, &plants), &format!("timing = '{timing}'")).unwrap();
        let genome = read(&problem, &json_of(&schedule)).unwrap();
        if is_on_credit {
            schedule.sort_by_key(|action| action.second);
        }
        let game = plain::play(&level, &schedule, is_on_credit);
        let expected = json!({
            "won": game.won, "sun": game.sun, "end_second": game.second,
            "min_initial_sun": level.sun - game.lowest_sun,
        });
        assert_eq!(details(&problem, &genome), expected, "seed {seed}");

        // `play` reuses the memory of the game before, on another field.
        let outcome = play(&problem, &genome, 0);
        assert_eq!(outcome.score, f64::from(game.sun), "seed {seed}");
        assert_eq!(outcome.violation == 0.0, game.won == Some(true) && game.lowest_sun >= 0);
        wins += u64::from(game.won == Some(true));
    }
    assert!((games / 5..games * 4 / 5).contains(&wins), "{wins} wins test one ending too little");
}

#[test]
fn the_violation_shrinks_as_a_schedule_nears_a_win() {
    let (problem, best) = (&problem("level = 1"), &references()[0]["schedule"]);
    let violations = [0, 2, 14].map(|actions| {
        let start = best.as_array().unwrap()[..actions].into();
        play(problem, &read(problem, &start).unwrap(), 0).violation
    });
    assert!(violations.is_sorted_by(|a, b| a > b) && violations[2] == 0.0, "{violations:?}");
}
