//! How one worker has done on one run, and so whether it may play.

use std::time::Duration;

use archipel_core::episode::Failure;
use archipel_core::notice::Notice;

use super::routine::Streak;
use crate::dispatch::report::ReportError;

/// How many of a worker's failures are believed after each of its successes.
pub const BELIEVED_FAILURES: u32 = 4;
/// How long a worker stays set aside, so that it comes back by itself once it is mended.
pub const TIME_ASIDE: Duration = Duration::from_secs(30);
/// An evaluator that fails now and then seldom fails so many health checks in a row.
const CHECKS: u32 = 3;
/// The time aside after those. It doubles with each further one, up to [`TIME_ASIDE`].
const FIRST_TIME_ASIDE: Duration = Duration::from_millis(250);

/// Whether a worker may play the run.
#[derive(Debug, Default, PartialEq)]
pub enum Admission {
    /// It has been sent the run, and has not answered yet.
    #[default]
    Asked,
    Admitted,
    /// It must pass a health check before it gets anything else.
    OnProbation,
    SetAside {
        until: Duration,
    },
    Refused(Notice),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SetAsideReason {
    /// It took back its consent, as it does while a program's files differ from its offer.
    #[error("{0}")]
    Withdrew(String),
    #[error("it fails an episode that has been completed before")]
    FailedHealthCheck(Failure),
    #[error("a result was refused: {0}")]
    BadReport(ReportError),
    #[error("it hangs again and again, in episodes that other workers complete")]
    Hangs,
}

#[derive(Default)]
pub struct WorkerHealth {
    pub admission: Admission,
    pub threads: u32,
    /// It has completed an episode whose lease began after the failure of this number.
    pub worked_after: u64,
    /// Its failures before the run's first success.
    pub early_failures: u32,
    /// The same, counting those before a last look too.
    pub all_early_failures: u64,
    /// Why it was set aside, until it is admitted again.
    pub trouble: Option<SetAsideReason>,
    pub streak: Streak,
    /// How many more of its failures are believed, besides routine ones.
    believed_failures: u32,
    /// Health checks that it has failed in a row, and those of them that have timed out.
    failed_checks: u32,
    timed_out_checks: u32,
    /// How long the last one that passed took.
    check_time: Duration,
    /// Its batches that have had an outcome, and that have hung.
    pub completed: u64,
    pub all_hangs: u64,
    /// Its latest hangs. They are forgiven once it has worked for as many seconds as they have cost.
    hangs: u32,
    hung_seconds: f64,
}

impl WorkerHealth {
    pub fn new(threads: u32) -> Self {
        Self { threads, ..Self::default() }
    }

    pub fn set_aside(&mut self, reason: SetAsideReason, now: Duration) {
        let doubled = |time: Duration, times: u32| time * (1 << times.min(8));
        let time = match reason {
            SetAsideReason::FailedHealthCheck(_) => {
                doubled(FIRST_TIME_ASIDE, self.failed_checks.saturating_sub(CHECKS)).min(TIME_ASIDE)
            }
            // Each return costs the run another hang.
            SetAsideReason::Hangs => doubled(TIME_ASIDE, self.hangs.saturating_sub(2)),
            _ => TIME_ASIDE,
        };
        self.admission = Admission::SetAside { until: now + time };
        (self.trouble, self.believed_failures) = (Some(reason), 0);
    }

    pub fn handle_tick(&mut self, can_check: bool, now: Duration) {
        match self.admission {
            Admission::SetAside { until } if now >= until && can_check => {
                self.admission = Admission::OnProbation
            }
            Admission::SetAside { until } if now >= until => {
                (self.admission, self.trouble) = (Admission::Admitted, None)
            }
            _ => {}
        }
    }

    pub fn handle_completed(&mut self, is_health_check: bool, seconds: f64) {
        self.believed_failures = BELIEVED_FAILURES;
        self.streak = Streak::default();
        self.completed += 1;
        if is_health_check {
            (self.timed_out_checks, self.check_time) = (0, Duration::from_secs_f64(seconds));
        }
        self.hung_seconds = (self.hung_seconds - seconds).max(0.0);
        if self.hung_seconds == 0.0 {
            self.hangs = 0;
        }
        if is_health_check && self.admission == Admission::OnProbation {
            (self.admission, self.trouble, self.failed_checks) = (Admission::Admitted, None, 0);
        }
    }

    /// Whether nothing suggests that its routine failures are its own fault.
    pub fn fails_as_usual(&self) -> bool {
        self.admission == Admission::Admitted && self.failed_checks == 0 && self.streak.is_likely()
    }

    /// Says whether one more failure of its is believed. If not, it is put on probation.
    pub fn believe_failure(&mut self) -> bool {
        if self.believed_failures > 0 {
            self.believed_failures -= 1;
            return true;
        }
        self.put_on_probation();
        false
    }

    pub fn handle_failed_check(&mut self, failure: Failure, now: Duration) {
        self.failed_checks += 1;
        self.timed_out_checks += u32::from(failure.timed_out());
        self.believed_failures = 0;
        match self.failed_checks {
            ..CHECKS => self.put_on_probation(),
            _ => self.set_aside(SetAsideReason::FailedHealthCheck(failure), now),
        }
    }

    pub fn has_failed_check(&self) -> bool {
        self.failed_checks > 0
    }

    /// The run's timeout may have been lowered below the known good episode's length.
    pub fn check_timeout(&self, of_run: Duration) -> Duration {
        of_run.max(2 * self.check_time).saturating_mul(1 << (2 * self.timed_out_checks).min(24))
    }

    /// Says whether it is now in line to be set aside.
    pub fn handle_hang(&mut self, lost: Duration) -> bool {
        self.all_hangs += 1;
        let is_playing = matches!(self.admission, Admission::Admitted | Admission::OnProbation);
        if is_playing {
            self.hangs += 1;
            self.hung_seconds += lost.as_secs_f64();
        }
        is_playing && self.hangs > 1
    }

    /// Whether chance explains its hangs badly, beside those of all workers and their batches.
    pub fn hangs_more_than(&self, (hangs, completed): (u64, u64)) -> bool {
        let (others, their_completed) = (hangs - self.all_hangs, completed - self.completed);
        let rate = others as f64 / (others + their_completed).max(1) as f64;
        let expected = rate * (self.completed + self.all_hangs) as f64;
        let log_chance: f64 =
            (1..=self.all_hangs).map(|count| libm::log(expected / count as f64)).sum();
        log_chance < libm::log(1e-3)
    }

    /// Ends its time aside, if that is for hanging.
    pub fn excuse_hangs(&mut self) {
        if let (Admission::SetAside { until }, Some(SetAsideReason::Hangs)) =
            (&mut self.admission, &self.trouble)
        {
            *until = Duration::ZERO;
        }
    }

    pub fn has_hung(&self) -> bool {
        self.hangs > 0
    }

    fn put_on_probation(&mut self) {
        if self.admission == Admission::Admitted {
            self.admission = Admission::OnProbation;
        }
    }
}
