//! Keeps a job's lease alive while it is measured, and stops it when told to.

use super::{Switch, TICK};
use crate::{
    client::Client,
    measure::{Stopped, Watch},
    model::{
        Document,
        job::{Assignment, Heartbeat, Orders, Outcome, Progress, out_of_time},
    },
};
use std::{
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

/// Often enough for a live progress bar and a prompt cancel.
const HEARTBEAT: Duration = Duration::from_secs(1);
pub const PATIENCE: Duration = Duration::from_secs(15);
pub const MOST_LINES_A_BEAT: usize = 200;
pub const LONGEST_LINE: usize = 4000;

struct Working<'a> {
    switch: &'a Switch,
    /// What the server has not acknowledged yet.
    news: Mutex<Heartbeat>,
    withdrawn: AtomicBool,
    deadline: Instant,
}

pub fn supervise(
    client: &Client,
    switch: &Switch,
    assignment: &Assignment,
    measure: impl FnOnce(&dyn Watch) -> anyhow::Result<Document> + Send,
) -> Outcome {
    let working = Working {
        switch,
        news: Mutex::new(Heartbeat {
            attempt: assignment.attempt,
            ..Heartbeat::default()
        }),
        withdrawn: AtomicBool::new(false),
        deadline: Instant::now() + Duration::from_secs(assignment.time_limit_s.into()),
    };
    let result = std::thread::scope(|scope| {
        let worker = scope.spawn(|| measure(&working));
        let mut due = Instant::now();
        while !worker.is_finished() {
            if Instant::now() >= due {
                working.beat(client, assignment);
                due = Instant::now()
                    + HEARTBEAT.min(Duration::from_secs(assignment.lease_s.into()) / 3);
            }
            std::thread::sleep(TICK);
        }
        worker
            .join()
            .unwrap_or_else(|_| Err(anyhow::anyhow!("the agent failed; its log says why")))
    });
    while working.beat(client, assignment) && !working.news().log.is_empty() {}
    match result {
        Ok(document) => Outcome::Done(document),
        Err(error) if !error.is::<Stopped>() => super::failure(error),
        Err(_) if Instant::now() >= working.deadline => {
            Outcome::Failed(out_of_time(assignment.time_limit_s))
        }
        Err(_) => Outcome::Released,
    }
}

impl Working<'_> {
    fn news(&self) -> MutexGuard<'_, Heartbeat> {
        self.news.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Says whether it arrived. Without the server the work goes on, and its result is delivered
    /// later.
    fn beat(&self, client: &Client, assignment: &Assignment) -> bool {
        let mut beat = self.news().clone();
        beat.log.truncate(MOST_LINES_A_BEAT);
        let path = format!("/jobs/{}/heartbeat", assignment.id);
        let orders = match client.post_briefly::<Orders>(&path, &beat, PATIENCE) {
            Ok(orders) => orders,
            Err(error) => {
                // Without its token, no cancel could ever reach it.
                self.withdrawn.fetch_or(error.is_shut_out(), SeqCst);
                return false;
            }
        };
        let mut news = self.news();
        news.log.drain(..beat.log.len());
        news.log_from += beat.log.len() as u32;
        self.withdrawn.fetch_or(!orders.proceed, SeqCst);
        true
    }
}

impl Watch for Working<'_> {
    fn progress(&self, progress: Progress) {
        self.news().progress = progress;
    }

    fn log(&self, line: &str) {
        self.news().log.extend(
            line.lines()
                .map(|line| line[..line.floor_char_boundary(LONGEST_LINE)].to_owned()),
        );
    }

    fn should_stop(&self) -> bool {
        self.withdrawn.load(SeqCst) || self.switch.is_stopping() || Instant::now() >= self.deadline
    }
}
