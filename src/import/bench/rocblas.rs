//! rocblas-bench, hipblas-bench and hipblaslt-bench, which print a header and one row for every result.

use super::{
    log,
    log_tables::{Heading, figure},
    results::{Results, Subject},
    routines::{self, BANDWIDTH, Dimensions, RATE},
};
use crate::{
    import::{
        Format, ImportError, Source,
        limits::{Limit, Tally},
        patterns::patterns,
        table::{Row, Table},
    },
    model::{Document, labels},
};
use std::{
    borrow::Cow,
    collections::{BTreeSet, HashMap},
};

pub const FORMAT: Format = Format {
    name: "rocblas-bench and hipblas-bench",
    recognise: |source| {
        CSV.is_in(&Source {
            text: &with_solutions(source.text),
            ..*source
        })
    },
    parse: |source| {
        parse(&Source {
            text: &with_solutions(source.text),
            ..*source
        })
    },
};
const RATES: [&str; 3] = ["rocblas-Gflops", "hipblas-Gflops", "hipblaslt-Gflops"];
const BANDWIDTHS: [&str; 3] = ["rocblas-GB/s", "hipblas-GB/s", "hipblaslt-GB/s"];
const LIBRARIES: [&str; 3] = ["rocblas", "hipblas", "hipblaslt"];
const MOST_OPTIONS: usize = 16;
const CSV: Heading = Heading {
    hint: &HEADER_HINT,
    is_header: |header| (header.has(&RATES) || header.has(&BANDWIDTHS)) && header.has(&["M", "N"]),
};

patterns! {
    /// Only a header's letters, which keeps out the source code that prints one.
    HEADER_HINT = concat!(
        r#"(?mi)^[\w ,;|"\t/-]*(?:roc|hip)blas(?:lt)?.G(?:flops|B/s)"#,
        r#"(?:[\w ,;|"\t/-]*[\w,|"\t]|;*) *$"#,
    );
    COMMAND = r"(?:roc|hip)blas-bench\s(?:.*\s)?(?:-f|--function)[ =]+([0-9A-Za-z_]{1,64})";
    TYPE_OPTION = r"\s(?:-r|--precision|--a_type)[ =]+([0-9A-Za-z_]{1,16})";
    /// These change what is computed or how, and the rows may not repeat them.
    SETTING_OPTION = concat!(
        r"\s--([bcd]_type|compute_type|scale_type|algo|solution_index|flags|math_mode",
        r"|initialization)[ =]+([0-9A-Za-z_]{1,24})",
    );
    /// hipblaslt-bench numbers the solutions that it tries, and repeats the best.
    SOLUTION = r"(?m)^(?:(Winner): *(\n))?\[([0-9]+)\]:(.*hipblaslt-G.*)\n[ \t]*";
    DEVICE = r#"^"?Device ID [0-9]+ *: *([^,;"]+)"#;
    /// These grow with the size, so they cannot name a sweep.
    LAYOUT = r"(?i)^(?:ld[a-z]|stride.*|bs[a-z])$";
    NO_ARGUMENT = concat!(
        r"(?i)^(?:[mnk]|function|(?:roc|hip)blas.*",
        r"|us|cpu.*|norm.*|.*iters|.*(?:freq|clk).*|)$",
    );
}

struct Call {
    library: &'static str,
    function: Option<String>,
    arguments: Vec<(String, String)>,
    layout: String,
    dimensions: Dimensions,
    rate: Option<f64>,
    bandwidth: Option<f64>,
}

/// Gives hipblaslt-bench's tables a column for the solution.
fn with_solutions(text: &str) -> Cow<'_, str> {
    SOLUTION.replace_all(text, |found: &regex::Captures| {
        let solution = found.get(1).map_or(&found[3], |_| "best");
        let line_end = found.get(2).map_or("", |it| it.as_str());
        format!("{line_end}solution,{}\n{solution},", &found[4])
    })
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let mut results = Results::default();
    let mut tally = Tally::default();
    let mut calls = CSV.rows(source, &mut results, |table, row| {
        let call = Call::read(table, row)?;
        // Each row gets a copy of the header's names.
        for (name, _) in &call.arguments {
            tally.add(Limit::TextBytes, name.len() + size_of::<(String, String)>());
        }
        tally.check(source.path)?;
        Ok(Some(call))
    })?;
    // Every device is listed, so the one that ran is known only where they are alike.
    let devices: BTreeSet<&str> = log::lines(source)
        .filter_map(|(_, line)| Some(DEVICE.captures(line)?.get(1)?.as_str()))
        .collect();
    let mut function = None;
    let mut data_type = None;
    let mut options: Vec<[&str; 2]> = Vec::new();
    // For each subject and size, the numbers of its layouts.
    let mut layouts: HashMap<Subject, HashMap<String, HashMap<String, usize>>> = HashMap::new();
    for (number, line) in log::lines(source) {
        if let Some(command) = COMMAND.captures(line) {
            function = Some(command[1].to_owned());
            data_type = TYPE_OPTION
                .captures_iter(line)
                .last()
                .map(|option| option[1].to_owned());
            let settings = SETTING_OPTION.captures_iter(line).take(MOST_OPTIONS);
            options = settings.map(|option| option.extract().1).collect();
        }
        let Some(call) = calls.remove(&number) else {
            continue;
        };
        let mut subject = call.subject(source, function.as_deref(), data_type.as_deref());
        for [key, value] in options
            .iter()
            .filter(|[key, _]| call.argument(key).is_none())
        {
            routines::set_argument(&mut subject, key, value);
        }
        if let Some(name) = devices.first().filter(|_| devices.len() == 1) {
            subject.label(labels::DEVICE, name);
        }
        // One size with other leading dimensions is another experiment, not a repeat.
        let known = layouts
            .entry(subject.clone())
            .or_default()
            .entry(call.dimensions.case())
            .or_default();
        let next = known.len() + 1;
        subject.detail(
            "layout",
            &known.entry(call.layout).or_insert(next).to_string(),
        );
        if call.rate.or(call.bandwidth).is_none() {
            results.warn(
                source,
                number,
                "this row is cut off or holds no rate, and was left out.",
            );
        }
        let repeat = call.dimensions.repeat(&mut results, &subject);
        for (metric, unit, value) in [
            (RATE, "Gflops", call.rate),
            (BANDWIDTH, "GB/s", call.bandwidth),
        ] {
            if let Some(value) = value {
                call.dimensions
                    .add(&mut results, repeat, metric, unit, value, None);
            }
        }
        results.check_limits(source)?;
    }
    // One log may hold both programs, so each series gets its own.
    let mut document = results.finish(source, "")?;
    for series in &mut document.series {
        series.labels.insert(
            labels::BENCHMARK.into(),
            format!("{}-bench", series.labels["library"]),
        );
    }
    Ok(document)
}

