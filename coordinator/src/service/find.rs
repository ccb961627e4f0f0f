//! Finding the run that an input has begun already, in this release or an earlier one.

use archipel_core::spec::Spec;

use super::Coordinator;
use crate::Error;
use crate::dispatch::RunId;
use crate::status::State;

impl Coordinator {
    /// The run that this key has made, which must be of the same input.
    pub fn keyed(&self, key: &str, spec: &Spec) -> Result<Option<RunId>, Error> {
        let Some(run) = self.read(|store| store.keyed(key))? else { return Ok(None) };
        let began_with = |input: &Spec| self.read(|store| store.began_with(run, input));
        let was_alike = |former: &Spec| began_with(former).unwrap_or(false);
        match began_with(spec)? || spec.formerly(self.registry()).iter().any(was_alike) {
            true => Ok(Some(run)),
            false => Err(Error::KeyTaken(run.0)),
        }
    }

    /// The newest running or paused run that began from the same input, in whichever release.
    pub fn unfinished(&self, spec: &Spec) -> Result<Option<RunId>, Error> {
        let former = spec.formerly(self.registry());
        let found =
            former.iter().chain([spec]).map(|spec| self.read(|store| store.unfinished(spec)));
        Ok(found.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().max())
    }

    /// The newest run that has not reached a result, and began from this input but for its program.
    pub fn unfinished_with_any_program(&self, spec: &Spec) -> Result<Option<RunId>, Error> {
        let inputs: Vec<Spec> =
            spec.formerly(self.registry()).into_iter().chain([spec.clone()]).collect();
        let runs = self.read(|store| store.states())?.into_iter().rev();
        for (run, _) in runs.filter(|(_, state)| state.is_open() || *state == State::Failed) {
            let Ok(stored) = self.spec(run) else { continue };
            let first = self.read(|store| store.info(run))?.first_program;
            let first = first.unwrap_or_else(|| stored.program_version());
            for input in
                inputs.iter().filter_map(|input| input.with_program(&first, self.registry()).ok())
            {
                if self.read(|store| store.began_with(run, &input))? {
                    return Ok(Some(run));
                }
            }
        }
        Ok(None)
    }
}
