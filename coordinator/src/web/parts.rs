//! Small pieces that several pages share.

use archipel_core::figures::number;
use archipel_core::statistics::Extent;
use maud::{Markup, Render, html};

use crate::status::Status;

/// A headline figure.
pub fn tile(label: &str, figure: impl Render, remark: impl Render) -> Markup {
    html! { div.tile { span.label { (label) } strong { (figure) } small { (remark) } } }
}

pub fn card(title: &str, remark: &str, body: Markup) -> Markup {
    html! {
        section.card {
            h2 { (title) }
            @if !remark.is_empty() { p.remark { (remark) } }
            (body)
        }
    }
}

pub fn state(status: &Status) -> Markup {
    html! { span class={ "state " (status.state.name()) } { (status.activity()) } }
}

/// The validated score if there is one, and otherwise the search's own.
pub fn score(status: &Status) -> Markup {
    if let Some(front) = status.found_front() {
        return html! { span.figure { (front.members.len()) } " " span.unit { "on the front" } };
    }
    status.written_score().map_or(html! { "–" }, figure_with_words)
}

pub fn figure_with_words([figure, words]: [String; 2]) -> Markup {
    html! { span.figure { (figure) } " " span.unit { (words) } }
}

/// Points in the order of their first coordinate, as a line the size of a word.
pub fn sparkline(points: &[(f64, f64)]) -> Markup {
    let (across, up) =
        (Extent::of(points.iter().map(|at| at.0)), Extent::of(points.iter().map(|at| at.1)));
    let place = |&(x, y): &(f64, f64)| {
        format!("{:.1},{:.1}", 100.0 * across.share(x), 22.0 - 20.0 * up.share(y))
    };
    html! {
        svg.spark viewBox="0 0 100 24" preserveAspectRatio="none" aria-hidden="true" {
            polyline points=(points.iter().map(place).collect::<Vec<_>>().join(" ")) {}
        }
    }
}

/// To three significant digits.
pub fn brief(value: f64) -> String {
    number(format!("{value:.2e}").parse().unwrap_or(value))
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}
