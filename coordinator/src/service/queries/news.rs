//! A run's evaluations as they finish. The reader keeps the cursor, so that it outlasts a restart.

use std::collections::BTreeSet;

use archipel_core::spec::Spec;
use archipel_search::history::Evaluations;
use archipel_search::{IslandState, Place, Recorded};
use serde::{Deserialize, Serialize};

use super::Queries;
use crate::Error;
use crate::dispatch::RunId;
use crate::export::EvaluationRows;

/// The most evaluations that are read at a time, before the frontier and beyond it.
const MOST_ROWS: usize = 1_000;

/// What a reader has had.
#[derive(Default, Serialize, Deserialize)]
pub struct Cursor {
    /// How many of the islands' generations, in the order of the record, it has had whole.
    records: u64,
    /// The later evaluations that it has had, by ask, island and candidate.
    early: BTreeSet<(u64, u32, usize)>,
    /// How often the program had changed by then. A change plays the open generations again.
    changes: usize,
}

pub struct News {
    /// A line of JSON for each evaluation.
    pub lines: Vec<u8>,
    /// Whether there are more already.
    pub has_more: bool,
}

/// What the engine or the last checkpoint has, besides the stored record.
struct Latest {
    frontier: u64,
    unstored: Vec<Evaluations>,
    beyond: Vec<(Place, Recorded)>,
}

fn key(place: Place) -> (u64, u32, usize) {
    (place.ask, place.island, place.candidate)
}

impl Cursor {
    fn unseen(&self, spec: &Spec, islands: &[IslandState]) -> Vec<(Place, Recorded)> {
        let count = islands.len() as u64;
        let is_new = |place: Place| {
            // After a crash the run may lie behind its reader.
            let record = (place.generation - 1) * count + u64::from(place.island);
            record >= self.records && !self.early.contains(&key(place))
        };
        islands.iter().flat_map(|island| island.beyond_frontier(spec, is_new)).collect()
    }
}

impl Queries {
    /// The evaluations after the cursor, which it moves on. With `skips`, it only moves past all so far.
    pub fn news(&self, run: RunId, cursor: &mut Cursor, skips: bool) -> Result<News, Error> {
        let spec = self.spec(run)?;
        if !spec.evaluation.records_all() {
            return Err(Error::NotRecorded(run.0));
        }
        let islands = spec.islands().count() as u64;
        let position = |one: &Evaluations| (one.generation - 1) * islands + u64::from(one.island);
        let running = self.cluster.read_run(run, |run| {
            let (search, frontier) = (&run.search, run.search.frontier());
            if std::mem::replace(&mut cursor.changes, frontier.changes.len()) != cursor.changes {
                cursor.early.clear();
            }
            let journal = &search.journal().evaluations;
            let unread = &journal[journal.partition_point(|one| position(one) < cursor.records)..];
            Latest {
                frontier: frontier.counts.generations,
                unstored: unread
                    .iter()
                    .take(MOST_ROWS / spec.candidates() as usize + 1)
                    .cloned()
                    .collect(),
                beyond: cursor.unseen(&spec, search.islands()),
            }
        });
        let Latest { frontier, mut unstored, mut beyond } = match running {
            Some(latest) => latest,
            None => {
                let (stored, islands) = self.read(|store| store.checkpoint_with_islands(run))?;
                let frontier = stored.search.frontier;
                cursor.changes = frontier.changes.len();
                let beyond = cursor.unseen(&spec, &islands);
                Latest { frontier: frontier.counts.generations, unstored: Vec::new(), beyond }
            }
        };
        if skips {
            cursor.records = frontier * islands;
            cursor.early.extend(beyond.iter().map(|(place, _)| key(*place)));
            return Ok(News { lines: Vec::new(), has_more: false });
        }
        if cursor.records < unstored.first().map_or(frontier * islands, position) {
            let last = cursor.records.saturating_add(islands - 1);
            let after = (last / islands, (last % islands) as u32);
            unstored = self.read(|store| store.evaluations(run, after))?;
        }
        let mut rows = Vec::new();
        for one in unstored.into_iter().take_while(|one| one.generation <= frontier) {
            cursor.records = position(&one) + 1;
            let all = Place::all(one.generation, one.island, one.arrival).zip(one.candidates);
            rows.extend(all.filter(|(place, _)| !cursor.early.remove(&key(*place))));
        }
        // A checkpoint may be on its way to the store.
        let is_behind = cursor.records < frontier * islands;
        let has_more = is_behind || beyond.len() > MOST_ROWS;
        beyond.truncate(if is_behind { 0 } else { MOST_ROWS });
        cursor.early.extend(beyond.iter().map(|(place, _)| key(*place)));
        let rows =
            Vec::from_iter(rows.into_iter().chain(beyond).map(|(place, one)| (Some(place), one)));
        Ok(News { lines: EvaluationRows::json_lines(&spec, frontier, &rows)?, has_more })
    }
}
