//! The table of formats that one file can have.

use super::{
    File, ImportError, Source, bench, flattened, loop_table, maqao, native, perf_data, plain_table,
    rank_prefixes,
};
use crate::model::{Document, figures::listed};

pub(super) struct Format {
    pub name: &'static str,
    pub recognise: fn(&Source) -> bool,
    pub parse: fn(&Source) -> Result<Document, ImportError>,
}

/// The first of these that recognises a file reads it. Benchmark logs come next.
const FORMATS: &[Format] = &[native::FORMAT, flattened::FORMAT, loop_table::FORMAT];
/// These would take many a log for their own, so they come last, and only for a file that the user
/// named.
const LAST_RESORTS: &[Format] = &[plain_table::FORMAT];

pub fn format_names() -> Vec<&'static str> {
    let of_files = [FORMATS, bench::FORMATS, LAST_RESORTS]
        .into_iter()
        .flatten()
        .map(|format| format.name);
    [maqao::NAME].into_iter().chain(of_files).collect()
}

/// Whether a file that was merely found in a folder holds results.
pub fn is_recognised(file: &File) -> bool {
    let text = file.text();
    let bare = rank_prefixes::removed(&text);
    let source = Source {
        path: &file.path,
        text: bare.as_ref().map_or(&text, |part| &part.text),
    };
    // A log past a limit holds results too, and must be refused rather than passed over.
    let holds_results =
        |read: Result<_, ImportError>| read.err().is_none_or(|error| error.too_large);
    maqao::is_export(file)
        || FORMATS.iter().any(|format| (format.recognise)(&source))
        || bench::read(&source).is_some_and(holds_results)
}

pub fn read(file: &File) -> Result<Document, ImportError> {
    let path = &file.path;
    if perf_data::is_recording(&file.bytes) {
        return Err(ImportError::invalid(path, perf_data::ON_THE_SERVER));
    }
    let text = &file.text();
    match rank_prefixes::removed(text) {
        Some(bare) => bare.read(path, read_text),
        None => read_text(&Source { path, text }),
    }
}

fn read_text(source: &Source) -> Result<Document, ImportError> {
    let first_of = |formats: &[Format]| {
        let format = formats.iter().find(|format| (format.recognise)(source))?;
        Some((format.parse)(source))
    };
    let read = first_of(FORMATS)
        .or_else(|| bench::read(source))
        .or_else(|| first_of(LAST_RESORTS));
    read.unwrap_or_else(|| Err(unknown(source)))
}

fn unknown(source: &Source) -> ImportError {
    if source.text.trim().is_empty() {
        return source.error("the file is empty");
    }
    if let Some(error) = plain_table::too_wide(source) {
        return error;
    }
    let kind = if source.text.contains('\0') {
        "this is a binary file, in no known format"
    } else {
        "the format is not known"
    };
    let hint =
        native::near_miss(source).or_else(|| loop_table::near_miss(source).map(str::to_owned));
    match hint {
        Some(hint) => refusal(source, &format!("{kind} ({hint})")),
        None => refusal(source, kind),
    }
}

pub(super) fn refusal(source: &Source, cause: &str) -> ImportError {
    source.error(format!(
        "{cause}. looplens reads {}",
        listed(format_names())
    ))
}
