//! Values inside the script of `sh -c`, where they must stay text.
//!
//! A value with characters that mean something to a shell is put in a variable, and the script names
//! that variable. A shell never runs what it finds in a variable, even if its quoting is misjudged here.

use std::path::Path;

const SHELLS: [&str; 7] = ["ash", "bash", "dash", "ksh", "mksh", "sh", "zsh"];

/// Whether the word after these is a shell's script, as after `sh -c` or `env A=1 bash -eo pipefail -c`.
pub(super) fn is_script_next(words: &[String]) -> bool {
    let is_shell = |word: &String| {
        Path::new(word).file_name().is_some_and(|name| SHELLS.iter().any(|shell| name == *shell))
    };
    let Some(shell) = words.iter().rposition(is_shell) else { return false };
    let (mut options, mut has_script) = (words[shell + 1..].iter(), false);
    while let Some(option) = options.next() {
        let Some(letters) = option.strip_prefix(['-', '+']) else { return false };
        let is_long = letters.starts_with('-');
        has_script |= !is_long && letters.contains('c');
        let takes_value = ["-rcfile", "-init-file"].contains(&letters)
            || !is_long && letters.contains(['o', 'O']);
        if takes_value && options.next().is_none() {
            return false;
        }
    }
    has_script
}

/// A word as a shell would take it.
pub(super) fn quote(word: &str) -> String {
    if !word.is_empty() && is_plain(word) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Whether it means the same to a shell with quotes and without. zsh expands `=name`.
fn is_plain(word: &str) -> bool {
    word.chars().all(|c| c.is_alphanumeric() || "-_=+.,/:@%".contains(c)) && !word.starts_with('=')
}

/// A script that is put together from its own text and from values.
#[derive(Default)]
pub(super) struct Script {
    assignments: Vec<String>,
    text: String,
}

impl Script {
    pub fn push_code(&mut self, code: &str) {
        self.text += code;
    }

    /// An error says at what kind of place the value cannot be kept as text.
    pub fn push_value(&mut self, value: &str) -> Result<(), &'static str> {
        if is_plain(value) {
            self.text += value;
            return Ok(());
        }
        let name = format!("archipel_{}", self.assignments.len());
        let reference = match place_after(&self.text) {
            Place::Bare if self.is_word_list(value) => {
                self.text += value;
                return Ok(());
            }
            Place::Bare => format!("\"${{{name}}}\""),
            Place::SingleQuoted => format!("'\"${{{name}}}\"'"),
            Place::DollarQuoted => format!("'\"${{{name}}}\"$'"),
            // bash would run a command in an array's index.
            Place::Arithmetic if value.contains('[') => return Err("inside `$(( ))`"),
            Place::DoubleQuoted | Place::Arithmetic | Place::HereDocument => format!("${{{name}}}"),
            Place::Comment => return Ok(()),
            Place::Escaped => return Err("after a backslash"),
            Place::QuotedHereDocument { end } => {
                let line = self.text.rsplit('\n').next().unwrap_or_default().to_owned() + value;
                if value.contains('\n') || line.trim_start_matches('\t') == end {
                    return Err("in a quoted here-document");
                }
                self.text += value;
                return Ok(());
            }
        };
        self.assignments.push(format!("{name}={}; ", quote(value)));
        self.text += &reference;
        Ok(())
    }

    /// Options such as `-O2 -g`, and a command with its arguments, are meant as several words.
    fn is_word_list(&self, value: &str) -> bool {
        let joined = self.text.replace("\\\n", " ");
        let before = joined.trim_end_matches([' ', '\t']);
        // `=(` begins one of bash's arrays.
        let begins_command = before.is_empty()
            || before.ends_with([';', '&', '|', '(', '\n']) && !before.ends_with("=(");
        value.split(' ').all(is_plain) && (value.starts_with('-') || begins_command)
    }

    pub fn finish(self) -> String {
        self.assignments.concat() + &self.text
    }
}

