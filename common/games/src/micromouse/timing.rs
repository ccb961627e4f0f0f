//! How long the mouse takes over things, and the score that follows.

use archipel_core::input::{Invalid, Table};

use super::maze::{Direction, SIDES};

/// In seconds.
pub struct Timing {
    /// One move while exploring.
    pub step: f64,
    pub quarter_turn: f64,
    pub about_turn: f64,
    pub flood: f64,
    /// A straight of the sprint, by its length in cells.
    pub straights: Vec<f64>,
    run_divisor: f64,
}

impl Timing {
    pub fn read(settings: &mut Table) -> Result<Self, Invalid> {
        let mut positive =
            |key, default, about| settings.number(key, default, 0.001..=1000.0, about);
        let cell = positive("cell_length", 0.18, "A cell's side, in metres")?;
        let explore_speed = positive("explore_speed", 0.5, "Speed while exploring, in m/s")?;
        let turn_speed =
            positive("turn_speed", 0.5, "Speed at both ends of a sprint's straight, in m/s")?;
        let top_speed = positive("top_speed", 3.0, "The sprint's top speed, in m/s")?;
        let acceleration =
            positive("acceleration", 3.0, "The sprint's acceleration and braking, in m/s²")?;
        if top_speed < turn_speed {
            let message = format!("{top_speed} is below `turn_speed`, which is {turn_speed}");
            return Err(settings.invalid("top_speed", message, "raise it, or lower `turn_speed`"));
        }
        let straight = |cells: usize| {
            let length = cells as f64 * cell;
            let peak = (turn_speed * turn_speed + acceleration * length).sqrt().min(top_speed);
            let ramps = (peak * peak - turn_speed * turn_speed) / acceleration;
            2.0 * (peak - turn_speed) / acceleration + (length - ramps).max(0.0) / peak
        };
        let mut seconds = |key, default, about| settings.number(key, default, 0.0..=1000.0, about);
        Ok(Self {
            step: cell / explore_speed,
            quarter_turn: seconds("turn_time", 0.2, "Seconds that a quarter turn adds")?,
            about_turn: seconds("about_turn_time", 0.6, "Seconds that an about-turn adds")?,
            flood: seconds("flood_time", 0.05, "Seconds that a flood adds")?,
            straights: (0..*SIDES.end()).map(straight).collect(),
            run_divisor: settings.number(
                "run_divisor",
                30.0,
                0.001..=1e9,
                "The score is the sprint plus the whole time in the maze over this",
            )?,
        })
    }

    pub fn turn(&self, from: Direction, to: Direction) -> f64 {
        match to {
            _ if to == from => 0.0,
            _ if to == from.back() => self.about_turn,
            _ => self.quarter_turn,
        }
    }

    pub fn score(&self, exploring: f64, sprint: f64) -> f64 {
        sprint + (exploring + sprint) / self.run_divisor
    }

    /// A time that no sprint reaches: a turn in every cell of the maze.
    pub fn forfeit(&self, cells: usize) -> f64 {
        self.about_turn + cells as f64 * (self.straights[1] + self.quarter_turn)
    }
}
