//! One worker's stay, whether it is across a network or inside the process.

use std::time::Duration;

use archipel_proto::Hello;
use archipel_proto::work_request::Message as Incoming;
use archipel_proto::work_response::Message as Outgoing;

use super::Cluster;
use crate::dispatch::WorkerId;
use crate::engine::HelloError;

/// Takes the messages for one worker. It is called under the engine's lock, so it must not block.
/// The coordinator drops it to dismiss the worker.
pub type Sink = Box<dyn Fn(Outgoing) + Send>;

/// How many of the workers that were turned away are remembered, and for how long.
const MOST_TURNED_AWAY: usize = 5;
const MEMORY: Duration = Duration::from_secs(600);

pub(super) struct TurnedAway {
    name: String,
    reason: String,
    when: Duration,
}

/// Dropping it puts the worker's batches back in the queue.
pub struct Connection {
    cluster: Cluster,
    id: WorkerId,
}

impl Cluster {
    pub fn connect(
        &self,
        hello: Hello,
        is_remote: bool,
        sink: Sink,
    ) -> Result<Connection, HelloError> {
        let id = self.with_state(|cluster, now| {
            cluster.workers_seen += 1;
            let id = WorkerId(cluster.workers_seen);
            let name: String = hello.name.chars().take(100).collect();
            cluster.engine.handle_hello(id, hello, is_remote, now).inspect_err(|reason| {
                cluster.turned_away.retain(|earlier| earlier.name != name);
                cluster
                    .turned_away
                    .insert(0, TurnedAway { name, reason: reason.to_string(), when: now });
                cluster.turned_away.truncate(MOST_TURNED_AWAY);
            })?;
            if !is_remote {
                cluster.local_worker = Some(id);
            }
            if !cluster.is_closed {
                cluster.sinks.insert(id, sink);
            }
            Ok::<_, HelloError>(id)
        })?;
        Ok(Connection { cluster: self.clone(), id })
    }

    /// The names of the latest workers that could not join, with the reasons.
    pub fn turned_away(&self) -> Vec<(String, String)> {
        self.with_state(|cluster, now| {
            let recent = cluster.turned_away.iter().filter(|worker| now < worker.when + MEMORY);
            recent.map(|worker| (worker.name.clone(), worker.reason.clone())).collect()
        })
    }
}

impl Connection {
    /// For a process's only worker: from now on its batches are whole rounds, however long they take.
    pub fn ask_for_rounds(&self) {
        self.cluster.with_engine(|engine, _| engine.handle_wants_rounds(self.id));
    }

    pub fn receive(&self, message: Incoming) {
        self.cluster.with_engine(|engine, now| engine.handle_message(self.id, message, now));
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.cluster.with_state(|cluster, now| {
            cluster.sinks.remove(&self.id);
            cluster.engine.handle_left(self.id, now);
        });
    }
}
