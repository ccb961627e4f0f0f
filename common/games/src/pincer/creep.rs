//! A creep's body, and what is left of it.

use archipel_core::input::{Invalid, Node};

use super::map::{Ground, Spot};

const MAX_PARTS: usize = 50;
const PART_HITS: u32 = 100;
/// The fatigue that a working MOVE part takes off in a tick.
const MOVE_POWER: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Move,
    Attack,
    RangedAttack,
    Heal,
    Tough,
}

const PARTS: [(&str, Part); 5] = [
    ("move", Part::Move),
    ("attack", Part::Attack),
    ("ranged_attack", Part::RangedAttack),
    ("heal", Part::Heal),
    ("tough", Part::Tough),
];

#[derive(Clone, Debug)]
pub struct Body {
    /// How many of each part work, by the number of parts left.
    working: Vec<[u32; PARTS.len()]>,
    /// The parts that add fatigue, destroyed ones too.
    weight: u32,
}

impl Body {
    /// Reads the parts from the front, as in "25 move, 5 attack".
    pub fn read(node: &Node) -> Result<Self, Invalid> {
        let mut parts = Vec::new();
        for group in node.text()?.split(',').filter(|group| !group.trim().is_empty()) {
            let (count, name) = match group.split_whitespace().collect::<Vec<_>>()[..] {
                [name] => (Some(1), name),
                [count, name] => (count.parse::<usize>().ok(), name),
                _ => (None, ""),
            };
            let count = count
                .ok_or_else(|| node.expected("counts and parts, as in \"25 move, 5 attack\""))?;
            let part = Node { value: name.into(), path: node.path.clone() }.choice(&PARTS)?;
            parts.extend(std::iter::repeat_n(part, count.min(MAX_PARTS + 1)));
        }
        if !(1..=MAX_PARTS).contains(&parts.len()) {
            return Err(node.expected(&format!("a body of 1 to {MAX_PARTS} parts")));
        }
        let mut working = vec![[0; PARTS.len()]];
        for (left, &part) in parts.iter().rev().enumerate() {
            working.push(working[left]);
            working[left + 1][part as usize] += 1;
        }
        let weight = parts.iter().filter(|&&part| part != Part::Move).count() as u32;
        Ok(Self { working, weight })
    }

    pub fn hits(&self) -> u32 {
        (self.working.len() as u32 - 1) * PART_HITS
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Creep<'a> {
    pub body: &'a Body,
    pub spot: Spot,
    /// 0 once it is dead.
    pub hits: u32,
    pub fatigue: u32,
}

impl<'a> Creep<'a> {
    pub fn new(body: &'a Body, spot: Spot) -> Self {
        Self { body, spot, hits: body.hits(), fatigue: 0 }
    }

    pub fn is_alive(&self) -> bool {
        self.hits > 0
    }

    /// A part works while it has any hits.
    pub fn working(&self, part: Part) -> u32 {
        self.body.working[self.hits.div_ceil(PART_HITS) as usize][part as usize]
    }

    pub fn can_move(&self) -> bool {
        self.wait() == Some(0)
    }

    /// The ticks before it can move, if it ever can.
    pub fn wait(&self) -> Option<u32> {
        (self.recovery() > 0).then(|| self.fatigue.div_ceil(self.recovery()))
    }

    /// The ticks from a step onto this ground to its next step.
    pub fn pace(&self, ground: Ground) -> u32 {
        self.fatigue_of_step(ground).div_ceil(self.recovery().max(1)).max(1)
    }

    pub fn fatigue_of_step(&self, onto: Ground) -> u32 {
        self.body.weight * if onto == Ground::Swamp { 10 } else { 2 }
    }

    /// The fatigue that it loses in a tick.
    pub fn recovery(&self) -> u32 {
        MOVE_POWER * self.working(Part::Move)
    }
}
