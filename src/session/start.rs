//! Starting a run in the store here, or going on with one that the same input has begun.

use archipel_coordinator::Control;
use archipel_coordinator::dispatch::RunId;
use archipel_coordinator::store::Submission;
use archipel_core::spec::Spec;

use super::Local;
use crate::console::tell;
use crate::error::CommandError;

/// Which earlier run without a key may take the place of a new one.
#[derive(Clone, Copy, clap::Args)]
pub struct Reuse {
    /// Continues the newest unfinished run of the same spec and seed, if there is one
    #[arg(long)]
    pub resume: bool,
    /// With --resume: goes on even though the program has been edited
    #[arg(long, requires = "resume")]
    accept_changes: bool,
}

impl Local {
    /// The width of the key's run, or with `--resume` that of the newest unfinished run that this spec
    /// would be at that width.
    pub(crate) fn earlier_parallel(
        &self,
        key: Option<&str>,
        reuse: Reuse,
        specs_at: impl Fn(u32) -> Vec<Spec>,
    ) -> Result<Option<u32>, CommandError> {
        let queries = self.queries();
        if let Some(key) = key
            && let Some(run) = queries.read(|store| store.keyed(key))?
        {
            return Ok(queries.spec(run)?.parallel.map(|(threads, _)| threads));
        }
        let runs = queries.read(|store| store.states())?.into_iter().rev();
        for (run, _) in runs.filter(|(_, state)| reuse.resume && state.is_open()) {
            let Some((threads, _)) = queries.spec(run).ok().and_then(|spec| spec.parallel) else {
                continue;
            };
            for spec in specs_at(threads) {
                if self.unfinished(&spec, reuse)?.is_some() {
                    return Ok(Some(threads));
                }
            }
        }
        Ok(None)
    }

    /// The run that --resume continues.
    fn unfinished(&self, spec: &Spec, reuse: Reuse) -> Result<Option<RunId>, CommandError> {
        let queries = self.queries();
        for run in queries.unfinished_with_any_program(spec)? {
            let is_same = queries.spec(run)?.program_version() == spec.program_version();
            if reuse.accept_changes || is_same && queries.is_unfinished(run)? {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    /// The stored run that takes the place of a new one.
    pub(crate) fn earlier(
        &self,
        spec: &Spec,
        key: Option<&str>,
        reuse: Reuse,
    ) -> Result<Option<RunId>, CommandError> {
        match key {
            Some(key) => Ok(self.queries().keyed(key, spec)?),
            None if reuse.resume => self.unfinished(spec, reuse),
            None => Ok(None),
        }
    }

    pub(crate) fn start(
        &self,
        spec: Spec,
        submission: &Submission,
        reuse: Reuse,
    ) -> Result<RunId, CommandError> {
        let (queries, runs) = (self.queries(), &self.coordinator.runs);
        let Some(run) = self.earlier(&spec, submission.request_key.as_deref(), reuse)? else {
            if reuse.resume {
                let help = match queries.unfinished_with_any_program(&spec)?.first() {
                    Some(&run)
                        if queries.spec(run)?.program_version() != spec.program_version() =>
                    {
                        format!(
                            "Run {run} has an earlier version of the program: --accept-changes would continue that."
                        )
                    }
                    _ => "`archipel list` shows the others.".into(),
                };
                tell(&format!(
                    "No unfinished run has exactly this spec and seed, so a new one starts. {help}"
                ));
            }
            return Ok(runs.submit(spec, submission)?);
        };
        if !queries.is_unfinished(run)? && !reuse.accept_changes {
            tell(&format!("Run {run} has this key, and has ended."));
            return Ok(run);
        }
        if queries.is_claimed(run) {
            return Err(CommandError::Failed(format!(
                "another process is computing run {run}\n  help: follow it with `archipel watch {run}`"
            )));
        }
        if reuse.accept_changes {
            runs.resume_with(run, spec.program_version(), Control::Change)?;
        } else {
            runs.steer(run, &Control::Resume)?;
        }
        tell(&format!("Continuing run {run}."));
        Ok(run)
    }
}
