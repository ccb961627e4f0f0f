//! An evaluation as a row of a table.

use std::collections::BTreeSet;

use archipel_core::genome::Genome;
use archipel_core::spec::Spec;
use archipel_search::{Place, Recorded};
use serde_json::{Value, json};

use super::{Format, Rows, parameters_of, with_columns};
use crate::Error;

const FIRST: [&str; 8] =
    ["generation", "island", "candidate", "score", "violation", "episodes", "steps", "failure"];
const DETAILS: [&str; 4] = ["seconds", "worker", "info", "beyond_frontier"];

/// Writes the rows of one run's evaluations.
pub struct EvaluationRows<'a> {
    spec: &'a Spec,
    metrics: BTreeSet<String>,
    /// The generation of the run's frontier, if the rows have details.
    frontier: Option<u64>,
    rows: Rows<'a>,
}

impl<'a> EvaluationRows<'a> {
    /// The parameters get their names from any one `genome`.
    pub fn new(
        spec: &'a Spec,
        (genome, metrics): (Option<&Genome>, BTreeSet<String>),
        frontier: Option<u64>,
        format: Format,
        out: &'a mut dyn std::io::Write,
    ) -> Result<Self, Error> {
        let mut header: Vec<String> = FIRST.map(Into::into).into();
        header.extend(spec.problem.domain.constraints.names());
        let parameters = genome.into_iter().flat_map(|genome| parameters_of(spec, genome));
        let names = spec.problem.objectives.iter().map(|one| ("objective", one.name.clone()));
        let names = names.chain(parameters.map(|(name, _)| ("parameter", name)));
        let names = names.chain(metrics.iter().map(|name| ("metric", name.clone())));
        let mut header = with_columns(header, names, frontier.map_or(&[], |_| &DETAILS));
        // A user's own `number` keeps its name.
        let mut number = String::from("number");
        while header.contains(&number) {
            number.insert(0, '_');
        }
        header.extend((frontier.is_some() && spec.is_function()).then_some(number));
        Ok(Self { spec, metrics, frontier, rows: Rows::new(header, format, out)? })
    }

    /// All of them as lines of JSON, with details.
    pub fn json_lines(
        spec: &Spec,
        frontier: u64,
        all: &[(Option<Place>, Recorded)],
    ) -> Result<Vec<u8>, Error> {
        let metrics = all.iter().flat_map(|(_, one)| one.metrics.keys().cloned()).collect();
        let (columns, mut lines) = ((all.first().map(|(_, one)| &one.genome), metrics), Vec::new());
        let mut rows =
            EvaluationRows::new(spec, columns, Some(frontier), Format::Jsonl, &mut lines)?;
        all.iter().try_for_each(|(place, one)| rows.write(*place, one))?;
        rows.finish()?;
        Ok(lines)
    }

    /// One that no island has asked for has no place.
    pub fn write(&mut self, place: Option<Place>, one: &Recorded) -> Result<(), Error> {
        let (spec, problem) = (self.spec, &self.spec.problem);
        let mut cells = vec![
            json!(place.map(|place| place.generation)),
            json!(place.map(|place| place.island)),
            json!(place.map(|place| place.candidate)),
            json!(one.fitness.score(problem.goal)),
            json!((!one.fitness.is_failed()).then_some(one.fitness.violation)),
            json!(one.episodes),
            json!(one.steps),
            json!(one.failure),
        ];
        let constraint = |at: usize| json!(one.values.get(problem.objectives.len() + at));
        cells.extend((0..problem.domain.constraints.count()).map(constraint));
        for (at, objective) in problem.objectives.iter().enumerate() {
            let cost = one.values.get(at).and_then(|&cost| one.fitness.known(cost));
            cells.push(json!(cost.map(|cost| objective.goal.score(cost))));
        }
        cells.extend(parameters_of(spec, &one.genome).into_iter().map(|(_, value)| value));
        cells.extend(self.metrics.iter().map(|name| json!(one.metrics.get(name))));
        if let Some(frontier) = self.frontier {
            let known = one.details.as_ref();
            let info =
                known.and_then(|known| serde_json::from_str::<Value>(known.info.as_ref()?).ok());
            cells.extend([
                json!(known.map(|known| known.seconds)),
                json!(known.map(|known| &*known.worker)),
                json!(info),
                json!(place.is_some_and(|place| place.generation > frontier)),
            ]);
            let number =
                place.and_then(|own| spec.numbers_of(own.ask, own.island).nth(own.candidate));
            cells.extend(spec.is_function().then(|| json!(number)));
        }
        self.rows.write(cells.into_iter())
    }

    pub fn finish(self) -> Result<(), Error> {
        self.rows.finish()
    }
}
