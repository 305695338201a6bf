//! Files to model. Formats are recognised by content; a parser neither stores nor prints.

mod disk;
mod error;
mod flattened;
mod location;
mod loop_table;
mod native;
mod table;

pub use disk::read_path;
pub use error::ImportError;

use crate::model::{Document, figures::listed, labels};

pub const MAX_UPLOAD_BYTES: usize = 256 << 20;
pub const MAX_FILES: usize = 50_000;
pub const MAX_RUNS: usize = 2_000;
pub const MAX_LOOPS: usize = 1_000_000;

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

/// The first format that recognises a file reads it.
const FORMATS: &[Format] = &[native::FORMAT, flattened::FORMAT, loop_table::FORMAT];

pub fn format_names() -> Vec<&'static str> {
    FORMATS.iter().map(|format| format.name).collect()
}

pub fn read(files: Vec<File>) -> Result<Import, ImportError> {
    if files.is_empty() {
        return Err(ImportError::invalid("the upload", "it holds no file"));
    }
    let mut document = Document::default();
    for file in &files {
        document.append(read_file(file)?);
        check_counts(&file.path, document.runs.len(), document.runs.iter().map(|run| run.loops.len()).sum())?;
    }
    Ok(Import { document, originals: files })
}

fn read_file(file: &File) -> Result<Document, ImportError> {
    let (text, ..) = encoding_rs::UTF_8.decode(&file.bytes);
    let source = Source { path: &file.path, text: &text };
    let format = FORMATS.iter().find(|format| (format.recognise)(&source)).ok_or_else(|| unknown(&source))?;
    let mut document = (format.parse)(&source)?;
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
    let hint = loop_table::near_miss(source).map(|hint| format!(" ({hint})")).unwrap_or_default();
    source.error(format!("{kind}{hint}. looplens reads {}", listed(format_names())))
}

fn check_counts(path: &str, runs: usize, loops: usize) -> Result<(), ImportError> {
    for (count, limit, what) in [(runs, MAX_RUNS, "runs"), (loops, MAX_LOOPS, "loops")] {
        if count > limit {
            return Err(ImportError::too_large(path, format!("the limit is {limit} {what} an upload; split it")));
        }
    }
    Ok(())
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
