//! BabelStream, formerly GPU-STREAM, as text and as CSV.

use super::{
    log,
    log_tables::{Heading, figure},
    results::{FAILED_VALIDATION, Results, Subject},
    stream::bandwidth,
};
use crate::{
    import::{
        Format, ImportError, Source,
        patterns::patterns,
        table::{Row, Table},
    },
    model::{Document, labels},
};
use std::collections::HashSet;

pub const FORMAT: Format = Format {
    name: "BabelStream",
    recognise,
    parse,
};
const FAILED_SUM: &str = "The sum of Dot failed the run's validation, which can be mere rounding.";
/// The table of phases is no result, but must end the table before it.
const CSV: Heading = Heading {
    hint: &CSV_HINT,
    is_header: |header| {
        header.has(&["function", "phase"]) && header.has(&["n_elements"]) && header.has(&["sizeof"])
    },
};

patterns! {
    CSV_HINT = r"(?i)n.elements";
    CSV_RATE = r"(?i)^(?:max.)?([kmgt])(i?)b(?:ytes)?.per.sec$";
    HEADER = r"(?m)^[ \t]*Function[ \t]+([KMGT]i?B(?:ytes)?/s(?:ec)?) *Min \(sec\)";
    ROW = r"^(Copy|Mul|Add|Triad|Dot|Nstream)\s+(.*)";
    BANNER = r"^(?:BabelStream|GPU-STREAM)(?: Fortran)?$";
    SETTING = r"^(Version|Implementation|Precision|Array size): *([^(]*)";
    DEVICE = r"^Using \w+ device:? +(.+)";
    TRIAD_ONLY = r"(?m)^[ \t]*Running triad [0-9]+ times";
    TRIAD_RATE = r"^Bandwidth \(([KMGT]i?B/s)\): *(\S+)";
    FAILURE = r"^(?:Validation failed on|FAILED validation)(?: of)? *(\w*)";
}

fn recognise(source: &Source) -> bool {
    HEADER.is_match(source.text) || TRIAD_ONLY.is_match(source.text) || CSV.is_in(source)
}

struct Rate {
    kernel: String,
    unit: String,
    value: f64,
    /// Only a CSV row states them.
    sizes: Option<Sizes>,
}

#[derive(PartialEq)]
struct Sizes {
    elements: String,
    bytes_each: String,
}

#[derive(Default, Clone)]
struct Settings {
    subject: Subject,
    implementation: Option<String>,
    has_failed: bool,
    has_failed_sum: bool,
}

#[derive(Default)]
struct LoggedRun {
    /// Where the run starts; 0 until it does.
    line: usize,
    settings: Settings,
    rates: Vec<Rate>,
    kernels: HashSet<String>,
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let mut results = Results::default();
    let mut csv_rows = CSV.rows(source, &mut results, csv_rate)?;
    let mut run = LoggedRun::default();
    let mut unit = None;
    let mut is_triad_only = false;
    for (number, line) in log::lines(source) {
        let rate = csv_rows
            .remove(&number)
            .or_else(|| text_rate(line, unit.as_deref(), is_triad_only));
        let repeats = |rate: &Rate| {
            run.kernels.contains(&rate.kernel)
                || run
                    .rates
                    .last()
                    .is_some_and(|last| last.sizes != rate.sizes)
        };
        let starts_run =
            BANNER.is_match(line) || HEADER.is_match(line) || DEVICE.is_match(line) || CSV.is(line);
        // A verdict comes before its table.
        let ends_table = starts_run || FAILURE.is_match(line) || rate.as_ref().is_some_and(repeats);
        if (ends_table && !run.rates.is_empty()) || (BANNER.is_match(line) && run.line > 0) {
            std::mem::take(&mut run).record(source, &mut results);
        }
        if run.line == 0 && (starts_run || rate.is_some()) {
            run.line = number;
        }
        unit = HEADER
            .captures(line)
            .map(|header| header[1].to_owned())
            .or(unit);
        is_triad_only = TRIAD_ONLY.is_match(line) || (is_triad_only && rate.is_none());
        run.settings.read(line);
        if let Some(rate) = rate {
            run.kernels.insert(rate.kernel.clone());
            run.rates.push(rate);
        }
    }
    if run.line > 0 {
        run.record(source, &mut results);
    }
    results.finish(source, "BabelStream")
}

fn text_rate(line: &str, unit: Option<&str>, is_triad_only: bool) -> Option<Rate> {
    if let Some(found) = TRIAD_RATE.captures(line).filter(|_| is_triad_only) {
        // This mode times all calls together, so its rate is no best rate.
        let kernel = "Triad (mean)".to_owned();
        return Some(Rate {
            kernel,
            unit: found[1].to_owned(),
            value: log::number(&found[2])?,
            sizes: None,
        });
    }
    let row = ROW.captures(line)?;
    let value = log::leading_number(&row[2])?;
    Some(Rate {
        kernel: row[1].to_owned(),
        unit: unit?.to_owned(),
        value,
        sizes: None,
    })
}

