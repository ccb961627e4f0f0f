//! Finding the run that an input has begun already, in this release or an earlier one.

use archipel_core::spec::Spec;

use crate::dispatch::RunId;
use crate::status::State;
use crate::store::Identity;
use crate::{Coordinator, Error};

impl Coordinator {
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
