//! `archipel run`: a coordinator and a worker in one process.

use std::time::Duration;

use archipel_coordinator::dispatch::RunId;
use archipel_coordinator::service::Options;
use archipel_coordinator::store::{Intent, Submission};
use archipel_coordinator::{Control, Coordinator};
use archipel_core::spec::{Spec, folder_of};
use archipel_worker::Capabilities;

use crate::console::{Context, tell};
use crate::error::CommandError;
use crate::follow::{Follow, Followed};
use crate::network::Network;
use crate::notes::tell_notes;
use crate::notify::NotifyFlag;
use crate::options::{Earlier, Labels, Repeat, SpecFile, StoreFolder, Threads, offers_of};
use crate::parallel::{self, ParallelFlag};
use crate::programs::upload;
use crate::session::{Local, Session};
use crate::signals::Signals;

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    spec: SpecFile,
    /// Continues the newest unfinished run of the same spec and seed, if there is one
    #[arg(long)]
    resume: bool,
    /// With --resume: goes on even though the program has been edited
    #[arg(long, requires = "resume")]
    accept_changes: bool,
    /// Running again with the same key gives the same run, finished or not, for jobs that are retried
    #[arg(long, conflicts_with = "resume", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    key: Option<String>,
    #[command(flatten)]
    earlier: Earlier,
    #[command(flatten)]
    parallel: ParallelFlag,
    #[command(flatten)]
    repeat: Repeat,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    labels: Labels,
    #[command(flatten)]
    notify: NotifyFlag,
    #[command(flatten)]
    store: StoreFolder,
    #[command(flatten)]
    network: Network,
}

impl Run {
    pub async fn execute(self, context: &Context) -> Result<(), CommandError> {
        let load = |parallel| self.spec.load_repeated(&self.repeat, parallel, &context.registry);
        let mut specs = load(self.parallel.provisional())?;
        let (listeners, is_alone) = (self.network.check(false)?, self.network.listen.is_none());
        let threads = if is_alone { self.threads.at_least_one()? } else { self.threads.or_cores() };
        let folder = folder_of(&self.spec.path);
        let offers = offers_of(&specs[0], folder, &context.registry);

        let mut signals = Signals::catch()?;
        let options = Options {
            store: self.store.path(),
            intent: Intent::Create,
            lease: self.network.lease,
            is_alone,
        };
        let mut local = Local::open(options, &context.registry)?;
        local.access = listeners.access.clone();
        local.notifier = Some(self.notify.start(&local.coordinator, self.network.lease));
        listeners.listen(&local.coordinator)?;
        let labels = (!is_alone).then(|| self.labels.labels.clone());
        local.compute(threads, Capabilities { labels, ..local.alone_with(offers) })?;
        let coordinator = local.coordinator.clone();
        let from = self.earlier.from.as_deref().map(|run| coordinator.find_run(run)).transpose()?;
        let mut session = Session::local(local);
        if self.parallel.is_auto() {
            let counted = match self.earlier_parallel(&coordinator)? {
                Some(earlier) => earlier,
                None if is_alone => threads,
                None => tokio::select! {
                    counted = parallel::count_threads(&mut session, &specs[0], Duration::ZERO) => counted?,
                    _ = signals.next() => return Err(CommandError::Interrupted(String::new())),
                },
            };
            parallel::announce(counted);
            specs = load(Some(counted))?;
        }
        tell_notes(&specs[0]);
        if let Some(program) =
            specs[0].problem.program().filter(|program| is_alone && program.threads > threads)
        {
            tell(&format!(
                "Note: `threads` is {}, but this process has {threads}, so episodes may be slower.",
                program.threads
            ));
        }
        upload(&mut session, &specs[0].problem, folder).await?;
        if !self.resume && self.key.is_none() {
            // All repeats at once, or a refusal would leave the first ones behind.
            coordinator.check_memory(specs.iter().map(archipel_search::most_memory).sum(), 0)?;
        }
        let runs = specs.into_iter().enumerate().map(|(index, spec)| {
            let request_key = self.key.as_deref().map(|key| Repeat::key(key, index));
            let submission = Submission {
                request_key,
                folder: folder.canonicalize().ok(),
                from,
                owner: Some(archipel_sys::user_name()),
            };
            Ok(Followed::numbered(self.start(spec, &submission, &coordinator)?.to_string()))
        });
        let runs = runs.collect::<Result<_, CommandError>>()?;
        let is_list = self.repeat.repeat.is_some();
        Follow { session, signals, runs, is_list, is_driving: true }.until_the_end(context).await
    }

    /// The width of the key's run, or with `--resume` that of the newest unfinished run that this spec
    /// would be at that width.
    fn earlier_parallel(&self, coordinator: &Coordinator) -> Result<Option<u32>, CommandError> {
        if let Some(key) = &self.key
            && let Some(run) = coordinator.read(|store| store.keyed(key))?
        {
            return Ok(coordinator.spec(run)?.parallel.map(|(threads, _)| threads));
        }
        let runs = coordinator.read(|store| store.states())?.into_iter().rev();
        for (run, _) in runs.filter(|(_, state)| self.resume && state.is_open()) {
            let Some((threads, _)) = coordinator.spec(run).ok().and_then(|spec| spec.parallel)
            else {
                continue;
            };
            let specs =
                self.spec.load_repeated(&self.repeat, Some(threads), coordinator.registry());
            for spec in specs.unwrap_or_default() {
                if self.unfinished(&spec, coordinator)?.is_some() {
                    return Ok(Some(threads));
                }
            }
        }
        Ok(None)
    }

    /// The run that --resume continues.
    fn unfinished(
        &self,
        spec: &Spec,
        coordinator: &Coordinator,
    ) -> Result<Option<RunId>, CommandError> {
        for run in coordinator.unfinished_with_any_program(spec)? {
            let is_same = coordinator.spec(run)?.program_version() == spec.program_version();
            if self.accept_changes || is_same && coordinator.is_unfinished(run)? {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    fn start(
        &self,
        spec: Spec,
        submission: &Submission,
        coordinator: &Coordinator,
    ) -> Result<RunId, CommandError> {
        let earlier = match &submission.request_key {
            Some(key) => coordinator.keyed(key, &spec)?,
            None if self.resume => self.unfinished(&spec, coordinator)?,
            None => None,
        };
        let Some(run) = earlier else {
            if self.resume {
                let help = match coordinator.unfinished_with_any_program(&spec)?.first() {
                    Some(&run)
                        if coordinator.spec(run)?.program_version() != spec.program_version() =>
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
            return Ok(coordinator.submit(spec, submission)?);
        };
        if !coordinator.is_unfinished(run)? && !self.accept_changes {
            tell(&format!("Run {run} has this key, and has ended."));
            return Ok(run);
        }
        if coordinator.read(|store| Ok(store.is_claimed(run)))? {
            return Err(CommandError::Failed(format!(
                "another process is computing run {run}\n  help: follow it with `archipel watch {run}`"
            )));
        }
        if self.accept_changes {
            coordinator.accept_changes(run, spec.program_version())?;
        } else {
            coordinator.steer(run, &Control::Resume)?;
        }
        tell(&format!("Continuing run {run}."));
        Ok(run)
    }
}
