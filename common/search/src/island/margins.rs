//! Keeps a search away from the edge of a noisy constraint. A genome is feasible only if all its episodes are,
//! and a search that went by single episodes would settle where half of them fail.

use std::borrow::Cow;
use std::collections::VecDeque;

use archipel_core::domain::Domain;
use archipel_core::fitness::Evaluation;
use archipel_core::statistics::mean;
use serde::{Deserialize, Serialize};

/// A value is compared with the mean of so many before it.
const USUAL: usize = 8;
/// A margin is this many times the largest of so many surprises. With normal noise that is about 3.5 deviations.
const SAFETY: f64 = 1.3;
const SURPRISES: usize = 64;
/// The largest of a few is smaller, so this over their number is added to the factor.
const FEW: f64 = 12.0;

/// One for each declared inequality, once the recommendation has played.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Margins(Vec<Margin>);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Margin {
    /// The recommendation's latest values.
    values: VecDeque<f64>,
    /// How far each has risen above the usual value, if that took it into the margin. A constraint without
    /// noise gives few of those, since the search itself keeps out of the margin.
    surprises: VecDeque<f64>,
}

impl Margin {
    fn width(&self) -> f64 {
        let safety = SAFETY + FEW / self.surprises.len().max(1) as f64;
        safety * self.surprises.iter().copied().fold(0.0, f64::max)
    }

    /// `value` is a mean over so many episodes, and one of them varies more.
    fn learn(&mut self, value: f64, episodes: u32) {
        if !self.values.is_empty() {
            let rise =
                (value - mean(self.values.iter().copied())) * f64::from(episodes.max(1)).sqrt();
            self.surprises.push_front(if value + self.width() > 0.0 { rise } else { 0.0 });
            self.surprises.truncate(SURPRISES);
        }
        self.values.push_front(value);
        self.values.truncate(USUAL);
    }
}

impl Margins {
    /// Takes a generation, whose first candidate is the recommendation.
    pub fn learn(&mut self, domain: &Domain, played: &[Evaluation]) {
        // The parents of a front play again in every generation, which weeds out those that fail.
        if domain.noisy && !domain.has_front() && !played[0].fitness.is_failed() {
            self.0.resize_with(domain.constraints.inequalities, Margin::default);
            let values = self.0.iter_mut().zip(&played[0].values);
            values.for_each(|(margin, &value)| margin.learn(value, played[0].episodes));
        }
    }

    /// Adds to each violation how far its values lie within the margins.
    pub fn tighten(&self, played: &mut Cow<[Evaluation]>) {
        for (at, width) in self.0.iter().map(Margin::width).enumerate() {
            for one in played.to_mut() {
                let within = one.values.get(at).map(|value| (value + width).max(0.0).min(width));
                one.fitness.violation += within.unwrap_or(0.0);
            }
        }
    }
}
