//! Taking a search apart for a checkpoint, and putting it together again.

use std::sync::Arc;

use archipel_core::algorithm::Algorithm;
use archipel_core::spec::Spec;
use serde::{Deserialize, Serialize, Serializer};
use serde_bytes::ByteBuf;

use super::history::Journal;
use super::island::{Island, IslandState};
use super::{Core, Search};

/// A copy of an island, which is cheap to take and is encoded off the search's thread.
pub struct IslandSnapshot {
    pub index: u32,
    algorithm: Box<dyn Algorithm>,
    state: IslandState,
}

/// An island as it is stored.
#[derive(Serialize, Deserialize)]
pub struct SavedIsland {
    algorithm: ByteBuf,
    state: IslandState,
}

impl Serialize for IslandSnapshot {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        SavedIsland { algorithm: self.algorithm.save().into(), state: self.state.clone() }
            .serialize(serializer)
    }
}

impl Search {
    /// The core, the islands that changed since the last call, and the journal since then.
    pub fn take_changes(&mut self) -> (Core, Vec<IslandSnapshot>, Journal) {
        let changed = (0..).zip(&mut self.islands).filter(|(_, island)| island.is_dirty).map(
            |(index, island)| {
                island.is_dirty = false;
                IslandSnapshot {
                    index,
                    algorithm: island.algorithm.snapshot(),
                    state: island.state.clone(),
                }
            },
        );
        let changed = changed.collect();
        self.journal.close(&self.core.frontier, &self.spec);
        (self.core.clone(), changed, std::mem::take(&mut self.journal))
    }

    pub fn restore(spec: Arc<Spec>, core: Core, islands: Vec<SavedIsland>) -> Result<Self, String> {
        if islands.len() != spec.islands().count() {
            return Err(format!(
                "{} islands are stored, and its spec has {}",
                islands.len(),
                spec.islands().count()
            ));
        }
        let islands = spec.islands().zip(islands).map(|(group, saved)| {
            Ok(Island {
                algorithm: (group.algorithm.restore)(&saved.algorithm)?,
                state: saved.state,
                is_dirty: false,
            })
        });
        let islands = islands.collect::<Result<_, String>>()?;
        Ok(Self::assemble(spec, core, islands))
    }
}
