//! A random schedule of a sensible shape.

use super::super::lawn::Action;
use super::super::level::Level;
use super::super::schedule::Timing;
use super::ScheduleEditor;

impl ScheduleEditor<'_> {
    /// Each lane gets a cheap attacker in the order of the attacks, and later two more, with
    /// producers in between that grow dearer.
    pub fn sample(&mut self) {
        let Level { lanes, columns, .. } = *self.level;
        let mut order: Vec<usize> = (0..lanes).collect();
        order.sort_by_key(|&lane| {
            self.level.known.iter().position(|spawn| spawn.lane == lane).unwrap_or(usize::MAX)
        });
        let mut free: Vec<usize> = (0..lanes * columns).collect();
        self.stream.shuffle(&mut free);
        // Cells near the house are the safest, so they tend to be taken first.
        free.sort_by_cached_key(|cell| cell % columns + self.stream.below(3));
        for draws in [12, 1, 1] {
            for &lane in &order {
                let producers = self.stream.below(3);
                for is_producer in std::iter::repeat_n(true, producers).chain([false]) {
                    let place = free.iter().position(|cell| is_producer || cell / columns == lane);
                    let Some(cell) = place.map(|place| free.remove(place)) else { continue };
                    let level = self.level;
                    let plants = (0..draws).map(|_| self.plant_that(is_producer));
                    let plant = plants.min_by_key(|&plant| level.cost(plant)).unwrap_or(0);
                    let (lane, column) = (cell / columns, cell % columns);
                    self.actions.push(Action { second: 0, plant, lane, column });
                }
            }
        }
        if self.timing == Timing::Exact {
            self.time_by_income();
        }
    }

    /// Sets each second to somewhat after the action could be paid if no plant were ever bitten.
    fn time_by_income(&mut self) {
        let (mut second, mut sun, mut income) = (0.0, f64::from(self.level.sun), 1e-9);
        for action in &mut self.actions {
            let kind = &self.level.plants[action.plant];
            let lack = (f64::from(kind.cost) - sun).max(0.0);
            second += lack / income;
            sun += lack - f64::from(kind.cost);
            income += if kind.is_producer() { 1.0 / f64::from(kind.period) } else { 0.0 };
            action.second = (1.3 * second) as i32;
        }
    }
}
