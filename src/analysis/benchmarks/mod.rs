//! Holds sets of benchmark series against each other, by the rule that judges loops.

mod curve;
mod gate;
pub mod history;
mod judge;
mod pairing;
mod sentences;

use super::{Judgement, TooLarge};
use crate::model::{Better, Series, X};
use curve::Curve;
use serde::Serialize;

/// Every series is held against every other to find its partner.
pub const MAX_SERIES: usize = 5_000;

/// The results of one build, library or machine: a file, a folder or an import.
pub struct Side<'a> {
    pub title: String,
    pub series: Vec<&'a Series>,
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct SeriesComparison {
    pub baseline: String,
    /// The answer in sentences, the changes first.
    pub findings: Vec<String>,
    pub pairs: Vec<SeriesPair>,
    /// A sentence on each series that was not judged.
    pub unjudged: Vec<String>,
    /// For each side but the baseline, how many points it or the baseline has, and how many of them
    /// were judged.
    pub coverage: Vec<SideCoverage>,
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct SideCoverage {
    pub side: String,
    pub points: usize,
    pub judged: usize,
}

/// One series of another side against its partner in the baseline, each with its repeats.
#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct SeriesPair {
    pub side: String,
    /// The metric, and whatever tells this pair from others.
    pub title: String,
    /// That of the baseline's series.
    pub unit: String,
    pub x_name: String,
    pub better: Better,
    /// The labels in which the two differ, such as "version 3.4 → 3.5".
    pub differences: Vec<String>,
    /// The geometric mean of the judged points' speedups. Above 1 is better, in either direction.
    pub overall: Judgement,
    pub points: Vec<PointPair>,
    /// Neighbouring sizes between which the lead clearly changes sides.
    pub crossings: Vec<[f64; 2]>,
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct PointPair {
    pub x: X,
    /// Medians of the repeats.
    pub baseline: Option<f64>,
    pub value: Option<f64>,
    /// Of the baseline, and of the other side.
    pub repeats: [usize; 2],
    #[serde(flatten)]
    pub judgement: Judgement,
    /// The baseline has a sound figure here, and the other side a gap or a suspect one.
    pub has_failed: bool,
}

impl PointPair {
    pub fn is_judged(&self) -> bool {
        self.judgement.evidence.is_some() && !self.judgement.is_doubted()
    }
}

impl SeriesPair {
    pub fn is_sweep(&self) -> bool {
        self.points.iter().all(|point| point.x.number().is_some())
    }

    pub fn has_changes(&self) -> bool {
        let is_notable = |it: &PointPair| it.has_failed || it.judgement.is_change();
        self.overall.is_change() || self.points.iter().any(is_notable)
    }
}

/// The first side is the baseline.
pub fn compare(sides: &[Side]) -> Result<SeriesComparison, TooLarge> {
    let count: usize = sides.iter().map(|side| side.series.len()).sum();
    let (Some((base, others)), ..=MAX_SERIES) = (sides.split_first(), count) else {
        return Err(TooLarge(format!(
            "a comparison takes 1 to {MAX_SERIES} series, and these are {count}"
        )));
    };
    let own = Curve::all_of(&base.series);
    let mut comparison = SeriesComparison {
        baseline: base.title.clone(),
        findings: Vec::new(),
        pairs: Vec::new(),
        unjudged: Vec::new(),
        coverage: Vec::new(),
    };
    for side in others {
        comparison.add(&own, &Curve::all_of(&side.series), &side.title);
    }
    comparison.findings = sentences::findings(&comparison);
    Ok(comparison)
}

/// Sides for series that came in one file: each subject, with its metrics and repeats, is one.
pub fn one_side_each<'a>(series: &[&'a Series]) -> Vec<Side<'a>> {
    let mut sides: Vec<Side> = Vec::new();
    for Curve {
        subject, repeats, ..
    } in Curve::all_of(series)
    {
        match sides.iter_mut().find(|side| side.title == subject) {
            Some(side) => side.series.extend(repeats),
            None => sides.push(Side {
                title: subject,
                series: repeats,
            }),
        }
    }
    sides
}

impl SeriesComparison {
    fn add(&mut self, own: &[Curve], others: &[Curve], side: &str) {
        let matches = pairing::matches(own, others);
        let mut points = 0;
        for (curves, at, title, other) in [
            (own, 0, &*self.baseline, side),
            (others, 1, side, &*self.baseline),
        ] {
            for (index, curve) in curves.iter().enumerate() {
                let why = match matches.iter().any(|pair| pair[at] == index) {
                    _ if curve.better.is_none() => {
                        "its unit does not say whether more is better".into()
                    }
                    true => continue,
                    false => format!("{other} has no one series of its kind and settings"),
                };
                let sentence = format!("{} of {title}: {why}.", curve.name());
                // One that has no direction is named once, and is no loss.
                if curve.better.is_some() || at == 0 {
                    self.unjudged.push(sentence);
                }
                points += curve.better.map_or(0, |_| curve.cells.len());
            }
        }
        let tests = matches.iter().map(|[base, _]| own[*base].cells.len()).sum();
        let mut judged = 0;
        for &[base, other] in &matches {
            let kin = matches
                .iter()
                .filter(|[it, _]| own[*it].metric() == own[base].metric());
            let title = if kin.count() > 1 {
                own[base].name()
            } else {
                own[base].metric().to_owned()
            };
            let Some(pair) = judge::pair(&own[base], &others[other], tests) else {
                continue;
            };
            points += pair.points.len();
            judged += pair.points.iter().filter(|it| it.is_judged()).count();
            self.pairs.push(SeriesPair {
                title,
                side: side.to_owned(),
                ..pair
            });
        }
        self.coverage.push(SideCoverage {
            side: side.to_owned(),
            points,
            judged,
        });
    }
}
