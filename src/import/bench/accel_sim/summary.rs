//! The line in which the correlator sums up one build, and whether the rows bear it out.

use crate::import::patterns::patterns;
use crate::model::{Better, Point, Series};
use std::ops::RangeInclusive;

/// Half a step of the rows' two decimals, and of the mean's.
const ROUNDING: f64 = 0.0101;

patterns! {
    LINE = concat!(
        r"^(?:Per-App :: )?(?<build>\S.*?) \((?<applications>[0-9]+) apps",
        r"(?:, (?<kernels>[0-9]+) kernels)? ",
        r"\((?<within>[0-9]+) < 1% Err, (?<under>[0-9]+) under, (?<over>[0-9]+) over",
        r"(?:, (?<near>[0-9]+) < 10% Err)?\)\) ",
        r"\[(?<figures>Correl=[^\]]*)\]",
    );
}

/// Figures of the summary that share a series.
struct Group {
    metric: &'static str,
    unit: &'static str,
    better: Better,
    possible: RangeInclusive<f64>,
    /// The correlator's key and our name of each.
    figures: &'static [(&'static str, &'static str)],
}

const GROUPS: [Group; 3] = [
    Group {
        metric: "correlation",
        unit: "",
        better: Better::Higher,
        possible: -1.0..=1.0,
        figures: &[("Correl", "correlation")],
    },
    Group {
        metric: "mean error",
        unit: "%",
        better: Better::Lower,
        possible: 0.0..=f64::MAX,
        figures: &[
            ("Err", "mean error"),
            ("Agg_Err", "aggregate error"),
            ("RPD", "relative percent difference"),
        ],
    },
    Group {
        metric: "normalised RMS error",
        unit: "",
        better: Better::Lower,
        possible: 0.0..=f64::MAX,
        // Despite its name, this is the root of the mean square error over the hardware's mean.
        figures: &[("NMSE", "normalised RMS error")],
    },
];
const IMPOSSIBLE: &str = "This lies outside the range that the figure can have.";

pub struct Summary<'a> {
    pub build: &'a str,
    applications: usize,
    kernels: Option<usize>,
    within: usize,
    under: usize,
    over: usize,
    within_ten: Option<usize>,
    figures: &'a str,
}

impl<'a> Summary<'a> {
    pub fn read(line: &'a str) -> Option<Self> {
        let parts = LINE.captures(line)?;
        let count = |name: &str| parts.name(name)?.as_str().parse().ok();
        Some(Self {
            build: parts.name("build")?.as_str(),
            applications: count("applications")?,
            kernels: count("kernels"),
            within: count("within")?,
            under: count("under")?,
            over: count("over")?,
            within_ten: count("near"),
            figures: parts.name("figures")?.as_str(),
        })
    }

    pub fn is_per_application(&self) -> bool {
        self.kernels.is_none()
    }

    fn figure(&self, key: &str) -> Option<f64> {
        let stated = self
            .figures
            .split([' ', ','])
            .find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))?;
        Some(stated.trim_end_matches('%').parse().unwrap_or(f64::NAN))
    }

    pub fn series(&self, blank: &impl Fn(&str, &str) -> Series) -> Vec<Series> {
        let mut all = Vec::new();
        for group in GROUPS {
            let mut series = blank(group.metric, group.unit);
            series.better = Some(group.better);
            for &(key, name) in group.figures {
                let Some(value) = self.figure(key) else {
                    continue;
                };
                let mut point = Point::new(name, value);
                if point.value.is_some() && !group.possible.contains(&value) {
                    point.suspect = Some(IMPOSSIBLE.into());
                }
                series.points.push(point);
            }
            all.push(series);
        }
        // Among applications, any difference counts as under or over; among kernels, only one of 1%
        // or more.
        let [under, over] = if self.is_per_application() {
            ["under by any amount", "over by any amount"]
        } else {
            ["under", "over"]
        };
        let counts = [
            ("applications", Some(self.applications)),
            ("kernels", self.kernels),
            ("within 1%", Some(self.within)),
            ("within 10%", self.within_ten),
            (under, Some(self.under)),
            (over, Some(self.over)),
        ];
        let points = counts
            .into_iter()
            .filter_map(|(name, count)| Some(Point::new(name, count? as f64)))
            .collect();
        all.push(Series {
            points,
            ..blank("counts", "")
        });
        all
    }

    pub fn misfit_of_applications(&self, rows: usize) -> Option<String> {
        misfit_of_count("applications", self.applications, rows)
    }

    pub fn misfit_of_kernels(&self, errors: &[f64]) -> Option<String> {
        misfit_of_count("kernels", self.kernels?, errors.len())
            .or_else(|| self.misfit_of_bands(errors))
            .or_else(|| self.misfit_of_mean(errors))
    }

    /// The counts come from unrounded errors, so a row of 1.00% may lie on either side. The
    /// correlator counts nan as under.
    fn misfit_of_bands(&self, errors: &[f64]) -> Option<String> {
        let count = |is_in: fn(f64) -> bool| errors.iter().filter(|error| is_in(**error)).count();
        let under = count(|error| error < -1.0)..=count(|error| error <= -1.0 || error.is_nan());
        let over = count(|error| error > 1.0)..=count(|error| error >= 1.0);
        let total = self
            .within
            .saturating_add(self.under)
            .saturating_add(self.over);
        if under.contains(&self.under) && over.contains(&self.over) && total == errors.len() {
            return None;
        }
        let listed_under = under.end();
        let listed_over = over.end();
        let listed_within = errors.len() - listed_under - listed_over;
        Some(format!(
            "The summary counts {} within 1%, {} under and {} over, but the rows have \
             {listed_within}, {listed_under} and {listed_over}.",
            self.within, self.under, self.over,
        ))
    }

    fn misfit_of_mean(&self, errors: &[f64]) -> Option<String> {
        let stated = self.figure("Err")?;
        let mean = errors.iter().map(|error| error.abs()).sum::<f64>() / errors.len() as f64;
        let differs = (stated - mean).abs() > ROUNDING + mean * 1e-9;
        differs.then(|| {
            format!(
                "The summary states a mean error of {stated:.2}%, but that of the rows is \
                 {mean:.2}%."
            )
        })
    }
}

fn misfit_of_count(what: &str, stated: usize, rows: usize) -> Option<String> {
    let hint = if rows < stated {
        "; is the file cut off?"
    } else {
        "."
    };
    (rows != stated)
        .then(|| format!("The summary counts {stated} {what}, but the listing has {rows}{hint}"))
}
