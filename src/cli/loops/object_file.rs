//! Tells what kind of file was named. Code that is not yet linked has no addresses, for itself or
//! its debug information, so a copy of it is linked.

use crate::measure::child;
use anyhow::{Context, Result, bail, ensure};
use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};
use tempfile::TempDir;

/// Where an ELF file states its type, and that of an object file.
const TYPE_OFFSET: usize = 16;
const RELOCATABLE: [u8; 2] = [1, 0];
/// As a library, its calls keep their names. Code for a fixed address can only be a program.
const WAYS_TO_LINK: [&[&str]; 2] = [
    &["-shared", "-Bsymbolic"],
    &["--entry=0", "--unresolved-symbols=ignore-all"],
];

/// For the code of another processor.
const CROSS_LINKERS: [&str; 3] = ["aarch64-linux-gnu-ld", "x86_64-linux-gnu-ld", "ld.lld"];

/// It is deleted when this is dropped.
pub struct Linked {
    pub path: PathBuf,
    _folder: TempDir,
}

/// `None` for an executable or a shared library.
pub fn linked_if_needed(path: &Path) -> Result<Option<Linked>> {
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    let mut start = Vec::new();
    File::open(path)?.take(64).read_to_end(&mut start)?;
    let is_elf = start.starts_with(b"\x7fELF");
    if is_elf && start.get(TYPE_OFFSET..TYPE_OFFSET + 2) != Some(&RELOCATABLE) {
        Ok(None)
    } else if is_elf || start.starts_with(b"!<arch>\n") {
        let why = "it must be linked to be read, and `ld` failed; name the program that holds it";
        link(path).context(why).map(Some)
    } else if start.starts_with(b"#!") {
        bail!("it is a script, not an ELF file; name the program that it starts")
    } else {
        bail!("it is not an ELF file")
    }
}

fn link(object: &Path) -> Result<Linked> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join(object.file_name().unwrap_or_default());
    let absolute = std::path::absolute(object)?;
    let link = |linker: &str, way: &[&str]| {
        let mut command = child::command(linker);
        command
            .args(way)
            .args(["--allow-multiple-definition", "--whole-archive"]);
        child::probe(command.arg(&absolute).arg("-o").arg(&path))
    };
    let [as_library, as_program] = WAYS_TO_LINK;
    let with = |linker| link(linker, as_library).or_else(|_| link(linker, as_program));
    if let Err(error) = with("ld") {
        (CROSS_LINKERS.into_iter().find_map(|it| with(it).ok())).ok_or(error)?;
    }
    // A source that is newer than the object file must not pass for its source.
    File::open(&path)?.set_modified(object.metadata()?.modified()?)?;
    Ok(Linked {
        path,
        _folder: folder,
    })
}
