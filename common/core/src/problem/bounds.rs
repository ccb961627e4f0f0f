//! The bounds of a problem's named numbers.

use std::collections::HashMap;

use super::{Column, Problem};
use crate::figures::number;
use crate::space::Block;

impl Problem {
    /// Each one's least and greatest value.
    pub fn bounds(&self) -> HashMap<String, (f64, f64)> {
        let chosen = self.notation.numbers();
        if !chosen.is_empty() {
            return chosen.into_iter().map(|one| (one.name, one.gene.bounds())).collect();
        }
        // Where every gene is a number, the two corners of the space name them.
        let (mut least, mut most) = (Vec::new(), Vec::new());
        for block in &self.domain.space.blocks {
            let Block::Genes { gene, length, .. } = *block else { return HashMap::new() };
            if !gene.is_number() {
                return HashMap::new();
            }
            least.extend(std::iter::repeat_n(gene.bounds().0, length));
            most.extend(std::iter::repeat_n(gene.bounds().1, length));
        }
        let ends =
            self.notation.parameters(&least).into_iter().zip(self.notation.parameters(&most));
        ends.filter_map(|((name, min), (_, max))| Some((name, (min.as_f64()?, max.as_f64()?))))
            .collect()
    }

    /// In words, the numbers of a genome that sit on a bound that the user has chosen.
    pub fn on_bounds(&self, genes: &[f64]) -> Vec<String> {
        // Noise keeps a search from settling exactly.
        let share = if self.domain.noisy { 5e-3 } else { 1e-6 };
        let values: HashMap<_, _> = self.notation.parameters(genes).into_iter().collect();
        let on_bound = |Column { name, gene, .. }| {
            let (value, (min, max)) = (values.get(&name)?.as_f64()?, gene.bounds());
            // A constant or a switch is always on one.
            let is_free = max - min > if gene.is_real() { 0.0 } else { 1.0 };
            let scale = |bound: f64| {
                if gene.is_log() { bound } else { (max - min).min(10.0 * bound.abs().max(1.0)) }
            };
            let mut ends = [("min", min), ("max", max)].into_iter().filter(|_| is_free);
            let (key, bound) =
                ends.find(|&(_, bound)| (value - bound).abs() <= share * scale(bound))?;
            Some(format!("`{name}` at its {key} of {}", number(bound)))
        };
        self.notation.numbers().into_iter().filter_map(on_bound).collect()
    }
}
