//! What a glance should tell: the score, whether it still improves, and whether anything fails.

use archipel_core::figures::{count, counted, duration, number, percent_change};
use archipel_core::fitness::Goal;
use archipel_core::statistics::mean;
use maud::{Markup, html};

use super::{RunData, progress};
use crate::status::{State, Status};
use crate::web::parts::{brief, card, figure_with_words, percent, score, tile};

pub fn notes(status: &Status) -> Markup {
    html! {
        div.notes {
            @if let Some(error) = &status.error { p.note.bad { (error) } }
            @for notice in &status.notices { p.note { (notice) } }
            @if let Some(caveat) = status.caveat() { p.note { "This run is " (caveat) "." } }
            @if let Some(score) = status.best_seen.as_ref().and_then(|seen| seen.score) {
                p.note { "An evaluation beyond the last complete generation scored " (number(score)) "." }
            }
        }
    }
}

pub fn tiles(data: &RunData) -> Markup {
    let (status, counts) = (&data.status, data.status.counts);
    let source = match status.best.as_ref().map(|best| &best.validation) {
        Some(Some(played)) if played.episodes == 1 => "in one episode".into(),
        Some(Some(played)) => {
            format!("on {}", counted(played.episodes.into(), status.episode_noun()))
        }
        Some(None) => "by the search's own episodes".into(),
        None => "no generation has ended yet".into(),
    };
    let work = html! {
        @match (status.stopped_by, status.progress) {
            (Some(rule), _) => { "stopped by stop." (rule.key()) }
            (None, Some(share)) => { progress value=(share) {} " " (percent(share)) }
            (None, None) => "no end is fixed",
        }
    };
    let time = match status.seconds_left {
        Some(left) => format!("about {} left", duration(left)),
        None => counted(counts.steps, "step"),
    };
    let failures = html! {
        @if counts.failures > 0 { a.bad href="#failures" { (count(counts.failures)) } } @else { "0" }
    };
    html! {
        div.tiles {
            @match status.found_front() {
                Some(front) => (tile("Hypervolume", brief(front.hypervolume), counted(front.members.len() as u64, "member"))),
                None => (tile("Best score", score(status), source)),
            }
            (trend(data))
            (tile("Generations", count(counts.generations), work))
            (tile("Time", duration(status.seconds), time))
            (tile("Failures", failures, format!("of {}", counted(counts.evaluations, "evaluation"))))
        }
    }
}

/// How the search's own score has changed in about the last quarter of the generations. One noisy
/// score says little, so there the mean of that quarter stands against the mean of the one before.
fn trend(data: &RunData) -> Markup {
    let points = progress(&data.rows, &data.hypervolumes);
    let &(now, latest) = points.last().unwrap_or(&(0.0, 0.0));
    let Some(&(then, earlier)) = points.iter().rfind(|point| point.0 <= 0.75 * now) else {
        return tile("Trend", "–", "too early to tell");
    };
    let mean_of = |after: f64, until: f64| {
        mean(points.iter().filter(|point| after < point.0 && point.0 <= until).map(|point| point.1))
    };
    let (before, score, remark) = match data.spec.problem.domain.noisy {
        true => (
            mean_of(then - (now - then), then),
            mean_of(then, now),
            "last quarter, perhaps by luck".into(),
        ),
        false => (earlier, latest, format!("since generation {}", count(then as u64))),
    };
    let goal = if data.hypervolumes.is_empty() { data.status.goal } else { Goal::Maximize };
    let gain = goal.cost(before - score);
    let factor = (before / score).max(score / before);
    let size = match percent_change(before, 0.0, score) {
        _ if before.min(score) <= 0.0 || factor < 1.001 => brief(gain),
        Some(percent) if factor < 3.0 => percent,
        _ => format!("{}×", brief(factor)),
    };
    // The search's own noisy scores have no error bar, so they get no verdict.
    let word = match (data.spec.problem.domain.noisy, goal) {
        (false, _) => "better",
        (true, Goal::Minimize) => "lower",
        (true, Goal::Maximize) => "higher",
    };
    let figure = html! { @if gain > 0.0 { (size) " " span.unit { (word) } } @else { "No gain" } };
    tile("Trend", figure, remark)
}

/// The winner beside the baselines.
pub fn validation(status: &Status) -> Markup {
    let best = status.best.as_ref().filter(|_| status.state != State::Running);
    let Some(played) = best.and_then(|best| best.validation.as_ref()) else { return html! {} };
    if status.front.is_some() || status.baselines.is_empty() && played.metrics.is_empty() {
        return html! {};
    }
    let body = html! {
        div.scroll { table {
            thead { tr { th { "Genome" } th.number { "Score" } th.number { "Verdict" } } }
            tbody {
                tr { th { "Winner" } td.number { (score(status)) } td {} }
                @for baseline in &status.baselines {
                    tr {
                        td { (baseline.name) }
                        td.number { (figure_with_words(status.written_baseline(baseline))) }
                        td.number { (status.verdict(baseline)) }
                    }
                }
            }
        } }
        dl.metrics { @for (name, mean) in &played.metrics { div { dt { (name) } dd { (mean.map_or("not finite".into(), number)) } } } }
    };
    let remark = match played.episodes {
        1 if played.stderr.is_some() => "Nothing here depends on luck, so one episode tells.",
        1 => "On one episode, so the errors are not known.",
        _ if !status.held_out => "Mean ± standard error, on episodes that the search played too.",
        _ => "Mean ± standard error, on the same episodes. Nothing was selected on them.",
    };
    card("Validation", remark, body)
}
