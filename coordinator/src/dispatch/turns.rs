//! Lets programs take turns on a worker. It keeps one process for each thread, so a batch of another
//! program may cost a start, which can take far longer than the batch.
//!
//! This follows, roughly, which processes each worker has. A program gives up an idle one only after a
//! turn that has paid for its start, or once it has not needed it for as long as a start takes.

use std::collections::BTreeMap;
use std::time::Duration;

use super::ids::WorkerId;

/// A turn is ten times the program's longest batch, within these seconds.
const TURN: (f64, f64) = (2.0, 60.0);
/// The bounds of what a start is taken to cost.
const START: (f64, f64) = (0.2, 6.0);

/// What one episode of a run takes of a worker.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub threads: u32,
    /// The identity of its program, unless it is built in.
    pub program: Option<u64>,
}

/// One program's processes on one worker, counted in threads.
#[derive(Default)]
struct Processes {
    held: u32,
    leased: u32,
    last_started: Duration,
    last_all_busy: Duration,
    /// The seconds of its shortest and its longest batch. Their difference bounds a start.
    batches: Option<(f64, f64)>,
}

impl Processes {
    fn idle(&self) -> u32 {
        self.held.saturating_sub(self.leased)
    }

    fn spare(&self, now: Duration) -> u32 {
        let (shortest, longest) = self.batches.unwrap_or_default();
        let since = |time: Duration| now.saturating_sub(time).as_secs_f64();
        let is_over = since(self.last_started) >= (10.0 * longest).clamp(TURN.0, TURN.1)
            || since(self.last_all_busy) >= (longest - shortest).clamp(START.0, START.1);
        if is_over { self.idle() } else { 0 }
    }
}

#[derive(Default)]
pub struct Turns(BTreeMap<WorkerId, BTreeMap<u64, Processes>>);

impl Turns {
    /// Whether another program has processes on the worker.
    pub fn has_others(&self, id: WorkerId, needs: Needs) -> bool {
        self.others(id, needs).any(|other| other.held > 0)
    }

    /// Whether a free thread of a worker with so many `threads` may play such a batch now.
    pub fn allows(&self, id: WorkerId, threads: u32, needs: Needs, now: Duration) -> bool {
        let kept: u32 = self.others(id, needs).map(|other| other.held - other.spare(now)).sum();
        let own = needs.program.and_then(|program| self.0.get(&id)?.get(&program));
        kept == 0 || kept + own.map_or(0, |own| own.leased) + needs.threads.min(threads) <= threads
    }

    pub fn handle_leased(&mut self, id: WorkerId, threads: u32, needs: Needs, now: Duration) {
        let Some(program) = needs.program else { return };
        let programs = self.0.entry(id).or_default();
        let own = programs.entry(program).or_default();
        own.leased += needs.threads.min(threads);
        if own.leased.min(threads) <= own.held {
            return;
        }
        (own.held, own.last_started) = (own.leased.min(threads), now);
        let mut excess = programs.values().map(|one| one.held).sum::<u32>().saturating_sub(threads);
        let mut by_spare: Vec<_> = programs.values_mut().collect();
        by_spare.sort_by_key(|one| one.spare(now) == 0);
        for one in by_spare {
            let ended = one.idle().min(excess);
            (one.held, excess) = (one.held - ended, excess - ended);
        }
    }

    /// `needs.threads` are those of the lease, and `seconds` is 0 if it had no report.
    pub fn handle_released(&mut self, id: WorkerId, needs: Needs, seconds: f64, now: Duration) {
        let own = needs.program.and_then(|program| self.0.get_mut(&id)?.get_mut(&program));
        let Some(own) = own else { return };
        if own.idle() == 0 {
            own.last_all_busy = now;
        }
        own.leased -= needs.threads;
        if seconds > 0.0 {
            let (shortest, longest) = own.batches.unwrap_or((seconds, seconds));
            own.batches = Some((shortest.min(seconds), longest.max(seconds)));
        }
    }

    pub fn remove_worker(&mut self, id: WorkerId) {
        self.0.remove(&id);
    }

    /// Its last run has ended, and its processes with it.
    pub fn remove_program(&mut self, program: u64) {
        self.0.values_mut().for_each(|programs| _ = programs.remove(&program));
    }

    /// None for a built-in problem, which needs no process.
    fn others(&self, id: WorkerId, needs: Needs) -> impl Iterator<Item = &Processes> {
        let programs = needs.program.and_then(|_| self.0.get(&id)).into_iter().flatten();
        programs.filter(move |(program, _)| Some(**program) != needs.program).map(|(_, one)| one)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dispatch::fixtures::{A, SECOND, START};

    #[test]
    fn a_program_keeps_its_process_for_a_turn_unless_it_leaves_it_idle() {
        let [first, second, built_in] =
            [Some(1), Some(2), None].map(|program| Needs { threads: 1, program });
        let mut turns = Turns::default();
        let mut play = |from: Duration| {
            turns.handle_leased(A, 1, first, from);
            turns.handle_released(A, first, 0.5, from + SECOND / 2);
            let allows = |needs, after| turns.allows(A, 1, needs, from + SECOND / 2 + after);
            assert!(allows(first, START) && allows(built_in, START));
            [allows(second, START), allows(second, SECOND)]
        };
        assert_eq!(
            [play(START), play(4 * SECOND), play(5 * SECOND)],
            [[false, true], [false, true], [true, true]]
        );
        turns.handle_leased(A, 1, second, 6 * SECOND);
        assert!(turns.has_others(A, first) && !turns.has_others(A, second));
    }
}
