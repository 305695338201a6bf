//! Benchmark results. One log may hold the output of several programs, so every format reads its
//! own part of it.

mod accel_sim;
mod amg;
mod babelstream;
mod blis;
mod clblas;
mod clpeak;
mod google;
mod google_text;
mod hpcg;
mod hpl;
mod launches;
mod likwid;
mod log;
mod log_tables;
mod openblas;
mod results;
mod rocblas;
mod rochpcg;
mod routines;
mod stream;

use super::{Format, ImportError, Source, cells, limits::Tally, patterns::patterns};
use crate::model::Document;

/// Each recognises no other program's output. Of a log that was cut off, each gives what it holds,
/// with a warning.
pub(super) const FORMATS: &[Format] = &[
    clpeak::TEXT,
    clpeak::XML,
    clpeak::JSON,
    clpeak::CSV,
    clblas::FORMAT,
    accel_sim::FORMAT,
    stream::FORMAT,
    babelstream::FORMAT,
    hpcg::FORMAT,
    rochpcg::FORMAT,
    hpl::FORMAT,
    likwid::FORMAT,
    rocblas::FORMAT,
    openblas::FORMAT,
    blis::FORMAT,
    google::FORMAT,
    google_text::CONSOLE,
    google_text::CSV,
    amg::FORMAT,
];

patterns! {
    /// Colours and NUL bytes, which terminals and drivers leave in logs.
    LITTER = r"\x1b\[[0-9;?]*[A-Za-z]|\x1b\(B|\x00";
}

/// `None` where no format knows the file.
pub(super) fn read(source: &Source) -> Option<Result<Document, ImportError>> {
    // A lone carriage return ends a progress line, which the next line overwrites.
    let text = LITTER.replace_all(source.text, "");
    let text = cells::with_plain_line_ends(&text);
    let source = Source {
        path: source.path,
        text: &text,
    };
    let found: Vec<&Format> = FORMATS
        .iter()
        .filter(|format| (format.recognise)(&source))
        .collect();
    (!found.is_empty()).then(|| read_as(&source, &found))
}

fn read_as(source: &Source, formats: &[&Format]) -> Result<Document, ImportError> {
    let mut document = Document::default();
    let mut tally = Tally::default();
    for format in formats {
        let part = launches::told_apart(source, format, (format.parse)(source)?)?;
        tally.add_document(&part);
        tally.check(source.path)?;
        document.append(part);
    }
    document.series.retain(|series| !series.points.is_empty());
    let mut points = document.series.iter().flat_map(|series| &series.points);
    if points.all(|point| point.value.is_none()) {
        return Err(super::refusal(
            source,
            &format!("this looks like {}, but holds no result", formats[0].name),
        ));
    }
    Ok(document)
}
