//! The winner's files, which workers send with its validation episodes.

use std::collections::BTreeMap;
use std::sync::Arc;

use archipel_core::figures::bytes;
use archipel_core::input::stays_inside;
use archipel_core::limits;
use archipel_core::notice::{Notice, NoticeKind};
use archipel_proto::Report;
use archipel_search::Round;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{Engine, Run};

/// Those of one episode.
#[derive(Clone, Serialize, Deserialize)]
pub struct KeptFiles {
    pub episode: u32,
    /// The hash of what was played.
    pub genome: u64,
    pub contents: BTreeMap<String, ByteBuf>,
    /// How many more did not fit.
    pub left_out: u32,
}

/// What has come of `keep` over a winner's episodes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct KeptSummary {
    /// As [`KeptFiles::genome`].
    pub genome: u64,
    pub has_files: bool,
    pub has_left_out: bool,
}

impl KeptSummary {
    pub(super) fn notice(self) -> Option<Notice> {
        let limit = bytes(limits::KEPT_BYTES);
        let fact = match (self.has_files, self.has_left_out) {
            (true, false) => return None,
            (true, true) => format!(
                "has left out some files: the winner's first episode may keep {limit}, and its n-th an n-th of that"
            ),
            (false, true) => format!("has kept nothing, since the winner's files are over the limit of {limit}"),
            (false, false) => "has kept nothing: no file in the winner's scratch folder matched the patterns of its worker's offer".into(),
        };
        let notice = Notice::new(NoticeKind::Keep, format!("`keep` {fact}"))
            .worded(format!("`problem.keep` {fact}"));
        Some(notice.field("has_files", self.has_files).field("has_left_out", self.has_left_out))
    }
}

impl Run {
    fn keeps_files(&self) -> bool {
        self.search.spec().problem.keeps_files()
    }

    /// Its validation round, if that has this id.
    fn validation_round_of(&mut self, id: u64) -> Option<Arc<Round>> {
        if self.validation_round.as_ref().is_none_or(|round| round.id != id) {
            self.validation_round = self.search.validation_round();
        }
        self.validation_round.clone().filter(|round| round.id == id)
    }

    /// The most bytes that the first candidate's first episode may keep. The n-th may keep an n-th of
    /// them, so files of one size are kept for as many episodes as fit in the limit.
    pub(super) fn keep_bytes(&self, round: &Round) -> u64 {
        if round.validates() && self.keeps_files() { limits::KEPT_BYTES } else { 0 }
    }
}

impl Engine {
    /// They are stored with the report's scores. A worker is not trusted with a path or a size.
    pub(super) fn take_kept_files(&mut self, report: &mut Report) {
        let (kept, span) = (std::mem::take(&mut report.kept), report.span.unwrap_or_default());
        if kept.is_empty() {
            return;
        }
        let mut keeping = self
            .runs
            .iter_mut()
            .filter(|(id, run)| !id.is_temporary() && run.is_running() && run.keeps_files());
        let found = keeping.find_map(|(_, run)| Some((run.validation_round_of(span.round)?, run)));
        let Some((round, run)) = found else { return };
        for files in kept.into_iter().filter(|files| (files.slot as usize) < round.seeds.len()) {
            let bytes: usize =
                files.contents.iter().map(|(path, contents)| path.len() + contents.len()).sum();
            if bytes as u64 <= run.keep_bytes(&round) / (u64::from(files.slot) + 1)
                && files.contents.keys().all(|path| stays_inside(path.as_ref()))
            {
                let genome = round.candidates[0].hash();
                let earlier = run.info.kept.filter(|summary| summary.genome == genome);
                run.info.kept = Some(KeptSummary {
                    genome,
                    has_files: !files.contents.is_empty()
                        || earlier.is_some_and(|own| own.has_files),
                    has_left_out: files.left_out > 0 || earlier.is_some_and(|own| own.has_left_out),
                });
                let contents =
                    files.contents.into_iter().map(|(path, bytes)| (path, bytes.into())).collect();
                let episode = files.slot;
                run.kept.insert(
                    episode,
                    KeptFiles { episode, genome, contents, left_out: files.left_out },
                );
                run.is_dirty = true;
            }
        }
    }
}
