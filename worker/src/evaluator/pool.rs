//! A worker's evaluator processes, over all its runs: at most one for each thread.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::persistent::PersistentProcess;

/// A program is known here by its [identity](archipel_core::program::Program::identity).
pub struct ProcessPool {
    threads: u32,
    state: Mutex<PoolState>,
    /// Wakes those that wait for a slot.
    changed: Condvar,
}

#[derive(Default)]
struct PoolState {
    /// Each with its program. The one that has waited longest is first.
    idle: Vec<(u64, PersistentProcess)>,
    slots: BTreeSet<u32>,
    /// The threads that those slots stand for.
    taken: u32,
    /// How many runs have each program.
    runs: BTreeMap<u64, usize>,
}

/// The right to have one process. Its number is unique among the pool's living ones.
pub(super) struct Slot {
    pool: Arc<ProcessPool>,
    pub number: u32,
    threads: u32,
}

impl ProcessPool {
    pub fn new(threads: u32) -> Arc<Self> {
        Arc::new(Self { threads, state: Mutex::default(), changed: Condvar::new() })
    }

    pub(super) fn add_run(&self, program: u64) {
        *self.state.lock().runs.entry(program).or_default() += 1;
    }

    /// A program's processes end with its last run.
    pub(super) fn remove_run(&self, program: u64) {
        let mut state = self.state.lock();
        state.runs.entry(program).and_modify(|runs| *runs -= 1);
        state.runs.retain(|_, runs| *runs > 0);
        if !state.runs.contains_key(&program) {
            let ended = state.idle.extract_if(.., |(other, _)| *other == program);
            let ended = ended.map(|(_, process)| process).collect();
            drop(state);
            PersistentProcess::dismiss(ended);
        }
    }

    /// The program's idle process that played last, if it is wanted.
    pub(super) fn take(
        &self,
        program: u64,
        is_wanted: impl Fn(&PersistentProcess) -> bool,
    ) -> Option<PersistentProcess> {
        let idle = &mut self.state.lock().idle;
        let position = idle.iter().rposition(|(other, _)| *other == program)?;
        is_wanted(&idle[position].1).then(|| idle.remove(position).1)
    }

    pub(super) fn put_back(&self, program: u64, process: PersistentProcess) {
        self.state.lock().idle.push((program, process));
        self.changed.notify_all();
    }

    /// Makes room for a process that takes so many threads, by ending idle ones.
    pub(super) fn slot(self: &Arc<Self>, threads: u32) -> Slot {
        let (mut state, threads) = (self.state.lock(), threads.min(self.threads));
        while state.taken + threads > self.threads {
            if state.idle.is_empty() {
                self.changed.wait(&mut state);
            } else {
                let (_, oldest) = state.idle.remove(0);
                MutexGuard::unlocked(&mut state, || PersistentProcess::dismiss(vec![oldest]));
            }
        }
        let number = (0..self.threads).find(|number| !state.slots.contains(number)).unwrap_or(0);
        state.slots.insert(number);
        state.taken += threads;
        Slot { pool: self.clone(), number, threads }
    }

    #[cfg(test)]
    pub(super) fn mark_quick(&self) {
        self.state.lock().idle.iter_mut().for_each(|(_, process)| process.mark_quick());
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut state = self.pool.state.lock();
        state.slots.remove(&self.number);
        state.taken -= self.threads;
        self.pool.changed.notify_all();
    }
}
