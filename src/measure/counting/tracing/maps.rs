//! What a process has mapped, as `/proc` lists it.

use super::ptrace::Tracee;
use std::{ffi::OsStr, fs, io, ops::Range, os::unix::ffi::OsStrExt, path::PathBuf};

pub const PAGE_BYTES: u64 = 4096;
/// Linux usually lets nothing be mapped below it.
const LOWEST_ADDRESS: u64 = 0x1_0000;

pub struct Mapping {
    pub addresses: Range<u64>,
    pub is_code: bool,
    offset: u64,
    pub file: FileKey,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct FileKey {
    /// 0 for what is no file.
    pub inode: u64,
    pub path: PathBuf,
}

/// In order of address.
pub fn read(tracee: Tracee) -> io::Result<Vec<Mapping>> {
    let text = fs::read(format!("/proc/{}/maps", tracee.0))?;
    Ok(text
        .split(|byte| *byte == b'\n')
        .filter_map(parse)
        .collect())
}

fn parse(line: &[u8]) -> Option<Mapping> {
    let mut fields = line.splitn(6, |byte| *byte == b' ');
    let mut word = || str::from_utf8(fields.next()?).ok();
    let hexadecimal = |text| u64::from_str_radix(text, 16).ok();
    let (start, end) = word()?.split_once('-')?;
    let is_code = word()?.contains('x');
    let offset = hexadecimal(word()?)?;
    let _device = word()?;
    let inode = word()?.parse().ok()?;
    let path = fields.next().unwrap_or_default().trim_ascii_start();
    Some(Mapping {
        addresses: hexadecimal(start)?..hexadecimal(end)?,
        is_code,
        offset,
        file: FileKey {
            inode,
            path: OsStr::from_bytes(path).into(),
        },
    })
}

impl Mapping {
    /// Where the byte at this offset of its file lies, if it maps that byte.
    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let address = (self.addresses.start).checked_add(offset.checked_sub(self.offset)?)?;
        self.addresses.contains(&address).then_some(address)
    }
}

/// Free places for so many bytes, the nearest to `address` first. Those below it are preferred,
/// since a program's heap grows above it.
pub fn places_near(mappings: &[Mapping], address: u64, length: u64) -> Vec<u64> {
    let length = length.next_multiple_of(PAGE_BYTES);
    let mut places = Vec::new();
    let mut free_from = LOWEST_ADDRESS;
    for mapping in mappings {
        if mapping.addresses.start.saturating_sub(free_from) >= length {
            let is_below = mapping.addresses.start <= address;
            places.push(if is_below {
                mapping.addresses.start - length
            } else {
                free_from
            });
        }
        free_from = free_from.max(mapping.addresses.end);
    }
    places.sort_by_key(|place| (*place > address, place.abs_diff(address)));
    places
}
