//! Reads the source files that debug information names, and finds their loops and statements.
//!
//! The scanners know brackets, keywords and little else. Unlike a parser, they need no headers and
//! are not stopped by a macro or an extension of the language.

mod c;
mod conditionals;
mod fortran;
mod outline;
mod rust;
mod tokens;

pub use outline::{Construct, Kind, SourceFile};

use crate::model::source::{is_fixed_form, is_fortran};
use md5::{Digest, Md5};
use rustix::fs::OFlags;
use std::{fs::File, io::Read, os::unix::fs::OpenOptionsExt, path::Path, time::SystemTime};

const LARGEST_FILE_BYTES: u64 = 16 << 20;
const C_EXTENSIONS: [&str; 21] = [
    "c", "cc", "cp", "cpp", "cxx", "c++", "cppm", "cu", "cuh", "hip", "h", "hh", "hpp", "hxx",
    "h++", "inc", "inl", "ipp", "tcc", "tpp", "txx",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Language {
    /// C++ too.
    C,
    Rust,
    FreeFortran,
    FixedFortran,
}

/// Why a source file is not used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unread {
    Missing,
    /// It is no regular file, is too large, or has the name of no known language.
    NotSource,
    Newer,
    OtherChecksum,
}

/// What a binary tells of the version of a source file that it was built from.
#[derive(Debug, Clone, Copy)]
pub struct BuiltFrom {
    pub md5: Option<[u8; 16]>,
    pub before: Option<SystemTime>,
}

/// A container's own file comes first. Without one, the program may have been built out here.
pub fn read(
    path: &str,
    container: Option<&super::Container>,
    built_from: BuiltFrom,
) -> Result<SourceFile, Unread> {
    let language = language_of(path).ok_or(Unread::NotSource)?;
    // A link with the name of a source file must not lead to a file of another kind.
    let inside = container.map(|it| it.route(Path::new(path)));
    let target = match inside.as_ref().map(|it| it.symlink_metadata()) {
        Some(Ok(metadata)) if metadata.is_symlink() => return Err(Unread::NotSource),
        Some(Ok(_)) => inside.unwrap_or_default(),
        _ => Path::new(path).canonicalize().or(Err(Unread::Missing))?,
    };
    language_of(&target.to_string_lossy()).ok_or(Unread::NotSource)?;
    let metadata = target.metadata().or(Err(Unread::Missing))?;
    if !metadata.is_file() || metadata.len() > LARGEST_FILE_BYTES {
        return Err(Unread::NotSource);
    }
    let bytes = bounded_bytes(&target).or(Err(Unread::Missing))?;
    let is_newer = |built| metadata.modified().is_ok_and(|changed| changed > built);
    match built_from.md5 {
        Some(md5) if Md5::digest(&bytes)[..] != md5 => Err(Unread::OtherChecksum),
        None if built_from.before.is_some_and(is_newer) => Err(Unread::Newer),
        _ => Ok(scan(String::from_utf8_lossy(&bytes).into_owned(), language)),
    }
}

/// `None` for what is gone, or is not source.
pub fn source_text(path: &Path) -> Option<Vec<u8>> {
    language_of(&path.to_string_lossy())?;
    bounded_bytes(path).ok()
}

/// Never waits, even if the file has just been replaced by a pipe.
fn bounded_bytes(path: &Path) -> std::io::Result<Vec<u8>> {
    let file = File::options()
        .read(true)
        .custom_flags(OFlags::NONBLOCK.bits() as i32)
        .open(path)?;
    let mut bytes = Vec::new();
    file.take(LARGEST_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn language_of(path: &str) -> Option<Language> {
    if is_fixed_form(path) {
        return Some(Language::FixedFortran);
    }
    if is_fortran(path) {
        return Some(Language::FreeFortran);
    }
    let Some(extension) = Path::new(path).extension() else {
        return path.contains("/include/c++/").then_some(Language::C);
    };
    match extension.to_str()?.to_lowercase().as_str() {
        "rs" => Some(Language::Rust),
        other => C_EXTENSIONS.contains(&other).then_some(Language::C),
    }
}

fn scan(text: String, language: Language) -> SourceFile {
    let language = match language {
        // Fortran's included files are called `.inc` and `.h` too.
        Language::C if fortran::has_end_do(&text) => Language::FreeFortran,
        other => other,
    };
    let constructs = match language {
        Language::C => c::constructs(&text),
        Language::Rust => rust::constructs(&text),
        Language::FreeFortran | Language::FixedFortran => fortran::constructs(&text, language),
    };
    SourceFile::new(text, language, constructs)
}

#[cfg(test)]
mod tests;
