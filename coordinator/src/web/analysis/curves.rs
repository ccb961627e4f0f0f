//! The learning curves of a run's evaluations.

use std::sync::Arc;

use archipel_core::figures::count;
use archipel_core::statistics::Extent;
use maud::{Markup, html};

use super::selection::{Entry, Selection};
use crate::web::chart::{Axis, LearningCurve, LearningCurves};
use crate::web::parts::card;

/// The most curves that are drawn, the best of which stand out, and the most points of each.
const MOST_CURVES: usize = 150;
const BEST: usize = 3;
const MOST_POINTS: usize = 100;
/// Scores that span more than this ratio get a log scale.
const LOG_RATIO: f64 = 10.0;
/// The style sheet's class of each kind of curve, with its colour and its name.
const KINDS: [(&str, &str, &str); 3] =
    [("best", "c5", "Best"), ("finished", "c0", "Finished"), ("pruned", "pruned", "Pruned")];

/// Nothing, unless episodes have reported curves.
pub fn section(selection: &Selection) -> Markup {
    let mut entries = selection.entries();
    entries.retain(|entry| !scores_of(entry).is_empty());
    if entries.is_empty() {
        return html! {};
    }
    entries.sort_by_key(|entry| (entry.recorded.is_pruned(), entry.recorded.fitness));
    let is_whole =
        |entry: &&Arc<Entry>| entry.recorded.fitness.is_feasible() && !entry.recorded.is_pruned();
    let (best, rest) = entries.split_at(entries.iter().take(BEST).take_while(is_whole).count());
    let rest = rest.iter().step_by(rest.len().div_ceil(MOST_CURVES - BEST).max(1));
    let kind = |entry: &Entry| KINDS[1 + usize::from(entry.recorded.is_pruned())].0;
    // The last are drawn on top.
    let mut curves: Vec<_> = rest.rev().map(|entry| curve(entry, kind(entry))).collect();
    curves.extend(best.iter().rev().map(|entry| curve(entry, KINDS[0].0)));

    let mut remark = String::from("The score after each step.");
    if (curves.len() as u64) < selection.total() {
        let (drawn, all) = (count(curves.len() as u64), count(selection.total()));
        remark += &format!(" These are {drawn} of the {all} evaluations.");
    }
    let scores = curves.iter().flat_map(|curve| &curve.points).filter_map(|point| point.1);
    let scores = scores.map(f64::from);
    // On a linear scale, one training that diverges would flatten all the others.
    let Extent { low, high } = Extent::of(scores.clone());
    let axis = Axis::new("Score", scores, Some(low > 0.0 && high > LOG_RATIO * low));
    let kinds = KINDS.iter().filter(|(kind, ..)| curves.iter().any(|curve| curve.kind == *kind));
    let body = html! {
        (LearningCurves { axis, curves: &curves }.figure("Learning curves"))
        ul.key { @for (_, color, name) in kinds { li { span class={ "dot " (color) } {} (name) } } }
    };
    card("Learning curves", &remark, body)
}

fn scores_of(entry: &Entry) -> &[f64] {
    entry.recorded.curve.as_ref().map_or(&[], |curve| &curve.scores)
}

/// Of a long curve, evenly spaced steps up to its last.
fn curve(entry: &Entry, kind: &'static str) -> LearningCurve {
    let scores = scores_of(entry);
    let steps = (1..=scores.len()).rev().step_by(scores.len().div_ceil(MOST_POINTS));
    let point = |step: usize| (step, Some(scores[step - 1] as f32).filter(|own| own.is_finite()));
    let name = format!("Generation {}, island {}", entry.generation, entry.island);
    LearningCurve { name, kind, points: steps.map(point).collect() }
}
