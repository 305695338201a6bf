//! HPL, the High-Performance Linpack.

use super::{
    log,
    results::{FAILED_VALIDATION, Metric, Results, Subject},
};
use crate::{
    import::{Format, ImportError, Source, patterns::patterns},
    model::{Better, Document, labels},
};

pub const FORMAT: Format = Format {
    name: "HPL",
    recognise: |source| ROW.is_match(source.text),
    parse,
};
const RATE: Metric = Metric::new("HPL rate", "Gflops", "problem");
const TIME: Metric = Metric::new("HPL time", "s", "problem");
const RESIDUAL: Metric = Metric::new("HPL scaled residual", "", "problem").better(Better::Lower);

patterns! {
    /// The variant's code tells it from HPC Challenge's `WALL` rows.
    ROW = concat!(
        r"(?m)^[ \t]*(W[RC0-9][0-9A-Za-z]*)[ \t]+([0-9]+)[ \t]+([0-9]+)",
        r"[ \t]+([0-9]{1,9})[ \t]+([0-9]{1,9})[ \t]+([0-9]+\.[0-9]+)[ \t]+([^\s(]+)",
    );
    CHECK = r"^\|\|Ax-b\|\|_oo */[^=]*= *(\S+) +\.+ *(PASSED|FAILED)";
    BANNER = r"^HPLinpack +([0-9][0-9a-z.]*)";
    HEADER = r"^T/V\s+N\s+NB\s";
}

struct Test {
    subject: Subject,
    problem: String,
    time: f64,
    rate: f64,
    residual: Option<f64>,
    has_failed: bool,
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let mut results = Results::default();
    let mut subject = Subject::named(source.stem());
    // The latest row, whose check may yet follow.
    let mut latest: Option<Test> = None;
    let mut open_report = None;
    let mut awaits_row = None;
    for (number, line) in log::lines(source) {
        if let Some(banner) = BANNER.captures(line) {
            subject.label("version", &banner[1]);
            if let Some(start) = open_report.replace(number) {
                results.cut_off(source, start);
            }
        } else if line == "Begin of HPL section." {
            // HPC Challenge has printed the banner once already, with its parameters.
            open_report = None;
        } else if line.starts_with("End of Tests")
            || line.ends_with("tests with the following results:")
        {
            open_report = None;
        } else if HEADER.is_match(line) {
            awaits_row = Some(number);
        } else if let Some(test) = Test::read(line, &subject) {
            if let Some(earlier) = latest.replace(test) {
                earlier.record(&mut results);
            }
            results.check_limits(source)?;
            awaits_row = None;
        } else if awaits_row.is_none()
            && let Some(test) = &mut latest
            && let Some(check) = CHECK.captures(line)
        {
            // Version 1 makes three checks, of which the first is nearest to the later one.
            test.residual = test.residual.or(log::number(&check[1]));
            test.has_failed |= &check[2] == "FAILED";
        }
    }
    if let Some(start) = open_report.or(awaits_row) {
        results.cut_off(source, start);
    }
    if let Some(test) = latest {
        test.record(&mut results);
    }
    results.finish(source, "HPL")
}

impl Test {
    fn record(self, results: &mut Results) {
        let x = self.problem.as_str();
        let repeat = results.repeat(&self.subject, x);
        let doubt = self.has_failed.then_some(FAILED_VALIDATION);
        results.add(repeat, RATE, x, self.rate, doubt);
        results.add(repeat, TIME, x, self.time, doubt);
        if let Some(residual) = self.residual {
            results.add(repeat, RESIDUAL, x, residual, doubt);
        }
    }

    fn read(line: &str, subject: &Subject) -> Option<Self> {
        let (_, [variant, order, block, rows, columns, time, rate]) = ROW.captures(line)?.extract();
        let mut subject = subject.clone();
        let ranks = rows.parse::<u64>().ok()? * columns.parse::<u64>().ok()?;
        subject.label(labels::RANKS, &ranks.to_string());
        Some(Self {
            subject,
            problem: format!("N={order} NB={block} {rows}×{columns} {variant}"),
            time: log::number(time)?,
            rate: log::number(rate)?,
            residual: None,
            has_failed: false,
        })
    }
}
