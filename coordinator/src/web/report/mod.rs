//! Runs as one self-contained page. Several are compared.

mod comparison;
mod group;

use std::collections::BTreeSet;

use archipel_core::figures::counted;
use maud::{Markup, html};

use super::analysis::{self, Filter, Selection};
use super::parts::{card, state};
use super::run::{BaselineScores, RunData};
use super::{page, replay};
use crate::dispatch::RunId;
use crate::{Coordinator, Error};

/// It may block, for as long as reading the record and the winner's first episode take.
pub fn report(coordinator: &Coordinator, runs: &[RunId]) -> Result<String, Error> {
    let runs: Vec<RunId> = BTreeSet::from_iter(runs).into_iter().copied().collect();
    let (title, body) = match runs[..] {
        [] => return Err(Error::EmptyReport),
        [run] => {
            let data = RunData::read(coordinator, run)?;
            (data.status.name.clone(), in_full(coordinator, run, &data, &data.status.name)?)
        }
        _ => {
            let mut sections = Vec::new();
            for groups in group::by_problem(coordinator, &runs)? {
                let run = group::best_run(&groups);
                let best = RunData::read(coordinator, run)?;
                sections.push(comparison::section(&groups));
                sections.push(in_full(
                    coordinator,
                    run,
                    &best,
                    &format!("The best run: {}", best.status.name),
                )?);
            }
            (counted(runs.len() as u64, "run"), html! { @for section in sections { (section) } })
        }
    };
    Ok(page::file(&title, body))
}

fn in_full(
    coordinator: &Coordinator,
    run: RunId,
    data: &RunData,
    title: &str,
) -> Result<Markup, Error> {
    let mut selection = Selection::new(data.spec.clone(), Filter::default());
    selection.read(coordinator, run, None)?;
    let (status, replay) = (&data.status, replay::of_best(&data.spec, &data.status)?);
    let anchor = format!("replay-{}", status.run);
    Ok(html! {
        div.heading {
            div { h1 { (title) " " (state(status)) } p.lead { (data.byline()) } }
            @if replay.is_some() { div.actions { a.button.primary href={ "#" (anchor) } { "Replay" } } }
        }
        (data.sections(&BaselineScores::of(status).unwrap_or_default()))
        @if selection.total() > 0 { (analysis::sections(&mut selection, false)) }
        (analysis::timeline(&*coordinator.queries.timeline(run)?))
        @if let Some(replay) = replay {
            div id=(anchor) {
                (card("Replay", "The best genome, in its first validation episode.", replay::player(&replay)))
            }
        }
    })
}
