//! The bytes of a module, read while the program runs.
//!
//! They are not mapped, since a file that is cut short under a mapping kills its reader.

use crate::binary::{Backing, Module};
use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::FileExt,
    path::Path,
    sync::Arc,
};

/// It has a position of its own, because others share the file.
#[derive(Clone)]
pub struct Image {
    file: Arc<File>,
    start: u64,
    length: u64,
    position: u64,
}

impl Image {
    pub fn of(module: &Module) -> Option<Self> {
        match &module.backing {
            Backing::File(held) if held.is_untouched() => {
                let file = held.opened().ok()?;
                Some(Self {
                    start: 0,
                    length: file.metadata().ok()?.len(),
                    position: 0,
                    file,
                })
            }
            Backing::Kernel if module.path == Path::new("[vdso]") => Self::own_vdso(),
            _ => None,
        }
    }

    /// All 64-bit processes have the same.
    fn own_vdso() -> Option<Self> {
        let maps = fs::read_to_string("/proc/self/maps").ok()?;
        let line = maps.lines().find(|line| line.ends_with("[vdso]"))?;
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let start = u64::from_str_radix(start, 16).ok()?;
        Some(Self {
            file: Arc::new(File::open("/proc/self/mem").ok()?),
            start,
            length: u64::from_str_radix(end, 16).ok()? - start,
            position: 0,
        })
    }

    /// As many of these bytes as it holds.
    pub fn bytes(&self, offset: u64, length: u64) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length.min(self.length.checked_sub(offset)?) as usize];
        let start = self.start + offset;
        self.file.read_exact_at(&mut bytes, start).ok()?;
        Some(bytes)
    }
}

impl Read for Image {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let read = self.file.read_at(bytes, self.start + self.position)?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Seek for Image {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        let inside = position.filter(|position| *position <= self.length);
        self.position = inside.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
