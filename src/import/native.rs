//! Native JSON.

use super::{Format, ImportError, Source, error::quoted};
use crate::model::{self, Document, check::Fault};
use serde_json::value::RawValue;
use std::collections::HashMap;

pub const FORMAT: Format = Format {
    name: "native JSON",
    recognise,
    parse,
};

fn recognise(source: &Source) -> bool {
    source.text.trim_start().starts_with('{')
        && ["\"looplens/", "\"looplens\\/"]
            .iter()
            .any(|mark| source.text.contains(mark))
}

/// What is wrong with JSON that no format knows.
pub fn near_miss(source: &Source) -> Option<String> {
    let error = source
        .text
        .trim_start()
        .starts_with('{')
        .then(|| parse(source).err())??;
    Some(error.line.map_or(error.cause.clone(), |line| {
        format!("line {line}: {}", error.cause)
    }))
}

fn parse(source: &Source) -> Result<Document, ImportError> {
    #[derive(serde::Deserialize)]
    struct Envelope {
        format: Option<String>,
    }
    let malformed = |error: serde_json::Error| {
        let message = error.to_string();
        let cause = message
            .rsplit_once(" at line ")
            .map_or(message.as_str(), |(cause, _)| cause);
        let hint = if error.is_eof() {
            "the file is cut off: "
        } else {
            ""
        };
        source.error_at(
            error.line(),
            format!("{hint}{cause} (column {})", error.column()),
        )
    };
    // The version first: a later format's fields would only give a confusing error.
    match serde_json::from_str::<Envelope>(source.text)
        .map_err(malformed)?
        .format
    {
        Some(format) if format == model::FORMAT => {}
        Some(format) => {
            return Err(source.error(format!(
                "the format is {}; this version reads \"{}\"",
                quoted(&format),
                model::FORMAT
            )));
        }
        None => {
            return Err(source.error(format!("this JSON lacks \"format\": \"{}\"", model::FORMAT)));
        }
    }
    let document: Document = serde_json::from_str(source.text).map_err(malformed)?;
    if document.runs.is_empty() && document.series.is_empty() {
        return Err(source.error("it holds neither runs nor series"));
    }
    let at = |path: &[(&str, usize)], fault: Fault| ImportError {
        line: line_of(source.text, path, fault.field),
        ..source.error(fault)
    };
    for (position, run) in document.runs.iter().enumerate() {
        run.check()
            .map_err(|fault| at(&[("runs", position)], fault))?;
        for (index, asm) in run.loops.iter().enumerate() {
            asm.check()
                .map_err(|fault| at(&[("runs", position), ("loops", index)], fault))?;
        }
    }
    for (position, series) in document.series.iter().enumerate() {
        series
            .check()
            .map_err(|fault| at(&[("series", position)], fault))?;
    }
    Ok(document)
}

/// The line of `field` in the object that `path` leads to, or of that object where the field is missing.
fn line_of(text: &str, path: &[(&str, usize)], field: &str) -> Option<usize> {
    fn member<'a>(object: &'a str, key: &str) -> Option<&'a str> {
        Some(
            serde_json::from_str::<HashMap<String, &RawValue>>(object)
                .ok()?
                .remove(key)?
                .get(),
        )
    }
    let mut object = text;
    for (list, index) in path {
        object = serde_json::from_str::<Vec<&RawValue>>(member(object, list)?)
            .ok()?
            .get(*index)
            .copied()?
            .get();
    }
    let offset = member(object, field).unwrap_or(object).as_ptr().addr() - text.as_ptr().addr();
    Some(text[..offset].matches('\n').count() + 1)
}
