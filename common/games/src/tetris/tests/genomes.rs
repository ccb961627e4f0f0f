//! Settings, JSON and starting points.

use super::*;

#[test]
fn the_number_of_weights_picks_the_set() {
    for features in ["'dellacherie'", "'dt'", "'rich'", "'quadratic'", "['holes', 'bumpiness']"] {
        let problem = problem(&format!("features = {features}"));
        for weights in [json!([-1.5, 1.0, -1.0, -1.0, -4.0, -1.0]), json!([0.5; 8].to_vec())] {
            let genome = genome(&problem, &weights.to_string()).unwrap();
            assert_eq!(problem.notation.write_genome(&genome), weights);
            assert_eq!(problem.notation.parameters(&genome)[4].0, "holes");
        }
    }
}

#[test]
fn a_preset_plays_alike_whatever_the_search_weighs() {
    let six_others = "features = ['holes', 'bumpiness', 'peaks', 'fits_t', 'stuck_o', 'pits_3']";
    for known in &PRESETS {
        let lines = |features| mean_lines(&format!("height = 5\n{features}"), known.name, 5);
        let problem = problem(six_others);
        let preset = problem.preset(known.name).unwrap();
        assert_eq!(
            genome(&problem, &problem.notation.write_genome(&preset).to_string()).unwrap(),
            preset
        );
        assert_eq!([lines("features = 'rich'"), lines(six_others)], [lines(""); 2]);
    }
}

#[test]
fn listed_features_are_written_by_name() {
    let problem = problem("features = ['Stack-Height', 'holes']");
    let by_name = json!({ "stack_height": -1.0, "holes": -3.0 });
    assert_eq!(problem.notation.write_genome(&[-1.0, -3.0]), by_name);
    for json in ["[-1, -3]", "{\"HOLES\": -3, \"stack_height\": -1}"] {
        assert_eq!(*genome(&problem, json).unwrap(), [-1.0, -3.0]);
    }
}

#[test]
fn a_start_is_padded_and_scaled_into_the_space() {
    let rich = problem("features = 'rich'");
    let start = rich.notation.start_from(&rich.preset("dellacherie").unwrap()).unwrap();
    assert!(rich.domain.space.contains(&start));
    assert_eq!(start[..7], [-0.125, 0.125, -0.125, -0.125, -0.5, -0.125, 0.0]);
    assert_eq!(rich.notation.start_from(&start).unwrap(), start);

    let six = problem("");
    let error = six.notation.start_from(&six.preset("bcts").unwrap()).unwrap_err().to_string();
    assert!(error.contains("`hole_depth`"), "{error}");
}

#[test]
fn bad_settings_are_refused() {
    for (settings, expected) in [
        ("height = 21", "from 4 to 20"),
        ("pieces = 'IOX'", "piece 3 is 'X'"),
        ("pieces = ''", "no pieces"),
        ("features = []", "at least one"),
        ("features = ['hols']", "did you mean `holes`"),
        ("features = ['holes', 'Holes']", "twice"),
        ("features = 7", "one of: dellacherie"),
        ("pieces = 'I'\nmethod = 'estimated'", "needs random pieces"),
        ("effort = 2e6\nmax_effort = 1e6", "max_effort"),
    ] {
        let error = build(&Kind, settings).err().unwrap().to_string();
        assert!(error.contains(expected) && error.contains("settings:"), "{error}");
    }
}

#[test]
fn bad_genomes_are_refused() {
    for (json, expected) in [
        ("[1, 2, 3]", "a list of 6 weights"),
        ("{}", "a list of 6 weights"),
        ("[1, 2, 3, 4, 5, 1e300]", "1e+300 is not allowed"),
        ("{\"wel_sum\": 1}", "did you mean `well_sum`"),
    ] {
        let error = genome(&problem(""), json).unwrap_err().to_string();
        assert!(error.contains(expected) && error.contains("genome:1:"), "{error}");
    }
}
