//! Figures as people read them, the same in pages, terminals and sentences.

/// Three significant digits, without an exponent for everyday sizes.
pub fn three_digits(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size if !(1e-4..1e9).contains(&size) => format!("{value:.2e}"),
        size => {
            // 9.996 rounds up to 10.0, which has one decimal fewer.
            let decimals = (2.0 - (size * 1.0005).log10().floor()).max(0.0) as usize;
            format!("{value:.decimals$}")
        }
    }
}

/// A time with its unit, never with more digits than a file with this `step` holds.
pub fn seconds(value: f64, step: f64) -> String {
    let size = value.abs();
    if step >= 1e-3 && size < step * 1000.0 {
        let decimals = (-step.log10()).round().max(0.0) as usize;
        return format!("{value:.decimals$} s");
    }
    match size {
        0.0 => "0 s".to_owned(),
        0.0999.. => format!("{} s", three_digits(value)),
        0.000_999.. => format!("{} ms", three_digits(value * 1e3)),
        _ => format!("{} µs", three_digits(value * 1e6)),
    }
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

/// A count: 731, 12.3 k, 4.10 G.
pub fn large(count: f64) -> String {
    if count < 9999.5 {
        return format!("{count:.0}");
    }
    // 999,600 rounds up to 1.00 M.
    let power = ((count * 1.0005).log10() / 3.0).floor().min(6.0);
    let prefix = ["", "k", "M", "G", "T", "P", "E"][power as usize];
    format!("{} {prefix}", three_digits(count / 1000f64.powf(power)))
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

/// A ratio: 1.08×, 2.5×, 22×.
pub fn times(ratio: f64) -> String {
    match ratio {
        9.95.. => format!("{ratio:.0}×"),
        1.495.. => format!("{ratio:.1}×"),
        0.0995.. => format!("{ratio:.2}×"),
        _ => format!("{}×", three_digits(ratio)),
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
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= most {
        return text.to_owned();
    }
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
