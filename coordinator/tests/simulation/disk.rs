//! What survives a coordinator's crash: checkpoints, encoded as the store encodes them.

use std::collections::BTreeMap;
use std::sync::Arc;

use archipel_coordinator::engine::{Changes, Run};
use archipel_coordinator::status::Status;
use archipel_core::spec::Spec;
use archipel_search::Search;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub struct StoredRun {
    pub spec: Arc<Spec>,
    pub status: Status,
    ledger: Vec<u8>,
    core: Vec<u8>,
    islands: BTreeMap<u32, Vec<u8>>,
}

impl StoredRun {
    pub fn new(changes: &Changes, earlier: Option<Self>) -> Self {
        let (core, changed, _) = changes.search.as_ref().expect("no search panics");
        let mut islands = earlier.map(|earlier| earlier.islands).unwrap_or_default();
        islands.extend(changed.iter().map(|island| (island.index, encode(island))));
        let (spec, status) =
            (changes.snapshot.spec.clone(), changes.snapshot.clone().into_status());
        Self { spec, status, ledger: encode(&changes.ledger), core: encode(core), islands }
    }

    pub fn restore(&self) -> Run {
        let islands = self.islands.values().map(|bytes| decode(bytes)).collect();
        Run::restore(
            Search::restore(self.spec.clone(), decode(&self.core), islands).unwrap(),
            decode(&self.ledger),
        )
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).unwrap();
    bytes
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> T {
    ciborium::from_reader(bytes).unwrap()
}
