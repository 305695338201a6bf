//! Accel-Sim's correlator: its listings of kernels and applications, its raw CSV and its console
//! output.

mod cases;
mod summary;

use crate::{
    import::{
        Format, ImportError, Source, cells,
        limits::{Limit, Tally},
        patterns::patterns,
    },
    model::{Better, Document, Point, Role, Series, base_name, labels},
};
use cases::{Case, Names};
use std::collections::HashMap;
use summary::Summary;

pub const FORMAT: Format = Format {
    name: "Accel-Sim's correlator",
    recognise,
    parse,
};

/// The correlator ends this note without a line end, so the next row follows it directly.
const NO_KERNELS: &str = "No kernels included in error calc";
const FORCED_TO_ZERO: &str = "The correlator reports no error where the hardware's value is zero.";

patterns! {
    PLOTTING = r"^Plotting (.+?) : \[(.*)\]$";
    RAW_ROW = r"^(.+?)(?: \(Err=([^%]+)%,HW-Range=[^,]*\))?,([^,]+),([^,]+),[^,]+$";
}

/// What the rows below a summary are, by their column line.
#[derive(Clone, Copy, PartialEq)]
enum Listing {
    Kernels,
    Applications,
    Raw,
}

struct ListedRow<'a> {
    case: Case<'a>,
    /// Absent from the raw rows of applications.
    error: Option<f64>,
    hardware_and_simulated: Option<[f64; 2]>,
}

/// One build's figures for one statistic.
struct BuildListing<'a> {
    summary: Summary<'a>,
    card: Option<&'a str>,
    statistic: Option<&'a str>,
    listing: Option<Listing>,
    rows: Vec<ListedRow<'a>>,
}

fn recognise(source: &Source) -> bool {
    source.text.contains("[Correl=")
        && source
            .lines()
            .any(|(_, line)| Summary::read(line).is_some())
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let blocks = read_blocks(source)?;
    let rows = blocks.iter().flat_map(|block| &block.rows);
    let names = Names::new(source.path, rows.map(|row| row.case))?;
    let mut counts: HashMap<String, usize> = HashMap::new();
    for block in &blocks {
        *counts.entry(block.subject()).or_default() += 1;
    }
    let mut times_seen: HashMap<String, usize> = HashMap::new();
    let mut document = Document::default();
    for block in &blocks {
        let seen = times_seen.entry(block.subject()).or_default();
        *seen += 1;
        let position = (counts[&block.subject()] > 1).then_some(*seen);
        let blank = |metric: &str, unit: &str| block.blank(metric, unit, position);
        let mut series = block.row_series(&names, &blank);
        series.extend(block.summary.series(&blank));
        series.retain(|series| !series.points.is_empty());
        if let Some(misfit) = block.misfit() {
            document
                .warnings
                .push(format!("{}: {}: {misfit}", source.path, block.subject()));
            series[0].warnings.push(misfit);
        }
        document.series.extend(series);
    }
    let (_, unfinished) = cells::split_unfinished_line(source.text);
    if unfinished.contains(" apps") && Summary::read(unfinished.trim()).is_none() {
        document.warnings.push(format!(
            "{}: the file is cut off in a summary line.",
            source.path
        ));
    }
    Ok(document)
}

fn read_blocks<'a>(source: &'a Source) -> Result<Vec<BuildListing<'a>>, ImportError> {
    let mut tally = Tally::default();
    let mut blocks: Vec<BuildListing> = Vec::new();
    let mut card = None;
    let mut statistic = None;
    for (_, line) in source.lines() {
        if let Some(plot) = PLOTTING
            .captures(line)
            .filter(|_| line.len() <= cells::LONGEST_HEADING)
        {
            [card, statistic] = [1, 2].map(|group| plot.get(group).map(|text| text.as_str()));
        } else if let Some(summary) = Summary::read(line) {
            // The correlator names its files <statistic>.<builds>.kernel.txt.
            let in_name = base_name(source.path).split_once(&format!(".{}.", summary.build));
            statistic = statistic.or(in_name
                .filter(|_| blocks.is_empty())
                .map(|(statistic, _)| statistic));
            // Each has at least its counts as a series.
            tally.add(Limit::Series, 1);
            blocks.push(BuildListing {
                summary,
                card,
                statistic,
                listing: None,
                rows: Vec::new(),
            });
        } else if let Some(block) = blocks.last_mut() {
            let before = block.rows.len();
            block.read(line.rsplit(NO_KERNELS).next().unwrap_or(line));
            tally.add(Limit::Points, block.rows.len() - before);
        }
        tally.check(source.path)?;
    }
    Ok(blocks)
}

