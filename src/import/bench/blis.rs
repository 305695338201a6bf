//! The Octave assignments that BLIS's test drivers print.

use super::{
    log,
    results::{Results, Subject},
    routines::{self, Dimensions, RATE},
};
use crate::{
    import::{Format, ImportError, Source, limits::Limit, patterns::patterns},
    model::Document,
};
use std::collections::BTreeMap;

pub const FORMAT: Format = Format {
    name: "BLIS test drivers",
    recognise: |source| ROW.is_match(source.text),
    parse,
};

patterns! {
    ROW = concat!(
        r"(?m)^[ \t]*data_(\w+)\( *([0-9]+), *1:[2-4] *\)",
        r" *= *\[((?: *[0-9]+ ){1,3}) *([-\w.+]+) *\];",
    );
    /// Threading, routine and library, as in `st_dgemm_asm_blis`. The simplest drivers leave out
    /// the first.
    NAME = r"^(?:(st|mt|[0-9]+s|jc\w*?)_)?([a-z0-9]+)_(\w+)$";
}

/// A driver first prints a row of zeros at the array's last index, to give the array its size.
struct Array {
    line: usize,
    lacking_rows: u32,
}

impl Array {
    fn end(self, source: &Source, results: &mut Results) {
        if self.lacking_rows > 0 {
            results.cut_off(source, self.line);
        }
    }
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let mut results = Results::default();
    let mut arrays: BTreeMap<&str, Array> = BTreeMap::new();
    for (number, line) in log::lines(source) {
        let Some(row) = ROW.captures(line) else {
            if line.starts_with("data_") && !line.ends_with(';') {
                results.warn(source, number, "this row is cut off, and was left out.");
            }
            continue;
        };
        let (_, [name, index, sizes, rate]) = row.extract();
        let sizes: Option<Vec<u32>> = sizes
            .split_whitespace()
            .map(|size| size.parse().ok())
            .collect();
        let Some((sizes, rate)) = sizes.zip(log::number(rate)) else {
            continue;
        };
        if sizes.iter().all(|size| *size == 0) {
            let array = Array {
                line: number,
                lacking_rows: index.parse().unwrap_or(0),
            };
            if let Some(earlier) = arrays.insert(name, array) {
                earlier.end(source, &mut results);
            }
            Limit::Series.check(source.path, arrays.len())?;
            continue;
        }
        if let Some(array) = arrays.get_mut(name) {
            array.lacking_rows = array.lacking_rows.saturating_sub(1);
        }
        let dimensions = Dimensions::new(&sizes);
        let repeat = dimensions.repeat(&mut results, &subject(name));
        dimensions.add(&mut results, repeat, RATE, "GFLOPS", rate, None);
    }
    for array in arrays.into_values() {
        array.end(source, &mut results);
    }
    results.finish(source, "BLIS test driver")
}

fn subject(name: &str) -> Subject {
    let Some(parts) = NAME.captures(name) else {
        return Subject::named(name);
    };
    let threading = parts.get(1).map(|part| part.as_str());
    let routine = &parts[2];
    let library = parts[3].trim_start_matches("asm_");
    let mut subject = Subject::named(&[library, routine, threading.unwrap_or_default()].join(" "));
    routines::label_routine(&mut subject, routine);
    subject.label("library", library);
    if let Some(threading) = threading {
        subject.label("threading", threading);
    }
    subject
}
