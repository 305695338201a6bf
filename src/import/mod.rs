//! Files to model. Formats are recognised by content; a parser neither stores nor prints.

mod archive;
mod bench;
mod cells;
mod disk;
mod error;
mod flattened;
mod formats;
mod location;
mod loop_table;
mod maqao;
mod native;
mod plain_table;
pub mod selection;
mod table;

pub use archive::pack;
pub use disk::read_path;
pub use error::ImportError;
pub use formats::format_names;

use crate::model::{Document, Series, labels};
use formats::{Format, is_recognised, refusal};
use selection::Selection;
use std::io::Cursor;

pub const MAX_UPLOAD_BYTES: usize = 256 << 20;
pub const MAX_FILES: usize = 50_000;
pub const MAX_RUNS: usize = 2_000;
pub const MAX_LOOPS: usize = 1_000_000;
pub const MAX_SERIES: usize = 10_000;
pub const MAX_POINTS: usize = 1_000_000;

/// One uploaded file. Its path has a `/` if it was found in a folder or an archive.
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

pub fn read(files: Vec<File>) -> Result<Import, ImportError> {
    let top = files
        .first()
        .map(|file| file.path.clone())
        .ok_or_else(|| ImportError::invalid("the upload", "it holds no file"))?;
    let is_lone = files.len() == 1 && !archive::is_archive(&files[0].bytes);
    let mut files = unpack(files)?;
    // The order of an archive's entries must not decide the order of its runs.
    files.sort_by_cached_key(|file| Some(file.path.clone()).filter(|path| path.contains('/')));

    let maqao::Reading {
        mut document,
        used,
        owned,
    } = maqao::read(&files)?;
    finish(&mut document, &top)?;
    let mut originals = Vec::new();
    for (index, file) in files.into_iter().enumerate() {
        let was_named = is_lone || !file.path.contains('/');
        if used.contains(&index) {
            originals.push(file);
        } else if !owned.contains(&index) && (was_named || is_recognised(&file)) {
            let mut part = formats::read(&file)?;
            finish(&mut part, &file.path)?;
            document.append(part);
            check_totals(&document, &file.path)?;
            originals.push(file);
        }
    }
    if document.runs.is_empty() && document.series.is_empty() {
        return Err(nothing_found(
            top.split('/')
                .find(|part| !part.is_empty())
                .filter(|_| !is_lone)
                .unwrap_or(&top),
        ));
    }
    check_totals(&document, &top)?;
    Ok(Import {
        document,
        originals,
    })
}

fn unpack(files: Vec<File>) -> Result<Vec<File>, ImportError> {
    let mut selection = Selection::default();
    let are_several = files.len() > 1;
    for file in files {
        let was_found = are_several && file.path.contains('/');
        if was_found && selection::interest(&file.path) == selection::Interest::None {
            continue;
        }
        if !was_found && archive::is_archive(&file.bytes) {
            archive::expand(&file.path, Cursor::new(&file.bytes), &mut selection)?;
        } else {
            selection.add(file)?;
        }
    }
    Ok(selection.files)
}

/// What every importer's result goes through.
fn finish(document: &mut Document, path: &str) -> Result<(), ImportError> {
    let invalid = |fault| ImportError::invalid(path, fault);
    document
        .series
        .iter()
        .try_for_each(Series::check)
        .map_err(invalid)?;
    for run in &mut document.runs {
        if run.labels.is_empty() {
            run.labels = labels::guess(&run.name);
        }
        run.derive_times();
        run.warnings
            .extend(run.doubt().filter(|doubt| !run.warnings.contains(doubt)));
        run.check().map_err(invalid)?;
    }
    Ok(())
}

fn nothing_found(place: &str) -> ImportError {
    let maqao = "lprof_loops.csv, lprof_npsu.csv, expert_loops.csv, loops_index.html, loops.html, or a report's index.html";
    let others = crate::model::figures::listed(
        format_names()
            .into_iter()
            .filter(|name| *name != plain_table::FORMAT.name),
    );
    ImportError::invalid(
        place,
        format!(
            "there is no profile in it. looplens looked for MAQAO's {maqao}, and for data files with {others}. An archive or a table of x and values is read only if you name the file itself"
        ),
    )
}

fn check_totals(document: &Document, path: &str) -> Result<(), ImportError> {
    check_counts(
        path,
        document.runs.len(),
        document.runs.iter().map(|run| run.loops.len()).sum(),
    )?;
    check_limit(path, document.series.len(), MAX_SERIES, "series")?;
    check_limit(
        path,
        document
            .series
            .iter()
            .map(|series| series.points.len())
            .sum(),
        MAX_POINTS,
        "points",
    )
}

fn check_counts(path: &str, runs: usize, loops: usize) -> Result<(), ImportError> {
    check_limit(path, runs, MAX_RUNS, "runs").and(check_limit(path, loops, MAX_LOOPS, "loops"))
}

fn check_limit(path: &str, count: usize, limit: usize, what: &str) -> Result<(), ImportError> {
    if count > limit {
        Err(ImportError::too_large(
            path,
            format!("the limit is {limit} {what} an upload; split it"),
        ))
    } else {
        Ok(())
    }
}

impl File {
    fn text(&self) -> std::borrow::Cow<'_, str> {
        encoding_rs::UTF_8.decode(&self.bytes).0
    }
}

impl Source<'_> {
    fn error(&self, cause: impl ToString) -> ImportError {
        ImportError::invalid(self.path, cause)
    }

    fn error_at(&self, line: usize, cause: impl ToString) -> ImportError {
        ImportError {
            line: Some(line).filter(|line| *line > 0),
            ..self.error(cause)
        }
    }

    /// The lines, trimmed, with their numbers from 1.
    fn lines(&self) -> impl Iterator<Item = (usize, &str)> + Clone {
        (1..).zip(self.text.lines().map(str::trim))
    }

    /// The file's name without folder and extension.
    fn stem(&self) -> &str {
        let name = crate::model::base_name(self.path);
        name.rsplit_once('.')
            .map(|(stem, _)| stem)
            .filter(|stem| !stem.is_empty())
            .unwrap_or(name)
    }
}
