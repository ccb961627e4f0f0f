//! Folds the whole line onto `0..=1`, so that a search can ignore bounds. It is the identity but
//! for a parabola within `margin` of each end, and mirrors beyond. An optimum on a bound becomes a
//! smooth one, which clamping or plain mirroring would not give. The idea is Hansen's.

/// Where `point` falls in one period that begins at the lower turning point, and half that period.
fn phase(point: f64, margin: f64) -> (f64, f64) {
    let half = 1.0 + 2.0 * margin;
    ((point + margin).rem_euclid(2.0 * half), half)
}

pub fn fold(point: f64, margin: f64) -> f64 {
    if (margin..=1.0 - margin).contains(&point) {
        return point;
    }
    let (phase, half) = phase(point, margin);
    let rise = phase.min(2.0 * half - phase);
    if rise < 2.0 * margin {
        rise * rise / (4.0 * margin)
    } else if half - rise < 2.0 * margin {
        1.0 - (half - rise) * (half - rise) / (4.0 * margin)
    } else {
        rise - margin
    }
}

/// 1 where the fold rises, and -1 where it is a mirror image.
pub fn slope(point: f64, margin: f64) -> f64 {
    if (0.0..=1.0).contains(&point) {
        return 1.0;
    }
    let (phase, half) = phase(point, margin);
    if phase <= half { 1.0 } else { -1.0 }
}

/// The point that folds to `position` on the same slope as `near`.
pub fn unfold(position: f64, margin: f64, near: f64) -> f64 {
    let (phase, half) = phase(near, margin);
    let rise = if position < margin {
        (4.0 * margin * position.max(0.0)).sqrt()
    } else if position > 1.0 - margin {
        half - (4.0 * margin * (1.0 - position).max(0.0)).sqrt()
    } else {
        position + margin
    };
    near - phase + if phase <= half { rise } else { 2.0 * half - rise }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_is_continuous_and_unfolding_undoes_it() {
        for point in (-300..300).map(|step| f64::from(step) / 97.0) {
            let position = fold(point, 0.05);
            assert!((0.0..=1.0).contains(&position));
            assert!((fold(point + 1e-3, 0.05) - position).abs() < 1.001e-3);
            assert!((unfold(position, 0.05, point) - point).abs() < 1e-9, "{point}");
        }
    }
}
