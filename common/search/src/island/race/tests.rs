use archipel_core::random::Stream;

use super::*;

const GOAL: Goal = Goal::Maximize;

fn evaluation(episodes: u32, rounds: u32) -> EvaluationSettings {
    EvaluationSettings { episodes, rounds, ..EvaluationSettings::default() }
}

/// Runs a race in which `play` is given a candidate and a round. NaN is a failure.
fn run(
    population: usize,
    evaluation: EvaluationSettings,
    places: usize,
    mut play: impl FnMut(usize, usize) -> f64,
) -> Race {
    let mut race = Race::new(vec![Genome::from(vec![0.0]); population], &evaluation);
    loop {
        let round = race.rounds.len() - 1;
        let RoundResults { field, episodes, slots, .. } = race.rounds[round].clone();
        let played = |slot: u32| match play(field[(slot / episodes) as usize] as usize, round) {
            score if score.is_nan() => (slot, Err(Box::default())),
            score => (slot, Ok(Outcome::new(score))),
        };
        assert!(race.fill((0..slots.len() as u32).map(played)));
        if !race.next_round(&evaluation, GOAL, places) {
            return race;
        }
    }
}

fn order(race: &Race) -> Vec<usize> {
    let fitness = race.ranking(&race.tallies(), GOAL);
    let mut order: Vec<usize> = (0..fitness.len()).collect();
    order.sort_by_key(|&candidate| fitness[candidate]);
    order
}

fn fields(race: &Race) -> Vec<&[u32]> {
    race.rounds[1..].iter().map(|results| &results.field[..]).collect()
}

#[test]
fn for_one_place_the_better_half_goes_on_and_early_luck_ranks_behind_it() {
    let scores = [[0.0, 9.0, 7.0, 8.0, 6.0, 1.0], [0.0, 0.0, 3.0, 0.0, 0.0, 0.0]];
    let race = run(6, evaluation(2, 2), 1, |candidate, round| scores[round][candidate]);
    assert_eq!(fields(&race), [[1, 2, 3]]);
    assert_eq!(order(&race), [2, 1, 3, 4, 5, 0]);
}

#[test]
fn for_several_places_clear_winners_stop_too_and_stay_ahead_of_an_easier_round() {
    let race = run(16, evaluation(4, 3), 5, |candidate, round| match round {
        0 => -(candidate as f64),
        1 => 100.0,
        _ => 100.0 * candidate as f64,
    });
    assert_eq!(fields(&race), [&[1, 2, 3, 4, 5, 6, 7, 8][..], &[3, 4, 5, 6]]);
    assert_eq!(order(&race), [0, 1, 2, 6, 5, 4, 3, 7, 8, 9, 10, 11, 12, 13, 14, 15]);
}

#[test]
fn a_late_failure_ranks_last_and_those_behind_it_move_up() {
    let race = run(8, evaluation(4, 3), 3, |candidate, round| match (candidate, round) {
        (2, 1) => f64::NAN,
        _ => -(candidate as f64),
    });
    assert_eq!(fields(&race), [&[1, 2, 3, 4][..], &[3, 4]]);
    assert_eq!(order(&race), [0, 1, 3, 4, 5, 6, 7, 2]);
}

#[test]
fn equal_scores_on_the_same_episodes_stay_a_tie() {
    let race = run(6, evaluation(2, 2), 1, |candidate, round| match round {
        0 => [9.0, 9.0, 9.0, 8.0, 8.0, 1.0][candidate],
        _ => 0.0,
    });
    let fitness = race.ranking(&race.tallies(), GOAL);
    assert_eq!((fitness[0], fitness[3]), (fitness[2], fitness[4]));
    assert!(fitness[2] < fitness[3] && fitness[4] < fitness[5]);
}

#[test]
fn an_episode_that_fails_the_whole_field_promotes_nobody() {
    let race =
        run(8, evaluation(2, 2), 3, |candidate, round| [-(candidate as f64), f64::NAN][round]);
    let fitness = race.ranking(&race.tallies(), GOAL);
    assert!(!fitness[0].is_failed() && fitness[1..].iter().all(|fitness| fitness.is_failed()));
}

#[test]
fn the_honest_sample_is_the_first_round_whatever_follows() {
    let race = run(4, evaluation(4, 2), 1, |candidate, round| match (candidate, round) {
        (0, 1) | (3, _) => f64::NAN,
        _ => 9.0 - candidate as f64,
    });
    let sample = |candidate| {
        let played = race.first_played_by(candidate);
        played.map(|played| Some(played.as_ref().ok()?.score)).collect::<Option<Vec<_>>>()
    };
    assert_eq!(fields(&race), [[0, 1]]);
    assert_eq!([0, 1, 3].map(sample), [Some(vec![9.0; 2]), Some(vec![8.0; 2]), None]);
}

#[test]
fn any_race_keeps_its_budget_and_ranks_all_whatever_fails() {
    let mut stream = Stream::new(1);
    for _ in 0..2000 {
        let (population, episodes) = (1 + stream.below(20), 1 + stream.below(9));
        let evaluation = evaluation(episodes as u32, 1 + stream.below(episodes) as u32);
        let (places, failing) = (1 + stream.below(population), stream.unit() / 2.0);
        let race = run(population, evaluation, places, |_, _| match stream.chance(failing) {
            true => f64::NAN,
            false => stream.below(3) as f64,
        });
        let tallies = race.tallies();
        let spent: u32 = tallies.iter().map(|tally| tally.episodes).sum();
        assert!(u64::from(spent) <= evaluation.most_episodes(population));

        let (order, running) = race.present_order(&tallies, GOAL);
        let fitness = race.ranking(&tallies, GOAL);
        assert!(order.is_sorted_by_key(|&candidate| fitness[candidate as usize]));
        for (candidate, tally) in tallies.iter().enumerate() {
            let listed = order.iter().filter(|&&other| other as usize == candidate).count();
            assert_eq!(listed, usize::from(!tally.failed));
            assert!(!tally.failed || fitness[candidate].is_failed());
            assert!(tally.failed || running.is_empty() || !fitness[candidate].is_failed());
        }
    }
}

/// Each score is its candidate's strength times an exponential draw, as in Tetris.
#[test]
fn racing_picks_a_stronger_elite_than_more_episodes_shared_out_equally() {
    let (population, places) = (64, 10);
    let (equal, racing) = (evaluation(3, 1), evaluation(8, 4));
    assert!(racing.most_episodes(population) < equal.most_episodes(population));
    let [equal, racing] = [equal, racing].map(|evaluation| {
        let mut stream = Stream::new(1);
        let strength = |candidate: usize| 1.0 + ((candidate * 37) % population) as f64 / 64.0;
        let elite_strength = |_| {
            let race = run(population, evaluation, places, |candidate, _| {
                -libm::log(1.0 - stream.unit()) * strength(candidate)
            });
            order(&race).into_iter().take(places).map(strength).sum::<f64>()
        };
        (0..1000).map(elite_strength).sum::<f64>()
    });
    assert!(racing > equal, "{racing} {equal}");
}
