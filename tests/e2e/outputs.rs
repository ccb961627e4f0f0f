//! What a command writes never takes the place of a store, or of its own input.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::{Lab, assert_has};

const WRITERS: [&str; 4] = [
    "report 1 --out",
    "eval rps.toml --episodes 1 --out",
    "replay rps.toml --out",
    "play rps.toml --save",
];

fn lab_with_a_run() -> Lab {
    let lab = Lab::new();
    lab.write("rps.toml", "[problem]\nkind = 'rps'");
    lab.write("spec.toml", "[problem]\nkind = 'function'\n[stop]\ngenerations = 2");
    lab.run("run spec.toml");
    lab
}

#[test]
fn no_command_writes_over_a_store() {
    let lab = lab_with_a_run();
    lab.run("backup copy.bak");
    symlink(".archipel", lab.path("folder")).unwrap();
    symlink(".archipel/archipel.db-wal", lab.path("link")).unwrap();
    fs::hard_link(lab.path(".archipel/archipel.db"), lab.path("hard")).unwrap();
    let (before, copy) = (lab.json("status 1"), fs::read(lab.path("copy.bak")).unwrap());
    for path in [
        ".archipel/archipel.db",
        "folder/archipel.db-shm",
        "folder/locks/1",
        "link",
        "hard",
        "copy.bak",
    ] {
        for writer in WRITERS {
            assert_has(&lab.fail(&format!("{writer} {path}"), 2), &[path, "a store's file"]);
        }
    }
    assert_has(&lab.fail("backup .archipel/archipel.db-wal", 2), &["a store's file"]);
    lab.write("old/archipel.db-wal", "another store's log");
    assert_has(&lab.fail("backup old/archipel.db", 2), &["old/archipel.db-wal"]);
    assert_eq!((lab.json("status 1"), fs::read(lab.path("copy.bak")).unwrap()), (before, copy));

    lab.write(".archipel/report.html", "an earlier report");
    lab.run("report 1 --out .archipel/report.html");
    assert_has(&lab.read(".archipel/report.html"), &["<html"]);
}

#[test]
fn no_command_writes_over_its_input() {
    let lab = lab_with_a_run();
    for writer in &WRITERS[1..] {
        assert_has(&lab.fail(&format!("{writer} ./rps.toml"), 2), &["this command reads it"]);
    }
    assert_has(&lab.fail("report 1 --out spec.toml", 2), &["no web page"]);
    lab.write("p/sim.sh", "echo 1 > \"$1/archipel.db\"; echo 1");
    lab.write("genome.json", r#"{"x": 1}"#);
    lab.write(
        "p/sim.toml",
        "[problem]\nkind = 'command'\nmode = 'once'\ncommand = ['sh', 'sim.sh', '{scratch}', '{x}']\n\
         keep = ['*']\nparameters.x.choices = [1, 2]",
    );
    for input in ["p/sim.sh", "genome.json"] {
        let (line, text) =
            (format!("eval p/sim.toml --genome genome.json --out {input}"), lab.read(input));
        assert_has(&lab.fail(&line, 2), &["this command reads it"]);
        assert_eq!(lab.read(input), text);
    }
    lab.run("run p/sim.toml");
    assert_has(&lab.fail("files 2 --out .archipel", 2), &["a store's file"]);
    assert_eq!(lab.json("list").as_array().unwrap().len(), 2);
}
