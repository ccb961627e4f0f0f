//! What always holds between events. The simulation checks it after each fault.

use std::collections::{BTreeMap, BTreeSet};

use super::Dispatch;

impl Dispatch {
    /// # Panics
    /// If the books disagree, or an unplayed slot is neither queued nor leased.
    pub fn assert_invariants(&self) {
        let mut covered: BTreeMap<u64, Vec<bool>> =
            self.rounds.iter().map(|(&id, open)| (id, open.played.clone())).collect();
        let mut cover = |span: super::Span| {
            let slots = covered.get_mut(&span.round).expect("work belongs to an open round");
            span.slots().for_each(|slot| slots[slot as usize] = true);
        };
        for (run, queue) in &self.runs {
            assert_eq!(queue.queued, queue.spans().map(|span| u64::from(span.count)).sum::<u64>());
            let leases = self
                .workers
                .values()
                .flat_map(|worker| &worker.leases)
                .filter(|lease| lease.run == *run);
            assert_eq!(queue.leases, leases.count() as u64);
            assert!(queue.used.is_finite());
            queue.spans().chain(queue.faults.spans()).for_each(&mut cover);
        }
        for (id, worker) in &self.workers {
            assert_eq!(worker.held, worker.leases.iter().map(|lease| lease.threads).sum::<u32>());
            assert_eq!(self.idle.contains(id), !worker.is_leaving && worker.free_threads() > 0);
            let spans: BTreeSet<_> = worker.leases.iter().map(|lease| lease.span).collect();
            assert_eq!(spans.len(), worker.leases.len(), "a worker holds a span once");
            for lease in worker.leases.iter().filter(|lease| !lease.is_trial) {
                assert!(self.rounds[&lease.span.round].holders.contains(&(lease.span, *id)));
                cover(lease.span);
            }
        }
        assert_eq!(
            self.threads,
            self.workers.values().map(|worker| u64::from(worker.introduction.threads)).sum::<u64>()
        );
        for (id, open) in &self.rounds {
            assert_eq!(
                open.missing as usize,
                open.played.iter().filter(|played| !**played).count()
            );
            assert!(open.missing > 0, "a complete round is closed");
            assert!(!covered[id].contains(&false), "a slot of round {id:x} is lost");
            for (span, holder) in &open.holders {
                assert!(self.workers[holder].leases.iter().any(|lease| lease.span == *span));
            }
        }
    }
}
