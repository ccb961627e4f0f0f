//! The named parameters of a user's own problem, and their place in a genome.

mod conditions;
mod numbers;
mod parameter;
pub mod spsa_lines;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

pub use parameter::{Parameter, ValueType};
use serde_json::Value;

use crate::figures::digits_within;
use crate::genome::Genome;
use crate::input::{Invalid, InvalidKind, Node};
use crate::limits;
use crate::notation::Notation;
use crate::problem::Column;
use crate::space::{Rules, Space, Test, Values};

/// Parameters in the order written. Their genes lie in the order of their names, so two copies of
/// a spec agree on a genome's meaning however each lists them.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameters {
    written: Vec<(Parameter, Range<usize>)>,
    /// Each one's position there.
    positions: HashMap<String, usize>,
    pub space: Space,
    pub rules: Arc<Rules>,
}

impl Parameters {
    /// Reads a table such as `[problem.parameters]`, and a list such as `problem.forbidden`.
    pub fn read(table: &Node, forbidden: Option<&Node>) -> Result<Self, Invalid> {
        let (mut written, mut whens) = (Vec::new(), Vec::new());
        let (mut genes, mut bytes) = (0, 0usize);
        for (name, node) in table.entries()? {
            let (parameter, when) = Parameter::read(name, &node)?;
            // After each one, since a short line can stand for a million values.
            genes += parameter.genes();
            bytes = bytes.saturating_add(parameter.text_bytes());
            check_size(table, genes, bytes)?;
            written.push((parameter, 0..0));
            whens.push(when);
        }
        let mut by_name: Vec<_> = written.iter_mut().collect();
        by_name.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        let (mut blocks, mut rules, mut genes) = (Vec::new(), Rules::default(), 0);
        for (parameter, places) in by_name {
            *places = genes..genes + parameter.genes();
            blocks.extend(parameter.blocks());
            for run in &parameter.elements {
                rules.grids.extend(run.values.grid.map(|grid| (genes..genes + run.count, grid)));
                genes += run.count;
            }
            genes = places.end;
        }
        if genes == 0 {
            let help = "add one, such as `speed = { min = 0.1, max = 10.0 }`";
            return Err(table
                .invalid("there are no parameters to search", help)
                .of_kind(InvalidKind::NoParameters));
        }
        let positions = written.iter().map(|(one, _)| one.name.clone()).zip(0..).collect();
        let mut all = Self { written, positions, space: Space::new(blocks), rules: Arc::default() };
        all.check_columns(table)?;
        rules.conditions = all.read_conditions(&whens)?;
        if let Some(node) = forbidden {
            (rules.forbidden, rules.allowed) = (all.read_alternatives(node)?, all.usual_values());
            let mut allowed = rules.allowed.clone();
            if !rules.repair(&mut allowed, |_| true) {
                let help = "forbid less, or use `when` for a parameter that does not always apply";
                return Err(node.invalid("no genome was found that is not forbidden", help));
            }
            rules.allowed = allowed;
        }
        all.rules = rules.into();
        if all.iter().any(|parameter| parameter.start.is_some()) {
            all.fill(vec![None; all.written.len()], table)?;
        }
        Ok(all)
    }

    /// Refuses a name such as `x[0]` beside a list `x`, whose first column has it too.
    fn check_columns(&self, table: &Node) -> Result<(), Invalid> {
        let list_of = |name: &str| {
            let (list, index) = name.strip_suffix(']')?.rsplit_once('[')?;
            let (list, _) = &self.written[*self.positions.get(list)?];
            (index.parse::<usize>().ok()? < list.length?).then_some(&list.name)
        };
        match self.iter().find_map(|one| Some((&one.name, list_of(&one.name)?))) {
            Some((name, list)) => Err(table.invalid(
                format!("`{name}` also names an element of the list `{list}`"),
                "rename one of the two",
            )),
            None => Ok(()),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Parameter> {
        self.written.iter().map(|(parameter, _)| parameter)
    }

    /// Each one with the places of its genes.
    pub fn with_places(&self) -> &[(Parameter, Range<usize>)] {
        &self.written
    }

    pub fn has(&self, name: &str) -> bool {
        self.positions.contains_key(name)
    }

    /// Each conditional parameter's name, with its condition in words.
    pub fn conditions(&self) -> impl Iterator<Item = (&str, String)> {
        let names: HashMap<usize, &str> =
            self.written.iter().map(|(one, places)| (places.start, one.name.as_str())).collect();
        self.rules.conditions.iter().map(move |condition| {
            let words = |test: &Test| format!("`{}` in {:?}", names[&test.place], test.intervals);
            let all_of = |tests: &Vec<Test>| Vec::from_iter(tests.iter().map(words)).join(" and ");
            let alternatives = Vec::from_iter(condition.alternatives.iter().map(all_of));
            (names[&condition.places.start], alternatives.join(", or "))
        })
    }

    /// Each parameter, with its genes if it is active.
    fn split<'a>(
        &'a self,
        genes: &'a [f64],
    ) -> impl Iterator<Item = (&'a Parameter, Option<&'a [f64]>)> {
        let is_conditional =
            !self.rules.conditions.is_empty() && genes.len() == self.space.max_genes();
        let active = if is_conditional { self.rules.active(genes) } else { Vec::new() };
        self.written.iter().map(move |(parameter, places)| {
            let is_active = active.get(places.start) != Some(&false);
            (parameter, is_active.then(|| genes.get(places.clone()).unwrap_or_default()))
        })
    }

    /// One parameter, with its genes if it is active.
    pub fn get<'a>(
        &'a self,
        name: &str,
        genes: &'a [f64],
    ) -> Option<(&'a Parameter, Option<&'a [f64]>)> {
        self.split(genes).find(|(parameter, _)| parameter.name == name)
    }

