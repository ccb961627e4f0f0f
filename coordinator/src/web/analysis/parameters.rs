//! The parameters against the score: which matter, each by itself, and all together.

use std::iter::once;
use std::ops::Range;
use std::sync::Arc;

use archipel_core::figures::{count, counted, number};
use archipel_core::fitness::Goal;
use archipel_core::problem::Column;
use archipel_core::random::derive;
use archipel_search::model::importance::{Importance, Row, Shares, importances};
use maud::{Markup, html};

use super::selection::{Entry, MOST_GENES, Selection};
use crate::web::chart::{Axis, Cloud};
use crate::web::parts::{card, percent};
use crate::web::run::text;

const MOST_BARS: usize = 24;
const MOST_SCATTERS: usize = 12;
const MOST_AXES: usize = 9;
const MOST_DOTS: usize = 600;
const MOST_LINES: usize = 200;
const FEWEST_POINTS: usize = 3;
/// The share of the points, the best, that stand out.
const BEST_SHARE: f64 = 0.1;

/// A feasible evaluation.
struct Point {
    score: f64,
    values: Vec<Option<f64>>,
}

pub fn sections(selection: &mut Selection) -> Markup {
    let spec = selection.spec.clone();
    if spec.problem.domain.versus {
        let reason = "Candidates play changing opponents, so their scores say nothing about their parameters.";
        return card("Parameters", reason, html! {});
    } else if selection.columns.is_empty() {
        let reason = format!(
            "These charts are for genomes of up to {MOST_GENES} named numbers and choices."
        );
        return card("Parameters", &reason, html! {});
    }
    let mut entries = selection.entries();
    entries.retain(|entry| entry.recorded.fitness.is_feasible() && !entry.recorded.is_pruned());
    let total = selection.total();
    if selection.importances.as_ref().is_none_or(|(_, then)| total > then + then / 20) {
        let rows: Vec<_> = entries
            .iter()
            .map(|entry| Row {
                genes: &entry.recorded.genome,
                scores: entry.scores(&spec).collect(),
            })
            .collect();
        selection.importances =
            Some((importances(&spec.problem, &selection.columns, &rows), total));
    }
    let objectives = spec.problem.objectives.iter().map(|one| (one.name.as_str(), one.goal));
    let objectives = objectives
        .chain((!spec.problem.domain.has_front()).then_some(("score", spec.problem.goal)));
    let importances = selection.importances.iter().flat_map(|(all, _)| all);
    html! {
        @for (at, ((name, goal), importance)) in objectives.zip(importances).enumerate() {
            @let cards = of_objective(selection, points(selection, &entries, at, goal), name, importance);
            @if spec.problem.domain.has_front() {
                details.objective open[at == 0] { summary { h2 { "Objective: " (name) } } div.sections { (cards) } }
            } @else { (cards) }
        }
    }
}

/// The best first. Of too many, it takes the best few, and the others by chance.
fn points(
    selection: &Selection,
    entries: &[Arc<Entry>],
    objective: usize,
    goal: Goal,
) -> Vec<Point> {
    let scored = entries
        .iter()
        .filter_map(|entry| Some((entry.scores(&selection.spec).nth(objective)?, entry)));
    let mut scored: Vec<_> = scored.collect();
    scored.sort_by(|a, b| goal.cost(a.0).total_cmp(&goal.cost(b.0)));
    let is_taken = |(rank, (_, entry)): &(usize, &(f64, &Arc<Entry>))| {
        *rank < 5 || derive(&[entry.number, 1]) as usize % scored.len() < MOST_DOTS
    };
    let point = |(_, &(score, entry)): (usize, &(f64, &Arc<Entry>))| Point {
        score,
        values: selection.values(&entry.recorded.genome).collect(),
    };
    scored.iter().enumerate().filter(is_taken).map(point).collect()
}

