//! Fetches the `/tmp/perf-PID.map` of each process that ran code made at run time.

use crate::binary::{PerfMap, Recording};
use anyhow::{Context, bail, ensure};
use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{BufReader, ErrorKind, Read},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    time::{Duration, SystemTime},
};

const MOST_MEBIBYTES: u64 = 256;
/// Some file systems keep times in whole seconds.
const TIME_STEP: Duration = Duration::from_secs(1);

/// `began` is when the recording did.
pub fn add_to(recording: &mut Recording, began: SystemTime) {
    let mut addresses: BTreeMap<u32, BTreeSet<u64>> = BTreeMap::new();
    for count in &recording.counts {
        if let Some(process) = count.process {
            let of_process = addresses.entry(process).or_default();
            of_process.insert(count.position.offset);
        }
    }
    for (process, addresses) in addresses {
        let path = format!("/tmp/perf-{process}.map");
        let map = read(&path, &addresses, began).with_context(|| format!("{path} was not read"));
        if let Some(map) = map.transpose() {
            let map = map.map_err(|error| format!("{error:#}"));
            recording.perf_maps.insert(process, map);
        }
    }
}

/// Anyone may write in `/tmp`, and nobody clears it of the files of earlier processes.
fn read(
    path: &str,
    addresses: &BTreeSet<u64>,
    began: SystemTime,
) -> anyhow::Result<Option<PerfMap>> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let file = match File::options().read(true).custom_flags(flags).open(path) {
        Ok(file) => file,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) if error.raw_os_error() == Some(libc::ELOOP) => bail!("it is a link"),
        Err(error) => return Err(error.into()),
    };
    let metadata = file.metadata()?;
    ensure!(metadata.is_file(), "it is not a regular file");
    let user = rustix::process::geteuid().as_raw();
    ensure!(metadata.uid() == user, "it belongs to another user");
    ensure!(
        metadata.len() <= MOST_MEBIBYTES << 20,
        "it is larger than {MOST_MEBIBYTES} MiB"
    );
    ensure!(
        metadata.modified()? + TIME_STEP >= began,
        "it is older than the process"
    );
    let text = BufReader::new(file.take(metadata.len()));
    Ok(Some(PerfMap::read(text, addresses)?))
}
