//! What a run or series must satisfy, whichever file it came from.

use super::{Labels, Loop, Run, Series, Warning, WarningKind, figures};

pub const MAX_NAME_CHARS: usize = 500;
pub const MAX_LABELS: usize = 64;
pub const MAX_LABEL_CHARS: usize = 32_000;
/// Linux passes no more than this to a program.
const MAX_COMMAND_BYTES: usize = 6 << 20;
const MAX_CEILINGS: usize = 16;
/// Thirty years: beyond any profile, and far enough from overflow for every sum and ratio.
const MAX_SECONDS: f64 = 1e9;
/// Sums of rounded shares can pass 100 by a hair.
const MAX_PERCENT: f64 = 100.05;

/// By this factor the loops may exceed their run, since medians of repeats need not add up.
const EXCESS: f64 = 1.1;

/// A field of native JSON and what is wrong with it.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Fault {
    pub field: &'static str,
    pub cause: String,
}

type Checked = Result<(), Fault>;

fn refuse(field: &'static str, cause: impl Into<String>) -> Checked {
    Err(Fault {
        field,
        cause: cause.into(),
    })
}

fn within(
    field: &'static str,
    what: &str,
    values: impl IntoIterator<Item = f64>,
    most: f64,
    rule: &str,
) -> Checked {
    let Some(value) = values
        .into_iter()
        .find(|value| !(0.0..=most).contains(value))
    else {
        return Ok(());
    };
    let cause = if value < 0.0 {
        format!("{what} ({field}) is {value}, but cannot be negative")
    } else {
        format!("{what} ({field}) is {value:?}, but {rule}")
    };
    refuse(field, cause)
}

fn seconds(field: &'static str, values: impl IntoIterator<Item = f64>) -> Checked {
    within(
        field,
        "the time",
        values,
        MAX_SECONDS,
        "times are seconds, up to 1e9",
    )
}

fn percent(field: &'static str, what: &str, value: Option<f64>) -> Checked {
    within(
        field,
        what,
        value,
        MAX_PERCENT,
        "a percentage lies between 0 and 100",
    )
}

fn rate(value: Option<f64>) -> Checked {
    within("gflops", "the rate", value, 1e15, "no machine is that fast")
}

fn counts(field: &'static str, values: impl IntoIterator<Item = f64>) -> Checked {
    within(
        field,
        "the count",
        values,
        1e30,
        "no machine does that much",
    )
}

/// A time must lie among its samples, give or take rounding, or one time would be shown and another
/// judged.
fn among_samples(time: Option<f64>, samples: &[f64]) -> Checked {
    let Some(time) = time.filter(|_| !samples.is_empty()) else {
        return Ok(());
    };
    let least = samples.iter().copied().fold(f64::INFINITY, f64::min);
    let most = samples.iter().copied().fold(0.0, f64::max);
    if (least * 0.9 - 0.005..=most * 1.1 + 0.005).contains(&time) {
        return Ok(());
    }
    let cause = format!("wall_time_s is {time}, but its samples_s lie between {least} and {most}");
    refuse("wall_time_s", cause)
}

fn sample_period(period: Option<f64>) -> Checked {
    if period == Some(0.0) {
        return refuse(
            "sample_period_s",
            "sample_period_s is 0; leave it out if it is not known",
        );
    }
    seconds("sample_period_s", period)
}

/// Refuses what no system could have run. An argument may be empty, or hold line ends.
fn command(words: &[String]) -> Checked {
    if words.first().is_some_and(String::is_empty) {
        return refuse("command", "the command's first word, its program, is empty");
    }
    if words.iter().any(|word| word.contains('\0')) {
        return refuse("command", "the command holds a NUL character");
    }
    if words.iter().map(String::len).sum::<usize>() > MAX_COMMAND_BYTES {
        let limit = MAX_COMMAND_BYTES >> 20;
        return refuse(
            "command",
            format!("the command is longer than the limit of {limit} MiB"),
        );
    }
    Ok(())
}