impl<'a> BuildListing<'a> {
    fn read(&mut self, line: &'a str) {
        let own_listing = if self.summary.is_per_application() {
            Listing::Applications
        } else {
            Listing::Kernels
        };
        if line.starts_with("Name,Hardware,Simulator") {
            self.listing = Some(Listing::Raw);
        } else if self.listing == Some(Listing::Raw) {
            self.rows.extend(raw_row(line));
        } else if let Some(row) = listed_row(line, own_listing) {
            self.listing = Some(own_listing);
            self.rows.push(row);
        } else if line.starts_with("Application + Arguments") {
            self.listing = Some(own_listing);
        }
    }

    fn subject(&self) -> String {
        let level = self
            .summary
            .is_per_application()
            .then_some("per application");
        [Some(self.summary.build), self.statistic, level]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// All series of a block have the same labels but for the metric, which is how views find the
    /// summary.
    fn blank(&self, metric: &str, unit: &str, position: Option<usize>) -> Series {
        let mut subject = self.subject();
        if let Some(position) = position {
            subject += &format!(" #{position}");
        }
        let position = position.map(|position| position.to_string());
        let known = [
            ("build", Some(self.summary.build)),
            ("statistic", self.statistic),
            (
                "level",
                self.summary.is_per_application().then_some("application"),
            ),
            (labels::DEVICE, self.card),
            (labels::POSITION, position.as_deref()),
        ];
        let mut series = Series::of("Accel-Sim", &subject, metric, unit);
        series.labels.extend(
            known
                .into_iter()
                .filter_map(|(key, value)| Some((key.to_owned(), value?.to_owned()))),
        );
        series
    }

    fn row_series(&self, names: &Names, blank: &impl Fn(&str, &str) -> Series) -> Vec<Series> {
        let mut errors = match self.listing {
            Some(Listing::Applications) => Series {
                better: Some(Better::Lower),
                ..blank("mean error of kernels", "%")
            },
            _ => Series {
                role: Some(Role::SignedError),
                ..blank("error vs. hardware", "%")
            },
        };
        let mut of_hardware = blank("hardware value", "");
        let mut of_simulator = blank("simulated value", "");
        let row_names = names.unique(self.rows.iter().map(|row| row.case));
        for (row, x) in self.rows.iter().zip(&row_names) {
            if let Some(error) = row.error {
                let mut point = Point::new(x.as_str(), error);
                let is_forced =
                    |[hardware, simulated]: [f64; 2]| hardware == 0.0 && simulated != 0.0;
                if error == 0.0 && row.hardware_and_simulated.is_some_and(is_forced) {
                    point.suspect = Some(FORCED_TO_ZERO.to_owned());
                }
                errors.points.push(point);
            }
            if let Some([hardware, simulated]) = row.hardware_and_simulated {
                of_hardware.points.push(Point::new(x.as_str(), hardware));
                of_simulator.points.push(Point::new(x.as_str(), simulated));
            }
        }
        let x_name = if self.rows.iter().any(|row| row.case.kernel.is_some()) {
            "kernel"
        } else {
            "application"
        };
        [errors, of_hardware, of_simulator]
            .into_iter()
            .map(|series| Series {
                x_name: Some(x_name.to_owned()),
                ..series
            })
            .collect()
    }

    fn misfit(&self) -> Option<String> {
        let errors: Vec<f64> = self.rows.iter().filter_map(|row| row.error).collect();
        match self.listing? {
            Listing::Applications => self.summary.misfit_of_applications(self.rows.len()),
            Listing::Raw if errors.is_empty() => {
                self.summary.misfit_of_applications(self.rows.len())
            }
            Listing::Kernels | Listing::Raw => self.summary.misfit_of_kernels(&errors),
        }
    }
}

/// `application :: kernel :: 1.00%`. In the listing of applications, the middle is a count.
fn listed_row(line: &str, listing: Listing) -> Option<ListedRow<'_>> {
    let (application, rest) = line.split_once(" :: ")?;
    let (kernel, error) = rest.rsplit_once(" :: ")?;
    let case = Case {
        application: application.trim(),
        kernel: (listing == Listing::Kernels).then_some(kernel.trim()),
    };
    Some(ListedRow {
        case,
        error: Some(error.strip_suffix('%')?.trim().parse().ok()?),
        hardware_and_simulated: None,
    })
}

fn raw_row(line: &str) -> Option<ListedRow<'_>> {
    let parts = RAW_ROW.captures(line)?;
    let name = parts.get(1)?.as_str();
    let error = parts.get(2).and_then(|error| error.as_str().parse().ok());
    let case = match name.split_once("--").filter(|_| error.is_some()) {
        Some((application, kernel)) => Case {
            application,
            kernel: Some(kernel),
        },
        None => Case {
            application: name,
            kernel: None,
        },
    };
    Some(ListedRow {
        case,
        error,
        hardware_and_simulated: Some([parts[3].parse().ok()?, parts[4].parse().ok()?]),
    })
}
