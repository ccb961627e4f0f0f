//! How conditions share out a term's variance. A parameter counts only where it is active, and a choice
//! also for those that it switches on and off.

use archipel_core::problem::{Column, Problem};
use archipel_core::random::Stream;

const DRAWS: usize = 2000;

/// Which columns are active in a genome.
type Mask = Vec<bool>;

pub struct Activity {
    /// Of random genomes.
    masks: Vec<Mask>,
    /// Each column that switches others, and the masks after it is drawn anew.
    switches: Vec<(usize, Vec<Mask>)>,
}

impl Activity {
    /// `any` is a genome of the problem.
    pub fn new(problem: &Problem, columns: &[Column], any: &[f64]) -> Self {
        if problem.rules.conditions.is_empty() {
            return Self { masks: vec![vec![true; columns.len()]], switches: Vec::new() };
        }
        let mut stream = Stream::new(0);
        let mask = |genes: &[f64]| -> Mask {
            problem.column_values(columns, genes).map(|value| value.is_some()).collect()
        };
        let mut genomes = vec![any.to_vec(); DRAWS];
        for genes in &mut genomes {
            columns.iter().for_each(|one| genes[one.place] = one.gene.sample(&mut stream));
        }
        let masks: Vec<Mask> = genomes.iter().map(|genes| mask(genes)).collect();
        let mut switches = Vec::new();
        for (at, column) in columns.iter().enumerate() {
            let redraw = |genes: &Vec<f64>| {
                let mut genes = genes.clone();
                genes[column.place] = column.gene.sample(&mut stream);
                mask(&genes)
            };
            let after: Vec<Mask> = genomes.iter().map(redraw).collect();
            switches.extend((after != masks).then_some((at, after)));
        }
        Self { masks, switches }
    }

    /// The pairs of which one switches the other, the lower column first.
    pub fn dependent_pairs(&self) -> Vec<[usize; 2]> {
        let mut pairs = Vec::new();
        for (switch, after) in &self.switches {
            let changes =
                |other: &usize| self.masks.iter().zip(after).any(|(a, b)| a[*other] != b[*other]);
            let others = (0..self.masks[0].len()).filter(changes);
            pairs.extend(others.map(|other| [other.min(*switch), other.max(*switch)]));
        }
        pairs
    }

    /// For a term of these columns whose weight is 1: what it adds to whose total effect, which is half the mean
    /// square of what drawing that column anew changes (Jansen, 1999).
    pub fn credits(&self, term: &[usize]) -> Vec<(usize, f64)> {
        let is_on = |mask: &Mask| term.iter().all(|&column| mask[column]);
        let share = |count: usize| count as f64 / self.masks.len() as f64;
        let on = share(self.masks.iter().filter(|mask| is_on(mask)).count());
        let switched = self.switches.iter().map(|(switch, after)| {
            let changes = self.masks.iter().zip(after).filter(|(a, b)| is_on(a) != is_on(b));
            (*switch, share(changes.count()) / 2.0)
        });
        term.iter().map(|&column| (column, on)).chain(switched).filter(|one| one.1 > 0.0).collect()
    }
}
