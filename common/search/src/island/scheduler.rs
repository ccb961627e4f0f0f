//! Shares an island's candidates among its parts, and keeps the account of who has gained.
//!
//! With each turn every part earns its share as credit, and the part with the most pays one for the turn.
//! So the turns follow the shares as closely as whole numbers can, with no luck.

use archipel_core::fitness::{Evaluation, Fitness};
use serde::{Deserialize, Serialize};

/// A gain in cost below this share of its size earns nothing, since only polishing makes such gains.
const WORTHWHILE: f64 = 1e-7;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Scheduler {
    /// The candidates that it has shared out.
    pub evaluations: u64,
    /// For each part, the turns that it is owed.
    credits: Vec<f64>,
    /// One for each row of the recipe, as far as they have been used.
    accounts: Vec<Account>,
    /// The part that has found the island's best.
    pub leader: Option<usize>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Account {
    /// How many emitters the row has begun.
    pub begun: u32,
    /// Its evaluations since it last gained.
    pub idle: u64,
    /// The best fitness that it has found, or begun from.
    best: Option<Fitness>,
}

fn is_gain(old: Fitness, new: Fitness) -> bool {
    new < old
        && (new.violation < old.violation || old.cost - new.cost > WORTHWHILE * old.cost.abs())
}

impl Scheduler {
    /// For each part, how many of `candidates` it gets, in turns of `turn` candidates each. A part whose
    /// share is 0 gets none.
    pub fn allot(&mut self, shares: &[f64], candidates: usize, turn: usize) -> Vec<usize> {
        let (mut counts, total) = (vec![0; shares.len()], shares.iter().sum::<f64>());
        self.credits.resize(shares.len(), 0.0);
        for given in (0..candidates).step_by(turn).filter(|_| total > 0.0) {
            let credits = &mut self.credits;
            credits.iter_mut().zip(shares).for_each(|(credit, share)| *credit += share / total);
            let active = (0..shares.len()).filter(|&part| shares[part] > 0.0);
            let part = active.max_by(|&a, &b| credits[a].total_cmp(&credits[b])).unwrap_or(0);
            credits[part] -= 1.0;
            counts[part] += turn.min(candidates - given);
        }
        counts
    }

    pub fn account(&self, row: usize) -> Account {
        self.accounts.get(row).copied().unwrap_or_default()
    }

    /// Whether the island's `best` is clearly better than all that the row has had.
    pub fn is_unrefined(&self, row: usize, best: Fitness) -> bool {
        is_gain(self.account(row).best.unwrap_or(Fitness::FAILED), best)
    }

    /// The row has tried to begin an emitter, while this was the island's best.
    pub fn handle_beginning(&mut self, row: usize, best: Fitness) {
        let account = self.account_mut(row);
        (account.begun, account.best) = (account.begun.saturating_add(1), Some(best));
    }

    /// The row has wasted this many candidates, as on an emitter that could not begin.
    pub fn charge(&mut self, row: usize, candidates: usize) {
        self.account_mut(row).idle += candidates as u64;
    }

    /// Takes a part's results, and brings the island's `best` up to date with them.
    pub fn handle_results(
        &mut self,
        part: usize,
        row: usize,
        results: &[Evaluation],
        best: &mut Fitness,
    ) {
        let (before, account) = (*best, self.account_mut(row));
        for &Evaluation { fitness, .. } in results {
            account.idle = if is_gain(*best, fitness) { 0 } else { account.idle + 1 };
            account.best = Some(account.best.map_or(fitness, |own| own.min(fitness)));
            *best = fitness.min(*best);
        }
        if *best < before {
            self.leader = Some(part);
        }
    }

    fn account_mut(&mut self, row: usize) -> &mut Account {
        self.accounts.resize(self.accounts.len().max(row + 1), Account::default());
        &mut self.accounts[row]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn results<const N: usize>(costs: [f64; N]) -> [Evaluation; N] {
        costs.map(|cost| Evaluation::new(vec![cost].into(), Fitness { violation: 0.0, cost }))
    }

    #[test]
    fn candidates_follow_the_shares_within_one() {
        let mut scheduler = Scheduler::default();
        assert_eq!(scheduler.allot(&[1.0, 0.0, 3.0], 8, 1), [2, 0, 6]);
        assert_eq!(scheduler.allot(&[0.0; 3], 8, 1), [0; 3]);
    }

    #[test]
    fn whole_generations_go_by_turns_and_a_small_share_gets_its_own_in_time() {
        let mut scheduler = Scheduler::default();
        let turns: Vec<_> = (0..100).map(|_| scheduler.allot(&[0.98, 0.02], 10, 10)).collect();
        assert!(turns.iter().all(|counts| counts == &[10, 0] || counts == &[0, 10]));
        assert_eq!(turns.iter().map(|counts| counts[1]).sum::<usize>(), 20);
    }

    #[test]
    fn only_a_worthwhile_gain_ends_idleness_and_leaves_something_to_refine() {
        let (mut scheduler, mut best) = (Scheduler::default(), Fitness::FAILED);
        scheduler.handle_results(0, 0, &results([9.0, 5.0, 7.0]), &mut best);
        scheduler.handle_results(2, 1, &results([6.0, 5.0 - 1e-9]), &mut best);
        assert_eq!([0, 1].map(|row| scheduler.account(row).idle), [1, 2]);
        assert!(scheduler.leader == Some(2) && !scheduler.is_unrefined(0, best));

        scheduler.handle_results(2, 1, &results([4.0]), &mut best);
        assert!(scheduler.account(1).idle == 0 && scheduler.is_unrefined(0, best));
        scheduler.handle_beginning(0, best);
        assert!(scheduler.account(0).begun == 1 && !scheduler.is_unrefined(0, best));
    }
}
