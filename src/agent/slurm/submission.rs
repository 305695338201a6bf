//! One job in Slurm, as its folder and the last look at the queue show it. The folder outlives the
//! agent.

use super::{
    Partition,
    batch_job::{self, Findings, ORDER, Order, PROGRESS, RESULT},
    commands::{self, Listed},
};
use crate::{
    agent::working::{LONGEST_LINE, MOST_LINES_A_BEAT},
    data_folder::write_private,
    measure::node::{DEFINE_MODULE, quoted},
    model::job::{Assignment, Heartbeat, Outcome},
};
use std::{
    fs,
    io::Read,
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
    sync::mpsc::{self, Receiver},
    time::{Duration, Instant},
};

const SCRIPT: &str = "job.sh";
const OUTPUT: &str = "slurm.out";
const SLURM_ID: &str = "slurm-id.json";
const DISCOVERY_LIMIT_S: u32 = 180;
/// A file from another machine can take a minute to show on NFS.
const FILE_LAG: Duration = Duration::from_secs(90);
const MOST_OUTPUT_BYTES: u64 = 1 << 20;
const PROMPT_ANSWER: Duration = Duration::from_millis(500);
const LAST_LINES: usize = 10;

pub struct Submission {
    /// Of the job in Slurm, and of its folder.
    pub name: String,
    pub assignment: Option<Assignment>,
    folder: PathBuf,
    slurm_id: Option<String>,
    /// `None` before the first look, and once Slurm has forgotten it.
    listed: Option<Listed>,
    /// Why Slurm could not be asked, or would not take it yet.
    pub trouble: Option<String>,
    /// The answer of an sbatch that is still at work. Waiting for it would cost us the lease.
    submitting: Option<Receiver<anyhow::Result<String>>>,
    refusal: Option<String>,
    ended_at: Option<Instant>,
    pub lines_sent: usize,
}

