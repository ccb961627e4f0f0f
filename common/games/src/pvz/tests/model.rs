//! The hidden Markov model: drawing, filtering and fitting.

use super::super::fit::{self, Wave};
use super::super::model::WaveModel;
use super::*;

fn fitted(recordings: &str, settings: &str) -> Result<String, Invalid> {
    Source::new("settings", settings).read_toml(|root| {
        Kind.fit().unwrap()(&Source::new("waves.txt", recordings), &mut root.table()?)
    })
}

fn assert_near(ours: &[f64], theirs: &[f64], tolerance: f64) {
    let is_near = ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near && ours.len() == theirs.len(), "{ours:?} is not {theirs:?}");
}

/// The figures are those of hmmlearn 0.3.3's `CategoricalHMM` with level 4's model: `score`,
/// `predict_proba` times `transmat_`, and `fit` with `n_iter=1, init_params=""`.
#[test]
fn likelihood_belief_and_one_round_agree_with_hmmlearn() {
    let waves = [
        "nnnbnbbgbgbnrrrnrrnnnbnnrrbgbb",
        "nbnnnnrrrrnrnnbbggbnnnnnbnrrrr",
        "nnrrnbgbbbgnbnn",
        "b",
    ]
    .map(|wave| wave.chars().map(|letter| "nbgr".find(letter).unwrap()).collect::<Wave>());
    let model = built_in(4).model;
    assert_near(&[fit::log_likelihood(&model, &waves)], &[-82.07300870852798], 1e-11);

    let mut belief = model.prior();
    for &kind in &waves[0] {
        model.observe(kind, &mut belief);
        belief = model.moved(&belief);
    }
    assert_near(&belief[..3], &[0.19293326626425, 0.70087558685446, 0.10619114688129], 1e-12);

    let (next, _) = fit::improve(&model, &waves);
    assert_near(&[fit::log_likelihood(&next, &waves)], &[-78.27261178576121], 1e-11);
    let armoured = &next.states[1];
    assert_near(&armoured.next, &[0.13285294700452, 0.81486901613112, 0.05227803686437], 1e-12);
    assert_near(&armoured.draws[..2], &[0.07461187302977, 0.60424251852637], 1e-12);
}

#[test]
fn a_fit_of_level_4_s_waves_recovers_its_model_as_a_level_file() {
    let (level, mut wave, mut recordings) = (built_in(4), Vec::new(), String::new());
    for seed in 0..600 {
        level.draw_wave(seed, &mut wave);
        assert_eq!((&wave[..10], wave.len()), (&level.known[..], 40));
        recordings.extend(wave[10..].iter().map(|spawn| level.zombies[spawn.kind].letter));
        recordings.push('\n');
    }
    let tables = fitted(&recordings, "restarts = 3").unwrap();
    let text = format!("interval = 6\nsun = 6\nzombies = ''\nunknown = 30\n{tables}");
    let WaveModel { states } = level_file::read(&Source::new("lawn.toml", &text)).unwrap().model;

    // A fit names its states in any order. Calm draws most `n`, armoured `b` and rush `r`.
    let order = [0, 1, 3].map(|kind| {
        (0..3).max_by(|&a, &b| states[a].draws[kind].total_cmp(&states[b].draws[kind])).unwrap()
    });
    for (truth, found) in level.model.states.iter().zip(order.map(|at| &states[at])) {
        assert_near(&[found.start], &[truth.start], 0.05);
        assert_near(&order.map(|to| found.next[to]), &truth.next, 0.03);
        assert_near(&found.draws, &truth.draws, 0.03);
    }
}

#[test]
fn recordings_read_alike_however_they_are_saved() {
    let clean = fitted("nnbg\nrrn\n", "").unwrap();
    for text in
        ["\u{feff}NNBG\r\n\r\nRRN", "# Tuesday\n n n b g # long\nr,r,n,\n", "\"nnbg\";\nr;r;n"]
    {
        assert_eq!(fitted(text, "").unwrap(), clean, "{text:?}");
    }
}

#[test]
fn bad_recordings_show_the_line_and_the_fix() {
    let refusal = |text, settings| fitted(text, settings).unwrap_err();
    assert_says(&refusal("nn\nnxn", ""), &["waves.txt:2:2", "`x`", "--set letters="]);
    assert_says(&refusal("# none\n", ""), &["waves.txt", "no waves"]);
    assert_says(&refusal("nn", "states = 0"), &["from 1 to 16"]);
    assert_says(&refusal("nn", "letters = 'nn'"), &["each once"]);
    assert_says(&refusal(&"n".repeat(40_000), "states = 16"), &["lower `states`"]);
}

#[test]
fn a_fit_of_next_to_nothing_is_still_a_valid_model() {
    for (recordings, settings) in [("n", "states = 16"), ("nnnn", ""), ("g\nb", "states = 1")] {
        let tables = fitted(recordings, settings).unwrap();
        let text = format!("interval = 6\nsun = 6\nzombies = ''\nunknown = 3\n{tables}");
        assert!(from_file(&text, "").is_ok(), "{tables}");
    }
}
