//! What the coordinator and the workers share: genome spaces, random streams, algorithms,
//! simulators and the spec. Nothing here knows of networks or of the clock.

pub mod algorithm;
pub mod algorithms;
pub mod episode;
pub mod figures;
pub mod fitness;
pub mod genome;
pub mod input;
pub mod limits;
pub mod parameters;
pub mod problem;
pub mod problems;
pub mod program;
pub mod random;
pub mod registry;
pub mod space;
pub mod spec;
pub mod statistics;
pub mod view;
