//! A front, for the terminal.

use archipel_coordinator::status::{Best, Front, Member, Status};

use super::{counted, estimate, number, table};

/// A longer front is shown at even steps.
const MOST_ROWS: usize = 12;

pub fn members(status: &Status, best: &Best, front: &Front) -> String {
    let (members, last) = (&front.members, front.members.len() - 1);
    let shown = MOST_ROWS.min(members.len());
    let steps: Vec<usize> = (0..shown).map(|step| step * last / (shown - 1).max(1)).collect();
    let row = |(at, member): (usize, &Member)| {
        let is_best = member.genome == best.genome;
        let scores = member.estimates().map(|(mean, stderr)| estimate(mean, Some(stderr)));
        (is_best || steps.contains(&at))
            .then(|| scores.chain([if is_best { "best" } else { "" }.into()]).collect())
    };
    let baselines = status.baselines.iter().map(|baseline| {
        let scores = front
            .objectives
            .keys()
            .map(|name| baseline.scores.get(name).map_or(String::new(), |&score| number(score)));
        scores
            .chain([format!(
                "{}{}",
                baseline.name,
                if baseline.feasible { "" } else { " (infeasible)" }
            )])
            .collect()
    });
    let rows: Vec<Vec<String>> =
        members.iter().enumerate().filter_map(row).chain(baselines).collect();
    let heading = |(name, goal): (&String, &serde_json::Value)| {
        format!("{name} ({})", goal.as_str().unwrap_or_default())
    };
    let header: Vec<String> = front.objectives.iter().map(heading).chain([String::new()]).collect();
    let source = match &best.validation {
        Some(played) if members[0].stderr.is_some() => {
            format!(
                ", on {} (mean ± standard error)",
                counted((played.episodes + played.failures).into(), status.episode_noun())
            )
        }
        Some(_) => String::new(),
        None => ", by the search's own episodes".into(),
    };
    let left_out = match front.penalised().into_iter().filter(|&is| is).count() {
        0 => String::new(),
        count => format!(
            " It and the hypervolume leave out {} with a score that looks like a penalty.",
            counted(count as u64, "member")
        ),
    };
    format!(
        "The front has {} and a hypervolume of {}{source}:\n{}\n`archipel export {} --table front` lists all. The best is the one nearest the ideal point.{left_out}",
        counted(members.len() as u64, "member"),
        number(front.hypervolume),
        table(&header, rows.into_iter()),
        status.run
    )
}