impl Call {
    fn read(table: &Table, row: Row) -> Result<Self, ImportError> {
        let mut sizes = Vec::new();
        for name in ["M", "N", "K"] {
            let Some(column) = table.column(&[name])? else {
                continue;
            };
            sizes.push(
                row.whole(Some(column))?
                    .ok_or_else(|| row.error(format!("the row states no {name}")))?,
            );
        }
        let mut arguments = Vec::new();
        let mut layout = String::new();
        for (column, name) in table.names.iter().enumerate() {
            let cell = row.text(Some(column)).unwrap_or_default();
            if LAYOUT.is_match(name) {
                layout.extend([cell, ","]);
            } else if !NO_ARGUMENT.is_match(name) {
                arguments.push((name.to_lowercase().replace(' ', "_"), cell.to_owned()));
            }
        }
        // hipblas-bench gives a negative figure for what a routine does not count.
        let counted = |names| {
            Ok(figure(row, table.column(names)?)?.filter(|value| value.is_nan() || *value >= 0.0))
        };
        let has_figures = |at: &usize| table.header.has(&[RATES[*at], BANDWIDTHS[*at]]);
        let library = LIBRARIES[(0..LIBRARIES.len()).find(has_figures).unwrap_or(0)];
        let function = row.text(table.column(&["function"])?);
        Ok(Self {
            library,
            function: function
                .or((library == "hipblaslt").then_some("gemm"))
                .map(str::to_lowercase),
            arguments,
            layout,
            dimensions: Dimensions::new(&sizes),
            rate: counted(&RATES)?,
            bandwidth: counted(&BANDWIDTHS)?,
        })
    }

    fn argument(&self, name: &str) -> Option<&str> {
        self.arguments
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    /// The command line names what the row does not.
    fn subject(&self, source: &Source, function: Option<&str>, data_type: Option<&str>) -> Subject {
        let data_type = self
            .argument("a_type")
            .or(data_type)
            .or(self.argument("compute_type"))
            .unwrap_or_default();
        let (prefix, precision) = match data_type {
            "f16_r" | "h" => ("h", Some("half")),
            "f32_r" | "s" => ("s", Some("single")),
            "f64_r" | "d" => ("d", Some("double")),
            "f32_c" | "c" => ("c", Some("single")),
            "f64_c" | "z" => ("z", Some("double")),
            _ => ("", None),
        };
        let mut subject = Subject::default();
        let routine = self.function.as_deref().or(function).map(|name| {
            match name.trim_start_matches("rocblas_") {
                name if name.starts_with("iam") => format!("i{prefix}{}", &name[1..]),
                name if routines::is_routine(name) => name.to_owned(),
                name => format!("{prefix}{name}"),
            }
        });
        if let Some(routine) = &routine {
            routines::label_routine(&mut subject, routine);
        }
        if let Some(precision) = precision {
            subject.label(labels::PRECISION, precision);
        }
        subject.label("library", self.library);
        for (key, value) in &self.arguments {
            routines::set_argument(&mut subject, key, value);
        }
        let transposes: String = ["transA", "transB"]
            .into_iter()
            .filter_map(|name| self.argument(name))
            .collect();
        let batch = self.argument("batch_count").filter(|count| *count != "1");
        let other_type = if prefix.is_empty() || routine.is_none() {
            data_type
        } else {
            ""
        };
        for (label, value) in [
            ("transpose", transposes.as_str()),
            ("type", other_type),
            ("batch", batch.unwrap_or_default()),
        ] {
            if !value.is_empty() {
                subject.label(label, value);
            }
        }
        let batch = batch.map(|count| format!("batch of {count}"));
        let name = routine.as_deref().unwrap_or(source.stem());
        subject.name = [
            self.library,
            name,
            other_type,
            &transposes,
            &batch.unwrap_or_default(),
        ]
        .join(" ");
        subject
    }
}
