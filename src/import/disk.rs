//! A path on the user's disk to files in memory.

use super::{File, ImportError, archive, perf_data, selection::Selection};
use std::{
    fs,
    io::{BufRead, BufReader},
    path::Path,
};

/// A file as it is, or the files of interest in a folder or archive.
pub fn read_path(path: &Path) -> Result<Vec<File>, ImportError> {
    let name = path.display().to_string();
    let failed = |error: std::io::Error| ImportError::invalid(&name, error);
    let about = fs::metadata(path).map_err(failed)?;
    let mut selection = Selection::default();
    if about.is_dir() {
        read_folder(&path.canonicalize().map_err(failed)?, &mut selection)?;
    } else {
        let mut reader = BufReader::new(fs::File::open(path).map_err(failed)?);
        if about.is_file() && perf_data::is_recording(reader.fill_buf().map_err(failed)?) {
            return Ok(vec![perf_data::converted(path, &name)?]);
        }
        // An archive on disk may be far larger than an upload, so it is read as a stream.
        if !(about.is_file() && archive::is_archive(reader.fill_buf().map_err(failed)?)) {
            return Ok(vec![selection.load(&name, about.len(), || Ok(reader))?]);
        }
        archive::expand(&name, reader, &mut selection)?;
    }
    let files = selection.finish()?;
    if files.is_empty() {
        Err(super::nothing_found(&name))
    } else {
        Ok(files)
    }
}

/// Paths begin with the folder's own name, which often is all that tells its runs from another's.
fn read_folder(folder: &Path, selection: &mut Selection) -> Result<(), ImportError> {
    let top = folder
        .file_name()
        .map_or("root".into(), |name| name.to_string_lossy());
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let walk = walkdir::WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name();
    for entry in walk.into_iter().filter_entry(is_visible) {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) if is_bad_link(&error) => continue,
            Err(error) => return Err(ImportError::invalid(&top, error)),
        };
        if let Ok(below) = entry.path().strip_prefix(folder)
            && let Ok(about) = entry.metadata()
            && about.is_file()
        {
            let path = format!("{top}/{}", below.display());
            if path.ends_with(".data") && is_recording(entry.path()) {
                selection.add(perf_data::converted(entry.path(), &path)?)?;
            } else {
                selection.offer(&path, about.len(), || fs::File::open(entry.path()))?;
            }
        }
    }
    Ok(())
}

fn is_recording(path: &Path) -> bool {
    let file = fs::File::open(path).map(BufReader::new);
    file.is_ok_and(|mut file| file.fill_buf().is_ok_and(perf_data::is_recording))
}

/// A link that leads in a circle or nowhere. Experiments link to binaries and sources that have
/// long since moved.
fn is_bad_link(error: &walkdir::Error) -> bool {
    error
        .io_error()
        .is_none_or(|cause| cause.kind() == std::io::ErrorKind::NotFound)
}
