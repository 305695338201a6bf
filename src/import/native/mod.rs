//! Native JSON.

mod census;
mod lines;

use super::{Format, ImportError, Source, error::quoted, limits::Tally};
use crate::model::{self, Document, check::Fault};
use census::Object;
use lines::{Item, line_of};

pub const FORMAT: Format = Format {
    name: "native JSON",
    recognise,
    parse,
};

fn recognise(source: &Source) -> bool {
    let marks = ["\"looplens/", "\"looplens\\/"];
    is_object(source) && marks.iter().any(|mark| source.text.contains(mark))
}

fn is_object(source: &Source) -> bool {
    source.text.trim_start().starts_with('{')
}

/// What is wrong with JSON that no format knows.
pub fn near_miss(source: &Source) -> Option<String> {
    if !is_object(source) {
        return None;
    }
    let error = check_version(source).err()?;
    Some(match error.line {
        Some(line) => format!("line {line}: {}", error.cause),
        None => error.cause,
    })
}

/// Refuses JSON whose lists pass the limits of an upload, without building any of them.
///
/// The document may be the whole text, or lie at any depth within other objects. `name` is what an
/// error calls the text.
pub fn check_json_limits(name: &str, json: &[u8]) -> Result<(), ImportError> {
    count(name, json, Object::Wrapper, &mut Tally::default())
}

/// Adds the lists of a file, if it is native JSON. `parse` relies on this having passed.
pub fn count_ahead(source: &Source, tally: &mut Tally) -> Result<(), ImportError> {
    if !recognise(source) {
        return Ok(());
    }
    let counted = count(source.path, source.text.as_bytes(), Object::Document, tally);
    if counted.as_ref().is_err_and(|error| !error.too_large) {
        check_version(source)?;
    }
    counted
}

fn count(path: &str, json: &[u8], top: Object, tally: &mut Tally) -> Result<(), ImportError> {
    let walked = census::count(json, top, tally);
    tally.check(path)?;
    walked.map_err(|error| malformed(path, &error))
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    check_version(source)?;
    let document: Document =
        serde_json::from_str(source.text).map_err(|error| malformed(source.path, &error))?;
    if document.is_empty() {
        return Err(source.error("it holds neither runs nor series"));
    }
    if let Some(tuning) = &document.tuning {
        tuning.check().map_err(|why| source.error(why))?;
    }
    let at = |path: &[Item], fault: Fault| ImportError {
        line: line_of(source.text, path, fault.field),
        ..source.error(fault)
    };
    for (index, run) in document.runs.iter().enumerate() {
        let of_run = Item {
            list: "runs",
            index,
        };
        run.check().map_err(|fault| at(&[of_run], fault))?;
        for (index, asm) in run.loops.iter().enumerate() {
            let of_loop = Item {
                list: "loops",
                index,
            };
            asm.check().map_err(|fault| at(&[of_run, of_loop], fault))?;
        }
    }
    for (index, series) in document.series.iter().enumerate() {
        let of_series = Item {
            list: "series",
            index,
        };
        series.check().map_err(|fault| at(&[of_series], fault))?;
    }
    Ok(document)
}

/// Comes first, since a later version's fields would only give a confusing error.
fn check_version(source: &Source) -> Result<(), ImportError> {
    #[derive(serde::Deserialize)]
    struct Envelope {
        format: Option<String>,
    }
    let envelope: Envelope =
        serde_json::from_str(source.text).map_err(|error| malformed(source.path, &error))?;
    let ours = model::FORMAT;
    match envelope.format {
        Some(format) if format == ours => Ok(()),
        Some(format) => Err(source.error(format!(
            "the format is {}; this version reads \"{ours}\"",
            quoted(&format)
        ))),
        None => Err(source.error(format!("this JSON lacks \"format\": \"{ours}\""))),
    }
}

pub fn malformed(path: &str, error: &serde_json::Error) -> ImportError {
    let hint = if error.is_eof() {
        "the file is cut off: "
    } else {
        ""
    };
    let cause = format!(
        "{hint}{} (column {})",
        super::error::json_cause(error),
        error.column()
    );
    ImportError::invalid(path, cause).at_line(error.line())
}
