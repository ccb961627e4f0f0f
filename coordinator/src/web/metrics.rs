//! `/metrics`, for Prometheus. Labels are bounded: five states, and the running runs.

use std::sync::atomic::AtomicU64;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use crate::{Coordinator, Error, status};

type Labelled = Family<[(&'static str, String); 1], Gauge<f64, AtomicU64>>;

pub async fn page(State(coordinator): State<Coordinator>) -> Result<impl IntoResponse, Error> {
    let text = coordinator.call(render).await?;
    Ok((
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        text,
    ))
}

fn render(coordinator: &Coordinator) -> Result<String, Error> {
    let (load, states) = (coordinator.load(), coordinator.read(|store| store.states())?);
    let mut registry = Registry::with_prefix("archipel");
    for (name, help, value) in [
        ("workers", "Connected workers", load.workers),
        ("threads", "Their compute threads", load.threads),
        ("busy_threads", "Threads that have a batch", load.busy_threads),
        ("backlog_episodes", "Episodes of open rounds that are not played yet", load.backlog),
        (
            "wanted_threads",
            "Threads that the backlog would keep busy for a second or more",
            load.wanted_threads,
        ),
    ] {
        registry.register(name, help, ConstGauge::new(value as i64));
    }
    for (name, help, value) in [
        ("episodes", "Episodes whose results were used", load.episodes),
        ("retries", "Episodes handed out again because of a fault or a slow worker", load.retries),
        ("refused_reports", "Malformed reports from workers", load.refused_reports),
        (
            "ignored_reports",
            "Reports that were late, doubled, or for no known episode",
            load.ignored_reports,
        ),
    ] {
        registry.register(name, help, ConstCounter::new(value));
    }
    let (runs, scores) = (Labelled::default(), Labelled::default());
    for state in status::State::ALL {
        let count = states.iter().filter(|(_, other)| *other == state).count();
        runs.get_or_create(&[("state", state.name().into())]).set(count as f64);
    }
    for (run, score) in coordinator.scores() {
        scores.get_or_create(&[("run", run.to_string())]).set(score);
    }
    registry.register("runs", "Stored runs", runs);
    registry.register("best_score", "The search's own score of each running run", scores);
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)
        .map_err(|error| Error::Failed(error.to_string()))?;
    Ok(text)
}
