//! The encirclement test: whether our creeps get everywhere first that an enemy can get to.

use super::creep::Creep;
use super::map::{Ground, Map, Spot};

/// An enemy that has nowhere to go.
#[derive(Clone, Debug, PartialEq)]
pub struct Encircled {
    /// The tiles that it reaches.
    pub tiles: Vec<Spot>,
    /// The ids (1, 2, 4, …) of our creeps that reach any of them.
    pub committed: u8,
}

/// Keeps its marks between tests, all cleared, so that a test touches only the tiles reached.
pub struct Encirclement<'a> {
    map: &'a Map,
    marks: Vec<u8>,
    marked: Vec<Spot>,
    /// The tiles from which a creep can step on, by the tick after which it can.
    ready: Vec<Vec<Spot>>,
}

/// The mark of the enemy, above the ids of our creeps.
const ENEMY: u8 = 1 << 7;

impl<'a> Encirclement<'a> {
    pub fn new(map: &'a Map) -> Self {
        Self { map, marks: vec![0; map.tiles()], marked: Vec::new(), ready: Vec::new() }
    }

    /// Walls and fatigue count, and other creeps are not in the way. A horizon of 0 finds nothing.
    pub fn test(&mut self, ours: &[Creep], enemy: &Creep, horizon: u32) -> Option<Encircled> {
        let encircled = self.mark_all(ours, enemy, horizon);
        for spot in self.marked.drain(..) {
            self.marks[self.map.index(spot)] = 0;
        }
        encircled
    }

    fn mark_all(&mut self, ours: &[Creep], enemy: &Creep, horizon: u32) -> Option<Encircled> {
        let our_ticks = horizon.checked_sub(1)?;
        // Most tests end here, at a tile that is out of our range even without walls.
        self.mark(enemy, ENEMY, horizon, |spot| {
            ours.iter().any(|creep| creep.spot.range(spot) <= our_ticks as i32)
        })?;
        let reached = self.marked.len();
        for (number, creep) in ours.iter().enumerate().filter(|(_, creep)| creep.is_alive()) {
            self.mark(creep, 1 << number, our_ticks, |_| true)?;
        }
        let tiles = &self.marked[..reached];
        let mut ids = tiles.iter().map(|&spot| self.marks[self.map.index(spot)] & !ENEMY);
        let committed = ids.try_fold(0, |all, ids| (ids != 0).then_some(all | ids))?;
        Some(Encircled { tiles: tiles.into(), committed })
    }

    /// Marks the tiles that a creep reaches within `ticks`, but gives up at one that is not `fine`.
    fn mark(
        &mut self,
        creep: &Creep,
        id: u8,
        ticks: u32,
        fine: impl Fn(Spot) -> bool,
    ) -> Option<()> {
        let Self { map, marks, marked, ready } = self;
        ready.resize(ticks as usize, Vec::new());
        ready.iter_mut().for_each(Vec::clear);
        let mut enter = |spot: Spot, ready_at: Option<u32>, ready: &mut [Vec<Spot>]| {
            let mark = &mut marks[map.index(spot)];
            if *mark & id == 0 {
                *mark |= id;
                marked.push(spot);
                fine(spot).then_some(())?;
                if let Some(later) = ready_at.and_then(|tick| ready.get_mut(tick as usize)) {
                    later.push(spot);
                }
            }
            Some(())
        };
        enter(creep.spot, creep.wait(), ready)?;
        let paces = [Ground::Plain, Ground::Swamp].map(|ground| creep.pace(ground));
        for tick in 0..ticks {
            while let Some(spot) = ready[tick as usize].pop() {
                for next in spot.neighbours() {
                    if let Some(pace) = paces.get(map.ground(next) as usize) {
                        enter(next, Some(tick + pace), ready)?;
                    }
                }
            }
        }
        Some(())
    }
}
