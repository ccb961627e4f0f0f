//! How a surface picks among the options of one choice.

use archipel_core::random::Stream;
use serde::{Deserialize, Serialize};

use crate::model::ridge::Estimate;

/// An effect is drawn with this share of its error (Thompson, 1933).
const DOUBT: f64 = 0.4;
/// The lead of a start's option before any result is known, in temperatures.
const START_LEAD: f64 = 2.0;

#[derive(Clone, Serialize, Deserialize)]
pub struct Choice {
    /// What each option adds to the cost, in temperatures.
    effects: Vec<Estimate>,
    start: Option<usize>,
}

fn least(costs: impl Iterator<Item = f64>) -> usize {
    costs.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(option, _)| option)
}

impl Choice {
    pub fn new(options: usize, start: Option<usize>) -> Self {
        let mut choice = Self { effects: vec![Estimate::default(); options], start };
        choice.follow(&mut std::iter::repeat(Estimate::default()), 1.0);
        choice
    }

    pub fn options(&self) -> usize {
        self.effects.len()
    }

    /// Takes the next of the fitted effects. A start's option keeps the share `trust` of its lead.
    pub fn follow(&mut self, fitted: &mut impl Iterator<Item = Estimate>, trust: f64) {
        self.effects.iter_mut().zip(fitted).for_each(|(effect, fitted)| *effect = fitted);
        self.start.inspect(|&option| self.effects[option].value -= trust * START_LEAD);
    }

    pub fn best(&self) -> usize {
        least(self.effects.iter().map(|effect| effect.value))
    }

    /// With Gumbel's noise, the chance of an option falls exponentially with its effect.
    pub fn draw(&self, stream: &mut Stream) -> usize {
        least(self.effects.iter().map(|Estimate { value, error }| {
            value + DOUBT * error * stream.normal() + libm::log(-libm::log(stream.unit()))
        }))
    }
}
