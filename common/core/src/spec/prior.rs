//! The `[prior]` table, which `--from` writes so that the resolved spec alone repeats the run.

use serde_json::{Value, json};

use super::print::Section;
use crate::fitness::{Evaluation, Fitness};
use crate::genome::Genome;
use crate::input::{Invalid, Node};
use crate::prior::Prior;
use crate::problem::Problem;

pub(super) fn write(prior: &Prior) -> Value {
    let evaluation = |Evaluation { genome, fitness, values, .. }: &Evaluation| {
        json!([genome[..], [fitness.violation, fitness.cost], values])
    };
    json!({
        "algorithm": prior.algorithm,
        "episodes": prior.episodes,
        "same_program": prior.is_same_program,
        "unknown": prior.unknown,
        "best": prior.best[..],
        "samples": prior.samples.iter().map(|genome| json!(genome[..])).collect::<Value>(),
        "evaluations": prior.evaluations.iter().map(evaluation).collect::<Value>(),
    })
}

pub(super) fn read(
    node: &Node,
    problem: &Problem,
    sections: &mut Vec<Section>,
) -> Result<Prior, Invalid> {
    let (mut table, domain) = (node.table()?, &problem.domain);
    let unfit = |node: &Node| {
        node.invalid(
            "this does not fit the problem as it is now",
            "remove [prior], and use --from RUN",
        )
    };
    // Nodes for so many numbers would take seconds.
    let numbers = |value: &Value| all(value, Value::as_f64);
    let genome = |value: &Value| {
        let is_played = |genes: &Vec<f64>| {
            domain.space.contains(genes) && problem.rules.violated(genes).is_none()
        };
        numbers(value).filter(is_played).map(Genome::from)
    };
    let evaluation = |value: &Value| {
        let [violation, cost] = numbers(&value[1])?[..] else { return None };
        let counts = [0, domain.constraints.count()];
        let values = numbers(&value[2]).filter(|values| counts.contains(&values.len()))?.into();
        let is_sound = violation >= 0.0 && !domain.noisy && !domain.has_front();
        let evaluation = Evaluation::new(genome(&value[0])?, Fitness { violation, cost });
        is_sound.then_some(Evaluation { values, ..evaluation })
    };
    let algorithm = table.required("algorithm", "Of the earlier run")?.text()?.into();
    let episodes =
        table.required("episodes", "Those that it played")?.integer(0..=i64::MAX as u64)?;
    let is_same_program =
        table.required("same_program", "Whether it had this program")?.boolean()?;
    let unknown = table.required("unknown", "The genes that it knew nothing of")?.list()?;
    let best = table.required("best", "Its best genes")?;
    let samples = table.required("samples", "Where it was last looking")?;
    let evaluations =
        table.required("evaluations", "Its genes, violations and costs, and constraints")?;
    let best = genome(&best.value).ok_or_else(|| unfit(&best))?;
    let unknown = unknown.iter().map(|place| place.integer(0..=best.len().saturating_sub(1)));
    let mut unknown = unknown.collect::<Result<Vec<_>, _>>()?;
    unknown.sort_unstable();
    let prior = Prior {
        samples: all(&samples.value, genome).ok_or_else(|| unfit(&samples))?,
        evaluations: all(&evaluations.value, evaluation).ok_or_else(|| unfit(&evaluations))?,
        best,
        unknown,
        is_same_program,
        algorithm,
        episodes,
    };
    sections.push(Section::table("prior", table.finish()?));
    Ok(prior)
}

fn all<T>(list: &Value, read: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    list.as_array()?.iter().map(read).collect()
}
