//! HPCG's report in both its syntaxes, and the rating that some builds print to the console.

use super::{
    log,
    results::{FAILED_VALIDATION, Figure, Metric, Results, Subject},
};
use crate::{
    import::{
        Format, ImportError, Source,
        limits::{Limit, Tally},
        patterns::patterns,
    },
    model::{Document, labels},
};

pub const FORMAT: Format = Format {
    name: "HPCG",
    recognise: |source| MARK.is_match(source.text),
    parse,
};
pub const RATING: Metric = Metric::new("HPCG rating", "GFLOP/s", "figure");
pub const BY_KERNEL: Metric = Metric::new("HPCG rate by kernel", "GFLOP/s", "kernel");
/// The sections that are read. Their keys recur in others, as counts and as seconds.
const SECTIONS: [(&str, Metric); 2] = [
    ("GFLOP/s Summary", BY_KERNEL),
    (
        "GB/s Summary",
        Metric::new("HPCG bandwidth", "GB/s", "traffic"),
    ),
];

patterns! {
    MARK = concat!(
        r"(?m)^[ \t]*(?:GFLOP/s Summary *[:=]",
        r"|(?:[ _]*Final Summary[ _]*::)?HPCG result is ",
        r"(?:VALID with a GFLOP/s rating of[:= ]+[0-9]|INVALID)",
        r"|final *= *[0-9.]+ GF \()",
    );
    VERSION = r"^(?:HPCG-Benchmark )?version *[:=]\D*([0-9][0-9.]*)";
    RATED = r"HPCG result is VALID with a GFLOP/s rating of *([:=]?) *(\S+)";
    /// All that NVIDIA's builds of 2017 print.
    FINAL = r"^final *= *([0-9.]+) GF \(";
    INVALID = r"HPCG result is *[:=]? *INVALID|(?:^|::)Result *[:=] *FAILED";
    ENTRY = r"^(?:([^:]*)::)?(.*?) *[:=] *([^:=]*)$";
}

#[derive(Default)]
struct LoggedRun {
    /// Where the report starts; 0 until it does.
    line: usize,
    subject: Subject,
    figures: Vec<Figure>,
    rating: Option<f64>,
    is_invalid: bool,
}

/// A rating outside a report, and half of its last digit.
struct ConsoleRating {
    rating: f64,
    rounding: f64,
}

struct Log {
    reports: Vec<LoggedRun>,
    console: Vec<ConsoleRating>,
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let Log { reports, console } = read(source)?;
    let mut reported: Vec<f64> = reports.iter().filter_map(|report| report.rating).collect();
    reported.sort_by(f64::total_cmp);
    let is_own_run = |line: &ConsoleRating| {
        // A report has six significant digits.
        let slack = line.rounding + line.rating * 5e-6;
        let nearest =
            reported.get(reported.partition_point(|rating| *rating < line.rating - slack));
        nearest.is_none_or(|rating| *rating > line.rating + slack)
    };
    let alone = console
        .into_iter()
        .filter(is_own_run)
        .map(|line| LoggedRun {
            rating: Some(line.rating),
            ..LoggedRun::default()
        });
    let mut results = Results::default();
    for report in reports.into_iter().chain(alone) {
        report.record(source, &mut results);
    }
    results.finish(source, "HPCG")
}

fn read(source: &Source) -> Result<Log, ImportError> {
    let mut tally = Tally::default();
    let mut reports = Vec::new();
    let mut console = Vec::new();
    let mut report = LoggedRun::default();
    let mut section = "";
    let mut version = None;
    for (number, line) in log::lines(source) {
        tally.check(source.path)?;
        if let Some(rating) = console_rating(line) {
            tally.add(Limit::Points, 1);
            console.push(rating);
            continue;
        }
        version = VERSION
            .captures(line)
            .map(|found| found[1].to_owned())
            .or(version);
        report.is_invalid |= INVALID.is_match(line);
        let Some(entry) = ENTRY.captures(line) else {
            continue;
        };
        let prefix = entry.get(1).map(|prefix| prefix.as_str().trim());
        let [key, value] =
            [2, 3].map(|group| entry.get(group).map_or("", |text| text.as_str().trim()));
        if value.is_empty() && prefix.is_none() && key.contains("Summary") {
            section = key;
        }
        let rating = RATED
            .captures(line)
            .and_then(|rated| log::number(&rated[2]));
        let metric = SECTIONS
            .iter()
            .find(|(name, _)| *name == prefix.unwrap_or(section))
            .map(|(_, metric)| *metric);
        let figure = metric
            .zip(log::number(value))
            .filter(|_| key.starts_with("Raw ") || key.starts_with("Total with"));
        let opens_report = key == "Distributed Processes";
        let is_result = rating.is_some() || figure.is_some();
        if report.line > 0 && (opens_report || (is_result && report.rating.is_some())) {
            tally.add(Limit::Series, 1);
            reports.push(std::mem::take(&mut report));
        }
        if report.line == 0 && (opens_report || is_result) {
            report.line = number;
            if let Some(version) = version.take() {
                report.subject.label("version", &version);
            }
        }
        report.rating = report.rating.or(rating);
        if let Some((metric, value)) = figure {
            tally.add(Limit::Points, 1);
            report.figures.push(Figure {
                metric,
                x: key.to_owned(),
                value,
            });
        }
        report.read_setting(key, value);
    }
    reports.extend((report.line > 0).then_some(report));
    Ok(Log { reports, console })
}

fn console_rating(line: &str) -> Option<ConsoleRating> {
    let rated = RATED
        .captures(line)
        .filter(|rated| rated[1].is_empty())
        .and_then(|rated| rated.get(2));
    let text = rated.or_else(|| FINAL.captures(line)?.get(1))?.as_str();
    let decimals = text
        .split_once('.')
        .map_or(0, |(_, decimals)| decimals.len().min(20));
    Some(ConsoleRating {
        rating: log::number(text)?,
        rounding: 0.5 / 10_f64.powi(decimals as i32),
    })
}

impl LoggedRun {
    fn read_setting(&mut self, key: &str, value: &str) {
        match key {
            "Distributed Processes" => self.subject.label(labels::RANKS, value),
            "Threads per processes" => self.subject.label(labels::THREADS, value),
            "Global nx" | "Global ny" | "Global nz" => {
                self.subject.detail(&key["Global ".len()..], value)
            }
            "Results are valid but execution time (sec) is" => {
                self.subject.label("run time", "under 1800 s")
            }
            _ => {}
        }
    }

    fn record(mut self, source: &Source, results: &mut Results) {
        if self.rating.is_none() && !self.is_invalid {
            results.cut_off(source, self.line);
        }
        self.subject.name = source.stem().to_owned();
        let repeat = results.repeat(&self.subject, "");
        let doubt = self.is_invalid.then_some(FAILED_VALIDATION);
        if let Some(rating) = self.rating.or(self.is_invalid.then_some(f64::NAN)) {
            results.add(repeat, RATING, "Rating", rating, doubt);
        }
        for Figure { metric, x, value } in self.figures {
            results.add(repeat, metric, x.as_str(), value, doubt);
        }
    }
}
