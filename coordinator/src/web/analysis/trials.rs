//! Each trial's score, in the order of the record.

use std::collections::BTreeSet;

use archipel_core::figures::{count, counted};
use archipel_core::fitness::Goal;
use maud::{Markup, html};

use super::selection::Selection;
use crate::web::chart::{Axis, Cloud};
use crate::web::parts::card;

pub fn section(selection: &Selection) -> Markup {
    let (spec, entries, feasible) = (&selection.spec, selection.entries(), selection.feasible());
    let unscored = entries.iter().filter(|entry| entry.state() != "feasible");
    let states = BTreeSet::from_iter(unscored.clone().map(|entry| entry.state()));
    let crosses: Vec<f64> = unscored.map(|entry| entry.number as f64).collect();
    let last = selection.total().saturating_sub(1) as f64;
    let across = Axis::of_count("Trial", last);
    // Under noise the best score so far is mostly luck.
    let has_line = !spec.problem.domain.noisy;
    let chart = |at: usize, name: &str, goal: Goal| {
        let scored = feasible.iter().filter_map(|entry| Some((entry, entry.scores(spec).nth(at)?)));
        let (mut best, mut rest) = (Vec::new(), Vec::new());
        // A changed program's scores do not compare with the earlier ones.
        let mut records = vec![f64::INFINITY; selection.changes.len() + 1];
        for (entry, score) in scored.clone() {
            let record = &mut records[selection.version(entry)];
            let points = if has_line && goal.cost(score) < *record { &mut best } else { &mut rest };
            points.push(vec![Some(entry.number as f64), Some(score)]);
            *record = record.min(goal.cost(score));
        }
        let up = Axis::new(name, scored.map(|(_, score)| score), None);
        let cloud = Cloud { axes: vec![&across, &up], rest, best, ..Cloud::default() };
        cloud.in_order(&format!("Each trial's {name}"), &crosses)
    };

    let mut remark = String::from(match (spec.problem.domain.has_front(), spec.problem.goal) {
        (true, _) => "A chart for each objective.",
        (false, Goal::Minimize) => "Lower is better.",
        (false, Goal::Maximize) => "Higher is better.",
    });
    remark += match has_line {
        true => " The orange line is the best so far.",
        false => " These scores have luck in them, so the winner is picked on further episodes.",
    };
    if !crosses.is_empty() {
        remark +=
            &format!(" Crosses at the top are {} trials.", Vec::from_iter(states).join(" or "));
    }
    if (entries.len() as u64) < selection.total() {
        let all = counted(selection.total(), "trial");
        remark += &format!(
            " It shows {} of {all}: the first, the best and an even sample.",
            count(entries.len() as u64)
        );
    }
    let body = html! {
        @if feasible.is_empty() { p { "No trial is feasible yet." } } @else {
            @for (at, (name, goal)) in selection.objectives().enumerate() { (chart(at, name, goal)) }
        }
    };
    card("Trials", &remark, body)
}
