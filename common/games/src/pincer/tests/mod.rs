mod rules;
mod tactic;

use super::arena::{Action, Arena};
use super::creep::Creep;
use super::map::{Ground, Spot};
use super::*;
use crate::testing::{ByName, build, text};

fn at(x: i32, y: i32) -> Spot {
    Spot { x, y }
}

fn body(parts: &str) -> Body {
    Body::read(&Node::root(parts.into())).unwrap()
}

fn field(ground: Ground) -> Map {
    Map::new(41, |_| ground)
}

/// `#` is wall and `.` swamp. The first character is the tile (1, 1), and wall surrounds the rest.
fn drawn(rows: &[&str]) -> Map {
    let tile = |spot: Spot| rows.get(spot.y as usize - 1)?.chars().nth(spot.x as usize - 1);
    Map::new(20, |spot| match tile(spot) {
        Some('#') | None => Ground::Wall,
        Some('.') => Ground::Swamp,
        Some(_) => Ground::Plain,
    })
}

fn open_spots(map: &Map) -> Vec<Spot> {
    let spots = (0..map.size).flat_map(|y| (0..map.size).map(move |x| at(x, y)));
    spots.filter(|&spot| map.is_open(spot)).collect()
}

fn rules(settings: Value) -> Rules {
    Rules::read(&mut Node::root(settings).table().unwrap()).unwrap()
}

fn preset(name: &str) -> Tactic {
    Tactic::of(&genome::of_preset(name).unwrap()).unwrap()
}

fn step_to(spot: Spot) -> Action {
    Action { step: Some(spot), ..Action::default() }
}

/// Our two creeps, then the enemies.
fn staged<'a>(rules: &'a Rules, map: &'a Map, spots: &[Spot]) -> Battle<'a> {
    let bodies = [&rules.body; 2].into_iter().chain(std::iter::repeat(&rules.enemy_body));
    let creeps = bodies.zip(spots).map(|(body, &spot)| Creep::new(body, spot)).collect();
    Battle::new(rules, Arena { map, creeps })
}

#[test]
fn maps_are_mostly_swamp_and_all_of_a_piece() {
    for (seed, size) in (0..60).zip([20, 37, 100].into_iter().cycle()) {
        let map = Map::generate(size, &mut Stream::new(seed));
        let open = open_spots(&map);
        let (mut is_seen, mut stack, mut seen) = (vec![false; map.tiles()], vec![open[0]], 0);
        while let Some(spot) = stack.pop() {
            if map.is_open(spot) && !std::mem::replace(&mut is_seen[map.index(spot)], true) {
                stack.extend(spot.neighbours());
                seen += 1;
            }
        }
        assert_eq!(seen, open.len());
        let swamp = open.iter().filter(|&&spot| map.ground(spot) == Ground::Swamp).count();
        assert!(2 * swamp > open.len() && swamp < open.len());
        assert!(open.len() < (size as usize - 2).pow(2));
    }
}

#[test]
fn in_every_scenario_creeps_keep_to_open_tiles_of_their_own() {
    let mut stream = Stream::new(1);
    for (scenario, enemies) in [("2v1", 1), ("2v2", 2), ("2v3", 3)] {
        for (enemy, _) in Enemy::NAMES {
            let rules = rules(json!({ "scenario": scenario, "enemy": enemy, "size": 20 }));
            for index in 0..8 {
                let tactic = Tactic::of(&genome::space().sample(&mut stream)).unwrap();
                let check = |Battle { arena, .. }: &Battle, _: &hunters::Decisions| {
                    let living: Vec<_> = arena.creeps.iter().filter(|c| c.is_alive()).collect();
                    for (number, creep) in living.iter().enumerate() {
                        assert!(arena.map.is_open(creep.spot));
                        assert!(living[..number].iter().all(|other| other.spot != creep.spot));
                    }
                    assert_eq!(arena.creeps.len(), 2 + enemies);
                };
                rules.with_battle(Episode::validation(0, index), |battle| {
                    assert!(battle.play(&tactic, &Cancel::default(), check).ticks <= 300);
                });
            }
        }
    }
}

#[test]
fn the_score_and_the_details_add_up() {
    // In a dead end, the kiter takes 150 a tick. Its last RANGED_ATTACK parts go in ticks 18 to 20.
    let (rules, map) = (rules(json!({})), drawn(&["   "]));
    let battle = staged(&rules, &map, &[at(2, 1), at(3, 1), at(1, 1)]);
    let end = battle.play(&preset("chase"), &Cancel::default(), |_, _| {});
    assert_eq!((end.contact_tick, &end.kill_ticks[..]), (Some(1), &[20][..]));
    assert_eq!(end.damage_taken, 17 * 50 + 50 + 30 + 20);
    assert!((end.score() - (100.0 + 10.0 * 280.0 / 300.0 + 7050.0 / 8000.0)).abs() < 1e-9);

    let problem = build(&Kind, "ticks = 2").unwrap();
    let details = problem
        .replays
        .as_ref()
        .unwrap()
        .details(&problem.preset("chase").unwrap(), Episode::validation(0, 0));
    assert_eq!(
        details,
        json!({ "killed": 0, "contact_tick": null, "ticks": 2, "damage_taken": 0 })
    );
}

#[test]
fn genomes_survive_json_and_bad_input_is_refused() {
    let problem = build(&Kind, "body = '4 MOVE,  Ranged-Attack,'").unwrap();
    let presets = genome::PRESETS.map(|preset| problem.preset(preset.name).unwrap());
    for genes in presets.into_iter().chain([problem.domain.sample(&mut Stream::new(1)).into()]) {
        assert!(problem.domain.space.contains(&genes));
        assert_eq!(
            problem
                .notation
                .read_genome(&Node::root(problem.notation.write_genome(&genes)))
                .unwrap(),
            genes
        );
    }
    for bad in [json!({ "turn": 91 }), json!({ "horizon": 1.5 }), json!({ "trun": 1 }), json!([1])]
    {
        assert!(problem.notation.read_genome(&Node::root(bad)).is_err());
    }
    for (bad, words) in [
        ("body = '46 move, 5 attack'", "1 to 50 parts"),
        ("body = ''", "1 to 50 parts"),
        ("body = '5 move 1 attack'", "25 move, 5 attack"),
        ("enemy_body = '5 mvoe'", "`move`"),
        ("size = 101", "20 to 100"),
    ] {
        let message = build(&Kind, bad).err().unwrap().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_replay_shows_the_locks_and_the_encircled_tiles() {
    let rules = rules(json!({}));
    let first_frame = |map: &Map, spots: &[Spot]| {
        let replay = replay::replay(staged(&rules, map, spots), &preset("article"));
        let frame = &replay.frames[0];
        assert!(replay.frames.iter().all(|other| other.tiles.len() == frame.tiles.len()));
        text(frame).join("\n")
    };
    let trapped = first_frame(&drawn(&["      "]), &[at(4, 1), at(5, 1), at(2, 1)]);
    assert!(trapped.contains("##xxE1xxA@B@xx##"), "{trapped}");
    let opening = first_frame(&field(Ground::Plain), &[at(27, 13), at(27, 27), at(20, 20)]);
    assert_eq!(["a ", "b ", "xx"].map(|mark| opening.matches(mark).count()), [5, 5, 0]);
}
