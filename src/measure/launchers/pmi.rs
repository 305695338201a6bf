//! Lets an MPI program start more than once within one launch, for repeats and counting.
//!
//! A launcher expects one `MPI_Init` of each rank. PMIx takes another if the client does not use
//! the shared store, which the first one has emptied. PMI-1 and PMI-2 run over an inherited socket
//! that the launcher closes at `MPI_Finalize`, so that socket is relayed: the launcher hears of one
//! start and one end, and each execution gets keys of its own.

use super::pmix::Neighbours;
use regex::bytes::Regex;
use std::{
    env,
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    os::{
        fd::{AsRawFd, BorrowedFd, RawFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    process::Command,
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, mpsc},
    thread,
    time::Duration,
};

/// A PMI-2 message begins with its length, in so many characters.
const LENGTH_CHARS: usize = 6;
const PARTING: Duration = Duration::from_secs(1);

/// Those of the launcher's own, which it must still know, begin with `PMI_` or `localRanks`.
static KEY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[ ;]key=(PMI_|localRanks)?").expect("a valid pattern"));

#[derive(Default)]
pub struct Restarts {
    executions: u32,
    relay: Option<Relay>,
    neighbours: Option<Neighbours>,
}

struct Relay {
    descriptor: RawFd,
    shared: Arc<Mutex<Ends>>,
    /// Gets a message for each piece that the launcher sends when no program is listening.
    unclaimed: mpsc::Receiver<()>,
}

struct Ends {
    launcher: File,
    program: Option<UnixStream>,
    has_started: bool,
    /// The latest program's last message, held back until no other will follow.
    farewell: Option<Vec<u8>>,
}

impl Restarts {
    /// For a rank that will run its program more than once.
    pub fn new() -> io::Result<Self> {
        let descriptor = env::var("PMI_FD").ok().and_then(|it| it.parse().ok());
        let is_open = |it: &RawFd| std::fs::exists(format!("/proc/self/fd/{it}")).unwrap_or(false);
        Ok(Self {
            executions: 0,
            relay: descriptor.filter(is_open).map(Relay::open).transpose()?,
            neighbours: Neighbours::of_this_rank(),
        })
    }

    /// May wait for the node's other ranks, until it `gives_up`.
    pub fn prepare(
        &mut self,
        command: &mut Command,
        gives_up: impl FnMut() -> bool,
    ) -> io::Result<()> {
        if let Some(neighbours) = &mut self.neighbours {
            neighbours.begin(self.executions, gives_up)?;
        }
        if self.executions > 0 && env::var_os("PMIX_NAMESPACE").is_some() {
            command.env("PMIX_MCA_gds", "hash");
        }
        if let Some(relay) = &self.relay {
            relay.serve(command, self.executions)?;
        }
        self.executions += 1;
        Ok(())
    }
}

impl Relay {
    fn open(descriptor: RawFd) -> io::Result<Self> {
        // SAFETY: it was seen to be open, and nothing in this process closes it.
        let inherited = unsafe { BorrowedFd::borrow_raw(descriptor) };
        let mut answers = File::from(inherited.try_clone_to_owned()?);
        let shared = Arc::new(Mutex::new(Ends {
            launcher: answers.try_clone()?,
            program: None,
            has_started: false,
            farewell: None,
        }));
        let (tell, unclaimed) = mpsc::channel();
        let ends = shared.clone();
        thread::Builder::new().spawn(move || {
            let mut piece = [0; 4096];
            while let Ok(length @ 1..) = answers.read(&mut piece) {
                let program = lock(&ends).program.as_ref().map(UnixStream::try_clone);
                match program {
                    Some(Ok(mut program)) => drop(program.write_all(&piece[..length])),
                    _ => drop(tell.send(())),
                }
            }
        })?;
        Ok(Self {
            descriptor,
            shared,
            unclaimed,
        })
    }

    fn serve(&self, command: &mut Command, execution: u32) -> io::Result<()> {
        let (ours, theirs) = UnixStream::pair()?;
        lock(&self.shared).program = Some(ours.try_clone()?);
        let descriptor = self.descriptor;
        let put_in_place = move || {
            // SAFETY: both are open, and between fork and exec this is one system call.
            match unsafe { libc::dup2(theirs.as_raw_fd(), descriptor) } {
                -1 => Err(io::Error::last_os_error()),
                _ => Ok(()),
            }
        };
        // SAFETY: the closure neither allocates nor locks.
        unsafe { command.pre_exec(put_in_place) };
        let shared = self.shared.clone();
        thread::Builder::new().spawn(move || pass_on(&ours, &shared, execution))?;
        Ok(())
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let mut ends = lock(&self.shared);
        ends.program = None;
        let farewell = ends.farewell.take();
        if farewell.is_some_and(|message| ends.launcher.write_all(&message).is_ok()) {
            drop(ends);
            self.unclaimed.recv_timeout(PARTING).ok();
        }
    }
}

/// Until the program closes its end.
fn pass_on(mut program: &UnixStream, shared: &Mutex<Ends>, execution: u32) -> io::Result<()> {
    let mut requests = BufReader::new(program);
    while let Some((body, is_framed)) = next_message(&mut requests)? {
        let wire = |body: &[u8]| match is_framed {
            true => [format!("{:<LENGTH_CHARS$}", body.len()).as_bytes(), body].concat(),
            false => body.to_vec(),
        };
        let mut ends = lock(shared);
        if body.starts_with(b"cmd=finalize") {
            ends.farewell = Some(wire(&body));
            let answer = if is_framed {
                "cmd=finalize-response;rc=0;"
            } else {
                "cmd=finalize_ack\n"
            };
            program.write_all(&wire(answer.as_bytes()))?;
        } else if let Some(versions) = body.strip_prefix(b"cmd=init ")
            && std::mem::replace(&mut ends.has_started, true)
        {
            let versions = versions.trim_ascii_end();
            program.write_all(&[b"cmd=response_to_init ", versions, b" rc=0\n"].concat())?;
        } else {
            ends.launcher
                .write_all(&wire(&with_own_key(&body, execution)))?;
        }
    }
    Ok(())
}

/// A line of PMI-1, or the body of a PMI-2 message and `true`.
fn next_message(requests: &mut impl BufRead) -> io::Result<Option<(Vec<u8>, bool)>> {
    let Some(first) = requests.fill_buf()?.first() else {
        return Ok(None);
    };
    let mut body = Vec::new();
    if !first.is_ascii_digit() && *first != b' ' {
        requests.read_until(b'\n', &mut body)?;
        return Ok(Some((body, false)));
    }
    let mut length = [0; LENGTH_CHARS];
    requests.read_exact(&mut length)?;
    let length = String::from_utf8_lossy(&length)
        .trim()
        .parse()
        .map_err(io::Error::other)?;
    requests.take(length).read_to_end(&mut body)?;
    Ok(Some((body, true)))
}

/// A launcher keeps the first value that a key was given.
fn with_own_key(body: &[u8], execution: u32) -> Vec<u8> {
    let found = KEY
        .captures(body)
        .filter(|it| execution > 0 && it.get(1).is_none());
    let Some(at) = found.map(|it| it.get_match().end()) else {
        return body.to_vec();
    };
    [&body[..at], format!("{execution}.").as_bytes(), &body[at..]].concat()
}

fn lock(shared: &Mutex<Ends>) -> MutexGuard<'_, Ends> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
