//! What a sweep comes to, and how two compare.

use super::{Dips, Line};
use crate::model::{Better, WORKING_SET, figures::three_digits};

/// Fewer points show no curve.
const FEWEST_FOR_A_CURVE: usize = 4;

#[derive(Debug, Default)]
pub struct Summary {
    /// The first size that reaches half of the peak rate. Unknown where the sweep starts above it.
    pub half_peak_at: Option<f64>,
    pub dips: Dips,
}

impl Line<'_> {
    pub fn curve(&self) -> Vec<(f64, f64)> {
        self.marks
            .iter()
            .filter_map(|mark| Some((mark.x.number()?, mark.trusted()?)))
            .collect()
    }
}

impl Summary {
    /// Only rates have peaks and cliffs: a time grows with the size by itself.
    pub fn of(line: &Line, better: Option<Better>) -> Self {
        let curve = line.curve();
        // Steps down through the caches are no cliffs.
        let is_by_working_set = line.series.x_name.as_deref() == Some(WORKING_SET);
        if better != Some(Better::Higher)
            || is_by_working_set
            || curve.len() < FEWEST_FOR_A_CURVE
            || line.is_ceiling()
        {
            return Self::default();
        }
        let peak = curve.iter().map(|(_, value)| *value).fold(0.0, f64::max);
        let half = curve
            .iter()
            .position(|(_, value)| *value >= peak / 2.0)
            .filter(|first| *first > 0)
            .map(|first| curve[first]);
        Self {
            half_peak_at: half.map(|(size, _)| size),
            dips: Dips::find(&curve),
        }
    }

    pub fn cliffs(&self) -> Option<String> {
        let worst = self.dips.all.first()?;
        let fall = format!(
            "Falls from {} to {} at {}.",
            three_digits(worst.from),
            three_digits(worst.value),
            worst.x
        );
        let more = match (self.dips.period, self.dips.all.len()) {
            (Some(period), _) => {
                let offset = if period.offset > 0 {
                    format!(", {} past each multiple", period.offset)
                } else {
                    String::new()
                };
                let deepest = period
                    .deepest_every
                    .map(|every| format!(", deepest every {every}"))
                    .unwrap_or_default();
                format!(" There is a dip every {}{offset}{deepest}.", period.every)
            }
            (None, 1) => String::new(),
            (None, count) => format!(" There are {count} dips in all."),
        };
        Some(fall + &more)
    }
}

/// One line ÷ another, at the sizes that both measured.
pub struct Ratio {
    pub points: Vec<(f64, f64)>,
}

impl Ratio {
    pub fn of(above: &Line, below: &Line) -> Self {
        let above = medians(&above.curve());
        let below = medians(&below.curve());
        let ratio = |(x, value): &(f64, f64)| {
            let index = below.binary_search_by(|(size, _)| size.total_cmp(x)).ok()?;
            let (_, other) = below[index];
            (*value > 0.0 && other > 0.0).then(|| (*x, value / other))
        };
        Self {
            points: above.iter().filter_map(ratio).collect(),
        }
    }

    pub fn geometric_mean(&self) -> Option<f64> {
        let count = Some(self.points.len() as f64).filter(|count| *count > 0.0)?;
        Some((self.points.iter().map(|(_, ratio)| ratio.ln()).sum::<f64>() / count).exp())
    }
}

/// One value for each size, where a sweep repeats some.
fn medians(curve: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let median = |same: &[(f64, f64)]| {
        let (size, _) = same[0];
        let values: Vec<f64> = same.iter().map(|(_, value)| *value).collect();
        Some((size, crate::model::timing::median(&values)?))
    };
    curve
        .chunk_by(|(a, _), (b, _)| a == b)
        .filter_map(median)
        .collect()
}
