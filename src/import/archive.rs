//! tar, gzip and zip, read as streams. No entry is ever written to disk, so its path is only a
//! name.

use super::{
    File, ImportError,
    selection::{Interest, Selection, interest},
};
use crate::model::base_name;
use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use std::{
    cell::Cell,
    io::{self, BufRead, Cursor, Read, Seek},
};

/// What is skipped counts too, since a stream has to be expanded to get past it.
pub const MAX_EXPANDED_BYTES: u64 = 4 << 30;
pub const MAX_ENTRIES: usize = 500_000;
/// The tar crate reads an entry's long name into memory, however long it claims to be.
const LARGEST_HEADER: u64 = 1 << 20;
const TAR_BLOCK: u64 = 512;

fn is_tar(start: &[u8]) -> bool {
    start.get(257..262) == Some(b"ustar")
}

fn is_gzip(start: &[u8]) -> bool {
    start.starts_with(b"\x1f\x8b")
}

pub fn is_zip(start: &[u8]) -> bool {
    start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06")
}

pub fn is_archive(start: &[u8]) -> bool {
    is_tar(start) || is_gzip(start) || is_zip(start)
}

pub fn expand(
    name: &str,
    mut reader: impl BufRead + Seek,
    selection: &mut Selection,
) -> Result<(), ImportError> {
    let start = reader.fill_buf().map_err(|error| broken(name, error))?;
    if is_zip(start) {
        return expand_zip(name, reader, selection);
    }
    if !is_gzip(start) {
        return expand_tar(name, reader, selection);
    }
    let mut stream = MultiGzDecoder::new(reader);
    let mut start = Vec::new();
    (&mut stream)
        .take(TAR_BLOCK)
        .read_to_end(&mut start)
        .map_err(|error| broken(name, error))?;
    let whole = Cursor::new(&start).chain(stream);
    if is_tar(&start) {
        return expand_tar(name, whole, selection);
    }
    let file = selection.load(base_name(name).trim_end_matches(".gz"), 0, || Ok(whole))?;
    selection.add(file)
}

fn broken(name: &str, cause: impl std::fmt::Display) -> ImportError {
    ImportError::invalid(name, format!("the archive is damaged or cut off: {cause}"))
}

fn expands_too_far(name: &str) -> ImportError {
    ImportError::too_large(
        name,
        format!(
            "the limit is {} GiB for an expanded archive; upload the folder instead",
            MAX_EXPANDED_BYTES >> 30
        ),
    )
}

fn too_many_entries(name: &str) -> ImportError {
    ImportError::too_large(
        name,
        format!("the limit is {MAX_ENTRIES} entries an archive; upload the folder instead"),
    )
}

/// An entry that lies at the top, or in one of MAQAO's own folders there, is put in a folder named
/// after the archive, since runs are named after their folder.
fn entry_path(archive: &str, path: &str) -> String {
    let mut parts: Vec<&str> = path
        .split(['/', '\\'])
        .filter(|part| !matches!(*part, "" | "." | ".."))
        .collect();
    if parts.len() < 2 || ["shared", "static_data", "RESULTS", "OTTER", "cqa"].contains(&parts[0]) {
        let mut stem = base_name(archive);
        for suffix in [".gz", ".tgz", ".tar", ".zip"] {
            stem = stem.strip_suffix(suffix).unwrap_or(stem);
        }
        parts.insert(0, stem);
    }
    parts.join("/")
}

fn expand_tar(name: &str, stream: impl Read, selection: &mut Selection) -> Result<(), ImportError> {
    let allowance = Cell::new(LARGEST_HEADER);
    let mut archive = tar::Archive::new(Metered {
        stream,
        allowance: &allowance,
    });
    let mut expanded = 0u64;
    let entries = archive.entries().map_err(|error| broken(name, error))?;
    for (count, entry) in entries.enumerate() {
        let mut entry = entry.map_err(|error| broken(name, error))?;
        expanded = expanded
            .saturating_add(entry.size())
            .saturating_add(TAR_BLOCK + entry.path_bytes().len() as u64);
        if expanded > MAX_EXPANDED_BYTES {
            return Err(expands_too_far(name));
        }
        if count >= MAX_ENTRIES {
            return Err(too_many_entries(name));
        }
        let path = entry_path(name, &String::from_utf8_lossy(&entry.path_bytes()));
        let size = entry.size();
        allowance.set(size + LARGEST_HEADER);
        if entry.header().entry_type().is_file() {
            selection.offer(&path, size, || Ok(&mut entry))?;
        }
        io::copy(&mut entry, &mut io::sink()).map_err(|error| broken(name, error))?;
        allowance.set(LARGEST_HEADER);
    }
    // gzip's checksum comes last, and is checked only if it is read.
    let mut rest = archive.into_inner().stream.take(LARGEST_HEADER);
    io::copy(&mut rest, &mut io::sink()).map_err(|error| broken(name, error))?;
    Ok(())
}

/// Fails once more has been read than `allowance`, which is renewed for each entry.
struct Metered<'a, R> {
    stream: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(
            left.ok_or_else(|| io::Error::other("an entry's header is larger than any real one"))?,
        );
        Ok(count)
    }
}

fn expand_zip(
    name: &str,
    reader: impl Read + Seek,
    selection: &mut Selection,
) -> Result<(), ImportError> {
    let mut archive = zip::ZipArchive::new(reader).map_err(|error| broken(name, error))?;
    if archive.len() > MAX_ENTRIES {
        return Err(too_many_entries(name));
    }
    if archive.index_for_name("xl/workbook.xml").is_some() {
        let mut workbook = archive.into_inner();
        let file = selection.load(base_name(name), 0, || workbook.rewind().map(|()| workbook))?;
        return selection.add(file);
    }
    let mut expanded = 0u64;
    for index in 0..archive.len() {
        let entry = archive
            .by_index_raw(index)
            .map_err(|error| broken(name, error))?;
        let path = entry_path(name, &String::from_utf8_lossy(entry.name_raw()));
        let size = entry.size();
        let is_file = entry.is_file();
        drop(entry);
        if !is_file {
            continue;
        }
        if interest(&path) == Interest::None {
            selection.pass_over(&path);
            continue;
        }
        expanded = expanded.saturating_add(size);
        if expanded > MAX_EXPANDED_BYTES {
            return Err(expands_too_far(name));
        }
        // One byte more than the stated size reaches the checksum, and an entry that lies gets no
        // further.
        let content = archive
            .by_index(index)
            .map_err(|error| broken(name, error))?
            .take(size.saturating_add(1));
        selection.offer(&path, size, || Ok(content))?;
    }
    Ok(())
}

/// The files as one `.tar.gz`.
pub fn pack(files: &[File]) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for file in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(file.bytes.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, &file.path, &file.bytes[..])?;
    }
    archive.into_inner()?.finish()
}
