//! The features that are products of two others.

use super::lanes::Lanes;
use crate::tetris::feature::{Feature, MOMENT_CAP, PRODUCTS, PerFeature, RICH};

#[inline(always)]
pub fn measure<V: Lanes, const N: usize>(values: &mut PerFeature<V, N>) {
    for (at, [a, b]) in (RICH..).zip(PRODUCTS) {
        values.0[at] = factor(values, a) * factor(values, b);
    }
}

#[inline(always)]
fn factor<V: Lanes, const N: usize>(values: &PerFeature<V, N>, feature: Feature) -> V {
    let mut value = values[feature];
    if feature == Feature::HeightMoment {
        let cap = V::splat(MOMENT_CAP);
        value = value.exceeds(cap).select(cap, value);
        // Each is a shift by one bit.
        value = value.right_neighbours().right_neighbours().right_neighbours();
    }
    value - V::splat(feature.centre())
}
