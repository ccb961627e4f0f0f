//! Moves and mixes of reals, integers and choices.

use super::Gene;
use crate::random::Stream;

/// A triangular draw of variance 1, at a tenth of a normal one's cost.
#[inline]
fn bell(stream: &mut Stream) -> f64 {
    const ROOT_6: f64 = 2.449_489_742_783_178;
    let bits = stream.bits();
    (f64::from((bits >> 32) as u32) - f64::from(bits as u32)) * (ROOT_6 / 4_294_967_296.0)
}

/// `value` moved by a share of the range. A bound stops it, so optima on a bound are met exactly.
#[inline]
fn shift(gene: Gene, value: f64, share: f64) -> f64 {
    match gene {
        // Not through a position, which would round away small steps near 0.
        Gene::Real { min, max, log: false } => (value + share * (max - min)).clamp(min, max) + 0.0,
        _ => gene.value_at(gene.position_of(value) + share),
    }
}

/// A value near `value`, and another one if the gene has another.
pub(super) fn step(gene: Gene, value: f64, strength: f64, stream: &mut Stream) -> f64 {
    let (min, max) = gene.bounds();
    if let Gene::Choice { options } = gene {
        let onward = 1 + stream.below(options.saturating_sub(1));
        return ((value as usize + onward) % options) as f64;
    }
    let mut share = strength * bell(stream);
    if (value == min && share < 0.0) || (value == max && share >= 0.0) {
        share = -share;
    }
    let moved = shift(gene, value, share);
    if moved != value || gene.is_real() {
        return moved;
    }
    (value + share.signum()).clamp(min, max) + 0.0
}

/// A value near `value`, or itself. However small the deviation, an integer keeps a chance to move.
#[inline]
pub(super) fn drift(gene: Gene, value: f64, deviation: f64, stream: &mut Stream) -> f64 {
    let mut share = deviation * bell(stream);
    if let Gene::Integer { min, max, log: false } = gene {
        share += (stream.unit() - 0.5) / (max as f64 - min as f64 + 1.0);
    }
    shift(gene, value, share)
}

/// Appends the point at `share` of the way from the mother to the father.
pub(super) fn blend(gene: Gene, mother: &[f64], father: &[f64], share: f64, child: &mut Vec<f64>) {
    child.extend(mother.iter().zip(father).map(|(&from, &to)| match gene {
        Gene::Real { min, max, log: false } => (from + share * (to - from)).clamp(min, max) + 0.0,
        _ if from == to => from,
        _ => shift(gene, from, share * (gene.position_of(to) - gene.position_of(from))),
    }));
}

/// Appends each gene from either parent.
pub(super) fn pick(mother: &[f64], father: &[f64], child: &mut Vec<f64>, stream: &mut Stream) {
    for (mother, father) in mother.chunks(64).zip(father.chunks(64)) {
        let coins = stream.bits();
        let pairs = mother.iter().zip(father).enumerate();
        child.extend(pairs.map(|(bit, (&a, &b))| [a, b][(coins >> bit & 1) as usize]));
    }
}
