//! The [stored forms](archipel_core::stored) of a search. Each algorithm has its own in its file.

use std::collections::BTreeMap;

use archipel_core::episode::Diagnosis;
use archipel_core::genome::Genome;
use archipel_core::notice::StoredNotice;
use archipel_core::spec::IslandGroup;
use archipel_core::stored::{
    DecodeError, Form, StoredDetails, StoredEstimate, StoredFailure, StoredFitness, StoredOutcome,
    StoredScored,
};
use archipel_core::{stored_enum, stored_forms};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::finals::{Finals, MeasuredFront, SeedCheck};
use crate::front::archive::StoredArchive;
use crate::frontier::Digest;
use crate::history::{Evaluations, IslandRow, Row};
use crate::island::{Island, OpenGeneration};
use crate::mailbox::{Mailbox, Migrants};
use crate::opponents::StoredOpponents;
use crate::preprocess::{StoredPreprocessor, StoredShared};
use crate::race::{Race, RoundResults};
use crate::record::{Arrival, IslandSummary, Record};
use crate::replay::StoredReplay;
use crate::state::{EarlierResult, Phase};
use crate::trend::{Sample, Trend};
use crate::{
    Baseline, Counts, FailureNote, Frontier, Gain, IslandState, Leader, Measurement, Recorded,
    Rule, SearchState, Validation,
};

// A run's status holds these too, so their keys are also those of `--json`.
stored_forms! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct StoredCounts for Counts {
        generations: u64,
        evaluations: u64,
        episodes: u64,
        steps: u64,
        failures: u64,
    }

    #[derive(Clone, Debug, PartialEq)]
    pub struct StoredValidation for Validation {
        mean: Option<f64>,
        stderr: Option<f64>,
        episodes: u32,
        metrics: BTreeMap<String, Option<f64>>,
        violation: f64,
        failures: u32,
        #[serde(default)]
        lower_bound: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        elo: Option<StoredEstimate>,
    }

    #[derive(Clone, Debug, PartialEq)]
    pub struct StoredBaseline for Baseline {
        name: String,
        mean: Option<f64>,
        stderr: Option<f64>,
        feasible: bool,
        #[serde(default)]
        lower_bound: bool,
        gain: StoredGain,
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        scores: BTreeMap<String, f64>,
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct StoredGain for Gain { mean: Option<f64>, stderr: Option<f64> }

    #[derive(Clone, Debug, PartialEq)]
    pub struct StoredFailureNote for FailureNote {
        generation: u64,
        island: u32,
        cause: String,
        log: String,
        #[serde(default)]
        diagnosis: Option<Diagnosis>,
    }
}

stored_enum! {
    #[serde(rename_all = "lowercase")]
    pub enum StoredRule for Rule {
        Target => Target,
        Exhausted => Exhausted,
        Generations => Generations,
        Evaluations => Evaluations,
        Steps => Steps,
        Stall => Stall,
        Time => Time,
    }
}

impl StoredRule {
    pub fn key(self) -> &'static str {
        self.into_live().key()
    }
}