    /// Whether each gene is of its parameter's type, within the bounds or not.
    pub fn fit(&self, genes: &[f64]) -> bool {
        genes.len() == self.space.max_genes()
            && self.written.iter().all(|(parameter, places)| parameter.fits(&genes[places.clone()]))
    }

    /// Of the parameter that a user calls `name` at `node`. Another letter case must fit only one.
    fn position_of(&self, name: &str, node: &Node) -> Result<usize, Invalid> {
        let unknown = || {
            let names: Vec<&str> = self.iter().map(|parameter| parameter.name.as_str()).collect();
            Invalid::unknown("parameter", name, &names).at(&node.path)
        };
        let is_alike = |known: &Parameter| known.name.eq_ignore_ascii_case(name.trim());
        (self.positions.get(name).copied())
            .or_else(|| only_position(self.iter(), is_alike))
            .ok_or_else(unknown)
    }

    fn usual_values(&self) -> Vec<f64> {
        let mut genes = vec![0.0; self.space.max_genes()];
        for (parameter, places) in &self.written {
            genes[places.clone()].copy_from_slice(&parameter.usual_value());
        }
        genes
    }

    /// Each parameter's genes, if the genome gives them.
    fn read_values(&self, genome: &Node) -> Result<Vec<Option<Vec<f64>>>, Invalid> {
        let mut given = vec![None; self.written.len()];
        for (name, node) in genome.entries()? {
            let position = self.position_of(&name, &node)?;
            if given[position].is_some() {
                return Err(Invalid::given_twice(&name).at(&node.path));
            }
            // An export has null for an inactive parameter.
            if !node.value.is_null() {
                given[position] = Some(self.written[position].0.read_value(&node)?);
            }
        }
        Ok(given)
    }

    /// A genome with these values, and with usual ones for the rest as far as that is not forbidden.
    fn fill(&self, given: Vec<Option<Vec<f64>>>, genome: &Node) -> Result<Genome, Invalid> {
        let mut genes = self.usual_values();
        let mut is_free = vec![true; genes.len()];
        for ((parameter, places), values) in self.written.iter().zip(given) {
            if let Some(values) = values.as_ref().or(parameter.start.as_ref()) {
                genes[places.clone()].copy_from_slice(values);
                is_free[places.clone()].fill(false);
            }
        }
        let violated = self.rules.violated(&genes).unwrap_or_default();
        if !self.rules.repair(&mut genes, |place| is_free[place]) {
            let message = format!("these values are the combination `forbidden.{violated}`");
            return Err(genome.invalid(message, "change one of them"));
        }
        self.rules.clear_inactive(&mut genes);
        Ok(genes.into())
    }
}

/// One for each element. An ordering has none.
fn columns_of((parameter, places): &(Parameter, Range<usize>)) -> Vec<Column> {
    let column = |(at, values): (usize, Values)| Column {
        name: parameter.column(at),
        place: places.start + at,
        gene: values.gene,
        options: match &parameter.value_type {
            ValueType::Choice(options) => options.clone(),
            _ => Vec::new(),
        },
    };
    parameter.values().enumerate().map(column).collect()
}

/// `None` if no item fits, or several do.
fn only_position<T>(items: impl Iterator<Item = T>, fits: impl Fn(T) -> bool) -> Option<usize> {
    let mut positions = items.enumerate().filter_map(|(at, item)| fits(item).then_some(at));
    positions.next().filter(|_| positions.next().is_none())
}

