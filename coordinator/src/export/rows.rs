//! Writing a table row by row, such that a spreadsheet shows users' text as text.

use std::io::{self, Write};

use serde_json::{Map, Value};

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    Jsonl,
}

pub struct Rows<'a> {
    header: Vec<String>,
    out: Out<'a>,
}

enum Out<'a> {
    Csv(Box<csv::Writer<&'a mut dyn Write>>),
    Jsonl(io::BufWriter<&'a mut dyn Write>),
}

impl<'a> Rows<'a> {
    pub fn new(header: Vec<String>, format: Format, out: &'a mut dyn Write) -> Result<Self, Error> {
        let mut out = match format {
            Format::Csv => Out::Csv(Box::new(csv::Writer::from_writer(out))),
            Format::Jsonl => Out::Jsonl(io::BufWriter::new(out)),
        };
        if let Out::Csv(csv) = &mut out {
            csv.write_record(header.iter().map(|name| inert(name))).map_err(unwritten)?;
        }
        Ok(Self { header, out })
    }

    pub fn write(&mut self, values: impl Iterator<Item = Value>) -> Result<(), Error> {
        match &mut self.out {
            Out::Csv(csv) => csv.write_record(values.map(cell)).map_err(unwritten),
            Out::Jsonl(out) => {
                let row: Map<String, Value> = self.header.iter().cloned().zip(values).collect();
                writeln!(out, "{}", Value::Object(row)).map_err(unwritten)
            }
        }
    }

    pub fn finish(self) -> Result<(), Error> {
        match self.out {
            Out::Csv(mut csv) => csv.flush().map_err(unwritten),
            Out::Jsonl(mut out) => out.flush().map_err(unwritten),
        }
    }
}

fn cell(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => inert(&text),
        other => other.to_string(),
    }
}

/// Text that a spreadsheet would take for a formula gets an apostrophe in front.
fn inert(text: &str) -> String {
    let text = archipel_core::input::printable(text);
    let is_number = text.parse::<f64>().is_ok_and(f64::is_finite);
    if text.trim_start().starts_with(['=', '+', '-', '@']) && !is_number {
        format!("'{text}")
    } else {
        text
    }
}

fn unwritten(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::Export(error.into())
}
