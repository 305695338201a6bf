//! Joins the files that the ranks of a job wrote into one run, as they are read. Only the joined
//! run is kept, so a job may have any number of ranks.

mod code;
mod job;
mod notes;

use super::{File, ImportError, limits::Limit, native, patterns::patterns};
use crate::model::{
    Document,
    ranks::{MAX_RANKS, RankFile},
};
use job::Job;
use std::{collections::BTreeMap, num::NonZero, thread};

const HEAD_BYTES: usize = 100;
/// So many bytes of files wait, to be parsed side by side.
const BATCH_BYTES: usize = 16 << 20;
/// Login nodes cap the number of threads.
const MOST_THREADS: usize = 8;

pub fn is_rank_file(file: &File) -> bool {
    patterns! {
        HEAD = r#"^\s*\{\s*"format":\s*"looplens/1",\s*"rank":\s*\{"#;
    }
    let head = &file.bytes[..file.bytes.len().min(HEAD_BYTES)];
    HEAD.is_match(&encoding_rs::UTF_8.decode(head).0)
}

#[derive(Default)]
pub struct Jobs {
    waiting: Vec<File>,
    waiting_bytes: usize,
    /// By their folder and their id.
    jobs: BTreeMap<(String, String), Job>,
}

impl Jobs {
    pub fn add(&mut self, file: File) -> Result<(), ImportError> {
        self.waiting_bytes += file.bytes.len();
        self.waiting.push(file);
        if self.waiting_bytes < BATCH_BYTES {
            return Ok(());
        }
        self.join_waiting()
    }

    /// For each folder, native JSON with a run for each job.
    pub fn finish(mut self) -> Result<Vec<File>, ImportError> {
        self.join_waiting()?;
        let mut by_folder: BTreeMap<String, Document> = BTreeMap::new();
        for ((folder, _), job) in self.jobs {
            let document = by_folder.entry(folder).or_default();
            match job.finish() {
                Ok(run) => document.runs.push(run),
                Err(why) => document.warnings.push(why),
            }
        }
        let mut files = Vec::new();
        for (folder, mut document) in by_folder {
            let path = folder.clone() + crate::model::ranks::JOINED_FILE;
            if document.runs.is_empty() {
                return Err(ImportError::invalid(&folder, document.warnings.join(" ")));
            }
            document
                .runs
                .sort_by(|a, b| a.measured_at.cmp(&b.measured_at));
            let bytes = serde_json::to_vec(&document);
            let bytes = bytes.map_err(|error| ImportError::invalid(&path, error))?;
            files.push(File { path, bytes });
        }
        Ok(files)
    }

    fn join_waiting(&mut self) -> Result<(), ImportError> {
        let files = std::mem::take(&mut self.waiting);
        self.waiting_bytes = 0;
        let threads = thread::available_parallelism().map_or(1, NonZero::get);
        let share = files.len().div_ceil(threads.min(MOST_THREADS)).max(1);
        let parsed = thread::scope(|scope| {
            let start =
                |files| scope.spawn(move || Vec::from_iter(<[File]>::iter(files).map(parse)));
            let workers = Vec::from_iter(files.chunks(share).map(start));
            let done = workers
                .into_iter()
                .map(|it| it.join().expect("parsing does not panic"));
            Vec::from_iter(done.flatten())
        });
        for (file, parsed) in files.iter().zip(parsed) {
            let RankFile { rank, mut runs, .. } = parsed?;
            let folder = &file.path[..file.path.rfind('/').map_or(0, |at| at + 1)];
            let job = self
                .jobs
                .entry((folder.to_owned(), rank.job.clone()))
                .or_default();
            job.add(rank, runs.pop());
            Limit::Loops.check(&file.path, job.entries())?;
            Limit::Runs.check(&file.path, self.jobs.len())?;
        }
        Ok(())
    }
}

fn parse(file: &File) -> Result<RankFile, ImportError> {
    let invalid = |cause: String| ImportError::invalid(&file.path, cause);
    // A short text may stand for long lists. A rank's own file is too small for that to matter.
    if file.bytes.len() > BATCH_BYTES / 4 {
        native::check_json_limits(&file.path, &file.bytes)?;
    }
    let parsed: RankFile = serde_json::from_str(&file.text())
        .map_err(|error| native::malformed(&file.path, &error))?;
    let rank = &parsed.rank;
    if rank.number >= rank.of.unwrap_or(MAX_RANKS) || rank.of > Some(MAX_RANKS) {
        let why = format!(
            "rank {} is not one of its job, or that has over {MAX_RANKS}",
            rank.number
        );
        return Err(invalid(why));
    }
    if parsed.runs.len() > 1 || !(0.0..1e12).contains(&rank.sampled_s) {
        return Err(invalid(
            "a rank's file holds one run and its sampled time".into(),
        ));
    }
    for run in &parsed.runs {
        let checks = run.loops.iter().map(|asm| asm.check()).chain([run.check()]);
        checks
            .collect::<Result<(), _>>()
            .map_err(|fault| invalid(fault.to_string()))?;
    }
    Ok(parsed)
}
