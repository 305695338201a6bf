//! A number as any locale spells it: `1,234.5`, `1.234,5`, `1 234`, `29.73 %`.

use super::patterns::patterns;

patterns! {
    /// Digits in groups of three. The captures are the last mark between groups, and the decimal
    /// one.
    GROUPED = r"^[-+]?[1-9][0-9]{0,2}(?:([,.'’ \u{a0}\u{202f}])[0-9]{3})+(?:([.,])[0-9]+)?$";
}

pub enum Number {
    Certain {
        value: f64,
        /// The decimal mark that its spelling proves, if any.
        mark: Option<char>,
    },
    /// `1,234` or `1.234`.
    Either {
        mark: char,
        as_decimal: f64,
        as_grouped: f64,
    },
}

/// A number from a lone cell, where no other cells can settle its decimal mark.
pub fn lone_number(cell: &str) -> Option<f64> {
    match Number::read(cell)? {
        Number::Certain { value, .. } => Some(value),
        Number::Either {
            mark, as_decimal, ..
        } => (mark == '.').then_some(as_decimal),
    }
}

impl Number {
    pub fn read(cell: &str) -> Option<Self> {
        let cell = cell.trim_end_matches('%').trim_end().replace('−', "-");
        let certain = |text: &str, mark| {
            Some(Self::Certain {
                value: ungrouped(text)?,
                mark,
            })
        };
        let Some(parts) = GROUPED.captures(&cell) else {
            return certain(
                &cell,
                cell.chars().find(|letter| matches!(letter, '.' | ',')),
            );
        };
        let group_mark = parts[1].chars().next()?;
        let has_decimals = parts.get(2).is_some();
        let separators: Vec<char> = cell
            .chars()
            .filter(|letter| !letter.is_ascii_digit() && !"+-".contains(*letter))
            .collect();
        match separators[..] {
            [mark @ ('.' | ',')] => Some(Self::Either {
                mark,
                as_decimal: ungrouped(&cell)?,
                as_grouped: ungrouped(&cell.replace(mark, ""))?,
            }),
            // `1,234.567` matches as two groups; its last mark is the decimal one.
            [first, .., last @ ('.' | ',')] if first != last => {
                certain(&cell.replace(first, ""), Some(last))
            }
            _ if has_decimals => None,
            _ => certain(&cell.replace(group_mark, ""), None),
        }
    }
}

/// A finite number whose only mark, if it has one, is the decimal one.
fn ungrouped(text: &str) -> Option<f64> {
    let value: f64 = text.replace(',', ".").parse().ok()?;
    value.is_finite().then_some(value)
}

/// The decimal marks that some cells prove.
#[derive(Clone, Copy)]
pub enum Marks {
    None,
    Only(char),
    Mixed,
}

impl Marks {
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        let mut marks = cells.filter_map(|cell| match Number::read(cell)? {
            Number::Certain { mark, .. } => mark,
            Number::Either { .. } => None,
        });
        match marks.next() {
            None => Self::None,
            Some(first) if marks.all(|mark| mark == first) => Self::Only(first),
            Some(_) => Self::Mixed,
        }
    }
}
