//! STREAM, its ports, and its sections in an HPC Challenge report.

use super::{
    log,
    results::{FAILED_VALIDATION, Metric, Results, Subject},
};
use crate::{
    import::{Format, ImportError, Source, limits::Limit, patterns::patterns},
    model::{Document, labels},
};

pub const FORMAT: Format = Format {
    name: "STREAM",
    recognise: |source| HEADER.is_match(source.text),
    parse,
};
const KERNELS: [&str; 4] = ["Copy", "Scale", "Add", "Triad"];

patterns! {
    HEADER = r"(?m)^[ \t]*Function[ \t]+(?:Best )?Rate \(?([KMGT]i?B/s)\)?[ \t]+(?:Avg|RMS) time";
    ROW = r"^(Copy|Scale|Add|Triad) ?:(.*)";
    VERSION = r"^STREAM [vV]ersion\D*([0-9.]+)";
    THREADS = r"^Number of Threads(?: (?:requested|counted)[^=]*| *)= *([0-9]+)";
    RANKS = r"^Data is distributed across +([0-9]+) MPI ranks";
    WORD = r"^This system uses +([48]) bytes per";
    ARRAY = r"^(?:Total Aggregate )?Array size[^=:]*= *([0-9.]+(?: [KMG]i?B)?)";
    SECTION = r"^(Begin|End) of (\w{1,64}) section";
    SINGLE = r"^Single STREAM (Copy|Scale|Add|Triad) GB/s +(\S+)";
    FAILURE = r"^Failed Validation|^Node\(s\) with error [1-9]";
}

pub fn bandwidth(unit: &str) -> Metric<'_> {
    Metric::new("Memory bandwidth", unit, "kernel")
}

#[derive(Default)]
struct LoggedRun {
    /// Where the report starts; 0 until it does.
    line: usize,
    subject: Subject,
    unit: Option<String>,
    rates: [Option<f64>; 4],
    passed: Option<bool>,
}

impl LoggedRun {
    fn start_at(&mut self, line: usize) {
        if self.line == 0 {
            self.line = line;
        }
    }

    /// Whether the line is one of those that a report starts with.
    fn read_setting(&mut self, line: &str) -> bool {
        if let Some(found) = VERSION.captures(line) {
            self.subject.label("version", &found[1]);
        } else if let Some(found) = THREADS.captures(line) {
            self.subject.label(labels::THREADS, &found[1]);
        } else if let Some(found) = RANKS.captures(line) {
            self.subject.label(labels::RANKS, &found[1]);
        } else if let Some(found) = WORD.captures(line) {
            self.subject.label(
                labels::PRECISION,
                if &found[1] == "4" { "single" } else { "double" },
            );
        } else if let Some(found) = ARRAY.captures(line) {
            self.subject.label("array size", &found[1]);
        } else {
            return false;
        }
        true
    }
}

/// Processes that share one output can mix their rows, so a row goes to the latest table that lacks
/// it.
#[derive(Default)]
struct Tables {
    runs: Vec<LoggedRun>,
    /// For each kernel, the runs that lack its row.
    lacking: [Vec<usize>; 4],
}

impl Tables {
    fn open(&mut self, run: LoggedRun, unit: &str) {
        for runs in &mut self.lacking {
            runs.push(self.runs.len());
        }
        self.runs.push(LoggedRun {
            unit: Some(unit.to_owned()),
            ..run
        });
    }

    fn fill(&mut self, kernel: &str, rate: f64) {
        let Some(kernel) = KERNELS.iter().position(|known| *known == kernel) else {
            return;
        };
        if let Some(run) = self.lacking[kernel].pop() {
            self.runs[run].rates[kernel] = Some(rate);
        }
    }
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let mut results = Results::default();
    for run in runs(source)? {
        // The versions that name themselves always end with a verdict.
        if run.rates.contains(&None)
            || (run.subject.get("version").is_some() && run.passed.is_none())
        {
            results.cut_off(source, run.line);
        }
        let Some(unit) = &run.unit else { continue };
        let repeat = results.repeat(&run.subject, "");
        let doubt = (run.passed == Some(false)).then_some(FAILED_VALIDATION);
        for (kernel, rate) in KERNELS.into_iter().zip(run.rates) {
            if let Some(rate) = rate {
                results.add(repeat, bandwidth(unit), kernel, rate, doubt);
            }
        }
    }
    results.finish(source, "STREAM")
}

fn runs(source: &Source) -> Result<Vec<LoggedRun>, ImportError> {
    let mut tables = Tables::default();
    let mut section = Section::default();
    let mut next = LoggedRun::default();
    for (number, line) in log::lines(source) {
        Limit::Series.check(source.path, tables.runs.len())?;
        if let Some(mark) = SECTION.captures(line) {
            section = Section {
                name: (&mark[1] == "Begin").then(|| mark[2].to_owned()),
                ..Section::default()
            };
        } else if section.is_another_test() {
            continue;
        } else if next.read_setting(line) {
            next.start_at(number);
        } else if let Some(header) = HEADER.captures(line) {
            next.start_at(number);
            tables.open(section.name(source, std::mem::take(&mut next)), &header[1]);
            section.has_table = true;
        } else if let Some(row) = ROW.captures(line) {
            if let Some(rate) = log::leading_number(&row[2]) {
                tables.fill(&row[1], rate);
            }
        } else if let Some(single) = SINGLE.captures(line).filter(|_| !section.has_table) {
            // The chosen process prints no table unless it is the first.
            if &single[1] == KERNELS[0] {
                let run = LoggedRun {
                    line: number,
                    passed: Some(!section.has_failed),
                    ..std::mem::take(&mut next)
                };
                tables.open(section.name(source, run), "GB/s");
            }
            if let Some(rate) = log::number(&single[2]) {
                tables.fill(&single[1], rate);
            }
        } else if FAILURE.is_match(line) || line.starts_with("Solution Validates") {
            section.has_failed = FAILURE.is_match(line);
            if let Some(run) = tables.runs.last_mut().filter(|_| section.has_table) {
                run.passed = Some(!section.has_failed && run.passed != Some(false));
            }
        }
    }
    tables.runs.extend((next.line > 0).then_some(next));
    Ok(tables.runs)
}

/// A part of an HPC Challenge report, or the whole of any other log.
#[derive(Default)]
struct Section {
    name: Option<String>,
    has_table: bool,
    has_failed: bool,
}

impl Section {
    /// The other tests give their verdicts in the same words.
    fn is_another_test(&self) -> bool {
        self.name
            .as_ref()
            .is_some_and(|name| !name.ends_with("STREAM"))
    }

    fn name(&self, source: &Source, mut run: LoggedRun) -> LoggedRun {
        run.subject.name = source.stem().to_owned();
        if let Some(name) = &self.name {
            run.subject.name += &format!(", {name} (one process)");
            run.subject.label(labels::VARIANT, name);
        }
        run
    }
}
