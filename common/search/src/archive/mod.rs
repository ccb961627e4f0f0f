//! What a search keeps of its results: the best few, or with several objectives a front.

pub(crate) mod best;
pub(crate) mod dropped;
pub(crate) mod front;
pub(crate) mod hypervolume;
pub(crate) mod pareto;
pub(crate) mod penalties;
pub(crate) mod point;
pub(crate) mod thinning;
