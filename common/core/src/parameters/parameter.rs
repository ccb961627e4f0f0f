//! One parameter: its declaration, and its values as JSON.

use std::collections::HashSet;

use serde_json::Value;

use super::numbers::MAX_INTEGER;
use super::only_position;
use crate::input::{Invalid, InvalidKind, Node, Table, has_no_null, printable};
use crate::limits;
use crate::space::{Block, Gene, Space, Values};

const FORMS: &str = "`{ min = 0.0, max = 1.0 }`, `{ choices = [\"a\", \"b\"] }` or \
                     `{ permutation = 10 }`";

/// What each of a parameter's genes stands for.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ValueType {
    #[default]
    Real,
    Integer,
    /// The one of these at that index.
    Choice(Vec<Value>),
    /// An item of an ordering of so many.
    Ordering(usize),
}

/// Some elements in a row that are alike.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Elements {
    pub values: Values,
    pub spread: Option<f64>,
    pub count: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub value_type: ValueType,
    /// None for an ordering.
    pub(super) elements: Vec<Elements>,
    /// Set if the value is a list of that many numbers or choices.
    pub(super) length: Option<usize>,
    pub(super) start: Option<Vec<f64>>,
    /// The last learning rate in other tuners' [lines](super::spsa_lines). No search reads it.
    pub(super) r_end: Option<f64>,
}

impl Parameter {
    /// Also returns its `when`, which needs the other parameters.
    pub(super) fn read(name: String, node: &Node) -> Result<(Self, Option<Node>), Invalid> {
        if name.is_empty() || name.contains(['{', '}', '\n']) || printable(&name) != name {
            let help = "give it a name without braces or control characters";
            return Err(node.invalid(format!("{name:?} cannot name a parameter"), help));
        }
        let mut table = node.table().map_err(|_| node.expected(FORMS))?;
        let when = table.optional("when", "The values of others that it needs");
        let start = table.optional("start", "Its value in a start that leaves it out");
        let r_end =
            table.optional("r_end", "What `best --format spsa` writes as its learning rate");
        let r_end = r_end.map(|node| node.number(0.0..=f64::MAX)).transpose()?;
        let mut parameter = Self { name, r_end, ..Self::default() };
        if table.has("permutation") {
            let items = table.required("permutation", "Items")?.integer(2..=limits::GENES)?;
            parameter.value_type = ValueType::Ordering(items);
        } else if ["choices", "min", "max", "spread"].iter().any(|key| table.has(key)) {
            parameter.read_elements(&mut table, start.as_ref())?;
        } else {
            let message = format!("`{}` has no bounds or choices", parameter.name);
            return Err(node
                .invalid(message, format!("write {FORMS}"))
                .of_kind(InvalidKind::NoBounds));
        }
        table.finish()?;
        parameter.start = start.map(|start| parameter.read_own_start(&start)).transpose()?;
        Ok((parameter, when))
    }

    fn read_elements(&mut self, table: &mut Table, start: Option<&Node>) -> Result<(), Invalid> {
        let length = table.optional("length", "Makes it a list of this many values");
        self.length = length.map(|length| length.integer(1..=limits::GENES)).transpose()?;
        let Some(choices) = table.optional("choices", "The values it may take") else {
            return self.read_numbers(table, start);
        };
        let choices = read_choices(&choices)?;
        let gene = match table.boolean("ordered", false, "Whether neighbours are alike")? {
            true => Gene::integer(0, choices.len() as i64 - 1),
            false => Gene::Choice { options: choices.len() },
        };
        let (values, count) = (Values { gene, grid: None }, self.length.unwrap_or(1));
        self.elements = vec![Elements { values, spread: None, count }];
        self.value_type = ValueType::Choice(choices);
        Ok(())
    }

