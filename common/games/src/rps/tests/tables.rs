//! Fixed tables, the opponents, and bad input.

use archipel_core::algorithm::Setup;
use archipel_core::fitness::{Evaluation, Fitness};
use archipel_core::genome::Genome;
use archipel_core::input::Table;
use archipel_core::plan::Budget;
use archipel_core::random::Stream;
use serde_json::json;

use super::{against_recording, kind, moves, problem, read, score};
use crate::testing::{ByName, build};

#[test]
fn ga_alone_and_sa_alone_reach_the_exact_optima_with_the_defaults() {
    let optima = [("rock", 1, 100.0), ("rock", 2, 100.0), ("rpsp", 1, 76.0), ("rpsp", 2, 100.0)];
    for (opponent, depth, optimum) in optima {
        let problem = &problem(&format!("depth = {depth}\nopponents = ['{opponent}']"));
        let defaults = problem.defaults.as_ref().unwrap();
        let (domain, Budget::Generations(generations)) = (&problem.domain, defaults.budget) else {
            panic!("tables are searched for some generations");
        };
        for (name, seed) in
            ["ga", "sa"].into_iter().flat_map(|name| (1..=5).map(move |seed| (name, seed)))
        {
            let island = defaults.islands.iter().find(|island| island.algorithm == name).unwrap();
            let mut settings = Table::default();
            settings.fill_from(&island.settings.clone().into());
            let setup = Setup { domain, population: island.population.unwrap(), window: 1 };
            let registry = archipel_search::registry();
            let recipe = (registry.algorithm(name).unwrap().read)(&mut settings, setup).unwrap();
            let mut search = (registry.start_optimizer)(recipe, domain.clone(), Stream::new(seed));
            let mut evaluate = |genome: Genome| {
                let cost = problem.goal.cost(score(problem, &genome, 0));
                Evaluation::new(genome, Fitness { violation: 0.0, cost })
            };
            let is_reached = (0..generations)
                .any(|_| score(problem, &search.step(&mut evaluate).genome, 0) == optimum);
            assert!(is_reached, "{name} with seed {seed} at depth {depth} against {opponent}");
        }
    }
}

#[test]
fn exhaustive_search_finds_the_known_optima_at_depth_one() {
    for (opponent, optimum) in [("rock", 100.0), ("rpsp", 76.0)] {
        let problem = problem(&format!("depth = 1\nopponents = ['{opponent}']"));
        let scores = (0..3u32.pow(10)).map(|number| {
            let genes: Vec<f64> = (0..10).map(|at| f64::from(number / 3u32.pow(at) % 3)).collect();
            score(&problem, &genes, 0)
        });
        assert_eq!(scores.fold(f64::MIN, f64::max), optimum);
    }
}

#[test]
fn a_table_reads_the_last_rounds_in_base_nine_with_the_oldest_first() {
    let digit = |letter: char| "srp".find(letter).unwrap();
    for depth in 1..=4 {
        let problem = problem(&format!("depth = {depth}\nrounds = 300\nopponents = 'random'"));
        let genes = problem.domain.sample(&mut Stream::new(3));
        let genome = problem.notation.write_genome(&genes);
        assert_eq!(*read(&problem, &genome).unwrap(), *genes);
        let [mine, theirs] = ["mine", "theirs"]
            .map(|side| moves(&problem, &genes, side).chars().map(digit).collect::<Vec<_>>());
        for round in 0..300 {
            let expected = if round < depth {
                &genome["opening"][round]
            } else {
                let entry =
                    (round - depth..round).fold(0, |sum, at| 9 * sum + 3 * mine[at] + theirs[at]);
                &genome["table"][entry]
            };
            assert_eq!(*expected, mine[round], "round {round} at depth {depth}");
        }
    }
}

#[test]
fn each_opponent_plays_as_its_name_says() {
    // It plays rock, paper, scissors, rock and so on, whatever it meets.
    let rotor = json!({"opening": [1], "table": [1, 1, 1, 2, 2, 2, 0, 0, 0]});
    for (opponent, expected) in [
        ("rock", "rrrrrrr"),
        ("Paper", "ppppppp"),
        ("scissors", "sssssss"),
        ("rpsp", "rpsprps"),
        ("cycle:1202", "rpsprps"),
        ("cycle: SSr", "ssrssrs"),
        ("biased:0,0,0.5", "ppppppp"),
        ("copy", "rrpsrps"),
        ("beat_last", "rpsrpsr"),
        ("win-stay-lose-shift", "rpsrpsr"),
        ("frequency", "rpprppr"),
        ("markov", "rrrpsrp"),
    ] {
        let problem = problem(&format!("rounds = 7\nopponents = ['{opponent}']"));
        let played = moves(&problem, &read(&problem, &rotor).unwrap(), "theirs");
        assert_eq!(played, expected, "{opponent}");
    }
    let problem = problem("rounds = 4\nopponents = 'win-stay-lose-shift'");
    assert_eq!(moves(&problem, &problem.preset("rock").unwrap(), "theirs"), "rppp");
}

