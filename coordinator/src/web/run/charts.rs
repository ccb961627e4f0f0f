//! A run's history, a line for each island.

use archipel_core::figures::counted;
use archipel_core::fitness::Goal;
use archipel_search::history::IslandRow;
use maud::{Markup, html};

use super::islands::{ShownIsland, shown};
use super::{BaselineScores, RunData};
use crate::web::chart::{AxisPosition, ByAxis, Chart, Series, Shape, controls};
use crate::web::parts::card;

pub fn all(data: &RunData, scores: &BaselineScores) -> Markup {
    let islands = shown(data);
    let section = |title, remark: &str, chart: Chart| card(title, remark, chart.figure(title));
    let by_island = |value| chart(data, &islands, value);

    let baselines = scores.baselines.iter().filter(|baseline| baseline.feasible);
    let lines: Vec<_> =
        baselines.filter_map(|baseline| Some((baseline.name.clone(), baseline.mean?))).collect();
    let mut remark = String::from(match data.status.goal {
        Goal::Minimize => "Lower is better.",
        Goal::Maximize => "Higher is better.",
    });
    if data.spec.problem.domain.noisy {
        remark += " Each island's best guess, on fresh episodes.";
    }
    if !lines.is_empty() {
        let episodes = counted(scores.episodes.into(), data.status.episode_noun());
        remark += &format!(" Dashed: the baselines, on {episodes}.");
    }
    let mut best = Chart { references: lines, ..by_island(IslandRow::feasible_best) };
    if !data.rows.is_empty() {
        best.empty = "No feasible score yet";
    }
    let mut titles = ("Best by island", "Over each generation's candidates.".to_owned());
    if let Some(first) = data.spec.problem.objectives.first() {
        let name = String::from("Hypervolume");
        let shape = Shape::Line(data.hypervolumes.iter().copied().collect());
        let series = vec![Series { name: name.clone(), family: name, color: 0, shape }];
        best = Chart { series, references: Vec::new(), scalable: false, ..best };
        remark = "Higher is better. The space between the front and a point just beyond the worst scores on the latest front.".into();
        if data.spec.problem.domain.noisy {
            remark += " The curve has the search's own scores, which luck improves. The final figure has held-out ones.";
        }
        titles = ("Hypervolume", format!("Of {}, over each generation's candidates.", first.name));
    }
    let diversity = Chart { scalable: false, ..by_island(|island| Some(island.diversity)) };
    let mut recorded = data.rows.iter().flat_map(|row| &row.islands);
    let is_constrained = recorded.any(|island| island.violation.is_some_and(|by| by > 0.0));
    html! {
        div.lead-chart { (section(titles.0, &remark, best)) (controls()) }
        div.columns.charts {
            (section("Mean by island", &titles.1, by_island(|island| island.mean)))
            (section("Diversity", "The distance between candidates: 0 for clones, at most 1.", diversity))
            @if is_constrained {
                (section("Violation", "Of each island's best. 0 is feasible.", by_island(|island| island.violation)))
            }
        }
    }
}

fn chart(data: &RunData, islands: &[ShownIsland], value: fn(&IslandRow) -> Option<f64>) -> Chart {
    let series = |island: &ShownIsland| Series {
        name: island.name(),
        family: island.family.clone(),
        color: island.color,
        shape: Shape::Line(
            data.rows.iter().map(|row| value(row.islands.get(island.index)?)).collect(),
        ),
    };
    Chart {
        x: ByAxis::new(|read| data.rows.iter().map(|row| read(&AxisPosition::from(row))).collect()),
        series: islands.iter().map(series).collect(),
        references: Vec::new(),
        scalable: true,
        empty: "Nothing to show yet",
    }
}
