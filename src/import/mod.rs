//! Files to model. Formats are recognised by content; a parser neither stores nor prints.

mod archive;
mod bench;
mod cells;
mod damage;
mod disk;
mod error;
mod flattened;
mod formats;
mod limits;
mod location;
mod log_part;
mod loop_columns;
mod loop_table;
mod maqao;
mod native;
mod number;
pub(crate) mod patterns;
mod perf_data;
mod plain_table;
mod rank_prefixes;
mod ranks;
pub mod selection;
mod table;

pub use archive::pack;
pub use disk::read_path;
pub use error::ImportError;
pub use formats::format_names;
pub use native::check_json_limits;

use crate::model::{
    Document,
    figures::{listed, shortened},
    labels,
};
use formats::{Format, is_recognised, refusal};
use limits::Tally;
use selection::Selection;
use std::{io::Cursor, sync::Arc};

pub const MAX_UPLOAD_BYTES: usize = 256 << 20;
pub const MAX_FILES: usize = 50_000;
const UNREAD_NAMED: usize = 20;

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
    /// The one of the document's warnings that names the files that were not read.
    pub passed_over: Option<String>,
    pub sources: Sources,
}

/// The path of the file that each run and series was read from. Empty for a MAQAO experiment's.
#[derive(Debug, Default)]
pub struct Sources {
    pub runs: Vec<Arc<str>>,
    pub series: Vec<Arc<str>>,
}

impl Sources {
    fn add_up_to(&mut self, document: &Document, path: &str) {
        self.runs.resize(document.runs.len(), path.into());
        self.series.resize(document.series.len(), path.into());
    }
}

/// A file as text.
struct Source<'a> {
    path: &'a str,
    text: &'a str,
}

pub fn read(files: Vec<File>) -> Result<Import, ImportError> {
    let Some(first) = files.first() else {
        return Err(ImportError::invalid("the upload", "it holds no file"));
    };
    let first_path = first.path.clone();
    let is_lone = files.len() == 1 && !archive::is_archive(&first.bytes);
    let mut files = unpack(files)?;
    // Files that the user named keep their order. Found ones are sorted, so that the order of an
    // archive's entries does not decide the order of its runs.
    files.sort_by_cached_key(|file| file.was_found().then(|| file.path.clone()));
    count_native_json(&files)?;

    let maqao::Experiments {
        mut document,
        used,
        owned,
    } = maqao::read(&files)?;
    let mut tally = Tally::default();
    finish(&mut document, &first_path, &mut tally)?;
    let mut sources = Sources::default();
    sources.add_up_to(&document, "");
    let mut originals = Vec::new();
    let mut unread = Vec::new();
    for (index, file) in files.into_iter().enumerate() {
        let was_named = is_lone || !file.was_found();
        if used.contains(&index) {
            originals.push(file);
        } else if !owned.contains(&index) && (was_named || is_recognised(&file)) {
            let mut part = formats::read(&file)?;
            finish(&mut part, &file.path, &mut tally)?;
            damage::check(&file, &mut part)?;
            document.append(part);
            sources.add_up_to(&document, &file.path);
            originals.push(file);
        } else if !owned.contains(&index) && !selection::is_of_maqao(&file.path) {
            unread.push(file.path);
        }
    }
    if document.is_empty() {
        let folder = first_path.split('/').find(|part| !part.is_empty());
        return Err(nothing_found(
            folder.filter(|_| !is_lone).unwrap_or(&first_path),
        ));
    }
    let passed_over = (!unread.is_empty()).then(|| passed_over(&unread));
    document.warnings.extend(passed_over.clone());
    Ok(Import {
        document,
        originals,
        passed_over,
        sources,
    })
}

