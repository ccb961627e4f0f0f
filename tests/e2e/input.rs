//! Bad input gets exit status 2, and a message with the line, the value and the fix.

use serde_json::json;

use crate::support::{Lab, RIGGED, assert_has};

#[test]
fn a_bad_spec_shows_its_line_and_the_fix() {
    let lab = Lab::new();
    for (line, parts) in [
        ("populaton = 8", ["spec.toml:4:", "populaton = 8", "did you mean `population`"]),
        ("population = 0", ["spec.toml:4:", "population = 0", "help:"]),
        ("population = 1e30", ["spec.toml:4:", "population = 1e30", "100000"]),
        ("crossover = nan", ["spec.toml:4:", "not a finite number", "help:"]),
        ("algorithm = 'gaa'", ["spec.toml:4:", "`gaa`", "did you mean `ga`"]),
        ("population = 4\n[migration]\nmigrants = 5", ["spec.toml:6:", "5 migrants", "at most 4"]),
        ("[[start]]\ngenome = [1, 2]", ["spec.toml:5:", "genome = [1, 2]", "10"]),
        ("population = ", ["spec.toml:4:", "not valid TOML", "help:"]),
    ] {
        lab.write("spec.toml", format!("[problem]\nkind = 'function'\n[[islands]]\n{line}\n"));
        for command in ["check", "run"] {
            assert_has(&lab.fail(&format!("{command} spec.toml --json"), 2), &parts);
        }
    }
    assert!(!lab.path(".archipel").exists());
}

#[test]
fn bad_arguments_name_themselves() {
    let lab = Lab::rigged();
    lab.write("genome.json", "[1,\n 2]");
    for (line, parts) in [
        ("run missing.toml", ["`missing.toml`", "archipel init"]),
        (
            "run spec.toml --set stop.generation=5",
            ["--set stop.generation=5", "did you mean `generations`"],
        ),
        ("run spec.toml --set stop", ["`stop`", "KEY=VALUE"]),
        ("run spec.toml --threads 0", ["--threads 0", "1 or more"]),
        ("eval tetriss", ["`tetriss`", "did you mean `tetris`"]),
        ("eval tetris --genome dellachery", ["`dellachery`", "did you mean `dellacherie`"]),
        ("eval tetris --genome genome.json", ["genome.json:1:", "help:"]),
        ("eval tetris --set hieght=9", ["--set hieght=9", "did you mean `height`"]),
        ("eval function --out missing/out.csv", ["`missing/out.csv`", "--out"]),
        ("worker --coordinator ftp://host", ["`ftp://host`", "HOST:PORT"]),
        ("worker --offer spec.toml", ["`spec.toml`", "no command"]),
        ("serve --listen 7470", ["`7470`", "HOST:PORT"]),
        ("algorithms cma", ["`cma`", "did you mean `cmaes`"]),
    ] {
        assert_has(&lab.fail(line, 2), &parts);
    }
}

#[test]
fn a_spec_reads_alike_however_it_is_saved() {
    let lab = Lab::rigged();
    let clean = lab.run("check spec.toml");
    let utf16: Vec<u8> =
        format!("\u{feff}{RIGGED}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        format!("\u{feff}{}", RIGGED.replace('\n', "\r\n\r\n")).into_bytes(),
        RIGGED.to_uppercase().into_bytes(),
        utf16,
    ] {
        lab.write("saved.toml", saved);
        assert_eq!(lab.run("check saved.toml"), clean);
    }
}

#[test]
fn a_name_cannot_steer_the_terminal() {
    let lab = Lab::rigged();
    lab.write("spec.toml", format!("name = \"'; DROP TABLE runs; \\u001b[2J\\u009b\"\n{RIGGED}"));
    for line in ["run spec.toml", "list", "status 1", "status 1 --json", "status 1 --spec"] {
        let output = lab.spawn(line).wait().expect_status(0);
        assert_has(&output.stdout, &["DROP TABLE runs"]);
        assert!(!(output.stdout + &output.stderr).contains(['\u{1b}', '\u{9b}']));
    }
    assert_eq!(lab.json("status 1")["name"], "'; DROP TABLE runs; \u{1b}[2J\u{9b}");
}