/// Names of runs, series, projects and tokens.
pub fn name(field: &'static str, text: &str) -> Checked {
    let cause = if text.trim().is_empty() {
        format!("the {field} is empty")
    } else if text.chars().count() > MAX_NAME_CHARS {
        format!("the {field} is longer than the limit of {MAX_NAME_CHARS} characters")
    } else if text.chars().any(char::is_control) {
        format!("the {field} {text:?} holds a control character")
    } else {
        return Ok(());
    };
    refuse(field, cause)
}

/// A node's name goes into addresses, folder names and commands to copy.
pub fn node_name(name: &str) -> Checked {
    let is_plain = name
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if is_plain && name.starts_with(|first: char| first.is_ascii_alphanumeric()) && name.len() <= 64
    {
        return Ok(());
    }
    let rule = "use up to 64 letters, digits, dots, _ and -";
    refuse("node", format!("{name:?} is not a node's name: {rule}"))
}

pub fn labels(labels: &Labels) -> Checked {
    let fault = |cause: String| refuse("labels", cause);
    if labels.len() > MAX_LABELS {
        return fault(format!(
            "there are {} labels; the limit is {MAX_LABELS}",
            labels.len()
        ));
    }
    for (key, value) in labels {
        name("label key", key).or_else(|bad| fault(bad.cause))?;
        if key.contains('=') {
            return fault(format!("the label key {key:?} holds \"=\""));
        }
        if value.chars().count() > MAX_LABEL_CHARS {
            return fault(format!(
                "the label {key} is longer than the limit of {MAX_LABEL_CHARS} characters"
            ));
        }
    }
    Ok(())
}

impl Loop {
    pub fn check(&self) -> Checked {
        seconds("wall_time_s", self.wall_time_s)?;
        seconds("max_time_s", self.max_time_s)?;
        seconds("mean_time_s", self.mean_time_s)?;
        seconds("samples_s", self.samples_s.iter().copied())?;
        among_samples(self.wall_time_s, &self.samples_s)?;
        percent("coverage_pct", "the coverage", self.coverage_pct)?;
        percent(
            "vec_ratio_pct",
            "the vectorization ratio",
            self.vec_ratio_pct,
        )?;
        percent(
            "vec_len_use_pct",
            "the vector length use",
            self.vec_len_use_pct,
        )?;
        rate(self.gflops)?;
        self.check_explanation()?;
        let estimates = self
            .speedup_if_vectorized
            .into_iter()
            .chain(self.speedup_if_no_scalar_integer);
        within(
            "speedup_if_vectorized",
            "an estimated speedup",
            estimates,
            1e6,
            "no loop gains that much",
        )?;
        if let Some(region) = self
            .regions
            .iter()
            .find(|region| region.first > region.last)
        {
            let cause = format!(
                "the lines {}-{} of {} run backwards",
                region.first, region.last, region.file
            );
            return refuse("regions", cause);
        }
        let figure = self.wall_time_s.or(self.max_time_s).or(self.coverage_pct);
        if figure.is_none() && self.samples_s.is_empty() {
            return refuse("wall_time_s", "the loop has neither a time nor a coverage");
        }
        Ok(())
    }
}

impl Loop {
    fn check_explanation(&self) -> Checked {
        counts("flops", self.flops.get())?;
        counts("bytes_loaded", self.bytes_loaded.get())?;
        counts("bytes_stored", self.bytes_stored.get())?;
        counts("iterations", self.iterations.get())?;
        counts("entries", self.entries.get())?;
        if let Some(pass) = &self.per_iteration {
            let figures = [
                pass.flops,
                pass.bytes_loaded,
                pass.bytes_stored,
                pass.cycles,
            ];
            counts("per_iteration", figures.into_iter().flatten())?;
        }
        seconds("by_rank", self.by_rank.iter().flat_map(|it| it.times_s()))?;
        counts("strides", self.strides.iter().map(|stride| stride.streams))?;
        seconds("lines", self.lines.iter().map(|line| line.wall_time_s))
    }
}

