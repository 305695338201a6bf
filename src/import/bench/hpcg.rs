//! HPCG's report in both its syntaxes, and the rating that some builds print to the console.

use super::log::{self, FAILED_VALIDATION, Metric, Results, Subject, patterns};
use crate::{
    import::{Format, ImportError, Source},
    model::{Document, labels},
};

pub const FORMAT: Format = Format {
    name: "HPCG",
    recognise: |source| MARK.is_match(source.text),
    parse,
};
const RATING: Metric = Metric::new("HPCG rating", "GFLOP/s", "figure");
/// The sections that are read. Their keys recur in others, as counts and as seconds.
const SECTIONS: [(&str, Metric); 2] = [
    (
        "GFLOP/s Summary",
        Metric::new("HPCG rate by kernel", "GFLOP/s", "kernel"),
    ),
    (
        "GB/s Summary",
        Metric::new("HPCG bandwidth", "GB/s", "traffic"),
    ),
];

patterns! {
    MARK = r"(?m)^[ \t]*(?:GFLOP/s Summary *[:=]|(?:[ _]*Final Summary[ _]*::)?HPCG result is (?:VALID with a GFLOP/s rating of[:= ]+[0-9]|INVALID)|final *= *[0-9.]+ GF \()";
    VERSION = r"^(?:HPCG-Benchmark )?version *[:=]\D*([0-9][0-9.]*)";
    RATED = r"HPCG result is VALID with a GFLOP/s rating of *([:=]?) *(\S+)";
    /// All that NVIDIA's builds of 2017 print.
    FINAL = r"^final *= *([0-9.]+) GF \(";
    INVALID = r"HPCG result is *[:=]? *INVALID|(?:^|::)Result *[:=] *FAILED";
    ENTRY = r"^(?:([^:]*)::)?(.*?) *[:=] *([^:=]*)$";
}

#[derive(Default)]
struct Report {
    line: usize,
    subject: Subject,
    figures: Vec<(Metric<'static>, String, f64)>,
    rating: Option<f64>,
    is_invalid: bool,
}

/// A rating outside a report, and half of its last digit.
struct Console {
    rating: f64,
    rounding: f64,
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let (reports, console) = read(source);
    let mut reported: Vec<f64> = reports.iter().filter_map(|report| report.rating).collect();
    reported.sort_by(f64::total_cmp);
    let is_own_run = |line: &Console| {
        // A report has six significant digits.
        let slack = line.rounding + line.rating * 5e-6;
        let nearest =
            reported.get(reported.partition_point(|rating| *rating < line.rating - slack));
        nearest.is_none_or(|rating| *rating > line.rating + slack)
    };
    let alone = console.into_iter().filter(is_own_run).map(|line| Report {
        rating: Some(line.rating),
        ..Report::default()
    });
    let mut results = Results::default();
    reports
        .into_iter()
        .chain(alone)
        .for_each(|report| report.record(source, &mut results));
    Ok(results.finish("HPCG"))
}

fn read(source: &Source) -> (Vec<Report>, Vec<Console>) {
    let mut reports = Vec::new();
    let mut console = Vec::new();
    let mut report = Report::default();
    let mut section = "";
    let mut version = None;
    for (number, line) in log::lines(source) {
        if let Some(rating) = console_rating(line) {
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
        let [prefix, key, value] =
            [1, 2, 3].map(|part| entry.get(part).map(|part| part.as_str().trim()));
        let key = key.unwrap_or_default();
        let value = value.unwrap_or_default();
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
        let is_next = key == "Distributed Processes"
            || (report.rating.is_some() && (rating.is_some() || figure.is_some()));
        if report.line > 0 && is_next {
            reports.push(std::mem::take(&mut report));
        }
        if report.line == 0
            && (key == "Distributed Processes" || rating.is_some() || figure.is_some())
        {
            report.line = number;
            version
                .take()
                .into_iter()
                .for_each(|version| report.subject.label("version", &version));
        }
        report.rating = report.rating.or(rating);
        report
            .figures
            .extend(figure.map(|(metric, value)| (metric, key.to_owned(), value)));
        report.read_setting(key, value);
    }
    reports.extend((report.line > 0).then_some(report));
    (reports, console)
}

fn console_rating(line: &str) -> Option<Console> {
    let rated = RATED
        .captures(line)
        .filter(|rated| rated[1].is_empty())
        .and_then(|rated| rated.get(2));
    let text = rated.or_else(|| FINAL.captures(line)?.get(1))?.as_str();
    let decimals = text
        .split_once('.')
        .map_or(0, |(_, decimals)| decimals.len().min(20));
    Some(Console {
        rating: log::number(text)?,
        rounding: 0.5 / 10_f64.powi(decimals as i32),
    })
}

impl Report {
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
        for (metric, key, value) in &self.figures {
            results.add(repeat, *metric, key.as_str(), *value, doubt);
        }
    }
}
