//! One series over a project's imports, each held against the one before it.

use super::{SeriesPair, Side, curve::Curve, judge, pairing, sentences};
use crate::model::{
    Series, X,
    labels::{self, Aspect},
    timing::median,
    units::Unit,
};

/// With the known labels, these name what was measured rather than when.
const OF_THE_SUBJECT: [&str; 3] = [labels::DEVICE, "library", "implementation"];

#[derive(Default)]
pub struct SeriesHistory {
    pub stops: Vec<Stop>,
    /// The sides that have no such series.
    pub without_it: Vec<usize>,
    /// The cases or sizes that are drawn.
    pub xs: Vec<X>,
}

pub struct Stop {
    /// Its place among the sides given.
    pub side: usize,
    /// The sound figure at each of `xs`, in the unit of the series that was asked for.
    pub values: Vec<Option<f64>>,
    pub since: Option<Since>,
}

pub struct Since {
    pub side: usize,
    pub pair: SeriesPair,
    /// What changed, in a sentence.
    pub finding: String,
}

impl SeriesHistory {
    /// `sides` are in order, and `home` is the one that holds `asked`. `axis` is the label that
    /// orders them.
    pub fn of(sides: &[Side], home: &Side, asked: &Series, axis: Option<&str>) -> Self {
        let siblings = Curve::all_of(&home.series);
        let holds_it = |curve: &Curve| curve.repeats.contains(&asked);
        let Some(own) = siblings.iter().position(holds_it) else {
            return Self::default();
        };
        let xs = Vec::from_iter(siblings[own].cells.iter().map(|cell| cell.x.clone()));
        let factor = Unit::of(&asked.unit).factor;
        let mut history = Self::default();
        let mut last: Option<(usize, Curve)> = None;
        for (side, Side { title, series }) in sides.iter().enumerate() {
            let mut curves = Curve::all_of(series);
            let partner = pairing::matches(&siblings, &curves)
                .into_iter()
                .find(|[base, _]| *base == own);
            let curve = partner.map(|[_, other]| curves.swap_remove(other));
            let Some(curve) = curve.filter(|it| is_same_track(&siblings[own], it, axis)) else {
                history.without_it.push(side);
                continue;
            };
            let value = |x| {
                curve
                    .cell(x)
                    .filter(|it| it.fault.is_none())
                    .and_then(|it| median(&it.values))
            };
            let since = last.as_ref().and_then(|(before, earlier)| {
                let pair = judge::pair(earlier, &curve, earlier.cells.len())?;
                let pair = SeriesPair {
                    title: curve.metric().to_owned(),
                    side: title.clone(),
                    ..pair
                };
                let finding = sentences::finding(&pair, &sides[*before].title);
                Some(Since {
                    side: *before,
                    pair,
                    finding,
                })
            });
            let values = xs.iter().map(|x| Some(value(x)? / factor)).collect();
            history.stops.push(Stop {
                side,
                values,
                since,
            });
            last = Some((side, curve));
        }
        Self { xs, ..history }
    }
}

/// As for loops, a known label that somebody stated sets a configuration apart.
fn is_same_track(own: &Curve, other: &Curve, axis: Option<&str>) -> bool {
    let sets_apart = |key: &str| {
        let is_known = !matches!(
            labels::aspect(key),
            Aspect::Revision | Aspect::Record | Aspect::Other
        );
        Some(key) != axis && (is_known || OF_THE_SUBJECT.contains(&key))
    };
    let differs =
        |(key, value): (&String, &String)| other.labels.get(key).is_some_and(|it| it != value);
    !own.labels
        .iter()
        .filter(|(key, _)| sets_apart(key))
        .any(differs)
}
