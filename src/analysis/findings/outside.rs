//! Time that lies in no loop of the user's: in a library, in the kernel, or in waiting.

use super::{Finding, FindingKind, in_run, largest_first};
use crate::{
    analysis::{Comparison, Row, Study},
    model::{
        Run, base_name,
        figures::{large, shortened},
        location,
        symbols::is_runtime,
        usage::LibraryCall,
    },
};
use std::collections::BTreeSet;

/// Of the run's time.
const NOTABLE_CALL: f64 = 0.05;
const NOTABLE_SYSTEM_TIME: f64 = 0.1;
const NOTABLE_WAITING: f64 = 0.25;
/// Starting and ending a process takes some milliseconds, which nobody can save.
const LEAST_S: f64 = 0.05;
const MOST_CALLS: usize = 5;
/// Faults explain the system time if at this cost, that of a virtual machine's, they fill it.
const LONGEST_FAULT_S: f64 = 10e-6;

const MATHEMATICS: [&str; 14] = [
    "pow", "exp", "exp2", "log", "log2", "log10", "sin", "cos", "sincos", "tan", "tanh", "atan",
    "atan2", "cbrt",
];

pub fn library_calls(study: &Study, comparison: &Comparison) -> Vec<Finding> {
    let mut all = Vec::new();
    for (index, compared) in comparison.runs.iter().enumerate() {
        let calls = study.run(index).library_calls.iter();
        for call in calls.filter(|it| !it.is_mpi() && !it.module.as_deref().is_some_and(is_runtime))
        {
            let least_s = LEAST_S.max(NOTABLE_CALL * compared.total_s);
            let time_s = call.wall_time_s.filter(|time| *time >= least_s);
            all.extend(time_s.zip(caller(call)).map(|found| (found, index, call)));
        }
    }
    all.sort_by(|((a, _), ..), ((b, _), ..)| b.total_cmp(a));
    let mut told = BTreeSet::new();
    let mut found = Vec::new();
    for ((time_s, caller), index, call) in all {
        if found.len() == MOST_CALLS || !told.insert((&call.function, &call.caller)) {
            continue;
        }
        let run = &comparison.runs[index];
        let library = call.module.as_ref().map(|module| format!(" of {module}"));
        let text = format!(
            "{}{caller} spends {} in {}{}, {:.0}% of the profiled time. {}",
            in_run(comparison, run),
            run.seconds(time_s),
            shortened(&call.function, 60),
            library.unwrap_or_default(),
            100.0 * time_s / run.total_s,
            advice(&call.function)
        );
        let finding = Finding::new(FindingKind::LibraryCall, text, Some(time_s), [run]);
        found.push(finding.about(row_holding(comparison, index, call)));
    }
    found
}

fn caller(call: &LibraryCall) -> Option<String> {
    let place = call
        .file
        .as_deref()
        .map(|it| location(base_name(it), call.line));
    place.or(call.caller.clone())
}

fn row_holding<'c>(
    comparison: &'c Comparison,
    run: usize,
    call: &LibraryCall,
) -> Option<&'c Row<'c>> {
    let holds_it = |row: &&Row| row.cells[run].loops.iter().any(|asm| call.is_in(asm));
    comparison.rows.iter().find(holds_it)
}

fn advice(function: &str) -> &'static str {
    let is_any = |words: &[&str]| words.iter().any(|word| function.contains(word));
    if MATHEMATICS.contains(&function.strip_suffix('f').unwrap_or(function)) {
        "Compute it less often, or let the compiler call a vector version (-ffast-math with glibc)."
    } else if is_any(&[
        "memcpy",
        "memmove",
        "memset",
        "internal_pack",
        "internal_unpack",
    ]) {
        "See whether that copy, or that clearing, is needed."
    } else if is_any(&["alloc", "operator new", "operator delete"]) || function == "free" {
        "Allocate once, and use the memory again."
    } else if is_any(&["matmul"]) {
        "Try a tuned BLAS (gfortran's -fexternal-blas), or for small matrices a plain loop."
    } else {
        "Call it less often, or try a faster library."
    }
}

/// For the run that suffers most from each.
pub fn kernel_and_waiting(study: &Study, comparison: &Comparison) -> Vec<Finding> {
    let rules = [system_time, waiting];
    let worst = |rule: fn(&Comparison, usize, &Run) -> Option<Finding>| {
        let runs = 0..comparison.runs.len();
        let mut found = Vec::from_iter(runs.filter_map(|it| rule(comparison, it, study.run(it))));
        largest_first(&mut found);
        found.into_iter().next()
    };
    rules.into_iter().filter_map(worst).collect()
}

/// "In gcc, the run spends 1.2 s (25%)".
fn spends(comparison: &Comparison, index: usize, time_s: f64, wall_s: f64) -> String {
    let run = &comparison.runs[index];
    let share = 100.0 * time_s / wall_s;
    format!("{} spends {} ({share:.0}%)", run.title, run.seconds(time_s))
}

fn system_time(comparison: &Comparison, index: usize, run: &Run) -> Option<Finding> {
    let usage = run.usage.as_ref()?;
    let wall_s = run.wall_time_s?;
    let least_s = LEAST_S.max(NOTABLE_SYSTEM_TIME * wall_s);
    let time_s = usage.system_time_s.filter(|time| *time >= least_s)?;
    let faults = usage.page_faults? as f64;
    let opening = spends(comparison, index, time_s, wall_s);
    let (kind, text) = if faults * LONGEST_FAULT_S >= usage.system_cpu_s? {
        let place = most_faults(run, faults).map(|place| format!(", most of them at {place}"));
        let text = format!(
            "{opening} in the kernel, with {} page faults{}. If it frees memory and takes it \
             again, keep it instead (with glibc, raise MALLOC_TRIM_THRESHOLD_ and \
             MALLOC_MMAP_THRESHOLD_). Huge pages make first touches cheaper.",
            large(faults),
            place.unwrap_or_default()
        );
        (FindingKind::PageFaults, text)
    } else {
        let text = format!(
            "{opening} in the kernel, more than its {} page faults explain unless they are of huge \
             pages. `strace -c -f` shows its system calls.",
            large(faults)
        );
        (FindingKind::SystemTime, text)
    };
    Some(Finding::new(
        kind,
        text,
        Some(time_s),
        [&comparison.runs[index]],
    ))
}

/// The line that takes over half of the faults, if one does.
fn most_faults(run: &Run, all: f64) -> Option<String> {
    let is_most = |faults: Option<u64>| faults.is_some_and(|it| it as f64 > all / 2.0);
    let mut calls = run.library_calls.iter();
    let of_call = calls
        .find(|call| is_most(call.page_faults))
        .and_then(caller);
    of_call.or_else(|| {
        let (file, line) = run
            .loops
            .iter()
            .find(|asm| is_most(asm.page_faults))?
            .head()?;
        Some(location(base_name(file), Some(line)))
    })
}

fn waiting(comparison: &Comparison, index: usize, run: &Run) -> Option<Finding> {
    let wall_s = run.wall_time_s?;
    let least_s = LEAST_S.max(NOTABLE_WAITING * wall_s);
    let time_s = run.usage.as_ref()?.waiting_time_s?;
    let text = format!(
        "{} off the CPU: asleep, waiting for files or other processes, or pushed aside by other \
         programs. No compiler shortens that, and on a busy machine its total time says little.",
        spends(comparison, index, time_s, wall_s)
    );
    let finding = Finding::new(
        FindingKind::Waiting,
        text,
        Some(time_s),
        [&comparison.runs[index]],
    );
    (time_s >= least_s).then_some(finding)
}