#[test]
fn a_character_that_only_looks_right_is_named() {
    let lab = Lab::new();
    for (line, name) in [
        ("\u{a0}\u{a0}dimensions = 2", "no-break space (U+00A0)"),
        ("function = “sphere”", "curly quote"),
        ("dimensions\u{200b} = 2", "invisible character (U+200B)"),
    ] {
        lab.write("spec.toml", format!("[problem]\nkind = 'function'\n{line}\n"));
        assert_has(&lab.fail("check spec.toml", 2), &["spec.toml:3:", name]);
    }
    lab.write("genome.json", "[1,\n−2]");
    assert_has(&lab.fail("eval function --genome genome.json", 2), &["genome.json:2:", "U+2212"]);
}

const ALIKE_NAMES: &str = r#"
[problem]
kind = "command"
command = ["true"]
objectives = { Cost = "minimize", "val.loss" = "minimize" }
forbidden = [{ K = 9 }]

[problem.parameters]
K = { min = 0, max = 10 }
k = { min = 0, max = 1 }
a-b = { choices = ["Up", "UP"] }
a_b = { choices = [3] }
"svm.cost" = { min = 0, max = 1 }
"x=y" = { min = 0, max = 1 }
"x=y.max" = { min = 0, max = 1 }
net = { min = 0, max = 1 }
"net.size" = { min = 0, max = 1 }

[[start]]
genome = { K = 5 }
"#;

#[test]
fn an_override_changes_exactly_the_key_that_it_names() {
    let lab = Lab::new();
    lab.write("spec.toml", ALIKE_NAMES);
    let plain = lab.json("check spec.toml");
    for (change, table, key, value) in [
        ("problem.parameters.k.max=2", "/problem/parameters/k", "max", json!(2)),
        ("Problem.Parameters.K.MAX=20", "/problem/parameters/K", "max", json!(20)),
        ("problem.parameters.a_b.choices.0=4", "/problem/parameters/a_b", "choices", json!([4])),
        ("problem.parameters.svm.cost.max=2", "/problem/parameters/svm.cost", "max", json!(2)),
        ("problem.parameters.'net.size'.max=2", "/problem/parameters/net.size", "max", json!(2)),
        (r#"problem.parameters."x=y".max=2"#, "/problem/parameters/x=y", "max", json!(2)),
        (
            "problem.parameters.NET={choices=[1]}",
            "/problem/parameters",
            "NET",
            json!({"choices": [1]}),
        ),
        (
            "problem.objectives.val.loss=maximize",
            "/problem/objectives",
            "val.loss",
            json!("maximize"),
        ),
        ("problem.objectives.cost=maximize", "/problem/objectives", "cost", json!("maximize")),
        ("problem.forbidden.0.k=1", "/problem/forbidden/0", "k", json!(1)),
        ("start.0.genome.k=1", "/start/0/genome", "k", json!(1)),
        ("start.0.genome.svm.cost=1", "/start/0/genome", "svm.cost", json!(1)),
    ] {
        let mut expected = plain.clone();
        expected.pointer_mut(table).unwrap()[key] = value;
        let changed = &lab.json(&format!("check spec.toml --set {change}"));
        for part in ["problem", "start"] {
            assert_eq!(changed[part], expected[part], "{change}");
        }
    }
    for (change, parts) in [
        ("problem.parameters.net.size.max=2", ["`net` or `net.size`", "quotes"]),
        ("problem.parameters.Net=", ["unknown name `Net`", "did you mean `net`"]),
        ("problem.parameters.svm.cost.max=-1", ["parameters.\"svm.cost\".max", "--> --set"]),
        ("start.1=", ["no place in a list of 1", "--> --set"]),
        ("start.0.genome.a-b=up", ["\"up\" is not allowed", "--> --set"]),
    ] {
        assert_has(&lab.fail(&format!("check spec.toml --set {change}"), 2), &parts);
    }
    // The mistake is in the file's `k`, and neither in its `K` nor in the override of that.
    lab.write("spec.toml", ALIKE_NAMES.replace("\nk = { min = 0", "\nk = { min = 2"));
    let error = lab.fail("check spec.toml --set problem.parameters.K.max=20", 2);
    assert_has(&error, &["spec.toml:10:"]);
}
