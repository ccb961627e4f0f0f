//! Whole games, played and estimated.

use archipel_core::episode::Purpose;

use super::*;
use crate::tetris::queue::{PieceQueue, Randomizer};

#[test]
fn games_match_mdptetris_exactly() {
    let games: Vec<Value> = serde_json::from_str(include_str!("mdptetris-games.json")).unwrap();
    assert_eq!(games.len(), 18);
    for (game, instruction_set) in games.iter().flat_map(|game| {
        InstructionSet::available().into_iter().map(move |instruction_set| (game, instruction_set))
    }) {
        let rules = rules(&format!("height = {}\npieces = {}", game["height"], game["pieces"]));
        let leading: Vec<f64> = serde_json::from_value(game["weights"].clone()).unwrap();
        let mut player = Player::new(weights(&leading), &rules, instruction_set);
        let played = episode::play(&rules, &mut player, 0, &Cancel::default(), |_, _, _| {});
        assert_eq!(json!([played.lines, played.placed]), json!([game["lines"], game["placed"]]));
    }
}

#[test]
fn the_published_presets_score_as_in_mdptetris() {
    for (preset, mean, stderr) in [
        ("dellacherie", 2367.0, 37.0),
        ("el-tetris", 3020.0, 46.0),
        ("bcts", 3807.0, 59.0),
        ("dt-10", 5193.0, 95.0),
        ("dt-20", 4389.0, 82.0),
    ] {
        assert_agree(mean_lines("", preset, 200), Estimate { mean, stderr: Some(stderr) });
    }
}

#[test]
fn our_presets_far_outlast_the_published_ones() {
    for (ours, theirs, height, times) in [
        ("archipel-10", "dt-10", 10, 3.0),
        ("archipel-10-v2", "dt-10", 10, 4.5),
        ("archipel-20", "dt-20", 14, 3.0),
        ("archipel-20-v2", "dt-20", 14, 10.0),
    ] {
        let settings = format!("height = {height}\nmethod = 'estimated'\neffort = 200000");
        let [ours, theirs] = [ours, theirs].map(|preset| mean_lines(&settings, preset, 4).mean);
        assert!(ours > times * theirs, "{ours} against {theirs}");
    }
}

#[test]
fn a_game_says_how_it_ended() {
    for (settings, end, capped) in [
        ("height = 4", "lost", 0.0),
        ("max_pieces = 5", "max_pieces", 1.0),
        ("pieces = 'ooo OO'\nmax_pieces = 5\nlookahead = 2", "pieces", 0.0),
    ] {
        let (problem, episode) = (problem(settings), Episode::validation(1, 0));
        let genome = problem.preset("dellacherie").unwrap();
        let outcome = play(&problem, &genome, 0);
        let details = problem.replays.as_ref().unwrap().details(&genome, episode);
        assert_eq!((&details["ended_by"], outcome.metrics[0].1), (&json!(end), capped));
        assert_eq!(details["placed"], outcome.steps);
    }
}

#[test]
fn a_cancelled_episode_returns() {
    let cancel = Cancel::default();
    cancel.set();
    for settings in [
        "height = 20\nmax_pieces = 1e12",
        "method = 'estimated'\neffort = 1e12",
        "method = 'estimated'",
    ] {
        let problem = problem(settings);
        let outcome = problem.simulator().unwrap().play(
            &problem.preset("dt-20").unwrap(),
            Episode::validation(1, 0),
            &cancel,
        );
        assert_eq!(outcome.unwrap().steps, 0);
    }
}

#[test]
fn a_bag_deals_all_seven_in_every_order() {
    let mut queue = PieceQueue::random(Randomizer::SevenBag(0), 1, 2);
    let mut seen = [[0; 7]; 7];
    for _ in 0..7000 {
        let mut bag = 0;
        for counts in &mut seen {
            bag |= 1 << queue.known()[0].index();
            counts[queue.known()[0].index()] += 1;
            queue.advance();
        }
        assert_eq!(bag, 0x7f);
    }
    assert!(seen.as_flattened().iter().all(|count| (880..1120).contains(count)), "{seen:?}");
}

#[test]
fn estimates_agree_with_played_games() {
    for (rules, games) in [
        ("height = 8", 1500),
        ("height = 5\nrandomizer = 'bag'", 3000),
        ("height = 4\nlookahead = 1\nbeam = 2\nmoves = 'tuck'", 2000),
    ] {
        let estimated = format!("{rules}\nmethod = 'estimated'\neffort = 50000");
        assert_agree(mean_lines(&estimated, "dt-10", 20), mean_lines(rules, "dt-10", games));
    }
}

/// The pieces that an estimate of `dt-20` places, in hundreds of thousands, and its `at_max_effort`.
fn effort(settings: &str, purpose: Purpose) -> (u64, Option<f64>) {
    let problem = problem(&format!("method = 'estimated'\n{settings}"));
    let (genome, episode) =
        (problem.preset("dt-20").unwrap(), Episode::derive(1, purpose, 0, 0, 0));
    let outcome = problem.simulator().unwrap().play(&genome, episode, &Cancel::default()).unwrap();
    let at_max = outcome.metrics.iter().find(|(name, _)| name == AT_MAX_EFFORT);
    (outcome.steps / 100_000, at_max.map(|&(_, value)| value))
}

#[test]
fn validation_raises_the_effort_where_losses_are_rare_and_uneven() {
    // A pilot of a million pieces, and then the estimate.
    assert_eq!(effort("height = 6", Purpose::Validation), (20, Some(0.0)));
    let rare = "height = 20\nrandomizer = 'bag'\nmax_effort = 2e6";
    assert_eq!(effort(rare, Purpose::Validation), (30, Some(1.0)));
}

#[test]
fn neither_a_search_nor_a_given_effort_is_raised() {
    let rare = "height = 20\nrandomizer = 'bag'";
    assert_eq!(effort(rare, Purpose::Search), (10, None));
    assert_eq!(effort(&format!("{rare}\neffort = 1e6"), Purpose::Validation), (10, None));
}

#[test]
fn every_genome_gets_a_finite_estimate() {
    let problem = problem("height = 20\nmethod = 'estimated'\neffort = 10000\nrandomizer = 'bag'");
    for json in ["[0, 0, 0, 0, 0, 0]", "[1, -1, 1, 1, 4, 1]", "[-1, 1, -1, -1, -4, -1]"] {
        let genome = genome(&problem, json).unwrap();
        assert_eq!(play(&problem, &genome, 0).flaw(), None);
    }
}
