//! Gives each execution of the program the same standard input.

use anyhow::ensure;
use rustix::fs::{FileType, SeekFrom, fstat, seek};
use std::{
    fs::{self, File},
    io::{self, IsTerminal, PipeWriter, Read, Write},
    os::{fd::AsRawFd, unix::fs::FileExt},
    process::Command,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
};

const PIECE_BYTES: usize = 64 << 10;
const MOST_KEPT_BYTES: u64 = 1 << 30;

pub enum Input {
    /// It is read from this position each time.
    File(u64),
    /// It is passed on through a pipe of ours, and kept for the next time.
    Stream(Arc<Tape>),
    /// What is read from it is gone. This is the pipe that stands in for it, which stays empty.
    Live(Option<PipeWriter>),
}

impl Input {
    /// A stream is kept only if there will be a counting run.
    pub fn of_this_process(is_counted: bool) -> io::Result<Self> {
        let stdin = io::stdin();
        let kind = fstat(&stdin).map(|about| FileType::from_raw_mode(about.st_mode));
        if is_counted && matches!(kind, Ok(FileType::Fifo | FileType::Socket)) {
            return Ok(Self::Stream(Arc::new(Tape {
                kept: Mutex::new(Kept {
                    file: tempfile::tempfile()?,
                    length: 0,
                    is_whole: true,
                }),
                reading: Mutex::new(()),
            })));
        }
        Ok(match seek(&stdin, SeekFrom::Current(0)) {
            Ok(start) if !stdin.is_terminal() => Self::File(start),
            _ => Self::Live(None),
        })
    }

    pub fn give_to_timed(&self, command: &mut Command) -> io::Result<()> {
        match self {
            Self::File(start) => drop(seek(io::stdin(), SeekFrom::Start(*start))),
            Self::Stream(tape) => {
                let (reader, writer) = io::pipe()?;
                command.stdin(reader);
                let tape = tape.clone();
                // It ends when the program has closed the pipe, or with this process.
                thread::Builder::new().spawn(move || tape.play(writer))?;
            }
            Self::Live(_) => {}
        }
        Ok(())
    }

    pub fn give_to_counted(&mut self, command: &mut Command) -> anyhow::Result<()> {
        match self {
            Self::Live(stand_in) => {
                let (reader, writer) = io::pipe()?;
                command.stdin(reader);
                *stand_in = Some(writer);
            }
            Self::Stream(tape) => ensure!(
                lock(&tape.kept).is_whole,
                "what the program read from a pipe was too much to keep; give it a file instead"
            ),
            Self::File(_) => {}
        }
        Ok(self.give_to_timed(command)?)
    }

    /// Whether one of these threads waits to read what cannot be given again.
    pub fn is_missed_by(&self, threads: &[i32]) -> bool {
        let Self::Live(Some(stand_in)) = self else {
            return false;
        };
        let pipe = fs::read_link(format!("/proc/self/fd/{}", stand_in.as_raw_fd())).ok();
        let reads_stdin = format!("{} 0x0 ", libc::SYS_read);
        threads.iter().any(|thread| {
            let call = fs::read_to_string(format!("/proc/{thread}/syscall")).unwrap_or_default();
            call.starts_with(&reads_stdin)
                && fs::read_link(format!("/proc/{thread}/fd/0")).ok() == pipe
        })
    }
}

/// All that has come on standard input so far.
pub struct Tape {
    kept: Mutex<Kept>,
    /// Held by whoever waits for more, so that the others can still read what is kept.
    reading: Mutex<()>,
}

struct Kept {
    file: File,
    length: u64,
    /// Otherwise the rest was passed on without being kept.
    is_whole: bool,
}

impl Tape {
    fn play(&self, mut pipe: PipeWriter) -> io::Result<()> {
        let mut piece = vec![0; PIECE_BYTES];
        let mut position = 0;
        loop {
            let length = self.read_at(&mut piece, position)?;
            if length == 0 {
                return Ok(());
            }
            pipe.write_all(&piece[..length])?;
            position += length as u64;
        }
    }

    fn read_at(&self, piece: &mut [u8], position: u64) -> io::Result<usize> {
        let is_kept = || position < lock(&self.kept).length;
        let _turn = (!is_kept()).then(|| lock(&self.reading));
        // An earlier execution's thread may have been waiting for just this.
        if is_kept() {
            let kept = lock(&self.kept);
            let length = piece.len().min((kept.length - position) as usize);
            return kept.file.read_at(&mut piece[..length], position);
        }
        let length = io::stdin().read(piece)?;
        let mut kept = lock(&self.kept);
        kept.is_whole = kept.is_whole
            && kept.length < MOST_KEPT_BYTES
            && kept.file.write_all(&piece[..length]).is_ok();
        if kept.is_whole {
            kept.length += length as u64;
        }
        Ok(length)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
