//! The lines of a profile's summary on the time outside the user's loops.

use super::MOST_FUNCTION_CHARS;
use crate::model::{
    Run, base_name,
    figures::{bytes, counted, printable, shortened},
    location,
    usage::LibraryCall,
};

const CALLS_SHOWN: usize = 5;
const LEAST_CALL_PCT: f64 = 2.0;
/// With more of the wall time in user space, the split says nothing new.
const MOSTLY_USER_PCT: f64 = 95.0;
/// A shorter run is mostly its start.
const SHORTEST_SPLIT_S: f64 = 0.1;

pub fn summarise(run: &Run) {
    let calls = run.library_calls.iter().take(CALLS_SHOWN);
    let large = Vec::from_iter(calls.filter(|call| call.coverage_pct >= Some(LEAST_CALL_PCT)));
    if !large.is_empty() {
        eprintln!("In libraries:");
    }
    for call in large {
        let coverage_pct = call.coverage_pct.unwrap_or(0.0);
        eprintln!("{coverage_pct:6.1}%  {}", printable(&title(call)));
    }
    if let Some(split) = split(run) {
        eprintln!("{split}");
    }
}

fn title(call: &LibraryCall) -> String {
    let function = shortened(&call.function, MOST_FUNCTION_CHARS);
    let Some(caller) = &call.caller else {
        let module = call.module.as_deref().unwrap_or("a library");
        return format!("{function} in {module}, whose caller was not found");
    };
    let caller = shortened(caller, MOST_FUNCTION_CHARS);
    match &call.file {
        Some(file) => {
            let location = location(base_name(file), call.line);
            format!("{location}  {caller} calls {function}")
        }
        None => format!("{caller} calls {function}"),
    }
}

fn split(run: &Run) -> Option<String> {
    let usage = run.usage.as_ref()?;
    let wall_s = run.wall_time_s.filter(|time| *time >= SHORTEST_SPLIT_S)?;
    let pct = |part_s: Option<f64>| Some(100.0 * part_s? / wall_s);
    let user_pct = pct(usage.user_time_s).filter(|pct| *pct < MOSTLY_USER_PCT)?;
    let mut text = format!(
        "Wall time: {user_pct:.0}% user, {:.0}% system, {:.0}% waiting; {}",
        pct(usage.system_time_s)?,
        pct(usage.waiting_time_s)?,
        counted(usage.page_faults? as usize, "page fault"),
    );
    if let Some(peak) = usage.peak_memory_bytes {
        text += &format!(", peak memory {}", bytes(peak as f64));
    }
    Some(text)
}
