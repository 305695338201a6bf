//! HPL, the High-Performance Linpack.

use super::log::{self, FAILED_VALIDATION, Metric, Results, Subject, patterns};
use crate::{
    import::{Format, ImportError, Source},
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
    ROW = r"(?m)^[ \t]*(W[RC0-9][0-9A-Za-z]*)[ \t]+([0-9]+)[ \t]+([0-9]+)[ \t]+([0-9]{1,9})[ \t]+([0-9]{1,9})[ \t]+([0-9]+\.[0-9]+)[ \t]+([^\s(]+)";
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
    let mut tests: Vec<Test> = Vec::new();
    let mut open_report = None;
    let mut awaits_row = None;
    for (number, line) in log::lines(source) {
        if let Some(banner) = BANNER.captures(line) {
            subject.label("version", &banner[1]);
            open_report
                .replace(number)
                .into_iter()
                .for_each(|start| results.cut_off(source, start));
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
            tests.push(test);
            awaits_row = None;
        } else if let (Some(check), Some(test), None) =
            (CHECK.captures(line), tests.last_mut(), awaits_row)
        {
            // Version 1 makes three checks, of which the first is nearest to the later one.
            test.residual = test.residual.or(log::number(&check[1]));
            test.has_failed |= &check[2] == "FAILED";
        }
    }
    open_report
        .or(awaits_row)
        .into_iter()
        .for_each(|start| results.cut_off(source, start));
    for test in tests {
        let repeat = results.repeat(&test.subject, &test.problem);
        let x = test.problem.as_str();
        let doubt = test.has_failed.then_some(FAILED_VALIDATION);
        results.add(repeat, RATE, x, test.rate, doubt);
        results.add(repeat, TIME, x, test.time, doubt);
        test.residual
            .into_iter()
            .for_each(|residual| results.add(repeat, RESIDUAL, x, residual, doubt));
    }
    Ok(results.finish("HPL"))
}

impl Test {
    fn read(line: &str, subject: &Subject) -> Option<Self> {
        let (_, [variant, order, block, rows, columns, time, rate]) = ROW.captures(line)?.extract();
        let mut subject = subject.clone();
        subject.label(
            labels::RANKS,
            &(rows.parse::<u64>().ok()? * columns.parse::<u64>().ok()?).to_string(),
        );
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
