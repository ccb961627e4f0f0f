//! Who may run a program, and which version of it.

use std::collections::BTreeSet;

use super::{SPEC, lab_with, program, wait_for_file};
use crate::support::{Cluster, Lab, assert_has, assert_same, wait_for};

/// Stops at its twelfth request, in the second generation, until there is a file `go`.
const GATE: &str = "until [ $id != 12 -o -e go ]; do : > waiting; sleep 0.05; done";

/// Waits until `status` prints this for people, and returns all that it prints.
fn wait_to_show(cluster: &Cluster, run: &str, part: &str) -> String {
    let status = || cluster.lab.run(&cluster.at(&format!("status {run}")));
    wait_for(part, || Some(status()).filter(|status| status.contains(part)))
}

/// Makes `sim.sh` another version, whose scores would win.
fn edit(lab: &Lab) {
    replace_program(lab, "reply -1; continue");
}

/// Leaves the old file to the shell that is reading it.
fn replace_program(lab: &Lab, mischief: &str) {
    lab.write("new.sh", program(mischief));
    std::fs::rename(lab.path("new.sh"), lab.path("sim.sh")).unwrap();
}

#[test]
fn a_run_that_nobody_offers_names_the_flag_and_waits() {
    let lab = lab_with(": > started");
    let cluster = lab.serve("--threads 1");
    let _bare = cluster.worker("");
    let run = cluster.submit("sim.toml");
    assert_has(&wait_to_show(&cluster, &run, "2 workers"), &["`sim` is not offered", "--offer"]);
    assert!(!lab.path("started").exists());

    let _offering = cluster.worker_with("worker --threads 1 --offer sim.toml");
    lab.assert_undisturbed(&cluster.json(&format!("watch {run}")), "sim.toml");
}

#[test]
fn an_offer_that_differs_says_how() {
    let lab = lab_with("");
    let cluster = lab.serve("");
    let run = cluster.submit("sim.toml");
    let same = program("");
    for (spec, script, difference) in [
        (SPEC.into(), &program("# newer"), "the file `sim.sh` differs"),
        (SPEC.replace(r#""sh", "#, r#""sh", "-e", "#), &same, "the command differs"),
        (SPEC.replace("name =", "mode = 'once'\nname ="), &same, "the mode differs"),
        (SPEC.replace(r#", type = "int""#, ""), &same, "the parameter `x` differs"),
        (SPEC.replace(r#""sim""#, "'other'"), &same, "`sim` is not offered, only `other`"),
    ] {
        lab.write("other/sim.toml", spec);
        lab.write("other/sim.sh", script);
        let _worker = cluster.worker_with("worker --threads 1 --offer other/sim.toml");
        wait_to_show(&cluster, &run, difference);
    }
    assert_eq!(cluster.status(&run)["episodes"], 0);
}

#[test]
fn a_worker_whose_program_is_edited_withdraws_and_fails_no_candidate() {
    let lab = lab_with(GATE);
    let cluster = lab.serve("");
    let _worker = cluster.worker_with("worker --threads 1 --offer sim.toml");
    let run = cluster.submit("sim.toml");
    wait_for_file(&lab, "waiting");
    edit(&lab);
    lab.write("go", "");
    wait_to_show(&cluster, &run, "the file `sim.sh` of `sim` has changed");

    replace_program(&lab, GATE);
    let _other = cluster.worker_with("worker --threads 1 --offer sim.toml");
    lab.assert_undisturbed(&cluster.json(&format!("watch {run}")), "sim.toml");
}

#[test]
fn a_local_run_waits_at_an_edit_and_goes_on_once_that_is_undone() {
    let lab = lab_with(GATE);
    let mut run = lab.spawn("run sim.toml --threads 1");
    wait_for_file(&lab, "waiting");
    edit(&lab);
    lab.write("go", "");
    let changed = ["the file `sim.sh` of `sim` has changed"];
    run.wait_to_say(changed[0]);
    run.signal(rustix::process::Signal::INT);
    run.wait().expect_status(130);
    assert_has(&lab.spawn("resume 1").wait().stderr, &changed);
    assert_has(&lab.spawn("resume 1 --offer sim.toml").wait().stderr, &["`sim.sh` differs"]);

    replace_program(&lab, GATE);
    lab.assert_undisturbed(&lab.json("resume 1"), "sim.toml");
}

#[test]
fn a_file_that_is_added_in_mid_run_holds_the_run_and_the_programs_own_output_does_not() {
    let lab = lab_with(&format!(": > cases/out/$$-$id; {GATE}"));
    lab.write("sim.toml", SPEC.replace("name =", "files = ['sim.sh', 'cases']\nname ="));
    lab.write("cases/0/case", "");
    std::fs::create_dir(lab.path("cases/out")).unwrap();
    let mut run = lab.spawn("run sim.toml --threads 1 --json");
    wait_for_file(&lab, "waiting");
    lab.write("cases/.swap", "");
    lab.write("cases/0/more/case", "");
    lab.write("go", "");
    run.wait_to_say("the file `cases/0/more/case` was added to `sim`");
    run.kill();
    std::fs::remove_dir_all(lab.path("cases/0/more")).unwrap();
    lab.assert_undisturbed(&lab.json("resume 1"), "sim.toml");
}

#[test]
fn a_choice_stays_text_in_a_shells_script() {
    let lab = lab_with("");
    let choices = r#"["a>b", "it's $HOME", "two  words; true"]"#;
    let command = r#"["sh", "-ec", "printf '%s|' {rule} '{rule}' >> seen; echo >> seen; echo 1"]"#;
    let problem = format!("command = {command}\nparameters.rule.choices = {choices}");
    lab.write("shell.toml", format!("[problem]\nkind = 'command'\nmode = 'once'\n{problem}"));
    lab.run("run shell.toml --threads 1");
    let seen = lab.read("seen");
    let expected = ["a>b|a>b|", "it's $HOME|it's $HOME|", "two  words; true|two  words; true|"];
    assert_eq!(BTreeSet::from_iter(seen.lines()), expected.into());
}

#[test]
fn run_resume_starts_anew_with_another_version() {
    let lab = lab_with(GATE);
    let mut run = lab.spawn("run sim.toml --threads 1");
    wait_for_file(&lab, "waiting");
    run.kill();
    edit(&lab);
    assert_eq!(lab.json("run sim.toml --resume")["run"], "2");
}

#[test]
fn a_submitted_command_resumes_locally_only_with_an_offer() {
    let lab = lab_with(": > started");
    let mut cluster = lab.serve("");
    let run = cluster.submit("sim.toml");
    let mut extending = lab.spawn(&format!("extend {run} --set stop.time=1h"));
    extending.wait_to_say("generation 0");
    cluster.server.kill();
    for command in ["resume", "extend --set stop.generations=3", "validate"] {
        let refused = lab.spawn(&format!("{command} {run}")).wait();
        assert_ne!(refused.status, Some(0));
        assert_has(&refused.stderr, &["add --offer SPEC"]);
    }
    assert!(!lab.path("started").exists());
    assert_same(&lab.json(&format!("resume {run} --offer sim.toml")), &lab.json("run sim.toml"));
}
