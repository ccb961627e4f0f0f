//! The specs of one problem, side by side.

use std::collections::BTreeSet;

use archipel_core::figures::{count, counted, duration, number, shortened};
use archipel_core::fitness::{Fitness, Goal};
use archipel_core::ranks::{MannWhitney, corrected, quantile};
use archipel_core::statistics::Extent;
use maud::{Markup, html};

use super::group::{Group, GroupRun};
use crate::web::chart::{COLORS, Chart, Series, Shape, controls};
use crate::web::parts::{card, percent, score, sparkline, state};
use crate::web::run::spec_card;

const SIGNIFICANCE: f64 = 0.05;
const MOST_VERDICTS: usize = 15;
const MOST_DIFFERENCES: usize = 4;

pub fn section(groups: &[Group]) -> Markup {
    let first = &groups[0].members[0].status;
    let runs = groups.iter().map(|group| group.members.len() as u64).sum();
    let series = groups.iter().enumerate().map(|(index, group)| Series {
        name: label(groups, index),
        family: label(groups, index),
        color: index % COLORS,
        shape: Shape::Bands(group.bands().into()),
    });
    let chart = Chart {
        series: series.collect(),
        scalable: true,
        empty: "No feasible score",
        ..Chart::default()
    };
    let remark = "The search's own best score: the median over the seeds, and a band from quartile to quartile.";
    html! {
        div.heading { div {
            h1 { (first.problem) ": " (counted(runs, "run")) " of " (counted(groups.len() as u64, "spec")) }
            p.lead { @if first.goal == Goal::Minimize { "Lower is better" } @else { "Higher is better" }
                @if !groups[0].spec.problem.objectives.is_empty() { ". The score is the front's hypervolume, from one reference for all runs" }
            }
        } }
        div.notes {
            @if !groups.iter().all(|group| is_same_problem(group, &groups[0])) {
                p.note { "These specs differ in [problem] or in their files, so their scores may not measure the same thing." }
            }
        }
        @if groups.len() > 1 { (verdicts(groups)) }
        (results(groups))
        div.lead-chart { (card("Progress", remark, chart.figure("Progress"))) (controls()) }
        details.card { summary { h2 { "Every run" } } (members(groups)) }
        @for (index, group) in groups.iter().enumerate() {
            (spec_card(&format!("Spec of {}", label(groups, index)), &group.spec))
        }
    }
}

fn is_same_problem(one: &Group, other: &Group) -> bool {
    one.spec.problem_settings == other.spec.problem_settings && one.spec.bundle == other.spec.bundle
}

/// A group's name. If others share it, a key that tells them all apart is added, or else a number.
fn label(groups: &[Group], index: usize) -> String {
    let Group { spec, settings, .. } = &groups[index];
    let namesakes = || groups.iter().filter(|other| other.spec.name == spec.name);
    if namesakes().count() == 1 {
        return spec.name.clone();
    }
    let tells_apart = |(key, _): &(&String, &String)| {
        let values = namesakes()
            .filter_map(|group| group.settings.get(*key))
            .filter(|value| value.len() <= 20);
        values.collect::<BTreeSet<_>>().len() == namesakes().count()
    };
    let mark = match settings
        .iter()
        .filter(tells_apart)
        .min_by_key(|(key, _)| !key.starts_with("problem."))
    {
        Some((key, value)) => {
            format!("{} {}", key.rsplit('.').next().unwrap_or(key), value.trim_matches('"'))
        }
        None => format!("spec {}", index + 1),
    };
    format!("{} ({mark})", spec.name)
}

fn verdicts(groups: &[Group]) -> Markup {
    let samples: Vec<Vec<Fitness>> =
        groups.iter().map(|group| group.evidence().map(GroupRun::fitness).collect()).collect();
    let pairs = (0..groups.len()).flat_map(|a| (a + 1..groups.len()).map(move |b| (a, b)));
    let pairs = pairs.filter(|&(a, b)| !samples[a].is_empty() && !samples[b].is_empty());
    let mut contests: Vec<_> =
        pairs.map(|(a, b)| (a, b, MannWhitney::of(&samples[a], &samples[b]))).collect();
    contests.sort_by(|one, other| one.2.p.total_cmp(&other.2.p));
    let ps = corrected(&contests.iter().map(|(.., test)| test.p).collect::<Vec<_>>());
    let verdict = |&(a, b, test): &(usize, usize, MannWhitney), p: f64| {
        let (ahead, behind) = if test.wins >= 0.5 { (a, b) } else { (b, a) };
        let is_open = groups[behind].has_lower_bounds();
        let (ahead, behind) = (label(groups, ahead), label(groups, behind));
        let wins = percent(test.wins.max(1.0 - test.wins));
        let chance = if p < 0.001 { "p < 0.001".into() } else { format!("p = {p:.3}") };
        html! {
            @if is_open {
                li { b { "No verdict" } " on " (ahead) " and " (behind) "."
                    small { "Episodes of " (behind) " were cut short, so its scores are lower bounds." } }
            } @else if p < SIGNIFICANCE && !is_same_problem(&groups[a], &groups[b]) {
                li { (ahead) " scores better than " (behind) ", " b { "but on another problem" } "."
                    small { "Their settings or files differ, which may be the whole reason (" (chance) ")." } }
            } @else if p < SIGNIFICANCE {
                li.real { b { (ahead) " beats " (behind) } ", by more than noise."
                    small { "It is better in " (wins) " of the pairs of runs (" (chance) ")." } }
            } @else if test.least_p * contests.len() as f64 >= SIGNIFICANCE {
                li { b { "Too few seeds" } " to tell " (ahead) " from " (behind) "."
                    small { "No outcome of so few runs could be told from chance. Make more with --repeat 10." } }
            } @else {
                li { b { "No clear difference" } " between " (ahead) " and " (behind) "."
                    small { (ahead) " is better in " (wins) " of the pairs of runs, which may be noise (" (chance) ")." } }
            }
        }
    };
    let body = html! {
        ul.verdicts { @for (test, &p) in contests.iter().zip(&ps).take(MOST_VERDICTS) { (verdict(test, p)) } }
        @if contests.is_empty() { p.empty { "A comparison needs finished runs of two specs." } }
        @if contests.len() > MOST_VERDICTS {
            p.remark { "These are the clearest of " (counted(contests.len() as u64, "comparison")) "." }
        }
    };
    let remark = "Mann–Whitney tests of the validated scores at the 5% level, with Holm's correction for their number.";
    card("Verdict", remark, body)
}

