//! Tells a program's reply from the rest of its output, and reads it.

use archipel_core::episode::Outcome;
use serde_json::{Map, Value};

use super::tail::excerpt;

/// The most bytes of a line that can be a reply.
const LINE_BYTES: usize = 1 << 20;
const METRICS: usize = 1_000;
const KEYS: [&str; 5] = ["id", "score", "violation", "metrics", "error"];

type Object = Map<String, Value>;

pub(super) const FLUSH: &str = "a reply must be one line of JSON, ended by a newline and flushed \
                                (in Python, `print(..., flush=True)`)";

/// Why a reply gives no outcome. Texts from the program are short excerpts, safe to print.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum ReplyError {
    #[error("the program reports: {0}")]
    Reported(String),
    #[error("the reply is not valid JSON")]
    NotJson,
    #[error("the reply's id is {0}, not the request's")]
    WrongId(String),
    #[error("the reply has no `id`: copy it from the request")]
    NoId,
    #[error("the reply has neither `score` nor `error`")]
    NoScore,
    #[error("`{name}` is {value}, not a number")]
    NotANumber { name: String, value: String },
    #[error("`metrics` is not an object of up to {METRICS} numbers")]
    BadMetrics,
    #[error("{0}")]
    UnusableOutcome(String),
    #[error("the program printed no score")]
    NoOutput,
    #[error("the last line of output is not a number: {0}")]
    BadLastLine(String),
}

impl ReplyError {
    /// Whether the program has answered this request, and so is ready for the next.
    pub fn is_in_good_order(&self) -> bool {
        !matches!(self, Self::NotJson | Self::WrongId(_) | Self::NoId)
    }
}

/// Cuts output into lines, in bounded memory.
#[derive(Default)]
pub(super) struct Lines {
    unfinished: Vec<u8>,
}

impl Lines {
    /// Returns the lines that `bytes` complete, each with its end.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let end = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let mut complete = Vec::new();
        if end > 0 {
            complete = std::mem::take(&mut self.unfinished);
            complete.extend(&bytes[..end]);
        }
        self.unfinished.extend(&bytes[end..]);
        // Keep the end of a long line, since a reply may follow a progress bar on the same line.
        if self.unfinished.len() > 2 * LINE_BYTES {
            self.unfinished.drain(..self.unfinished.len() - LINE_BYTES);
        }
        complete
    }

    pub fn unfinished(&self) -> &[u8] {
        &self.unfinished
    }
}

/// What a line of a persistent program's output is.
#[derive(Debug, PartialEq)]
pub(super) enum OutputLine {
    Noise,
    /// It looks like a reply but is not JSON: a broken reply, or a print for debugging.
    Garbled,
    Reply(Result<Outcome, ReplyError>),
}

pub(super) fn classify(line: &[u8], id: u64) -> OutputLine {
    let Some(start) = line.iter().position(|&byte| byte == b'{') else { return OutputLine::Noise };
    let text = String::from_utf8_lossy(&line[start..]);
    // Other output may precede the reply on its line. Try only a few starts, so that a long
    // line of braces costs little.
    let after_noise = || text.rmatch_indices("{\"").take(4).find_map(|(at, _)| parse(&text[at..]));
    let Some(object) = parse(&text).or_else(after_noise) else {
        let is_garbled = line[..start].trim_ascii().is_empty()
            && ["\"id\"", "'id'", "{id"].iter().any(|key| text.contains(key))
            && (text.contains("score") || text.contains("error"));
        return if is_garbled { OutputLine::Garbled } else { OutputLine::Noise };
    };
    let answers = object.contains_key("score") || object.contains_key("error");
    let is_echo = !answers && object.contains_key("parameters");
    match object.get("id") {
        Some(found) if number(found) == Some(id as f64) && !is_echo => {
            OutputLine::Reply(outcome(&object))
        }
        Some(found) if answers => {
            let found = excerpt(found.to_string().as_ref(), 40);
            OutputLine::Reply(Err(ReplyError::WrongId(found)))
        }
        None if answers && object.keys().all(|key| KEYS.contains(&key.as_str())) => {
            OutputLine::Reply(Err(error(&object).unwrap_or(ReplyError::NoId)))
        }
        _ => OutputLine::Noise,
    }
}

