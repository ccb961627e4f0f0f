//! Bad input gets exit status 2, and a message with the line, the value and the fix.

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
