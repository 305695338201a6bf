//! Figures as people read them, the same in pages, terminals and sentences.

use super::rounded::Rounded;

// These four are for sentences. `Rounded` says what they print.

pub fn three_digits(value: f64) -> String {
    Rounded::three_digits(value).to_string()
}

pub fn seconds(value: f64, step: f64) -> String {
    Rounded::seconds(value, step).to_string()
}

pub fn large(count: f64) -> String {
    Rounded::large(count).to_string()
}

pub fn times(ratio: f64) -> String {
    Rounded::times(ratio).to_string()
}

/// A size in binary units.
pub fn bytes(size: f64) -> String {
    let power = (size.max(1.0).log2() / 10.0).floor().min(4.0);
    let scaled = size / 1024f64.powf(power);
    let figure = if scaled.fract() == 0.0 {
        scaled.to_string()
    } else {
        three_digits(scaled)
    };
    format!(
        "{figure} {}",
        ["B", "KiB", "MiB", "GiB", "TiB"][power as usize]
    )
}

/// A mean of whole things, without decimals that say nothing: 7, 2.5, 1000.
pub fn mean(value: f64) -> String {
    if value >= 99.5 || (value - value.round()).abs() < 0.05 && value >= 0.5 || value == 0.0 {
        large(value)
    } else if value < 0.95 {
        format!("{value:.2}")
    } else {
        format!("{value:.1}")
    }
}

/// A rate that is given in GB/s.
pub fn bandwidth(gb_per_s: f64) -> String {
    if gb_per_s < 999.5 {
        format!("{} GB/s", three_digits(gb_per_s))
    } else {
        format!("{} TB/s", three_digits(gb_per_s / 1e3))
    }
}

/// "a", "a and b", "a, b and c".
pub fn listed<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<T> = items.into_iter().collect();
    let items: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// "1 run", "2 runs".
pub fn counted(count: usize, noun: &str) -> String {
    if count == 1 || noun.ends_with('s') {
        format!("{count} {noun}")
    } else {
        format!("{count} {noun}s")
    }
}

/// A long name cut in the middle, since its end often tells as much as its start.
pub fn shortened(text: &str, most: usize) -> String {
    if text.chars().count() <= most {
        return text.to_owned();
    }
    let letters: Vec<char> = text.chars().collect();
    letters[..most / 2]
        .iter()
        .chain(&['…'])
        .chain(&letters[letters.len() - most / 2..])
        .collect()
}

/// Users' text without the control characters that would drive a terminal.
pub fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_show_no_more_digits_than_were_measured() {
        assert_eq!(seconds(0.03, 0.01), "0.03 s");
        assert_eq!(seconds(6.52, 0.01), "6.52 s");
        assert_eq!(seconds(19.912, 0.01), "19.9 s");
        assert_eq!(seconds(0.031_234, 0.0), "31.2 ms");
        assert_eq!(seconds(9.9996, 0.0), "10.0 s");
        assert_eq!(seconds(4.2e-6, 0.0), "4.20 µs");
    }

    #[test]
    fn fixed_figures_are_those_of_the_standard_library() {
        use rand::{RngExt, SeedableRng, rngs::StdRng};
        let mut random = StdRng::seed_from_u64(1);
        let spread = (0..5000).map(|_| 10f64.powf(random.random_range(-8.0..11.0)));
        let ties = (0..3000).map(|it| f64::from(it) / 2000.0);
        let odd = [-0.0, -1.5, 999_999_999.7, f64::NAN, f64::INFINITY];
        for value in spread.chain(ties).chain(odd) {
            for decimals in 0..8 {
                let printed = Rounded::fixed(value, decimals).to_string();
                assert_eq!(printed, format!("{value:.decimals$}"));
            }
        }
    }

    #[test]
    fn counts_keep_three_digits() {
        let counts = [7.0, 9999.0, 12_345.0, 999_600.0, 4.1e9];
        assert_eq!(
            counts.map(large),
            ["7", "9999", "12.3 k", "1.00 M", "4.10 G"]
        );
    }

    #[test]
    fn small_ratios_keep_their_second_decimal() {
        assert_eq!(
            [times(2.547), times(1.081), times(22.4)],
            ["2.5×", "1.08×", "22×"]
        );
    }
}
