//! The best schedule of a small level, by dynamic programming over the lawn's states.
//!
//! Of two equal lawns at one moment only the one with more sun is kept. A pass also drops lawns
//! that cannot reach a target even if all goes well, and the target falls until a pass wins.

use std::collections::HashMap;
use std::rc::Rc;

use archipel_core::input::Invalid;

use super::lawn::{Action, Lawn};
use super::level::Level;

/// The total length of the packed lawns to handle before giving up: about a second's work.
const MAX_WORK: usize = 120_000_000;
/// The same, within one moment, which bounds the memory.
const MAX_LAYER: usize = 8_000_000;
/// The work that each lawn counts as, on top of its packed length.
const OVERHEAD: usize = 20;

pub fn solve(level: &Level) -> Result<Vec<Action>, Invalid> {
    if level.unknown > 0 {
        let message = "`optimal` needs a level whose zombies are all known";
        return Err(Invalid::new(message, "search for a policy with `archipel run`"));
    }
    let mut solver = Solver {
        level,
        lawn: Lawn::default(),
        packed: Vec::new(),
        work: 0,
        target: i64::MAX,
        best_dropped: None,
    };
    for pass in 0.. {
        if let Some(actions) = solver.pass()? {
            return Ok(actions);
        }
        // The target falls by ever larger steps, or a loose first bound would cost many passes.
        let Some(best_dropped) = solver.best_dropped.take() else { break };
        solver.target = best_dropped - pass / 4;
    }
    Err(Invalid::new("no schedule wins this level", "give it more `sun`, or weaker zombies"))
}

/// The best known way to a lawn.
#[derive(Clone)]
struct BestPlay {
    sun: i64,
    last: Option<Rc<ActionNode>>,
}

struct ActionNode {
    action: Action,
    before: Option<Rc<ActionNode>>,
}

impl Drop for ActionNode {
    /// A loop, as the default would recurse once per action.
    fn drop(&mut self) {
        let mut before = self.before.take();
        while let Some(mut node) = before.and_then(Rc::into_inner) {
            before = node.before.take();
        }
    }
}

/// The lawns of one moment, in the order found.
#[derive(Default)]
struct Layer {
    ways: Vec<(Rc<[i16]>, BestPlay)>,
    places: HashMap<Rc<[i16]>, usize>,
    size: usize,
}

struct Solver<'a> {
    level: &'a Level,
    lawn: Lawn,
    packed: Vec<i16>,
    work: usize,
    target: i64,
    /// The highest bound that fell short of the target.
    best_dropped: Option<i64>,
}

impl Solver<'_> {
    /// The best schedule, if it reaches the target.
    fn pass(&mut self) -> Result<Option<Vec<Action>>, Invalid> {
        let level = self.level;
        let (mut layer, mut best) = (Layer::default(), None::<BestPlay>);
        self.lawn.reset(level);
        self.keep(&mut layer, || None)?;
        let mut second = 0;
        while !layer.ways.is_empty() {
            for cell in 0..level.cells() {
                self.act(&mut layer, second, cell / level.columns, cell % level.columns)?;
            }
            for (packed, way) in std::mem::take(&mut layer).ways {
                self.lawn.unpack(level, &packed, second, way.sun);
                self.lawn.spawn(level, &level.known);
                match self.lawn.end_second(level) {
                    Some(true) if self.reaches_target(self.lawn.sun) => {
                        self.target = self.lawn.sun + 1;
                        best = Some(way);
                    }
                    Some(_) => {}
                    None => {
                        self.lawn.second += 1;
                        self.lawn.begin_second(level);
                        self.keep(&mut layer, || way.last)?;
                    }
                }
            }
            second += 1;
        }
        Ok(best.map(|way| {
            let links = std::iter::successors(way.last.as_deref(), |node| node.before.as_deref());
            let mut actions: Vec<Action> = links.map(|node| node.action).collect();
            actions.reverse();
            actions
        }))
    }

    /// Adds the lawns that one action on one cell leads to. A second one there could only waste sun.
    fn act(
        &mut self,
        layer: &mut Layer,
        second: i32,
        lane: usize,
        column: usize,
    ) -> Result<(), Invalid> {
        let level = self.level;
        for index in 0..layer.ways.len() {
            let (packed, way) = layer.ways[index].clone();
            for plant in (0..=level.shovel()).filter(|&plant| way.sun >= level.cost(plant).into()) {
                let action = Action { second, plant, lane, column };
                self.lawn.unpack(level, &packed, second, way.sun);
                self.lawn.apply(level, action);
                self.keep(layer, || {
                    Some(Rc::new(ActionNode { action, before: way.last.clone() }))
                })?;
            }
        }
        Ok(())
    }

    /// Adds the present lawn, unless it is hopeless or known with as much sun.
    fn keep(
        &mut self,
        layer: &mut Layer,
        last: impl FnOnce() -> Option<Rc<ActionNode>>,
    ) -> Result<(), Invalid> {
        self.lawn.pack(self.level, &mut self.packed);
        self.work += self.packed.len() + OVERHEAD;
        if self.work > MAX_WORK || layer.size > MAX_LAYER {
            let help = "use fewer cells, zombies or `plants`, or search with `archipel run`";
            return Err(Invalid::new("this level is too large to solve exactly", help));
        }
        if !self.reaches_target(self.bound()) {
            return Ok(());
        }
        let sun = self.lawn.sun;
        match layer.places.get(self.packed.as_slice()) {
            Some(&place) if layer.ways[place].1.sun >= sun => {}
            Some(&place) => layer.ways[place].1 = BestPlay { sun, last: last() },
            None => {
                let packed: Rc<[i16]> = self.packed.as_slice().into();
                layer.size += packed.len() + OVERHEAD;
                layer.places.insert(packed.clone(), layer.ways.len());
                layer.ways.push((packed, BestPlay { sun, last: last() }));
            }
        }
        Ok(())
    }

    fn reaches_target(&mut self, sun: i64) -> bool {
        if sun < self.target {
            self.best_dropped = self.best_dropped.max(Some(sun));
        }
        sun >= self.target
    }

    /// No less than the sun at the end: each cell yields, unbitten and until the deadline, the
    /// better of what its producer does and what any new one would.
    fn bound(&self) -> i64 {
        let (level, lawn) = (self.level, &self.lawn);
        let seconds = level.deadline() - lawn.second + 1;
        let producers = level.plants.iter().filter(|kind| kind.is_producer());
        let fresh = producers.map(|kind| seconds / kind.period - kind.cost).max();
        let mut bound = lawn.sun;
        for (index, lane) in lawn.lanes[..level.lanes].iter().enumerate() {
            for column in 0..level.columns {
                let plant = lane.plant_at(column).map(|plant| (plant, &level.plants[plant.kind]));
                let (kept, head_start) = match plant {
                    Some((plant, kind)) if kind.is_producer() => {
                        let progress = lawn.producers.progress(index * level.columns + column);
                        ((progress + seconds * plant.health) / (kind.period * kind.health), 1)
                    }
                    _ => (0, 0),
                };
                // Progress that is already made may yield one sun before the plant is replaced.
                bound += i64::from(kept.max(fresh.map_or(0, |fresh| fresh + head_start)));
            }
        }
        bound
    }
}
