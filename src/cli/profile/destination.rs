//! Where a profile goes: a file of its own, or one rank's file in its job's folder.

use crate::{
    measure::launchers,
    model::{
        Document, FORMAT,
        ranks::{Rank, RankFile},
    },
};
use anyhow::Context;
use sha2::{Digest, Sha256};
use std::{
    fs, io,
    path::{Path, PathBuf},
};

pub struct Destination {
    pub path: PathBuf,
    pub rank: Option<Rank>,
}

/// This process as a rank, if a launcher started it and the output is a folder.
pub fn rank_for(output: Option<&Path>) -> Option<Rank> {
    output
        .filter(|it| is_folder(it))
        .and_then(|_| launchers::own_rank())
}

fn is_folder(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"/") || path.is_dir()
}

impl Destination {
    /// Creates the file, but leaves an earlier profile in it until there is a new one.
    pub fn reserve(asked: Option<&Path>, rank: Option<Rank>) -> anyhow::Result<Self> {
        if let Some(path) = asked.filter(|path| !is_folder(path)) {
            let opened = fs::File::options().append(true).create(true).open(path);
            opened.with_context(|| cannot_write(path))?;
            return Ok(Self {
                path: path.to_owned(),
                rank: None,
            });
        }
        let folder = asked.unwrap_or(Path::new(""));
        fs::create_dir_all(folder).with_context(|| cannot_write(folder))?;
        let Some(mut rank) = rank else {
            let (path, _) = new_file(folder, "looplens-profile")?;
            return Ok(Self { path, rank: None });
        };
        // Some of a launch's names are secrets of the launcher.
        let launch = hex::encode(&Sha256::digest(&rank.job)[..6]);
        let (path, number) = new_file(folder, &format!("{launch}-rank-{}", rank.number))?;
        // Two launches that nothing else tells apart still number their files alike.
        rank.job = format!("{launch}-{number}");
        let mut reserved = Self {
            path,
            rank: Some(rank),
        };
        // So that a rank which is killed is known to have begun.
        reserved.write(&Document::default(), 0.0)?;
        Ok(reserved)
    }

    /// Gives what it wrote. `sampled_s` is for a rank's file.
    pub fn write(&mut self, document: &Document, sampled_s: f64) -> anyhow::Result<Vec<u8>> {
        let Some(rank) = &mut self.rank else {
            let json = serde_json::to_vec_pretty(document)?;
            fs::write(&self.path, &json).with_context(|| cannot_write(&self.path))?;
            return Ok(json);
        };
        rank.sampled_s = sampled_s;
        let json = serde_json::to_vec(&RankFile {
            format: FORMAT.into(),
            rank: rank.clone(),
            runs: document.runs.clone(),
        })?;
        // A launcher may kill us at any moment, and half a file would spoil the whole job's.
        let unfinished = self.path.with_extension("part");
        let written =
            fs::write(&unfinished, &json).and_then(|()| fs::rename(&unfinished, &self.path));
        written.with_context(|| cannot_write(&self.path))?;
        Ok(json)
    }
}

/// `stem.json`, or else the first of `stem-2.json`, `stem-3.json`… that is free, with its number.
fn new_file(folder: &Path, stem: &str) -> anyhow::Result<(PathBuf, u32)> {
    let mut path = folder.join(format!("{stem}.json"));
    let mut number = 1;
    while let Err(error) = fs::File::create_new(&path) {
        if error.kind() != io::ErrorKind::AlreadyExists {
            return Err(error).context(cannot_write(&path));
        }
        number += 1;
        path = folder.join(format!("{stem}-{number}.json"));
    }
    Ok((path, number))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