#[test]
fn the_score_is_the_mean_over_the_opponents() {
    let problem = problem("opponents = ['scissors', 'scissors', 'rock', 'rpsp']");
    assert_eq!(score(&problem, &problem.preset("rock").unwrap(), 0), (200.0 - 25.0) / 4.0);
}

#[test]
fn only_random_opponents_make_it_noisy() {
    let steady = problem("opponents = ['rpsp', 'copy', 'frequency', 'markov:2']");
    let biased = problem("rounds = 10000\nopponents = ['biased:6,3,1']");
    let rock = steady.preset("rock").unwrap();
    assert!(!steady.domain.noisy && biased.domain.noisy);
    assert_eq!(score(&steady, &rock, 0), score(&steady, &rock, 1));
    assert_ne!(score(&biased, &rock, 0), score(&biased, &rock, 1));
    assert!((score(&biased, &rock, 0) - 5000.0).abs() < 300.0);
}

#[test]
fn a_recorded_game_repeats_the_persons_moves() {
    for text in ["r p\np p\ns r\n", "\u{feff}# mine\r\nRock,2\r\n\r\n P ; p # tie\r\n0"] {
        let problem = against_recording(text).unwrap();
        assert_eq!(moves(&problem, &problem.preset("rock").unwrap(), "theirs"), "rpsrpsr");
    }
    for (text, expected) in
        [("r\np lizard", "game.txt:2:3"), ("r p s", "a third move"), ("# none", "no rounds")]
    {
        let error = against_recording(text).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn bad_settings_name_the_value_and_the_fix() {
    for (settings, expected) in [
        ("depth = 5", "from 1 to 4"),
        ("rounds = 0", "from 1 to 1000000"),
        ("opponents = []", "1 to 1000 opponents"),
        ("opponents = ['rok']", "did you mean `rock`"),
        ("opponents = ['rock:2']", "`rock` alone"),
        ("opponents = ['cycle:123']", "`cycle:123` is not"),
        ("opponents = ['cycle:']", "`cycle:1202`"),
        ("opponents = ['biased:0,0,0']", "not all 0"),
        ("opponents = ['biased:1,inf,1']", "`biased:1,2,1`"),
        ("opponents = ['biased:1,nan,1']", "`biased:1,2,1`"),
        ("opponents = ['markov:99']", "from 1 to 6"),
        ("opponents = ['recorded']", "--save"),
    ] {
        let error = build(&kind(), settings).err().unwrap().to_string();
        assert!(error.contains(expected) && error.contains("settings:1:"), "{error}");
    }
}

#[test]
fn bad_genomes_name_the_value_and_the_fix() {
    let nine = [0; 9];
    for (settings, genome, expected) in [
        ("", json!({"opening": [0], "table": [0, 1]}), "a list of 9, since the depth is 1"),
        ("depth = 2", json!({"opening": [0], "table": nine}), "a list of 2, since the depth is 2"),
        ("", json!({"opening": [3], "table": nine}), "2 for paper"),
        ("", json!({"opening": [0], "tabel": nine}), "did you mean `table`"),
        ("", json!([0, 1]), "\"opening\""),
        ("", json!({"algorithm": "de"}), "ga, sa"),
        ("", json!({"algorithm": "ga", "evaluations": 0}), "from 20 to 10000"),
        ("", json!({"slow_table_decay": 7}), "from 0.0001 to 0.5"),
    ] {
        let error = read(&problem(settings), &genome).unwrap_err().to_string();
        assert!(error.contains(expected) && error.contains("genome.json:1:"), "{error}");
    }
}

#[test]
fn a_listing_has_the_move_that_is_played_in_each_situation() {
    let problem = problem("depth = 3\nrounds = 200\nopponents = ['random']");
    let genes = problem.domain.sample(&mut archipel_core::random::Stream::new(1));
    let listing = problem.notation.listing(&genes).unwrap();
    let named = |side| -> Vec<&str> {
        let name = |letter| {
            ["scissors", "rock", "paper"].into_iter().find(|name| name.starts_with(letter))
        };
        moves(&problem, &genes, side).chars().filter_map(name).collect()
    };
    let (mine, theirs) = (named("mine"), named("theirs"));
    assert_eq!((mine.len(), listing.rows.len()), (200, 3 + 243));
    assert!((0..3).all(|round| listing.rows[round][3] == mine[round]));
    for round in 3..200 {
        let both = |ago: usize| format!("{}, {}", mine[round - ago], theirs[round - ago]);
        let situation = [both(3), both(2), mine[round - 1].into()];
        let row = listing.rows.iter().find(|row| row[..3] == situation).unwrap();
        let column = listing.header.iter().position(|name| name.ends_with(theirs[round - 1]));
        assert_eq!(row[column.unwrap()], mine[round]);
    }
}
