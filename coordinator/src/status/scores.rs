//! Validated scores in words, for the terminal and the browser alike. They claim no more than is known.

use archipel_core::figures::{estimate, percent_change};
use archipel_search::compare::errors_in_95_percent;

use super::{Baseline, Method, Status, Validation};

impl Status {
    /// The validated score if there is one, and otherwise the search's own. A winner that has failed
    /// validation episodes has none, since the mean of the others would flatter it.
    pub fn score(&self) -> Option<f64> {
        let best = self.best.as_ref()?;
        match &best.validation {
            Some(validation) => validation.mean.filter(|_| validation.failures == 0),
            None => best.search_score,
        }
    }

    /// The best genome's score as a figure, and the words that follow it.
    pub fn written_score(&self) -> Option<[String; 2]> {
        let best = self.best.as_ref()?;
        let validation = best.validation.as_ref();
        let (stderr, is_bound) =
            validation.map_or((None, false), |own| (own.stderr, own.lower_bound));
        let [figure, words] = self.written(self.score(), stderr, is_bound, best.feasible);
        let is_estimated = self.method == Method::Estimated;
        Some([figure, if is_estimated { format!("{words} (estimated)") } else { words }])
    }

    /// The same for a baseline.
    pub fn written_baseline(&self, baseline: &Baseline) -> [String; 2] {
        self.written(baseline.mean, baseline.stderr, baseline.lower_bound, baseline.feasible)
    }

    fn written(
        &self,
        mean: Option<f64>,
        stderr: Option<f64>,
        is_bound: bool,
        is_feasible: bool,
    ) -> [String; 2] {
        let flaw = if is_feasible { "" } else { " (infeasible)" };
        let Some(mean) = mean else { return ["no score".into(), flaw.trim().into()] };
        let figure =
            format!("{}{}", if is_bound { "at least " } else { "" }, estimate(mean, stderr));
        [figure, format!("{}{flaw}", self.unit).trim().into()]
    }

    /// How the validated winner compares with a baseline.
    pub fn verdict(&self, baseline: &Baseline) -> String {
        let Some((best, winner)) =
            self.best.as_ref().and_then(|best| Some((best, best.validation.as_ref()?)))
        else {
            return String::new();
        };
        match (best.feasible, baseline.feasible) {
            (true, true) => verdict(winner, baseline),
            (true, false) => "only the winner is feasible".into(),
            (false, true) => "only this baseline is feasible".into(),
            (false, false) => String::new(),
        }
    }
}

fn verdict(winner: &Validation, baseline: &Baseline) -> String {
    let Some(gain) = baseline.gain.mean else { return String::new() };
    let errors = errors_in_95_percent(winner.episodes);
    let is_clear = baseline.gain.stderr.is_some_and(|stderr| gain.abs() > errors * stderr);
    // The true score of the one behind may be any higher.
    let is_open = match gain {
        0.0 => winner.lower_bound || baseline.lower_bound,
        ..0.0 => winner.lower_bound,
        _ => baseline.lower_bound,
    };
    if is_open {
        return "no verdict, since episodes were cut short".into();
    } else if gain == 0.0 && baseline.gain.stderr == Some(0.0) {
        return "the winner is as good".into();
    } else if !is_clear {
        let error = if baseline.gain.stderr.is_some() { "" } else { ", with an unknown error" };
        return format!(
            "no clear difference: a gain of {}{error}",
            estimate(gain, baseline.gain.stderr)
        );
    }
    let means = baseline.mean.zip(winner.mean);
    let share = means.and_then(|(theirs, ours)| percent_change(theirs, baseline.stderr?, ours));
    format!(
        "the winner is {} by {}{}{}",
        if gain > 0.0 { "better" } else { "worse" },
        if winner.lower_bound || baseline.lower_bound { "at least " } else { "" },
        estimate(gain.abs(), baseline.gain.stderr),
        share.map_or(String::new(), |share| format!(" ({share})"))
    )
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_verdict_needs_a_difference_beyond_its_error() {
        for (gain, stderr, episodes, bounds, expected) in [
            (-25.0, Some(208.0), 1000, [false; 2], "no clear difference: a gain of -25 ± 208"),
            (500.0, Some(208.0), 1000, [false; 2], "the winner is better by 500 ± 208 (50.0%)"),
            (500.0, Some(208.0), 3, [false; 2], "no clear difference: a gain of 500 ± 208"),
            (
                500.0,
                None,
                1,
                [false; 2],
                "no clear difference: a gain of 500, with an unknown error",
            ),
            (-1.0, Some(0.0), 1, [false; 2], "the winner is worse by 1 (0.1%)"),
            (0.0, Some(0.0), 1, [false; 2], "the winner is as good"),
            (
                500.0,
                Some(9.0),
                99,
                [true, false],
                "the winner is better by at least 500.0 ± 9.0 (50.0%)",
            ),
            (500.0, Some(9.0), 99, [false, true], "no verdict, since episodes were cut short"),
            (0.0, Some(0.0), 99, [true; 2], "no verdict, since episodes were cut short"),
        ] {
            let winner = json!({
                "mean": 1000.0 + gain, "stderr": stderr, "episodes": episodes, "metrics": {},
                "violation": 0.0, "failures": 0, "lower_bound": bounds[0],
            });
            let baseline = json!({
                "name": "", "mean": 1000.0, "stderr": 0.0, "feasible": true, "lower_bound": bounds[1],
                "gain": { "mean": gain, "stderr": stderr },
            });
            assert_eq!(
                verdict(&from_value(winner).unwrap(), &from_value(baseline).unwrap()),
                expected
            );
        }
    }
}
