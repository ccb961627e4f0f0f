//! The hidden Markov model that draws a level's unknown zombies, and forecasts them.

use archipel_core::random::Stream;

pub const MAX_STATES: usize = 16;

/// The chance of each state.
pub type Belief = [f64; MAX_STATES];

#[derive(Clone, Debug, PartialEq)]
pub struct HiddenState {
    pub name: String,
    /// The chance that the first unknown zombie is drawn in this state.
    pub start: f64,
    /// The chance of each state after a draw.
    pub next: Vec<f64>,
    /// The chance of each kind of zombie.
    pub draws: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct WaveModel {
    pub states: Vec<HiddenState>,
}

impl WaveModel {
    /// Level 4's model, for a table of `kinds` zombies that begins with the standard four.
    pub fn standard(kinds: usize) -> Self {
        let state = |name: &str, start, next: [f64; 3], draws: [f64; 4]| {
            let mut draws = draws.to_vec();
            draws.resize(kinds, 0.0);
            HiddenState { name: name.into(), start, next: next.into(), draws }
        };
        let states = vec![
            state("calm", 1.0, [0.80, 0.12, 0.08], [0.80, 0.15, 0.0, 0.05]),
            state("armoured", 0.0, [0.15, 0.75, 0.10], [0.10, 0.55, 0.30, 0.05]),
            state("rush", 0.0, [0.20, 0.10, 0.70], [0.20, 0.05, 0.0, 0.75]),
        ];
        Self { states }
    }

    pub fn first_state(&self, stream: &mut Stream) -> usize {
        pick(self.states.iter().map(|state| state.start), stream)
    }

    /// Draws a kind of zombie, then moves the state.
    pub fn draw(&self, state: &mut usize, stream: &mut Stream) -> usize {
        let HiddenState { next, draws, .. } = &self.states[*state];
        let kind = pick(draws.iter().copied(), stream);
        *state = pick(next.iter().copied(), stream);
        kind
    }

    /// The belief before the first draw.
    pub fn prior(&self) -> Belief {
        std::array::from_fn(|index| self.states.get(index).map_or(0.0, |state| state.start))
    }

    /// The chance that the next draw is of this kind.
    pub fn chance_of(&self, kind: usize, belief: &Belief) -> f64 {
        self.states.iter().zip(belief).map(|(state, chance)| chance * state.draws[kind]).sum()
    }

    /// Learns that a draw was of this kind, and returns the chance that it had.
    pub fn observe(&self, kind: usize, belief: &mut Belief) -> f64 {
        let total = self.chance_of(kind, belief);
        if total > 0.0 {
            for (state, chance) in self.states.iter().zip(belief) {
                *chance *= state.draws[kind] / total;
            }
        }
        total
    }

    /// The belief after the state has moved.
    pub fn moved(&self, belief: &Belief) -> Belief {
        let mut moved = Belief::default();
        for (state, chance) in self.states.iter().zip(belief) {
            for (moved, next) in moved.iter_mut().zip(&state.next) {
                *moved += chance * next;
            }
        }
        moved
    }
}

/// An index by its chance. What rounding leaves over goes to the last one that is possible.
fn pick(chances: impl Iterator<Item = f64>, stream: &mut Stream) -> usize {
    let (mut left, mut picked) = (stream.unit(), 0);
    for (index, chance) in chances.enumerate() {
        if left >= 0.0 && chance > 0.0 {
            picked = index;
        }
        left -= chance;
    }
    picked
}