/// Reads the last line of a program that ran once: a number, or a reply that needs no id.
pub(super) fn last_line(line: &[u8]) -> Result<Outcome, ReplyError> {
    let text = String::from_utf8_lossy(line);
    // What stands before a carriage return was overwritten, as progress bars do.
    let text = text.trim().rsplit('\r').next().unwrap_or_default();
    let text = text.trim_start_matches('\u{feff}').trim();
    // Fortran writes a double's exponent with a D.
    match (text.replace(['D', 'd'], "e").parse(), parse(text)) {
        (Ok(score), _) => checked(Outcome::new(score)),
        (_, Some(object)) => outcome(&object),
        _ if text.is_empty() => Err(ReplyError::NoOutput),
        _ => Err(ReplyError::BadLastLine(excerpt(line, 80))),
    }
}

fn parse(text: &str) -> Option<Object> {
    let text = text.trim_end();
    if !text.ends_with('}') {
        return None;
    }
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&quote_numbers(text))).ok()
}

/// Puts quotes round the numbers that languages print and JSON lacks: `NaN`, `-inf`, `1e999`, `.5`.
fn quote_numbers(text: &str) -> String {
    let (mut quoted, mut in_string, mut escaped) = (String::new(), false, false);
    let in_word = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
    for piece in text.split_inclusive(|c| !in_word(c)) {
        let word = piece.trim_end_matches(|c| !in_word(c));
        let end = &piece[word.len()..];
        if !in_string && word.parse::<f64>().is_ok() {
            quoted.extend(["\"", word, "\"", end]);
        } else {
            quoted += piece;
        }
        let is_escaped = escaped && word.is_empty();
        in_string ^= end == "\"" && !is_escaped;
        escaped = end == "\\" && !is_escaped;
    }
    quoted
}

fn number(value: &Value) -> Option<f64> {
    match value {
        Value::String(text) => text.trim().parse().ok(),
        Value::Bool(flag) => Some(u8::from(*flag).into()),
        _ => value.as_f64(),
    }
}

fn error(reply: &Object) -> Option<ReplyError> {
    let why = match reply.get("error")? {
        Value::Null | Value::Bool(false) => return None,
        Value::String(why) if why.is_empty() && reply.contains_key("score") => return None,
        Value::String(why) => why.replace('\n', " "),
        other => other.to_string(),
    };
    Some(ReplyError::Reported(excerpt(why.as_ref(), 300)))
}

fn outcome(reply: &Object) -> Result<Outcome, ReplyError> {
    if let Some(cause) = error(reply) {
        return Err(cause);
    }
    let read = |name: &str, value: &Value| {
        number(value).ok_or_else(|| ReplyError::NotANumber {
            name: name.into(),
            value: excerpt(value.to_string().as_ref(), 80),
        })
    };
    let optional = |key| reply.get(key).filter(|value| !value.is_null());
    let score = reply.get("score").ok_or(ReplyError::NoScore)?;
    let mut outcome = Outcome::new(read("score", score)?);
    if let Some(violation) = optional("violation") {
        // Adding 0 turns -0 into 0, which would otherwise rank before it.
        outcome.violation = read("violation", violation)? + 0.0;
    }
    if let Some(metrics) = optional("metrics") {
        let metrics = (metrics.as_object().filter(|metrics| metrics.len() <= METRICS))
            .ok_or(ReplyError::BadMetrics)?;
        for (name, value) in metrics.iter().filter(|(_, value)| !value.is_null()) {
            let name = excerpt(name.as_ref(), 100);
            let value = read(&name, value)?;
            outcome = outcome.metric(name, value);
        }
    }
    checked(outcome)
}

