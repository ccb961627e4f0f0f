//! Logistic regression with a normal prior, by Newton's method.

use crate::model::matrix::dot;
use crate::model::ridge::Equations;

/// From all zeros, this many steps suffice even where a plane parts the two classes.
pub const STEPS: usize = 10;

/// The coefficients of the log odds that a row of terms is marked. Each has this prior variance.
pub fn fit(rows: &[(Vec<f64>, bool)], variance: f64) -> Vec<f64> {
    let mut coefficients = vec![0.0; rows.first().map_or(0, |(terms, _)| terms.len())];
    for _ in 0..STEPS {
        let mut equations = Equations::new(coefficients.len());
        for (terms, is_marked) in rows {
            let odds = dot(terms, &coefficients);
            let chance = 1.0 / (1.0 + libm::exp(-odds));
            // The least weight keeps a row that is badly mistaken from throwing the step.
            let weight = (chance * (1.0 - chance)).max(1e-4);
            equations.add(weight, terms, odds + (f64::from(*is_marked) - chance) / weight);
        }
        coefficients = equations.coefficients(variance);
    }
    coefficients
}

/// By how much their log likelihood exceeds that of the same odds for all rows.
pub fn evidence(rows: &[(Vec<f64>, bool)], coefficients: &[f64]) -> f64 {
    let marked = rows.iter().filter(|(_, is_marked)| *is_marked).count() as f64;
    let overall = libm::log((marked + 0.5) / (rows.len() as f64 - marked + 0.5));
    let gain = |(terms, is_marked): &(Vec<f64>, bool)| {
        let loss = |odds: f64| libm::log1p(libm::exp(if *is_marked { -odds } else { odds }));
        loss(overall) - loss(dot(terms, coefficients))
    };
    rows.iter().map(gain).sum()
}

#[cfg(test)]
mod tests {
    use archipel_core::random::Stream;

    use super::*;

    #[test]
    fn it_recovers_the_odds_and_stays_finite_where_the_classes_part() {
        let mut stream = Stream::new(1);
        let row = |_| {
            let x = stream.normal();
            (vec![1.0, x], stream.chance(1.0 / (1.0 + libm::exp(1.0 - 2.0 * x))))
        };
        let mut rows: Vec<_> = (0..4000).map(row).collect();
        let found = fit(&rows, 100.0);
        assert!((found[0] + 1.0).abs() < 0.15 && (found[1] - 2.0).abs() < 0.2, "{found:?}");
        rows.iter_mut().for_each(|(terms, is_marked)| *is_marked = terms[1] > 0.0);
        assert!((10.0..100.0).contains(&fit(&rows, 100.0)[1]));
    }
}
