use std::process::Command;

use super::*;

/// `@` stands for the value.
fn script(template: &str, value: &str) -> Result<String, &'static str> {
    let (mut script, mut parts) = (Script::default(), template.split('@'));
    script.push_code(parts.next().unwrap());
    for code in parts {
        script.push_value(value)?;
        script.push_code(code);
    }
    Ok(script.finish())
}

/// What each shell of this machine prints. None may leave a file behind.
fn printed(shells: &[&str], template: &str, value: &str) -> Vec<String> {
    let (folder, script) = (tempfile::tempdir().unwrap(), script(template, value).unwrap());
    let run = |shell| Command::new(shell).args(["-ec", &script]).current_dir(&folder).output().ok();
    let outputs: Vec<_> = shells.iter().filter_map(run).collect();
    assert!(outputs.iter().all(|output| output.status.success()), "{script}: {outputs:?}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0, "{script}");
    outputs.into_iter().map(|output| String::from_utf8(output.stdout).unwrap()).collect()
}

#[test]
fn any_text_arrives_whole_at_any_place() {
    let values =
        ["a>b", "first  fit", "it's \"x\"", "$(touch c)`touch d`;touch e", "/* ~ \\ #\n'=ls é\\"];
    for (template, expected) in [
        ("printf '[%s]' @ x=@", "[@][x=@]"),
        ("printf '[%s]' \\\n  @", "[@]"),
        ("printf '[%s]' 'a @ b' \"it's @\"", "[a @ b][it's @]"),
        ("printf '[%s]' \\' \"\\\"\" a#@", "['][\"][a#@]"),
        ("printf '[%s]' \"$(printf %s @ '@' \"@\") @\"", "[@@@ @]"),
        ("printf '[%s]' \"`printf %s @`\" $(( (1 << 2) + 1 )) @", "[@][5][@]"),
        ("# it's @\nf() { printf '[%s]' @; }; (f)", "[@]"),
        ("cat <<-END # it's\n\tit's @.\n\tEND\nprintf '[%s]' @", "it's @.\n[@]"),
    ] {
        for value in values {
            let outputs = printed(&["sh", "bash", "zsh"], template, value);
            assert!(!outputs.is_empty());
            for output in outputs {
                assert_eq!(output, expected.replace('@', value), "{template}");
            }
        }
    }
    for output in printed(&["bash", "zsh"], r"printf %s $'\'@\t'; cat <<< @", "a'\\n") {
        assert_eq!(output, "'a'\\n\ta'\\n\n");
    }
}

#[test]
fn numbers_options_and_commands_mean_what_they_say() {
    for (template, value, expected) in [
        ("echo $((@ * 2))", "-21", "-42\n"),
        ("echo $((@))", "6 * 7", "42\n"),
        ("printf '[%s]' @ '@'", "-O2 -g", "[-O2][-g][-O2 -g]"),
        ("printf '[%s]' @ end", "", "[end]"),
        ("true && @ b", "echo a", "a b\n"),
        ("cat <<'END'\n@\nEND", "$a 'b'", "$a 'b'\n"),
    ] {
        assert_eq!(printed(&["sh"], template, value), [expected], "{template}");
    }
}

#[test]
fn a_value_that_could_not_stay_text_is_refused() {
    for (template, value) in
        [("echo $((@))", "a[$(true)]"), ("cat <<'E'\n@\nE", "E\ntrue"), ("echo \\@", "a b")]
    {
        assert!(script(template, value).is_err(), "{template}");
    }
}

#[test]
fn a_script_is_known_by_the_words_before_it() {
    let is_next = |line: &str| is_script_next(&line.split(' ').map(Into::into).collect::<Vec<_>>());
    for line in ["sh -c", "/bin/dash -ec", "env A=1 bash --norc -eo pipefail -c", "zsh -c -e --"] {
        assert!(is_next(line), "{line}");
    }
    for line in ["sh", "sh sim.sh -c", "python3 -c", "sh -c script", "bash -c -o", "bash --norc"] {
        assert!(!is_next(line), "{line}");
    }
}
