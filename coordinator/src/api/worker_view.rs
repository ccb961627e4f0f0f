//! A worker's figures, to the API's message and back.

use archipel_proto::Worker;

use crate::dispatch::WorkerView;

/// The two have the same fields.
macro_rules! convert {
    ($from:ident => $to:ident) => {
        impl From<$from> for $to {
            fn from(worker: $from) -> Self {
                Self {
                    id: worker.id,
                    name: worker.name,
                    release: worker.release,
                    threads: worker.threads,
                    busy_threads: worker.busy_threads,
                    busy: worker.busy,
                    episodes: worker.episodes,
                    steps_per_second: worker.steps_per_second,
                    silent_seconds: worker.silent_seconds,
                    notices: worker.notices,
                    offers: worker.offers,
                    labels: worker.labels,
                    runs_submitted: worker.runs_submitted,
                }
            }
        }
    };
}

convert!(WorkerView => Worker);
convert!(Worker => WorkerView);
