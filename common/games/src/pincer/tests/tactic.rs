//! The encirclement test, the lock, the opening, and the enemies.

use std::collections::BTreeSet;
use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use super::*;
use crate::pincer::encircle::Encirclement;
use crate::pincer::hunters::{Hunters, Intent};
use crate::pincer::lock::{self, DirectionLock};
use crate::pincer::path::PathFinder;

/// The tiles on which the arena's own rules let a creep stand, over every sequence of orders.
fn brute_force(map: &Map, creep: Creep, ticks: u32) -> BTreeSet<Spot> {
    let mut states = BTreeSet::from([(creep.spot, creep.fatigue)]);
    for _ in 0..ticks {
        for (spot, fatigue) in states.clone() {
            for step in spot.neighbours().into_iter().chain([spot]) {
                let mut arena = Arena { map, creeps: vec![Creep { spot, fatigue, ..creep }] };
                arena.tick(&[step_to(step)]);
                states.insert((arena.creeps[0].spot, arena.creeps[0].fatigue));
            }
        }
    }
    states.into_iter().map(|(spot, _)| spot).collect()
}

#[test]
fn the_encirclement_test_agrees_with_brute_force() {
    let bodies = ["5 move, attack", "3 move, 2 attack", "move, 2 attack"].map(body);
    let (mut stream, mut verdicts) = (Stream::new(1), [0; 8]);
    for _ in 0..300 {
        let grounds = [Ground::Plain, Ground::Swamp, Ground::Wall];
        let map = Map::new(9, |_| grounds[stream.below(3)]);
        let (mut spots, mut encirclement) = (open_spots(&map), Encirclement::new(&map));
        for horizon in 1..=7 {
            stream.shuffle(&mut spots);
            let [enemy, ours @ ..] = [0, 1, 2, 3].map(|number| {
                let body = &bodies[stream.below(3)];
                let hits = body.hits() - stream.below(150) as u32;
                Creep { body, spot: spots[number], hits, fatigue: 3 * stream.below(3) as u32 }
            });
            let tiles = brute_force(&map, enemy, horizon);
            let covers = ours.map(|creep| brute_force(&map, creep, horizon - 1));
            let is_covered =
                tiles.iter().all(|spot| covers.iter().any(|cover| cover.contains(spot)));
            let ids =
                (0..3).filter(|&n| !covers[n].is_disjoint(&tiles)).map(|n| 1 << n).sum::<u8>();
            let found = encirclement.test(&ours, &enemy, horizon);
            let found = found.map(|found| (found.tiles.into_iter().collect(), found.committed));
            assert_eq!(found, is_covered.then_some((tiles, ids)));
            verdicts[usize::from(if is_covered { ids } else { 0 })] += 1;
        }
    }
    assert!(verdicts.iter().all(|&count| count >= 10), "{verdicts:?}");
}

/// The spots that a locked creep passes while the enemy stands at (20, 20).
fn walk(map: &Map, bearing: f64, from: Spot) -> Vec<Spot> {
    let (lock, tactic, mut finder) =
        (DirectionLock::new(at(20, 20), bearing), preset("article"), PathFinder::new(map));
    let step = |&spot: &Spot| lock.step(&mut finder, map, &tactic, &[lock.enemy], spot);
    std::iter::successors(Some(from), step).take(100).collect()
}

#[test]
fn the_cost_matrix_is_raised_inside_the_boundary_but_not_on_the_bearing() {
    let map = drawn(&["  .   .#", "  .    "]);
    let (lock, tactic) = (DirectionLock::new(at(1, 1), 0.0), preset("article"));
    let row =
        |y| [1, 2, 3, 4, 5, 6, 7, 8].map(|x| lock.cost(&map, &tactic, &[lock.enemy], at(x, y)));
    assert_eq!(row(1), [255, 2, 10, 2, 2, 2, 10, 255]);
    assert_eq!(row(2), [202, 202, 160, 102, 52, 2, 2, 255]);
}

#[test]
fn a_locked_creep_goes_round_the_boundary_to_its_bearing() {
    let trail = walk(&field(Ground::Swamp), 0.0, at(10, 21));
    assert_eq!(trail.last(), Some(&at(25, 20)));
    assert!(trail.iter().all(|spot| spot.range(at(20, 20)) > 4));
}

#[test]
fn inside_the_boundary_it_backs_out_along_the_bearing() {
    let map = field(Ground::Swamp);
    assert_eq!(walk(&map, 0.0, at(22, 21)), [at(22, 21), at(23, 20), at(24, 20), at(25, 20)]);
    assert_eq!(walk(&map, FRAC_PI_4, at(23, 23)), [at(23, 23), at(24, 24), at(25, 25)]);
}

#[test]
fn the_locks_turn_outward_and_never_cross() {
    let mut stream = Stream::new(1);
    for _ in 0..1000 {
        let (first, turn) = (stream.between(-PI, PI), stream.between(0.0, FRAC_PI_2));
        let bearings = [first, if stream.chance(0.1) { first } else { stream.between(-PI, PI) }];
        let (before, turned) = (lock::opening(bearings), lock::turned_outward(bearings, turn));
        let after = before + (turned[1] - bearings[1]) - (turned[0] - bearings[0]);
        assert!((after - (before.abs() + 2.0 * turn).min(PI).copysign(before)).abs() < 1e-9);
    }
}

