//! The manual's commands and specs, page by page.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use crate::support::{BRIEFLY, Lab, Process, repository, repository_files};

/// A block with one of these needs more than the program. `.ci/run` and the benchmarks cover those.
const OTHER_TOOLS: [&str; 12] = [
    "apt-get ", "pip ", "cargo ", "docker ", "helm ", "kubectl ", "ssh ", "srun ", "sbatch ",
    "openssl ", "benches/", ".ci/",
];

/// Stands in for `archipel`: searches are cut short, and the default addresses become the test's own.
const WRAPPER: &str = r#"#!/bin/sh
case $1 in
    run) exec "$PROGRAM" "$@" $BRIEFLY ;;
    serve) exec "$PROGRAM" "$@" --listen "$HOST:7470" --http "$HOST:7471" ;;
    submit) ARCHIPEL_COORDINATOR=$HOST:7470 exec "$PROGRAM" "$@" $BRIEFLY ;;
    worker | workers) ARCHIPEL_COORDINATOR=$HOST:7470 exec "$PROGRAM" "$@" ;;
    # Without a pipe a game needs a terminal, which tests/terminal gives it.
    play) [ -p /dev/stdin ] || exec "$PROGRAM" "$@" --help ;;
esac
exec "$PROGRAM" "$@"
"#;

fn all_pages() -> Vec<PathBuf> {
    repository_files("docs", ".md").into_iter().chain([repository("README.md")]).collect()
}

/// Writes the page's files, and returns its commands. A block that begins `# name.ext` is that file.
fn script_of(page: &str, lab: &Lab) -> String {
    let mut script = String::new();
    for (index, block) in page.split("```").skip(1).step_by(2).enumerate() {
        let (language, text) = block.split_once('\n').unwrap();
        let name = text
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("# "))
            .filter(|name| !name.contains(' '));
        name.inspect(|name| lab.write(name, text));
        if language == "toml" && text.contains("[problem]") {
            lab.write(&format!("block-{index}.toml"), text);
            script += &format!("archipel check block-{index}.toml\n");
        } else if language == "sh" && !OTHER_TOOLS.iter().any(|tool| text.contains(tool)) {
            script += &text.replace("127.0.0.1", &lab.host.to_string());
        }
    }
    let mut parts = script.split("--episodes ");
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |script, rest| {
        format!("{script}--episodes 2{}", rest.trim_start_matches(char::is_numeric))
    })
}

#[test]
fn every_pages_commands_and_specs_run() {
    let mut commands = 0;
    for page in all_pages() {
        let lab = Lab::new();
        symlink(repository("examples"), lab.path("examples")).unwrap();
        lab.write("bin/archipel", WRAPPER);
        std::fs::set_permissions(lab.path("bin/archipel"), PermissionsExt::from_mode(0o755))
            .unwrap();
        let script = script_of(&std::fs::read_to_string(&page).unwrap(), &lab);
        commands += script.matches("archipel ").count();

        let mut shell = Command::new("bash");
        let ending = "trap 'jobs -p | xargs -r kill; wait' EXIT";
        shell.args([
            "-exo",
            "pipefail",
            "-c",
            &format!("# {}\n{ending}\n{script}", page.display()),
        ]);
        shell.env_clear().env(
            "PATH",
            format!("{}:{}", lab.path("bin").display(), std::env::var("PATH").unwrap()),
        );
        shell.envs(std::env::var("HOME").map(|home| ("HOME", home)));
        shell
            .env("PROGRAM", &lab.program)
            .env("BRIEFLY", BRIEFLY)
            .env("HOST", lab.host.to_string())
            .current_dir(lab.path(""));
        Process::spawn(shell).wait().expect_status(0);
    }
    assert!(commands > 40, "only {commands} commands were found");
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    for page in all_pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(
                page.parent().unwrap().join(target).exists(),
                "{} links to {target}",
                page.display()
            );
        }
    }
}

#[test]
fn the_reference_has_every_command() {
    let (help, reference) = (
        Lab::new().run("--help"),
        std::fs::read_to_string(repository("docs/reference.md")).unwrap(),
    );
    let listed =
        help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    for command in listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
    {
        assert!(reference.contains(&format!("`{command}")), "`{command}` is not in the reference");
    }
}
