//! How strict to be with a generation in which too few candidates are safe.

/// At least this share of a generation, the safest, is still ranked by its score. Where nothing is safe enough,
/// the genes that have no bearing on safety would otherwise drift.
const RANKED_SHARE: f64 = 1.0 / 3.0;

/// The highest of the [ranked share](RANKED_SHARE) of some values.
pub fn ranked_limit(values: &[f64]) -> f64 {
    let place = (RANKED_SHARE * values.len() as f64) as usize;
    *values.to_vec().select_nth_unstable_by(place, f64::total_cmp).1
}
