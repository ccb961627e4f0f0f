//! Two genomes compared on the cluster's workers.

use std::sync::Arc;

use archipel_core::elo::{self, EloModel};
use archipel_core::figures::{count, counted, number};
use archipel_core::input::Invalid;
use archipel_core::limits;
use archipel_core::notice::Notice;
use archipel_core::spec::Spec;
use archipel_core::statistics::Estimate;
use archipel_search::Search;
use archipel_search::compare::{
    Comparison, Criterion, Decision, Faults, Findings, errors_in_95_percent,
};
use serde::{Deserialize, Serialize};

use super::Cluster;
use super::cluster::temporary::TemporaryRun;
use crate::Error;
use crate::engine::{Run, RunInfo};
use crate::status::{State, Status};

/// Beyond this, a share of the points is too near to 0 or 1 to tell two bounds apart.
const MOST_ELO: f64 = 1000.0;
/// For matches of one game. The test needs a lead of less than one standard deviation of a match.
const MOST_NORMALIZED_ELO: f64 = 300.0;
const GENOMES: [&str; 2] = ["the first genome", "the second genome"];

/// The document that `compare --json` prints.
#[derive(Serialize, Deserialize)]
pub struct ComparisonStatus {
    pub decision: Decision,
    #[serde(default)]
    pub decided_by: Criterion,
    pub episodes: u32,
    /// `None` until both genomes have a score in one episode.
    pub gain: Option<Estimate>,
    /// Logistic.
    pub elo: Option<Elo>,
    pub normalized_elo: Option<Elo>,
    /// The model of a sequential test's bounds, with `versus`.
    pub sprt_elo: Option<EloModel>,
    /// The log-likelihood ratio of a sequential test.
    pub llr: Option<f64>,
    pub failures: u32,
    pub notices: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Elo {
    pub mean: f64,
    pub stderr: Option<f64>,
    pub interval_95: Option<[f64; 2]>,
}

/// A comparison under way. Dropping it stops that.
pub struct ComparisonRun {
    run: TemporaryRun,
    /// With `versus`, the games of one match.
    games: Option<u32>,
    sprt_elo: Option<EloModel>,
}

impl Cluster {
    pub fn compare(&self, spec: Spec, comparison: Comparison) -> Result<ComparisonRun, Error> {
        if comparison.most_episodes > limits::EPISODES {
            return Err(Error::TooManyEpisodes);
        }
        let is_versus = spec.problem.domain.versus;
        check_bounds(&comparison, is_versus)?;
        let games = is_versus.then_some(comparison.games);
        let sprt_elo = games.and(comparison.bounds).map(|_| comparison.elo_model);
        let info = RunInfo::new(&spec);
        let search = Search::comparison(Arc::new(spec), comparison, rand::random());
        Ok(ComparisonRun { run: self.add_temporary(Run::restore(search, info)), games, sprt_elo })
    }
}

fn check_bounds(comparison: &Comparison, is_versus: bool) -> Result<(), Invalid> {
    let Some([low, high]) = comparison.bounds else { return Ok(()) };
    let (most, unit) = match (is_versus, comparison.elo_model) {
        (true, EloModel::Logistic) => (MOST_ELO, "logistic Elo"),
        (true, EloModel::Normalized) => {
            ((MOST_NORMALIZED_ELO / f64::from(comparison.games).sqrt()).floor(), "normalized Elo")
        }
        (false, EloModel::Logistic) => (1e100, "a gain"),
        (false, EloModel::Normalized) => {
            let message = "without `versus` there is no Elo, and the bounds are gains in score";
            return Err(Invalid::new(message, "leave out --sprt-elo"));
        }
    };
    if -most <= low && low < high && high <= most {
        return Ok(());
    }
    let help =
        format!("write the lower first, each as {unit} within ±{}, such as 0,5", number(most));
    Err(Invalid::new(format!("{low},{high} are no bounds for a test"), help))
}

impl ComparisonRun {
    /// Where it stands, and whether that is its end.
    pub fn status(&self) -> Result<(ComparisonStatus, bool), Error> {
        // The copy keeps the sums over a million episodes out of the engine's lock.
        let comparing = self.run.read(|run| run.search.comparing().cloned());
        let ended = || Error::ComparisonFailed("the coordinator has stopped it".into());
        let (comparing, snapshot) = comparing.zip(self.run.snapshot()).ok_or_else(ended)?;
        let Status { state, notice_details, error_details, .. } = snapshot.status;
        if state != State::Running {
            return Err(
                error_details.map_or_else(ended, |error| Error::ComparisonFailed(error.text))
            );
        }
        let (findings, is_over) = (comparing.findings(), comparing.is_over());
        if is_over && findings.episodes == 0 {
            let Faults { failed, first_cause, .. } = &findings.faults;
            let whose = match failed {
                [(1..), 0] => format!(" for {}", GENOMES[0]),
                [0, (1..)] => format!(" for {}", GENOMES[1]),
                _ => String::new(),
            };
            let message = format!("every episode failed{whose}: {first_cause}");
            return Err(Error::ComparisonFailed(message));
        }
        let (elo, normalized_elo) = self.elo(&findings);
        let status = ComparisonStatus {
            decision: findings.decision,
            decided_by: findings.criterion,
            episodes: findings.episodes,
            gain: findings.gain,
            elo,
            normalized_elo,
            sprt_elo: self.sprt_elo,
            llr: findings.ratio,
            failures: findings.faults.failures,
            notices: [Notice::texts(&notice_details), notices(&findings)].concat(),
        };
        Ok((status, is_over))
    }

    /// Logistic and normalized.
    fn elo(&self, findings: &Findings) -> (Option<Elo>, Option<Elo>) {
        let Some((games, gain)) = self.games.zip(findings.gain) else { return (None, None) };
        let share = Estimate { mean: gain.mean + 0.5, ..gain };
        let interval = |Estimate { mean, stderr }| {
            let margin = stderr? * errors_in_95_percent(findings.scored);
            Some([mean - margin, mean + margin])
        };
        let with = |Estimate { mean, stderr }, interval_95| Elo { mean, stderr, interval_95 };
        let logistic =
            with(elo::of_share(share), interval(share).map(|ends| ends.map(elo::logistic)));
        let normalized = elo::normalized(share, findings.scored, games);
        (Some(logistic), normalized.map(|estimate| with(estimate, interval(estimate))))
    }
}

fn notices(findings: &Findings) -> Vec<String> {
    let Faults { failures, first_cause, failed, unexplained, infeasible, capped } =
        &findings.faults;
    let all = count((findings.episodes + failures).into());
    let of_all = |episodes: u32| format!("{} of {all}", counted(episodes.into(), "episode"));
    let mut notices = Vec::new();
    if *failures > 0 {
        notices.push(format!("{} failed: {first_cause}", of_all(*failures)));
    }
    for (side, genome) in GENOMES.into_iter().enumerate() {
        if failed[side] > 0 {
            notices.push(format!("{genome} fails in {}", of_all(failed[side])));
        }
        if infeasible[side] > 0 {
            notices.push(format!("{genome} is infeasible in {}", of_all(infeasible[side])));
        }
        if capped[side] > 0 {
            let episodes = of_all(capped[side]);
            notices.push(format!(
                "{genome} was cut short in {episodes}, so its score is a lower bound"
            ));
        }
    }
    if *unexplained > 0 {
        notices.push(format!(
            "{} failed for neither genome alone, so a decision must hold whoever would have won them",
            of_all(*unexplained)
        ));
    }
    if findings.is_undeclared_noise {
        notices
            .push("the result depends on the seed: add --set noisy=true to compare means".into());
    }
    notices
}
