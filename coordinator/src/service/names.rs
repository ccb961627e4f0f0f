//! Runs and studies by their names.

use std::collections::BTreeSet;

use super::Coordinator;
use crate::Error;
use crate::dispatch::RunId;
use crate::store::Lock;

impl Coordinator {
    /// The run with this number, or else the newest with this name.
    pub fn find_run(&self, text: &str) -> Result<RunId, Error> {
        self.find(text, false)
    }

    /// The same for a command that cannot be undone, where a name must be that of one run alone.
    pub fn find_only_run(&self, text: &str) -> Result<RunId, Error> {
        self.find(text, true)
    }

    fn find(&self, text: &str, must_be_only: bool) -> Result<RunId, Error> {
        if let Ok(run) = text.parse() {
            return Ok(run);
        }
        let (mut runs, mut owners) = (Vec::new(), BTreeSet::new());
        for (run, _) in self.read(|store| store.states())? {
            if let Some(status) =
                self.read(|store| store.status(run))?.filter(|status| status.name == text)
            {
                runs.push(run.0);
                owners.extend(status.owner);
            }
        }
        match runs[..] {
            [] => Err(Error::no_run(text)),
            [_, _, ..] if must_be_only || owners.len() > 1 => {
                Err(Error::SeveralRuns(text.into(), runs))
            }
            [.., newest] => Ok(RunId(newest)),
        }
    }

    /// Keeps every other process from this study until the lock is dropped. A study without an owner has "".
    pub fn hold_study(&self, name: &str, owner: &str) -> Result<Lock, Error> {
        self.read(|store| store.claim_study(name, owner))?
            .ok_or_else(|| Error::StudyInUse(name.into()))
    }
}