/// How a shell reads the next character of a script.
#[derive(Clone, Debug, PartialEq)]
enum Place {
    Bare,
    SingleQuoted,
    /// Inside `$'…'`.
    DollarQuoted,
    DoubleQuoted,
    Arithmetic,
    Comment,
    Escaped,
    HereDocument,
    QuotedHereDocument {
        end: String,
    },
}

/// Follows the quoting rules of POSIX's Shell Command Language, sections 2.2 and 2.3.
fn place_after(script: &str) -> Place {
    use Place::*;
    // The places that have begun and not ended, each with the text that ends it.
    let mut open: Vec<(Place, String)> = Vec::new();
    // Here-documents, which begin on the next line.
    let mut announced = Vec::new();
    let mut rest = script;
    loop {
        let (place, ending) = open.last().map_or((&Bare, ""), |(place, end)| (place, end));
        let Some(first) = rest.chars().next() else { return place.clone() };
        let read = &script[..script.len() - rest.len()];
        let is_document = matches!(place, HereDocument | QuotedHereDocument { .. });
        let is_literal = matches!(place, SingleQuoted | Comment | QuotedHereDocument { .. });
        let (is_bare, expands) = (*place == Bare, !is_literal && *place != DollarQuoted);
        let mut length = first.len_utf8();
        let mut begin = |opening: &str, inner: Place, end: &str| {
            rest.starts_with(opening).then(|| {
                length = opening.len();
                (inner, end.to_owned())
            })
        };
        if is_document && read.ends_with('\n') && rest.trim_start_matches('\t').starts_with(ending)
        {
            length = rest.len() - rest.trim_start_matches('\t').len() + ending.len();
            open.pop();
        } else if !is_document && !ending.is_empty() && rest.starts_with(ending) {
            // A comment leaves its newline, after which a here-document may begin.
            length = if *place == Comment { 0 } else { ending.len() };
            open.pop();
        } else if first == '\\' && !is_literal {
            let Some(escaped) = rest[1..].chars().next() else { return Escaped };
            length += escaped.len_utf8();
        } else if is_bare && first == '\n' {
            open.extend(announced.drain(..).rev());
        } else if is_bare && rest.starts_with("<<<") {
            length = 3;
        } else if is_bare && let Some(after) = rest.strip_prefix("<<") {
            announced.push(here_document(after));
            length = 2;
        } else if expands {
            let begins_word = read.chars().next_back().is_none_or(|c| " \t\n;&|(".contains(c));
            let mut inner = (begin("$((", Arithmetic, "))"))
                .or_else(|| begin("$(", Bare, ")"))
                .or_else(|| begin("`", Bare, "`"));
            if inner.is_none() && (is_bare || *place == Arithmetic) {
                inner = (begin("((", Arithmetic, "))").filter(|_| is_bare))
                    .or_else(|| begin("(", place.clone(), ")"))
                    .or_else(|| begin("$'", DollarQuoted, "'"))
                    .or_else(|| begin("'", SingleQuoted, "'"))
                    .or_else(|| begin("\"", DoubleQuoted, "\""))
                    .or_else(|| begin("#", Comment, "\n").filter(|_| is_bare && begins_word));
            }
            open.extend(inner);
        }
        rest = &rest[length..];
    }
}

/// The place that `<<` begins if this text follows it, and the line that ends it.
fn here_document(after: &str) -> (Place, String) {
    const QUOTES: [char; 3] = ['\'', '"', '\\'];
    let after = after.strip_prefix('-').unwrap_or(after).trim_start();
    let word = after.split(|c: char| c.is_whitespace() || ";&|<>)".contains(c)).next();
    let (word, end) = word.map(|word| (word, word.replace(QUOTES, ""))).unwrap_or_default();
    let line = format!("{end}\n");
    (
        if word.contains(QUOTES) { Place::QuotedHereDocument { end } } else { Place::HereDocument },
        line,
    )
}

#[cfg(test)]
mod tests;
