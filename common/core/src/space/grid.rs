//! Numbers that go in steps.

use super::Gene;
use crate::random::Stream;

/// The values `origin + index * step`, as a person would write them: 0.3, not 0.30000000000000004.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// Both in units of `1 / scale`, in which they are whole numbers if they have few enough decimals.
    origin: f64,
    step: f64,
    scale: f64,
}

impl Grid {
    pub fn new(origin: f64, step: f64) -> Self {
        // Powers of ten are exact up to the 22nd.
        let mut scales = std::iter::successors(Some(1.0), |scale| Some(10.0 * scale)).take(23);
        let is_whole = |number: f64, scale: f64| (number * scale).round() / scale == number;
        match scales.find(|&scale| is_whole(origin, scale) && is_whole(step, scale)) {
            Some(scale) => {
                Self { origin: (origin * scale).round(), step: (step * scale).round(), scale }
            }
            None => Self { origin, step, scale: 1.0 },
        }
    }

    pub fn step(self) -> f64 {
        self.step / self.scale
    }

    pub fn value(self, index: f64) -> f64 {
        (self.origin + index * self.step) / self.scale + 0.0
    }

    /// Of the nearest value.
    pub fn index(self, value: f64) -> f64 {
        ((value * self.scale - self.origin) / self.step).round() + 0.0
    }

    pub fn nearest(self, value: f64) -> f64 {
        self.value(self.index(value))
    }
}

/// All that one gene may hold. With a grid, the gene's bounds lie on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Values {
    pub gene: Gene,
    pub grid: Option<Grid>,
}

impl Values {
    pub fn is_constant(self) -> bool {
        let (min, max) = self.gene.bounds();
        min == max
    }

    /// Whether they can be listed.
    pub fn is_finite(self) -> bool {
        !self.gene.is_real() || self.grid.is_some() || self.is_constant()
    }

    pub fn nearest(self, value: f64) -> f64 {
        let (min, max) = self.gene.bounds();
        let legal = match self.grid {
            Some(grid) => grid.nearest(value),
            None if self.gene.is_real() => value,
            None => value.round(),
        };
        legal.clamp(min, max) + 0.0
    }

    pub fn sample(self, stream: &mut Stream) -> f64 {
        self.nearest(self.gene.sample(stream))
    }

    /// The first value beyond `value`, upwards for a `direction` of 1 and downwards for -1.
    pub fn beyond(self, value: f64, direction: f64) -> Option<f64> {
        let grid = self.grid.or((!self.gene.is_real()).then(|| Grid::new(0.0, 1.0)));
        let next = match grid {
            Some(grid) if (grid.nearest(value) - value) * direction > 0.0 => grid.nearest(value),
            Some(grid) => grid.value(grid.index(value) + direction),
            None if direction > 0.0 => value.next_up(),
            None => value.next_down(),
        };
        (self.gene.contains(next) && next != value).then_some(next)
    }
}
