//! Shares the workers' time equally among runs: the run that has had the least goes next.

use std::collections::BTreeMap;

use super::ids::RunId;

/// The thread-seconds that a run may save up while it has nothing to hand out.
const MOST_CREDIT: f64 = 2.0;

/// A run that competes for the next batch.
pub struct Demand {
    pub run: RunId,
    pub leases: u64,
    pub is_cost_known: bool,
}

#[derive(Default)]
pub struct FairShares {
    /// The thread-seconds that each run has had.
    used: BTreeMap<RunId, f64>,
    /// The most that any run had had when it was served, like the virtual time of fair queueing.
    /// A run that is new or was idle starts from here, so it cannot starve the others to catch up.
    virtual_time: f64,
}

impl FairShares {
    pub fn add_run(&mut self, run: RunId) {
        self.used.insert(run, self.virtual_time);
    }

    pub fn remove_run(&mut self, run: RunId) {
        self.used.remove(&run);
    }

    /// Call it when a run gets new work.
    pub fn limit_credit(&mut self, run: RunId) {
        self.used.entry(run).and_modify(|used| *used = used.max(self.virtual_time - MOST_CREDIT));
    }

    /// Charges a batch's expected thread-seconds as it is handed out.
    pub fn charge(&mut self, run: RunId, expected: f64) {
        self.used.entry(run).and_modify(|used| {
            self.virtual_time = self.virtual_time.max(*used);
            *used += expected;
        });
    }

    /// Replaces a charge by what the batch really took.
    pub fn correct(&mut self, run: RunId, expected: f64, actual: f64) {
        self.used.entry(run).and_modify(|used| *used += actual - expected);
    }

    /// The run to serve. One whose cost is not known may have episodes that take hours, so it
    /// goes last once it holds an equal share of the threads.
    pub fn next(&self, demands: impl Iterator<Item = Demand>, threads: u64) -> Option<RunId> {
        let equal_share = threads.div_ceil(self.used.len().max(1) as u64);
        let ranks = demands.map(|Demand { run, leases, is_cost_known }| {
            (!is_cost_known && leases >= equal_share, self.used[&run], run)
        });
        ranks.reduce(|best, rank| if rank < best { rank } else { best }).map(|(.., run)| run)
    }

    pub fn assert_invariants(&self) {
        assert!(self.used.values().all(|used| used.is_finite()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RUNS: [RunId; 2] = [RunId(1), RunId(2)];

    /// Serves both runs so many batches of these costs, and counts each run's.
    fn serve(shares: &mut FairShares, batches: usize, costs: [f64; 2]) -> [u32; 2] {
        let mut counts = [0; 2];
        for _ in 0..batches {
            let demands = RUNS.map(|run| Demand { run, leases: 0, is_cost_known: true });
            let run = shares.next(demands.into_iter(), 8).unwrap();
            let index = usize::from(run == RUNS[1]);
            shares.charge(run, 1.0);
            shares.correct(run, 1.0, costs[index]);
            counts[index] += 1;
        }
        counts
    }

    fn two_runs() -> FairShares {
        let mut shares = FairShares::default();
        RUNS.into_iter().for_each(|run| shares.add_run(run));
        shares
    }

    #[test]
    fn runs_get_equal_time_and_not_equal_batches() {
        assert_eq!(serve(&mut two_runs(), 50, [1.0, 4.0]), [40, 10]);
    }

    #[test]
    fn a_run_that_was_idle_has_little_credit_and_a_new_one_has_none() {
        let mut shares = two_runs();
        (0..100).for_each(|_| shares.charge(RUNS[0], 1.0));
        shares.limit_credit(RUNS[1]);
        assert_eq!(serve(&mut shares, 9, [1.0, 1.0]), [3, 6]);
        shares.remove_run(RUNS[1]);
        shares.add_run(RUNS[1]);
        assert_eq!(serve(&mut shares, 9, [1.0, 1.0]), [4, 5]);
    }

    #[test]
    fn a_run_of_unknown_cost_goes_last_once_it_has_its_share_of_threads() {
        let next = |leases| {
            let demands = RUNS.map(|run| Demand { run, leases, is_cost_known: run == RUNS[1] });
            two_runs().next(demands.into_iter(), 8)
        };
        assert_eq!([next(3), next(4)], RUNS.map(Some));
    }
}