fn check_size(table: &Node, genes: usize, text_bytes: usize) -> Result<(), Invalid> {
    if genes > limits::GENES {
        return Err(table.invalid(
            format!("the parameters hold {genes} values or more"),
            format!("keep them to the limit of {} in all", limits::GENES),
        ));
    }
    if text_bytes > limits::GENOME_TEXT_BYTES {
        let limit = limits::GENOME_TEXT_BYTES >> 20;
        return Err(table.invalid(
            format!("the names and choices of a genome's values pass the limit of {limit} MiB"),
            "shorten the names or the choices of the long lists",
        ));
    }
    Ok(())
}

impl Notation for Parameters {
    /// An object of the active values by name.
    fn write_genome(&self, genes: &[f64]) -> Value {
        let entry = |(one, genes): (&Parameter, Option<&[f64]>)| {
            Some((one.name.clone(), one.write(genes?)))
        };
        Value::Object(self.split(genes).filter_map(entry).collect())
    }

    /// Values may lie outside the bounds. Only constants and inactive parameters may be left out.
    fn read_genome(&self, genome: &Node) -> Result<Genome, Invalid> {
        let given = self.read_values(genome)?;
        let is_given: Vec<bool> = given.iter().map(Option::is_some).collect();
        let genes = self.fill(given, genome)?;
        let is_searched = |one: &Parameter| {
            one.elements.is_empty() || one.values().any(|values| !values.is_constant())
        };
        let missing = (self.split(&genes).zip(is_given))
            .find(|((one, genes), is_given)| !is_given && genes.is_some() && is_searched(one));
        match missing {
            Some(((missing, _), _)) => Err(genome.invalid(
                format!("the parameter `{}` is missing", missing.name),
                format!("add `{}`: {}", missing.name, missing.shape()),
            )),
            None => Ok(genes),
        }
    }

    /// Refuses one that could not be played, by the parameter's name.
    fn read_start(&self, genome: &Node) -> Result<Genome, Invalid> {
        let mut genes = self.fill(self.read_values(genome)?, genome)?.to_vec();
        for (parameter, places) in &self.written {
            parameter
                .fit_start(&mut genes[places.clone()])
                .map_err(|error| error.at(&genome.path))?;
        }
        Ok(genes.into())
    }

    fn usual_start(&self) -> Option<Genome> {
        self.iter().find(|parameter| parameter.start.is_some())?;
        self.fill(vec![None; self.written.len()], &Node::root(Value::Null)).ok()
    }

    fn numbers(&self) -> Vec<Column> {
        self.written.iter().filter(|(one, _)| one.is_number()).flat_map(columns_of).collect()
    }

    fn columns(&self) -> Option<Vec<Column>> {
        Some(self.written.iter().flat_map(columns_of).collect())
    }

    fn digits(&self) -> Vec<(String, u32)> {
        let reals = self.numbers().into_iter().filter(|one| one.gene.is_real());
        reals
            .filter_map(|Column { name, gene, .. }| {
                Some((name, digits_within(gene.bounds().0, gene.bounds().1)?))
            })
            .collect()
    }

    /// Element by element, so that a list may have grown or shrunk.
    fn adopt(
        &self,
        (other, genes): (&dyn Notation, &[f64]),
        start: Option<&Genome>,
    ) -> Option<(Genome, bool)> {
        let columns: HashMap<_, _> = other.parameters(genes).into_iter().collect();
        let mut own = start.map_or_else(|| self.usual_values(), |start| start.to_vec());
        let (mut is_whole, mut is_related) = (true, false);
        for (parameter, places) in &self.written {
            for at in 0..parameter.length.unwrap_or(1) {
                let Some(value) =
                    columns.get(&parameter.column(at)).filter(|value| !value.is_null())
                else {
                    continue;
                };
                is_related = true;
                is_whole &= parameter.adopt(value, at, &mut own[places.clone()]);
            }
        }
        is_whole &= self.rules.violated(&own).is_none();
        self.rules.enforce(&mut own);
        is_related.then(|| (own.into(), is_whole))
    }

    /// A column per value. An ordering is one value.
    fn parameters(&self, genes: &[f64]) -> Vec<(String, Value)> {
        let mut columns = Vec::new();
        for (parameter, genes) in self.split(genes) {
            let name = &parameter.name;
            let mut value = genes.map_or(Value::Null, |genes| parameter.write(genes));
            let Some(length) = parameter.length else {
                columns.push((name.clone(), value));
                continue;
            };
            let item = |at: usize| {
                (parameter.column(at), value.get_mut(at).map(Value::take).unwrap_or_default())
            };
            columns.extend((0..length).map(item));
        }
        columns
    }
}