    /// One value may stand for all the elements of a list.
    fn read_own_start(&self, node: &Node) -> Result<Vec<f64>, Invalid> {
        let for_all = self.length.and_then(|length| Some(vec![self.read_gene(node).ok()?; length]));
        let mut genes = for_all.map_or_else(|| self.read_value(node), Ok)?;
        self.fit_start(&mut genes).map_err(|error| error.at(&node.path))?;
        Ok(genes)
    }

    /// What exports call one of its elements.
    pub(super) fn column(&self, element: usize) -> String {
        self.length.map_or_else(|| self.name.clone(), |_| format!("{}[{element}]", self.name))
    }

    /// Its type in words. Parameters of one shape turn genes into the same JSON.
    pub fn shape(&self) -> String {
        match self.length {
            Some(length) => format!("a list of {length}, each {}", self.element_shape()),
            None => self.element_shape(),
        }
    }

    fn element_shape(&self) -> String {
        match &self.value_type {
            ValueType::Real => "a number".into(),
            ValueType::Integer => "a whole number".into(),
            ValueType::Choice(choices) => format!("one of {}", Value::from(choices.clone())),
            ValueType::Ordering(items) => format!("an ordering of 0 to {}", items - 1),
        }
    }

    pub(super) fn blocks(&self) -> Vec<Block> {
        let block = |&Elements { values, spread, count }: &Elements| Block::Genes {
            gene: values.gene,
            length: count,
            spread,
        };
        match self.value_type {
            ValueType::Ordering(length) => vec![Block::Permutation { length }],
            _ => self.elements.iter().map(block).collect(),
        }
    }

    pub(super) fn genes(&self) -> usize {
        match self.value_type {
            ValueType::Ordering(items) => items,
            _ => self.length.unwrap_or(1),
        }
    }

    /// The most that its name and its choice take, when each element is written with both.
    pub(super) fn text_bytes(&self) -> usize {
        let choice = match &self.value_type {
            ValueType::Choice(choices) => choices.iter().map(|one| one.to_string().len()).max(),
            _ => None,
        };
        (self.name.len() + choice.unwrap_or(0)).saturating_mul(self.length.unwrap_or(1))
    }

    /// Each element's.
    pub(super) fn values(&self) -> impl Iterator<Item = Values> {
        self.elements.iter().flat_map(|run| std::iter::repeat_n(run.values, run.count))
    }

    /// Its `start`, or else the middle of its range or its first choice.
    pub(super) fn usual_value(&self) -> Vec<f64> {
        let middle = |values: Values| match values.gene.is_number() {
            true => values.nearest(values.gene.value_at(0.5)),
            false => 0.0,
        };
        match (&self.start, &self.value_type) {
            (Some(start), _) => start.clone(),
            (None, ValueType::Ordering(items)) => (0..*items).map(|item| item as f64).collect(),
            (None, _) => self.values().map(middle).collect(),
        }
    }

    pub(super) fn fits(&self, genes: &[f64]) -> bool {
        let unbounded = match &self.value_type {
            ValueType::Real => Gene::real(f64::MIN, f64::MAX),
            ValueType::Integer => Gene::integer(-MAX_INTEGER, MAX_INTEGER),
            ValueType::Choice(choices) => Gene::Choice { options: choices.len() },
            ValueType::Ordering(_) => return Space::new(self.blocks()).contains(genes),
        };
        genes.iter().all(|&value| unbounded.contains(value))
    }

    pub fn write(&self, genes: &[f64]) -> Value {
        let mut values = genes.iter().map(|&value| match &self.value_type {
            ValueType::Real => value.into(),
            ValueType::Choice(choices) => choices.get(value as usize).cloned().unwrap_or_default(),
            ValueType::Integer | ValueType::Ordering(_) => Value::from(value as i64),
        });
        if self.is_list() { values.collect() } else { values.next().unwrap_or_default() }
    }

