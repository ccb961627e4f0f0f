//! A running run on standard error: a bar on a terminal, and plain lines elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use archipel_coordinator::status::{State, Status};
use archipel_core::input::printable;
use indicatif::{ProgressBar, ProgressStyle};

use super::run::score;
use super::{count, duration};
use crate::console::{logs_json, tell};

const BAR_STEPS: u64 = 1000;
/// A notice is told once it has stood this long, since most at the start clear by themselves.
const NOTICE_DELAY: Duration = Duration::from_secs(1);

pub struct Progress {
    bar: ProgressBar,
    began: Instant,
    next_line: Duration,
    /// The present notices, each with when it appeared.
    notices: BTreeMap<String, Instant>,
    /// One that comes back is not told again.
    told: BTreeSet<String>,
    has_told_of_failures: bool,
}

impl Progress {
    pub fn new() -> Self {
        let style =
            ProgressStyle::with_template("{bar:20} {wide_msg}").expect("the template is sound");
        let bar = if logs_json() {
            ProgressBar::hidden()
        } else {
            ProgressBar::new(BAR_STEPS).with_style(style)
        };
        Self {
            bar,
            began: Instant::now(),
            next_line: Duration::ZERO,
            notices: BTreeMap::new(),
            told: BTreeSet::new(),
            has_told_of_failures: false,
        }
    }

    pub fn show(&mut self, status: &Status) {
        self.tell_news(status);
        let (line, elapsed) = (line(status), self.began.elapsed());
        if !self.bar.is_hidden() {
            self.bar.set_position((status.progress.unwrap_or(0.0) * BAR_STEPS as f64) as u64);
            self.bar.set_message(printable(&line));
        } else if elapsed >= self.next_line {
            // Ever less often, so that the log of a week stays readable.
            self.next_line =
                elapsed + (elapsed / 5).clamp(Duration::from_secs(2), Duration::from_secs(300));
            tell(&line);
        }
    }

    /// Writes above the bar.
    pub fn aside(&self, write: impl FnOnce()) {
        self.bar.suspend(write);
    }

    fn tell_news(&mut self, status: &Status) {
        let earlier = std::mem::take(&mut self.notices);
        for notice in status.notices.iter().chain(&status.error) {
            let since = earlier.get(notice).copied().unwrap_or_else(Instant::now);
            self.notices.insert(notice.clone(), since);
            if since.elapsed() >= NOTICE_DELAY && self.told.insert(notice.clone()) {
                self.aside(|| tell(&format!("Note: {notice}")));
            }
        }
        if let Some(failure) = status.recent_failures.last().filter(|_| !self.has_told_of_failures)
        {
            self.aside(|| {
                tell(&format!(
                    "Note: a candidate failed, and the search goes on: {}",
                    failure.cause
                ))
            });
            self.has_told_of_failures = true;
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn line(status: &Status) -> String {
    let ahead = match status.seconds_left {
        _ if status.state == State::Paused => ", paused".into(),
        _ if status.waiting => ", waiting for a worker".into(),
        left => {
            let left =
                left.map_or(String::new(), |seconds| format!(", {} left", duration(seconds)));
            format!("{}{left}", if status.stopped_by.is_some() { ", validating" } else { "" })
        }
    };
    format!(
        "Run {}: generation {}, {}{}, {}{ahead}",
        status.run,
        count(status.counts.generations),
        if status.found_front().is_some() { "" } else { "best " },
        score(status),
        duration(status.seconds)
    )
}
