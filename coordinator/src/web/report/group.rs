//! The runs of one spec, which differ only in their seeds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use archipel_core::fitness::{Fitness, Goal};
use archipel_core::ranks::quantile;
use archipel_core::spec::Spec;
use archipel_search::{Point, Reference, point};
use serde_json::Value;

use crate::dispatch::RunId;
use crate::status::{Front, State, Status};
use crate::web::chart::{AxisPosition, Band, ByAxis};
use crate::web::run::leading_score;
use crate::{Coordinator, Error};

const MOMENTS: u64 = 128;

pub struct GroupRun {
    pub run: RunId,
    pub status: Status,
    /// The leader's score, once it is feasible.
    pub history: Vec<(AxisPosition, Option<f64>)>,
    /// At the same moments.
    pub fronts: Vec<Vec<Point>>,
    /// An earlier run with the same seed. It is the same search, and so no further evidence.
    pub duplicate_of: Option<RunId>,
}

impl GroupRun {
    pub fn is_evidence(&self) -> bool {
        self.status.state == State::Finished && self.duplicate_of.is_none()
    }

    pub fn fitness(&self) -> Fitness {
        let (Some(best), Some(score)) = (&self.status.best, self.status.score()) else {
            return Fitness::FAILED;
        };
        let violation = best.validation.as_ref().map(|played| played.violation);
        let violation = violation.unwrap_or(if best.feasible { 0.0 } else { f64::MAX });
        Fitness { violation, cost: self.status.goal.cost(score) }
    }
}

pub struct Group {
    pub spec: Arc<Spec>,
    /// Every key but the seed, by its dotted path.
    pub settings: BTreeMap<String, String>,
    pub members: Vec<GroupRun>,
}

/// Groups whose scores can share a chart.
pub fn by_problem(coordinator: &Coordinator, runs: &[RunId]) -> Result<Vec<Vec<Group>>, Error> {
    let mut problems: Vec<Vec<Group>> = Vec::new();
    for &run in runs {
        let (status, spec) = (coordinator.queries.status(run)?, coordinator.queries.spec(run)?);
        let rows = coordinator.queries.read(|store| store.history_sample(run, MOMENTS))?;
        let history = rows.iter().map(|row| (row.into(), leading_score(row))).collect();
        let fronts =
            rows.iter().map(|row| row.front.iter().map(|costs| point(costs)).collect()).collect();
        let mut settings = BTreeMap::new();
        flatten("", &spec.to_json(), &mut settings);
        settings.remove("seed");

        let groups =
            find_or_add(&mut problems, |groups| scale(&groups[0].spec) == scale(&spec), Vec::new());
        let new = Group { spec: spec.clone(), settings: settings.clone(), members: Vec::new() };
        let is_alike =
            |group: &Group| group.settings == settings && group.spec.bundle == spec.bundle;
        let members = &mut find_or_add(groups, is_alike, new).members;
        let duplicate_of =
            members.iter().find(|other| other.is_evidence() && other.status.seed == status.seed);
        members.push(GroupRun {
            run,
            duplicate_of: duplicate_of.map(|duplicate_of| duplicate_of.run),
            status,
            history,
            fronts,
        });
    }
    problems.iter_mut().for_each(|groups| score_by_hypervolume(groups));
    Ok(problems)
}

/// With several objectives, makes each run's score its hypervolume, from a reference that all share.
fn score_by_hypervolume(groups: &mut [Group]) {
    let objectives = groups[0].spec.problem.objectives.len();
    let members = groups.iter().flat_map(|group| &group.members);
    let points: Vec<Point> =
        members.filter_map(|member| member.status.front.as_ref()).flat_map(Front::points).collect();
    let reference = Reference::beyond(&points, objectives);
    for GroupRun { status, history, fronts, .. } in
        groups.iter_mut().flat_map(|group| &mut group.members)
    {
        let Some(front) = status.front.take() else { continue };
        let volume = reference.quick_volume(&front.points());
        (status.goal, status.unit) = (Goal::Maximize, "hypervolume".into());
        if let Some(best) = &mut status.best {
            (best.search_score, best.validation) = (Some(volume), None);
        }
        for ((_, score), front) in history.iter_mut().zip(fronts) {
            *score = (!front.is_empty()).then(|| reference.quick_volume(front));
        }
    }
}

