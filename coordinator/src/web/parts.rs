//! Small pieces that several pages share.

use archipel_core::figures::number;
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

/// The least and the greatest of some numbers.
#[derive(Clone, Copy)]
pub struct Extent {
    pub low: f64,
    pub high: f64,
}

impl Extent {
    pub fn of(values: impl Iterator<Item = f64>) -> Self {
        values.fold(Self { low: f64::MAX, high: f64::MIN }, |Self { low, high }, value| Self {
            low: low.min(value),
            high: high.max(value),
        })
    }

    /// Where `value` lies, from 0 to 1. Numbers are halved first so that no difference overflows:
    /// evaluators return the largest float as a penalty.
    pub fn share(self, value: f64) -> f64 {
        let width = self.high / 2.0 - self.low / 2.0;
        if width > 0.0 { (value / 2.0 - self.low / 2.0) / width } else { 0.5 }
    }
}

/// To three significant digits.
pub fn brief(value: f64) -> String {
    number(format!("{value:.2e}").parse().unwrap_or(value))
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}
