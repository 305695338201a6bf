//! The line in which the correlator sums up one build, and whether the rows bear it out.

use crate::model::{Better, Point, Series};
use regex::Regex;
use std::sync::LazyLock;

/// Half a step of the rows' two decimals, and of the mean's.
const ROUNDING: f64 = 0.0101;

static LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"^(?:Per-App :: )?(?<build>\S.*?) \((?<applications>[0-9]+) apps(?:, (?<kernels>[0-9]+) kernels)? ",
        r"\((?<within>[0-9]+) < 1% Err, (?<under>[0-9]+) under, (?<over>[0-9]+) over(?:, (?<near>[0-9]+) < 10% Err)?\)\) ",
        r"\[(?<figures>Correl=[^\]]*)\]",
    ))
    .expect("a valid pattern")
});

/// The correlator's key, our name for the figure, the metric that it goes under, and that metric's unit.
const FIGURES: [(&str, &str, &str, &str); 5] = [
    ("Correl", "correlation", "correlation", ""),
    ("Err", "mean error", "mean error", "%"),
    ("Agg_Err", "aggregate error", "mean error", "%"),
    ("RPD", "relative percent difference", "mean error", "%"),
    // Despite its name, this is the root of the mean square error over the hardware's mean.
    ("NMSE", "normalised RMS error", "normalised RMS error", ""),
];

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
        for figures in FIGURES.chunk_by(|one, next| one.2 == next.2) {
            let (key, _, metric, unit) = figures[0];
            let stated = figures
                .iter()
                .filter_map(|(key, name, ..)| Some(Point::new(*name, self.figure(key)?)));
            let better = if key == "Correl" {
                Better::Higher
            } else {
                Better::Lower
            };
            let mut series = Series {
                points: stated.collect(),
                better: Some(better),
                ..blank(metric, unit)
            };
            let possible = if key == "Correl" {
                -1.0..=1.0
            } else {
                0.0..=f64::MAX
            };
            for point in series
                .points
                .iter_mut()
                .filter(|point| point.value.is_some_and(|v| !possible.contains(&v)))
            {
                point.suspect =
                    Some("This lies outside the range that the figure can have.".into());
            }
            all.push(series);
        }
        // Among applications, any difference counts as under or over; among kernels, only one of 1% or more.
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

    /// The counts come from unrounded errors, so a row of 1.00% may lie on either side. The correlator counts nan as under.
    fn misfit_of_bands(&self, errors: &[f64]) -> Option<String> {
        let count = |is_in: fn(f64) -> bool| errors.iter().filter(|error| is_in(**error)).count();
        let under = count(|error| error < -1.0)..=count(|error| error <= -1.0 || error.is_nan());
        let over = count(|error| error > 1.0)..=count(|error| error >= 1.0);
        let total = self
            .within
            .saturating_add(self.under)
            .saturating_add(self.over);
        (!under.contains(&self.under) || !over.contains(&self.over) || total != errors.len()).then(|| {
            let listed_under = under.end();
            let listed_over = over.end();
            format!(
                "The summary counts {} within 1%, {} under and {} over, but the rows have {}, {listed_under} and {listed_over}.",
                self.within,
                self.under,
                self.over,
                errors.len() - listed_under - listed_over,
            )
        })
    }

    fn misfit_of_mean(&self, errors: &[f64]) -> Option<String> {
        let stated = self.figure("Err")?;
        let mean = errors.iter().map(|error| error.abs()).sum::<f64>() / errors.len() as f64;
        ((stated - mean).abs() > ROUNDING + mean * 1e-9)
            .then(|| format!("The summary states a mean error of {stated:.2}%, but that of the rows is {mean:.2}%."))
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