fn results(groups: &[Group]) -> Markup {
    let feasible =
        |member: &GroupRun| member.status.score().filter(|_| member.fitness().is_feasible());
    let span = Extent::of(groups.iter().flat_map(|group| group.sorted(feasible)));
    let across = |score: f64| format!("{:.1}%", 3.0 + 94.0 * span.share(score));
    let row = |index: usize, group: &Group| {
        let (scores, finished) = (group.sorted(feasible), group.evidence().count());
        let shown = |share| quantile(&scores, share).map_or("–".into(), number);
        let median = |figure: fn(&GroupRun) -> f64| {
            quantile(&group.sorted(|member| Some(figure(member))), 0.5)
        };
        let differences = group.differences(groups);
        html! {
            tr {
                td.words {
                    span class={ "dot c" (index % COLORS) } {} b { (label(groups, index)) }
                    @for difference in differences.iter().take(MOST_DIFFERENCES) { small { (shortened(difference, 80)) } }
                    @if differences.len() > MOST_DIFFERENCES { small { "and " (differences.len() - MOST_DIFFERENCES) " more" } }
                }
                td.number data-label="Seeds" {
                    (finished)
                    @if scores.len() < finished { small.warn { (finished - scores.len()) " infeasible" } }
                    @if finished < group.members.len() { small.warn { (group.members.len() - finished) " left out" } }
                }
                td.number data-label="Median" { @if group.has_lower_bounds() { "at least " } b { (shown(0.5)) } }
                td.number data-label="Quartiles" { (shown(0.25)) " to " (shown(0.75)) }
                td data-label="Each seed" {
                    svg class={ "strip c" (index % COLORS) } aria-hidden="true" {
                        @for &score in &scores { circle cx=(across(score)) cy="50%" r="4" {} }
                        @if let Some(middle) = quantile(&scores, 0.5) {
                            line x1=(across(middle)) x2=(across(middle)) y1="0" y2="100%" {}
                        }
                    }
                }
                td.number data-label="Median cost" {
                    @if let Some(steps) = median(|member| member.status.counts.steps as f64) { (counted(steps as u64, "step")) }
                    @if let Some(seconds) = median(|member| member.status.seconds) { small { (duration(seconds)) } }
                }
            }
        }
    };
    let body = html! {
        table.results {
            thead { tr {
                th { "Spec" } th.number { "Seeds" } th.number { "Median" } th.number { "Quartiles" }
                th { "Each seed" } th.number { "Median cost" }
            } }
            tbody { @for (index, group) in groups.iter().enumerate() { (row(index, group)) } }
        }
    };
    card(
        "Results",
        "Validated scores of the feasible winners. Unfinished runs and repeats of a seed are left out.",
        body,
    )
}

fn members(groups: &[Group]) -> Markup {
    let row = |label: &str, GroupRun { run, status, history, duplicate_of, .. }: &GroupRun| {
        let points =
            history.iter().filter_map(|(moment, score)| Some((moment.generations, (*score)?)));
        html! {
            tr {
                td { span.unit { (run) } " " (label) }
                td.number { (status.seed) @if let Some(duplicate_of) = duplicate_of { small.warn { "as run " (duplicate_of) } } }
                td { (state(status)) }
                td.number { (count(status.counts.generations)) }
                td.number { (score(status)) }
                td { (sparkline(&points.collect::<Vec<_>>())) }
            }
        }
    };
    html! {
        div.scroll.tall { table.compact {
            thead { tr {
                th { "Run" } th.number { "Seed" } th { "State" } th.number { "Generations" }
                th.number { "Best score" } th { "History" }
            } }
            tbody {
                @for (index, group) in groups.iter().enumerate() {
                    @let label = label(groups, index);
                    @for member in &group.members { (row(&label, member)) }
                }
            }
        } }
    }
}
