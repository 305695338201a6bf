//! Files to model. Formats are recognised by content; a parser neither stores nor prints.

mod bench;
mod cells;
mod disk;
mod error;
mod flattened;
mod location;
mod loop_table;
mod native;
mod plain_table;
mod table;

pub use disk::read_path;
pub use error::ImportError;

use crate::model::{Document, Series, figures::listed, labels};

pub const MAX_UPLOAD_BYTES: usize = 256 << 20;
pub const MAX_FILES: usize = 50_000;
pub const MAX_RUNS: usize = 2_000;
pub const MAX_LOOPS: usize = 1_000_000;
pub const MAX_SERIES: usize = 10_000;
pub const MAX_POINTS: usize = 1_000_000;

/// One uploaded file.
#[derive(Debug, Clone)]
pub struct File {
    pub path: String,
    pub bytes: Vec<u8>,
}

/// What an upload holds, and the files that were needed to read it.
#[derive(Debug)]
pub struct Import {
    pub document: Document,
    pub originals: Vec<File>,
}

/// A file as text.
struct Source<'a> {
    path: &'a str,
    text: &'a str,
}

struct Format {
    name: &'static str,
    recognise: fn(&Source) -> bool,
    parse: fn(&Source) -> Result<Document, ImportError>,
}

/// The first of these that recognises a file reads it. Benchmark logs come next.
const FORMATS: &[Format] = &[native::FORMAT, flattened::FORMAT, loop_table::FORMAT];
/// These would take many a log for their own, so they come last.
const LAST_RESORTS: &[Format] = &[plain_table::FORMAT];

pub fn format_names() -> Vec<&'static str> {
    [FORMATS, bench::FORMATS, LAST_RESORTS].into_iter().flatten().map(|format| format.name).collect()
}

pub fn read(files: Vec<File>) -> Result<Import, ImportError> {
    if files.is_empty() {
        return Err(ImportError::invalid("the upload", "it holds no file"));
    }
    let mut document = Document::default();
    for file in &files {
        document.append(read_file(file)?);
        check_counts(&file.path, document.runs.len(), document.runs.iter().map(|run| run.loops.len()).sum())?;
        check_limit(&file.path, document.series.len(), MAX_SERIES, "series")?;
        check_limit(&file.path, document.series.iter().map(|series| series.points.len()).sum(), MAX_POINTS, "points")?;
    }
    Ok(Import { document, originals: files })
}

fn read_file(file: &File) -> Result<Document, ImportError> {
    let (text, ..) = encoding_rs::UTF_8.decode(&file.bytes);
    let source = Source { path: &file.path, text: &text };
    let first_of =
        |formats: &[Format]| Some((formats.iter().find(|format| (format.recognise)(&source))?.parse)(&source));
    let read = first_of(FORMATS).or_else(|| bench::read(&source)).or_else(|| first_of(LAST_RESORTS));
    let mut document = read.unwrap_or_else(|| Err(unknown(&source)))?;
    document.series.iter().try_for_each(Series::check).map_err(|fault| source.error(fault))?;
    for run in &mut document.runs {
        if run.labels.is_empty() {
            run.labels = labels::guess(&run.name);
        }
        run.derive_times();
        run.warnings.extend(run.doubt().filter(|doubt| !run.warnings.contains(doubt)));
        run.check().map_err(|fault| source.error(fault))?;
    }
    Ok(document)
}

fn unknown(source: &Source) -> ImportError {
    if source.text.trim().is_empty() {
        return source.error("the file is empty");
    }
    let kind = if source.text.contains('\0') {
        "this is a binary file, in no known format"
    } else {
        "the format is not known"
    };
    let hint = native::near_miss(source).or_else(|| loop_table::near_miss(source).map(str::to_owned));
    refusal(source, &format!("{kind}{}", hint.map(|hint| format!(" ({hint})")).unwrap_or_default()))
}

fn refusal(source: &Source, cause: &str) -> ImportError {
    source.error(format!("{cause}. looplens reads {}", listed(format_names())))
}

fn check_counts(path: &str, runs: usize, loops: usize) -> Result<(), ImportError> {
    check_limit(path, runs, MAX_RUNS, "runs").and(check_limit(path, loops, MAX_LOOPS, "loops"))
}

fn check_limit(path: &str, count: usize, limit: usize, what: &str) -> Result<(), ImportError> {
    if count > limit {
        Err(ImportError::too_large(path, format!("the limit is {limit} {what} an upload; split it")))
    } else {
        Ok(())
    }
}

impl Source<'_> {
    fn error(&self, cause: impl ToString) -> ImportError {
        ImportError::invalid(self.path, cause)
    }

    fn error_at(&self, line: usize, cause: impl ToString) -> ImportError {
        ImportError { line: Some(line), ..self.error(cause) }
    }

    /// The lines, trimmed, with their numbers from 1.
    fn lines(&self) -> impl Iterator<Item = (usize, &str)> + Clone {
        (1..).zip(self.text.lines().map(str::trim))
    }

    /// The file's name without folder and extension.
    fn stem(&self) -> &str {
        let name = crate::model::base_name(self.path);
        name.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty()).unwrap_or(name)
    }
}