impl Submission {
    pub fn create(
        partition: &Partition,
        folder: PathBuf,
        assignment: Option<Assignment>,
    ) -> anyhow::Result<Self> {
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)?;
        let setup = partition
            .slurm
            .setup
            .iter()
            .map(|line| format!("{{ {line}\n}} || exit\n"))
            .collect::<String>();
        let program = quoted(&partition.program);
        let place = quoted(&folder);
        let script = format!(
            "#!/bin/bash\n\
             {{ {DEFINE_MODULE}; }} >/dev/null 2>&1\n\
             {setup}exec {program} batch-job {place}"
        );
        write_private(&folder, SCRIPT, &script)?;
        batch_job::write(
            &folder,
            ORDER,
            &Order {
                config: partition.config.clone(),
                assignment,
            },
        )?;
        let mut new =
            Self::open(folder).ok_or_else(|| anyhow::anyhow!("cannot read the job file back"))?;
        new.submit(partition);
        Ok(new)
    }

    pub fn open(folder: PathBuf) -> Option<Self> {
        Some(Self {
            name: folder.file_name()?.to_str()?.to_owned(),
            assignment: batch_job::read::<Order>(&folder, ORDER)?.assignment,
            slurm_id: batch_job::read(&folder, SLURM_ID),
            folder,
            listed: None,
            trouble: None,
            submitting: None,
            refusal: None,
            ended_at: None,
            lines_sent: 0,
        })
    }

    fn submit(&mut self, partition: &Partition) {
        let limit_s = self
            .assignment
            .as_ref()
            .map_or(DISCOVERY_LIMIT_S, |assignment| assignment.time_limit_s);
        let plan = self
            .assignment
            .as_ref()
            .map(|it| it.plan.clone())
            .unwrap_or_default();
        let script = self.folder.join(SCRIPT);
        let sbatch = commands::sbatch(
            &partition.slurm,
            &self.name,
            &script,
            OUTPUT,
            limit_s,
            &plan,
        );
        let (answer, submitting) = mpsc::channel();
        std::thread::spawn(move || answer.send(sbatch.and_then(commands::submit)));
        self.submitting = Some(submitting);
        self.take_answer(PROMPT_ANSWER);
    }

    fn take_answer(&mut self, patience: Duration) {
        let Some(submitting) = &self.submitting else {
            return;
        };
        let Ok(answer) = submitting.recv_timeout(patience) else {
            self.trouble = Some("sbatch has not answered yet, as when the queue is full".into());
            return;
        };
        self.submitting = None;
        self.trouble = None;
        match answer {
            Ok(id) => self.note_id(id),
            Err(error) if commands::is_temporary(&error) => {
                self.trouble = Some(format!("{error:#}"))
            }
            Err(error) => self.refusal = Some(format!("Slurm refused the job: {error:#}")),
        }
    }

    fn note_id(&mut self, id: String) {
        if self.slurm_id.as_ref() != Some(&id) {
            tracing::info!("{} is Slurm job {id}", self.name);
            // Without the file, a restarted agent still finds the job by its name.
            batch_job::write(&self.folder, SLURM_ID, &id)
                .unwrap_or_else(|error| tracing::warn!("{error:#}"));
            self.slurm_id = Some(id);
        }
    }

    /// Takes in what squeue said. A job that never reached Slurm is submitted now, so none is
    /// submitted twice.
    pub fn observe(&mut self, listed: Option<Listed>, partition: &Partition) {
        self.trouble = None;
        self.listed = listed.clone();
        // An answer that has come since squeue was asked tells of a job that it could not list.
        if self.submitting.is_some() {
            return self.take_answer(Duration::ZERO);
        }
        match listed {
            None if self.slurm_id.is_none() => self.submit(partition),
            Some(listed) if !listed.has_ended() => {
                if listed.state != "RUNNING" {
                    // That of a start before a requeue.
                    fs::remove_file(self.folder.join(PROGRESS)).ok();
                }
                self.ended_at = None;
                self.note_id(listed.id);
            }
            _ => drop(self.ended_at.get_or_insert_with(Instant::now)),
        }
    }

    pub fn findings(&self) -> Option<Findings> {
        let failed = |why| {
            Some(Findings {
                inventory: None,
                outcome: Outcome::Failed(why),
            })
        };
        if let found @ Some(_) = batch_job::read(&self.folder, RESULT) {
            return found;
        }
        if let Some(refusal) = &self.refusal {
            return failed(refusal.clone());
        }
        let since = self.ended_at?.elapsed();
        let state = self.listed.as_ref().map(|listed| listed.state.as_str());
        let lines = self.output();
        let ending = match state {
            None | Some("COMPLETED") if since < FILE_LAG => return None,
            None | Some("COMPLETED") => "ended without a result",
            Some("TIMEOUT") => "passed Slurm's time limit",
            Some("CANCELLED") => "was cancelled in Slurm",
            Some(state) => &format!("ended as {state}"),
        };
        let words = match &lines[lines.len().saturating_sub(LAST_LINES)..] {
            [] => format!(
                "It wrote no output. If it started, check that the compute nodes share {}.",
                self.folder.display()
            ),
            last => last.join("\n"),
        };
        failed(format!("{} {ending}.\n{words}", self.title()))
    }

    fn title(&self) -> String {
        self.slurm_id
            .as_ref()
            .map_or("The Slurm job".into(), |id| format!("Slurm job {id}"))
    }

    /// Why it is not being measured.
    pub fn waiting(&self) -> Option<String> {
        let title = self.title();
        match (&self.listed, &self.trouble) {
            (_, Some(trouble)) => Some(format!("Slurm does not take calls or jobs now: {trouble}")),
            _ if self.ended_at.is_some() => Some(format!(
                "{title} has ended, and its result has not appeared yet"
            )),
            (Some(Listed { state, .. }), _) if state == "RUNNING" => None,
            // The job's own file tells of its start sooner than the next look does.
            _ if self.folder.join(PROGRESS).exists() => None,
            (Some(Listed { state, reason, .. }), _) if reason == "None" => {
                Some(format!("{title} is {}", state.to_lowercase()))
            }
            (Some(Listed { state, reason, .. }), _) => {
                Some(format!("{title} is {} ({reason})", state.to_lowercase()))
            }
            (None, None) => Some(format!("{title} has been submitted")),
        }
    }

    /// The whole lines so far.
    fn output(&self) -> Vec<String> {
        let mut bytes = Vec::new();
        fs::File::open(self.folder.join(OUTPUT))
            .and_then(|file| file.take(MOST_OUTPUT_BYTES).read_to_end(&mut bytes))
            .ok();
        let text = String::from_utf8_lossy(&bytes);
        let lines = text
            .split_inclusive('\n')
            .filter_map(|line| line.strip_suffix('\n'));
        lines
            .map(|line| line[..line.floor_char_boundary(LONGEST_LINE)].to_owned())
            .collect()
    }

    pub fn heartbeat(&self, attempt: u32) -> Heartbeat {
        Heartbeat {
            attempt,
            progress: batch_job::read(&self.folder, PROGRESS).unwrap_or_default(),
            waiting: self.waiting(),
            slurm_job: self.slurm_id.clone(),
            log_from: self.lines_sent as u32,
            log: self
                .output()
                .into_iter()
                .skip(self.lines_sent)
                .take(MOST_LINES_A_BEAT)
                .collect(),
        }
    }

    pub fn remove(self) {
        // The job file goes first: on NFS a folder stays for as long as a dying job holds a file in
        // it.
        fs::remove_file(self.folder.join(ORDER))
            .and_then(|()| fs::remove_dir_all(&self.folder))
            .ok();
    }
}
