use super::*;
use crate::dispatch::fixtures::{A, B, RUN, SECOND, START, round, span};

/// A policy with its cluster, in which each episode is reported as soon as it is leased.
struct Scenario {
    policy: FailurePolicy,
    cluster: Vec<WorkerId>,
}

impl Scenario {
    fn new(cluster: &[WorkerId]) -> Self {
        let mut policy = FailurePolicy::new(None);
        for &id in cluster {
            policy.add_worker(id, 1);
            policy.handle_answer(id, Ok(()));
        }
        Self { policy, cluster: cluster.into() }
    }

    /// Every worker has completed an episode.
    fn working(cluster: &[WorkerId]) -> Self {
        let mut scenario = Self::new(cluster);
        cluster.iter().for_each(|&id| scenario.complete(id));
        scenario
    }

    fn complete(&mut self, id: WorkerId) {
        self.policy.handle_completed(id, self.policy.stamp(id, false));
        self.policy.handle_outcome(&round(20), 19);
    }

    fn fail(&mut self, id: WorkerId, slot: u32) -> Ruling {
        let (lease, cluster) = ((id, self.policy.stamp(id, false)), self.cluster.iter().copied());
        self.policy.handle_failure(lease, (&round(20), slot), boom(), cluster, START)
    }

    fn retry(&mut self, id: WorkerId) -> Option<Span> {
        self.policy.take_retry(id, self.cluster.iter().copied())
    }

    fn fails_everywhere(&self, has_untried_slots: bool, now: Duration) -> bool {
        self.policy.fails_everywhere(self.cluster.iter().copied(), has_untried_slots, now).is_some()
    }
}

fn boom() -> Failure {
    Failure::new("boom")
}

#[test]
fn a_failure_is_confirmed_by_another_worker_that_has_worked_since() {
    let mut scenario = Scenario::working(&[A, B]);
    assert_eq!(scenario.fail(A, 0), Ruling::Retry);
    scenario.complete(A);
    assert_eq!([scenario.retry(A), scenario.retry(B)], [None, None]);
    assert_eq!(
        [A, B].map(|id| scenario.policy.wants_health_check(id, [A, B].into_iter())),
        [false, true]
    );
    scenario.complete(B);
    assert_eq!(scenario.retry(B), Some(span(0, 1)));
    assert_eq!(scenario.fail(B, 0), Ruling::Confirmed(boom()));
}

#[test]
fn a_worker_confirms_its_own_failure_if_no_other_can() {
    let mut scenario = Scenario::working(&[A, B]);
    scenario.policy.handle_answer(B, Err("it is not offered".into()));
    scenario.fail(A, 0);
    scenario.complete(A);
    assert_eq!(scenario.retry(A), Some(span(0, 1)));
    assert_eq!(scenario.fail(A, 0), Ruling::Confirmed(boom()));
}

#[test]
fn an_outage_confirms_nothing_and_puts_its_workers_on_probation() {
    let mut scenario = Scenario::working(&[A, B]);
    for _ in 0..BELIEVED_FAILURES {
        assert_eq!([scenario.fail(A, 0), scenario.fail(B, 0)], [Ruling::Retry, Ruling::Retry]);
    }
    assert_eq!(scenario.fail(A, 0), Ruling::Disbelieved);
    assert_eq!(scenario.policy.admission(A), Some(&Admission::OnProbation));
}

#[test]
fn a_worker_that_was_set_aside_comes_back_by_a_health_check() {
    let Scenario { mut policy, .. } = Scenario::working(&[A]);
    policy.set_aside(A, SetAsideReason::FailedHealthCheck(boom()), START);
    policy.handle_tick(TIME_ASIDE - SECOND);
    assert!(!policy.is_eligible(A));
    policy.handle_tick(TIME_ASIDE);
    assert_eq!(policy.admission(A), Some(&Admission::OnProbation));
    assert_eq!(policy.begin_health_check(A, RUN).unwrap().slot(0), round(20).slot(19));
    assert!(policy.begin_health_check(A, RUN).is_none());
    policy.handle_completed(A, policy.stamp(A, true));
    assert_eq!(policy.admission(A), Some(&Admission::Admitted));
}

#[test]
fn a_run_fails_everywhere_once_each_worker_has_had_its_tries() {
    let mut scenario = Scenario::new(&[A, B]);
    (0..14).for_each(|slot| _ = scenario.fail(A, slot));
    assert!(!scenario.fails_everywhere(false, START));
    (0..EARLY_TRIES).for_each(|slot| _ = scenario.fail(B, slot));
    assert!(
        scenario.fails_everywhere(false, START) && !scenario.fails_everywhere(true, EARLY_PATIENCE)
    );
    (EARLY_TRIES..14).for_each(|slot| _ = scenario.fail(B, slot));
    assert!(
        scenario.fails_everywhere(true, EARLY_PATIENCE) && !scenario.fails_everywhere(true, START)
    );
    scenario.policy.reset_tries();
    assert!(!scenario.fails_everywhere(false, EARLY_PATIENCE));
}

#[test]
fn the_first_success_returns_the_slots_that_failed_before_it() {
    let mut scenario = Scenario::new(&[A]);
    (0..3).for_each(|slot| _ = scenario.fail(A, slot));
    assert_eq!(scenario.policy.handle_outcome(&round(20), 3), [0, 1, 2].map(|slot| span(slot, 1)));
    assert!(scenario.policy.spans().next().is_none() && !scenario.fails_everywhere(false, START));
}
