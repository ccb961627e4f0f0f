//! Values that the tests of dispatch's parts share.

use std::time::Duration;

use archipel_search::{Round, RoundOwner};

use super::failure_policy::FailureStamp;
use super::ids::{RunId, Span, WorkerId};
use super::leases::{BatchKind, Lease};
use super::membership::WorkerInfo;

pub const A: WorkerId = WorkerId(1);
pub const B: WorkerId = WorkerId(2);
pub const C: WorkerId = WorkerId(3);
pub const RUN: RunId = RunId(1);
pub const START: Duration = Duration::ZERO;
pub const SECOND: Duration = Duration::from_secs(1);
const ROUND: u64 = 700;

pub fn round(slots: u32) -> Round {
    Round {
        id: ROUND,
        owner: RoundOwner::Island(0, 1),
        generation: 0,
        candidates: (0..slots).map(|slot| vec![f64::from(slot)].into()).collect(),
        numbers: Vec::new(),
        first_index: 0,
        seeds: vec![0],
        wants_metrics: false,
        timeout: None,
        thresholds: Default::default(),
        unpruned_slots: 0,
    }
}

pub fn span(first: u32, count: u32) -> Span {
    Span { round: ROUND, first, count }
}

pub fn lease(span: Span) -> Lease {
    Lease {
        number: Some(1),
        run: RUN,
        span,
        kind: BatchKind::Queued,
        threads: 1,
        since: START,
        charged: 0.0,
        is_overdue: false,
        stamp: FailureStamp::default(),
    }
}

pub fn info(threads: u32) -> WorkerInfo {
    WorkerInfo {
        name: "test".into(),
        release: String::new(),
        threads,
        offers: Vec::new(),
        labels: Vec::new(),
        runs_submitted: false,
        is_remote: true,
    }
}
