//! Sends a quick program many requests at once, since waking it for each costs more than its episode.
//!
//! A burst never fails an episode. If anything goes wrong it yields nothing, and from then on
//! episodes are played one by one, where a fault has one possible cause.

use std::sync::atomic::Ordering;
use std::time::Duration;

use archipel_core::episode::Outcome;

use super::{Attempt, Event, Line, Pool, Request, Session, classify};

/// An episode is quick within this time, which is too short to start a child that might read the
/// waiting requests.
const QUICK: Duration = Duration::from_micros(300);
/// The credit that earns a process bursts. It may hold twice as much, to outlast a busy moment.
const CREDIT: u32 = 16;
const MOST_REQUESTS: usize = 1_024;
/// After this long an episode was not quick after all, or the program has lost a request.
const PATIENCE: Duration = Duration::from_secs(5);
/// While more replies than this are due, a nap lets them pile up, which spares a wake-up for each.
const FEW_REPLIES: usize = 8;
const NAP: Duration = Duration::from_micros(100);

impl Pool {
    /// The outcomes of the first requests, or none if no process is known to be quick.
    pub fn burst(
        &self,
        edition: u64,
        requests: impl Iterator<Item = Request>,
        attempt: &Attempt,
    ) -> Vec<Outcome> {
        if attempt.fresh || self.shuns_bursts.load(Ordering::Relaxed) {
            return Vec::new();
        }
        let is_quick =
            |session: &mut Session| session.edition == edition && session.credit >= CREDIT;
        let Some(mut session) = self.idle.lock().pop_if(is_quick) else { return Vec::new() };
        let timeout = Some(attempt.timeout.map_or(PATIENCE, |timeout| timeout.min(PATIENCE)));
        let outcomes =
            session.burst(requests.take(MOST_REQUESTS), &Attempt { timeout, ..*attempt });
        // The episodes shared a folder, which each was promised empty.
        let is_clean = session.process.reset_scratch() == Some(0);
        match outcomes.filter(|_| is_clean) {
            Some(outcomes) => {
                session.note_pace(outcomes.len() as u32, 0);
                self.idle.lock().push(session);
                outcomes
            }
            None => {
                self.shuns_bursts.fetch_or(!attempt.cancel.is_set(), Ordering::Relaxed);
                Vec::new()
            }
        }
    }

    /// Spares tests a dependence on the clock.
    #[cfg(test)]
    pub fn take_for_quick(&self) {
        self.idle.lock().iter_mut().for_each(|session| session.credit = CREDIT);
    }
}

impl Session {
    /// After some episodes that left `litter` entries in the scratch folder.
    pub(super) fn note_pace(&mut self, episodes: u32, litter: usize) {
        self.credit = match (litter, self.process.elapsed() <= QUICK * episodes) {
            (0, true) => (self.credit + episodes).min(2 * CREDIT),
            (0, false) => self.credit.saturating_sub(1),
            _ => 0,
        };
    }

    fn burst(
        &mut self,
        requests: impl Iterator<Item = Request>,
        attempt: &Attempt,
    ) -> Option<Vec<Outcome>> {
        let first = self.id + 1;
        self.begin(requests);
        let count = (self.id + 1 - first) as usize;
        let (mut unsent, mut outcomes) = (&self.request[..], Vec::with_capacity(count));
        while outcomes.len() < count {
            self.process.check(attempt).ok()?;
            let lines = match self.process.wait(&mut unsent) {
                Event::Printed(bytes) => self.lines.push(bytes),
                Event::Exited(_) => return None,
                Event::Nothing => continue,
            };
            for line in lines.split_inclusive(|&byte| byte == b'\n') {
                if let Line::Reply(reply) = classify(line, first + outcomes.len() as u64) {
                    outcomes.push(reply.ok()?);
                }
            }
            if outcomes.len() + FEW_REPLIES < count {
                std::thread::sleep(NAP);
            }
        }
        (outcomes.len() == count).then_some(outcomes)
    }
}
