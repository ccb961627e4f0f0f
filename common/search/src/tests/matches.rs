//! Searches whose episodes are matches.

use std::collections::HashSet;

use archipel_core::versus::Match;

use super::driver::*;
use super::*;

const BOWL: Formula = |p| vec![squares(&p["x"], 1.0)];

fn versus(rest: &str) -> String {
    format!(
        "problem.versus = true\nproblem.parameters.x = {{ min = -20, max = 20, length = 4, start = 9, spread = 1 }}\n\
         evaluation.validation_episodes = 20\n{rest}"
    )
}

#[test]
fn spsa_plays_mirror_images_on_seeds_of_their_own() {
    let mut search = Search::new(command(&versus("")), 0);
    while search.run_job(0.0) {}
    let round = search.open_rounds().pop().unwrap().round;
    let slots = (0..round.slots()).map(|slot| round.slot(slot));
    let matches: Vec<_> =
        slots.map(|(genes, episode)| Match::of(genes, episode).unwrap()).collect();
    assert_eq!(matches.iter().map(|one| one.episode.seed).collect::<HashSet<_>>().len(), 34);
    for Match { side, opponent, .. } in &matches[2..] {
        assert!(side.iter().zip(*opponent).all(|(a, b)| a != b && (a + b - 18.0).abs() < 1e-9));
    }
}

/// The start loses by 256 deviations of luck, so a search that played only the anchor would soon stall.
#[test]
fn every_algorithm_goes_on_gaining_once_it_always_beats_the_anchor() {
    for algorithm in ["spsa", "cmaes", "cem", "ga", "de", "sa"] {
        let rest = format!(
            "stop.evaluations = 12000\nislands = [{{ algorithm = '{algorithm}', population = 24 }}]"
        );
        let finished = run(&versus(&rest), BOWL);
        let loss = BOWL(&finished.winner())[0];
        assert!(loss < 10.0, "{algorithm} ends at {loss}");
        let validation = finished.search.measurement().unwrap().validation.clone().unwrap();
        assert!(
            validation.mean == Some(1.0) && validation.elo.unwrap().mean > 1000.0,
            "{validation:?}"
        );
        assert_eq!(finished.search.frontier().counts.episodes, 12000);
    }
}

#[test]
fn the_order_of_results_and_checkpoints_change_nothing() {
    let fails_far_out: Formula =
        |p| vec![if numbers(&p["x"])[0] > 10.0 { f64::NAN } else { BOWL(p)[0] }];
    for rest in [
        "search.parallel = 48",
        "evaluation.episodes = 3\nmigration.every = 2\nstart = [{ genome.x = [1, 2, 3, 4] }, { genome = {} }]\n\
         islands = [{ algorithm = 'spsa', window = 3 }, { algorithm = 'ga', population = 6, count = 2 }]",
    ] {
        let text = versus(&format!("stop.generations = 25\n{rest}"));
        let digest = |seed: Option<u64>| {
            run_with(&text, fails_far_out, seed.map(Stream::new)).search.frontier().digest()
        };
        assert!((1..4).all(|seed| digest(Some(seed)) == digest(None)), "{rest}");
    }
}
