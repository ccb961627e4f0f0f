//! Path-finding over a cost matrix, by A*.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::creep::Creep;
use super::map::{Ground, Map, Spot};

/// A tile of this cost cannot be entered.
pub const BLOCKED: u8 = 255;
/// After this many tiles, a search settles for the way to the one that came nearest.
const MAX_TILES: usize = 2_000;

pub struct PathFinder<'a> {
    map: &'a Map,
    /// For each tile, 8 times the cost of the way there plus the rank of that way's first step.
    /// So among the cheapest ways, the one that starts most directly wins.
    keys: Vec<u32>,
    touched: Vec<usize>,
    /// By the estimated key of the whole way, then by the nearness to the goal.
    open: BinaryHeap<Reverse<(u64, Spot)>>,
}

impl<'a> PathFinder<'a> {
    pub fn new(map: &'a Map) -> Self {
        let keys = vec![u32::MAX; map.tiles()];
        Self { map, keys, touched: Vec::new(), open: BinaryHeap::new() }
    }

    /// The first step of the way that takes this creep the fewest ticks.
    pub fn quickest(&mut self, creep: &Creep, goal: Spot, taken: &[Spot]) -> Option<Spot> {
        let [plain, swamp] = [Ground::Plain, Ground::Swamp]
            .map(|ground| creep.pace(ground).min(u32::from(BLOCKED) - 1) as u8);
        let (map, costs) = (self.map, [plain, swamp, BLOCKED]);
        self.first_step(creep.spot, goal, plain, |spot| {
            let is_taken = spot != goal && taken.contains(&spot);
            if is_taken { BLOCKED } else { costs[map.ground(spot) as usize] }
        })
    }

    /// The first step of the cheapest way. No tile costs less than `least`, and walls are blocked.
    pub fn first_step(
        &mut self,
        from: Spot,
        goal: Spot,
        least: u8,
        cost: impl Fn(Spot) -> u8,
    ) -> Option<Spot> {
        self.touched.drain(..).for_each(|index| self.keys[index] = u32::MAX);
        self.open.clear();
        let mut steps = from.neighbours();
        steps.sort_by_key(|step| step.squared(goal));
        let estimate = |key: u32, spot: Spot| {
            let whole = key + 8 * u32::from(least) * spot.range(goal) as u32;
            u64::from(whole) << 32 | spot.squared(goal) as u64
        };
        let offer = |finder: &mut Self, spot: Spot, before: u32| {
            let index = finder.map.index(spot);
            if before + 8 * u32::from(least) >= finder.keys[index] {
                return;
            }
            let cost = cost(spot);
            let key = before + 8 * u32::from(cost);
            if cost != BLOCKED && key < finder.keys[index] {
                finder.keys[index] = key;
                finder.touched.push(index);
                finder.open.push(Reverse((estimate(key, spot), spot)));
            }
        };
        (0..).zip(steps).for_each(|(rank, step)| offer(self, step, rank));
        let (mut nearest, mut first) = (from.squared(goal), None);
        while nearest > 0 && self.touched.len() < MAX_TILES {
            let Some(Reverse((estimated, spot))) = self.open.pop() else { break };
            let key = self.keys[self.map.index(spot)];
            if estimated == estimate(key, spot) {
                if spot.squared(goal) < nearest {
                    (nearest, first) = (spot.squared(goal), Some(steps[key as usize % 8]));
                }
                spot.neighbours().into_iter().for_each(|next| offer(self, next, key));
            }
        }
        first
    }
}
