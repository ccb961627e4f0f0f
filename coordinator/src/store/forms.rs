//! The [stored forms](archipel_core::stored) of all that lies outside a search.

use std::collections::BTreeMap;

use archipel_core::genome::Genome;
use archipel_core::notice::StoredNotice;
use archipel_core::spec::{ProgramVersion, Spec};
use archipel_core::stored::{Form, StoredBundle, StoredEpisode, StoredOutcome};
use archipel_core::stored_forms;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::control::Control;
use crate::dispatch::KnownGoodEpisode;
use crate::engine::{
    KeptFiles, KeptSummary, Pins, Rescue, RunInfo, SampleEpisode, SampleEpisodes, Timeline,
};
use crate::status::State;

/// A resolved spec with the files that it names.
#[derive(Serialize, Deserialize)]
pub struct StoredSpec {
    pub text: String,
    pub bundle: StoredBundle,
}

impl StoredSpec {
    pub fn of(spec: &Spec) -> Self {
        Self { text: spec.to_toml(), bundle: Form::of(&*spec.bundle) }
    }
}

stored_forms! {
    pub struct StoredInfo for RunInfo {
        state: State,
        error: Option<StoredNotice>,
        seconds: f64,
        pins: StoredPins,
        is_repinned: bool,
        #[serde(default)]
        records_ranks: bool,
        witness as known_good: Option<StoredKnownGood>,
        #[serde(default)]
        doubts: BTreeMap<String, StoredNotice>,
        #[serde(default)]
        remarks: BTreeMap<String, StoredNotice>,
        #[serde(default)]
        samples: StoredSamples,
        #[serde(default)]
        is_recheck_due: bool,
        #[serde(default)]
        owner: Option<String>,
        #[serde(default)]
        kept: Option<StoredKeptSummary>,
        #[serde(default)]
        rescue: Option<StoredRescue>,
        #[serde(default)]
        first_program: Option<StoredProgram>,
        #[serde(default)]
        timeline: Box<StoredTimeline>,
    }

    #[derive(Default)]
    pub struct StoredTimeline for Timeline {
        seconds: f64,
        doublings: u32,
        cluster: Vec<[f64; 3]>,
        workers: BTreeMap<String, Vec<[f64; 3]>>,
    }

    pub struct StoredKeptFiles for KeptFiles {
        episode: u32,
        genome: u64,
        contents: BTreeMap<String, ByteBuf>,
        left_out: u32,
    }

    pub struct StoredKeptSummary for KeptSummary { genome: u64, has_files: bool, has_left_out: bool }

    #[derive(Default)]
    pub struct StoredSamples for SampleEpisodes { episodes: Vec<StoredSample>, offered: u64, halvings: u32, failed: Option<StoredSample> }

    pub struct StoredSample for SampleEpisode { genome: Genome, episode: StoredEpisode, outcome: StoredOutcome }

    pub struct StoredRescue for Rescue { notice: String, is_whole: bool }

    pub struct StoredPins for Pins {
        problem: String,
        version: u32,
        fingerprint: u64,
        algorithms: BTreeMap<String, u32>,
        #[serde(default = "first_version")]
        search: u32,
    }

    pub struct StoredKnownGood for KnownGoodEpisode { genome: Genome, episode: StoredEpisode }
}

#[derive(Serialize, Deserialize)]
pub struct StoredProgram {
    settings: serde_json::Map<String, serde_json::Value>,
    hashes: BTreeMap<String, String>,
}

impl Form<ProgramVersion> for StoredProgram {
    fn of(live: &ProgramVersion) -> Self {
        Self { settings: live.settings.clone(), hashes: live.hashes.clone() }
    }

    fn into_live(self) -> ProgramVersion {
        ProgramVersion { settings: self.settings, hashes: self.hashes }
    }
}

fn first_version() -> u32 {
    1
}

/// It needs no other form: `--json` prints its variants, so their names are frozen already.
impl Form<State> for State {
    fn of(live: &State) -> Self {
        *live
    }

    fn into_live(self) -> State {
        self
    }
}

#[derive(Serialize, Deserialize)]
pub enum StoredControl {
    Pause,
    Resume,
    Cancel,
    Extend(Vec<String>),
    Remove,
    Change(StoredProgram),
    Replace(StoredProgram),
}

impl Form<Control> for StoredControl {
    fn of(live: &Control) -> Self {
        match live {
            Control::Pause => Self::Pause,
            Control::Resume => Self::Resume,
            Control::Cancel => Self::Cancel,
            Control::Extend(changes) => Self::Extend(changes.clone()),
            Control::Remove => Self::Remove,
            Control::Change(version) => Self::Change(Form::of(version)),
            Control::Replace(version) => Self::Replace(Form::of(version)),
        }
    }

    fn into_live(self) -> Control {
        match self {
            Self::Pause => Control::Pause,
            Self::Resume => Control::Resume,
            Self::Cancel => Control::Cancel,
            Self::Extend(changes) => Control::Extend(changes),
            Self::Remove => Control::Remove,
            Self::Change(version) => Control::Change(version.into_live()),
            Self::Replace(version) => Control::Replace(version.into_live()),
        }
    }
}

/// An owner's answer to a request that it did not carry out.
#[derive(Serialize, Deserialize)]
pub enum StoredError {
    BadInput(String),
    NotFound(String),
    Refused(String),
    Failed(String),
    Store(String),
}
