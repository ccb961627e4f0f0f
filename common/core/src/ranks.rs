//! Whether a difference is more than noise. Results of searches are skewed and have outliers, so
//! only their order is used.

/// Above this many runs in all, the normal approximation stands in for counting.
const MOST_COUNTED: usize = 60;

/// The Mann–Whitney test of two samples, in which the lesser value is the better one.
#[derive(Clone, Copy, Debug)]
pub struct MannWhitney {
    /// The share of all pairs in which the first sample's run is better. A tie counts half.
    pub wins: f64,
    /// Two-sided: how often chance alone would give a split as uneven.
    pub p: f64,
    /// The `p` of the most uneven split that samples of these sizes can have.
    pub least_p: f64,
}

impl MannWhitney {
    /// Neither sample may be empty.
    pub fn of<T: Ord>(first: &[T], second: &[T]) -> Self {
        let all = || first.iter().chain(second);
        // Twice the mid-rank from 0, which is whole even among ties.
        let rank = |value| {
            2 * all().filter(|&other| other < value).count()
                + all().filter(|&other| other == value).count()
                - 1
        };
        let ranks: Vec<usize> = all().map(rank).collect();
        let (size, total) = (first.len(), ranks.len());
        let excess = ranks[..size].iter().sum::<usize>() as f64 - (size * (total - 1)) as f64;
        let p = if total <= MOST_COUNTED {
            counted(&ranks, size, excess)
        } else {
            approximate(&ranks, size, excess)
        };
        let splits: f64 = (0..size).map(|step| (total - step) as f64 / (step + 1) as f64).product();
        Self { wins: 0.5 - excess / (2 * size * second.len()) as f64, p, least_p: 2.0 / splits }
    }
}

/// The exact p-value, from every way to choose `size` of the ranks.
fn counted(ranks: &[usize], size: usize, excess: f64) -> f64 {
    let most: usize = ranks.iter().sum();
    // `ways[k][sum]`: the choices of `k` ranks that have this sum.
    let mut ways = vec![vec![0.0; most + 1]; size + 1];
    ways[0][0] = 1.0;
    for &rank in ranks {
        for chosen in (0..size).rev() {
            for sum in rank..=most {
                ways[chosen + 1][sum] += ways[chosen][sum - rank];
            }
        }
    }
    let expected = size * (ranks.len() - 1);
    let is_as_uneven = |(sum, _): &(usize, &f64)| sum.abs_diff(expected) as f64 >= excess.abs();
    let uneven: f64 =
        ways[size].iter().enumerate().filter(is_as_uneven).map(|(_, ways)| ways).sum();
    uneven / ways[size].iter().sum::<f64>()
}

/// The p-value by the normal approximation, corrected for ties and for continuity.
fn approximate(ranks: &[usize], size: usize, excess: f64) -> f64 {
    let (size, total) = (size as f64, ranks.len() as f64);
    let squares: f64 =
        ranks.iter().map(|&rank| rank as f64 - (total - 1.0)).map(|off| off * off).sum();
    let variance = size * (total - size) * squares / (total * (total - 1.0));
    if excess.abs() <= 1.0 {
        1.0
    } else {
        libm::erfc((excess.abs() - 1.0) / (2.0 * variance).sqrt())
    }
}

/// Holm's correction, since among many comparisons some look real by chance.
pub fn corrected(ps: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..ps.len()).collect();
    order.sort_by(|&a, &b| ps[a].total_cmp(&ps[b]));
    let (mut corrected, mut floor) = (ps.to_vec(), 0.0);
    for (done, index) in order.into_iter().enumerate() {
        floor = (ps[index] * (ps.len() - done) as f64).clamp(floor, 1.0);
        corrected[index] = floor;
    }
    corrected
}

/// The interpolated quantile of values in rising order.
pub fn quantile(sorted: &[f64], share: f64) -> Option<f64> {
    let place = share * sorted.len().checked_sub(1)? as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    Some(if below == above { below } else { below * (1.0 - place.fract()) + above * place.fract() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near(ours: f64, expected: f64) {
        assert!((ours - expected).abs() < 1e-9, "{ours} is not {expected}");
    }

    #[test]
    fn a_clean_sweep_is_two_of_all_splits() {
        let test = MannWhitney::of(&[1, 2, 3, 4], &[5, 6, 7, 8]);
        assert_near(test.wins, 1.0);
        assert_near(test.p, 2.0 / 70.0);
        assert_near(test.least_p, 2.0 / 70.0);
        assert_near(MannWhitney::of(&[5, 6, 7, 8], &[1, 2, 3, 4]).wins, 0.0);
    }

    /// The figures are SciPy's, from `mannwhitneyu` with a full permutation test and with
    /// `method="asymptotic"`.
    #[test]
    fn ties_and_large_samples_agree_with_scipy() {
        assert_near(
            MannWhitney::of(&[1, 2, 2, 4, 5, 7], &[2, 5, 7, 8, 9, 9]).p,
            0.0670995670995671,
        );
        let first: Vec<u32> = (0..40).map(|run| run / 2).collect();
        let second: Vec<u32> = (0..50).map(|run| run / 2 + 1).collect();
        assert_near(MannWhitney::of(&first, &second).p, 0.02412557878655712);
    }

    #[test]
    fn equal_results_are_no_evidence() {
        for size in [1, 5, 100] {
            let test = MannWhitney::of(&vec![3; size], &vec![3; size]);
            assert_eq!((test.wins, test.p), (0.5, 1.0));
        }
    }

    #[test]
    fn the_correction_keeps_the_order_of_the_ps() {
        assert_eq!(corrected(&[0.25, 0.0625, 0.1875]), [0.375, 0.1875, 0.375]);
    }

    #[test]
    fn quantiles_interpolate() {
        let quartiles = [0.25, 0.5, 0.75].map(|share| quantile(&[1.0, 2.0, 4.0, 8.0], share));
        assert_eq!(quartiles, [Some(1.75), Some(3.0), Some(5.0)]);
        assert_eq!(quantile(&[], 0.5), None);
    }
}
