//! The commands, their flags, the values that those take, and their environment variables.

use serde::Deserialize;

use super::RELEASES;
use crate::support::Lab;

#[derive(Deserialize)]
struct Help {
    /// As `-h, --help`, or `--seed <` for one that takes a value.
    flags: Vec<String>,
    /// Possible values and environment variables.
    words: Vec<String>,
}

#[test]
fn every_command_and_flag_is_still_offered() {
    let lab = Lab::new();
    let overview = lab.run("--help");
    for (command, released) in RELEASES.iter().flat_map(|release| release.read("help.json")) {
        let is_listed = overview.lines().any(|line| line.starts_with(&format!("  {command} ")));
        assert!(is_listed || command.is_empty(), "`{command}` is not in:\n{overview}");

        let text = lab.run(&format!("{command} --help"));
        let Help { flags, words } = Help::deserialize(released).unwrap();
        for flag in flags {
            let is_kept = text.lines().any(|line| declares(line, &flag));
            assert!(is_kept, "`{command} {flag}` is not in:\n{text}");
        }
        let present: Vec<_> =
            text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).collect();
        for word in words {
            assert!(present.contains(&word.as_str()), "`{word}` is not in:\n{text}");
        }
    }
}

fn declares(line: &str, flag: &str) -> bool {
    // Two spaces end a flag, where its description follows on the same line.
    let declared = line.trim_start().split("  ").next().unwrap();
    let declared = declared.split_inclusive('<').next().unwrap_or_default();
    // A flag may gain a short form.
    declared == flag || declared.starts_with('-') && declared.ends_with(&format!(", {flag}"))
}
