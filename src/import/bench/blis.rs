//! The Octave assignments that BLIS's test drivers print.

use super::{
    log::{self, Results, Subject, patterns},
    routines::{self, RATE, Shape},
};
use crate::{
    import::{Format, ImportError, Source},
    model::Document,
};
use std::collections::BTreeMap;

pub const FORMAT: Format = Format {
    name: "BLIS test drivers",
    recognise: |source| ROW.is_match(source.text),
    parse,
};

patterns! {
    ROW = r"(?m)^[ \t]*data_(\w+)\( *([0-9]+), *1:[2-4] *\) *= *\[((?: *[0-9]+ ){1,3}) *([-\w.+]+) *\];";
    /// Threading, routine and library, as in `st_dgemm_asm_blis`. The simplest drivers leave out the first.
    NAME = r"^(?:(st|mt|[0-9]+s|jc\w*?)_)?([a-z0-9]+)_(\w+)$";
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    let mut results = Results::default();
    // For each array: the line that sized it, and how many rows it still lacks.
    let mut open: BTreeMap<&str, (usize, u32)> = BTreeMap::new();
    for (number, line) in log::lines(source) {
        let Some(row) = ROW.captures(line) else {
            if line.starts_with("data_") && !line.ends_with(';') {
                results.warn(source, number, "this row is cut off, and was left out.");
            }
            continue;
        };
        let (_, [name, index, dimensions, rate]) = row.extract();
        let dimensions: Option<Vec<u32>> = dimensions
            .split_whitespace()
            .map(|size| size.parse().ok())
            .collect();
        let (Some(dimensions), Some(rate)) = (dimensions, log::number(rate)) else {
            continue;
        };
        if dimensions.iter().all(|size| *size == 0) {
            let earlier = open.insert(name, (number, index.parse().unwrap_or(0)));
            earlier
                .filter(|(_, lacking)| *lacking > 0)
                .into_iter()
                .for_each(|(line, _)| results.cut_off(source, line));
            continue;
        }
        open.entry(name)
            .and_modify(|(_, lacking)| *lacking = lacking.saturating_sub(1));
        let shape = Shape::new(&dimensions);
        let repeat = shape.repeat(&mut results, &subject(name));
        shape.add(&mut results, repeat, RATE, "GFLOPS", rate, None);
    }
    open.into_values()
        .filter(|(_, lacking)| *lacking > 0)
        .for_each(|(line, _)| results.cut_off(source, line));
    Ok(results.finish("BLIS test driver"))
}

fn subject(name: &str) -> Subject {
    let Some(parts) = NAME.captures(name) else {
        return Subject::named(name);
    };
    let threading = parts.get(1).map(|part| part.as_str());
    let routine = &parts[2];
    let library = &parts[3];
    let library = library.trim_start_matches("asm_");
    let mut subject = Subject::named(&[library, routine, threading.unwrap_or_default()].join(" "));
    routines::label_routine(&mut subject, routine);
    subject.label("library", library);
    threading
        .into_iter()
        .for_each(|threading| subject.label("threading", threading));
    subject
}
