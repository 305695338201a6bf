//! The usage of a run's repeats as one, and what it says of the time that the profile lacks.

use crate::{
    measure::program::Execution,
    model::{
        Run, Warning, WarningKind,
        figures::{counted, seconds},
        usage::Usage,
    },
};

/// From this share of the wall time on, time outside the profile is worth a warning.
const NOTABLE_SHARE: f64 = 0.2;
/// A smaller share is not named beside a larger one.
const NAMED_SHARE: f64 = 0.05;
/// Less is what it takes to start any program.
const NOTABLE_S: f64 = 0.05;
/// Samples may stand for this many times the CPU time that was charged, by chance.
const MOST_SAMPLED_TO_CHARGED: f64 = 1.25;

/// Gives the run the usage of its median repeat, whose parts add up to the run's wall time.
pub fn fill(run: &mut Run, executions: &[&Execution]) {
    let mut by_time = executions.to_vec();
    by_time.sort_by(|a, b| a.elapsed_s.total_cmp(&b.elapsed_s));
    if by_time.iter().any(|execution| is_undercharged(execution)) {
        run.warn(WarningKind::Sampling.saying(
            "The run has no system time, waiting time or page faults: much of its work was done \
             by processes that the command did not wait for, which the kernel's accounts omit.",
        ));
        return;
    }
    let Some(last) = by_time.len().checked_sub(1) else {
        return;
    };
    let lower = &by_time[last / 2].usage;
    let upper = &by_time[last.div_ceil(2)].usage;
    let time = |field: fn(&Usage) -> Option<f64>| Some(field(lower)?.midpoint(field(upper)?));
    let count = |field: fn(&Usage) -> Option<u64>| Some(field(lower)?.midpoint(field(upper)?));
    let peaks = executions.iter().map(|it| it.usage.peak_memory_bytes);
    run.usage = Some(Usage {
        user_time_s: time(|usage| usage.user_time_s),
        system_time_s: time(|usage| usage.system_time_s),
        waiting_time_s: time(|usage| usage.waiting_time_s),
        user_cpu_s: time(|usage| usage.user_cpu_s),
        system_cpu_s: time(|usage| usage.system_cpu_s),
        page_faults: count(|usage| usage.page_faults),
        major_page_faults: count(|usage| usage.major_page_faults),
        peak_memory_bytes: peaks.max().flatten(),
    });
}

fn is_undercharged(execution: &Execution) -> bool {
    let Ok(recording) = &execution.recording else {
        return false;
    };
    let sampled_s = recording.samples() as f64 * recording.period.as_secs_f64();
    let usage = &execution.usage;
    let charged_s = usage.user_cpu_s.unwrap_or(0.0) + usage.system_cpu_s.unwrap_or(0.0);
    sampled_s > MOST_SAMPLED_TO_CHARGED * charged_s + NOTABLE_S
}

/// For a run that spent much of its wall time outside user space.
pub fn warning(run: &Run) -> Option<Warning> {
    let wall_s = run.wall_time_s.filter(|wall_s| *wall_s > 0.0)?;
    let text = match &run.usage {
        Some(usage) => outside_user_space(usage, wall_s)?,
        None => {
            let covered = run.profiled_time_s? / wall_s;
            (covered < 1.0 - NOTABLE_SHARE).then(|| {
                format!(
                    "The profile covers {:.0}% of the wall time; for the rest, the program did \
                     not run in user space.",
                    100.0 * covered
                )
            })?
        }
    };
    Some(WarningKind::Idle.saying(text))
}

fn outside_user_space(usage: &Usage, wall_s: f64) -> Option<String> {
    let system_s = usage.system_time_s?;
    let waiting_s = usage.waiting_time_s?;
    if system_s + waiting_s < NOTABLE_S.max(NOTABLE_SHARE * wall_s) {
        return None;
    }
    let part = |time_s: f64| {
        let pct = 100.0 * time_s / wall_s;
        format!("{pct:.0}% of the wall time ({})", seconds(time_s, 0.0))
    };
    let mut parts = Vec::new();
    if system_s >= NAMED_SHARE * wall_s {
        let faults = counted(usage.page_faults? as usize, "page fault");
        parts.push(format!("{} in the kernel, with {faults}", part(system_s)));
    }
    if waiting_s >= NAMED_SHARE * wall_s {
        let mut text = format!("{} asleep or waiting", part(waiting_s));
        if let Some(major @ 1..) = usage.major_page_faults {
            let faults = counted(major as usize, "page fault");
            text += &format!(", with {faults} that read from disk");
        }
        parts.push(text);
    }
    if waiting_s > system_s {
        parts.reverse();
    }
    Some(format!(
        "The program spent {}. No loop's time includes that.",
        parts.join(", and ")
    ))
}
