//! A user's text file.

use std::ops::Range;

use serde_json::Value;

use super::{Invalid, Key, KeyPath, Node, locate};

/// Text with a name for errors to cite. Its lines end in `\n`, however it was saved.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    text: String,
}

impl Source {
    pub fn new(name: impl Into<String>, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Self { name: name.into(), text }
    }

    /// Reads UTF-8, or UTF-16 with a byte order mark, which PowerShell's `>` writes.
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self, Invalid> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        match text.find(char::REPLACEMENT_CHARACTER).filter(|_| is_malformed) {
            Some(at) => Err(Invalid::new("this is not UTF-8 text", "save the file as UTF-8")
                .showing(name, &text, at..at + 1)),
            None => Ok(Self::new(name, &text)),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Points an error at some bytes of [`text`](Self::text).
    pub fn blame(&self, span: Range<usize>, error: Invalid) -> Invalid {
        error.showing(&self.name, &self.text, span)
    }

    /// Points an error at a line and a column in characters, both counted from 0.
    pub fn blame_line(&self, line: usize, column: usize, error: Invalid) -> Invalid {
        let line_start: usize = self.text.split_inclusive('\n').take(line).map(str::len).sum();
        let before = self.text[line_start..].chars().take_while(|&c| c != '\n').take(column);
        let start = line_start + before.map(char::len_utf8).sum::<usize>();
        self.blame(start..start + 1, error)
    }

    /// Web pages and word processors put characters into text that look like spaces, quotes or minus
    /// signs. If a line that cannot be parsed has one, the error names it.
    fn naming_lookalike(&self, line: usize, error: Invalid) -> Invalid {
        let describe = |character: char| {
            let (name, fix) = match character {
                '\u{a0}' | '\u{202f}' => ("a no-break space", "type a plain space in its place"),
                '\u{2000}'..='\u{200a}' | '\u{3000}' => {
                    ("a typographic space", "type a plain space in its place")
                }
                '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {
                    ("an invisible character", "delete it, or type the line again")
                }
                '‘' | '’' | '“' | '”' | '„' => {
                    ("a curly quote", "type a straight \" in its place")
                }
                '−' | '–' => ("a typographic dash", "type a plain - in its place"),
                _ => return None,
            };
            let ((message, help), code) = (error.texts(), u32::from(character));
            Some(Invalid::new(
                message,
                format!("this line has {name} (U+{code:04X}): {fix}. Otherwise {help}"),
            ))
        };
        self.text
            .lines()
            .nth(line)
            .and_then(|line| line.chars().find_map(describe))
            .unwrap_or(error)
    }

    /// Parses TOML and hands it to `read`, whose errors then show their line.
    pub fn read_toml<T>(
        &self,
        read: impl FnOnce(Node) -> Result<T, Invalid>,
    ) -> Result<T, Invalid> {
        let table: toml::Table = self.text.parse().map_err(|error: toml::de::Error| {
            let help =
                "write `key = value` on each line, with text in \"quotes\" and each key once";
            let span = error.span().unwrap_or(0..0);
            let line = self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
            let error = Invalid::new(format!("not valid TOML: {}", error.message()), help);
            self.blame(span, self.naming_lookalike(line, error))
        })?;
        from_toml(table.into(), &KeyPath::default())
            .and_then(|root| read(Node::root(root)))
            .map_err(|error| match locate::in_toml(&self.text, error.path(), error.blames_key()) {
                Some(span) => self.blame(span, error),
                None => error.within(&self.name),
            })
    }

    /// Parses JSON and hands it to `read`, whose errors then show their line.
    pub fn read_json<T>(
        &self,
        read: impl FnOnce(Node) -> Result<T, Invalid>,
    ) -> Result<T, Invalid> {
        let root = serde_json::from_str(&self.text).map_err(|error| {
            let cause = error.to_string();
            let cause = cause.split(" at line ").next().unwrap_or_default();
            let help = "write JSON such as [1, -2.5] or {\"name\": 3}, with finite numbers and no comma at the end";
            let (line, column) = (error.line().saturating_sub(1), error.column().saturating_sub(1));
            let error = Invalid::new(format!("not valid JSON: {cause}"), help);
            self.blame_line(line, column, self.naming_lookalike(line, error))
        })?;
        read(Node::root(root)).map_err(|error| match locate::in_json(&self.text, error.path()) {
            Some(span) => self.blame(span, error),
            None => error.within(&self.name),
        })
    }
}

/// Both formats become JSON values, so NaN and infinity are refused here for every key at once.
pub(crate) fn from_toml(value: toml::Value, path: &KeyPath) -> Result<Value, Invalid> {
    Ok(match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) if number.is_finite() => number.into(),
        toml::Value::Float(number) => {
            return Err(Invalid::new(
                format!("{number} is not a finite number"),
                "write an ordinary number",
            )
            .at(path));
        }
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Array(items) => {
            let items = items.into_iter().enumerate();
            items
                .map(|(index, item)| from_toml(item, &path.join(Key::Index(index))))
                .collect::<Result<_, _>>()?
        }
        toml::Value::Table(table) => {
            let entries = table.into_iter().map(|(name, item)| {
                let item = from_toml(item, &path.join(Key::Name(name.as_str().into())))?;
                Ok((name, item))
            });
            Value::Object(entries.collect::<Result<_, Invalid>>()?)
        }
    })
}