fn csv_rate(table: &Table, row: Row) -> Result<Option<Rate>, ImportError> {
    let Some(kernel) = row.text(table.column(&["function"])?) else {
        return Ok(None);
    };
    let (column, name) = (table.names.iter().enumerate())
        .find_map(|(column, name)| Some((column, CSV_RATE.captures(name)?)))
        .ok_or_else(|| {
            row.error("no column holds BabelStream's rate, such as max_mbytes_per_sec")
        })?;
    let is_best = name[0].to_lowercase().starts_with("max");
    let whole = |name| {
        Ok::<_, ImportError>(
            row.number(table.column(&[name])?)?
                .unwrap_or_default()
                .to_string(),
        )
    };
    Ok(Some(Rate {
        kernel: if is_best {
            kernel.to_owned()
        } else {
            format!("{kernel} (mean)")
        },
        unit: format!(
            "{}{}Bytes/sec",
            name[1].to_uppercase(),
            name[2].to_lowercase()
        ),
        value: figure(row, Some(column))?.unwrap_or(f64::NAN),
        sizes: Some(Sizes {
            elements: whole("n_elements")?,
            // Some versions state the bytes that the kernel moves instead.
            bytes_each: Some(whole("sizeof")?)
                .filter(|it| it.len() <= 2)
                .unwrap_or_default(),
        }),
    }))
}

impl Settings {
    fn read(&mut self, line: &str) {
        if let Some(setting) = SETTING.captures(line) {
            match (&setting[1], setting[2].trim()) {
                ("Version", version) => self.subject.label("version", version),
                ("Implementation", _) => {
                    self.implementation = line.split_once(':').map(|(_, name)| name.trim().into())
                }
                ("Precision", "float" | "REAL32") => {
                    self.subject.label(labels::PRECISION, "single")
                }
                ("Precision", "double" | "REAL64") => {
                    self.subject.label(labels::PRECISION, "double")
                }
                ("Array size", size) => self.subject.label("array size", size),
                _ => {}
            }
        } else if let Some(device) = DEVICE.captures(line) {
            self.subject.label(labels::DEVICE, &device[1]);
        } else if let Some(failure) = FAILURE.captures(line) {
            if failure[1].eq_ignore_ascii_case("sum") {
                self.has_failed_sum = true;
            } else {
                self.has_failed = true;
            }
        }
    }
}

impl LoggedRun {
    fn is_cut_off(&self) -> bool {
        let has = |kernel: &str| self.kernels.contains(kernel);
        let predates_dot = match self.settings.subject.get("version") {
            Some(version) => version.starts_with(['0', '1', '2']),
            None => self.rates.iter().all(|rate| rate.sizes.is_none()),
        };
        // The versions that can run one kernel alone write MB/s for MBytes/sec.
        let is_one_by_choice = matches!(&self.rates[..], [only] if only.unit.ends_with("B/s"));
        self.rates.is_empty()
            || (has("Copy")
                && !is_one_by_choice
                && !has(if predates_dot { "Triad" } else { "Dot" }))
    }

    fn record(self, source: &Source, results: &mut Results) {
        if self.is_cut_off() {
            results.cut_off(source, self.line);
        }
        let Some(first) = self.rates.first() else {
            return;
        };
        let Settings {
            mut subject,
            implementation,
            has_failed,
            has_failed_sum,
        } = self.settings;
        subject.name = subject
            .get(labels::DEVICE)
            .unwrap_or(source.stem())
            .to_owned();
        if let Some(implementation) = implementation {
            subject.name += &format!(", {implementation}");
            subject.label("implementation", &implementation);
        }
        if let Some(sizes) = &first.sizes {
            subject.label("elements", &sizes.elements);
            match sizes.bytes_each.as_str() {
                "4" => subject.label(labels::PRECISION, "single"),
                "8" => subject.label(labels::PRECISION, "double"),
                _ => {}
            }
        }
        let repeat = results.repeat(&subject, "");
        for rate in &self.rates {
            let sum_doubt = (has_failed_sum && rate.kernel == "Dot").then_some(FAILED_SUM);
            let doubt = has_failed.then_some(FAILED_VALIDATION).or(sum_doubt);
            // STREAM's name for the same kernel.
            let kernel = if rate.kernel == "Mul" {
                "Scale"
            } else {
                &rate.kernel
            };
            results.add(repeat, bandwidth(&rate.unit), kernel, rate.value, doubt);
        }
    }
}
