//! A policy's genes: named numbers that its rules read.

use archipel_core::space::{Block, Gene, Space};

macro_rules! weights {
    ($($(#[$about:meta])* $name:ident: $min:literal ..= $max:literal,)*) => {
        pub struct Weights {
            $($(#[$about])* pub $name: f64,)*
        }

        /// Each gene's name and bounds.
        pub const GENES: &[(&str, f64, f64)] = &[$((stringify!($name), $min, $max),)*];

        impl Weights {
            pub fn new(genes: &[f64]) -> Self {
                let mut genes = genes.iter().copied();
                Self { $($name: genes.next().unwrap_or($min),)* }
            }
        }
    };
}

weights! {
    /// Sun added to a producer's cost when gains per cost are compared, which favours dear ones.
    patience: 0.0..=10.0,
    /// The same, for each sun per second of income.
    patience_growth: 0.0..=40.0,
    /// Seconds before the deadline by which a producer must have paid for itself.
    payback: 0.0..=60.0,
    /// The share of an undefended lane that counts as safe.
    safe: 0.0..=1.0,
    /// How much that share grows with firepower.
    safe_growth: 0.0..=1.0,
    /// How much it shrinks with the forecast.
    safe_forecast: -0.5..=0.5,
    /// The share of a producer's yield that is lost per column beyond the safe ones.
    exposure: 0.0..=1.0,
    /// How far a producer's health makes up for that.
    toughness: 0.0..=1.5,
    /// The preference for cells near the house.
    depth: 0.0..=0.3,
    /// Seconds of a zombie's walk within which no producer is planted.
    clearance: 0.0..=20.0,
    /// Sun kept back from producers.
    reserve: -4.0..=4.0,
    /// The same, for each sun per second of income.
    reserve_growth: -2.0..=4.0,
    /// The same, for each unit of the forecast.
    reserve_forecast: -8.0..=8.0,
    /// Seconds for which a zombie may bite the front plant.
    slack: 0.5..=15.0,
    /// The price of lacking the firepower to save that plant.
    guard: 0.0..=0.5,
    /// The share of a zombie's walk to the house that may be counted on.
    walk: 0.2..=1.2,
    /// The share of its time spent eating that may be counted on.
    chew: 0.0..=1.0,
    /// The price of lacking the firepower to save the house.
    alarm: 0.0..=3.0,
    /// Seconds before the deadline by which every zombie should be dead.
    margin: 0.0..=6.0,
    /// How much dearer sun is while there is little income.
    thrift: 0.0..=10.0,
    /// The price of a replaced producer's lost yield.
    uproot: 0.0..=1.5,
    /// The price of an empty cell, per second left.
    ground: 0.0..=0.2,
    /// Where attackers stand, as a share of the lane.
    post: 0.0..=1.0,
    /// The price per column away from there.
    post_pull: 0.0..=3.0,
    /// The firepower that a lane is expected to need later.
    target: 0.0..=60.0,
    /// The same, for each unit of the forecast.
    target_forecast: -40.0..=40.0,
    /// The price of lacking it.
    foresight: 0.0..=1.5,
    /// The price per second of saving up for an attacker.
    delay: 0.0..=10.0,
    /// The last zombie is spared once it has this many seconds of fire left to live.
    spare: 0.0..=6.0,
    /// It is not spared with fewer seconds than this to go.
    spare_until: 2.0..=20.0,
    /// Seconds before the deadline at which it is attacked again.
    strike: 1.0..=8.0,
    /// The same, for each 100 of its health.
    strike_growth: 0.0..=6.0,
    /// It is attacked sooner if it comes within this many seconds of the house.
    danger: 0.0..=12.0,
}

pub fn space() -> Space {
    Space::new(GENES.iter().map(|&(_, min, max)| Block::of(Gene::real(min, max), 1)).collect())
}
