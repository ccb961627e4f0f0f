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
    if value != 0.0 && !(1e-4..1e12).contains(&value.abs()) {
        return format!("{value:.3e}");
    }
    let text = fixed(value, decimals(value, 6));
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
}

/// A mean with its error, to the digits that the error leaves meaningful.
pub fn estimate(mean: f64, stderr: f64) -> String {
    if stderr == 0.0 {
        return number(mean);
    }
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
        assert_eq!(estimate(3290.14, 101.3), "3,290 ± 101");
        assert_eq!(estimate(-0.51234, 0.0123), "-0.512 ± 0.012");
        assert_eq!([31.24, 3725.0].map(duration), ["31.2 s", "1 h 2 min"]);
    }
}
