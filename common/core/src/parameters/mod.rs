//! The named parameters of a user's own problem, and their place in a genome.

mod parameter;

use std::collections::HashMap;
use std::ops::Range;

pub use parameter::Parameter;
use serde_json::Value;

use crate::figures::digits_within;
use crate::genome::Genome;
use crate::input::{Invalid, Node};
use crate::limits;
use crate::notation::Notation;
use crate::space::{Block, Gene, Space};

/// Parameters in the order written. Their genes lie in the order of their names, so two copies of
/// a spec agree on a genome's meaning however each lists them.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameters {
    written: Vec<(Parameter, Range<usize>)>,
    space: Space,
}

impl Parameters {
    /// Reads a table such as `[problem.parameters]`.
    pub fn read(table: &Node) -> Result<Self, Invalid> {
        let mut written = Vec::new();
        for (name, node) in table.entries()? {
            written.push((Parameter::read(name, &node)?, 0..0));
        }
        let mut by_name: Vec<_> = written.iter_mut().collect();
        by_name.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        let (mut blocks, mut genes) = (Vec::new(), 0);
        for (parameter, place) in by_name {
            *place = genes..genes + parameter.genes();
            genes = place.end;
            blocks.push(parameter.block.clone());
        }
        match genes {
            0 => Err(table.invalid(
                "there are no parameters to search",
                "add one, such as `speed = { min = 0.1, max = 10.0 }`",
            )),
            1..=limits::GENES => Ok(Self { written, space: Space::new(blocks) }),
            _ => Err(table.invalid(
                format!("the parameters hold {genes} values"),
                format!("keep them to {} in all", limits::GENES),
            )),
        }
    }

    pub fn space(&self) -> &Space {
        &self.space
    }

    pub fn iter(&self) -> impl Iterator<Item = &Parameter> {
        self.written.iter().map(|(parameter, _)| parameter)
    }

    /// Each parameter with its genes.
    fn split<'a>(&'a self, genes: &'a [f64]) -> impl Iterator<Item = (&'a Parameter, &'a [f64])> {
        let part = |place: &Range<usize>| genes.get(place.clone()).unwrap_or_default();
        self.written.iter().map(move |(parameter, place)| (parameter, part(place)))
    }

    /// One parameter with its genes.
    pub fn get<'a>(&'a self, name: &str, genes: &'a [f64]) -> Option<(&'a Parameter, &'a [f64])> {
        self.split(genes).find(|(parameter, _)| parameter.name == name)
    }

    /// Whether each gene is of its parameter's type, within the bounds or not.
    pub fn fit(&self, genes: &[f64]) -> bool {
        genes.len() == self.space.max_genes()
            && self.split(genes).all(|(parameter, genes)| parameter.fits(genes))
    }
}

impl Notation for Parameters {
    /// An object of values by name.
    fn write_genome(&self, genes: &[f64]) -> Value {
        let entries = self.split(genes).map(|(one, genes)| (one.name.clone(), one.write(genes)));
        Value::Object(entries.collect())
    }

    /// Values may lie outside the bounds.
    fn read_genome(&self, genome: &Node) -> Result<Genome, Invalid> {
        let names: Vec<&str> = self.iter().map(|parameter| parameter.name.as_str()).collect();
        let positions: HashMap<&str, usize> = names.iter().copied().zip(0..).collect();
        let mut genes = vec![0.0; self.space.max_genes()];
        let mut given = vec![false; names.len()];
        for (name, node) in genome.entries()? {
            let position = (positions.get(name.as_str()).copied())
                .or_else(|| names.iter().position(|known| known.eq_ignore_ascii_case(name.trim())))
                .ok_or_else(|| Invalid::unknown("parameter", &name, &names).at(&node.path))?;
            if std::mem::replace(&mut given[position], true) {
                return Err(node.invalid(format!("`{name}` is given twice"), "keep one of the two"));
            }
            let (parameter, place) = &self.written[position];
            genes[place.clone()].copy_from_slice(&parameter.read_value(&node)?);
        }
        match self.iter().zip(given).find(|(_, given)| !given) {
            Some((missing, _)) => Err(genome.invalid(
                format!("the parameter `{}` is missing", missing.name),
                format!("add `{}`: {}", missing.name, missing.shape()),
            )),
            None => Ok(genes.into()),
        }
    }

    /// Refuses a `[[start]]` genome outside the bounds, by the parameter's name.
    fn start_from(&self, genome: &Genome) -> Result<Genome, Invalid> {
        self.split(genome).try_for_each(|(parameter, genes)| parameter.check_bounds(genes))?;
        Ok(genome.clone())
    }

    fn digits(&self) -> Vec<(String, u32)> {
        let mut columns = Vec::new();
        for Parameter { name, length, block, .. } in self.iter() {
            let Block::Genes { gene: Gene::Real { min, max, .. }, .. } = *block else { continue };
            match (digits_within(min, max), *length) {
                (Some(digits), Some(length)) => {
                    columns.extend((0..length).map(|at| (format!("{name}[{at}]"), digits)))
                }
                (digits, _) => columns.extend(digits.map(|digits| (name.clone(), digits))),
            }
        }
        columns
    }

    /// A column per value. An ordering is one value.
    fn parameters(&self, genes: &[f64]) -> Vec<(String, Value)> {
        let mut columns = Vec::new();
        for (Parameter { name, length, .. }, value) in
            self.split(genes).map(|(parameter, genes)| (parameter, parameter.write(genes)))
        {
            match (length, value) {
                (Some(_), Value::Array(items)) => columns.extend(
                    items.into_iter().zip(0..).map(|(item, at)| (format!("{name}[{at}]"), item)),
                ),
                (_, value) => columns.push((name.clone(), value)),
            }
        }
        columns
    }
}
