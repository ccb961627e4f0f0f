//! The list of workers.

use archipel_core::figures::{count, counted, duration, number};
use archipel_proto::Worker;
use axum::extract::{Query, State};
use axum::response::Html;
use maud::{Markup, html};
use serde::Deserialize;

use super::pager::Pager;
use crate::Coordinator;
use crate::dispatch::Load;
use crate::web::page::{self, NavTab};
use crate::web::parts::{percent, tile};

const PAGE_SIZE: usize = 100;
/// Workers are heard from once a second.
const WORRYING_SILENCE: f64 = 3.0;

#[derive(Deserialize)]
pub struct PageQuery {
    page: Option<usize>,
}

pub async fn page(
    State(coordinator): State<Coordinator>,
    Query(selection): Query<PageQuery>,
) -> Html<String> {
    coordinator.call(move |coordinator| render(coordinator, selection.page)).await
}

fn render(coordinator: &Coordinator, page: Option<usize>) -> Html<String> {
    let mut workers = coordinator.cluster.workers();
    workers.sort_by_key(|worker| {
        worker.notices.is_empty() && worker.silent_seconds < WORRYING_SILENCE
    });
    let pager = Pager::new(page, PAGE_SIZE, workers.len());
    let body = html! {
        h1 { "Workers" }
        div.notes {
            @for (name, reason) in coordinator.cluster.turned_away() {
                p.note { "Worker " b { (name) } " was turned away: " (reason) }
            }
        }
        (tiles(&coordinator.cluster.load()))
        section.card {
            @if workers.is_empty() {
                p.empty { "No worker is connected. Start one with " code { "archipel worker" } "." }
            } @else {
                table.workers {
                    thead { tr {
                        th { "Worker" } th.number { "Threads at work" } th { "Busy since it joined" }
                        th.number { "Steps/s per thread" } th.number { "Episodes" } th.number { "Last heard" }
                    } }
                    tbody { @for worker in pager.slice(&workers) { (row(worker)) } }
                }
            }
            (pager.links(""))
        }
    };
    page::live("Workers", NavTab::Workers, body)
}

pub fn tiles(load: &Load) -> Markup {
    let busy = load.busy_threads as f64 / load.threads.max(1) as f64;
    let retries = format!("{} handed out again", count(load.retries));
    html! {
        div.tiles {
            (tile("Workers", count(load.workers), format!("with {}", counted(load.threads, "thread"))))
            (tile("Busy threads", count(load.busy_threads), html! { progress value=(busy) {} " " (percent(busy)) }))
            (tile("Backlog", count(load.backlog), "episodes not played yet"))
            (tile("Episodes played", count(load.episodes), retries))
        }
    }
}

fn row(worker: &Worker) -> Markup {
    let speed = worker.steps_per_second;
    html! {
        tr {
            td.words {
                b { (worker.name) } " " span.unit { (worker.release) }
                @for notice in &worker.notices { small.warn { "No work from " (notice) } }
            }
            td.number data-label="Threads at work" { (worker.busy_threads) " of " (worker.threads) }
            td data-label="Busy" { progress value=(worker.busy) {} " " (percent(worker.busy)) }
            td.number data-label="Steps/s per thread" { @if speed < 100.0 { (number(speed)) } @else { (count(speed as u64)) } }
            td.number data-label="Episodes" { (count(worker.episodes)) }
            td.number.warn[worker.silent_seconds >= WORRYING_SILENCE] data-label="Last heard" {
                (duration(worker.silent_seconds)) " ago"
            }
        }
    }
}
