//! One parameter: its declaration, and its values as JSON.

use std::collections::HashSet;

use serde_json::Value;

use crate::input::{Invalid, Node, Table, printable};
use crate::limits;
use crate::space::{Block, Gene, Space};

/// Whole numbers up to here are exact as genes, with the half unit that each owns.
const MAX_INTEGER: i64 = 1_000_000_000_000_000;
/// Algorithms square the distances between reals, which must stay finite.
const MAX_REAL: f64 = 1e100;
const FORMS: &str = "`{ min = 0.0, max = 1.0 }`, `{ choices = [\"a\", \"b\"] }` or \
                     `{ permutation = 10 }`";

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub(super) block: Block,
    /// Set if the value is a list of that many numbers or choices.
    pub(super) length: Option<usize>,
    choices: Vec<Value>,
}

impl Parameter {
    pub(super) fn read(name: String, node: &Node) -> Result<Self, Invalid> {
        if name.is_empty() || name.contains(['{', '}', '[', ']', '\n']) || printable(&name) != name
        {
            let help = "give it a name without braces, brackets or control characters";
            return Err(node.invalid(format!("{name:?} cannot name a parameter"), help));
        }
        let mut table = node.table().map_err(|_| node.expected(FORMS))?;
        if table.has("permutation") {
            let length = table.required("permutation", "Items")?.integer(2..=limits::GENES)?;
            table.finish()?;
            let block = Block::Permutation { length };
            return Ok(Self { name, block, length: None, choices: Vec::new() });
        }
        let length = table.optional("length", "Makes it a list of this many values");
        let length = length.map(|length| length.integer(1..=limits::GENES)).transpose()?;
        let (gene, spread, choices) = match table.optional("choices", "The values it may take") {
            Some(choices) => {
                let choices = read_choices(&choices)?;
                (Gene::Choice { options: choices.len() }, None, choices)
            }
            None if table.has("min") || table.has("max") => {
                let gene = read_range(&mut table)?;
                let spread = table.optional("spread", "How far from [[start]] to look first");
                (gene, spread.as_ref().map(read_spread).transpose()?, Vec::new())
            }
            None => {
                let help = format!("write {FORMS}");
                return Err(node.invalid(format!("`{name}` has no bounds or choices"), help));
            }
        };
        table.finish()?;
        let block = Block::Genes { gene, length: length.unwrap_or(1), spread };
        Ok(Self { name, block, length, choices })
    }

    /// Its type in words. Parameters of one shape turn genes into the same JSON.
    pub fn shape(&self) -> String {
        let one = match self.block {
            Block::Genes { gene: Gene::Real { .. }, .. } => "a number".into(),
            Block::Genes { gene: Gene::Integer { .. }, .. } => "a whole number".into(),
            Block::Genes { .. } => format!("one of {}", Value::from(self.choices.clone())),
            _ => format!("an ordering of 0 to {}", self.genes() - 1),
        };
        match self.length {
            Some(length) => format!("a list of {length}, each {one}"),
            None => one,
        }
    }

    pub fn block(&self) -> &Block {
        &self.block
    }

    /// The values that a choice's genes stand for.
    pub fn choices(&self) -> &[Value] {
        &self.choices
    }

    pub(super) fn genes(&self) -> usize {
        self.block.width(&[])
    }

    pub(super) fn fits(&self, genes: &[f64]) -> bool {
        let unbounded = match self.block {
            Block::Genes { gene: Gene::Real { .. }, .. } => Gene::real(f64::MIN, f64::MAX),
            Block::Genes { gene: Gene::Integer { .. }, .. } => {
                Gene::integer(-MAX_INTEGER, MAX_INTEGER)
            }
            Block::Genes { gene, .. } => gene,
            _ => return Space::new(vec![self.block.clone()]).contains(genes),
        };
        genes.iter().all(|&value| unbounded.contains(value))
    }

    pub(super) fn write(&self, genes: &[f64]) -> Value {
        let mut values = genes.iter().map(|&value| match self.block {
            Block::Genes { gene: Gene::Real { .. }, .. } => value.into(),
            Block::Genes { gene: Gene::Choice { .. }, .. } => {
                self.choices.get(value as usize).cloned().unwrap_or_default()
            }
            _ => Value::from(value as i64),
        });
        match (&self.block, self.length) {
            (Block::Genes { .. }, None) => values.next().unwrap_or_default(),
            _ => values.collect(),
        }
    }

