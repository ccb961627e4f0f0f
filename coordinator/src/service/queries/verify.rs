//! Checking a run against its own record.

use archipel_core::episode::catch_panic;
use archipel_search::Verifier;

use super::Queries;
use crate::Error;
use crate::dispatch::RunId;
use crate::engine::Pins;
use crate::store::StoredRun;

impl Queries {
    /// Repeats the search as far as it is stored. Returns those generations and their digest.
    pub fn verify(&self, run: RunId) -> Result<(u64, String), Error> {
        let spec = self.spec(run)?;
        if !spec.evaluation.records_all() {
            return Err(Error::NotRecorded(run.0));
        }
        let StoredRun { info, search, .. } = self.read(|store| store.checkpoint(run))?;
        let obstacle = info.obstacle_to_replay().map(String::from);
        if let Some(why) = obstacle.or_else(|| info.pins.difference(&Pins::of(&spec))) {
            return Err(Error::NotReplayable(run.0, why));
        }
        let frontier = search.frontier;
        let generations = frontier.counts.generations;
        let mut verifier = Verifier::new(spec);
        self.each_evaluations(run, |recorded| {
            if recorded.generation > generations {
                return Ok(false);
            }
            let handled =
                catch_panic(|| verifier.handle(&recorded)).map_err(Error::SearchPanicked)?;
            handled
                .map(|()| true)
                .map_err(|mismatch| Error::NotVerified(run.0, mismatch.to_string()))
        })?;
        let (ours, stored) = (verifier.digest(), frontier.digest());
        if ours != stored {
            let how = format!(
                "{} generations give {ours}, and its {generations} are stored with {stored}",
                verifier.generations()
            );
            return Err(Error::NotVerified(run.0, how));
        }
        Ok((generations, stored))
    }
}
