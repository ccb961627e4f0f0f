//! The players that learn, and what people see of them.

use archipel_core::episode::Episode;
use archipel_core::problem::Problem;
use archipel_core::random::Stream;
use archipel_core::view::{GameMode, KeyPress};

use super::super::counts::RoundView;
use super::super::matcher::HistoryMatcher;
use super::super::rules::{Move, Round};
use super::super::sparring::FAMILIES;
use super::{against_recording, moves, problem, read, score};
use crate::testing::ByName;

fn mean(problem: &Problem, preset: &str, episodes: u32) -> f64 {
    let genome = problem.preset(preset).unwrap();
    (0..episodes).map(|index| score(problem, &genome, index)).sum::<f64>() / f64::from(episodes)
}

#[test]
fn a_learner_finds_a_pattern_that_its_depth_can_see() {
    for preset in ["learner-ga", "learner-sa"] {
        let against = |opponent: &str, depth: u32| {
            let settings = format!("player = 'learner'\ndepth = {depth}\nopponents = '{opponent}'");
            mean(&problem(&settings), preset, 3)
        };
        assert!(against("rock", 1) > 90.0, "{preset}");
        assert!(against("rpsp", 2) > 70.0, "{preset}");
        assert!(against("random", 1).abs() < 20.0, "{preset}");
    }
}

#[test]
fn the_adaptive_player_beats_every_plain_pattern_and_ties_with_chance() {
    let against = |opponent: &str| {
        mean(&problem(&format!("player = 'adaptive'\nopponents = '{opponent}'")), "adaptive", 4)
    };
    for opponent in
        ["rock", "rpsp", "cycle:rrpsspprsrs", "copy", "beat-last", "win-stay-lose-shift"]
    {
        assert!(against(opponent) > 950.0, "{opponent}");
    }
    for opponent in ["frequency", "markov", "markov:3"] {
        assert!(against(opponent) > 600.0, "{opponent}");
    }
    assert!(against("biased") > 180.0);
    assert!(against("random").abs() < 50.0);
}

#[test]
fn every_sparring_family_varies_and_rewards_learning() {
    for (family, _) in FAMILIES {
        let problem = problem(&format!("player = 'adaptive'\nopponents = '{family}'"));
        let rock = problem.preset("rock").unwrap();
        assert_eq!(score(&problem, &rock, 0), score(&problem, &rock, 0));
        assert!((1..8).any(|index| score(&problem, &rock, index) != score(&problem, &rock, 0)));
        assert!(mean(&problem, "adaptive", 8) > mean(&problem, "beat-last", 8) + 50.0, "{family}");
    }
}

#[test]
fn a_precedent_is_the_latest_of_the_longest_matches() {
    let (mut stream, mut rounds) = (Stream::new(5), Vec::new());
    let mut matcher = HistoryMatcher::new(RoundView::Theirs);
    for _ in 0..1500 {
        rounds.push(Round { mine: Move::random(&mut stream), theirs: Move::random(&mut stream) });
        matcher.learn(rounds[rounds.len() - 1]);
        let run = |end: &usize| {
            let pairs = rounds[..*end].iter().rev().zip(rounds.iter().rev());
            pairs.take_while(|(then, now)| then.theirs == now.theirs).count()
        };
        let ends = rounds.len().saturating_sub(1024)..rounds.len();
        let end = ends.max_by_key(run).filter(|end| run(end) > 0);
        assert_eq!(matcher.next_round(), end.map(|end| rounds[end]));
    }
}

#[test]
fn every_genome_survives_json() {
    for player in ["table", "learner", "adaptive"] {
        let problem = problem(&format!("player = '{player}'"));
        let presets = problem
            .presets
            .as_ref()
            .unwrap()
            .presets()
            .into_iter()
            .map(|preset| problem.preset(preset.name).unwrap());
        for genome in presets.chain([problem.domain.sample(&mut Stream::new(1)).into()]) {
            assert_eq!(read(&problem, &problem.notation.write_genome(&genome)).unwrap(), genome);
        }
    }
}

#[test]
fn a_random_player_is_refused_where_one_episode_would_pass_for_exact() {
    let error = problem("opponents = 'rock'").preset("learner-sa").unwrap_err().to_string();
    assert!(error.contains("--set player=learner"), "{error}");
}

#[test]
fn the_machine_has_chosen_before_it_hears_the_move() {
    let problem = problem("player = 'adaptive'");
    for played in 0..20 {
        let answers = ["r", "p", "s"].map(|last| {
            let mut game = problem.games.as_ref().unwrap().game(None, 7);
            let GameMode::TurnBased(game) = game.mode() else { panic!("it is a game of turns") };
            for line in ["r", "r", "s"].into_iter().cycle().take(played) {
                game.reply(line).unwrap();
            }
            game.reply(last).unwrap()
        });
        assert!(answers.iter().all(|answer| *answer == answers[0]));
    }
}

#[test]
fn a_game_keeps_the_score_and_comes_back_as_an_opponent() {
    let problem = problem("rounds = 4");
    let mut game = problem.games.as_ref().unwrap().game(problem.preset("rock").ok(), 1);
    "pPx1rsp".chars().for_each(|key| game.press(KeyPress::Char(key)));
    assert!(game.is_over());
    assert_eq!(game.summary(), "Your score is +1: 2 won, 1 lost, 1 tied");
    assert_eq!(game.frame().caption[1], "Your scissors loses to its rock");
    let rematch = against_recording(&game.record().unwrap()).unwrap();
    assert_eq!(moves(&rematch, &rematch.preset("rock").unwrap(), "theirs"), "pprsppr");
}

#[test]
fn a_replay_ends_on_the_score_and_says_what_it_leaves_out() {
    let replay = |settings: &str| {
        let problem = problem(settings);
        problem
            .replays
            .as_ref()
            .unwrap()
            .replay(&problem.preset("rock").unwrap(), Episode::validation(1, 0))
            .frames
    };
    let frames = replay("rounds = 130\nopponents = ['paper', 'scissors']");
    assert_eq!((frames.len(), &*frames[259].caption[2]), (260, "Score +130"));
    assert_eq!(frames[0].tiles[0].text, ['R', '-']);
    assert_eq!(frames[259].focus, Some((4, 9)));
    let frames = replay("rounds = 1000000\nopponents = ['paper', 'scissors']");
    assert_eq!(frames[0].caption[1], "Round 1 of 1000000 (the first 1500 are shown)");
}
