//! What the [driver](super::driver) needs of a distribution.

use archipel_core::random::Stream;
use archipel_core::space::Space;

use crate::emitter::draws::orthogonal_draw;
use crate::emitter::ticket::Shared;
use crate::model::matrix::Matrix;

/// A distribution over the unit cube. A *draw* is a random vector that it maps there.
pub trait Distribution {
    /// Whether a draw from before an update still counts as it was made, and not by where it lies now.
    const LEARNS_DIRECTIONS: bool = false;

    /// `block` has the latest draws, on which the next may depend.
    fn draw(genes: usize, block: &mut Vec<Shared>, stream: &mut Stream) -> Shared {
        orthogonal_draw(genes, block, stream)
    }

    fn positions(&self, draw: &[f64]) -> Vec<f64>;

    /// The inverse of [`positions`](Self::positions).
    fn draw_of(&self, positions: &[f64]) -> Vec<f64>;

    /// Learns from draws, the best first, and their standings. Returns false once it is too narrow
    /// to go on.
    fn update(&mut self, space: &Space, ranked: &[Shared], standings: &[f64]) -> bool;

    /// Where it [learns directions](Self::LEARNS_DIRECTIONS): a draw of the next update was made round
    /// this earlier centre.
    fn note_origin(&mut self, _centre: &[f64]) {}

    /// Under noise: how its centre has stood among the samples of one generation.
    fn review(&mut self, _standing: f64) {}

    /// Under noise: its best guess, given the average of its centres.
    fn recommend(&self, average: &[f64]) -> Vec<f64> {
        average.to_vec()
    }

    /// The covariance of its samples, if it learns one.
    fn covariance(&self) -> Option<Matrix> {
        None
    }

    /// The nanoseconds that a sample takes to draw or to learn from, beyond a few passes over it, and
    /// those that the next update takes besides.
    fn costs(&self) -> (u64, u64) {
        (0, 0)
    }
}
