//! Two genomes compared on the cluster's workers.

use std::sync::Arc;

use archipel_core::figures::{count, counted};
use archipel_core::input::Invalid;
use archipel_core::limits;
use archipel_core::spec::Spec;
use archipel_core::stored::{Form, StoredEstimate};
use archipel_search::Search;
use archipel_search::compare::{Comparison, Decision, Findings};
use serde::{Deserialize, Serialize};

use super::Coordinator;
use super::temporary::TemporaryRun;
use crate::Error;
use crate::engine::{Run, RunInfo};
use crate::status::State;

/// Beyond this, a share of the points is too near to 0 or 1 to tell two bounds apart.
const MOST_ELO: f64 = 1000.0;

/// The document that `compare --json` prints.
#[derive(Serialize, Deserialize)]
pub struct ComparisonStatus {
    pub decision: Decision,
    pub episodes: u32,
    pub gain: StoredEstimate,
    pub elo: Option<StoredEstimate>,
    /// The log-likelihood ratio of a sequential test.
    pub llr: Option<f64>,
    pub failures: u32,
    pub notices: Vec<String>,
}

/// A comparison under way. Dropping it stops that.
pub struct ComparisonRun(TemporaryRun);

impl Coordinator {
    pub fn compare(&self, spec: Spec, comparison: Comparison) -> Result<ComparisonRun, Error> {
        if comparison.most_episodes > limits::EPISODES {
            return Err(Error::TooManyEpisodes);
        }
        let (most, unit) =
            if spec.problem.domain.versus { (MOST_ELO, "Elo") } else { (1e100, "a gain") };
        if let Some([low, high]) = comparison.bounds
            && !(-most <= low && low < high && high <= most)
        {
            let help =
                format!("write the lower first, each as {unit} within ±{most:e}, such as 0,5");
            return Err(Invalid::new(format!("{low},{high} are no bounds for a test"), help).into());
        }
        let info = RunInfo::new(&spec);
        let search = Search::comparison(Arc::new(spec), comparison, rand::random());
        Ok(ComparisonRun(self.add_temporary(Run::restore(search, info))))
    }
}

impl ComparisonRun {
    /// Where it stands, and whether that is its end.
    pub fn status(&self) -> Result<(ComparisonStatus, bool), Error> {
        // The copy keeps the sums over a million episodes out of the engine's lock.
        let comparing = self.0.read(|run| run.search.comparing().cloned());
        let ended = || Error::ComparisonFailed("the coordinator has stopped it".into());
        let (comparing, snapshot) = comparing.zip(self.0.snapshot()).ok_or_else(ended)?;
        if snapshot.state != State::Running {
            return Err(snapshot.error.map_or_else(ended, Error::ComparisonFailed));
        }
        let Findings { is_over, decision, episodes, gain, elo, ratio, failures, feasible } =
            comparing.findings(&snapshot.spec);
        if let Some((_, cause)) = failures.as_ref().filter(|_| is_over && episodes == 0) {
            return Err(Error::ComparisonFailed(format!("every episode failed: {cause}")));
        }
        let mut notices = snapshot.notices;
        notices.extend(failures.iter().map(|(failed, cause)| {
            let all = count((episodes + failed).into());
            format!(
                "{} of {all} failed, and are left out: {cause}",
                counted((*failed).into(), "episode")
            )
        }));
        let infeasible =
            ["first", "second"].into_iter().zip(feasible).filter(|(_, is_feasible)| !is_feasible);
        notices.extend(infeasible.map(|(which, _)| format!("the {which} genome is infeasible")));
        let status = ComparisonStatus {
            decision,
            episodes,
            gain: Form::of(&gain),
            elo: Form::of(&elo),
            llr: ratio,
            failures: failures.map_or(0, |(failed, _)| failed),
            notices,
        };
        Ok((status, is_over))
    }
}
