//! Runs that last only as long as the call that asked for them.

use super::Cluster;
use crate::dispatch::RunId;
use crate::engine::Run;
use crate::status::Snapshot;

/// Dropping it stops the run.
pub(crate) struct TemporaryRun {
    cluster: Cluster,
    id: RunId,
}

impl Cluster {
    pub(crate) fn add_temporary(&self, run: Run) -> TemporaryRun {
        let id = self.with_state(|cluster, now| {
            cluster.temporary_runs_seen += 1;
            let id = RunId(RunId::FIRST_TEMPORARY.0 + cluster.temporary_runs_seen);
            cluster.engine.add(id, run, now);
            id
        });
        TemporaryRun { cluster: self.clone(), id }
    }
}

impl TemporaryRun {
    pub fn snapshot(&self) -> Option<Snapshot> {
        self.cluster.with_engine(|engine, now| engine.snapshot(self.id, now))
    }

    pub fn read<T>(&self, read: impl FnOnce(&Run) -> Option<T>) -> Option<T> {
        self.cluster.read_run(self.id, read)?
    }
}

impl Drop for TemporaryRun {
    fn drop(&mut self) {
        self.cluster.with_engine(|engine, now| engine.forget(self.id, now));
    }
}
