//! The part of a search that outlives its process.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::finals::{Finals, Measurement};
use crate::frontier::Frontier;
use crate::history::Journal;
use crate::island::Island;
use crate::mailbox::Mailbox;
use crate::record::Record;
use crate::stopping::Rule;

/// What a checkpoint holds besides the islands.
#[derive(Clone)]
pub struct SearchState {
    pub frontier: Frontier,
    pub(crate) mailbox: Mailbox,
    pub(crate) phase: Phase,
    /// Keeps this run's rounds apart from those of another run of the same spec. It never reaches
    /// a result.
    pub(crate) salt: u64,
}

/// The rule is the one that stopped the search, and `None` where a user asked for a validation.
#[derive(Clone)]
pub(crate) enum Phase {
    Searching,
    Measuring(Option<Rule>, Arc<Finals>),
    Done(Option<Rule>, Measurement),
}

/// What a checkpoint holds of an island.
#[derive(Clone)]
pub struct IslandState {
    pub(crate) island: Island,
    /// Of its generations beyond the frontier.
    pub(crate) records: VecDeque<Record>,
}

/// What has changed since the last checkpoint.
pub struct SearchChanges {
    pub state: SearchState,
    pub islands: Vec<IslandState>,
    pub journal: Journal,
}
