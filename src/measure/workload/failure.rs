//! The ways in which a workload's lines fail, with what they printed.

use crate::measure::{Stopped, child::last_words};
use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
};

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RunFailed(pub String);

#[derive(Debug, thiserror::Error)]
#[error("the run's check failed: {0}")]
pub struct CheckFailed(pub String);

/// Many programs complain on stdout, so that is added. Being stopped is no failure.
pub fn explained<E: Into<anyhow::Error>>(
    error: anyhow::Error,
    printed: &File,
    kind: fn(String) -> E,
) -> anyhow::Error {
    if error.is::<Stopped>() {
        return error;
    }
    match last_words::of(printed).as_str() {
        "" => kind(format!("{error:#}")).into(),
        words => kind(format!("{error:#}\nIts output ended with:\n{words}")).into(),
    }
}

pub fn tail(mut file: &File, most: u64) -> io::Result<Vec<u8>> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map(|_| bytes)
}
