//! Reads a build log or an optimisation record, line by line or record by record.

mod folders;
mod gcc;
mod gcc_records;
mod gcc_words;
mod intel;
mod llvm;
mod llvm_records;
mod log;
mod pending;

use super::report::Report;
use anyhow::ensure;
use flate2::bufread::MultiGzDecoder;
use std::io::{self, BufRead, BufReader, Read};

/// The rest of a longer line is skipped. It is a command, or a quoted statement.
const MOST_LINE_BYTES: u64 = 1 << 20;
const BUFFER_BYTES: usize = 1 << 16;
const GZIP: &[u8] = &[0x1f, 0x8b];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// What any number of compilers printed.
    Log,
    /// What a compiler wrote into a file of its own.
    Record,
}

/// Goes by content.
pub fn read(input: impl Read, report: &mut Report) -> anyhow::Result<Form> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    if input.fill_buf()?.starts_with(GZIP) {
        let unpacked = MultiGzDecoder::new(input);
        return read_unpacked(BufReader::with_capacity(BUFFER_BYTES, unpacked), report);
    }
    read_unpacked(input, report)
}

fn read_unpacked(mut input: impl BufRead, report: &mut Report) -> anyhow::Result<Form> {
    let start = input.fill_buf()?;
    ensure!(
        !start.starts_with(b"RMRK"),
        "it is in LLVM's bitstream format; build with -fsave-optimization-record=yaml"
    );
    ensure!(
        !start.starts_with(&[0xff, 0xfe]) && !start.starts_with(&[0xfe, 0xff]),
        "it is in UTF-16; save it as UTF-8"
    );
    if gcc_records::recognise(start) {
        gcc_records::read(input, report)?;
        return Ok(Form::Record);
    }
    if llvm_records::recognise(start) {
        llvm_records::read(input, report)?;
        return Ok(Form::Record);
    }
    Ok(log::read(input, report)?)
}

/// Each line comes without its ending.
fn for_each_line(mut input: impl BufRead, mut visit: impl FnMut(&str)) -> io::Result<()> {
    let mut bytes = Vec::new();
    loop {
        bytes.clear();
        let mut limited = input.by_ref().take(MOST_LINE_BYTES);
        if limited.read_until(b'\n', &mut bytes)? == 0 {
            return Ok(());
        }
        if !bytes.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        match str::from_utf8(&bytes) {
            Ok(line) => visit(line.trim_end()),
            Err(_) => visit(String::from_utf8_lossy(&bytes).trim_end()),
        }
    }
}
