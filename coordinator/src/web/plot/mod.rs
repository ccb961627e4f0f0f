//! Charts whose places are shares of their box, so that they fit any width with no script.

mod axis;

use std::fmt::Write;

use archipel_core::figures::shortened;
pub use axis::Axis;
use maud::{Markup, html};

/// The side of the square in which paths are given. It is stretched to the box, but strokes are not.
const SIDE: f64 = 1000.0;

/// A share of the box's side, for an attribute.
pub fn svg_length(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

/// A path through points from the bottom left, `(0, 0)`, to the top right, `(1, 1)`. `None` lifts the pen.
pub fn line(points: impl Iterator<Item = Option<(f64, f64)>>) -> String {
    let (mut path, mut is_lifted) = (String::new(), true);
    for point in points {
        if let Some((x, y)) = point {
            _ = write!(
                path,
                "{}{:.0} {:.0}",
                if is_lifted { 'M' } else { 'L' },
                SIDE * x,
                SIDE * (1.0 - y)
            );
        }
        if is_lifted && point.is_some() {
            // With round ends, that shows a lone point as a dot.
            path += "h0";
        }
        is_lifted = point.is_none();
    }
    path
}

pub fn dots(points: impl Iterator<Item = (f64, f64)>) -> String {
    line(points.flat_map(|point| [Some(point), None]))
}

/// The layer for [`line`]s and [`dots`].
pub fn paths(content: Markup) -> Markup {
    html! { svg.paths viewBox={ "0 0 " (SIDE) " " (SIDE) } preserveAspectRatio="none" { (content) } }
}

pub fn scatter(title: &str, (across, up): (&Axis, &Axis), marks: Markup) -> Markup {
    html! {
        figure.scatter aria-label=(title) {
            span.up { (up.name) }
            div.area { svg.marks {
                @for (share, label) in up.ticks() {
                    line.grid x1="0" x2="100%" y1=(svg_length(1.0 - share)) y2=(svg_length(1.0 - share)) {}
                    text x="-7" y=(svg_length(1.0 - share)) dy="4" text-anchor="end" { (label) }
                }
                @for (share, label) in across.ticks() {
                    line.grid x1=(svg_length(share)) x2=(svg_length(share)) y1="0" y2="100%" {}
                    text x=(svg_length(share)) y="100%" dy="16" text-anchor="middle" { (label) }
                }
                (marks)
            } }
            span.across { (across.name) }
        }
    }
}

/// A line through parallel axes, for the share of each at which it crosses.
pub fn crossing(shares: &[f64]) -> String {
    let gaps = (shares.len() - 1).max(1) as f64;
    line(shares.iter().enumerate().map(|(at, &share)| Some((at as f64 / gaps, share))))
}

/// Axes side by side, under which lie the [`crossing`]s.
pub fn parallel(title: &str, axes: &[&Axis], lines: Markup) -> Markup {
    const MOST_CHARACTERS: usize = 14;
    let across = |at: usize| svg_length(at as f64 / (axes.len() - 1).max(1) as f64);
    html! {
        div.scroll { figure.parallel.many[axes.len() > 4].most[axes.len() > 7] aria-label=(title) { svg.marks {
            (paths(lines))
            @for (at, axis) in axes.iter().enumerate() {
                line.axis x1=(across(at)) x2=(across(at)) y1="0" y2="100%" {}
                text.name x=(across(at)) y="-12" text-anchor="middle" {
                    title { (axis.name) } (shortened(&axis.name, MOST_CHARACTERS))
                }
                @for (share, label) in axis.ticks() {
                    text.tag x=(across(at)) y=(svg_length(1.0 - share)) dx="-4" dy="4" text-anchor="end" { (label) }
                }
            }
        } } }
    }
}