stored_forms! {
    pub struct StoredRow for Row {
        counts: StoredCounts,
        seconds: f64,
        islands: Vec<StoredIslandRow>,
        leading_island: u32,
        leader: Option<Genome>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        front: Vec<Box<[f64]>>,
    }

    pub struct StoredIslandRow for IslandRow {
        best: Option<f64>,
        violation: Option<f64>,
        mean: Option<f64>,
        diversity: f64,
    }

    pub struct StoredEvaluations for Evaluations {
        generation: u64,
        island: u32,
        candidates: Vec<StoredRecorded>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        arrival: Option<StoredArrival>,
    }

    pub struct StoredArrival for Arrival { number: u64, asked: u64 }

    pub struct StoredOpen for OpenGeneration { number: u64, race: Box<StoredRace> }

    pub struct StoredRecorded for Recorded {
        genome: Genome,
        fitness: StoredFitness,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ranked_as: Option<StoredFitness>,
        episodes: u32,
        steps: u64,
        metrics: BTreeMap<String, f64>,
        #[serde(default, skip_serializing_if = "<[f64]>::is_empty")]
        values: Box<[f64]>,
        failure: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        details: Option<StoredDetails>,
    }

    pub struct StoredSearch for SearchState {
        frontier: StoredFrontier,
        post as mailbox: StoredMailbox,
        #[serde(default)]
        shared: StoredShared,
        phase: StoredPhase,
        salt: u64,
        #[serde(default)]
        usual_size: f64,
        #[serde(default)]
        earlier_result: Option<Box<StoredEarlierResult>>,
    }

    pub struct StoredEarlierResult for EarlierResult { measurement: StoredMeasurement, has_played: bool }

    pub struct StoredFrontier for Frontier {
        counts: StoredCounts,
        digest: (u64, u64),
        timed_out: bool,
        notes: Vec<StoredFailureNote>,
        leader: Option<StoredLeader>,
        #[serde(default)]
        archive: StoredArchive,
        last_gain: Option<(u64, StoredFitness)>,
        #[serde(default)]
        last_large_gain: Option<(u64, StoredFitness)>,
        #[serde(default)]
        is_exhausted: bool,
        longest_stall: u64,
        best_claim: Option<f64>,
        standings as summaries: Vec<StoredSummary>,
        trends: Vec<StoredTrend>,
        #[serde(default)]
        changes: Vec<u64>,
        #[serde(default)]
        at_last_change: (StoredCounts, f64),
        #[serde(default)]
        awaited_replays: u32,
    }

    pub struct StoredLeader for Leader { island: u32, scored: StoredScored }

    pub struct StoredSummary for IslandSummary {
        best: StoredScored,
        recommendation: Option<Genome>,
        mean: Option<f64>,
        diversity: f64,
    }

    pub struct StoredTrend for Trend { window: Vec<StoredSample>, total: StoredSample }

    pub struct StoredSample for Sample {
        episodes: f64,
        #[serde(default)]
        unscored: f64,
        scores: f64,
        squares: f64,
        violations: f64,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_huge: bool,
        #[serde(default)]
        extremes: Option<(f64, f64)>,
    }

    pub struct StoredMailbox for Mailbox { bags as by_generation: BTreeMap<u64, StoredMigrants> }

    pub struct StoredMigrants for Migrants {
        sent as by_sender: BTreeMap<u32, Vec<StoredScored>>,
        pool as best: Vec<(u32, StoredScored)>,
    }

    pub struct StoredFinals for Finals {
        generation: u64,
        episodes: u32,
        finalists: Vec<StoredLeader>,
        #[serde(default)]
        is_front_selected: bool,
        #[serde(default)]
        has_repeated: bool,
        #[serde(default)]
        known_front: Vec<StoredLeader>,
        baselines: Vec<String>,
        race: StoredRace,
        timed_out: bool,
        #[serde(default)]
        usual_size: f64,
        #[serde(default)]
        seed_check: Option<Box<StoredSeedCheck>>,
    }

    pub struct StoredSeedCheck for SeedCheck {
        measurement: StoredMeasurement,
        outcome: StoredOutcome,
        round: usize,
    }

    pub struct StoredMeasurement for Measurement {
        winner: StoredLeader,
        validation: Option<StoredValidation>,
        baselines: Vec<StoredBaseline>,
        #[serde(default)]
        front: Option<StoredFront>,
        remarks: Vec<StoredNotice>,
        timed_out: bool,
    }

    pub struct StoredFront for MeasuredFront {
        members: Vec<StoredLeader>,
        stderrs: Vec<Vec<Option<f64>>>,
        hypervolume: f64,
    }

    pub struct StoredRace for Race {
        candidates: Vec<Genome>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pairings: Vec<Genome>,
        hash: u64,
        sheets as rounds: Vec<StoredRound>,
        #[serde(default)]
        order: Vec<u32>,
    }

    pub struct StoredRound for RoundResults {
        field: Vec<u32>,
        #[serde(default)]
        ahead: usize,
        episodes: u32,
        slots: Vec<Option<Result<StoredOutcome, Box<StoredFailure>>>>,
        missing: u32,
    }

    pub struct StoredRecord for Record {
        digest: u64,
        evaluations: u64,
        episodes: u64,
        steps: u64,
        failures: u64,
        timed_out: bool,
        notes: Vec<StoredFailureNote>,
        standing as summary: StoredSummary,
        replay: Option<StoredSample>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        front: Vec<StoredScored>,
        recorded: Vec<StoredRecorded>,
        #[serde(default)]
        arrival: Option<StoredArrival>,
        #[serde(default)]
        exhausts: bool,
        #[serde(default)]
        has_replay: bool,
    }
}

