//! The preset `optimal` against brute force in the plain version.

use super::*;
use crate::testing::ByName;

/// Tries every action on every cell in every second, and remembers nothing.
struct BruteForce<'a> {
    level: &'a plain::Level,
    plants: &'a [plain::PlantRow],
    /// Steps that it may still take. At 0 its answer is worthless.
    allowance: usize,
}

impl BruteForce<'_> {
    /// The most sun of any win, with the cells before `cell` settled for this second.
    fn best(&mut self, game: &plain::Game, cell: usize) -> Option<i32> {
        self.allowance = self.allowance.checked_sub(1)?;
        if let Some(won) = game.won {
            return won.then_some(game.sun);
        }
        let (lane, column) = (cell / self.level.columns, cell % self.level.columns);
        if lane == self.level.lanes {
            let mut next = game.clone();
            next.pass_second();
            return self.best(&next, 0);
        }
        let mut best = self.best(game, cell + 1);
        let affordable = self.plants.iter().filter(|row| row.cost <= game.sun).copied().map(Some);
        for plant in affordable.chain(game.is_planted(cell).then_some(None)) {
            let mut next = game.clone();
            next.act(&plain::Action { second: game.second, plant, lane, column });
            best = best.max(self.best(&next, cell + 1));
        }
        best
    }
}

/// A game of a few seconds on two cells, in which a producer can still pay for itself.
fn tiny_level(stream: &mut Stream) -> (plain::Level, [plain::PlantRow; 2]) {
    let cost = between(stream, 2, 4);
    let producer = plain::PlantRow { cost, health: 20, period: 1, ..plain::PLANTS[0] };
    let (period, damage) = (between(stream, 1, 2), between(stream, 40, 120));
    let attacker = plain::PlantRow { cost: 5, health: 30, period, damage, ..plain::PLANTS[4] };
    let (bite, speed) = (between(stream, 15, 40), between(stream, 8, 24));
    let zombie = plain::ZombieRow { bite, speed, ..plain::ZOMBIES[0] };
    let (lanes, columns) = [(1, 2), (1, 2), (2, 1)][stream.below(3)];
    let wave = (0..2).map(|_| (zombie, stream.below(lanes))).collect();
    let (interval, sun) = (between(stream, 2, 4), between(stream, 4, 9));
    (plain::Level { lanes, columns, interval, sun, wave }, [producer, attacker])
}

#[test]
fn optimal_agrees_with_brute_force() {
    let (mut unwinnable, mut solved, mut with_producer) = (0, 0, 0);
    for seed in 0..200 {
        let (level, plants) = tiny_level(&mut Stream::new(seed));
        let mut brute_force = BruteForce { level: &level, plants: &plants, allowance: 300_000 };
        let best = brute_force.best(&plain::Game::new(&level), 0);
        if brute_force.allowance == 0 {
            continue;
        }
        let problem = &from_file(&file_of(&level, &plants), "").unwrap();
        let Some(sun) = best else {
            assert_says(&problem.preset("optimal").unwrap_err(), &["no schedule wins"]);
            unwinnable += 1;
            continue;
        };
        let genome = problem.preset("optimal").unwrap();
        let outcome = play(problem, &genome, 0);
        assert_eq!((outcome.score, outcome.violation), (sun.into(), 0.0), "seed {seed}");
        solved += 1;
        with_producer +=
            problem.notation.write_genome(&genome).to_string().contains(plants[0].name) as u32;
    }
    let counts = (unwinnable, solved, with_producer);
    assert!(unwinnable >= 5 && solved >= 15 && with_producer >= 5, "too few cases: {counts:?}");
}

#[test]
fn optimal_refuses_what_it_cannot_solve() {
    let refusal = |settings| problem(settings).preset("optimal").unwrap_err();
    assert_says(&refusal("level = 3"), &["too large", "archipel run"]);
    assert_says(&refusal("level = 4\nplayer = 'schedule'"), &["all known"]);
}
