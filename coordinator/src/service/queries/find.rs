//! Finding a run by its name, or by the input that began it in this release or an earlier one.

use std::collections::BTreeSet;

use archipel_core::spec::Spec;

use super::Queries;
use crate::Error;
use crate::dispatch::RunId;
use crate::status::State;
use crate::store::{Identity, Lock};

impl Queries {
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

    /// The run that this key has made, which must be of the same input.
    pub fn keyed(&self, key: &str, spec: &Spec) -> Result<Option<RunId>, Error> {
        let Some(run) = self.read(|store| store.keyed(key))? else { return Ok(None) };
        match self.began_with(run, spec, &Identity::of(spec))? && self.has_had_program(run, spec)? {
            true => Ok(Some(run)),
            false => Err(Error::KeyTaken(run.0)),
        }
    }

    /// The runs that have not reached a result and began from this input but for its program, the newest first.
    pub fn unfinished_with_any_program(&self, spec: &Spec) -> Result<Vec<RunId>, Error> {
        let (identity, mut found) = (Identity::of(spec), Vec::new());
        for (run, state) in self.read(|store| store.states())?.into_iter().rev() {
            if (state.is_open() || state == State::Failed)
                && self.began_with(run, spec, &identity)?
            {
                found.push(run);
            }
        }
        Ok(found)
    }

    fn began_with(&self, run: RunId, spec: &Spec, identity: &Identity) -> Result<bool, Error> {
        self.read(|store| store.began_with(run, spec, identity, self.registry()))
    }

    /// Whether the spec's program is the one that the run began with, or has now.
    fn has_had_program(&self, run: RunId, spec: &Spec) -> Result<bool, Error> {
        let (first, version) =
            (self.read(|store| store.info(run))?.first_program, spec.program_version());
        Ok(first.as_ref() == Some(&version) || self.spec(run)?.program_version() == version)
    }
}
