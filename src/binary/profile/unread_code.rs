//! Says where the code that ran was not simply that of one file with its debug information.

use super::{modules::SampledModule, times::TimeScale};
use crate::model::{Warning, WarningKind};

/// The share of the time outside any file that is worth a warning.
const NOTABLE_PCT: f64 = 1.0;

/// `modules` are in the order of their paths, and their debug information has been used.
pub fn warnings(modules: &[SampledModule], scale: &TimeScale) -> Vec<Warning> {
    let mut warnings = Vec::from_iter(made_at_run_time(modules, scale));
    warnings.extend(outside_mappings(modules, scale));
    warnings.extend(modules.iter().filter_map(missing_debug_files));
    let path = |sampled: &SampledModule| sampled.module.map(|module| module.path.clone());
    let namesakes = modules.chunk_by(|a, b| path(a) == path(b));
    warnings.extend(namesakes.filter_map(several_builds));
    warnings
}

fn made_at_run_time(modules: &[SampledModule], scale: &TimeScale) -> Option<Warning> {
    let made = || modules.iter().filter(|it| it.is_made_at_run_time());
    let named_pct = scale.total_coverage_pct(made().flat_map(|it| it.by_name.values()));
    let unnamed_pct = scale.total_coverage_pct(made().flat_map(|it| it.by_offset.values()));
    let all_pct = named_pct + unnamed_pct;
    if all_pct < NOTABLE_PCT {
        return None;
    }
    let names = if let Some(why) = made().find_map(|it| it.unread_names.first()) {
        format!("Names are missing because {why}.")
    } else if named_pct == 0.0 {
        "Its functions have names if the runtime lists them in /tmp/perf-PID.map.".to_owned()
    } else if unnamed_pct < NOTABLE_PCT {
        "Its functions are named from /tmp/perf-PID.map.".to_owned()
    } else {
        format!(
            "Its functions are named from /tmp/perf-PID.map, which has no name, or more than one, \
             for {unnamed_pct:.0}% of the time."
        )
    };
    Some(WarningKind::UnreadCode.saying(format!(
        "{all_pct:.0}% of the time is in code made at run time, which has no loops because no \
         binary holds its instructions. {names}"
    )))
}

/// Code that was moved with `mremap`, for one, of which the kernel says nothing.
fn outside_mappings(modules: &[SampledModule], scale: &TimeScale) -> Option<Warning> {
    let outside = modules.iter().find(|sampled| sampled.module.is_none())?;
    let pct = scale.total_coverage_pct(outside.by_offset.values());
    (pct >= NOTABLE_PCT).then(|| {
        WarningKind::UnreadCode.saying(format!(
            "{pct:.0}% of the time is in code whose mapping the kernel did not report, so it has \
             no functions or loops."
        ))
    })
}

fn missing_debug_files(module: &SampledModule) -> Option<Warning> {
    let files = module.binary()?.missing_debug_files();
    let which = match &files[..] {
        [] => return None,
        [only] => format!("{} is", only.display()),
        [first, rest @ ..] => format!("{} and {} more are", first.display(), rest.len()),
    };
    Some(WarningKind::UnreadCode.saying(format!(
        "{which} missing or from another build, so {} lacks debug information: its compiler may \
         be unknown, and its loops may have no lines or those of code inlined into them.",
        module.name()?
    )))
}

fn several_builds(namesakes: &[SampledModule]) -> Option<Warning> {
    let path = namesakes.get(1)?.module?.path.display();
    Some(WarningKind::Build.saying(format!(
        "{path} changed during the profile, and {} builds of it ran. The loops of each are \
         listed, under the same module name.",
        namesakes.len()
    )))
}
