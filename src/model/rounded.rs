//! A figure with its unit, ready to print. Printing allocates nothing, since a large page has
//! 60,000 figures.

use std::fmt::{self, Write};

#[derive(Debug, Clone, Copy)]
pub struct Rounded {
    mark: &'static str,
    digits: Digits,
    unit: &'static str,
}

#[derive(Debug, Clone, Copy)]
enum Digits {
    Fixed { value: f64, decimals: usize },
    WithExponent(f64),
    Absent,
}

impl Rounded {
    /// A dash.
    pub const ABSENT: Self = Self::of(Digits::Absent);

    const fn of(digits: Digits) -> Self {
        Self {
            mark: "",
            digits,
            unit: "",
        }
    }

    /// What `{:.decimals$}` prints.
    pub fn fixed(value: f64, decimals: usize) -> Self {
        Self::of(Digits::Fixed { value, decimals })
    }

    /// Three significant digits, without an exponent for everyday sizes.
    pub fn three_digits(value: f64) -> Self {
        match value.abs() {
            0.0 => Self::fixed(0.0, 0),
            size if !(1e-4..1e9).contains(&size) => Self::of(Digits::WithExponent(value)),
            size => {
                // 9.996 rounds up to 10.0, which has one decimal fewer.
                let above = |power: &&f64| **power > size * 1.0005;
                let powers = [1e2, 1e1, 1e0, 1e-1, 1e-2, 1e-3];
                Self::fixed(value, powers.iter().filter(above).count())
            }
        }
    }

    /// A time, never with more digits than a file with this `step` holds.
    pub fn seconds(value: f64, step: f64) -> Self {
        let size = value.abs();
        if step >= 1e-3 && size < step * 1000.0 {
            let decimals = (-step.log10()).round().max(0.0) as usize;
            return Self::fixed(value, decimals).unit(" s");
        }
        match size {
            0.0 | 0.0999.. => Self::three_digits(value).unit(" s"),
            0.000_999.. => Self::three_digits(value * 1e3).unit(" ms"),
            _ => Self::three_digits(value * 1e6).unit(" µs"),
        }
    }

    /// A count: 731, 12.3 k, 4.10 G.
    pub fn large(count: f64) -> Self {
        if count < 9999.5 {
            return Self::fixed(count, 0);
        }
        // 999,600 rounds up to 1.00 M.
        let power = ((count * 1.0005).log10() / 3.0).floor().min(6.0);
        let prefix = ["", " k", " M", " G", " T", " P", " E"][power as usize];
        Self::three_digits(count / 1000f64.powf(power)).unit(prefix)
    }

    /// A ratio: 1.08×, 2.5×, 22×.
    pub fn times(ratio: f64) -> Self {
        let figure = match ratio {
            9.95.. => Self::fixed(ratio, 0),
            1.495.. => Self::fixed(ratio, 1),
            0.0995.. => Self::fixed(ratio, 2),
            _ => Self::three_digits(ratio),
        };
        figure.unit("×")
    }

    pub fn unit(self, unit: &'static str) -> Self {
        Self { unit, ..self }
    }

    /// With a sign before it, such as `≈ `.
    pub fn marked(self, mark: &'static str) -> Self {
        Self { mark, ..self }
    }

    pub fn write_to(&self, out: &mut dyn Write) -> fmt::Result {
        if !self.mark.is_empty() {
            out.write_str(self.mark)?;
        }
        match self.digits {
            Digits::Fixed { value, decimals } => write_fixed(out, value, decimals)?,
            Digits::WithExponent(value) => write!(out, "{value:.2e}")?,
            Digits::Absent => out.write_str("–")?,
        }
        out.write_str(self.unit)
    }
}

impl fmt::Display for Rounded {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.write_to(f)
    }
}

/// Several times faster than the standard library, for everyday sizes.
fn write_fixed(out: &mut dyn Write, value: f64, decimals: usize) -> fmt::Result {
    let Some(mut left) = in_last_decimals(value, decimals) else {
        return write!(out, "{value:.decimals$}");
    };
    let mut letters = [b'.'; 12];
    let point = letters.len() - 1 - decimals;
    let mut first = letters.len();
    while left > 0 || first > point - usize::from(decimals > 0) {
        first -= 1;
        if first != point || decimals == 0 {
            letters[first] = b'0' + (left % 10) as u8;
            left /= 10;
        }
    }
    out.write_str(str::from_utf8(&letters[first..]).map_err(|_| fmt::Error)?)
}

/// 1.234 to two decimals is 123.
fn in_last_decimals(value: f64, decimals: usize) -> Option<u32> {
    let scale = *[1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6].get(decimals)?;
    let scaled = Some(value * scale).filter(|it| it.is_sign_positive() && *it < 1e9)?;
    let below = scaled as u32;
    let rest = scaled - f64::from(below);
    if rest != 0.5 {
        return Some(below + u32::from(rest > 0.5));
    }
    // The product's own error decides a tie, and a true tie goes to the even side.
    let error = value.mul_add(scale, -scaled);
    Some(below + u32::from(error > 0.0 || error == 0.0 && below % 2 == 1))
}