fn passed_over(paths: &[String]) -> String {
    // Those that may hold results come first, before sources and binaries.
    let (mut likely, others): (Vec<_>, Vec<_>) = paths
        .iter()
        .partition(|path| selection::interest(path) != selection::Interest::None);
    likely.extend(others);
    let mut names = Vec::from_iter(
        likely
            .iter()
            .take(UNREAD_NAMED)
            .map(|it| shortened(it, 120)),
    );
    names.extend((paths.len() > UNREAD_NAMED).then(|| "others".to_owned()));
    format!(
        "Passed over, since no known results were seen there: {}. Name such a file itself to have \
         it tried as any format, or to see why it is refused.",
        listed(names)
    )
}

fn unpack(files: Vec<File>) -> Result<Vec<File>, ImportError> {
    let mut selection = Selection::default();
    let are_several = files.len() > 1;
    for file in files {
        let was_found = are_several && file.was_found();
        let interest = selection::interest(&file.path);
        let is_only_a_name = interest == selection::Interest::Perhaps && file.bytes.is_empty();
        if was_found && (interest == selection::Interest::None || is_only_a_name) {
            selection.pass_over(&file.path);
            continue;
        }
        if !was_found && archive::is_archive(&file.bytes) {
            archive::expand(&file.path, Cursor::new(&file.bytes), &mut selection)?;
        } else {
            selection.add(file)?;
        }
    }
    selection.finish()
}

/// Counts the lists of all files before any is parsed.
fn count_native_json(files: &[File]) -> Result<(), ImportError> {
    let mut tally = Tally::default();
    for file in files {
        let source = Source {
            path: &file.path,
            text: &file.text(),
        };
        native::count_ahead(&source, &mut tally)?;
    }
    Ok(())
}

/// What every importer's result goes through. `tally` counts the whole upload.
fn finish(document: &mut Document, path: &str, tally: &mut Tally) -> Result<(), ImportError> {
    tally.add_document(document);
    tally.check(path)?;
    let invalid = |fault| ImportError::invalid(path, fault);
    for series in &document.series {
        series.check().map_err(invalid)?;
    }
    for run in &mut document.runs {
        if run.labels.is_empty() {
            run.labels = labels::guess(&run.name);
        }
        run.fill_in_kinds();
        run.fingerprint_loops();
        run.derive_times();
        if let Some(doubt) = run.doubt() {
            run.warn(doubt);
        }
        run.check().map_err(invalid)?;
    }
    Ok(())
}

fn nothing_found(path: &str) -> ImportError {
    let mut others = format_names();
    others.retain(|name| *name != plain_table::FORMAT.name);
    let cause = format!(
        "there is no profile in it. looplens looked for MAQAO's lprof_loops.csv, lprof_npsu.csv, \
         expert_loops.csv, loops_index.html, loops.html, or a report's index.html, and for data \
         files with {}. An archive or a table of x and values is read only if you name the file \
         itself",
        listed(others)
    );
    ImportError::invalid(path, cause)
}

impl File {
    /// In a folder or an archive, as against named by the user.
    fn was_found(&self) -> bool {
        self.path.contains('/')
    }

    fn text(&self) -> std::borrow::Cow<'_, str> {
        encoding_rs::UTF_8.decode(&self.bytes).0
    }
}

impl Source<'_> {
    fn error(&self, cause: impl ToString) -> ImportError {
        ImportError::invalid(self.path, cause)
    }

    fn error_at(&self, line: usize, cause: impl ToString) -> ImportError {
        self.error(cause).at_line(line)
    }

    /// The lines, trimmed, with their numbers from 1.
    fn lines(&self) -> impl Iterator<Item = (usize, &str)> + Clone {
        (1..).zip(self.text.lines().map(str::trim))
    }

    fn stem(&self) -> &str {
        stem(self.path)
    }
}

/// A file's name without folder and extension.
fn stem(path: &str) -> &str {
    let name = crate::model::base_name(path);
    match name.rsplit_once('.') {
        Some((stem, _)) if !stem.is_empty() => stem,
        _ => name,
    }
}
