//! The winner's files, which workers send with its validation episodes.

use std::collections::BTreeMap;

use archipel_core::input::stays_inside;
use archipel_core::limits;
use archipel_proto::Report;
use archipel_search::Round;
use serde_bytes::ByteBuf;

use super::{Engine, Run};

/// Those of one episode.
#[derive(Clone)]
pub struct KeptFiles {
    pub episode: u32,
    /// The hash of what was played.
    pub genome: u64,
    pub contents: BTreeMap<String, ByteBuf>,
    /// How many more did not fit.
    pub left_out: u32,
}

impl Run {
    fn keeps_files(&self) -> bool {
        self.search.spec().problem.program().is_some_and(|program| !program.keep.is_empty())
    }

    /// The most bytes that each of the first candidate's episodes may keep.
    pub(super) fn keep_bytes(&self, round: &Round) -> u64 {
        if round.validates() && self.keeps_files() {
            limits::KEPT_BYTES / round.seeds.len() as u64
        } else {
            0
        }
    }
}

impl Engine {
    /// They are stored with the report's scores. A worker is not trusted with a path or a size.
    pub(super) fn take_kept_files(&mut self, report: &mut Report) {
        let (kept, span) = (std::mem::take(&mut report.kept), report.span.unwrap_or_default());
        if kept.is_empty() {
            return;
        }
        let is_of_round = |run: &mut Run| {
            let is_known = |run: &Run| {
                run.validation_round.as_ref().is_some_and(|round| round.id == span.round)
            };
            if !is_known(run) {
                run.validation_round = run.search.validation_round();
            }
            is_known(run)
        };
        let keeping = self
            .runs
            .iter_mut()
            .filter(|(id, run)| !id.is_temporary() && run.is_running() && run.keeps_files());
        let Some(run) = keeping.map(|(_, run)| run).find_map(|run| is_of_round(run).then_some(run))
        else {
            return;
        };
        let Some(round) = run.validation_round.clone() else { return };
        for files in kept.into_iter().filter(|files| (files.slot as usize) < round.seeds.len()) {
            let bytes: usize =
                files.contents.iter().map(|(path, contents)| path.len() + contents.len()).sum();
            if bytes as u64 <= run.keep_bytes(&round)
                && files.contents.keys().all(|path| stays_inside(path.as_ref()))
            {
                let contents =
                    files.contents.into_iter().map(|(path, bytes)| (path, bytes.into())).collect();
                let (episode, genome) = (files.slot, round.candidates[0].hash());
                run.kept.insert(
                    episode,
                    KeptFiles { episode, genome, contents, left_out: files.left_out },
                );
                run.is_dirty = true;
            }
        }
    }
}
