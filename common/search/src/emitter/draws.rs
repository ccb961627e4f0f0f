//! Random vectors for a distribution to map onto its samples.

use archipel_core::random::Stream;

use crate::emitter::ticket::Shared;
use crate::model::matrix::{add_scaled, dot};

/// At most this many draws in a row are made orthogonal.
const ORTHOGONAL: usize = 16;

/// A standard normal vector at right angles to those of the present `block`, which covers more directions
/// than independent ones would (Wang, Emmerich and Bäck, 2014).
pub fn orthogonal_draw(genes: usize, block: &mut Vec<Shared>, stream: &mut Stream) -> Shared {
    if block.len() >= genes.min(ORTHOGONAL) {
        block.clear();
    }
    let mut draw: Vec<_> = (0..genes).map(|_| stream.normal()).collect();
    let square = dot(&draw, &draw);
    for other in block.iter() {
        let overlap = dot(&draw, other) / dot(other, other).max(f64::MIN_POSITIVE);
        add_scaled(&mut draw, -overlap, other);
    }
    let stretch = (square / dot(&draw, &draw).max(1e-100)).sqrt();
    let draw: Shared = draw.iter().map(|z| z * stretch).collect();
    block.push(draw.clone());
    draw
}

/// A step towards a migrant, no longer than a random one might be (Hansen, 2011). So a migrant
/// from afar cannot tear the distribution apart.
pub fn shorten(mut draw: Vec<f64>) -> Vec<f64> {
    let genes = draw.len() as f64;
    let longest = genes.sqrt() + 2.0 * genes / (genes + 2.0);
    let factor = (longest / dot(&draw, &draw).sqrt()).min(1.0);
    draw.iter_mut().for_each(|z| *z = if z.is_finite() { *z * factor } else { 0.0 });
    draw
}
