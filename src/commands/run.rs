//! `archipel run`: a coordinator and a worker in one process.

use std::time::Duration;

use archipel_coordinator::store::{Intent, Submission};
use archipel_core::spec::folder_of;
use archipel_worker::Capabilities;

use crate::console::{Context, tell};
use crate::error::CommandError;
use crate::follow::{Follow, Followed};
use crate::network::Network;
use crate::notes::{tell_notes, tell_search_of};
use crate::notify::NotifyFlag;
use crate::options::{Labels, Launch, Parallel, SpecFile, StoreFolder, Threads, offers_of};
use crate::parallel;
use crate::programs::upload;
use crate::session::{Local, Reuse, Session};
use crate::signals::Signals;

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    spec: SpecFile,
    #[command(flatten)]
    reuse: Reuse,
    /// Running again with the same key gives the same run, finished or not, for jobs that are retried
    #[arg(long, conflicts_with = "resume", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    key: Option<String>,
    #[command(flatten)]
    launch: Launch,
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
        let load = |parallel| self.spec.load_repeated(&self.launch, parallel, &context.registry);
        let mut specs = load(self.launch.parallel.map(Parallel::provisional))?;
        let (listeners, is_alone) = (self.network.check(false)?, self.network.listen.is_none());
        let threads = if is_alone { self.threads.at_least_one()? } else { self.threads.or_cores() };
        let folder = folder_of(&self.spec.path);
        let offers = offers_of(&specs[0], folder, &context.registry);

        let mut signals = Signals::catch()?;
        let options = self.network.options(&self.store, Intent::Create);
        let mut local = Local::open(options, &context.registry)?;
        local.serve(listeners, &self.notify, self.network.lease)?;
        let labels = (!is_alone).then(|| self.labels.labels.clone());
        local.compute(threads, Capabilities { labels, ..local.alone_with(offers) })?;
        let from =
            self.launch.from.as_deref().map(|run| local.queries().find_run(run)).transpose()?;
        let specs_at = |threads| load(Some(threads)).unwrap_or_default();
        let (key, is_auto) = (self.key.as_deref(), self.launch.parallel == Some(Parallel::Auto));
        let earlier = is_auto.then(|| local.earlier_parallel(key, self.reuse, specs_at));
        let mut session = Session::local(local);
        if let Some(earlier) = earlier {
            let counted = match earlier? {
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
        let key_at = |index| key.map(|key| Launch::key(key, index));
        let mut stored = Vec::new();
        for (index, spec) in specs.iter().enumerate() {
            let local = session.here().expect("the session was opened here");
            let earlier = local.earlier(spec, key_at(index).as_deref(), self.reuse)?;
            stored.extend(earlier.map(|run| run.to_string()));
        }
        tell_search_of(&stored, &mut session, &specs[0]).await;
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
        let local = session.here().expect("the session was opened here");
        if !self.reuse.resume && key.is_none() {
            // All repeats at once, or a refusal would leave the first ones behind.
            let memory = specs.iter().map(archipel_search::most_memory).sum();
            local.cluster().check_memory(memory, 0)?;
        }
        let runs = specs.into_iter().enumerate().map(|(index, spec)| {
            let submission = Submission {
                request_key: key_at(index),
                folder: folder.canonicalize().ok(),
                from,
                owner: Some(archipel_sys::user_name()),
            };
            Ok(Followed::numbered(local.start(spec, &submission, self.reuse)?.to_string()))
        });
        let runs = runs.collect::<Result<_, CommandError>>()?;
        let is_list = self.launch.repeat.is_some();
        Follow { session, signals, runs, is_list, is_driving: true }.until_the_end(context).await
    }
}