fn checked(outcome: Outcome) -> Result<Outcome, ReplyError> {
    outcome.flaw().map_or(Ok(outcome), |flaw| Err(ReplyError::UnusableOutcome(flaw)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replies_are_found_however_they_are_printed() {
        for line in [
            r#"{"id": 7, "score": 0.5}"#,
            "\u{feff}{\"score\": 5e-1, \"id\": 7.0, \"error\": null}\r\n",
            r#"step {3}... {"id": "7", "score": .5, "violation": -0.0, "note": "a \"1\" b"}"#,
        ] {
            assert_eq!(
                classify(line.as_ref(), 7),
                OutputLine::Reply(Ok(Outcome::new(0.5))),
                "{line}"
            );
        }
        let full = br#"{"id":7,"score":1,"violation":2,"metrics":{"won":true,"gap":null}}"#;
        let expected = Outcome::new(1.0).violation(2.0).metric("won", 1.0);
        assert_eq!(classify(full, 7), OutputLine::Reply(Ok(expected)));
    }

    #[test]
    fn other_output_is_noise() {
        for line in [
            "1.5",
            "{",
            r#"{"level": "info", "error": "none"}"#,
            r#"{"epoch": 3, "score": 0.1}"#,
            r#"{"id": 7, "seed": 1, "parameters": {"x": 1}}"#,
            "{'id': 7, 'seed': 1, 'parameters': {'x': 1}}",
        ] {
            assert_eq!(classify(line.as_ref(), 7), OutputLine::Noise, "{line}");
        }
    }

    #[test]
    fn a_bad_reply_says_what_is_wrong() {
        for (line, expected) in [
            (r#"{"id": 7, "score": NaN}"#, "the score is NaN"),
            (r#"{"id": 7, "score": -Infinity}"#, "the score is -inf"),
            (r#"{"id": 7, "score": 1e999}"#, "the score is inf"),
            (r#"{"id": 7, "score": null}"#, "`score` is null"),
            (r#"{"id": 7, "score": 1, "violation": -1}"#, "the violation is -1"),
            (r#"{"id": 7, "score": 1, "metrics": {"a": -nan}}"#, "the metric `a` is NaN"),
            (r#"{"id": 7, "score": 1, "metrics": [1]}"#, "`metrics` is not an object"),
            (r#"{"id": 7, "fitness": 1}"#, "neither `score` nor `error`"),
            (r#"{"id": 7, "error": "no\nmesh"}"#, "the program reports: no mesh"),
            (r#"{"id": 8, "score": 1}"#, "the reply's id is 8"),
            (r#"{"score": 1}"#, "no `id`"),
        ] {
            let found = classify(line.as_ref(), 7);
            assert!(
                matches!(&found, OutputLine::Reply(Err(why)) if why.to_string().contains(expected)),
                "{found:?}"
            );
        }
    }

    #[test]
    fn a_last_line_is_a_number_or_a_reply() {
        for line in [" 2.5\r", "+.25D+01", "10%\r2.5", r#"{"score": 2.5}"#] {
            assert_eq!(last_line(line.as_ref()), Ok(Outcome::new(2.5)), "{line}");
        }
        assert!(
            last_line(b"score: 2.5").unwrap_err().to_string().contains("not a number: score: 2.5")
        );
        assert!(last_line(b"nan").unwrap_err().to_string().contains("NaN"));
    }

    #[test]
    fn an_endless_line_takes_bounded_memory() {
        let mut lines = Lines::default();
        for _ in 0..100 {
            assert!(lines.push(&[b'.'; 1 << 16]).is_empty());
        }
        assert!(lines.unfinished().len() <= 2 * LINE_BYTES);
        assert!(lines.push(b"end\nnext").ends_with(b".end\n"));
        assert_eq!(lines.unfinished(), b"next");
    }
}