    pub(super) fn read_value(&self, node: &Node) -> Result<Vec<f64>, Invalid> {
        let Block::Genes { gene, .. } = self.block else {
            return read_ordering(node, self.genes());
        };
        let read = |node: &Node| match gene {
            Gene::Real { .. } => node.number(f64::MIN..=f64::MAX),
            Gene::Integer { .. } => Ok(node.integer(-MAX_INTEGER..=MAX_INTEGER)? as f64),
            Gene::Choice { .. } => Ok(self.position_of(node)? as f64),
        };
        match self.length {
            Some(length) => node.list_of(length)?.iter().map(read).collect(),
            None => Ok(vec![read(node)?]),
        }
    }

    pub(super) fn check_bounds(&self, genes: &[f64]) -> Result<(), Invalid> {
        let Block::Genes { gene, .. } = self.block else { return Ok(()) };
        let Some(value) = genes.iter().find(|&&value| !gene.contains(value)) else { return Ok(()) };
        let (min, max) = gene.bounds();
        Err(Invalid::new(
            format!("`{}` starts at {value}, outside its bounds of {min} to {max}", self.name),
            "widen the bounds, or start within them",
        ))
    }

    fn position_of(&self, node: &Node) -> Result<usize, Invalid> {
        let alike = |choice: &Value| match (choice, &node.value) {
            (Value::String(a), Value::String(b)) => a.eq_ignore_ascii_case(b.trim()),
            (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
            _ => false,
        };
        (self.choices.iter().position(|choice| *choice == node.value))
            .or_else(|| self.choices.iter().position(alike))
            .ok_or_else(|| node.expected(&format!("one of {}", Value::from(self.choices.clone()))))
    }
}

fn read_choices(node: &Node) -> Result<Vec<Value>, Invalid> {
    let (items, mut seen) = (node.list()?, HashSet::new());
    if items.is_empty() {
        return Err(node.expected("at least one choice"));
    }
    for item in &items {
        if item.value.is_array() || item.value.is_object() || item.value.is_null() {
            return Err(item.expected("text, a number, true or false"));
        }
        if !seen.insert(item.value.to_string()) {
            let message = format!("{} is a choice twice", item.value);
            return Err(item.invalid(message, "keep one of the two"));
        }
    }
    Ok(items.into_iter().map(|item| item.value).collect())
}

fn read_range(table: &mut Table) -> Result<Gene, Invalid> {
    let types = [("real", false), ("float", false), ("int", true), ("integer", true)];
    let is_integer = table.choice("type", "real", &types, "The kind of number")?;
    let log = table.boolean("log", false, "Whether to search by ratios")?;
    let low = table.required("min", "the least value")?;
    let high = table.required("max", "the greatest value")?;
    let gene = if is_integer {
        let bound = |node: &Node| node.integer(-MAX_INTEGER..=MAX_INTEGER);
        Gene::Integer { min: bound(&low)?, max: bound(&high)?, log }
    } else {
        let bound = |node: &Node| node.number(-MAX_REAL..=MAX_REAL);
        Gene::Real { min: bound(&low)?, max: bound(&high)?, log }
    };
    let (min, max) = gene.bounds();
    if min > max {
        let message = format!("the max of {} is below the min of {}", high.value, low.value);
        return Err(high.invalid(message, "swap the two"));
    }
    if log && min <= 0.0 {
        return Err(low.expected("a min above 0, or remove `log = true`"));
    }
    Ok(gene)
}

fn read_spread(node: &Node) -> Result<f64, Invalid> {
    node.number(f64::MIN_POSITIVE..=MAX_REAL).map_err(|_| node.expected("a number above 0"))
}

fn read_ordering(node: &Node, length: usize) -> Result<Vec<f64>, Invalid> {
    let mut seen = vec![false; length];
    let mut read = |node: &Node| {
        let item = node.integer(0..=length - 1)?;
        if std::mem::replace(&mut seen[item], true) {
            let help = format!("list each number from 0 to {} once", length - 1);
            return Err(node.invalid(format!("{item} comes twice"), help));
        }
        Ok(item as f64)
    };
    node.list_of(length)?.iter().map(&mut read).collect()
}
