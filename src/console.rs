//! Results go to standard output, and all else to standard error. Users' text cannot steer either.

use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use archipel_core::input::{escape_controls, printable};
use archipel_core::registry::Registry;
use serde::Serialize;
use tracing::Level;

use crate::error::CommandError;

static LOGS_JSON: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// What every command is given.
pub struct Context {
    pub registry: Registry,
    pub json: bool,
    /// What the user has called it, since a program of their own has its own name.
    pub program: String,
}

impl Context {
    /// Prints a command's result: the document with `--json`, and otherwise the text.
    pub fn print(
        &self,
        document: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<(), CommandError> {
        if self.json { print_json(document) } else { print_text(&text()) }
    }

    /// Writes the page that `--out` asks for, and says so.
    pub fn write_page(&self, path: &Path, html: &str) -> Result<(), CommandError> {
        let name = path.display().to_string();
        if path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) && !is_page(path) {
            let message = format!("will not write `{name}`: it exists, and is no web page");
            return Err(CommandError::input(message, "give --out a path that ends in .html"));
        }
        std::fs::write(path, html)
            .map_err(|error| CommandError::unwritable(path, "--out", error))?;
        if self.json {
            return print_json(&serde_json::json!({ "out": name }));
        }
        tell(&format!("Wrote {name}"));
        Ok(())
    }
}

fn is_page(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    ["html", "htm"].iter().any(|known| ending.eq_ignore_ascii_case(known))
        || std::fs::read(path).is_ok_and(|text| text.starts_with(b"<!DOCTYPE html>"))
}

pub fn print_json(document: &impl Serialize) -> Result<(), CommandError> {
    let text = escape_controls(serde_json::to_string(document).expect("results are plain data"));
    write_out(format!("{text}\n").as_bytes())
}

pub fn print_text(text: &str) -> Result<(), CommandError> {
    write_out(format!("{}\n", printable(text).trim_end()).as_bytes())
}

pub fn write_out(bytes: &[u8]) -> Result<(), CommandError> {
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => CommandError::Unread,
        _ => CommandError::Failed(format!("cannot write the output: {error}")),
    })
}

/// Says something on standard error.
pub fn tell(text: &str) {
    if logs_json() {
        return tracing::info!("{text}");
    }
    // A search goes on when nobody listens any more.
    _ = writeln!(io::stderr(), "{}", printable(text).trim_end());
}

pub fn tell_error(text: &str) {
    if logs_json() { tracing::error!("{text}") } else { tell(&format!("error: {text}")) }
}

pub fn logs_json() -> bool {
    LOGS_JSON.load(Ordering::Relaxed)
}

/// Only daemons log what goes well, since the other commands show it in their own way.
pub fn start_logs(format: LogFormat, is_daemon: bool) {
    LOGS_JSON.store(format == LogFormat::Json, Ordering::Relaxed);
    let level = if is_daemon || logs_json() { Level::INFO } else { Level::WARN };
    let logs = tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_max_level(level)
        .with_target(false)
        .log_internal_errors(false);
    // A program of the user's may have set up logs of its own.
    _ = if logs_json() { logs.json().flatten_event(true).try_init() } else { logs.try_init() };
}