fn of_objective(
    selection: &Selection,
    points: Vec<Point>,
    name: &str,
    importance: &Importance,
) -> Markup {
    let columns = &selection.columns;
    let mut order: Vec<usize> = (0..columns.len()).collect();
    if let Importance::Found(Shares { shares, .. }) = importance {
        order.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
    }
    let bars = bars(selection, &order, importance);
    if points.len() < FEWEST_POINTS {
        return html! { (bars) (card("Each parameter", "Too few evaluations are feasible to draw.", html! {})) };
    }
    let scores = Axis::new(name, points.iter().map(|point| point.score), None);
    let axes: Vec<_> = order
        .iter()
        .take(MOST_SCATTERS)
        .map(|&at| (at, axis(&columns[at], points.iter().filter_map(|point| point.values[at]))))
        .collect();
    let (best, rest) = points.split_at((BEST_SHARE * points.len() as f64).ceil() as usize);
    let which = |most: usize| match columns.len() > most {
        true if matches!(importance, Importance::Found(_)) => {
            format!(" These are the {most} that matter most.")
        }
        true => format!(" These are the first {most} parameters."),
        false => String::new(),
    };

    // The score is the first axis, and only every `step`-th point is drawn.
    let cloud = |shown: Range<usize>, step: usize| {
        let (places, shown): (Vec<usize>, Vec<_>) =
            axes[shown].iter().map(|(at, axis)| (at, axis)).unzip();
        let row = |point: &Point| {
            once(Some(point.score)).chain(places.iter().map(|&at| point.values[at])).collect()
        };
        let [rest, best] =
            [rest, best].map(|points| points.iter().step_by(step).map(row).collect());
        Cloud { axes: once(&scores).chain(shown).collect(), rest, best, ..Cloud::default() }
    };
    let remark = format!(
        "A sample of {}, with its best tenth in orange. A parameter shows only where it is active.",
        counted(points.len() as u64, "feasible evaluation")
    );
    let slices = card(
        "Each parameter",
        &(remark + &which(MOST_SCATTERS)),
        html! { div.small-charts {
            @for (at, (_, axis)) in axes.iter().enumerate() { (cloud(at..at + 1, 1).scatter(&axis.name, [1, 0])) }
        } },
    );

    let lines = cloud(0..axes.len().min(MOST_AXES), points.len().div_ceil(MOST_LINES));
    let remark = format!(
        "Lines for up to {MOST_LINES} of those. They pass under a parameter that is inactive.{}",
        which(MOST_AXES)
    );
    html! { (bars) (slices) (card("Parallel coordinates", &remark, lines.parallel("Parallel coordinates"))) }
}

fn axis(column: &Column, values: impl Iterator<Item = f64>) -> Axis {
    match &column.options[..] {
        [] => Axis::new(&column.name, values, Some(column.gene.is_log())),
        options => Axis::of_options(
            &column.name,
            &Vec::from_iter(options.iter().map(|option| text(option, &number))),
        ),
    }
}

fn bars(selection: &Selection, order: &[usize], importance: &Importance) -> Markup {
    const TITLE: &str = "Which parameters matter";
    let nothing = |why: &str| card(TITLE, why, html! {});
    let found = match importance {
        Importance::Found(found) => found,
        Importance::TooFew(needed) => {
            return nothing(&format!(
                "There is too little data: it takes {needed} feasible evaluations."
            ));
        }
        Importance::Constant => return nothing("None so far: every score is the same."),
        Importance::Unexplained => {
            return nothing(
                "There is too little data to tell: models of the evaluations explain too little of their scores, or disagree. Orderings and lists are no part of them.",
            );
        }
    };
    let remark = format!(
        "Each one's share of the variation {}, with its interactions. It comes from models of {} evaluations, which predict {} of the variance of their {}.",
        if found.is_within_bounds {
            "within the bounds"
        } else {
            "over the range that was searched"
        },
        count(found.points as u64),
        percent(found.fit),
        if found.is_of_ranks { "ranks" } else { "scores" },
    );
    let (shown, others) = order.split_at(order.len().min(MOST_BARS));
    let body = html! {
        table.compact.importance { tbody {
            @for &at in shown {
                tr {
                    th.words scope="row" { (selection.columns[at].name) }
                    td { svg aria-hidden="true" { rect width=(format!("{:.2}%", 100.0 * found.shares[at] / found.shares[order[0]])) height="100%" rx="2" {} } }
                    td.number { (format!("{:.1}%", 100.0 * found.shares[at])) }
                }
            }
        } }
        @if !others.is_empty() {
            p.remark { (others.len()) " more have " (percent(others.iter().map(|&at| found.shares[at]).sum())) " together." }
        }
    };
    card(TITLE, &remark, body)
}
