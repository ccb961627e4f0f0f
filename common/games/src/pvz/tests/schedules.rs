//! Schedules as the search makes them, and as people see them.

use super::*;
use crate::testing::text;

#[test]
fn operators_stay_in_the_space() {
    let single = "columns = 1\ninterval = 1\nsun = 0\nzombies = 'n'\nplants = ['melon']";
    let peaceful =
        "lanes = 8\ninterval = 3\nsun = 5\nzombies = ''\nunknown = 2\nplants = ['marigold']";
    for timing in ["earliest", "exact"] {
        let settings = format!("timing = '{timing}'\nplayer = 'schedule'");
        let built_in = (1..=4).map(|level| problem(&format!("level = {level}\n{settings}")));
        for problem in
            built_in.chain([single, peaceful].map(|text| from_file(text, &settings).unwrap()))
        {
            let stream = &mut Stream::new(1);
            let (mut genes, mut child, mut changes) =
                (problem.domain.sample(stream), Vec::new(), 0);
            for step in 0..2_000 {
                let before = genes.clone();
                if step % 50 == 0 {
                    let father = problem.domain.sample(stream);
                    assert!(problem.domain.space.contains(&father));
                    problem.domain.cross(&before, &father, &mut child, stream);
                    genes.clone_from(&child);
                } else {
                    problem.domain.mutate(&mut genes, stream.unit(), stream);
                }
                assert!(problem.domain.space.contains(&genes), "{genes:?}");
                changes += usize::from(genes != before);
            }
            assert!(changes > 600, "only {changes} changes");
        }
    }
}

fn listed(problem: &Problem, genes: &[f64]) -> Vec<Value> {
    let number = |text: &String| text.parse::<i64>().unwrap();
    let action = |row: &Vec<String>| {
        let (second, lane, column) = (number(&row[0]), number(&row[2]), number(&row[3]));
        json!({"second": second, "plant": row[1], "lane": lane, "column": column})
    };
    problem.notation.listing(genes).unwrap().rows.iter().map(action).collect()
}

#[test]
fn a_listing_followed_to_the_second_ends_alike_and_needs_every_row() {
    for case in references().iter().filter(|case| case["name"] == "best known") {
        let level = &case["level"];
        let earliest = &problem(&format!("level = {level}"));
        let exact = &problem(&format!("level = {level}\ntiming = 'exact'"));
        let follow = |rows: &[Value]| details(exact, &read(exact, &rows.into()).unwrap());

        let mut padded = case["schedule"].as_array().unwrap().clone();
        let length = padded.len();
        padded.insert(0, json!({"second": 0, "plant": "shovel", "lane": 0, "column": 8}));
        padded.push(json!({"second": 999, "plant": "cactus", "lane": 0, "column": 0}));
        let rows = listed(earliest, &read(earliest, &padded.into()).unwrap());
        assert_eq!(rows.len(), length);
        assert_eq!(follow(&rows), case["details"]);
        for dropped in 0..rows.len() {
            let others = [&rows[..dropped], &rows[dropped + 1..]].concat();
            assert_ne!(follow(&others), case["details"], "{} does nothing", rows[dropped]);
        }
    }
}

#[test]
fn a_replay_shows_every_second() {
    let problem = &problem("level = 1");
    let genome = read(problem, &references()[0]["schedule"]).unwrap();
    let replay = problem.replays.as_ref().unwrap().replay(&genome, Episode::validation(1, 0));
    assert_eq!(replay.frames.len(), 282);
    assert_eq!(replay.frames[281].caption[0], "second 281, sun 157, 30 of 30 zombies spawned: won");
    let expected = [
        "||                    ->                            <n  ",
        "||  Mo    Mo    .     Pe    .     .     .     .     .   ",
    ];
    assert_eq!(text(&replay.frames[0]), expected);
}

#[test]
fn a_bad_schedule_shows_the_value_and_the_fix() {
    let action = |key: &str, value: Value| {
        let mut action = json!({"second": 0, "plant": "melon", "lane": 0, "column": 0});
        action[key] = value;
        json!([action])
    };
    let cases: [(Value, &[&str]); 6] = [
        (action("plant", "mellon".into()), &["genome.json:4", "did you mean `melon`?"]),
        (action("column", 9.into()), &["\"column\": 9", "from 0 to 8"]),
        (action("lane", 1.into()), &["\"lane\": 1", "from 0 to 0"]),
        (action("second", (-1).into()), &["-1 is not allowed", "whole number"]),
        (action("row", 0.into()), &["unknown key `row`"]),
        (json!({"patience": 1}), &["player = \"policy\""]),
    ];
    for (genome, parts) in cases {
        assert_says(&read(&problem(""), &genome).unwrap_err(), parts);
    }
}
