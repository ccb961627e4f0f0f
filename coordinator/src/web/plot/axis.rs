//! From values to places along one side of a chart.

use archipel_core::figures::{shortened, to_digits};
use archipel_core::statistics::Extent;

const TICKS: f64 = 4.0;
/// The room beyond the outermost values, as a share of the side.
const MARGIN: f64 = 0.04;
const MOST_LABELS: usize = 12;

pub struct Axis {
    pub name: String,
    /// Of the logarithms, on a log scale.
    extent: Extent,
    is_log: bool,
    /// Of a choice: a label for each of the values from 0.
    options: Vec<String>,
}

impl Axis {
    pub fn new(name: &str, values: impl Iterator<Item = f64>, is_log: bool) -> Self {
        let extent =
            Extent::of(values.map(|value| if is_log { libm::log10(value) } else { value }));
        Self { name: name.into(), extent, is_log, options: Vec::new() }
    }

    /// On a log scale if the values span three decades, where a linear one would show only the worst.
    pub fn of_scores(name: &str, values: impl Iterator<Item = f64> + Clone) -> Self {
        let Extent { low, high } = Extent::of(values.clone());
        let least = values.clone().filter(|&value| value > 0.0).fold(f64::MAX, f64::min);
        let is_log = low >= 0.0 && high / 1000.0 > least;
        Self::new(name, values.map(|value| if is_log { value.max(least) } else { value }), is_log)
    }

    pub fn of_options(name: &str, options: Vec<String>) -> Self {
        let extent = Extent { low: -0.5, high: options.len() as f64 - 0.5 };
        Self { name: name.into(), extent, is_log: false, options }
    }

    /// From 0 to 1. A value beyond an end is at that end.
    pub fn share(&self, value: f64) -> f64 {
        let scaled = if self.is_log { libm::log10(value.max(0.0)) } else { value };
        MARGIN + (1.0 - 2.0 * MARGIN) * self.extent.share(scaled).clamp(0.0, 1.0)
    }

    /// Round values, each as its share and its label.
    pub fn ticks(&self) -> Vec<(f64, String)> {
        if !self.options.is_empty() {
            let options =
                self.options.iter().enumerate().step_by(self.options.len().div_ceil(MOST_LABELS));
            let characters = (36 / self.options.len()).clamp(4, 12);
            return options
                .map(|(at, label)| (self.share(at as f64), shortened(label, characters)))
                .collect();
        }
        let Extent { low, high } = self.extent;
        let values = match self.is_log {
            true if high - low >= 2.0 => {
                round_values(low, high, 1.0).into_iter().map(libm::exp10).collect()
            }
            true => round_values(libm::exp10(low), libm::exp10(high), 0.0),
            false => round_values(low, high, 0.0),
        };
        values.into_iter().map(|value| (self.share(value), label(value))).collect()
    }
}

fn round_values(low: f64, high: f64, least_step: f64) -> Vec<f64> {
    let rough = high / TICKS - low / TICKS;
    if rough < f64::MIN_POSITIVE {
        return Vec::from_iter((low <= high).then_some(low));
    }
    let power = libm::exp10(libm::log10(rough).floor());
    let factor =
        [1.0, 2.0, 5.0].into_iter().find(|factor| 1.25 * factor * power >= rough).unwrap_or(10.0);
    let step = (factor * power).max(least_step);
    let first = (low / step - 1e-9).ceil();
    let mut values: Vec<f64> = (0..8)
        .map(|at| (first + f64::from(at)) * step + 0.0)
        .filter(|&value| value - 1e-9 * step <= high)
        .collect();
    values.dedup();
    values
}

fn label(value: f64) -> String {
    match value == 0.0 || (1e-3..1e6).contains(&value.abs()) {
        true => to_digits(value, 9),
        false => format!("{:e}", format!("{value:.8e}").parse().unwrap_or(value)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis) -> Vec<String> {
        axis.ticks().into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn ticks_are_round_on_either_scale() {
        assert_eq!(
            labels(Axis::new("", [-0.31, 0.42].into_iter(), false)),
            ["-0.2", "0", "0.2", "0.4"]
        );
        assert_eq!(
            labels(Axis::new("", [1e-5, 0.1].into_iter(), true)),
            ["1e-5", "1e-4", "0.001", "0.01", "0.1"]
        );
        assert_eq!(
            labels(Axis::of_scores("", [0.0, 0.01, 100.0].into_iter())),
            ["0.01", "0.1", "1", "10", "100"]
        );
        assert_eq!(labels(Axis::new("", [7.0].into_iter(), false)), ["7"]);
        assert_eq!(
            labels(Axis::new("", [f64::MIN, f64::MAX].into_iter(), false)),
            ["-1e308", "0", "1e308"]
        );
    }
}
