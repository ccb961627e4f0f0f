//! Reading runs and workers. Running runs are read from the engine, and all others from the store.

use std::sync::Arc;

use archipel_core::notice::{Notice, NoticeKind};
use archipel_core::spec::Spec;
use archipel_search::history::Evaluations;

use super::Coordinator;
use crate::Error;
use crate::dispatch::{Load, RunId, WorkerView};
use crate::engine::Timeline;
use crate::status::{State, Status};
use crate::store::{Store, StoreError};

impl Coordinator {
    pub fn status(&self, run: RunId) -> Result<Status, Error> {
        if run.is_temporary() {
            return Err(Error::no_run(run));
        }
        if let Some(snapshot) = self.with_engine(|engine, now| engine.snapshot(run, now)) {
            return Ok(snapshot.into_status());
        }
        let store = self.0.reader.lock();
        // Asked first, since an owner stores a run's end before it lets go.
        let is_owned = store.is_claimed(run);
        let mut status = store.status(run)?.ok_or(Error::no_run(run))?;
        if status.state == State::Running && !is_owned {
            (status.waiting, status.seconds_left) = (false, None);
            let mut notices = store.info(run)?.notices();
            let advice = format!(": `archipel resume {run}` or `archipel serve` continues it");
            notices.push(
                Notice::new(NoticeKind::NoProcess, "no process is computing it").advice(&advice),
            );
            status.set_notices(notices);
        }
        Ok(status)
    }

    /// What the run's Python function has written since the last call.
    pub fn take_output(&self, run: RunId) -> archipel_proto::Output {
        self.0.cluster.lock().engine.take_output(run)
    }

    /// Whether this process computes the run.
    pub fn owns(&self, run: RunId) -> bool {
        self.0.cluster.lock().engine.runs().contains_key(&run)
    }

    /// Whether the run waits to be resumed. One that only waits for the store to be written does not.
    pub fn is_paused(&self, run: RunId) -> Result<bool, Error> {
        Ok(!self.owns(run)
            && self
                .read(|store| store.status(run))?
                .is_some_and(|status| status.state == State::Paused))
    }

    /// The resolved spec.
    pub fn spec(&self, run: RunId) -> Result<Arc<Spec>, Error> {
        let running =
            self.0.cluster.lock().engine.runs().get(&run).map(|run| run.search.spec().clone());
        match running {
            Some(spec) => Ok(spec),
            None if !run.is_temporary() && self.read(|store| store.has(run))? => {
                self.rebuild(run, self.read(|store| store.spec(run))?)
            }
            None => Err(Error::no_run(run)),
        }
    }

    pub fn timeline(&self, run: RunId) -> Result<Arc<Timeline>, Error> {
        let running =
            self.0.cluster.lock().engine.runs().get(&run).map(|run| run.info.timeline.clone());
        running.map_or_else(|| Ok(self.read(|store| store.info(run))?.timeline), Ok)
    }

    /// Reads the store, which is at most a checkpoint behind.
    pub fn read<T>(&self, read: impl FnOnce(&Store) -> Result<T, StoreError>) -> Result<T, Error> {
        Ok(read(&self.0.reader.lock())?)
    }

    /// Goes on for as long as `visit` returns true.
    pub(crate) fn each_evaluations(
        &self,
        run: RunId,
        mut visit: impl FnMut(Evaluations) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let mut after = (0, 0);
        loop {
            let page = self.read(|store| store.evaluations(run, after))?;
            let Some(last) = page.last() else { return Ok(()) };
            after = (last.generation, last.island);
            for evaluations in page {
                if !visit(evaluations)? {
                    return Ok(());
                }
            }
        }
    }

    pub fn workers(&self) -> Vec<WorkerView> {
        self.with_engine(|engine, now| engine.dispatch().workers(now))
    }

    pub fn load(&self) -> Load {
        self.0.cluster.lock().engine.dispatch().load()
    }

    /// The threads that the runs could keep busy whose `needs` count.
    pub fn wanted_threads(&self, counts: impl Fn(&[String]) -> bool) -> u64 {
        let engine = &self.0.cluster.lock().engine;
        engine.dispatch().wanted_threads(|run| {
            engine.runs().get(&run).is_some_and(|run| counts(&run.search.spec().problem.needs))
        })
    }

    /// The search's own score of each run that this process computes, and that has only one.
    pub fn scores(&self) -> Vec<(RunId, f64)> {
        let cluster = self.0.cluster.lock();
        let scores = cluster.engine.runs().iter().filter(|(id, _)| !id.is_temporary()).filter_map(
            |(&id, run)| {
                let fitness = run.search.frontier().leader.as_ref()?.scored.fitness;
                let problem = &run.search.spec().problem;
                Some((id, fitness.score(problem.goal).filter(|_| !problem.domain.has_front())?))
            },
        );
        scores.collect()
    }
}
