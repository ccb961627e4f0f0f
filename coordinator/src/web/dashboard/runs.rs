//! The list of runs.

use std::cmp::Reverse;

use archipel_core::figures::{count, counted, duration};
use archipel_search::history::hypervolumes;
use axum::extract::{self, Query};
use axum::response::Html;
use maud::{Markup, html};
use serde::Deserialize;

use super::pager::Pager;
use super::workers;
use crate::dispatch::RunId;
use crate::status::{State, Status};
use crate::web::page::{self, NavTab};
use crate::web::parts::{percent, score, sparkline, state};
use crate::web::run::progress;
use crate::{Coordinator, Error};

const PAGE_SIZE: usize = 25;
const SPARK_POINTS: u64 = 24;

#[derive(Deserialize)]
pub struct PageQuery {
    state: Option<State>,
    page: Option<usize>,
}

pub async fn page(
    extract::State(coordinator): extract::State<Coordinator>,
    Query(selection): Query<PageQuery>,
) -> Result<Html<String>, Error> {
    coordinator.call(move |coordinator| render(coordinator, &selection)).await
}

fn render(coordinator: &Coordinator, selection: &PageQuery) -> Result<Html<String>, Error> {
    let all = coordinator.queries.read(|store| store.states())?;
    let is_selected = |state: State| selection.state.is_none_or(|selected| selected == state);
    let mut runs: Vec<_> = all.iter().filter(|(_, state)| is_selected(*state)).collect();
    runs.sort_by_key(|(run, state)| (!state.is_open(), Reverse(*run)));
    let pager = Pager::new(selection.page, PAGE_SIZE, runs.len());
    let mut rows = Vec::new();
    for &&(run, _) in pager.slice(&runs) {
        let status = match coordinator.queries.status(run) {
            // It was removed a moment ago.
            Err(Error::NoRun(_)) => continue,
            status => status?,
        };
        let history = coordinator.queries.read(|store| store.history_sample(run, SPARK_POINTS))?;
        rows.push(row(&status, &progress(&history, &hypervolumes(&history))));
    }
    let query = selection.state.map_or(String::new(), |state| format!("state={}&", state.name()));
    let body = html! {
        h1 { "Runs" }
        (workers::tiles(&coordinator.cluster.load()))
        section.card {
            (filters(&all, selection.state))
            @if all.is_empty() {
                p.empty { "There is no run yet. Start one with " code { "archipel submit SPEC" } "." }
            } @else if rows.is_empty() {
                p.empty { "No run is in this state." }
            } @else {
                table.runs {
                    thead { tr {
                        th { "Run" } th { "State" } th { "Progress" } th.number { "Time" }
                        th.number { "Best score" } th { "History" }
                    } }
                    tbody { @for row in rows { (row) } }
                }
            }
            (pager.links(&query))
        }
    };
    Ok(page::live("Runs", NavTab::Runs, body))
}

fn filters(all: &[(RunId, State)], selected: Option<State>) -> Markup {
    let current = |state| (selected == state).then_some("page");
    html! {
        nav.filters aria-label="States" {
            a href="/" aria-current=[current(None)] { "all " b { (count(all.len() as u64)) } }
            @for state in State::ALL {
                @let runs = all.iter().filter(|(_, other)| *other == state).count();
                @if runs > 0 || selected == Some(state) {
                    a href={ "/?state=" (state.name()) } aria-current=[current(Some(state))] {
                        (state.name()) " " b { (count(runs as u64)) }
                    }
                }
            }
        }
    }
}

fn row(status: &Status, history: &[(f64, f64)]) -> Markup {
    let is_open = status.state.is_open();
    let trouble = status.error.iter().chain(status.notices.iter().filter(|_| is_open)).next();
    html! {
        tr {
            td.words {
                a href={ "/runs/" (status.run) } { span.unit { (status.run) } " " (status.name) }
                small { (status.problem) " · seed " (status.seed) }
                @if let Some(trouble) = trouble { small.warn { (trouble.lines().next().unwrap_or_default()) } }
            }
            td {
                (state(status))
                @if status.counts.failures > 0 { small.bad { (counted(status.counts.failures, "failure")) } }
            }
            td {
                @if let Some(share) = status.progress.filter(|_| is_open) {
                    progress value=(share) {} " " (percent(share))
                }
                small { (counted(status.counts.generations, "generation")) }
            }
            td.number {
                (duration(status.seconds))
                @if let Some(left) = status.seconds_left { small { (duration(left)) " left" } }
            }
            td.number { (score(status)) }
            td { (sparkline(history)) }
        }
    }
}
