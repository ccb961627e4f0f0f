//! Numbers and long texts as people read them, for the terminal and the browser alike.

/// With a comma between the thousands.
pub fn count(count: u64) -> String {
    grouped(&count.to_string())
}

/// A count with its noun, which takes an s in the plural.
pub fn counted(amount: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(amount), if amount == 1 { "" } else { "s" })
}

/// The first `most` characters, with an ellipsis if there were more.
pub fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// To six significant digits.
pub fn number(value: f64) -> String {
    to_digits(value, 6)
}

/// To so many significant digits.
pub fn to_digits(value: f64, digits: u32) -> String {
    if value != 0.0 && !(1e-4..1e12).contains(&value.abs()) {
        return format!("{value:.*e}", if digits > 6 { digits as usize - 1 } else { 3 });
    }
    let text = fixed(value, decimals(value, digits as i32));
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
}

/// The significant digits that place a number between these bounds to a ten-thousandth of their
/// distance, if six do not.
pub fn digits_within(min: f64, max: f64) -> Option<u32> {
    let digits = 4.0 + libm::ceil(libm::log10(min.abs().max(max.abs()) / (max - min)));
    (digits > 6.0 && max > min).then_some((digits as u32).min(17))
}

/// The step from a baseline to a score in per cent, where that says something: both are above zero,
/// and the baseline is clearly so, beside its error and beside the score.
pub fn percent_change(baseline: f64, stderr: f64, score: f64) -> Option<String> {
    let share = (score / baseline - 1.0).abs();
    (baseline > 5.0 * stderr && score >= 0.0 && share < 10.0)
        .then(|| format!("{:.1}%", 100.0 * share))
}

/// In KiB, MiB or GiB.
pub fn bytes(bytes: u64) -> String {
    match bytes as f64 / f64::from(1 << 20) {
        mib @ ..1.0 => format!("{:.0} KiB", (mib * 1024.0).ceil()),
        mib @ ..1024.0 => format!("{:.0} MiB", mib.ceil()),
        mib => format!("{} GiB", fixed(mib / 1024.0, 1)),
    }
}

/// A mean with its error, to the digits that the error leaves meaningful.
pub fn estimate(mean: f64, stderr: Option<f64>) -> String {
    let Some(stderr) = stderr.filter(|&stderr| stderr != 0.0) else { return number(mean) };
    if !(1e-6..1e9).contains(&stderr) || mean.abs() >= 1e12 {
        return format!("{mean:.3e} ± {stderr:.1e}");
    }
    let decimals = decimals(stderr, 2);
    format!("{} ± {}", fixed(mean, decimals), fixed(stderr, decimals))
}

/// In the two largest units.
pub fn duration(seconds: f64) -> String {
    match seconds as u64 {
        0..60 => format!("{seconds:.1} s"),
        whole @ 60..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole @ 3600..86_400 => format!("{} h {} min", whole / 3600, whole % 3600 / 60),
        whole => format!("{} d {} h", whole / 86_400, whole % 86_400 / 3600),
    }
}

fn decimals(value: f64, significant: i32) -> usize {
    if value == 0.0 {
        0
    } else {
        (significant - 1 - libm::floor(libm::log10(value.abs())) as i32).max(0) as usize
    }
}

fn fixed(value: f64, decimals: usize) -> String {
    let text = format!("{:.decimals$}", value.abs());
    let (whole, fraction) = text.split_at(text.find('.').unwrap_or(text.len()));
    format!("{}{}{fraction}", if value < 0.0 { "-" } else { "" }, grouped(whole))
}

fn grouped(digits: &str) -> String {
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_the_digits_that_mean_something() {
        assert_eq!(count(1_234_567), "1,234,567");
        assert_eq!([1, 1200].map(|amount| counted(amount, "run")), ["1 run", "1,200 runs"]);
        assert_eq!([2, 3].map(|most| shortened("été", most)), ["ét…", "été"]);
        assert_eq!(
            [0.0, -1200.0, 0.1234567, 3e-9].map(number),
            ["0", "-1,200", "0.123457", "3.000e-9"]
        );
        assert_eq!(estimate(3290.14, Some(101.3)), "3,290 ± 101");
        assert_eq!(estimate(-0.51234, Some(0.0123)), "-0.512 ± 0.012");
        assert_eq!([31.24, 3725.0].map(duration), ["31.2 s", "1 h 2 min"]);
        assert_eq!([1, 1 << 20, 3 << 29].map(bytes), ["1 KiB", "1 MiB", "1.5 GiB"]);
    }

    #[test]
    fn a_narrow_range_far_from_zero_gets_more_digits() {
        let digits = digits_within(1e6, 1e6 + 1.0).unwrap();
        assert_eq!(to_digits(1_000_000.432_1, digits), "1,000,000.4321");
        let digits = digits_within(1e-9, 1.001e-9).unwrap();
        assert_eq!(to_digits(1.000_432_1e-9, digits), "1.0004321e-9");
        assert_eq!([digits_within(-5.0, 5.0), digits_within(2.0, 2.0)], [None, None]);
    }

    #[test]
    fn there_is_no_percentage_of_a_baseline_near_or_below_zero() {
        assert_eq!(percent_change(200.0, 3.0, 150.0).unwrap(), "25.0%");
        for (baseline, stderr, score) in [
            (0.0, 0.0, 1.0),
            (-2.0, 0.0, -1.0),
            (0.1, 0.1, 0.3),
            (0.01, 0.0, 0.5),
            (1.0, 0.0, -1.0),
        ] {
            assert_eq!(percent_change(baseline, stderr, score), None);
        }
    }
}
