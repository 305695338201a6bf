use super::{Outcome, print, print_records, warn_of};
use crate::{
    client::{Client, ClientError},
    model::{
        JobId, Run,
        figures::printable,
        job::{Job, JobState, NewJob},
        plan::Plan,
    },
};
use anyhow::bail;
use indicatif::{ProgressBar, ProgressStyle};
use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

const POLL: Duration = Duration::from_millis(500);
/// A restart of the server does not end the wait.
const LONGEST_OUTAGE: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub struct Args {
    /// The node that measures
    #[arg(long, value_name = "NAME")]
    node: String,
    #[command(flatten)]
    plan: Plan,
    /// The project that the runs join
    #[arg(long)]
    project: Option<String>,
    /// How long the job may run [default: 3600]. A longer search gets more
    #[arg(long, value_name = "SECONDS")]
    time_limit: Option<u32>,
    /// Follow the job and print its comparison, instead of printing its id
    #[arg(long)]
    wait: bool,
}

pub fn run(args: Args) -> Outcome {
    let client = Client::from_environment()?;
    let new = NewJob {
        node: args.node,
        project: args.project,
        time_limit_s: args.time_limit,
        plan: args.plan,
        ..NewJob::default()
    };
    let job: Job = client.post("/jobs", &new)?;
    eprintln!(
        "Job {}: {}",
        job.id,
        client.link(&format!("/jobs/{}", job.id))
    );
    if !args.wait {
        return print(job.id.to_string());
    }
    let job = follow(&client, job.id)?;
    job.tuning.iter().for_each(super::tune::tell);
    match job.state {
        JobState::Done => show_results(&client, &job),
        JobState::Cancelled => bail!("job {} was cancelled", job.id),
        _ => bail!("job {} failed: {}", job.id, job.error.unwrap_or_default()),
    }
}

fn follow(client: &Client, id: JobId) -> anyhow::Result<Job> {
    let bar = ProgressBar::new(1).with_style(ProgressStyle::with_template(
        "{bar:30} {pos}/{len} {elapsed} {wide_msg}",
    )?);
    let mut last_answer = Instant::now();
    let mut said = None;
    loop {
        std::thread::sleep(POLL);
        let job: Job = match client.get(&format!("/jobs/{id}"), &[]) {
            Err(error) if error.is_outage() && last_answer.elapsed() < LONGEST_OUTAGE => {
                bar.set_message(error.to_string());
                continue;
            }
            answer => answer?,
        };
        last_answer = Instant::now();
        if job.state.has_ended() {
            bar.finish_and_clear();
            return Ok(job);
        }
        // Without a terminal there is no bar, and a silent wait would look like a hang.
        if bar.is_hidden() && job.waiting.is_some() && job.waiting != said {
            eprintln!(
                "Waiting: {}",
                printable(job.waiting.as_deref().unwrap_or_default())
            );
        }
        said.clone_from(&job.waiting);
        bar.set_length(job.progress.total.max(1).into());
        bar.set_position(job.progress.done.into());
        bar.set_message(printable(&job.waiting.unwrap_or(job.progress.step)));
    }
}

fn show_results(client: &Client, job: &Job) -> Outcome {
    for (title, ids) in job.comparisons() {
        eprintln!("{title}: {}", client.link(&format!("/compare?runs={ids}")));
        match client.get_bytes("/compare", &[("runs", ids), ("format", "table".into())]) {
            // A token that may launch need not be allowed to read.
            Err(ClientError::Refused { status: 403, .. }) => {
                return print_records(job.runs.iter().map(|id| ["run".into(), id.to_string()]));
            }
            table => print(table?)?,
        };
    }
    for id in &job.runs {
        warn_of(&client.get::<Run>(&format!("/runs/{id}"), &[])?);
    }
    if let Some(query) = job.charts() {
        eprintln!("Its series: {}", client.link(&format!("/charts?{query}")));
    }
    print_records(
        job.series
            .iter()
            .map(|id| ["series".into(), id.to_string()]),
    )?;
    Ok(ExitCode::SUCCESS)
}
