//! `/metrics`, for Prometheus. Labels are bounded: five states, and the running runs.
//!
//! The page is in the classic text format and not OpenMetrics, since `promtool` and KEDA read only
//! that. No label holds a user's text, so nothing needs escaping.

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;

use crate::{Coordinator, Error, status};

pub async fn page(State(coordinator): State<Coordinator>) -> Result<impl IntoResponse, Error> {
    let text = coordinator.call(render).await?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}

fn render(coordinator: &Coordinator) -> Result<String, Error> {
    let (load, states) = (coordinator.load(), coordinator.read(|store| store.states())?);
    let mut text = String::new();
    for (name, value, help) in [
        ("workers", load.workers, "Connected workers"),
        ("threads", load.threads, "Compute threads of the connected workers"),
        ("busy_threads", load.busy_threads, "Threads that have a batch"),
        ("waiting_runs", load.waiting_runs, "Running runs that no worker can play"),
        ("backlog_episodes", load.backlog, "Episodes of open rounds that are not played yet"),
        ("wanted_threads", load.wanted_threads, "Threads that the backlog keeps busy for a second"),
        ("episodes_total", load.episodes, "Episodes whose results were used"),
        ("retries_total", load.retries, "Episodes handed out again after a fault or a slow worker"),
        ("refused_reports_total", load.refused_reports, "Malformed reports from workers"),
        ("ignored_reports_total", load.ignored_reports, "Late, doubled or unknown reports"),
    ] {
        text += &heading(name, help);
        text += &format!("archipel_{name} {value}\n");
    }
    text += &heading("runs", "Stored runs");
    for state in status::State::ALL {
        let count = states.iter().filter(|(_, other)| *other == state).count();
        text += &format!("archipel_runs{{state=\"{}\"}} {count}\n", state.name());
    }
    text += &heading("best_score", "The search's own score of each running run");
    for (run, score) in coordinator.scores() {
        text += &format!("archipel_best_score{{run=\"{run}\"}} {score:?}\n");
    }
    Ok(text)
}

fn heading(name: &str, help: &str) -> String {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    format!("# HELP archipel_{name} {help}.\n# TYPE archipel_{name} {kind}\n")
}