impl Form<Digest> for (u64, u64) {
    fn of(live: &Digest) -> Self {
        (live.0, live.1)
    }

    fn into_live(self) -> Digest {
        Digest(self.0, self.1)
    }
}

#[derive(Serialize, Deserialize)]
pub enum StoredPhase {
    Searching,
    Measuring(Option<StoredRule>, Box<StoredFinals>),
    Done(Option<StoredRule>, Box<StoredMeasurement>),
}

impl Form<Phase> for StoredPhase {
    fn of(live: &Phase) -> Self {
        match live {
            Phase::Searching => Self::Searching,
            Phase::Comparing(_) => unreachable!("a comparison is never stored"),
            Phase::Measuring(rule, finals) => Self::Measuring(Form::of(rule), Form::of(finals)),
            Phase::Done(rule, measurement) => Self::Done(Form::of(rule), Form::of(measurement)),
        }
    }

    fn into_live(self) -> Phase {
        match self {
            Self::Searching => Phase::Searching,
            Self::Measuring(rule, finals) => Phase::Measuring(rule.into_live(), finals.into_live()),
            Self::Done(rule, measurement) => Phase::Done(rule.into_live(), measurement.into_live()),
        }
    }
}

/// It is no [`Form`], since only the spec tells which algorithm its bytes are of.
#[derive(Serialize, Deserialize)]
pub struct StoredIsland {
    algorithm: ByteBuf,
    state: StoredGenerations,
}

#[derive(Serialize, Deserialize)]
struct StoredGenerations {
    index: u32,
    finished: u64,
    /// The one open generation, in stores from before there could be several.
    #[serde(default, skip_serializing)]
    race: Option<Box<StoredRace>>,
    #[serde(default)]
    open: Vec<StoredOpen>,
    #[serde(default)]
    has_migrants: bool,
    #[serde(default)]
    preprocessor: Option<Box<StoredPreprocessor>>,
    elite: Vec<StoredScored>,
    #[serde(default)]
    opponents: StoredOpponents,
    #[serde(default)]
    replay: Option<Box<StoredReplay>>,
    records: Vec<StoredRecord>,
}

impl StoredIsland {
    pub fn of(IslandState { island, open, records }: &IslandState) -> Self {
        let state = StoredGenerations {
            index: island.index,
            finished: island.finished,
            race: None,
            open: Form::of(open),
            has_migrants: island.has_migrants,
            preprocessor: Form::of(&island.preprocessor),
            elite: Form::of(&island.elite),
            opponents: Form::of(&island.opponents),
            replay: Form::of(&island.replay),
            records: Form::of(records),
        };
        Self { algorithm: island.algorithm.save().into(), state }
    }

    pub fn index(&self) -> u32 {
        self.state.index
    }

    pub fn restore(self, group: &IslandGroup) -> Result<IslandState, DecodeError> {
        let StoredGenerations {
            index,
            finished,
            race,
            mut open,
            has_migrants,
            preprocessor,
            elite,
            opponents,
            replay,
            records,
        } = self.state;
        let has_migrants = has_migrants || race.is_some();
        open.extend(race.map(|race| StoredOpen { number: finished + 1, race }));
        let algorithm = (group.algorithm.restore)(&self.algorithm)?.into();
        let asked = finished + open.len() as u64;
        let island = Island {
            index,
            asked,
            finished,
            has_migrants,
            algorithm,
            preprocessor: preprocessor.into_live(),
            elite: elite.into_live(),
            opponents: opponents.into_live(),
            replay: replay.into_live(),
        };
        Ok(IslandState { island, open: open.into_live(), records: records.into_live() })
    }
}
