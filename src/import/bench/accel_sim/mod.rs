//! Accel-Sim's correlator: its listings of kernels and applications, its raw CSV and its console output.

mod cases;
mod summary;

use crate::{
    import::{Format, ImportError, Source, cells},
    model::{Better, Document, Point, Role, Series, base_name, labels},
};
use cases::{Case, Names};
use regex::Regex;
use std::{collections::HashMap, sync::LazyLock};
use summary::Summary;

pub const FORMAT: Format = Format {
    name: "Accel-Sim's correlator",
    recognise,
    parse,
};

/// The correlator ends this note without a line end, so the next row follows it directly.
const NO_KERNELS: &str = "No kernels included in error calc";

static PLOTTING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^Plotting (.+?) : \[(.*)\]$").expect("a valid pattern"));
static RAW_ROW: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(.+?)(?: \(Err=([^%]+)%,HW-Range=[^,]*\))?,([^,]+),([^,]+),[^,]+$")
        .expect("a valid pattern")
});

/// What the rows below a summary are, by their column line.
#[derive(Clone, Copy, PartialEq)]
enum Listing {
    Kernels,
    Applications,
    Raw,
}

struct Row<'a> {
    case: Case<'a>,
    /// Absent from the raw rows of applications.
    error: Option<f64>,
    hardware_and_simulated: Option<[f64; 2]>,
}

/// One build's figures for one statistic.
struct Block<'a> {
    summary: Summary<'a>,
    card: Option<&'a str>,
    statistic: Option<&'a str>,
    listing: Option<Listing>,
    rows: Vec<Row<'a>>,
}

fn recognise(source: &Source) -> bool {
    source.text.contains("[Correl=")
        && source
            .lines()
            .any(|(_, line)| Summary::read(line).is_some())
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let blocks = read_blocks(source);
    let names = Names::new(
        blocks
            .iter()
            .flat_map(|block| &block.rows)
            .map(|row| row.case),
    );
    let mut counts: HashMap<String, usize> = HashMap::new();
    blocks
        .iter()
        .for_each(|block| *counts.entry(block.subject()).or_default() += 1);
    let mut positions: HashMap<String, usize> = HashMap::new();
    let mut document = Document::default();
    for block in &blocks {
        let position = *positions
            .entry(block.subject())
            .and_modify(|position| *position += 1)
            .or_insert(1);
        let blank = |metric: &str, unit: &str| {
            block.blank(
                metric,
                unit,
                (counts[&block.subject()] > 1).then_some(position),
            )
        };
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
    let unfinished = cells::split_unfinished_line(source.text).1;
    if unfinished.contains(" apps") && Summary::read(unfinished.trim()).is_none() {
        document.warnings.push(format!(
            "{}: the file is cut off in a summary line.",
            source.path
        ));
    }
    Ok(document)
}

fn read_blocks<'a>(source: &'a Source) -> Vec<Block<'a>> {
    let mut blocks: Vec<Block> = Vec::new();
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
            blocks.push(Block {
                summary,
                card,
                statistic,
                listing: None,
                rows: Vec::new(),
            });
        } else if let Some(block) = blocks.last_mut() {
            block.read(line.rsplit(NO_KERNELS).next().unwrap_or(line));
        }
    }
    blocks
}

impl<'a> Block<'a> {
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

    /// All series of a block have the same labels but for the metric, which is how views find the summary.
    fn blank(&self, metric: &str, unit: &str, position: Option<usize>) -> Series {
        let subject = self.subject()
            + &position
                .map(|position| format!(" #{position}"))
                .unwrap_or_default();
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
        let errors = match self.listing {
            Some(Listing::Applications) => Series {
                better: Some(Better::Lower),
                ..blank("mean error of kernels", "%")
            },
            _ => Series {
                role: Some(Role::SignedError),
                ..blank("error vs. hardware", "%")
            },
        };
        let mut series = [
            errors,
            blank("hardware value", ""),
            blank("simulated value", ""),
        ];
        for (row, x) in self
            .rows
            .iter()
            .zip(names.unique(self.rows.iter().map(|row| row.case)))
        {
            let is_forced =
                matches!(row.hardware_and_simulated, Some([0.0, simulated]) if simulated != 0.0);
            let suspect = (is_forced && row.error == Some(0.0)).then(|| {
                "The correlator reports no error where the hardware's value is zero.".to_owned()
            });
            series[0].points.extend(row.error.map(|error| Point {
                suspect,
                ..Point::new(x.as_str(), error)
            }));
            for (series, value) in series[1..]
                .iter_mut()
                .zip(row.hardware_and_simulated.into_iter().flatten())
            {
                series.points.push(Point::new(x.as_str(), value));
            }
        }
        let x_name = if self.rows.iter().any(|row| row.case.kernel.is_some()) {
            "kernel"
        } else {
            "application"
        };
        series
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
fn listed_row(line: &str, listing: Listing) -> Option<Row<'_>> {
    let (application, rest) = line.split_once(" :: ")?;
    let (kernel, error) = rest.rsplit_once(" :: ")?;
    let case = Case {
        application: application.trim(),
        kernel: (listing == Listing::Kernels).then_some(kernel.trim()),
    };
    Some(Row {
        case,
        error: Some(error.strip_suffix('%')?.trim().parse().ok()?),
        hardware_and_simulated: None,
    })
}

fn raw_row(line: &str) -> Option<Row<'_>> {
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
    Some(Row {
        case,
        error,
        hardware_and_simulated: Some([parts[3].parse().ok()?, parts[4].parse().ok()?]),
    })
}