    pub(super) fn read_value(&self, node: &Node) -> Result<Vec<f64>, Invalid> {
        match (&self.value_type, self.length) {
            (ValueType::Ordering(items), _) => read_ordering(node, *items),
            (_, Some(length)) => {
                node.list_of(length)?.iter().map(|one| self.read_gene(one)).collect()
            }
            (_, None) => Ok(vec![self.read_gene(node)?]),
        }
    }

    /// One element, within the bounds or not.
    pub(super) fn read_gene(&self, node: &Node) -> Result<f64, Invalid> {
        let ValueType::Choice(choices) = &self.value_type else {
            return match self.value_type {
                ValueType::Real => node.number(f64::MIN..=f64::MAX),
                _ => Ok(node.integer(-MAX_INTEGER..=MAX_INTEGER)? as f64),
            };
        };
        let position = (choices.iter().position(|choice| *choice == node.value))
            .or_else(|| only_position(choices.iter(), |choice| is_alike(choice, &node.value)));
        Ok(position.ok_or_else(|| node.expected(&self.element_shape()))? as f64)
    }

    pub fn is_list(&self) -> bool {
        self.length.is_some() || matches!(self.value_type, ValueType::Ordering(_))
    }

    pub(super) fn is_number(&self) -> bool {
        matches!(self.value_type, ValueType::Real | ValueType::Integer)
    }

    /// Sets one element of its genes, or a whole ordering, as near to a value as it can. Says whether
    /// that is the value itself.
    pub(super) fn adopt(&self, value: &Value, element: usize, genes: &mut [f64]) -> bool {
        if let Some(number) = value.as_f64().filter(|_| self.is_number()) {
            let run = &self.elements[if self.elements.len() == 1 { 0 } else { element }];
            genes[element] = run.values.nearest(number);
            return genes[element] == number;
        }
        let node = Node::root(value.clone());
        match self.value_type {
            ValueType::Ordering(_) => {
                self.read_value(&node).map(|order| genes.copy_from_slice(&order)).is_ok()
            }
            _ => self.read_gene(&node).map(|gene| genes[element] = gene).is_ok(),
        }
    }

    /// Refuses a start that could not be played, and removes rounding from one that lies on its steps.
    pub(super) fn fit_start(&self, genes: &mut [f64]) -> Result<(), Invalid> {
        for (value, values) in genes.iter_mut().zip(self.values()) {
            let ((min, max), nearest) = (values.gene.bounds(), values.nearest(*value));
            let slack = values.grid.map_or(0.0, |grid| 1e-9 * grid.step());
            if (nearest - *value).abs() <= slack {
                *value = nearest;
                continue;
            }
            let (place, help) = match (min..=max).contains(value) {
                true => {
                    ("between its steps".into(), format!("start at {nearest}, or change `step`"))
                }
                false => (
                    format!("outside its bounds of {min} to {max}"),
                    "widen the bounds, or start within them".into(),
                ),
            };
            return Err(Invalid::new(format!("`{}` starts at {value}, {place}", self.name), help));
        }
        Ok(())
    }
}

/// Equal but for letter case, padding, or 1 against 1.0.
fn is_alike(choice: &Value, written: &Value) -> bool {
    match (choice, written) {
        (Value::String(a), Value::String(b)) => a.eq_ignore_ascii_case(b.trim()),
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_alike(a, b))
        }
        _ => choice == written,
    }
}

fn read_choices(node: &Node) -> Result<Vec<Value>, Invalid> {
    let (items, mut seen) = (node.list()?, HashSet::new());
    if items.is_empty() {
        return Err(node.expected("at least one choice"));
    }
    for item in &items {
        if !has_no_null(&item.value) {
            return Err(item.expected("a value that TOML can hold, which has no null"));
        }
        if !seen.insert(item.value.to_string()) {
            let message = format!("{} is a choice twice", item.value);
            return Err(item.invalid(message, "keep one of the two"));
        }
    }
    Ok(items.into_iter().map(|item| item.value).collect())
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