impl Run {
    fn check_explanation(&self) -> Checked {
        if let Some(usage) = &self.usage {
            let times = [usage.user_time_s, usage.system_time_s, usage.waiting_time_s];
            let cpu_times = [usage.user_cpu_s, usage.system_cpu_s];
            seconds("usage", times.into_iter().chain(cpu_times).flatten())?;
        }
        if let Some(ranks) = &self.by_rank {
            let of_nodes = ranks.nodes.iter().map(|node| node.working_s);
            seconds(
                "by_rank",
                of_nodes
                    .chain(ranks.in_mpi.times_s())
                    .chain(ranks.working.times_s()),
            )?;
        }
        for call in &self.library_calls {
            seconds("library_calls", call.wall_time_s)?;
            percent("library_calls", "the coverage", call.coverage_pct)?;
        }
        if self.ceilings.len() > MAX_CEILINGS
            || self
                .ceilings
                .iter()
                .any(|it| it.bandwidths.len() > MAX_CEILINGS)
        {
            let cause = format!("there are more than {MAX_CEILINGS} ceilings or levels of one");
            return refuse("ceilings", cause);
        }
        for ceilings in &self.ceilings {
            let levels = ceilings.bandwidths.iter();
            let rates = levels.flat_map(|it| [Some(it.read), it.triad, it.update]);
            let mut heights = rates
                .chain([ceilings.clock_ghz, ceilings.peak_gflops])
                .flatten();
            if let Some(height) = heights.find(|height| !(1e-6..=1e15).contains(height)) {
                let cause = format!("a ceiling is {height}, but lies between 1e-6 and 1e15");
                return refuse("ceilings", cause);
            }
        }
        Ok(())
    }

    /// Everything but the loops, which are checked one by one so that an error can name the line.
    pub fn check(&self) -> Checked {
        name("name", &self.name)?;
        if let Some(project) = &self.project {
            name("project", project)?;
        }
        labels(&self.labels)?;
        seconds("wall_time_s", self.wall_time_s)?;
        seconds("profiled_time_s", self.profiled_time_s)?;
        seconds("profiled_time_error_s", self.profiled_time_error_s)?;
        seconds("time_resolution_s", self.time_resolution_s)?;
        seconds("samples_s", self.samples_s.iter().copied())?;
        among_samples(self.wall_time_s, &self.samples_s)?;
        rate(self.gflops)?;
        sample_period(self.sample_period_s)?;
        command(&self.command)?;
        self.check_explanation()?;
        for function in &self.functions {
            seconds(
                "functions",
                function.wall_time_s.into_iter().chain(function.max_time_s),
            )?;
            percent("functions", "the coverage", function.coverage_pct)?;
        }
        Ok(())
    }

    /// What is odd about the figures as a whole.
    pub fn doubt(&self) -> Option<Warning> {
        if self.loops.is_empty()
            && self.functions.is_empty()
            && self.wall_time_s.or(self.profiled_time_s).is_none()
        {
            return Some(WarningKind::PartlyRead.saying("This run has neither loops nor a time."));
        }
        let rounding = self.rounding();
        let count = self.loops.len() as f64;
        let coverage: f64 = self.loops.iter().filter_map(|asm| asm.coverage_pct).sum();
        let time: f64 = self.loops.iter().filter_map(|asm| asm.wall_time_s).sum();
        let total = self
            .profiled_time_s
            .or(self.wall_time_s)
            .unwrap_or(f64::INFINITY);
        let excess = if coverage > 100.0 * EXCESS + count * rounding.coverage_pct / 2.0 {
            format!("{coverage:.0}% of the run")
        } else if time > total * EXCESS + count * rounding.time_s / 2.0 {
            format!(
                "{} in a run of {}",
                figures::seconds(time, 0.0),
                figures::seconds(total, 0.0)
            )
        } else {
            return None;
        };
        Some(WarningKind::Inconsistent.saying(format!(
            "The loops add up to {excess}, so some time is counted twice: are ranks, repeats or \
             nested loops among them?"
        )))
    }
}

impl Series {
    pub fn check(&self) -> Checked {
        name("name", &self.name)?;
        labels(&self.labels)
    }
}
