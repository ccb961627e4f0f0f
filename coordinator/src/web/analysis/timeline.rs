//! Busy and idle threads over a run's time.

use archipel_core::figures::{duration, to_digits};
use maud::{Markup, html};

use crate::engine::{Lane, Timeline};
use crate::web::parts::{card, percent};

const PARTS: [(&str, &str); 3] = [("own", "This run"), ("others", "Other runs"), ("idle", "Idle")];
const FEWEST_SPANS: usize = 5;

pub fn timeline(timeline: &Timeline) -> Markup {
    if timeline.cluster.len() < FEWEST_SPANS {
        return card(
            "Threads",
            "There is too little data: a timeline needs half a second of running time.",
            html! {},
        );
    }
    let workers = timeline.workers.iter().filter(|_| timeline.workers.len() > 1);
    let body = html! {
        div.timeline {
            (lane(timeline, "All workers", &timeline.cluster))
            @for (name, own) in workers { (lane(timeline, name, own)) }
            div.times { @for share in [0.0, 0.5, 1.0] { span { (duration(share * timeline.seconds)) } } }
        }
        ul.key { @for (class, name) in PARTS { li { span class={ "dot " (class) } {} (name) } } }
    };
    let remark = "Over the run's running time. A thread is busy from when it is sent episodes until it reports them. Up to eight workers have a lane of their own.";
    card("Threads", remark, body)
}

fn lane(timeline: &Timeline, name: &str, lane: &Lane) -> Markup {
    let (length, end) = (timeline.span_seconds(), timeline.seconds);
    let spans = lane
        .iter()
        .enumerate()
        .map(|(at, parts)| (at as f64 * length, ((at + 1) as f64 * length).min(end), parts));
    let spans = spans.filter(|(from, to, _)| to > from);
    let threads = |(from, to, parts): (f64, f64, &[f64; 3]), count: usize| {
        parts[..count].iter().sum::<f64>() / (to - from)
    };
    let most = spans.clone().map(|span| threads(span, 3)).fold(1.0, f64::max);
    let area = |count: usize| {
        let steps = spans.clone().flat_map(|span| {
            [span.0, span.1].map(|time| (time / end, threads(span, count) / most))
        });
        let last = spans.clone().next_back().map_or(0.0, |span| span.1 / end);
        let corners = [(0.0, 0.0)].into_iter().chain(steps).chain([(last, 0.0)]);
        corners
            .map(|(x, y)| format!("{:.0},{:.0} ", 1000.0 * x, 100.0 * (1.0 - y)))
            .collect::<String>()
    };
    let idle = lane.iter().map(|parts| parts[2]).sum::<f64>()
        / lane.iter().flatten().sum::<f64>().max(f64::MIN_POSITIVE);
    html! {
        div.label { b { (name) } small { (to_digits(most.round(), 6)) @if most < 1.5 { " thread, " } @else { " threads, " } (percent(idle)) " idle" } }
        svg.lane viewBox="0 0 1000 100" preserveAspectRatio="none" {
            @for count in (1..=3).rev() { polygon class=(PARTS[count - 1].0) points=(area(count)) {} }
        }
    }
}