#[test]
fn both_close_in_on_an_enemy_that_is_between_them_or_encircled() {
    let (rules, tactic) = (rules(json!({})), preset("article"));
    let closing = |map: &Map, spots: [Spot; 3]| {
        let battle = staged(&rules, map, &spots);
        let decisions = Hunters::new(&tactic, map).decide(battle.sides().0, battle.sides().1);
        decisions.intents.map(|intent| matches!(intent, Some(Intent::CloseIn(_))))
    };
    let (open, dead_end) = (field(Ground::Swamp), drawn(&["......"]));
    assert_eq!(closing(&open, [at(14, 20), at(26, 21), at(20, 20)]), [true; 2]);
    assert_eq!(closing(&open, [at(14, 20), at(26, 26), at(20, 20)]), [false; 2]);
    assert_eq!(closing(&open, [at(5, 1), at(6, 1), at(1, 1)]), [false; 2]);
    assert_eq!(closing(&dead_end, [at(5, 1), at(6, 1), at(1, 1)]), [true; 2]);
}

#[test]
fn a_squared_pincer_turns_toward_a_row_and_does_not_close_on_a_diagonal() {
    let (rules, map) = (rules(json!({})), field(Ground::Swamp));
    let posts = |tactic: &Tactic, spots: [Spot; 3]| {
        let battle = staged(&rules, &map, &spots);
        let decisions = Hunters::new(tactic, &map).decide(battle.sides().0, battle.sides().1);
        decisions.intents.map(|intent| match intent? {
            Intent::Lock(lock) => lock.destination(&map, tactic.boundary),
            Intent::CloseIn(_) => None,
        })
    };
    let (article, askew) = (preset("article"), [at(14, 16), at(26, 25), at(20, 20)]);
    let squared = Tactic { squaring: 1.0, close_skew: 0.2, ..article.clone() };
    assert_eq!(posts(&article, askew), [None; 2]);
    assert_eq!(posts(&squared, askew), [Some(at(15, 20)), Some(at(25, 20))]);
}

/// The enemy's range and hits at the start of each tick, against creeps that cannot move.
fn against_statues(enemy: &str, start: Spot) -> (Vec<(i32, u32)>, u32) {
    let rules = rules(json!({ "enemy": enemy, "body": "50 tough", "ticks": 6 }));
    let (map, mut seen) = (field(Ground::Swamp), Vec::new());
    let mut battle = staged(&rules, &map, &[at(10, 20), at(9, 20), start]);
    battle.arena.creeps[2].hits -= 50;
    let end = battle.play(&preset("chase"), &Cancel::default(), |battle, _| {
        let enemy = battle.arena.creeps[2];
        seen.push((enemy.spot.range(at(10, 20)), enemy.body.hits() - enemy.hits));
    });
    (seen, end.damage_taken)
}

#[test]
fn a_kiter_holds_range_3_and_shoots() {
    let ranges =
        |(seen, damage): (Vec<(i32, u32)>, u32)| (seen.iter().map(|s| s.0).collect(), damage);
    assert_eq!(ranges(against_statues("kiter", at(16, 20))), (vec![6, 5, 4, 3, 3, 3], 150));
    assert_eq!(ranges(against_statues("kiter", at(11, 20))), (vec![1, 2, 3, 3, 3, 3], 300));
}

#[test]
fn a_healer_heals_itself_as_it_shoots() {
    let (seen, damage) = against_statues("healer", at(13, 20));
    assert_eq!((seen, damage), ([50, 38, 26, 14, 2, 0].map(|lost| (3, lost)).into(), 300));
}

#[test]
fn a_runner_never_turns_round() {
    let (seen, damage) = against_statues("runner", at(16, 20));
    assert!(seen.is_sorted() && seen[5].0 > 6 && damage == 0, "{seen:?}");
}

#[test]
fn a_kiter_backs_away_toward_open_space() {
    // Straight back is a dead end, and the way down leads on.
    let mut rows = vec!["         #", "###### ###", "###### ###"];
    rows.extend(["                  "; 15]);
    let (rules, map) = (rules(json!({ "ticks": 3 })), drawn(&rows));
    let battle = staged(&rules, &map, &[at(4, 1), at(3, 1), at(7, 1)]);
    let end = battle.play(&preset("chase"), &Cancel::default(), |_, _| {});
    assert_eq!(end.arena.creeps[2].spot.y, 4);
}

#[test]
fn the_pincer_kills_far_more_kiters_than_a_chase() {
    let rules = rules(json!({}));
    let [chase, article] = ["chase", "article"].map(preset).map(|tactic| {
        let wins = |battle: Battle| battle.play(&tactic, &Cancel::default(), |_, _| {}).is_won();
        (0..100).filter(|&index| rules.with_battle(Episode::validation(1, index), wins)).count()
    });
    assert!(chase < 20 && article > chase + 30, "{chase} and {article}");
}