/// A validated score counts for more than a search's own.
pub fn best_run(groups: &[Group]) -> RunId {
    let members = groups.iter().flat_map(|group| &group.members);
    let best = members.min_by_key(|member| (!member.is_evidence(), member.fitness()));
    best.expect("a group has a member").run
}

impl Group {
    pub fn evidence(&self) -> impl Iterator<Item = &GroupRun> {
        self.members.iter().filter(|member| member.is_evidence())
    }

    pub fn has_lower_bounds(&self) -> bool {
        let mut validations =
            self.evidence().filter_map(|run| run.status.best.as_ref()?.validation.as_ref());
        validations.any(|validation| validation.lower_bound)
    }

    /// A figure of each member that counts, in rising order.
    pub fn sorted(&self, figure: impl Fn(&GroupRun) -> Option<f64>) -> Vec<f64> {
        let mut figures: Vec<f64> = self.evidence().filter_map(figure).collect();
        figures.sort_by(f64::total_cmp);
        figures
    }

    /// The keys that tell it from the others, without those that only come with its algorithm.
    pub fn differences(&self, all: &[Self]) -> Vec<String> {
        let differs = |(key, value): &(&String, &String)| {
            let algorithm = format!("{}.algorithm", key.rsplit_once('.').unwrap_or_default().0);
            let in_other = |other: &Self| match other.settings.get(*key) {
                Some(theirs) => theirs != *value,
                None => {
                    **key == algorithm
                        || other.settings.get(&algorithm) == self.settings.get(&algorithm)
                }
            };
            *key != "name" && all.iter().any(in_other)
        };
        self.settings
            .iter()
            .filter(differs)
            .map(|(key, value)| format!("{key} = {value}"))
            .collect()
    }

    /// The median and the quartiles over the seeds. A run that has ended keeps its last score.
    pub fn bands(&self) -> ByAxis<Band> {
        let has_evidence = self.evidence().next().is_some();
        let drawn: Vec<_> =
            self.members.iter().filter(|one| one.is_evidence() || !has_evidence).collect();
        ByAxis::new(|read| {
            let moments = drawn.iter().flat_map(|member| &member.history);
            let moments: BTreeSet<u64> =
                moments.map(|(moment, _)| read(moment).to_bits()).collect();
            // Floats that are not negative sort as their bits do.
            let stride = moments.len().div_ceil(2 * MOMENTS as usize).max(1);
            let x: Vec<f64> =
                moments.into_iter().rev().step_by(stride).rev().map(f64::from_bits).collect();
            let scores_at = |&x: &f64| {
                let score = |member: &&GroupRun| {
                    member.history.iter().rfind(|(moment, _)| read(moment) <= x)?.1
                };
                // While a seed has no score, the others alone would flatter the spec.
                let mut scores: Vec<f64> =
                    drawn.iter().map(score).collect::<Option<_>>().unwrap_or_default();
                scores.sort_by(f64::total_cmp);
                scores
            };
            let scores: Vec<Vec<f64>> = x.iter().map(scores_at).collect();
            let line = |share| scores.iter().map(|scores| quantile(scores, share)).collect();
            Band { x: x.into_iter().collect(), y: line(0.5), low: line(0.25), high: line(0.75) }
        })
    }
}

fn scale(spec: &Spec) -> impl PartialEq {
    let problem = &spec.problem;
    let program = problem.program().map(|program| &program.name);
    (spec.kind.name(), program, problem.goal, problem.unit, &problem.objectives)
}

fn find_or_add<T>(items: &mut Vec<T>, is_it: impl Fn(&T) -> bool, new: T) -> &mut T {
    let position = items.iter().position(is_it).unwrap_or(items.len());
    if position == items.len() {
        items.push(new);
    }
    &mut items[position]
}

fn flatten(path: &str, value: &Value, into: &mut BTreeMap<String, String>) {
    let below = |key: &str| if path.is_empty() { key.into() } else { format!("{path}.{key}") };
    match value {
        Value::Object(table) => {
            table.iter().for_each(|(key, value)| flatten(&below(key), value, into))
        }
        Value::Array(items) if items.first().is_some_and(Value::is_object) => {
            for (index, item) in items.iter().enumerate() {
                flatten(&below(&index.to_string()), item, into);
            }
        }
        other => _ = into.insert(path.into(), other.to_string()),
    }
}
